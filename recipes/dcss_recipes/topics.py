"""Clusters of texts in words: their keywords, and names made of those."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from dcss.contracts import Card, Preview, Tags
from dcss.partition.judge import Priors
from dcss_datasets.text.words import all_words
from dcss_recipes.marks import distinct_names

if TYPE_CHECKING:
    from dcss_datasets.text.documents import Documents

IN_A_NAME, PHRASE_SAMPLE = 3, 200
PREVIEWED = 10_000_000  # characters in a report
TOGETHER = 0.4  # of the documents with a word, that must have it in a phrase
EVEN_TOPICS = Priors(evenness=2)  # or stock phrases and near copies would splinter off as topics of their own


@dataclass
class Topic(Card):
    keywords: Sequence[str] = ()

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"keywords": self.keywords}


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def text_previews(texts: list[str]) -> list[Preview]:
    """The more there are, the less of each."""
    length = int(np.clip(PREVIEWED // max(1, len(texts)), 240, 4000))
    return [Preview(shortened(text, length)) for text in texts]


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
                word = words[row.indices[place]]
                by_stem.setdefault(re.sub("ies$", "y", word).removesuffix("s"), word)
        found.append(list(by_stem.values())[:10])
    return found


def _phrases(words: list[str], texts: list[str], content: set[str]) -> list[str]:
    """The keywords, each with the word that mostly stands beside it, as in "credit card"."""
    sequences = [all_words(text[:2000]) for text in texts]
    pairs = Counter(
        pair for own in sequences for pair in dict.fromkeys(pairwise(own)) if content.issuperset(pair)
    )
    holders = Counter(word for own in sequences for word in set(own))
    phrases, used = [], set[str]()
    for word in words:
        if word in used:
            continue
        usual = [(count, pair) for pair, count in pairs.items() if word in pair and used.isdisjoint(pair)]
        count, pair = max(usual, default=(0, ()))
        is_phrase = count >= max(3, TOGETHER * holders[word]) and len(set(pair)) == 2
        phrases.append(("" if word > "\u2e7f" else " ").join(pair) if is_phrase else word)
        used.update(pair if is_phrase else [word])
    return phrases


def topics(documents: "Documents", labels: np.ndarray, typical: list[list[int]]) -> list[Card]:
    """Copies of a text count once, so that a stock answer leads no name."""
    texts, (vocabulary, counts) = documents.texts, documents.content_counts
    rows = np.array(sorted({text: row for row, text in enumerate(texts)}.values()))
    found, content = keywords(vocabulary, counts[rows], labels[rows], len(typical)), set(vocabulary)
    phrases = []
    for cluster, words in enumerate(found):
        own = [texts[row] for row in rows[labels[rows] == cluster][:PHRASE_SAMPLE]]
        is_silent = bool(typical[cluster]) and not texts[typical[cluster][0]]
        phrases.append(["(no answer)"] if is_silent else _phrases(words, own, content))
    cards = list[Card]()
    for words, name, examples in zip(
        found, distinct_names(phrases, IN_A_NAME, "(no keywords)"), typical, strict=True
    ):
        example = shortened(documents.original(examples[0]), 60) if examples else ""
        cards.append(Topic(f'{name}: "{example}"', examples, name, [Tags(words)], keywords=words))
    return cards
