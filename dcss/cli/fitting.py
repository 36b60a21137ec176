"""What `fit`, `demo` and `predict` do and print."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dcss import pipeline
from dcss.cli.terminal import plain, table
from dcss.contracts import Assignments, Card, Dataset
from dcss.errors import listing, unknown_name
from dcss.inference import trust
from dcss.io import files, outputs, spreadsheet, storage
from dcss.job import Job
from dcss.progress import progress_bars
from dcss.result import Fit
from dcss.settings import take
from dcss.training import distributed

SHOWN = 30  # clusters in the summary


def fit(make_job: Callable[[], Job], out: Path | None, force: bool, exports: Sequence[str] = ()) -> Fit:
    if out and not distributed.rank():
        outputs.check_folder(out, force)
    job = make_job()
    for kind in set(exports) - set(job.recipe.exports):
        raise unknown_name("export", kind, job.recipe.exports)
    if "xlsx" in exports:
        spreadsheet.check_size(len(job.dataset.ids))
    print(what_was_read(job.dataset), flush=True)
    with progress_bars(sys.stderr.isatty()) as progress:
        result = pipeline.fit(job, progress, out and out / outputs.CHECKPOINT)
    if distributed.rank():
        return result
    description = result.description
    if out:
        outputs.write_fit(out, job, result, exports)
    for note in result.record.notes + description.notes + result.record.symptoms:
        print(plain(note))
    print(f"\n{_summary(result.assignments, description.cards)}\n")
    if len(result.model.level_sizes) > 1:
        print(_levels(result))
    for name, value in description.measures.items():
        print(f"{name.capitalize()}: {value:.3f}")
    print(plain(trust.verdict(result.trust, description.doubts)[1]))
    written = f" Open {plain(str(out / outputs.REPORT))}." if out else ""
    print(f"Fitted on {job.device} in {sum(result.record.seconds.values()):.1f} s.{written}")
    return result


def predict(
    folder: Path, data: Any, chosen: dict[str, Any], device: str, out: Path | None, force: bool
) -> None:
    if out:
        files.check_file(out, force)
    model = storage.load(folder, device)
    model.recipe = replace(model.recipe, **take(chosen, model.recipe.names())[0])
    dataset = model.read(data)
    print(what_was_read(dataset), file=sys.stderr)
    with progress_bars(sys.stderr.isatty()) as progress:
        content = outputs.assignments_csv(model.predict(dataset, progress))
    if distributed.rank():
        return
    if out:
        files.publish_file(out, content)
    else:
        sys.stdout.buffer.write(content)


def what_was_read(dataset: Dataset) -> str:
    rows = [["  " + role, names, remark] for role, names, remark in dataset.schema_in_short()]
    lines = table(rows, left=(0, 1, 2)).split("\n") if rows else []
    return "\n".join(map(plain, [f"Read {dataset.summary}.", *lines, *dataset.remarks()]))


def _levels(result: Fit) -> str:
    lines = []
    for depth, (groups, size) in enumerate(zip(result.levels, result.model.level_sizes, strict=True), 1):
        names = [f"[{group.card.name}]" for group in groups if group.card.name]
        if size == result.model.n_clusters:
            lines.append(f"level{depth}: the {len(groups):,} clusters above")
        else:
            lines.append(
                f"level{depth}: {len(groups):,} clusters" + (f": {listing(names, 4)}" if names else "")
            )
    return "\n".join(map(plain, lines))


def _summary(assignments: Assignments, cards: list[Card]) -> str:
    labels = assignments.labels
    rows = [["cluster", "items", "share", "confidence", ""]]
    for cluster, card in enumerate(cards[:SHOWN]):
        if size := np.count_nonzero(labels == cluster):
            confidence = assignments.confidence[labels == cluster].mean()
            rows.append(
                [str(cluster), f"{size:,}", f"{size / len(labels):.1%}", f"{confidence:.2f}", card.summary]
            )
    more = len(cards) - SHOWN
    return table(rows, left=(4,)) + (f"\nand {more:,} more clusters" if more > 0 else "")
