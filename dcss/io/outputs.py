"""What the output folder holds, after a fit and after each correction."""

import io
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from dcss import __version__
from dcss.contracts import Assignments
from dcss.io import files, pending, storage, workspace
from dcss.io.folder import ASSIGNMENTS, CHECKPOINT, MODEL, REPORT, STAGES, OutputFolder
from dcss.report import Report
from dcss.result import Fit
from dcss.steering import Steering

BLOCK = 2**15


def assignments_csv(assignments: Assignments) -> bytes:
    """A block of rows at a time, since numbers take several times the memory as Python objects."""
    content = io.BytesIO()
    for first in range(0, len(assignments.ids), BLOCK):
        block = assignments.of_rows(slice(first, first + BLOCK))
        content.write(files.csv_bytes({"id": block.ids, **block.columns()}, has_header=first == 0))
    return content.getvalue()


def _run(fit: Fit) -> dict[str, Any]:
    record, dataset, description = fit.record, fit.dataset, fit.description
    return {
        "dcss": __version__,
        "versions": {name: version(name) for name in ("torch", "numpy")},
        "read": dataset.summary,
        "schema": dataset.schema,
        "seed": fit.training.seed,
        "device": fit.training.device,
        **storage.describe(fit.model),
        "notes": dataset.notes + record.notes + description.notes,
        "symptoms": record.symptoms,
        "trust": fit.trust and asdict(fit.trust),
        "merits": fit.training.merits,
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
    }


def _results(report: Report, kinds: Sequence[str]) -> tuple[dict[str, Any], dict[str, files.Content]]:
    """run.json, and the other files that follow the clusters."""
    fit = report.fit
    run, exports = _run(fit), dict(fit.description.files)
    for kind in kinds:
        exports |= fit.model.recipe.export(kind, fit.dataset, fit.assignments, fit.description.cards)
    contents: dict[str, files.Content] = {
        **{f"{MODEL}/{name}": content for name, content in storage.serialise(fit.model).items()},
        **exports,
        REPORT: report.html().encode(),
        ASSIGNMENTS: assignments_csv(fit.assignments),
    }
    return run | {"export": list(kinds), "exports": list(exports), "changes": []}, contents


def write_fit(
    folder: OutputFolder, fit: Fit, kinds: Sequence[str], origin: workspace.Origin | None, is_refit: bool
) -> list[str]:
    """Without an origin there is no workspace. It returns what the user should know."""
    run, contents = _results(Report(fit), kinds)
    stages = {stage: labels.tolist() for stage, labels in fit.record.labels.items()}
    contents[STAGES] = files.csv_bytes({"id": [fit.dataset.ids[row] for row in fit.training.rows], **stages})
    notes = folder.publish(run, contents | (workspace.contents(fit, origin, is_refit) if origin else {}))
    (folder.path / CHECKPOINT).unlink(missing_ok=True)
    pending.write(folder, [])
    return notes


def write_change(folder: OutputFolder, steering: Steering, report: Report | None = None) -> list[str]:
    run, contents = _results(report or Report(steering.fit, steering.changes), folder.run["export"])
    run["changes"], earlier = workspace.undo_contents(steering, folder)
    lasting = (STAGES, workspace.STATE, workspace.INPUT, *(change["before"] for change in run["changes"]))
    return folder.publish(
        run, contents | earlier, [name for name in folder.digests if name.startswith(lasting)]
    )
