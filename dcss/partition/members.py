"""The ensemble's members: cheap and different ways to partition the micro-clusters of one view."""

import numpy as np
from scipy.linalg import qr

from dcss.partition import embeddings
from dcss.partition.centroids import Discriminant, balanced, gaussian_mixture, lloyd, means_of, tightest
from dcss.partition.linkage import average_linkage, renumbered, ward_linkage
from dcss.partition.microclusters import View

MOST_DENSE = 1200  # micro-clusters; eigenvectors and layouts of more would cost more than the training
MIXTURE_CLUSTERS = 45  # with more, too few points are left to estimate covariances


def pivoted(points: np.ndarray) -> np.ndarray:
    """A cluster for each column, around the most nearly orthogonal rows (Damle, Minden and Ying)."""
    pivots = qr(points.T, mode="r", pivoting=True, check_finite=False)[1][: points.shape[1]]
    return renumbered((points @ points[pivots].T).argmax(1))


class Space:
    """Coordinates with Ward's tree, which gives k-means a good start for any K and needs no luck."""

    def __init__(self, points: np.ndarray, sizes: np.ndarray) -> None:
        self.points, self.sizes, self.tree = points, sizes, ward_linkage(points, sizes)

    def kmeans(self, n_clusters: int) -> np.ndarray:
        return lloyd(self.points, self.sizes, self.tree.cut(n_clusters))


class Members:
    """What does not depend on the number of clusters is prepared once."""

    def __init__(self, view: View, sizes: np.ndarray) -> None:
        self.view, self.sizes, self.is_small = view, sizes, len(sizes) <= MOST_DENSE
        self.plain = Space(view.means, sizes)
        self.diffused = Space(embeddings.diffused(view.means, view.narrow), sizes)
        if not self.is_small:
            degrees = view.narrow.sum(1)
            self.communities = average_linkage(view.narrow.toarray() / np.outer(degrees, degrees), degrees)
            return
        self.narrow, self.wide = embeddings.Spectrum(view.narrow), embeddings.Spectrum(view.wide)
        # A little of the eigenvectors lifts interlocked clusters out of a plane.
        lift = self.narrow.vectors[:, 1:3]
        start = np.hstack([view.means[:, : embeddings.LAYOUT_WIDTH], 0.01 * lift / abs(lift).mean()])
        self.laid_out = Space(embeddings.layout(view.narrow, start), sizes)
        self.discriminant = Discriminant(view, sizes)
        self.whitened = Space(self.discriminant.whitened_by_neighbours(view.narrow), sizes)

    def __call__(self, n_clusters: int, thorough: bool) -> list[np.ndarray]:
        """All the members, or only the four that differ most."""
        view, sizes, plain = self.view, self.sizes, self.plain.kmeans(n_clusters)
        if not self.is_small:
            return [plain, self.diffused.kmeans(n_clusters), self.communities.cut(n_clusters)]
        laid_out, leading = self.laid_out.kmeans(n_clusters), self.narrow.leading(n_clusters)
        spectral = lloyd(leading, sizes, pivoted(leading))
        wide = lloyd(self.wide.diffusion_map(n_clusters), sizes, plain)
        found = [plain, laid_out, spectral, wide]
        if thorough:
            narrow = tightest(self.narrow.diffusion_map(n_clusters), sizes, [laid_out, spectral])
            found += [narrow, lloyd(view.means, sizes, narrow), self.diffused.kmeans(n_clusters)]
        if thorough and n_clusters <= MIXTURE_CLUSTERS:
            even = balanced(self.whitened.points, sizes, self.whitened.tree.cut(n_clusters))
            found += map(self.discriminant.improved, [even, self._merged(n_clusters)])
            found.append(gaussian_mixture(view, sizes, plain))
        return found

    def _merged(self, n_clusters: int) -> np.ndarray:
        """Twice as many clusters show in which directions a cluster may stretch, and merge along those."""
        parts = self.laid_out.kmeans(min(2 * n_clusters + 2, len(self.sizes)))
        means = means_of(self.discriminant.whitened_by_clusters(parts), self.sizes, parts)
        return ward_linkage(means, np.bincount(parts, self.sizes)).cut(n_clusters)[parts]
