"""The user's own columns, with numbers as numbers and dates as dates."""

from contextlib import suppress

import numpy as np
import pandas as pd

from dcss.errors import InputError
from dcss_datasets.tables import cells, dates, numbers, timestamps
from dcss_datasets.tables.options import TableOptions
from dcss_datasets.tables.schema import Column, Schema
from dcss_datasets.tables.table import Table

MOST_COLUMNS = 1000  # beyond which only those that are not clustered are kept


def _typed(values: pd.Series, column: Column, options: TableOptions) -> pd.Series:
    """It stays text wherever reading it would lose a cell."""
    if column.role not in ("date", "number", "yes/no") or values.dtype.kind != "O":
        return values
    text = cells.as_text(values).str.strip().str.lower()
    filled = ~text.isin(cells.PLAINLY_MISSING).to_numpy()
    with suppress(InputError):
        if column.role == "date" and dates.holds_dates(values):
            seconds = np.full(len(values), np.nan)
            seconds[filled] = timestamps.to_local_times(
                values[filled], column.spelling or options.dates, None
            )
            return pd.Series(pd.to_datetime((seconds * 1000).round(), unit="ms"), values.index)
        if column.role != "date" and not text[filled].str.contains("[%a-df-z]").any():
            found = numbers.to_numbers(values.to_frame(), options.decimal, options.missing)[:, 0]
            if not np.isnan(found[filled]).any():
                return pd.Series(found, values.index).convert_dtypes()
    return values


def typed(table: pd.DataFrame, schema: Schema | None, options: TableOptions) -> pd.DataFrame:
    """Without any columns of vectors."""
    schema = schema or Table(table, TableOptions(dates=options.dates)).schema
    is_wide = table.shape[1] > MOST_COLUMNS
    kept = [name for name in table if schema[name].role != "vector" and not (is_wide and schema[name].weight)]
    return pd.DataFrame(
        {name: _typed(table[name], schema[name], options) for name in kept}, table.index, copy=False
    )
