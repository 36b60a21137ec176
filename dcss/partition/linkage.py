"""Agglomerative clustering of weighted points. SciPy's takes neither weights nor similarities."""

from collections.abc import Callable

import numpy as np

# The similarities of all groups to the union of a and b, from the matrix and the groups' sizes.
Update = Callable[[np.ndarray, np.ndarray, int, int], np.ndarray]


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 without gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def by_size(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The same groups, numbered from the largest down."""
    return np.argsort(-np.bincount(labels, weights), kind="stable").argsort()[labels]


class Dendrogram:
    """Built by following chains of nearest neighbours, in quadratic time."""

    def __init__(self, similarity: np.ndarray, sizes: np.ndarray, update: Update) -> None:
        similarity, grown = similarity.copy(), sizes.astype(similarity.dtype)
        np.fill_diagonal(similarity, -np.inf)
        merges: list[tuple[float, int, int]] = []
        chain: list[int] = []
        heights = np.full(len(sizes), np.inf)
        while len(merges) < len(sizes) - 1:
            chain = chain or [0]
            last = chain[-1]
            nearest = int(similarity[last].argmax())
            if len(chain) == 1 or similarity[last, nearest] > similarity[last, chain[-2]]:
                chain.append(nearest)
                continue
            kept, gone = sorted((chain.pop(), chain.pop()))
            # Rounding must not put a merge before those that made its parts.
            heights[kept] = min(similarity[kept, gone], heights[kept], heights[gone])
            merges.append((heights[kept], kept, gone))
            similarity[kept] = similarity[:, kept] = update(similarity, grown, kept, gone)
            similarity[:, gone] = -np.inf
            grown[kept] += grown[gone]
        merges.sort(key=lambda merge: -merge[0])
        self.sizes = sizes
        self.kept, self.gone = np.array([merge[1:] for merge in merges], int).reshape(-1, 2).T

    def cut(self, n_clusters: int) -> np.ndarray:
        steps = len(self.sizes) - n_clusters
        parents = np.arange(len(self.sizes))
        parents[self.gone[:steps]] = self.kept[:steps]
        while (parents != (grandparents := parents[parents])).any():
            parents = grandparents
        return renumbered(parents)

    def branch_sizes(self) -> np.ndarray:
        """The size of the smaller side of each split, from the root down."""
        grown, smaller = self.sizes.tolist(), []
        for kept, gone in zip(self.kept.tolist(), self.gone.tolist(), strict=True):
            smaller.append(min(grown[kept], grown[gone]))
            grown[kept] += grown[gone]
        return np.array(smaller[::-1])


def average_linkage(similarity: np.ndarray, sizes: np.ndarray) -> Dendrogram:
    def update(similarity: np.ndarray, sizes: np.ndarray, a: int, b: int) -> np.ndarray:
        return (sizes[a] * similarity[a] + sizes[b] * similarity[b]) / (sizes[a] + sizes[b])

    return Dendrogram(similarity, sizes, update)


def ward_linkage(points: np.ndarray, sizes: np.ndarray) -> Dendrogram:
    """Each merge adds the least to the variance within groups."""

    def update(gains: np.ndarray, sizes: np.ndarray, a: int, b: int) -> np.ndarray:
        joined = (sizes[a] + sizes) * gains[a] + (sizes[b] + sizes) * gains[b] - sizes * gains[a, b]
        return joined / (sizes[a] + sizes[b] + sizes)

    products = points @ points.T
    lengths = products.diagonal()
    distances = (lengths[:, None] + lengths - (products + products.T)).clip(0)
    return Dendrogram(-distances / (1 / sizes[:, None] + 1 / sizes), sizes, update)
