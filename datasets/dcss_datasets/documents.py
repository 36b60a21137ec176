"""Documents from a column of a table, the lines of a file, a folder of files, or a list."""

import os
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcss.contracts import Context, Dataset, Features
from dcss.errors import InputError
from dcss_datasets import folders, identity, tables, text_tables, words
from dcss_datasets.text_options import TextOptions

FILES = (".txt", ".md", ".rst", ".text")
MOST_CHARACTERS = 10**7  # in one document


@dataclass
class Documents:
    texts: list[str]
    table: pd.DataFrame | None = None  # the user's own, to write back
    columns: list[str] | None = None  # of that table, which the texts came from

    @cached_property
    def word_counts(self) -> tuple[list[str], Any]:
        """The words of content, and a CSR array of how often each document has them."""
        from sklearn.feature_extraction import DictVectorizer

        counter = DictVectorizer(dtype=np.float32)
        counts = counter.fit_transform(Counter(words.content_words(text)) for text in self.texts)
        return counter.feature_names_, counts

    def words(self) -> list[list[str]]:
        return list(map(words.all_words, self.texts))


@dataclass
class TextColumns(Features):
    """Remembers which columns held the text."""

    columns: list[str] | None = None

    def fit(self, items: Documents, context: Context) -> list[str]:
        self.columns = items.columns
        return []

    def transform(self, items: Documents, context: Context) -> Documents:
        return items


def names_documents(path: Path) -> bool:
    """Whether a file or folder can only be meant as text."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        names = [entry.name.lower() for entry in folders.entries_of(path) if not folders.is_hidden(entry)]
        return 2 * sum(name.endswith(FILES) for name in names) > len(names)
    try:
        suffix = tables.suffix_of(path)
        return suffix in (*tables.SUFFIXES, *FILES) and text_tables.holds_text(
            text_tables.read(path, TextOptions(encoding="utf-8"), glance=True)
        )
    except InputError:
        return False


def _from_folder(path: Path, encoding: str) -> tuple[list[str], list[str], list[str]]:
    entries, skipped = folders.files_in(path, FILES)
    ids, texts = [], []
    for entry in entries:
        try:
            texts.append(tables.decoded(entry.read(), encoding))
        except InputError as error:
            raise InputError(f"{entry.name}: {error}") from None
        ids.append(entry.name)
    return ids, texts, skipped


def read_documents(data: Any, options: TextOptions, expected: TextColumns | None = None) -> Dataset:
    notes: list[str] = []
    skipped: list[str] = []
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        is_folder = path.is_dir() or path.suffix.lower() == ".zip"
        data = path if is_folder else text_tables.read(path, options)
    if isinstance(data, Path):
        ids, texts, skipped = _from_folder(data, options.encoding)
        documents = Documents(texts)
    else:
        table = data if isinstance(data, pd.DataFrame) else _as_table(data)
        used = text_tables.text_columns(table, options.columns or (expected and expected.columns) or [])
        id_column = identity.id_column(table, options.id_column, besides=used)
        ids, texts = identity.ids_of(table, id_column), text_tables.texts_of(table, used)
        names = [name for name in used if isinstance(name, str)]
        documents = Documents(texts, table, names or None)
        notes += table.attrs.get("notes", [])
        if names:
            notes.append(f"Took the text from the column(s) {', '.join(map(repr, names))}.")
        if id_column is not None:
            notes.append(f"Took the ids from the column {id_column!r}.")
    if not ids:
        raise InputError("The input holds no document.")
    for name, text in zip(ids, texts, strict=True):
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"The document {name!r} has over {MOST_CHARACTERS:,} characters. Split it.")
    documents.texts = [unicodedata.normalize("NFC", " ".join(text.split())) for text in texts]
    flags = [_flag(text) for text in documents.texts]
    if short := len(flags) - flags.count(""):
        notes.append(f"{short:,} document(s) are empty or of one word, and are flagged.")
    return Dataset(documents, ids, f"{len(ids):,} documents", notes, skipped, flags)


def _as_table(data: Any) -> pd.DataFrame:
    column = data if isinstance(data, pd.Series) else pd.Series(list(data), dtype=object)
    if not all(isinstance(text, str) for text in column.dropna()):
        raise InputError("Documents must be strings.")
    return column.to_frame(0)


def _flag(text: str) -> str:
    if not text:
        return "empty"
    return "one word" if " " not in text and (text.isascii() or len(words.all_words(text)) < 2) else ""
