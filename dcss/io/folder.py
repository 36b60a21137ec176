"""The one owner of an output folder. It holds the lock, and knows its own files by their content."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from dcss.errors import InputError
from dcss.io import files, storage, switch

ASSIGNMENTS, STAGES, RUN, REPORT = "assignments.csv", "stages.csv", "run.json", "report.html"
MODEL, WORKSPACE, CHECKPOINT = "model", "workspace", f"{files.HIDDEN}checkpoint"
MODEL_FILES = (f"{MODEL}/{storage.MANIFEST}", f"{MODEL}/{storage.WEIGHTS}")
ALWAYS = (RUN, *MODEL_FILES, STAGES, REPORT, ASSIGNMENTS)
WRITING_TIME = 600  # seconds, within which release 0.1.0 wrote a folder


def _checksum(run: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps({**run, "sha256": ""}, sort_keys=True).encode()).hexdigest()


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.run: dict[str, Any] = {}
        if files.written_by_dcss(path / RUN):
            try:
                self.run = json.loads((path / RUN).read_bytes())
            except ValueError:
                raise files.not_ours(path / RUN) from None
        listed = self.run.get("files") or self._unrecorded()
        self.digests: dict[str, str] = {name: listed[name] for name in listed if switch.is_within(path, name)}

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["OutputFolder"]:
        with switch.locked(path):
            yield cls(path)

    def _unrecorded(self) -> dict[str, str]:
        """Release 0.1.0 kept no digests. It wrote assignments.csv last, so a later file has been changed."""
        if not self.run or not (self.path / ASSIGNMENTS).exists():
            return {}
        last = min(
            (self.path / ASSIGNMENTS).stat().st_mtime, (self.path / RUN).stat().st_mtime + WRITING_TIME
        )
        paths = {name: self.path / name for name in [*ALWAYS[1:], *self.run.get("exports", ())]}
        return {
            name: files.digest(path) or ""
            for name, path in paths.items()
            if os.path.lexists(path) and path.lstat().st_mtime <= last
        }

    def is_ours(self, name: str) -> bool:
        if name == RUN:
            return bool(self.run) and self.run.get("sha256", _checksum(self.run)) == _checksum(self.run)
        return name in self.digests and files.digest(self.path / name) == self.digests[name]

    def is_free(self, name: str) -> bool:
        """Whether it can be written without loss."""
        parents = (self.path / parent for parent in Path(name).parents[:-1])
        if any(parent.is_symlink() or parent.is_file() for parent in parents):
            return False
        return not os.path.lexists(self.path / name) or self.is_ours(name)

    def check_inputs(self, inputs: Iterable[Path]) -> None:
        home = self.path.resolve()
        for source in inputs:
            places = {source.resolve(), source.parent.resolve() / source.name}
            if home in places:
                raise InputError(f"{self.path} is the input itself. Choose another folder with -o.")
            names = [place.relative_to(home).as_posix() for place in places if place.is_relative_to(home)]
            if any(f"{own}/".startswith(f"{name}/") for name in names for own in [*ALWAYS, *self.digests]):
                raise InputError(
                    f"The input {source} is among the results in {self.path}. Choose another folder with -o."
                )

    def check_empty(self) -> None:
        if any(not entry.name.startswith(files.HIDDEN) for entry in self.path.iterdir()):
            raise InputError(
                f"{self.path} already holds something. Choose another folder with -o, or add --force."
            )

    def check_free(self, names: Iterable[str]) -> None:
        """In a name, `/*/` stands for any folder."""
        inner = defaultdict(set)
        for name in names:
            top, star, rest = name.partition("/*/")
            if star:
                inner[top].add(rest)
                continue
            files.check_writable((self.path / name).parent)
            if not self.is_free(name):
                raise files.not_ours(self.path / name)
        for top, wanted in inner.items():
            files.check_writable(self.path / top)
            found = (path for path in (self.path / top).glob("*/*") if path.name in wanted)
            self.check_free([path.relative_to(self.path).as_posix() for path in found])

    def check_links(self) -> None:
        probe = self.path / f"{files.HIDDEN}link"
        try:
            probe.unlink(missing_ok=True)
            probe.symlink_to(RUN)
            probe.unlink()
        except OSError as error:
            raise InputError(
                f"No links can be made in {self.path}: {error.strerror}. Export copies instead."
            ) from None

    def free_name(self, name: str) -> str:
        path = Path(name)
        others = (path.with_stem(f"{path.stem}-{number}").as_posix() for number in count(2))
        if self.is_free(name):
            return name
        if name in (RUN, *MODEL_FILES) or not os.path.lexists(self.path / name):
            raise files.not_ours(self.path / name)
        return next(filter(self.is_free, others))

    def set_aside(self, name: str) -> str:
        """Keep a file that the user has edited under another name, so that its own is free."""
        path = self.path / name
        others = (path.with_stem(f"{path.stem}-edited{number or ''}") for number in count())
        copy = next(other for other in others if not os.path.lexists(other))
        files.publish_file(copy, path.read_bytes())
        self.digests[name] = files.digest(copy) or ""
        return copy.name

    def publish(
        self, run: Mapping[str, Any], contents: Mapping[str, files.Content], kept: Collection[str] = ()
    ) -> list[str]:
        """Replace all our files but the `kept` by these. One of the user's in the way stays, with a note."""
        names = {name: self.free_name(name) for name in [*contents, RUN]}
        written = {names[name]: content for name, content in contents.items()}
        digests = {name: self.digests[name] for name in kept}
        outdated = [
            name for name in self.digests.keys() - digests.keys() - written.keys() if self.is_ours(name)
        ]
        sealed: dict[str, Any] = {}

        def seal(staged: Path) -> dict[str, bytes]:
            for name in (name for name in [*written, *outdated] if not self.is_free(name)):
                raise files.not_ours(self.path / name)
            digests.update({name: files.digest(staged / name) or "" for name in written})
            sealed.update(json.loads(files.json_bytes({**run, "files": digests})))
            sealed["sha256"] = _checksum(sealed)
            return {RUN: files.json_bytes(sealed)}

        switch.switch(self.path, written, outdated, seal)
        self.run, self.digests = sealed, digests
        return [
            f"{self.path / name} is yours and stays; ours is {used}."
            for name, used in names.items()
            if used != name
        ]
