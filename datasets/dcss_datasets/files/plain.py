"""Text files, plain or gzipped."""

import codecs
import gzip
from collections.abc import Iterator
from pathlib import Path

from dcss.errors import InputError
from dcss_datasets.files import compressed

CHUNK = 2**20  # characters
LEAST_LINES, MOST_CHUNK = 200, 2**24  # a chunk of long lines is larger, since each has a cost per column


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _undecodable(error: UnicodeError, encoding: str, lines_before: int = 0) -> InputError:
    if isinstance(error, UnicodeDecodeError):
        lines_before += error.object.count(b"\n", 0, error.start)
    return InputError(
        f"the text from about line {lines_before + 1:,} is not {encoding}. Save the file as UTF-8, or name "
        "its encoding with a setting such as encoding=cp1252 (Excel's CSV) or encoding=utf-16 (Excel's "
        "Unicode text)."
    )


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"{encoding!r} is not the name of an encoding.") from None
    return "utf-8-sig" if name == "utf-8" else name


def decoded(content: bytes, encoding: str) -> str:
    try:
        return content.decode(_codec(encoding))
    except UnicodeError as error:
        raise _undecodable(error, encoding) from None


def chunks_of(path: Path, encoding: str) -> Iterator[str]:
    """The file as runs of whole lines, which all end in a line feed."""
    is_gzipped = path.suffix.lower() == ".gz"
    if is_gzipped:
        compressed.check_gzip(path)
    with (gzip.open if is_gzipped else open)(path, "rt", encoding=_codec(encoding)) as file:
        lines, size = 0, CHUNK
        try:
            while chunk := file.read(size) + file.readline():
                yield chunk if chunk.endswith("\n") else chunk + "\n"
                count = chunk.count("\n")
                lines, size = lines + count, min(max(CHUNK, LEAST_LINES * size // max(count, 1)), MOST_CHUNK)
        except UnicodeError as error:
            raise _undecodable(error, encoding, lines) from None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    return "".join(chunks_of(path, encoding))


def lines_of(path: Path, encoding: str) -> list[str]:
    return read_text(path, encoding).rstrip().split("\n")
