"""Many partitions at each scale, and their vote. A scale is a number of clusters."""

from dataclasses import dataclass

import numpy as np

from dcss.partition import measures
from dcss.partition.judge import Priors, appraise
from dcss.partition.members import Members
from dcss.partition.microclusters import MicroClusters
from dcss.training.cores import in_parallel

NEGLIGIBLE = 1e-4  # of the votes
TIE_BREAK = 1e-4  # the weight of distance, where the votes leave the order of merges open


@dataclass
class Vote:
    """The members at one scale."""

    members: list[np.ndarray]
    weights: np.ndarray  # they sum to 1
    medoid: np.ndarray  # the member that agrees most with the others
    agreement: float  # the mean ARI of two members
    silhouette: float  # the medoid's
    effective_clusters: float  # the medoid's 1 / Σ share², which splinters hardly add to
    cut: float  # the weighted mean of the relative cuts

    def smallest_cluster(self, sizes: np.ndarray) -> float:
        """The typical size of a member's smallest cluster."""
        smallest = [np.bincount(labels, sizes).min() for labels in self.members]
        return float(np.exp(self.weights @ np.log(smallest)))


class Ensemble:
    """Unless it is `thorough`, a few members vote for all. That serves for levels, but not to choose K."""

    def __init__(self, micro: MicroClusters, thorough: bool, priors: Priors) -> None:
        self.micro, self.sizes, self.thorough, self.priors = micro, micro.sizes, thorough, priors
        self.makers = in_parallel(lambda view: Members(view, micro.sizes), micro.views)
        self.distances = np.mean([self._distances(view.means) for view in micro.views], 0)
        self.votes: dict[int, Vote] = {}

    def _distances(self, means: np.ndarray) -> np.ndarray:
        """The root mean square distance between the items of each two micro-clusters."""
        lengths = np.square(means).sum(1)
        within = max(0.0, 1 - float(np.average(lengths, weights=self.sizes)))
        return np.sqrt((lengths[:, None] + lengths - 2 * means @ means.T).clip(0) + 2 * within)

    def vote(self, n_clusters: int) -> Vote:
        if n_clusters not in self.votes:
            self.votes[n_clusters] = self._new_vote(n_clusters, self.thorough)
        return self.votes[n_clusters]

    def thorough_vote(self, n_clusters: int) -> Vote:
        return self.vote(n_clusters) if self.thorough else self._new_vote(n_clusters, thorough=True)

    def _new_vote(self, n_clusters: int, thorough: bool) -> Vote:
        members = [labels for make in self.makers for labels in make(n_clusters, thorough)]
        # A member that lost clusters would be judged on an easier task.
        members = [labels for labels in members if labels.max() + 1 == n_clusters]
        log_weights, cuts, silhouettes = appraise(members, self.micro, self.distances, self.priors)
        weights = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        # One member that takes all the weight would agree with itself.
        voices = np.sqrt(weights) / np.sqrt(weights).sum()
        rand = measures.adjusted_rand(members, self.sizes)
        best = int((rand @ weights).argmax())
        shares = np.bincount(members[best], self.sizes) / self.sizes.sum()
        return Vote(
            members,
            weights,
            members[best],
            agreement=float(voices @ rand @ voices),
            silhouette=float(silhouettes[best]),
            effective_clusters=float(1 / (shares @ shares)),
            cut=float(cuts @ weights),
        )

    def coassociation(self, vote: Vote) -> np.ndarray:
        """For each two micro-clusters, the share of the votes that put them together."""
        together = self.distances * np.float32(-TIE_BREAK / max(float(self.distances.max()), 1e-30))
        for labels, weight in zip(vote.members, vote.weights, strict=True):
            if weight > NEGLIGIBLE:
                together += np.float32(weight) * (labels[:, None] == labels)
        return together
