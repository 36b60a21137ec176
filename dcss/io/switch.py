"""Replacing several files at one stroke, so that a kill leaves either all the old ones or all the new.

For the moment of the switch, each file is a link through one further link, `current`, which is turned from
the old files to the new. Where links cannot be made, the next command finishes what a kill broke off.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from dcss.errors import InputError
from dcss.io import files

LOCK, STAGING = f"{files.HIDDEN}lock", f"{files.HIDDEN}switch"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. A folder that was made for nothing goes again."""
    from filelock import FileLock, Timeout

    files.check_writable(folder)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = FileLock(folder / LOCK, blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another dcss command is working in {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    try:
        with files.naming(folder):
            settle(folder)
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        for path in made:
            with suppress(OSError):
                path.rmdir()


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()


def is_within(folder: Path, name: str) -> bool:
    return (folder / name).parent.resolve().is_relative_to(folder.resolve()) and Path(name).name != ".."


def settle(folder: Path, staging_name: str = STAGING) -> None:
    """Put the current files in the place of their links, and clear up."""
    staging = folder / staging_name
    current = staging / "current"
    if (staging / "plan").is_file() and current.exists():
        names, outdated = json.loads((staging / "plan").read_bytes())
        is_direct = not current.is_symlink()
        for name in (name for name in [*names, *outdated] if is_within(folder, name)):
            path = folder / name
            if is_direct or (path.is_symlink() and staging_name in path.readlink().parts):
                if os.path.lexists(current / name):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (current / name).replace(path)
                elif not is_direct or name in outdated:
                    _remove(folder, name)
    if os.path.lexists(staging):
        shutil.rmtree(staging)


def _can_link(staging: Path) -> bool:
    try:
        (staging / "probe").hardlink_to(staging / "plan")
        (staging / "next").symlink_to("new", target_is_directory=True)
    except OSError:
        return False
    return os.name == "posix"  # elsewhere a link to a folder cannot be replaced


def _point(folder: Path, staging: Path, name: str) -> None:
    path, old = folder / name, staging / "old" / name
    for parent in (path.parent, old.parent):
        parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():
        old.symlink_to(path.readlink())
    elif path.exists():
        old.hardlink_to(path)
    (staging / "link").symlink_to(
        os.path.relpath(staging.resolve() / "current" / name, path.parent.resolve())
    )
    (staging / "link").replace(path)


def switch(
    folder: Path,
    contents: Mapping[str, files.Content],
    outdated: Iterable[str] = (),
    seal: Callable[[Path], Mapping[str, files.Content]] = lambda written: {},
    staging_name: str = STAGING,
) -> None:
    """`seal` sees the folder of the written files. It may add some, or raise an error to call it all off."""
    staging, names = folder / staging_name, list[str]()

    def stage(more: Mapping[str, files.Content]) -> None:
        for name, content in more.items():
            with files.naming(folder / name):
                files.write(staging / "new" / name, content)
            names.append(name)

    settle(folder, staging_name)
    try:
        stage(contents)
        stage(seal(staging / "new"))
        outdated = sorted(set(outdated) - set(names))
        with files.naming(folder):
            files.write(staging / "plan", json.dumps([names, outdated]).encode())
            if _can_link(staging):
                (staging / "old").mkdir()
                (staging / "current").symlink_to("old")
                for name in [*names, *outdated]:
                    _point(folder, staging, name)
                (staging / "next").replace(staging / "current")
            else:
                (staging / "new").rename(staging / "current")
    finally:
        with files.naming(folder):
            settle(folder, staging_name)
