"""The items summed up as micro-clusters: some hundreds of tight groups, which every partition keeps whole.

The ensemble's cost then does not grow with the number of items.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from dcss.partition.geometry import cluster_means, nearest_neighbours, principal_axes
from dcss.partition.kmeans import kmeans
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.sampling import stratified_sample
from dcss.training.cores import in_parallel

LEADING = 32  # principal components; the covariances of later ones are mostly noise
GROUPING_WIDTH = 64  # principal components, of all views together, in which micro-clusters are formed
SMOOTHING = (0.7, 0.7)  # the neighbours' share in each round; it keeps a micro-cluster on one side of a gap
LINKED_ITEMS = 5000  # the sample in which each view's neighbours are sought, as that costs N²


@dataclass(frozen=True)
class Reach:
    """How far the ties of a graph reach."""

    fewest: int
    most: int  # neighbours of an item
    share: float  # of the items, between those bounds
    one_sided: float  # the strength of a tie that only one of the two items names, as a hub's are

    def count(self, size: int) -> int:
        return min(max(self.fewest, int(self.share * size)), self.most, size - 1)


NARROW, WIDE = Reach(5, 15, 1 / 12, one_sided=0.1), Reach(7, 45, 1 / 6, one_sided=0.3)


@dataclass
class View:
    """The micro-clusters in one view of the items."""

    means: np.ndarray  # in principal components, scaled so that the items' variances sum to 1
    variances: np.ndarray  # of the items, along the leading components
    scatter: np.ndarray  # their covariance within micro-clusters
    narrow: sparse.coo_array  # the summed ties between the items of each two micro-clusters
    wide: sparse.coo_array


@dataclass
class MicroClusters:
    of_item: np.ndarray
    sizes: np.ndarray
    views: list[View]

    def split_by(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Cut by labels into cells: each item's cell, and each cell's micro-cluster, label and size."""
        count = len(self.sizes)
        keys, cells, sizes = np.unique(labels * count + self.of_item, return_inverse=True, return_counts=True)
        return cells, keys % count, keys // count, sizes.astype(np.float32)


def summarise(views: Sequence[Tensor], graph: NeighbourGraph, count: int) -> MicroClusters:
    """At most `count` micro-clusters; fewer items are each their own. The graph is that of the first view."""
    views = in_parallel(_components, views, views[0].device)
    of_item = torch.arange(graph.size, device=views[0].device)
    if graph.size > count:
        points = torch.cat([view[:, :GROUPING_WIDTH] for view in views], 1)
        points = points @ principal_axes(points)[:, :GROUPING_WIDTH]
        for share in SMOOTHING:
            points = points.lerp(graph.average(points), share)
        of_item = kmeans(points, count, iterations=6)
    linked = stratified_sample(of_item, max(LINKED_ITEMS, 4 * count), least=2)
    summaries = in_parallel(lambda view: _summary(view, of_item, linked), views, of_item.device)
    if len(linked) < graph.size:
        summaries[0].narrow = _ties(graph.neighbours, of_item, NARROW)
    return MicroClusters(of_item.cpu().numpy(), of_item.bincount().float().cpu().numpy(), summaries)


def _components(view: Tensor) -> Tensor:
    centred = view - view.mean(0)
    centred /= centred.abs().max().clamp_min(1e-30)
    centred /= centred.square().sum(1).mean().sqrt().clamp_min(1e-30)
    return centred @ principal_axes(centred)


def _summary(points: Tensor, of_item: Tensor, linked: Tensor) -> View:
    means = cluster_means(points, of_item, int(of_item.max()) + 1)[0]
    leading = points[:, :LEADING]
    residuals = leading - means[of_item, :LEADING]
    neighbours = nearest_neighbours(points[linked], WIDE.count(len(linked)))
    return View(
        means.cpu().numpy(),
        leading.square().mean(0).cpu().numpy(),
        (residuals.T @ residuals / len(points)).cpu().numpy(),
        _ties(neighbours, of_item[linked], NARROW),
        _ties(neighbours, of_item[linked], WIDE),
    )


def _ties(neighbours: Tensor, of_item: Tensor, reach: Reach) -> sparse.coo_array:
    groups = of_item.cpu().numpy()
    named = indicator(neighbours[:, : reach.count(len(groups))].cpu().numpy(), len(groups))
    mutual = named.multiply(named.T)
    members = indicator(groups[:, None], int(groups.max()) + 1)
    return (members.T @ (mutual + reach.one_sided * (named + named.T - 2 * mutual)) @ members).tocoo()


def indicator(columns: np.ndarray, width: int) -> sparse.csr_array:
    """A sparse matrix with a 1 in each of a row's columns."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    ones = np.ones(columns.size, np.float32)
    return sparse.csr_array((ones, columns.flatten(), starts), (len(columns), width))
