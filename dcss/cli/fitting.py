"""What `fit`, `demo` and `predict` do and print."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dcss import files, outputs, storage
from dcss.cli.terminal import plain, table
from dcss.contracts import Dataset, Request
from dcss.errors import InputError, unknown_name
from dcss.model import Assignments, Fit, Job
from dcss.progress import progress_bars

SHOWN = 30  # clusters in the summary


def fit(
    data: Any,
    request: Request,
    recipe: str | None,
    chosen: dict[str, Any],
    seed: int,
    device: str,
    out: Path | None,
    force: bool,
) -> Fit:
    if out:
        outputs.check_folder(out, force)
    job = Job(data, request, recipe, chosen, seed, device)
    print(_what_was_read(job.dataset), flush=True)
    with progress_bars(sys.stderr.isatty()) as progress:
        result = job.run(progress)
    descriptions = job.recipe.describe(job.dataset, result.assignments.labels, request.n_clusters)
    if out:
        outputs.write_fit(out, job, result, descriptions)
    print(*map(plain, result.record.notes), sep="\n")
    print(f"\n{_summary(result.assignments, descriptions)}\n")
    written = f" The results are in {plain(str(out))}." if out else ""
    print(f"Fitted on {job.device} in {sum(result.record.seconds.values()):.1f} s.{written}")
    return result


def predict(
    folder: Path, data: Path, chosen: dict[str, Any], device: str, out: Path | None, force: bool
) -> None:
    if out and out.exists() and (out.is_dir() or (out.stat().st_size and not force)):
        raise InputError(f"{out} already exists. Choose another file with -o, or add --force.")
    model = storage.load(folder, device)
    for key in chosen.keys() - model.recipe.names():
        raise unknown_name("setting for reading:", key, model.recipe.names())
    model.recipe = replace(model.recipe, **chosen)
    dataset = model.read(data)
    print(_what_was_read(dataset), file=sys.stderr)
    content = outputs.assignments_csv(model.assign(model.embed(dataset), dataset.ids))
    if not out:
        sys.stdout.buffer.write(content)
    elif out.exists() and not out.is_file():
        out.write_bytes(content)  # a pipe or a device cannot be replaced
    else:
        files.publish(out.resolve().parent, {out.resolve().name: content})


def _what_was_read(dataset: Dataset) -> str:
    return "\n".join(map(plain, [f"Read {dataset.summary}.", *dataset.notes]))


def _summary(assignments: Assignments, descriptions: list[str]) -> str:
    labels = assignments.labels
    rows = [["cluster", "items", "share", "confidence", "what sets it apart" if any(descriptions) else ""]]
    for cluster, description in enumerate(descriptions[:SHOWN]):
        if size := np.count_nonzero(labels == cluster):
            confidence = assignments.confidence[labels == cluster].mean()
            rows.append(
                [str(cluster), f"{size:,}", f"{size / len(labels):.1%}", f"{confidence:.2f}", description]
            )
    more = len(descriptions) - SHOWN
    return table(rows, left=4) + (f"\nand {more:,} smaller clusters" if more > 0 else "")
