"""Searches over small groups of items, given the ties between the groups. They run on the host."""

import numpy as np


def merge_groups(links: np.ndarray, count: int, by_conductance: bool) -> np.ndarray:
    """Join the two most strongly tied groups until `count` are left. Returns each group's cluster.

    A tie counts relative to the product of the two volumes (average linkage), or to each of
    them (conductance), which lets a large cluster absorb its fragments.
    """
    links, volumes = links.copy(), links.sum(1)
    owner, alive = np.arange(len(links)), np.ones(len(links), bool)

    def strongest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = 1 / volumes[rows, None]
        ties = np.where(alive, links[rows] * (own + 1 / volumes if by_conductance else own / volumes), -1)
        ties[np.arange(len(rows)), rows] = -1
        return ties.argmax(1), ties.max(1)

    partner, strength = strongest(owner)
    for _ in range(len(links) - count):
        kept = int(np.where(alive, strength, -1).argmax())
        gone = partner[kept]
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        volumes[kept] += volumes[gone]
        alive[gone], owner[owner == gone] = False, kept
        stale = np.flatnonzero(alive & ((partner == kept) | (partner == gone)))
        partner[stale], strength[stale] = strongest(stale)
    return np.unique(owner, return_inverse=True)[1]


def move_groups(links: np.ndarray, shares: np.ndarray, clusters: np.ndarray, evenness: float) -> np.ndarray:
    """Move one group at a time to the cluster that most lowers cut × (Σ share²)^evenness, while any does."""
    links = links / links.sum()
    np.fill_diagonal(links, 0)
    clusters, groups = clusters.copy(), np.arange(len(links))
    count = int(clusters.max()) + 1
    ties = links @ np.eye(count)[clusters]
    between = links.sum()
    for _ in groups:
        sizes = np.bincount(clusters, shares, count)
        held = ties[groups, clusters]
        cut, unevenness = between - held.sum(), sizes @ sizes
        left = sizes[clusters] - shares
        cuts = cut + 2 * (held[:, None] - ties)
        costs = cuts * (unevenness + 2 * shares[:, None] * (sizes - left[:, None])) ** evenness
        costs[left < 1e-9] = costs[groups, clusters] = np.inf
        group, cluster = divmod(int(costs.argmin()), count)
        if costs[group, cluster] >= cut * unevenness**evenness * (1 - 1e-5) - 1e-12:
            break
        ties[:, clusters[group]] -= links[group]
        ties[:, cluster] += links[group]
        clusters[group] = cluster
    return clusters
