"""Single cells and columns of them, as text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

PLAINLY_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "?", "-", "--", "\u2013", "\u2014", "."]
# These mean the same among numbers, but among words they may be answers.
MISSING = [*PLAINLY_MISSING, "none", "nil", "missing", "unknown"]
MISSING += ["#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"]  # a spreadsheet's errors
MISSING += ["0000-00-00", "0000-00-00 00:00:00"]  # MySQL's empty dates
TRUTH = {"true": "1", "false": "0"}
RULES = " \t\u00a0-=`"  # a row of only these is blank, or a line between rows
ORNAMENTS = "[\\s\u00a0\u202f\u2009'\u2019$€£¥]"
NUMBER = r"(?i)[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|inf|infinity)"
SPELLINGS = {
    ".": r"(?i)[-+]?(?:(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d*)?(?:e[-+]?\d+)?|inf|infinity)",
    ",": r"(?i)[-+]?(?:(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:e[-+]?\d+)?|inf|infinity)",
}


def is_number(cell: str) -> bool:
    bare = re.sub(ORNAMENTS, "", cell[:100]).replace("\u2212", "-").removesuffix("%")
    return bool(re.fullmatch(NUMBER, bare)) and any(re.fullmatch(way, bare) for way in SPELLINGS.values())


def word_count(text: str) -> float:
    """Numbers are no words. Chinese and Japanese have a word in about two characters."""
    text = re.sub(r"[\d.,:/+-]+", "", text[:5000])
    return len(text.split()) + len(re.findall("[\u3040-\u9fff]", text)) / 2


def mean_word_count(texts: Sequence[str]) -> float:
    counts = [word_count(text) for text in texts[:300] if text.strip()]
    return sum(counts) / max(1, len(counts))


def spelled_out(numbers: np.ndarray) -> Any:
    """As an Arrow array of text, with whole numbers in digits alone."""
    is_whole = (numbers == numbers.round()) & (abs(numbers) < 2**53)
    whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
    return compute.if_else(is_whole, whole, pa.array(numbers, from_pandas=True).cast(pa.string()))


def as_text(column: pd.Series) -> pd.Series:
    if types.is_float_dtype(column) and column.hasnans:
        # A gap turns a column of whole numbers into floats.
        text = spelled_out(column.to_numpy(np.float64, na_value=np.nan))
        column = pd.Series(pd.array(text, "str"), column.index, name=column.name)
    elif column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        # JSON can hold half an emoji, which is no Unicode.
        whole = [
            cell.encode(errors="replace").decode() if isinstance(cell, str) else _printable(cell)
            for cell in column
        ]
        column = pd.Series(whole, column.index, object, column.name)
    return column.astype("str").fillna("")


def _printable(cell: Any) -> Any:
    return cell.hex() if isinstance(cell, bytes) else cell


def arrow_text(column: pd.Series) -> Any:
    """For work on every column of a wide table, where the overhead of pandas' string methods adds up."""
    is_text = isinstance(column.dtype, pd.StringDtype)
    return pa.array((column if is_text else as_text(column)).array).fill_null("")


def is_filled(column: pd.Series) -> np.ndarray:
    return np.asarray(compute.binary_length(compute.utf8_trim(arrow_text(column), RULES))) > 0


def filled_cells(column: pd.Series, count: int) -> list[str]:
    """The first few that are not gaps, without the spaces around them."""
    for rows in (column.head(2 * count), column):
        text = compute.utf8_trim_whitespace(arrow_text(rows))
        found = text.filter(compute.invert(compute.is_in(compute.utf8_lower(text), pa.array(MISSING))))
        if len(found) >= count // 2:
            break
    return found[:count].to_pylist()


def first_object(column: pd.Series) -> Any:
    """The first cell that is not null, of a column whose type leaves open what it holds."""
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return None
    return next((cell for cell in column if not (types.is_scalar(cell) and pd.isna(cell))), None)


def are_among(text: pd.Series, others: Any) -> pd.Series:
    """Like `isin`, which on Arrow's strings takes a Python call for each of the others."""
    return text.astype(object).isin(np.asarray(others, object))
