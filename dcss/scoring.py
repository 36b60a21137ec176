"""Agreement of a clustering with known labels. Training never imports this."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from dcss import registry
from dcss.errors import InputError, listing


def scores(truth: Any, found: Any) -> dict[str, float]:
    """ACC under the best one-to-one matching, NMI and ARI, in percent."""
    counts = contingency_matrix(truth, found)
    return {
        "ACC": 100 * float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum()),
        "NMI": 100 * float(normalized_mutual_info_score(truth, found)),
        "ARI": 100 * float(adjusted_rand_score(truth, found)),
    }


def read_clusters(path: Path) -> pd.DataFrame:
    """assignments.csv or stages.csv, indexed by id."""
    table = registry.get("reader", "table")(path, header=True).rename(columns=lambda name: name.lower())
    if "id" not in table:
        raise InputError(f"{path} has no id column; it has {listing(table.columns)}.")
    return table.set_index("id")


def score_against(clusters: pd.Series, labels: pd.Series) -> tuple[dict[str, float], int]:
    """The scores over the ids that have a label, and how many those are."""
    truth = labels.reindex(clusters.index)
    known = truth.notna().to_numpy()
    if not known.any():
        raise InputError(
            f"No id has both a cluster and a label. The clusters' ids begin {listing(clusters.index[:3])}, "
            f"and the labels' {listing(labels.index[:3])}."
        )
    return scores(truth[known].to_numpy(), clusters[known].to_numpy()), int(known.sum())
