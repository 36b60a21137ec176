"""Single files, written so that none is left half-written or takes an input's place."""

import csv
import glob
import hashlib
import io
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from dcss.errors import InputError

HIDDEN = ".dcss-"  # begins the name of all that we keep only while we work
DATA_SUFFIXES = (".csv", ".tsv", ".gz", ".npy", ".npz", ".parquet", ".xlsx", ".jsonl")


class Copy(NamedTuple):
    original: Path


Content = bytes | Callable[[], bytes] | Path | Copy  # a Path is the target of a link


def csv_bytes(columns: Mapping[str, Iterable[Any]], has_header: bool = True) -> bytes:
    text = io.TextIOWrapper(content := io.BytesIO(), "utf-8", "backslashreplace", newline="")
    csv.writer(text).writerows(chain([columns] if has_header else [], zip(*columns.values(), strict=True)))
    text.flush()
    return content.getvalue()


def json_bytes(document: Mapping[str, Any]) -> bytes:
    return json.dumps(document, indent=1, default=lambda number: number.item()).encode() + b"\n"


def written_by_dcss(path: Path) -> bool:
    """Our JSON files begin with the version that wrote them."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"".join(file.read(32).split()).startswith(b'{"dcss":')


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by dcss, or has been changed since, so it stays. "
        "Move it, or choose another folder."
    )


def digest(path: Path) -> str | None:
    """Of a file's content, or of a link's target. None for anything else."""
    if path.is_symlink():
        return hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error names this path, and not a hidden one or none."""
    try:
        yield
    except OSError as error:
        if error.filename and HIDDEN not in f"{error.filename}{error.filename2}":
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write(path: Path, content: Content) -> None:
    """A new file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        path.symlink_to(content)
    elif isinstance(content, Copy):
        shutil.copy(content.original, path)  # with its permissions
    elif callable(content):
        path.write_bytes(content())
    else:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {existing}.")


def _is_data_of(path: Path, folder: Path) -> bool:
    """Whether a file there would be read with the folder's items, or may be one."""
    path, folder = path.resolve(), folder.resolve()
    inner = [parent for parent in path.parents if parent.is_relative_to(folder) and parent != folder]
    if not path.is_relative_to(folder) or any(written_by_dcss(parent / "run.json") for parent in inner):
        return False
    others = [other for other in folder.rglob("*") if other != path and other.is_file()]
    is_tabular = any(
        other.suffix.lower() in DATA_SUFFIXES for other in others if other.parent not in inner[:-1]
    )
    return path.suffix.lower() not in DATA_SUFFIXES or is_tabular or not others


def check_file(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    for source in inputs:
        if source.is_dir() and _is_data_of(path, source):
            raise InputError(
                f"{path} lies in the input {source}, and would be read as data. Choose another with -o."
            )
        if path.is_file() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is an input, so it stays. Choose another file with -o.")
    if path.exists() and (path.is_dir() or (path.stat().st_size and not force)):
        raise InputError(f"{path} already exists. Choose another file with -o, or add --force.")
    if path.is_file() or not path.exists():
        check_writable(path.resolve().parent)


def publish_file(path: Path, content: bytes) -> None:
    with naming(path):
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device cannot be replaced
            return
        target = path.resolve()
        stem = f"{HIDDEN}partial-{target.name[:100]}-"
        for left_by_a_kill in target.parent.glob(f"{glob.escape(stem)}????????"):
            left_by_a_kill.unlink(missing_ok=True)
        partial = target.with_name(stem + uuid.uuid4().hex[:8])
        try:
            write(partial, content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
