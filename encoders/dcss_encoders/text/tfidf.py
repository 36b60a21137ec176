"""Words weighted by their rarity, alone or beside a sentence encoder's vectors."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from dcss.contracts import Context, Features
from dcss.errors import InputError
from dcss.partition.embeddings import unit_rows
from dcss_encoders import views
from dcss_encoders.pca import Pca, leading_axes
from dcss_encoders.text.sentences import Embedded

MOST_WORDS = 20_000


@dataclass
class Tfidf(Features):
    """The leading components of TF-IDF. It needs no download."""

    extracts = is_light = True
    FORMER_NAMES: ClassVar = {"rarity": "idf"}

    components: int = 48
    words: list[str] = field(default_factory=list)
    idf: np.ndarray | None = None
    axes: np.ndarray | None = None

    def fit(self, items: Any, context: Context) -> list[str]:
        if not self._learn(items):
            raise InputError("No two documents share a word, so TF-IDF has nothing to go by.")
        return [f"Took features from the TF-IDF of {len(self.words):,} words."]

    def _learn(self, documents: Any) -> bool:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.preprocessing import normalize

        words, counts = documents.content_counts
        holders = np.bincount(counts.indices, minlength=len(words))
        kept = np.argsort(-holders, kind="stable")[: min(MOST_WORDS, np.count_nonzero(holders > 1))]
        if len(kept):
            self.words = [words[number] for number in kept]
            self.idf = TfidfTransformer().fit(counts[:, kept]).idf_
            rows = normalize(self._weighted(documents)[:: max(1, counts.shape[0] // 50_000)])
            axes = leading_axes(rows, np.zeros(len(kept)), self.components)
            self.axes = np.ascontiguousarray(axes, np.float32)
        return bool(len(kept))

    def _weighted(self, documents: Any) -> Any:
        """With the saved weights, so that a prediction need not wait for scikit-learn's import."""
        from scipy import sparse

        assert self.idf is not None
        words, counts = documents.word_counts
        place_of = {word: place for place, word in enumerate(words)}
        padded = sparse.hstack([counts, sparse.csr_array((counts.shape[0], 1))], "csr", np.float64)
        rows = padded[:, [place_of.get(word, len(words)) for word in self.words]]
        rows.data = (1 + np.log(rows.data)) * np.take(self.idf, rows.indices)
        return rows

    def transform(self, items: Any, context: Context) -> np.ndarray:
        return unit_rows(self._weighted(items) @ self.axes).astype(np.float32)


@dataclass
class WithWords(Tfidf):
    """Joins TF-IDF components to sentence vectors, which make too little of names and jargon."""

    extracts = False

    weight: float = 0.5
    sentence_mean: np.ndarray | None = None
    sentence_axes: np.ndarray | None = None

    def fit(self, items: Embedded, context: Context) -> list[str]:
        reduction = Pca()
        reduction.fit(unit_rows(items.vectors), context)
        self.sentence_mean, self.sentence_axes = reduction.mean, reduction.axes
        if self.weight:
            self._learn(items.documents)
        return []

    def transform(self, items: Embedded, context: Context) -> np.ndarray:
        vectors = unit_rows(items.vectors)
        if self.sentence_mean is not None:
            reduction = Pca(unit_length=True, mean=self.sentence_mean, axes=self.sentence_axes)
            vectors = reduction.transform(vectors, context)
        if self.axes is None:
            return vectors
        return np.hstack([vectors, self.weight * super().transform(items.documents, context)])

    def views(self, vectors: Tensor) -> list[Tensor]:
        """Also the sentence vectors alone, as words that go together can blur fine distinctions."""
        alone = [] if self.axes is None else [vectors[:, : -self.axes.shape[1]]]
        return [vectors, views.half_whitened(vectors), *alone]
