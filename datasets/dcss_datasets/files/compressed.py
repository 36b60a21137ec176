"""A limit on how far a compressed file may expand, so that a small one cannot exhaust the machine."""

import gzip
import zipfile
import zlib
from pathlib import Path

from dcss.errors import InputError

FREELY, MOST_TIMES = 2**28, 200  # beyond this many bytes, no more than this many times its size
STRIDE = 2**22


def _check(path: Path, expanded: int) -> None:
    if expanded > max(FREELY, MOST_TIMES * path.stat().st_size):
        raise InputError(
            f"{path.name} expands to over {MOST_TIMES} times its size. If that is right, unpack it yourself."
        )


def check_archive(path: Path) -> None:
    """Of a .zip, .npz or workbook. No member is ever read past the size that it declares."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check(path, sum(member.file_size for member in archive.infolist()))


def check_gzip(path: Path) -> None:
    """A .gz declares no size that can be trusted, so this counts it without keeping any of it."""
    try:
        with gzip.open(path) as file:
            while file.read(STRIDE):
                _check(path, file.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is damaged, or is not a gzip file: {error}") from None
