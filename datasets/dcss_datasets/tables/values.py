"""The columns of a table as numbers, each read as its role says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from dcss.errors import InputError
from dcss_datasets.tables import categories, cells, dates, numbers
from dcss_datasets.tables.options import TableOptions
from dcss_datasets.tables.schema import Column


def _of_answers(series: pd.Series, column: Column, options: TableOptions) -> np.ndarray:
    if column.role == "yes/no":
        return categories.yes_or_no(series)
    codes = categories.codes_of(series, column.levels, options.missing)
    return np.where(codes < 0, np.nan, codes) if column.role == "ordered" else codes


def _of_dates(series: pd.Series, column: Column, options: TableOptions) -> tuple[np.ndarray, Column]:
    seconds, order = dates.parse_dates(series, options.dates, column.spelling)
    if np.isnan(seconds).all() and (cells_given := cells.filled_cells(series, 1)):
        raise InputError(f"Column {series.name!r} should hold dates, but has {cells_given[0]!r}.")
    return dates.without_placeholders(seconds), replace(column, spelling=order or column.spelling)


def values_of(
    table: pd.DataFrame, columns: Sequence[Column], options: TableOptions
) -> tuple[np.ndarray, list[Column]]:
    """The matrix, and the columns with what reading them has shown: their spellings and widths."""
    columns, parts = list(columns), {}
    for place, (column, dtype) in enumerate(zip(columns, table.dtypes, strict=True)):
        if column.role in ("number", "yes/no") and dtype.kind in "biufc":
            continue
        series = table.iloc[:, place]
        if column.role == "vector" or numbers.holds_vectors(series):
            parts[place] = numbers.vectors_of(series, column.width)
            columns[place] = replace(column, role="vector", width=parts[place].shape[1])
        elif column.role == "date":
            parts[place], columns[place] = _of_dates(series, column, options)
        elif types.is_timedelta64_dtype(dtype):
            parts[place] = series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        elif column.role != "number":
            parts[place] = _of_answers(series, column, options)

    places = [place for place in range(len(columns)) if place not in parts]
    usual_mark = next((columns[place].spelling for place in places if columns[place].spelling), "")
    plain, mark = numbers.parse_numbers(table.iloc[:, places], options.decimal, options.missing, usual_mark)
    plain = numbers.without_codes(plain, options.missing)
    for place in places if mark else ():
        columns[place] = replace(columns[place], spelling=mark)
    if not parts:
        return plain, columns
    parts |= dict(zip(places, plain.T, strict=True))
    return np.column_stack([parts[place] for place in range(len(columns))]), columns
