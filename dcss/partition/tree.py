"""From the evidence on pairs to clusters, and to a tree of nested ones."""

import numpy as np

from dcss.partition import linkage
from dcss.partition.centroids import means_of
from dcss.partition.ensemble import Ensemble, Vote

STRAY = 0.5  # a branch with less than this share of the members' smallest cluster is no cluster
APART = 2.0  # taken off the similarity across two clusters of a coarser level; no vote can outweigh it


def consensus(
    similarity: np.ndarray, sizes: np.ndarray, n_clusters: int, least: float, parents: np.ndarray
) -> np.ndarray:
    """Average linkage, within the parent clusters. Branches of under `least` items join the most similar."""
    if n_clusters == 1:
        return parents
    similarity = similarity - np.float32(APART) * (parents[:, None] != parents)
    tree = linkage.average_linkage(similarity, sizes)
    branches = tree.branch_sizes()
    branches[: parents.max()] = np.inf
    least = min(least, np.sort(branches)[1 - n_clusters])
    labels = tree.cut(np.flatnonzero(branches >= least)[n_clusters - 2] + 2)

    by_size = np.argsort(-np.bincount(labels, sizes), kind="stable")
    parent_of = np.zeros_like(by_size)
    parent_of[labels] = parents
    # The largest branch of each parent stays, however small.
    is_first = np.isin(np.arange(len(by_size)), np.unique(parent_of[by_size], return_index=True)[1])
    kept = by_size[np.argsort(~is_first, kind="stable")[:n_clusters]]
    numbers = np.full(len(by_size), -1)
    numbers[kept] = np.arange(n_clusters)
    nearest = means_of(similarity, sizes, labels)[kept].argmax(0)
    return np.where(numbers[labels] >= 0, numbers[labels], nearest)


def clusters_of(vote: Vote, together: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The cluster of each micro-cluster."""
    least, root = STRAY * vote.smallest_cluster(sizes), np.zeros(len(sizes), int)
    return consensus(together, sizes, vote.medoid.max() + 1, least, root)


def nested_levels(ensemble: Ensemble, scales: list[int], labels: np.ndarray) -> np.ndarray:
    """[levels, items]: the items' clusters at each scale, one of which has just these labels.

    Finer levels split the clusters, and coarser ones merge them, by the vote at their own scale.
    """
    cell_of_item, micro, cell_labels, sizes = ensemble.micro.split_by(labels)
    main = scales.index(labels.max() + 1)
    found = {main: cell_labels}
    for level in [*range(main + 1, len(scales)), *reversed(range(main))]:
        scale = scales[level]
        similarity = ensemble.coassociation(ensemble.vote(scale))[np.ix_(micro, micro)]
        least = STRAY * ensemble.vote(scale).smallest_cluster(ensemble.sizes)
        if level > main:
            clusters = consensus(similarity, sizes, scale, least, found[level - 1])
        else:
            children = found[level + 1]
            totals = np.bincount(children, sizes).astype(np.float32)
            between = means_of(means_of(similarity, sizes, children).T, sizes, children)
            root = np.zeros(len(totals), int)
            clusters = consensus((between + between.T) / 2, totals, scale, least, root)[children]
        found[level] = linkage.by_size(clusters, sizes)
    return np.stack([found[level][cell_of_item] for level in range(len(scales))])
