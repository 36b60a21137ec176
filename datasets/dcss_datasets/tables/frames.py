"""Tables that come with their types: data frames of any library, Parquet and JSON Lines."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dcss.errors import InputError, listing
from dcss_datasets.files import plain

_PART = re.compile(r"(?i)(part|chunk|shard|batch|data|train|test|valid\w*)?[-_. ]?\d+\b.*|[0-9a-f-]{32,}.*")


def _from_arrow(table: Any) -> pd.DataFrame:
    # Whole numbers with gaps would become floats, which cannot hold long ids.
    return table.to_pandas(integer_object_nulls=True)


def as_pandas(frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        import narwhals

        wrapped = narwhals.from_native(frame)
        frame = _from_arrow(wrapped.lazy().collect().to_arrow())
    if not frame.columns.is_unique:
        raise InputError(f"These columns appear twice: {listing(frame.columns[frame.columns.duplicated()])}.")
    return frame


def parquet_parts(folder: Path) -> list[Path]:
    """In their order, if the folder is one table as Spark, Dask or Arrow write it."""
    parts = []
    for path in folder.rglob("*"):
        names = path.relative_to(folder).parts
        if path.is_dir() or any(name.startswith((".", "_")) for name in names):
            continue
        if path.suffix != ".parquet" or not (folder.suffix == ".parquet" or _PART.fullmatch(path.name)):
            return []
        parts.append(path)
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import dataset, parquet

    if path.is_file():
        return _from_arrow(parquet.read_table(path))
    files = list(map(str, parquet_parts(path)))
    parts = dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
    schemas = [parts.schema, *map(parquet.read_schema, files)]
    table = _from_arrow(
        parts.replace_schema(pa.unify_schemas(schemas, promote_options="permissive")).to_table()
    )
    # Each part may have numbered its own rows.
    return table if table.index.is_unique else table.reset_index(drop=True)


def read_json_lines(path: Path, encoding: str) -> pd.DataFrame:
    lines = (line for chunk in plain.chunks_of(path, encoding) for line in chunk.split("\n"))
    return pd.DataFrame([json.loads(line) for line in lines if line.strip()], dtype=object)
