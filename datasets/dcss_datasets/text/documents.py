"""Documents from a column of a table, the lines of a file, a folder of files, or a list."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcss.contracts import Context, Dataset, Features
from dcss.errors import InputError, listing
from dcss_datasets.files import folders, formats, plain
from dcss_datasets.tables import headings, identity
from dcss_datasets.tables.options import TableOptions
from dcss_datasets.tables.schema import Column, clustered, having, listed
from dcss_datasets.tables.table import Table, opened
from dcss_datasets.text import words
from dcss_datasets.text.columns import holds_text, text_columns, texts_of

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


def names_documents(data: Path | Table) -> bool:
    """Whether a file, folder or table can only be meant as text."""
    if isinstance(data, Path) and (data.is_dir() or data.suffix.lower() == ".zip"):
        names = [entry.name.lower() for entry in folders.entries_of(data) if not folders.is_hidden(entry)]
        return 2 * sum(name.endswith(FILES) for name in names) > len(names)
    if isinstance(data, Path):
        return plain.suffix_of(data) in FILES
    return data.is_readable() and holds_text(data)


def _table_of(data: Any, options: TableOptions) -> Table:
    """A text file has a document a line, unless it is plainly a table."""
    table = Table(data, options) if isinstance(data, Path) else data
    if not isinstance(table, Table):
        column = data if isinstance(data, pd.Series) else pd.Series(list(data), dtype=object)
        if not all(isinstance(text, str) for text in column.dropna()):
            raise InputError("Documents must be strings.")
        return Table(column.to_frame(0), options)
    path = table.path
    if path is None or plain.suffix_of(path) not in (*FILES, ".dat", ".log", "") or formats.format_of(path):
        return table
    if options.columns or (
        table.has_headings() and any(map(headings.is_usual, map(str, table.frame.columns)))
    ):
        return table
    try:
        lines = plain.lines_of(path, options.encoding)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Table(pd.DataFrame({0: lines[bool(options.header) :]}, dtype="str"), options)


def _from_folder(path: Path, encoding: str) -> tuple[list[str], list[str], list[str]]:
    entries, skipped = folders.files_in(path, FILES)
    ids, texts = [], []
    for entry in entries:
        try:
            texts.append(plain.decoded(entry.read(), encoding))
        except InputError as error:
            raise InputError(f"{entry.name}: {error}") from None
        ids.append(entry.name)
    return ids, texts, skipped


def _from_table(table: Table, wanted: list[str]) -> Dataset:
    frame, notes, used = table.frame, table.notes, text_columns(table, wanted)
    keys = [name for name in having(table.schema, "id") if name not in used]
    names = [name for name in used if isinstance(name, str)]
    others = [name for name in clustered(table.schema) if name not in used]
    if others and names:
        notes.append(f"To cluster by {listing(others, 3)} instead of the text, add --recipe vectors.")
    schema = {name: replace(column, weight=0) for name, column in table.schema.items()}
    schema |= dict.fromkeys(used, Column("text"))
    documents = Documents(texts_of(frame, used), frame, names or None)
    ids = identity.unique_ids(frame, keys, notes)
    return Dataset(documents, ids, "", notes, schema=listed(schema) if names else [])


def read_documents(data: Any, options: TableOptions, expected: TextColumns | None = None) -> Dataset:
    data = opened(data, options)
    if isinstance(data, Path) and (data.is_dir() or data.suffix.lower() == ".zip"):
        names, texts, skipped = _from_folder(data, options.encoding)
        dataset = Dataset(Documents(texts), names, "", skipped=skipped)
    else:
        dataset = _from_table(
            _table_of(data, options), options.columns or (expected and expected.columns) or []
        )
    documents, ids, notes = dataset.items, dataset.ids, dataset.notes
    if not ids:
        raise InputError("The input holds no document.")
    for name, text in zip(ids, documents.texts, strict=True):
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"The document {name!r} has over {MOST_CHARACTERS:,} characters. Split it.")
    documents.texts = [unicodedata.normalize("NFC", " ".join(text.split())) for text in documents.texts]
    flags = [_flag(text) for text in documents.texts]
    if short := len(flags) - flags.count(""):
        notes.append(f"{short:,} document(s) are empty or of one word, and are flagged.")
    return replace(dataset, summary=f"{len(ids):,} documents", flags=flags)


def _flag(text: str) -> str:
    if not text:
        return "empty"
    return "one word" if " " not in text and (text.isascii() or len(words.all_words(text)) < 2) else ""
