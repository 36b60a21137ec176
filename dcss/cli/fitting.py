"""What `fit`, `demo` and `predict` do and print."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dcss import pipeline
from dcss.cli.terminal import plain, table
from dcss.contracts import Assignments, Dataset
from dcss.errors import listing, unknown_name
from dcss.inference import trust
from dcss.inference.encoded import Encoded
from dcss.inference.model import UNFAMILIAR, Model
from dcss.inference.novelty import new_groups
from dcss.io import files, outputs, spreadsheet, storage
from dcss.io.folder import ALWAYS, CHECKPOINT, REPORT, OutputFolder
from dcss.io.workspace import STATE, Origin
from dcss.job import Job
from dcss.progress import progress_bars
from dcss.result import Fit
from dcss.settings import take
from dcss.training import distributed

SHOWN = 30  # clusters in the summary


def fit(
    make_job: Callable[[Any], Job],
    origin: Origin,
    out: Path | None,
    force: bool,
    exports: Sequence[str] = (),
    keeps_workspace: bool = True,
    other_inputs: Sequence[Path] = (),
) -> Fit:
    """All that could stop the results from being written is checked before the training."""
    with OutputFolder.opened(out) if out and not distributed.rank() else nullcontext() as folder:
        if folder:
            folder.check_inputs([*origin.paths, *other_inputs])
            if not force:
                folder.check_empty()
            folder.check_free([*ALWAYS, STATE])
        job = make_job(origin.data())
        for kind in set(exports) - set(job.recipe.exports):
            raise unknown_name("export", kind, job.recipe.exports)
        if "xlsx" in exports:
            spreadsheet.check_size(len(job.dataset.ids))
        if folder:
            folder.check_free(job.recipe.outputs(job.dataset, exports))
        if folder and "links" in exports:
            folder.check_links()
        print(what_was_read(job.dataset), flush=True)
        with progress_bars(sys.stderr.isatty()) as progress:
            result = pipeline.fit(job, progress, out and out / CHECKPOINT)
        if distributed.rank():
            return result
        description, kept = result.description, origin if keeps_workspace else None
        clashes = outputs.write_fit(folder, result, exports, kept, job.previous is not None) if folder else []
    for note in result.record.notes + description.notes + result.record.symptoms + clashes:
        print(plain(note))
    print(summary(result))
    print(plain(trust.verdict(result.trust, description.doubts)[1]))
    written = f" Open {plain(str(out / REPORT))}." if out else ""
    print(f"Fitted on {job.device} in {sum(result.record.seconds.values()):.1f} s.{written}")
    return result


def summary(result: Fit) -> str:
    lines = ["", _clusters(result), ""]
    if len(result.model.level_sizes) > 1:
        lines.append(_levels(result))
    lines += [f"{name.capitalize()}: {value:.3f}" for name, value in result.description.measures.items()]
    if unfamiliar := result.assignments.flags.count(UNFAMILIAR):
        lines.append(f"{unfamiliar:,} item(s) are unlike all the others, and are flagged {UNFAMILIAR}.")
    return "\n".join(lines)


def predict(
    folder: Path, origin: Origin, chosen: dict[str, Any], device: str, out: Path | None, force: bool
) -> None:
    if out:
        own = [storage.folder_of(folder) / name for name in (storage.MANIFEST, storage.WEIGHTS)]
        files.check_file(out, force, [*origin.paths, *own])
    model = storage.load(folder, device)
    model.recipe = replace(model.recipe, **take(chosen, model.recipe.names())[0])
    dataset = model.read(origin.data())
    print(what_was_read(dataset), file=sys.stderr)
    with progress_bars(sys.stderr.isatty()) as progress:
        items = model.encode(dataset, model.source(dataset, progress))
    assignments = model.assign(items)
    if distributed.rank():
        return
    content = outputs.assignments_csv(assignments)
    if out:
        files.publish_file(out, content)
    else:
        sys.stdout.buffer.write(content)
    for line in _novelties(model, items, assignments):
        print(plain(line), file=sys.stderr)


def _novelties(model: Model, items: Encoded, assignments: Assignments) -> list[str]:
    count = assignments.flags.count(UNFAMILIAR)
    lines = [
        f"{count:,} of {len(assignments.ids):,} items ({count / len(assignments.ids):.1%}) are {UNFAMILIAR}."
    ]
    labels = new_groups(model, items, assignments) + 1
    if labels.any():
        typical = [np.flatnonzero(labels == group) for group in range(labels.max() + 1)]
        cards = model.recipe.describe(items.dataset, labels, [rows[:12].tolist() for rows in typical]).cards
        for rows, card in zip(typical[1:], cards[1:], strict=True):
            lines.append(f"{len(rows):,} items look like a new cluster: {card.summary}")
        lines.append("To add new clusters, fit the old and new items together with --from MODEL -k auto.")
    return lines


def what_was_read(dataset: Dataset) -> str:
    rows = [["  " + role, names, remark] for role, names, remark in dataset.schema_in_short()]
    lines = table(rows, left=(0, 1, 2)).split("\n") if rows else []
    return "\n".join(map(plain, [f"Read {dataset.summary}.", *lines, *dataset.remarks()]))


def _levels(result: Fit) -> str:
    lines = []
    for depth, groups in enumerate(result.levels, 1):
        names = [f"[{group.card.name}]" for group in groups if group.card.name]
        if depth == result.model.tree.main + 1:
            lines.append(f"level{depth}: the {len(groups):,} clusters above")
        else:
            lines.append(
                f"level{depth}: {len(groups):,} clusters" + (f": {listing(names, 4)}" if names else "")
            )
    return "\n".join(map(plain, lines))


def _clusters(result: Fit) -> str:
    found, groups = result.assignments, result.levels[result.model.tree.main]
    rows = [["cluster", "items", "share", "confidence", ""]]
    for group in groups[:SHOWN]:
        confidence, card = found.confidence[found.labels == group.number].mean(), group.card
        words = f"{card.name}: {card.summary}" if group.number in result.model.names.chosen else card.summary
        share = group.size / len(found.labels)
        rows.append([str(group.number), f"{group.size:,}", f"{share:.1%}", f"{confidence:.2f}", words])
    more = len(groups) - SHOWN
    return table(rows, left=(4,)) + (f"\nand {more:,} more clusters" if more > 0 else "")
