"""Default fits with two seeds, given K and without, and how well dcss judges its own results.

python benchmarks/quality.py DATA... [--recipe R] [--save runs.csv]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from dcss import DCSS
from dcss.scoring import scores
from labelled import labelled, print_head, print_row


def errors_caught(model: DCSS, truth: np.ndarray) -> float:
    """The share of the errors that lie in the least confident fifth."""
    counts = contingency_matrix(model.labels_, truth)
    meaning = np.full(model.n_clusters_, -1)
    clusters, classes = linear_sum_assignment(counts, maximize=True)
    meaning[np.unique(model.labels_)[clusters]] = classes
    wrong = (meaning[model.labels_] != truth)[np.argsort(model.confidence_, kind="stable")]
    return 100 * wrong[: len(wrong) // 5].sum() / wrong.sum() if wrong.any() else np.nan


def measure(data: Any, labels: pd.Series, count: int | str, recipe: str | None) -> dict[str, Any]:
    model, other = (DCSS(count, recipe=recipe, random_state=seed).fit(data) for seed in (0, 1))
    truth = pd.factorize(labels[model.ids_])[0]
    stages = {
        stage: scores(truth[model.training_rows_], found)["ARI"]
        for stage, found in model.stage_labels_.items()
    }
    report = model.report()
    return {
        "found": model.n_clusters_,
        **scores(truth, model.labels_),
        "ARI of seed 1": scores(truth, other.labels_)["ARI"],
        "ARI between seeds": scores(model.labels_, other.labels_)["ARI"],
        "gain of the phases": stages["phase2"] - stages["start"],
        "errors caught": errors_caught(model, truth),
        "agreement": 100 * model.agreement_,
        "structure": 100 * report.trust.structure if report.trust else np.nan,
        "verdict": report.structure,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--save", type=Path)
    args = parser.parse_args()
    runs: list[dict[str, Any]] = []
    for name, data, labels in map(labelled, args.data):
        for count in (labels.nunique(), "auto"):
            runs.append({"set": name, "K": count, **measure(data, labels, count, args.recipe)})
            if len(runs) == 1:
                print_head(*runs[0])
            print_row(*runs[-1].values())
    if args.save:
        pd.DataFrame(runs).to_csv(args.save, index=False)


if __name__ == "__main__":
    main()
