"""Clusters of texts in words: their keywords, and names made of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dcss.contracts import Card, Tags

if TYPE_CHECKING:
    from dcss_datasets.text.documents import Documents


@dataclass
class Topic(Card):
    keywords: Sequence[str] = ()

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"keywords": self.keywords}


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def keywords(words: list[str], counts: Any, labels: np.ndarray, n_clusters: int) -> list[list[str]]:
    """For each cluster, the words that many of its documents have and few of the others."""
    from scipy import sparse

    members = sparse.csr_array(
        (np.ones(len(labels)), (labels, np.arange(len(labels)))), (n_clusters, len(labels))
    )
    holders, sizes = sparse.csr_array(members @ (counts > 0)), members.sum(1)
    overall, found = holders.sum(0), []
    for cluster, size in enumerate(sizes):
        row = holders[[cluster]]
        inside, outside = row.data / size, (overall[row.indices] - row.data + 1) / (len(labels) - size + 1)
        scores = inside * np.log(inside / outside)
        by_stem: dict[str, str] = {}
        for place in np.lexsort((row.indices, -scores))[:20]:
            if scores[place] > 0 or not by_stem:
                by_stem.setdefault(words[row.indices[place]].removesuffix("s"), words[row.indices[place]])
        found.append(list(by_stem.values())[:10])
    return found


def topics(documents: "Documents", labels: np.ndarray, typical: list[list[int]]) -> list[Card]:
    cards, (vocabulary, counts) = list[Card](), documents.word_counts
    for words, rows in zip(keywords(vocabulary, counts, labels, len(typical)), typical, strict=True):
        example = documents.texts[rows[0]] if rows else ""
        name = " ".join(words[:3]) or "(no keywords)"
        cards.append(Topic(f'{name}: "{shortened(example, 60)}"', rows, name, [Tags(words)], keywords=words))
    return cards
