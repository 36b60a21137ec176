"""The peers' ARI on the very features that dcss clusters, so that like is compared with like.

    python benchmarks/compare.py DATA... [--recipe R] [--save peers.csv]

What a peer leaves unassigned goes to the nearest cluster. Leiden takes a graph's own edges, and otherwise
each item's 15 nearest neighbours. COBRAS asks 100 questions, and is run and scored on at most 3,000 items.
"""

import argparse
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin, silhouette_score
from sklearn.neighbors import kneighbors_graph

import peers
from dcss.choices import Choices
from dcss.contracts import Context, Dataset
from dcss.job import read_job
from dcss.steps import fit_steps
from dcss.training import randomness
from labelled import labelled, print_head, print_row

SAMPLE = 10_000  # items for the methods whose cost grows with the square
TRIED = [*range(2, 11), 12, 15, 20, 25, 30, 40, 60, 100]  # numbers of clusters, by their silhouette


def features_of(data: Any, recipe: str | None) -> tuple[Dataset, np.ndarray]:
    job = read_job(data, Choices(recipe=recipe))
    steps = job.recipe.plan(job.dataset, job.request).features
    with randomness.seeded(0):
        return job.dataset, np.asarray(fit_steps(steps, job.dataset.items, Context(torch.device("cpu")), []))


def sample_of(points: np.ndarray, size: int = SAMPLE) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(points))[:size]


def completed(points: np.ndarray, labels: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """From the labels of some rows, in which -1 is none."""
    found = np.full(len(points), -1)
    found[rows] = labels
    if found.max() >= 0 and found.min() < 0:
        means = pd.DataFrame(points[found >= 0]).groupby(found[found >= 0]).mean()
        found[found < 0] = means.index[pairwise_distances_argmin(points[found < 0], means.to_numpy())]
    return found


def kmeans_by_silhouette(points: np.ndarray) -> np.ndarray:
    some = points[sample_of(points, 3000)]
    models = [KMeans(count, n_init=2, random_state=0).fit(some) for count in TRIED if 4 * count <= len(some)]
    return max(models, key=lambda model: silhouette_score(some, model.labels_)).predict(points)


def leiden(points: np.ndarray, dataset: Dataset) -> list[int]:
    import igraph

    random.seed(0)
    ties = dataset.items.adjacency if hasattr(dataset.items, "adjacency") else kneighbors_graph(points, 15)
    graph = igraph.Graph(len(points), np.transpose(ties.nonzero())).simplify()
    return graph.community_leiden("modularity").membership


def cobras(points: np.ndarray, truth: np.ndarray) -> list[int]:
    from cobras_ts.cobras_kmeans import COBRAS_kmeans

    vars(np)["int"] = int  # which it still uses
    np.random.seed(0)
    oracle = SimpleNamespace(
        query_points=lambda a, b: truth[a] == truth[b],
        update_clustering=lambda clustering: None,
        continue_cluster_process=lambda: True,
    )
    return COBRAS_kmeans(points, oracle, 100).cluster()[1][:100][-1]


def scores_of(dataset: Dataset, points: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    count, rows, layout = len(set(truth)), sample_of(points), peers.umap(points)
    widened = np.pad(points, ((0, 0), (0, max(0, 16 - points.shape[1]))))  # EVoC fails on a few columns
    found = {
        "k-means": peers.kmeans(points, count, 0),
        "Ward": completed(points, AgglomerativeClustering(count).fit_predict(points[rows]), rows),
        "UMAP + k-means": peers.kmeans(layout, count, 0),
        "k-means by silhouette": kmeans_by_silhouette(points),
        "UMAP + HDBSCAN": completed(
            layout, HDBSCAN(max(5, len(rows) // 100), copy=True).fit_predict(layout[rows]), rows
        ),
        "Leiden": leiden(points, dataset),
        "EVoC": completed(points, peers.evoc(widened, count, 0)),
    }
    scores = {name: adjusted_rand_score(truth, labels) for name, labels in found.items()}
    scores["COBRAS"] = adjusted_rand_score(
        truth[rows[:3000]], cobras(points[rows[:3000]], truth[rows[:3000]])
    )
    return {name: 100 * score for name, score in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--save", type=Path)
    args = parser.parse_args()
    # All the features come first, as UMAP can slow PyTorch down for the rest of a process.
    sets = [(name, *features_of(data, args.recipe), truth) for name, data, truth in map(labelled, args.data)]
    runs: dict[str, dict[str, float]] = {}
    for name, dataset, points, truth in sets:
        runs[name] = scores_of(dataset, points, pd.factorize(truth[list(dataset.ids)])[0])
        if len(runs) == 1:
            print_head("set", *runs[name])
        print_row(name, *runs[name].values())
    table = pd.DataFrame(runs).T
    print_row("mean", *table.mean())
    if args.save:
        table.to_csv(args.save, index_label="set")


if __name__ == "__main__":
    main()
