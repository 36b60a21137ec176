"""What the user has said about items, by their ids, and what follows from it."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from dcss.errors import InputError

Pair = tuple[str, str]
Node = str | int  # an item's id, or a cluster's number


class Groups:
    """Sets that can be joined (union-find)."""

    def __init__(self, links: Iterable[tuple[Node, Node]] = ()) -> None:
        self.parents: dict[Node, Node] = {}
        for first, second in links:
            self.join(first, second)

    def of(self, node: Node) -> Node:
        while (parent := self.parents.get(node, node)) != node:
            self.parents[node] = self.parents.get(parent, parent)
            node = self.parents[node]
        return node

    def join(self, first: Node, second: Node) -> None:
        self.parents[self.of(first)] = self.of(second)


@dataclass(frozen=True)
class Answers:
    same: list[Pair] = field(default_factory=list)
    different: list[Pair] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # the number of an item's cluster
    # Typical items of the clusters that the user has shaped or pointed to, which hold those in place.
    anchors: dict[str, int] = field(default_factory=dict)
    scale: int | None = None  # the number of clusters that the user chose

    def __len__(self) -> int:
        return len(self.same) + len(self.different) + len(self.labels)

    def items(self) -> list[str]:
        return list(
            dict.fromkeys([*self.labels, *(id_ for pair in self.same + self.different for id_ in pair)])
        )

    def _links(self) -> list[tuple[Node, Node]]:
        return [*self.same, *self.labels.items()]

    def groups(self) -> Groups:
        """Of the items that must be together, each with any cluster that they must be in."""
        return Groups(self._links())

    def check(self, title: Callable[[int], str]) -> None:
        groups, numbers = self.groups(), dict[Node, int]()
        for first, second in self.different:
            if groups.of(first) == groups.of(second):
                raise _contradiction(
                    [f"{first!r} differs from {second!r}", *self._chain(first, second, title)]
                )
        for number in self.labels.values():
            if (other := numbers.setdefault(groups.of(number), number)) != number:
                raise _contradiction(self._chain(other, number, title))

    def _chain(self, start: Node, end: Node, title: Callable[[int], str]) -> list[str]:
        """The fewest answers that join the two."""
        links = defaultdict(list)
        for first, second in self._links():
            words = f"is in {title(second)}" if isinstance(second, int) else f"goes with {second!r}"
            links[first].append((second, f"{first!r} {words}"))
            links[second].append((first, f"{first!r} {words}"))
        chains: dict[Node, list[str]] = {start: []}
        queue = deque([start])
        while end not in chains:
            node = queue.popleft()
            for other, words in links[node]:
                if other not in chains:
                    chains[other] = [*chains[node], words]
                    queue.append(other)
        return chains[end]

    def following(self, cluster_of: Mapping[str, int]) -> "Answers":
        """Those that hold where the items are in these clusters, with the labels as they are there."""

        def kept(pairs: list[Pair], are_same: bool) -> list[Pair]:
            known = (pair for pair in pairs if pair[0] in cluster_of and pair[1] in cluster_of)
            return [(a, b) for a, b in known if (cluster_of[a] == cluster_of[b]) == are_same]

        return replace(
            self,
            same=kept(self.same, True),
            different=kept(self.different, False),
            labels={id_: cluster_of[id_] for id_ in self.labels if id_ in cluster_of},
            anchors={id_: cluster_of[id_] for id_ in self.anchors if id_ in cluster_of},
        )


def _contradiction(statements: list[str]) -> InputError:
    return InputError(
        f"These answers contradict each other, so nothing was changed: {'; '.join(statements)}."
    )
