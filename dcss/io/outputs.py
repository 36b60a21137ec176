"""The output folder of a fit."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from dcss import __version__
from dcss.contracts import Assignments
from dcss.errors import InputError
from dcss.io import files, storage
from dcss.job import Job
from dcss.report import Report
from dcss.result import Fit

ASSIGNMENTS, STAGES, RUN, MODEL = "assignments.csv", "stages.csv", "run.json", "model"
REPORT, CHECKPOINT = "report.html", f"{files.PARTIAL}checkpoint"
BLOCK = 2**15


def assignments_csv(assignments: Assignments) -> bytes:
    """A block of rows at a time, since numbers take several times the memory as Python objects."""
    blocks = (
        assignments.of_rows(slice(first, first + BLOCK)) for first in range(0, len(assignments.ids), BLOCK)
    )
    return b"".join(
        files.csv_bytes({"id": block.ids, **block.columns()}, has_header=number == 0)
        for number, block in enumerate(blocks)
    )


def check_folder(folder: Path, force: bool) -> None:
    """Refuse before any work is done."""
    if folder.is_dir() and files.holds_something(folder) and not force:
        raise InputError(f"{folder} already holds something. Choose another folder with -o, or add --force.")
    files.check_replaceable(folder, [ASSIGNMENTS, STAGES, REPORT, RUN], RUN)
    files.check_replaceable(folder / MODEL, [storage.MANIFEST, storage.WEIGHTS], storage.MANIFEST)


def _earlier_exports(folder: Path) -> set[str]:
    if not files.written_by_dcss(folder / RUN):
        return set()
    try:
        names = json.loads((folder / RUN).read_bytes())["exports"]
    except (ValueError, KeyError):
        return set()
    return {name for name in names if (folder / name).parent.resolve().is_relative_to(folder.resolve())}


def write_fit(folder: Path, job: Job, fit: Fit, kinds: Sequence[str]) -> None:
    record, dataset, description = fit.record, fit.dataset, fit.description
    exports = dict(description.files)
    for kind in kinds:
        exports |= job.recipe.export(kind, dataset, fit.assignments, description.cards)
    outdated = _earlier_exports(folder)
    for name in exports.keys() - outdated:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} was not written by dcss, so it stays. Choose another folder.")
    run = {
        "dcss": __version__,
        "versions": {name: version(name) for name in ("torch", "numpy")},
        "read": dataset.summary,
        "schema": dataset.schema,
        "seed": job.seed,
        "device": str(job.device),
        **storage.describe(fit.model),
        "notes": dataset.notes + record.notes + description.notes,
        "symptoms": record.symptoms,
        "trust": fit.trust and asdict(fit.trust),
        "merits": fit.merits,
        "start": record.start,
        "clusters": [
            card.facts() | {"typical": [dataset.ids[row] for row in card.examples[:5]]}
            for card in description.cards
        ],
        "tree": [
            [{"cluster": g.number, "parent": g.parent, "items": g.size, **g.card.facts()} for g in level]
            for level in fit.levels
        ],
        "measures": description.measures,
        "seconds": {stage: round(seconds, 3) for stage, seconds in record.seconds.items()},
        "history": record.history,
        "skipped": dataset.skipped,
        "exports": list(exports),
    }
    stages = {stage: labels.tolist() for stage, labels in record.labels.items()}
    contents: dict[str, files.Content] = {
        RUN: files.json_bytes(run),
        **{f"{MODEL}/{name}": content for name, content in storage.serialise(fit.model).items()},
        STAGES: files.csv_bytes({"id": [dataset.ids[row] for row in fit.rows], **stages}),
        **exports,
        REPORT: Report(fit).html().encode(),
        ASSIGNMENTS: assignments_csv(fit.assignments),
    }
    files.publish(folder, contents, outdated)
    (folder / CHECKPOINT).unlink(missing_ok=True)
