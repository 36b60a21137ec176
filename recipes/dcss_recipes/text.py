"""Tickets, reviews and other documents."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import (
    Assignments,
    Card,
    Dataset,
    Description,
    Features,
    Plan,
    Preview,
    Recipe,
    Request,
)
from dcss.errors import unknown_name
from dcss.io.files import Content
from dcss_datasets.files import arrays
from dcss_datasets.tables.table import Table, open_tables
from dcss_datasets.text.options import TextOptions
from dcss_encoders import views
from dcss_encoders.pca import Pca
from dcss_encoders.text.sentences import Sentences
from dcss_encoders.text.source import Tokens, Words
from dcss_encoders.text.tfidf import Tfidf, WithWords
from dcss_recipes.topics import EVEN_TOPICS, text_previews, topics

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORD_WEIGHT = 0.5  # of the TF-IDF components, against the sentence vector
# Topics have wide borders, on which the phases go on gaining for longer.
DENSE_EPOCHS = {"phase1_epochs": 10, "phase2_epochs": 16}
DENSE_OPTIONS = {"width": 256}


def surplus_copies(texts: list[str]) -> np.ndarray:
    """A text trains once, but the non-answers, which are all empty, often enough to make a cluster."""
    seen, most = Counter[str](), max(20, len(set(texts)) // 10)
    is_surplus = np.zeros(len(texts), bool)
    for row, text in enumerate(texts):
        seen[text] += 1
        is_surplus[row] = seen[text] > (1 if text else most)
    return is_surplus


@dataclass(frozen=True)
class Text(TextOptions, Recipe):
    """Documents: a column of a table, the lines of a file, a folder of text files, lists and Series."""

    opener = "tables"

    prefix: str | None = None
    word_weight: float | None = None
    pretrained: bool = True
    long_documents: Literal["auto", "whole", "excerpts"] = "auto"

    @staticmethod
    def recognises(data: Any) -> bool:
        data = open_tables(data, {})
        if not isinstance(data, Path | Table):
            items = data[:100] if isinstance(data, list | tuple) or getattr(data, "ndim", 0) == 1 else []
            return any(isinstance(item, str) for item in items) and not arrays.holds_pictures(data)
        if isinstance(data, Path) and data.suffix.lower() in arrays.SUFFIXES:
            return False
        from dcss_datasets.text.documents import names_documents

        return names_documents(data)

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        from dcss_datasets.text.documents import TextColumns, read_documents

        return read_documents(
            data, self, next((step for step in fitted if isinstance(step, TextColumns)), None)
        )

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        plan = replace(self._plan(dataset, request), priors=lambda: EVEN_TOPICS)
        if not dataset.items.non_answers:
            return plan
        return replace(plan, keeps_copies=True, left_out=partial(surplus_copies, dataset.items.texts))

    def _plan(self, dataset: Dataset, request: Request) -> Plan:
        from dcss_datasets.text.documents import TextColumns

        name = (request.features or "").removeprefix("hf:")
        name = name or (ENGLISH if dataset.items.languages == ["en"] else MULTILINGUAL)
        if name != "tfidf" and "/" not in name and not Path(name).is_dir() and name == request.features:
            raise unknown_name("features for text:", name, ["tfidf", "OWNER/MODEL", "hf:MODEL", "FOLDER"])
        columns = TextColumns()
        vectors: list[Features] = [columns, Tfidf(), Pca(unit_length=True)]
        ways: Callable[[Any], Sequence[Any]] = views.of_words
        if name != "tfidf":
            joined = WithWords(weight=WORD_WEIGHT if self.word_weight is None else self.word_weight)
            sentences = Sentences(name, prefix=self.prefix, long_documents=self.long_documents)
            vectors, ways = [columns, sentences, joined], joined.views
        if request.encoder not in ("transformer", "lstm"):
            return Plan(vectors, "dense", DENSE_OPTIONS, DENSE_EPOCHS, views=ways)
        settings = {
            "batch_size": 128,
            "pretrain_epochs": 8,
            "phase1_epochs": 12,
            "t1": 4,
            "phase2_epochs": 4,
        }
        if request.encoder == "transformer" and self.pretrained and name != "tfidf":
            return Plan(
                [columns, Tokens(name, prefix=self.prefix)], "transformer", {}, settings, vectors, ways
            )
        longer = {"pretrain_epochs": 16, "phase1_epochs": 32, "pretrain_lr": 5e-3, "phase1_lr": 5e-3}
        return Plan([columns, Words()], request.encoder, {}, settings | longer, vectors, ways)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        return Description(topics(dataset.items, labels, typical))

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        return text_previews(list(map(dataset.items.original, rows)))

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        return [f"clustered.{kind}" for kind in kinds]

    def export(
        self, kind: str, dataset: Dataset, assignments: Assignments, cards: list[Card]
    ) -> Mapping[str, Content]:
        """The user's table with the results as further columns."""
        import pandas as pd

        from dcss.io import frames

        own = dataset.own_columns()
        if own is None:
            own = pd.DataFrame({"text": dataset.items.originals})
        items = frames.joined(own, assignments.columns(), results_first=False)
        if not any(items[name].astype("str").tolist() == list(dataset.ids) for name in items.columns[:50]):
            items = frames.joined(items, {"id": list(dataset.ids)}, results_first=True)
        return {f"clustered.{kind}": frames.exported(kind, items, frames.cluster_frame(assignments, cards))}
