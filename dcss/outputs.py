"""The output folder of a fit."""

import csv
import io
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dcss import __version__, files, storage
from dcss.errors import InputError
from dcss.model import Assignments, Fit, Job

ASSIGNMENTS, STAGES, RUN, MODEL = "assignments.csv", "stages.csv", "run.json", "model"


def csv_bytes(columns: Mapping[str, Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def assignments_csv(assignments: Assignments) -> bytes:
    confidence = (f"{value:.6f}" for value in assignments.confidence.tolist())
    return csv_bytes(
        {"id": assignments.ids, "cluster": assignments.labels.tolist(), "confidence": confidence}
    )


def check_folder(folder: Path, force: bool) -> None:
    """Refuse before any work is done."""
    if folder.is_dir() and files.holds_something(folder) and not force:
        raise InputError(f"{folder} already holds something. Choose another folder with -o, or add --force.")
    files.check_replaceable(folder, [ASSIGNMENTS, STAGES, RUN], RUN)
    files.check_replaceable(folder / MODEL, [storage.MANIFEST, storage.WEIGHTS], storage.MANIFEST)


def write_fit(folder: Path, job: Job, fit: Fit, descriptions: list[str]) -> None:
    record, dataset = fit.record, job.dataset
    run = {
        "dcss": __version__,
        "versions": {name: version(name) for name in ("torch", "numpy")},
        "read": dataset.summary,
        "seed": job.seed,
        "device": str(job.device),
        **storage.describe(fit.model),
        "notes": dataset.notes + record.notes,
        "start": record.start,
        "clusters": descriptions,
        "seconds": {stage: round(seconds, 3) for stage, seconds in record.seconds.items()},
        "history": record.history,
    }
    stages = {stage: labels.tolist() for stage, labels in record.labels.items()}
    contents = {
        RUN: files.json_bytes(run),
        **{f"{MODEL}/{name}": content for name, content in storage.serialise(fit.model).items()},
        STAGES: csv_bytes({"id": [dataset.ids[row] for row in record.rows], **stages}),
        ASSIGNMENTS: assignments_csv(fit.assignments),
    }
    files.publish(folder, contents)
