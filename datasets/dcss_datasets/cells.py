"""What the cells of a table mean: numbers as people spell them, gaps, ids and dates."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

from dcss.errors import InputError

MISSING = [
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "nil",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "missing",
]
COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\.0)?"
TRUTH = {"true": "1", "false": "0"}
_ORNAMENTS = "[\\s\u00a0\u202f\u2009'\u2019$€£¥]"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NUMBER = r"(?i)[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|inf|infinity)"
_POINT = r"(?i)[-+]?(?:(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d*)?(?:e[-+]?\d+)?|inf|infinity)"
_COMMA = r"(?i)[-+]?(?:(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:e[-+]?\d+)?|inf|infinity)"
_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "identifier", "pk", "sku", "code", "zip", "phone"}
_DATE_WORDS = {"date", "datetime", "timestamp", "unixtime", "at"}


def fold(name: object) -> str:
    """A column's name without the differences of case and spacing that retyping brings."""
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()


def words(name: object) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_unnamed(name: object) -> bool:
    return re.fullmatch(r"(unnamed: \d+)?", fold(name)) is not None


def names_an_id(name: object) -> bool:
    """`id`, `customerID` or `zip code`; but `heat index` and `music key` are measurements."""
    parts = words(name)
    if len(parts) == 1:
        return parts[0] in _ID_WORDS
    return bool(parts) and (parts[0] == "id" or parts[-1] in _ID_WORDS - {"index", "key"})


def names_a_date(name: object) -> bool:
    parts = words(name)
    return bool(parts) and (parts[-1] in _DATE_WORDS or parts[0] == "date")


def find_column(columns: Iterable[object], name: str) -> object | None:
    """The column of this name, or the only one that differs from it just in case or spacing."""
    close = [column for column in columns if fold(column) == fold(name)]
    exact = [column for column in close if str(column) == name]
    return exact[0] if exact else close[0] if len(close) == 1 else None


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype == object:
        # JSON can hold half an emoji, which is no Unicode.
        whole = [cell.encode(errors="replace").decode() if isinstance(cell, str) else cell for cell in column]
        column = pd.Series(whole, column.index, object, column.name)
    return column.astype("str").fillna("")


def arrow_text(column: pd.Series) -> Any:
    """For work on every column of a wide table, where the overhead of pandas' string methods adds up."""
    is_text = isinstance(column.dtype, pd.StringDtype)
    return pa.array((column if is_text else as_text(column)).array).fill_null("")


def first_cells(column: pd.Series, count: int) -> list[str]:
    is_text = isinstance(column.dtype, pd.StringDtype)
    return arrow_text(column if is_text else column.head(count))[:count].to_pylist()


def is_number(cell: str) -> bool:
    bare = re.sub(_ORNAMENTS, "", cell).replace("\u2212", "-").removesuffix("%")
    return bool(re.fullmatch(_NUMBER, bare) and (re.fullmatch(_POINT, bare) or re.fullmatch(_COMMA, bare)))


def _plain(column: pd.Series) -> np.ndarray | None:
    """The numbers of a column that is typed, or spelled as a program would."""
    if types.is_numeric_dtype(column):
        if types.is_complex_dtype(column):
            raise InputError(f"Complex data not supported: column {column.name!r}.")
        return column.to_numpy(np.float64, na_value=np.nan)
    text = arrow_text(column)
    try:
        filled = compute.if_else(
            compute.binary_length(text).cast(pa.bool_()), text, pa.scalar(None, text.type)
        )
        return filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _bare(column: pd.Series) -> pd.Series:
    """The cells without spaces, currency signs and accountants' minus signs. Gaps are left out."""
    text = as_text(column).reset_index(drop=True).str.strip().str.lower()
    text = text if text.str.isascii().all() else text.str.translate(_FULL_WIDTH)
    text = text[~text.isin(MISSING)].replace(TRUTH)
    text = text.str.replace(_ORNAMENTS, "", regex=True).str.replace("\u2212", "-")
    return text.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(
        r"^([\d.,]+)-$", r"-\1", regex=True
    )


def number_share(column: pd.Series) -> float:
    """The share of the filled cells that hold a number; NaN if none is filled."""
    if (plain := _plain(column)) is not None:
        return np.nan if np.isnan(plain).all() else 1.0
    text = _bare(column).str.removesuffix("%")
    valid = text.str.fullmatch(_NUMBER) & (text.str.fullmatch(_POINT) | text.str.fullmatch(_COMMA))
    return float(valid.mean())


def to_numbers(table: pd.DataFrame, decimal: str = "auto") -> np.ndarray:
    """The table as floats, with NaN for gaps. All columns together decide what `1,234` means."""
    values = np.empty(table.shape, order="F")
    spelled, plain_text = {}, {}
    for position, (_, column) in enumerate(table.items()):
        plain = _plain(column)
        if plain is None:
            spelled[position] = _bare(column)
            continue
        values[:, position] = plain
        if not types.is_numeric_dtype(column):
            plain_text[position] = column
    # Beside decimal commas, a point in an otherwise plain column may part thousands.
    if decimal == "," or any(text.str.contains(",").any() for text in spelled.values()):
        spelled |= {position: _bare(column) for position, column in plain_text.items()}

    marks = {position: _marks(text, table.columns[position]) for position, text in spelled.items()}
    certain = {next(iter(possible)) for possible in marks.values() if len(possible) == 1}
    for position, text in spelled.items():
        possible = marks[position]
        if len(possible) == 2 and (doubtful := text[text.str.contains("[.,]")]).size:
            possible = {decimal} if decimal != "auto" else certain if len(certain) == 1 else possible
            if len(possible) == 2 and doubtful.str.contains(",").any():
                raise InputError(
                    f"Column {table.columns[position]!r}, row {doubtful.index[0] + 1}: {doubtful.iloc[0]!r} "
                    "could have a decimal comma or a thousands separator. Set decimal=, or decimal=. to say "
                    "which mark the decimals have."
                )
        text = (
            text.str.replace(",", "") if "." in possible else text.str.replace(".", "").str.replace(",", ".")
        )
        values[:, position] = np.nan
        scale = np.where(text.str.endswith("%"), 100, 1)
        values[text.index, position] = text.str.removesuffix("%").astype(np.float64) / scale
    return values


def _marks(text: pd.Series, name: object) -> set[str]:
    """The decimal marks under which every cell is a number."""
    text = text.str.removesuffix("%")
    number = text.str.fullmatch(_NUMBER)
    fits = {".": number & text.str.fullmatch(_POINT), ",": number & text.str.fullmatch(_COMMA)}
    if possible := {mark for mark, fit in fits.items() if fit.all()}:
        return possible
    row = max(fits.values(), key=lambda fit: fit.sum()).idxmin()
    raise InputError(
        f"Column {name!r}, row {row + 1}: {text[row]!r} is not a number like the rest of the column. "
        "Mend it, or empty the cell if the value is missing."
    )
