"""What `questions`, `teach`, `edit` and `review` do and print."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dcss import registry
from dcss.cli.fitting import summary
from dcss.cli.terminal import plain
from dcss.errors import InputError
from dcss.io import files, outputs, pending, workspace
from dcss.io.folder import ASSIGNMENTS, MODEL_FILES, RUN, OutputFolder
from dcss.steering import Steering, spreadsheets


@dataclass
class Edits:
    """They are made in this order."""

    undo: bool
    level: int | None
    merges: list[str]
    splits: list[str]
    names: list[str]


@contextmanager
def _opened(path: Path, device: str, moved: Path | None) -> Iterator[tuple[OutputFolder, Steering]]:
    """Answers that a review has saved but not yet learned are learned first."""
    if not files.written_by_dcss(path / RUN):
        raise InputError(f"{path} is not the output folder of a fit: it has no {RUN}.")
    with OutputFolder.opened(path) as folder:
        folder.check_free([RUN, *MODEL_FILES])
        steering = workspace.reopened(folder, device, moved)
        if waiting := pending.read(folder):
            print(plain(steering.teach(*pending.as_pairs(waiting))), file=sys.stderr)
            outputs.write_change(folder, steering)
            pending.write(folder, [])
        yield folder, steering


def _finish(folder: OutputFolder, steering: Steering, words: list[str]) -> None:
    for line in words + outputs.write_change(folder, steering):
        print(plain(line))
    print(summary(steering.fit))


def questions(path: Path, count: int, out: Path | None, force: bool, device: str, moved: Path | None) -> None:
    if out:
        files.check_file(out, force)
    with _opened(path, device, moved) as (_, steering):
        pairs = steering.questions(count)
    columns = {
        "id": [pair[0] for pair in pairs],
        "other": [pair[1] for pair in pairs],
        "same": [""] * len(pairs),
    }
    if out:
        files.publish_file(out, files.csv_bytes(columns))
    else:
        sys.stdout.buffer.write(files.csv_bytes(columns))


def teach(path: Path, answers: Path, encoding: str, device: str, moved: Path | None) -> None:
    answers.stat()
    with _opened(path, device, moved) as (folder, steering):
        table = registry.get("reader", "answers")(answers, steering.fit.dataset.ids, encoding)
        before, words = steering.fit, []
        is_in_place = answers.resolve() == (path / ASSIGNMENTS).resolve()
        if not is_in_place:
            folder.check_free([ASSIGNMENTS])
        words.append(steering.teach(*spreadsheets.answers_in(table, steering)))
        if steering.fit is before:
            print(words[0])
            return
        if is_in_place and not folder.is_ours(ASSIGNMENTS):
            words.append(f"Your edited {ASSIGNMENTS} is kept as {folder.set_aside(ASSIGNMENTS)}.")
        _finish(folder, steering, words)


def _parted(text: str, mark: str, steering: Steering) -> list[str]:
    """A cluster's name may hold the mark itself."""
    parts, names = [], set(steering.fit.named().names.text.values())
    while text:
        known = [name for name in names if name and (text + mark).startswith(name + mark)]
        parts.append(max(known, key=len) if known else text.partition(mark)[0])
        text = text[len(parts[-1]) + 1 :]
    return parts


def edit(path: Path, edits: Edits, device: str, moved: Path | None) -> None:
    with _opened(path, device, moved) as (folder, steering):
        folder.check_free([ASSIGNMENTS])
        words = [steering.undo()] if edits.undo else []
        history = list(steering.history)
        if edits.level is not None:
            words.append(steering.choose_level(edits.level))
        words += [steering.merge(*_parted(text, ",", steering)) for text in edits.merges]
        words += map(steering.split, edits.splits)
        for text in edits.names:
            if "=" not in text:
                raise InputError(f"A name is given as A=NAME, not {text!r}.")
            cluster = _parted(text, "=", steering)[0]
            words.append(steering.rename(cluster, text[len(cluster) + 1 :]))
        steering.as_one_change(history)
        _finish(folder, steering, words)


def review(path: Path, port: int, opens_browser: bool, device: str, moved: Path | None) -> None:
    from dcss.review import server

    with _opened(path, device, moved) as (folder, steering):
        folder.check_free([ASSIGNMENTS])
        server.serve(folder, steering, port, opens_browser)
