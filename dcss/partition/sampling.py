"""Samples in which small groups keep enough members."""

import torch
from torch import Tensor

from dcss.partition.geometry import nearest_centres
from dcss.partition.kmeans import spread_out_centres

MOST_CELLS, ITEMS_PER_CELL = 256, 100


def stratified_sample(groups: Tensor, size: int, least: int) -> Tensor:
    """Sorted row numbers. Every group keeps its share of the sample, and at least `least` rows."""
    order = torch.randperm(len(groups), device=groups.device)
    order = order[groups[order].argsort(stable=True)]
    sizes, ordered = groups.bincount(), groups[order]
    rank = torch.arange(len(groups), device=groups.device) - (sizes.cumsum(0) - sizes)[ordered]
    urgency = torch.where(rank < least, 0, rank / sizes[ordered])
    return order[urgency.argsort(stable=True)[:size]].sort().values


def covering_sample(points: Tensor, rows: Tensor, size: int) -> Tensor:
    """Some of these rows, stratified by cells around spread-out centres to keep small and remote groups."""
    cells = min(MOST_CELLS, max(1, size // ITEMS_PER_CELL))
    candidates = points[rows[torch.randperm(len(rows), device=rows.device)[: 4 * size]]]
    groups = nearest_centres(points, spread_out_centres(candidates, cells))[1]
    return rows[stratified_sample(groups[rows], size, least=size // (4 * cells))]
