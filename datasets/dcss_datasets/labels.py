"""Labels by id: known ones for scoring, or another model's for refining."""

from pathlib import Path

import pandas as pd

from dcss.errors import InputError, listing
from dcss_datasets.files import arrays
from dcss_datasets.tables import cells, columns, headings, identity
from dcss_datasets.tables.table import read_table


def read_labels(path: Path, column: str | None = None, encoding: str = "utf-8") -> pd.Series:
    """Labels by id. Rows without a label are left out."""
    if path.suffix.lower() in arrays.SUFFIXES:
        return pd.Series(arrays.read_array(path).ravel()).astype(str).rename(str)
    table = read_table(path, encoding)
    named = [name for name in table.columns if headings.fold(name) in headings.ANSWERS]
    chosen = [columns.named_column(table, column)] if column else named
    keys = identity.id_columns(table, besides=chosen)
    if len(keys) != 1 and table.shape[1] == 2:
        keys = [name for name in table.columns if name not in chosen[:1]][:1]
    chosen = chosen or [name for name in table.columns if name not in keys]
    if not chosen:
        raise InputError(f"{path} has ids but no column of labels.")
    if len(chosen) > 1:
        raise InputError(f"{path} has the columns {listing(table.columns)}. Name the labels with --column.")
    labels = (
        cells.as_text(table[chosen[0]])
        .str.normalize("NFKC")
        .str.strip()
        .set_axis(identity.ids_of(table, keys))
    )
    labels = labels[labels != ""]
    labels = labels[~labels.rename("label").reset_index().duplicated().to_numpy()]
    if not labels.index.is_unique:
        raise InputError(f"{path} gives the id {labels.index[labels.index.duplicated()][0]!r} two labels.")
    return labels
