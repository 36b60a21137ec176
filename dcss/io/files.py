"""Writing results so that nothing of the user's is overwritten and nothing is left half-written."""

import csv
import io
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from dcss.errors import InputError

PARTIAL = ".dcss-partial-"
Content = bytes | Callable[[], bytes] | Path  # a Path is the target of a link


def csv_bytes(columns: Mapping[str, Iterable[Any]], has_header: bool = True) -> bytes:
    text = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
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


def holds_something(folder: Path) -> bool:
    return folder.exists() and any(not entry.name.startswith(PARTIAL) for entry in folder.iterdir())


def check_replaceable(folder: Path, names: Iterable[str], marker: str) -> None:
    """Files of these names may be replaced only beside a marker that shows them to be ours."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"There is no permission to write in {existing}.")
    for name in names:
        if (folder / name).exists() and not written_by_dcss(folder / marker):
            raise InputError(f"{folder / name} was not written by dcss, so it stays. Choose another folder.")


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    staging = parent / f"{PARTIAL}{uuid.uuid4().hex[:8]}"
    staging.mkdir(parents=True)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _write(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        path.symlink_to(content)
    elif callable(content):
        path.write_bytes(content())
    else:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def check_file(path: Path, force: bool) -> None:
    if path.exists() and (path.is_dir() or (path.stat().st_size and not force)):
        raise InputError(f"{path} already exists. Choose another file with -o, or add --force.")


def publish_file(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # a pipe or a device cannot be replaced
    else:
        publish(path.resolve().parent, {path.resolve().name: content})


def publish(folder: Path, contents: Mapping[str, Content], outdated: Iterable[str] = ()) -> None:
    """Write all the files aside, then move them into the folder. The last is the sign of a whole result."""
    fresh = not folder.exists()
    with _staging(folder.parent if fresh else folder) as staging:
        for name, content in contents.items():
            _write(staging / name, content)
        if fresh:
            staging.rename(folder)
            return
        if len(contents) > 1:
            (folder / list(contents)[-1]).unlink(missing_ok=True)
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
        for name in contents:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(folder / name)
