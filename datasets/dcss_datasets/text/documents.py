"""Documents from a column of a table, the lines of a file, a folder of files, or a list."""

import unicodedata
from array import array
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import count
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
from dcss_datasets.tables.typed import typed
from dcss_datasets.text import words
from dcss_datasets.text.boilerplate import Boilerplate
from dcss_datasets.text.columns import holds_text, text_columns, texts_of
from dcss_datasets.text.non_answers import find_non_answers, folded
from dcss_datasets.text.options import TextOptions

FILES = (".txt", ".md", ".rst", ".text")
MOST_CHARACTERS = 10**7  # in one document


@dataclass
class Documents:
    texts: list[str]  # without boilerplate; a non-answer is empty
    columns: list[str] | None = None  # of the user's table, which the texts came from
    originals: list[str] | None = None  # as they were written
    boilerplate: Boilerplate | None = None
    non_answers: list[str] = field(default_factory=list)

    def original(self, row: int) -> str:
        return (self.originals or self.texts)[row]

    @cached_property
    def languages(self) -> list[str]:
        return words.languages_of(self.texts)

    @cached_property
    def word_counts(self) -> tuple[list[str], Any]:
        """All the words, and a CSR array of how often each document has them."""
        from scipy import sparse

        number_of, numbers, starts = defaultdict[str, int](count().__next__), array("i"), [0]
        for text in self.texts:
            numbers.extend(map(number_of.__getitem__, words.all_words(text)))
            starts.append(len(numbers))
        vocabulary, shape = sorted(number_of), (len(self.texts), len(number_of))
        counts = sparse.csr_array((np.ones(len(numbers), np.float32), np.asarray(numbers), starts), shape)
        counts = counts[:, [number_of[word] for word in vocabulary]]
        counts.sum_duplicates()
        return vocabulary, counts

    @cached_property
    def content_counts(self) -> tuple[list[str], Any]:
        """The same, without stop words."""
        (vocabulary, counts), stopped = self.word_counts, words.stop_words(self.languages)
        kept = [place for place, word in enumerate(vocabulary) if words.is_content(word, stopped)]
        return [vocabulary[place] for place in kept], counts[:, kept]

    def words(self) -> list[list[str]]:
        return list(map(words.all_words, self.texts))


@dataclass
class TextColumns(Features):
    """Remembers which columns held the text, and what was taken out of it."""

    columns: list[str] | None = None
    boilerplate: dict[str, Any] | None = None
    non_answers: list[str] = field(default_factory=list)

    def fit(self, items: Documents, context: Context) -> list[str]:
        self.columns, self.non_answers = items.columns, items.non_answers
        self.boilerplate = asdict(items.boilerplate) if items.boilerplate else None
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
    documents = Documents(texts_of(frame, used), names or None)
    ids = identity.unique_ids(frame, keys, notes)
    dataset = Dataset(documents, ids, "", notes, schema=listed(schema) if names else [])
    if names:
        dataset.own_columns = partial(typed, frame, schema, table.options)
    return dataset


def read_documents(data: Any, options: TextOptions, expected: TextColumns | None = None) -> Dataset:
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
    written = [unicodedata.normalize("NFC", text) for text in documents.texts]
    documents.originals = documents.texts = [" ".join(text.split()) for text in written]
    flags = [_flag(text) for text in documents.texts]
    if short := len(flags) - flags.count(""):
        notes.append(f"{short:,} document(s) are empty or of one word, and are flagged.")
    if expected.boilerplate if expected else options.clean:
        _clean(documents, written, options, expected, notes)
    for row in _non_answers(documents):
        documents.texts[row], flags[row] = "", "non-answer"
    if documents.non_answers:
        count, examples = flags.count("non-answer"), listing(filter(None, documents.non_answers), 3)
        notes.append(f"{count:,} document(s) are non-answers ({examples}), and form a group of their own.")
    if "empty" in flags and not documents.non_answers:
        dataset.completeness = (np.array(flags) != "empty").astype(float)
    return replace(dataset, summary=f"{len(ids):,} documents", flags=flags)


def _clean(
    documents: Documents,
    written: list[str],
    options: TextOptions,
    expected: TextColumns | None,
    notes: list[str],
) -> None:
    documents.boilerplate = Boilerplate(**(expected.boilerplate or {})) if expected else Boilerplate()
    documents.boilerplate.stop_words = list(options.stop_words)
    if not expected:
        documents.boilerplate.learn(written)
    before = sum(map(len, documents.texts))
    cleaned = {text: " ".join(documents.boilerplate.remove(text).split()) for text in set(written)}
    documents.texts = [cleaned[text] for text in written]
    if (share := 1 - sum(map(len, documents.texts)) / max(1, before)) >= 0.01:
        notes.append(
            f"Left out {share:.0%} of the text as footers, forms, quotes or links (clean=false keeps it)."
        )
    documents.non_answers = expected.non_answers if expected else find_non_answers(documents.texts)


def _non_answers(documents: Documents) -> list[int]:
    known = set(documents.non_answers)
    if not known:
        return []
    return [row for row, text in enumerate(documents.texts) if 0 < len(text) < 100 and folded(text) in known]


def _flag(text: str) -> str:
    if not text:
        return "empty"
    return "one word" if " " not in text and (text.isascii() or len(words.all_words(text)) < 2) else ""
