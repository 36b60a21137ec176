"""Answers that a reviewer has given, kept on disk until the model has learned them."""

import json

from dcss.inference.answers import Pair
from dcss.io import files
from dcss.io.folder import WORKSPACE, OutputFolder

FILE = f"{WORKSPACE}/pending.json"
Answer = tuple[str, str, bool]  # two ids, and whether they are the same


def read(folder: OutputFolder) -> list[Answer]:
    path = folder.path / FILE
    return list(map(tuple, json.loads(path.read_bytes()))) if path.exists() else []


def write(folder: OutputFolder, answers: list[Answer]) -> None:
    if answers:
        files.publish_file(folder.path / FILE, json.dumps(answers).encode())
    else:
        (folder.path / FILE).unlink(missing_ok=True)


def as_pairs(answers: list[Answer]) -> tuple[list[Pair], list[Pair]]:
    """The same, and the different."""
    return [(a, b) for a, b, same in answers if same], [(a, b) for a, b, same in answers if not same]
