"""What `score` prints."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dcss import scoring
from dcss.cli.terminal import table
from dcss.errors import InputError

if TYPE_CHECKING:
    from dcss.result import Fit

STAGE_TITLES = {
    "input": "k-means on the input",
    "start": "first centres",
    "phase1": "phase 1",
    "phase2": "phase 2",
}


def report(assignments: Path, labels: pd.Series, stages: bool) -> None:
    path = assignments / "assignments.csv" if assignments.is_dir() else assignments
    clusters = scoring.read_clusters(path)
    if "cluster" not in clusters:
        raise InputError(f"{path} has no cluster column. The assignments come first, then the labels.")
    result, count = scoring.score_against(clusters["cluster"], labels)
    print("  ".join(f"{name} {value:.1f}" for name, value in result.items()), f" ({count:,} items)")
    if count < len(clusters):
        print(f"Left out {len(clusters) - count:,} item(s) without a label.")
    if stages:
        found = scoring.read_clusters(path.with_name("stages.csv"))
        _print_stages({stage: scoring.score_against(found[stage], labels)[0] for stage in found})


def report_fit(fit: "Fit", truth: np.ndarray) -> None:
    _print_stages(
        {stage: scoring.scores(truth[fit.training.rows], found) for stage, found in fit.record.labels.items()}
    )


def _print_stages(results: dict[str, dict[str, float]]) -> None:
    rows = [
        [STAGE_TITLES.get(stage, stage), *(f"{v:.1f}" for v in results[stage].values())] for stage in results
    ]
    print("\n" + table([["stage", "ACC", "NMI", "ARI"], *rows], left=(0,)))
