"""Numbers as people spell them, and cells that hold a whole vector."""

import re
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

from dcss.errors import InputError
from dcss_datasets.tables import cells

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WRITTEN_VECTOR = re.compile(r"[\[({]\s*[-+.\d][-+.\deE]*(?:[,\s]+[-+.\d][-+.\deE]*){3,},?\s*[\])}]")


def _plain(column: pd.Series) -> np.ndarray | None:
    """The numbers of a column that is typed, or spelled as a program would."""
    if types.is_numeric_dtype(column):
        if types.is_complex_dtype(column):
            raise InputError(f"Complex data not supported: column {column.name!r}.")
        return column.to_numpy(np.float64, na_value=np.nan)
    text = cells.arrow_text(column)
    try:
        filled = compute.if_else(
            compute.binary_length(text).cast(pa.bool_()), text, pa.scalar(None, text.type)
        )
        return filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _typed_cells(column: pd.Series) -> np.ndarray:
    """The cells that are numbers already, as a workbook has them beside text; NaN for the others."""
    if column.dtype != object:
        return np.full(len(column), np.nan)
    return np.array([cell if isinstance(cell, Real) else np.nan for cell in column], np.float64)


def _bare(column: pd.Series, missing: Sequence[object]) -> pd.Series:
    """The cells of text, without spaces, currency signs and accountants' minus signs. Gaps are left out."""
    text = cells.as_text(column).reset_index(drop=True).str.strip().str.lower()
    text = text if text.str.isascii().all() else text.str.translate(_FULL_WIDTH)
    gaps = [*cells.MISSING, *(str(word).strip().lower() for word in missing)]
    text = text[~text.isin(gaps) & np.isnan(_typed_cells(column))].replace(cells.TRUTH)
    text = text.str.replace(cells.ORNAMENTS, "", regex=True).str.replace("\u2212", "-")
    return text.str.replace(r"^(?:\((.+)\)|([\d.,]+)-)$", r"-\1\2", regex=True)


def _fits(text: pd.Series) -> dict[str, pd.Series]:
    """For each decimal mark, which cells are numbers."""
    text = text.str.removesuffix("%")
    number = text.str.fullmatch(cells.NUMBER)
    return {mark: number & text.str.fullmatch(pattern) for mark, pattern in cells.SPELLINGS.items()}


def number_share(column: pd.Series, missing: Sequence[object] = ()) -> float:
    """The share of the filled cells that hold a number; NaN if none is filled."""
    if (plain := _plain(column)) is not None:
        return np.nan if np.isnan(plain).all() else 1.0
    fits, typed = _fits(_bare(column, missing)), np.isfinite(_typed_cells(column)).sum()
    filled = typed + len(fits["."])
    return float((typed + (fits["."] | fits[","]).sum()) / filled) if filled else np.nan


def _marks(text: pd.Series, column: pd.Series) -> set[str]:
    """The decimal marks under which every cell is a number."""
    fits = _fits(text)
    if possible := {mark for mark, fit in fits.items() if fit.all()}:
        return possible
    row = max(fits.values(), key=lambda fit: fit.sum()).idxmin()
    cell, name = str(column.iloc[row]).strip()[:40], str(column.name)
    if cells.is_number(cell):
        advice = "The column has both decimal points and decimal commas; use one of them throughout."
    elif 2 * fits["."].sum() + 2 * np.isfinite(_typed_cells(column)).sum() < cells.is_filled(column).sum():
        advice = f"The column holds words. To use them, fit with the setting roles.{name}=category."
    else:
        advice = (
            f'Correct the cell; or set missing=["{cell}"] if it stands for no value; '
            f"or fit with roles.{name}=category or roles.{name}=unused."
        )
    raise InputError(f"Column {name!r}, row {row + 1}: {cell!r} is not a number. {advice}")


def parse_numbers(
    table: pd.DataFrame, decimal: str = "auto", missing: Sequence[object] = (), usual_mark: str = ""
) -> tuple[np.ndarray, str]:
    """The table as floats with NaN for gaps, and its decimal mark if that shows.

    All columns together decide what `1,234` means. Where they cannot, `usual_mark` does.
    """
    is_typed = np.array(
        [dtype.kind in "biuf" and isinstance(dtype, np.dtype) for dtype in table.dtypes], bool
    )
    if is_typed.all():
        return table.to_numpy(np.float64), ""
    values = np.empty(table.shape, order="F")
    values[:, is_typed] = table.iloc[:, is_typed].to_numpy()
    columns = {place: table.iloc[:, place] for place in np.flatnonzero(~is_typed)}
    spelled = {}
    for place, column in columns.items():
        if (plain := _plain(column)) is None:
            spelled[place] = _bare(column, missing)
        else:
            values[:, place] = plain
    # Beside decimal commas, a point in an otherwise plain column may part thousands.
    if decimal == "," or any(text.str.contains(",").any() for text in spelled.values()):
        rest = [place for place in columns.keys() - spelled if not types.is_numeric_dtype(columns[place])]
        spelled |= {place: _bare(columns[place], missing) for place in rest}

    marks = {place: _marks(text, columns[place]) for place, text in spelled.items()}
    certain = {next(iter(possible)) for possible in marks.values() if len(possible) == 1}
    shown = certain.pop() if len(certain) == 1 else ""
    preferred = decimal if decimal != "auto" else shown or usual_mark
    for place, text in spelled.items():
        mark = next(iter(marks[place])) if len(marks[place]) == 1 else preferred
        if not mark and (doubtful := text[text.str.contains(",")]).size:
            raise InputError(
                f"Column {table.columns[place]!r}, row {doubtful.index[0] + 1}: {doubtful.iloc[0]!r} "
                "could have a decimal comma or a thousands separator. Set decimal=, or decimal=. to say "
                "which mark the decimals have."
            )
        text = text.str.replace(".", "").str.replace(",", ".") if mark == "," else text.str.replace(",", "")
        values[:, place] = _typed_cells(columns[place])
        scale = np.where(text.str.endswith("%"), 100, 1)
        values[text.index, place] = text.str.removesuffix("%").astype(np.float64) / scale
    return values, shown


def holds_vectors(column: pd.Series) -> bool:
    """Whether each cell is a whole vector: a list, as in Parquet files and DataFrames, or one written out."""
    first = cells.first_object(column)
    if isinstance(first, list | tuple | np.ndarray):
        return len(first) > 0 and all(isinstance(value, Real) for value in first[:8])
    if not (isinstance(first, str) or isinstance(column.dtype, pd.StringDtype)):
        return False
    return any(map(_WRITTEN_VECTOR.fullmatch, cells.filled_cells(column, 2)[:1]))


def vector_of(cell: object, dtype: type = np.float32) -> np.ndarray:
    """Empty for a gap."""
    if isinstance(cell, str):
        cell = [] if cell.lower() in cells.MISSING else cell.strip("[]{}() \n").replace(",", " ").split()
    try:
        return np.empty(0) if types.is_scalar(cell) or cell is None else np.asarray(cell, dtype)
    except (ValueError, TypeError) as error:
        raise InputError(f"A cell in a column of vectors holds something else: {error}") from None


def vectors_of(column: pd.Series, width: int = 0) -> np.ndarray:
    """A row for each cell. One that is null gets a row of gaps."""
    rows = list(map(vector_of, column))
    width = next((len(row) for row in rows if len(row)), width)
    for number, row in enumerate(rows):
        if len(row) and row.shape != (width,):
            raise InputError(
                f"The vectors in column {column.name!r} are not all of one length: row {number + 1} has "
                f"{row.size} values, not {width}. For series of unequal lengths, add --recipe timeseries."
            )
    gap = np.full(width, np.nan, np.float32)
    return np.stack([row if len(row) else gap for row in rows])


def to_numbers(table: pd.DataFrame, decimal: str = "auto", missing: Sequence[object] = ()) -> np.ndarray:
    """The table as one matrix, with columns of whole vectors spread out."""
    if not any(dtype.kind == "O" and holds_vectors(table[name]) for name, dtype in table.dtypes.items()):
        values = parse_numbers(table, decimal, missing)[0]
    else:
        values = np.hstack(
            [
                vectors_of(column) if holds_vectors(column) else to_numbers(table[[name]], decimal, missing)
                for name, column in table.items()
            ]
        )
    return without_codes(values, missing)


def without_codes(values: np.ndarray, missing: Sequence[object]) -> np.ndarray:
    codes = [float(str(code)) for code in missing if re.fullmatch(r"-?[\d.]*\d", str(code))]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values
