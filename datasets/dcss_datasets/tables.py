"""The one reader of tables. It finds the separator, the header and the rows, and leaves cells as text."""

import codecs
import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from dcss.errors import InputError
from dcss_datasets import cells, compressed

DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".dat")
SUFFIXES = (*DELIMITED, ".xlsx", ".parquet", ".jsonl")
PEEK = 200  # rows from which the layout is worked out
GLANCE = 2**18  # bytes
Header = bool | Callable[[pd.DataFrame], bool] | None  # whether there is one, or how to tell


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(
    path: Path,
    encoding: str = "utf-8",
    header: Header = None,
    glance: bool = False,
    of_names: bool = False,
    separator: str | None = None,
) -> pd.DataFrame:
    """Columns are named by the header, or numbered from 0 where there is none. A glance may stop early.

    In a table `of_names`, spaces may part any cells, and comment lines may stand anywhere.
    """
    suffix = suffix_of(path)
    try:
        if suffix == ".parquet":
            table = _first_rows(path) if glance else pd.read_parquet(path)
        elif suffix == ".jsonl":
            lines = read_text(path, encoding, GLANCE if glance else None).split("\n")
            table = pd.DataFrame([json.loads(line) for line in lines if line.strip()], dtype=object)
        elif suffix == ".xlsx":
            table = _first_filled_sheet(path, PEEK if glance else None)
            table = _named(table.iloc[_preamble(table.head(PEEK).to_numpy().tolist()) :], header)
        else:
            text = read_text(path, encoding, GLANCE if glance else None)
            text = re.sub(r"(?m)^[#%](?:[ \t#%].*)?\r?$\n?", "", text) if of_names else text
            table = _named(_split(text, of_names, separator), header)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    if table.empty:
        raise InputError(f"{path} is empty: it has no rows of data.")
    return table


def read_text(path: Path, encoding: str = "utf-8", most_bytes: int | None = None) -> str:
    if path.suffix.lower() == ".gz":
        content = compressed.gunzipped(path, most_bytes)
    else:
        with path.open("rb") as file:
            content = file.read(most_bytes)
    if len(content) < (most_bytes or len(content) + 1):
        return decoded(content, encoding)
    return decoded(content, encoding, whole=False).rpartition("\n")[0]


def decoded(content: bytes, encoding: str, whole: bool = True) -> str:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(content, whole).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{encoding!r} is not the name of an encoding.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not {encoding} text. Save the file as UTF-8, or name its encoding with a "
            "setting such as encoding=cp1252 (Excel's CSV) or encoding=utf-16 (Excel's Unicode text)."
        ) from None


def _first_rows(path: Path) -> pd.DataFrame:
    from pyarrow import dataset

    return dataset.dataset(path).head(5 * PEEK).to_pandas()


def _first_filled_sheet(path: Path, rows: int | None) -> pd.DataFrame:
    compressed.check_archive(path)
    with pd.ExcelFile(path, engine="openpyxl") as book:
        sheets = (
            pd.read_excel(book, name, header=None, dtype=str, na_filter=False, nrows=rows)
            for name in book.sheet_names
        )
        sheet = next((sheet for sheet in sheets if not sheet.empty), pd.DataFrame())
    return sheet.fillna("")


def _span(row: list[str]) -> int:
    """The position after the last filled cell."""
    return max((position + 1 for position, cell in enumerate(row) if cell.strip()), default=0)


def _preamble(rows: list[list[str]]) -> int:
    """How many rows of titles and notes stand above the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) // 2] if counts else 0
    for number, row in enumerate(rows):
        if not filled[number] or (row[0].startswith("#") and filled[number] != usual):
            continue
        numbers = sum(cells.is_number(cell) for cell in row)
        is_short_data = numbers > 0 and numbers >= filled[number] - 1 and not row[0].rstrip().endswith(":")
        is_header = _span(row) >= usual and 2 * filled[number] >= usual
        if is_header or is_short_data or (filled[number] > 2 and 2 * filled[number] > usual):
            return number
    return 0


def _rows(text: str, separator: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _separator(head: str, of_names: bool) -> str:
    """The mark that cuts the most rows, the first of the table among them, into the same number of cells."""

    def regularity(separator: str) -> float:
        rows = [row for row in islice(_rows(head, separator), PEEK) if _span(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        return (max(widths.values()) + widths.total()) / (2 * len(rows))

    # Commas come late because they also stand in numbers, and spaces last because they stand in text.
    scores = {separator: regularity(separator) for separator in "\t;|,"}
    best = max(scores.values())
    if best > 0.4:
        return next(separator for separator, score in scores.items() if score >= 0.9 * best)
    tokens = head.split()[: 10 * PEEK]
    is_prose = not of_names and 2 * sum(map(cells.is_number, tokens)) <= len(tokens)
    return " " if regularity(" ") > 0.8 and not is_prose else ","


def _split(text: str, of_names: bool, separator: str | None) -> pd.DataFrame:
    declared = re.match(r'"?sep=(.)"?\r?\n', text)
    text = text[declared.end() :] if declared else text
    head = "".join(islice(io.StringIO(text[: 2**22], newline=""), 2 * PEEK))
    separator = declared[1] if declared else separator or _separator(head, of_names)
    is_padded = separator == " " and any(mark in f"\n{text}\n" for mark in ("  ", "\n ", " \n", " \r"))
    if is_padded:
        text = head = re.sub(r"(?m)^ +| +(?=\r?$)", "", text)
    reader = _rows(head, separator)
    rows, ends = [], [0]
    for row in islice(reader, PEEK):
        rows.append(row)
        ends.append(reader.line_num)
    if not any(map(_span, rows)):
        return pd.DataFrame()
    first = _preamble(rows)
    body = text[sum(map(len, islice(io.StringIO(head, newline=""), ends[first]))) :]
    if not is_padded and f"{separator} " not in body[: body.find("\n")]:
        names = [str(number) for number in range(len(rows[first]))]
        try:
            return arrow_csv.read_csv(
                pa.py_buffer(body.encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=2**24),
                arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).to_pandas()
        except pa.ArrowInvalid:
            pass  # Arrow takes only rows of one length.
    return pd.DataFrame(dict(enumerate(zip_longest(*_rows(body, separator), fillvalue=""))), dtype="str")


def _is_header(table: pd.DataFrame) -> bool:
    first = [cell.strip() for cell in table.iloc[0]]
    below = table.iloc[1:20].to_numpy().T
    wordy = [
        not cells.is_number(cell) and cell.lower() not in [*cells.MISSING, *cells.TRUTH] for cell in first
    ]
    if any(word and any(map(cells.is_number, column)) for word, column in zip(wordy, below, strict=True)):
        return True
    if cells.names_an_id(first[0]) or not any(map(cells.is_number, first)):
        return True
    # Columns named 0, 1, 2 or by years: whole numbers that count up, unlike the row below.
    start = int(not cells.is_number(first[0]))
    return _counts_up(first[start:]) and not (len(table) > 1 and _counts_up(list(table.iloc[1, start:])))


def _counts_up(row: list[str]) -> bool:
    if len(row) < 2 or not all(cell.isdecimal() for cell in row):
        return False
    return all(int(b) - int(a) == 1 for a, b in pairwise(row)) and (len(row) > 3 or row[0] == "0")


def _named(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop empty rows and columns, and name the columns."""
    if table.empty:
        return table
    # Dashes and the like are rules between rows, or stand for nothing.
    bare = (compute.utf8_trim(cells.arrow_text(column), " \t\u00a0-=`") for _, column in table.items())
    filled = np.array([np.asarray(compute.binary_length(column)) > 0 for column in bare])
    if not (filled.any(0).all() and filled.any(1).all()):
        table = table.loc[filled.any(0), filled.any(1)]
    if not (header if isinstance(header, bool) else (header or _is_header)(table)):
        return table.set_axis(range(table.shape[1]), axis=1).reset_index(drop=True)

    first, table = table.iloc[0], table.iloc[1:]
    names = [name.strip() or f"Unnamed: {position}" for position, name in enumerate(first)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header names the column {repeated[0]!r} more than once.")
    overflow = table.iloc[:, -1].str.strip() != ""
    if not first.iloc[-1].strip() and overflow.mean() < 0.5:
        raise InputError(
            f"row {overflow.argmax() + 1} has more cells than the header has names. "
            "A cell that holds the separator must be in quotes."
        )
    suspects = table.iloc[:, 0] == first.iloc[0]
    if suspects.any() and not _counts_up(names):
        table = table.drop(table.index[suspects][(table[suspects] == first).all(axis=1)])
    return _without_footer(table.set_axis(names, axis=1)).reset_index(drop=True)


def _without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """Spreadsheets and exports end in a row of totals, or in a remark that fills only the first cell."""
    notes = []
    while len(table) > 2 and table.shape[1] > 1:
        last = table.iloc[-1].str.strip()
        is_total = re.fullmatch(r"(grand )?totals?:?|sum:?", last.iloc[0], re.IGNORECASE)
        is_remark = not "".join(last.iloc[1:]) and " " in last.iloc[0] and " " not in table.iloc[0, 0].strip()
        if not is_total and not is_remark:
            break
        table = table.iloc[:-1]
        notes.append(f"Left out the closing row {last.iloc[0]!r}.")
    table.attrs["notes"] = notes
    return table
