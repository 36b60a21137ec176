"""The files in a folder or a zip archive."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dcss.errors import InputError
from dcss.io.files import written_by_dcss
from dcss.io.switch import LOCK
from dcss_datasets.files import compressed

UTF8_FLAG = 0x800
MOST_BYTES = 2**30  # in one file


@dataclass
class Entry:
    name: str  # the path within the folder or archive
    path: Path | None = None
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None

    def read(self) -> bytes:
        size = self.member[1].file_size if self.member else self.path.stat().st_size if self.path else 0
        if size > MOST_BYTES:
            raise InputError(f"it is larger than {MOST_BYTES:,} bytes")
        return self.member[0].read(self.member[1]) if self.member else Path(self.path or "").read_bytes()


def _refuse(error: OSError) -> None:
    raise error


def _spelled(path: Path) -> str:
    """Bytes that are not UTF-8 are written out, as no export could hold them."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and zipfile then reads the names as code page 437."""
    with suppress(UnicodeError):
        return info.filename if info.flag_bits & UTF8_FLAG else info.filename.encode("cp437").decode()
    return info.filename


def entries_of(path: Path) -> Iterator[Entry]:
    if path.is_dir():
        seen = set()
        for folder, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
            here = Path(folder)
            # Our own results may lie among the user's files, and links may lead in a circle.
            if here.resolve() in seen or (
                here != path and (LOCK in names or written_by_dcss(here / "run.json"))
            ):
                folders.clear()
                continue
            seen.add(here.resolve())
            folders.sort()
            yield from (Entry(_spelled((here / name).relative_to(path)), here / name) for name in names)
    elif path.suffix.lower() == ".zip":
        try:
            compressed.check_archive(path)
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile:
            raise InputError(f"{path} is damaged, or is not a zip archive.") from None
        yield from (
            Entry(_member_name(info), None, (archive, info))
            for info in archive.infolist()
            if not info.is_dir()
        )
    else:
        yield Entry(path.name, path)


def is_hidden(entry: Entry) -> bool:
    parts = PurePosixPath(entry.name).parts
    return any(part in ("__MACOSX", "@eaDir") or (part[0] == "." and part != "..") for part in parts)


def files_in(path: Path, suffixes: tuple[str, ...]) -> tuple[list[Entry], list[str]]:
    """The visible files with these suffixes, sorted by name, and the other files with the reason."""
    wanted, skipped = [], []
    for entry in sorted(entries_of(path), key=lambda entry: entry.name):
        if is_hidden(entry):
            skipped.append(f"{entry.name} (hidden)")
        elif not entry.name.lower().endswith(suffixes) or (entry.path and not entry.path.is_file()):
            skipped.append(f"{entry.name} (another kind of file)")
        else:
            wanted.append(entry)
    return wanted, skipped
