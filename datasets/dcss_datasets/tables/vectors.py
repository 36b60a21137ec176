"""The reader of rows: tables, arrays and count matrices, perhaps with a second table about them."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dcss.contracts import Dataset
from dcss.errors import InputError, listing
from dcss_datasets.files import arrays
from dcss_datasets.files.numbering import RowNumbers
from dcss_datasets.tables import annotated, counts, wild
from dcss_datasets.tables.matrix import Columns, Matrix, gaps_by_row, refuse_infinities
from dcss_datasets.tables.options import TableOptions, VectorOptions
from dcss_datasets.tables.schema import NUMERIC, clustered, having, listed
from dcss_datasets.tables.table import Table, is_pair, opened

Ids = list[str] | None  # the input's own, if it has any


def read_vectors(data: Any, options: VectorOptions, expected: Columns | None = None) -> Dataset:
    notes: list[str] = []
    data, companion = data if is_pair(data) else (data, None)
    matrix, ids = _read(opened(data, options, expected.ids if expected else ()), options, expected, notes)
    rows, width = shape = matrix.values.shape
    if 0 in shape:
        what = "feature(s)" if rows else "sample(s)"
        raise InputError(f"The input is empty: 0 {what} (shape={shape}) while a minimum of 1 is required.")
    schema = matrix.schema
    if companion is not None:
        from dcss_datasets.tables.companions import joined

        shared = replace(options, columns=None)
        matrix.table, about, ids = joined(companion, ids, rows, shared, notes)
        matrix.schema = {name: replace(column, weight=0) for name, column in about.items()}
        schema = matrix.schema | schema
    summary = f"{rows:,} rows, {width:,} column{'' if width == 1 else 's'}"
    summary += " of counts" if matrix.are_counts else ""
    dataset = Dataset(
        matrix, ids or RowNumbers(rows), summary, notes, schema=[] if expected else listed(schema)
    )
    _check_cells(dataset, options, expected)
    if matrix.table is not None:
        import pyarrow

        from dcss_datasets.tables.typed import typed

        dataset.own_columns = partial(typed, matrix.table, matrix.schema, options)
        pyarrow.default_memory_pool().release_unused()  # or it would hold on to a large file's text
    return dataset


def _read(
    data: Any, options: VectorOptions, expected: Columns | None, notes: list[str]
) -> tuple[Matrix, Ids]:
    heading, lopsided = None, counts.LOPSIDED if isinstance(data, Path) else np.inf
    if annotated.is_annotated(data):
        found = annotated.read_annotated(data, options.array)
        matrix, ids = Matrix(_from_array(found.values), found.columns), found.rows
        # Matrix Market files nearly always have their features in rows.
        lopsided = np.inf if found.is_oriented else 1
        if found.facts is not None and found.facts.shape[1]:
            about = Table(found.facts, TableOptions()).schema
            matrix.table, matrix.schema = found.facts, {n: replace(about[n], weight=0) for n in about}
    elif isinstance(data, Path) and data.suffix.lower() in arrays.SUFFIXES:
        matrix, ids = Matrix(_from_array(arrays.read_array(data, options.array))), None
    elif isinstance(data, Path | Table):
        from dcss_datasets.tables.rows import rows_of

        table = data if isinstance(data, Table) else Table(data, options)
        matrix, ids = rows_of(table, options, expected, notes)
        heading = next(iter(having(matrix.schema, "id")), None)
        lopsided = counts.LOPSIDED if table.path else np.inf
    else:
        matrix, ids = Matrix(_from_array(data)), None
    if 0 in matrix.values.shape or any(column.role not in NUMERIC for column in matrix.columns or ()):
        return matrix, ids
    if _has_items_in_columns(matrix, ids, heading, lopsided, options, expected, notes):
        names = matrix.names if matrix.is_named() else None
        matrix, ids = Matrix(_from_array(matrix.values.T), ids), names
        notes.append("Took each column for an item (items=rows takes each row).")
    return _as_counts(matrix, options, expected, notes), ids


def _from_array(data: Any) -> Any:
    values = data if hasattr(data, "tocsr") else arrays.as_numbers(data)
    if values.ndim != 2:
        raise InputError(
            f"Vectors need one row per item, not the shape {values.shape}. Reshape your data to two axes."
        )
    return values.tocsr().astype(np.float64) if hasattr(values, "tocsr") else values


def _has_items_in_columns(
    matrix: Matrix,
    ids: Ids,
    heading: object,
    lopsided: float,
    options: VectorOptions,
    expected: Columns | None,
    notes: list[str],
) -> bool:
    """Only counts come either way round. `lopsided` is what their totals must show, if their names do not."""
    values = matrix.values
    if options.items != "auto" and not (expected and expected.are_counts):
        return options.items == "columns"
    if expected:
        if expected.are_counts and expected.names and ids and matrix.names:
            return len(set(expected.names) & set(ids)) > len(set(expected.names) & set(matrix.names))
        is_turned = values.shape[0] == expected.width and (
            values.shape[1] != expected.width or options.items == "columns"
        )
        return expected.are_counts and is_turned
    named = counts.items_by_names(heading, ids or (), matrix.names or ())
    if options.counts is False or named == "rows" or not (options.counts or counts.are_counts(values.T)):
        return False
    if named == "columns":
        return True
    if values.shape[1] < counts.LEAST_COLUMNS or not (options.counts or counts.are_counts(values)):
        return False
    ratio = counts.lopsidedness(values)
    if 1.2 < ratio <= lopsided:
        notes.append("Took each row for an item. If the rows are what was counted, set items=columns.")
    return ratio > lopsided


def _as_counts(matrix: Matrix, options: VectorOptions, expected: Columns | None, notes: list[str]) -> Matrix:
    """The matrix as it is, unless it holds counts."""
    stated = expected.are_counts if expected else options.counts
    if not (counts.are_counts(matrix.values) if stated is None else stated):
        return matrix
    from scipy import sparse

    values = (
        matrix.values if hasattr(matrix.values, "tocsr") else np.nan_to_num(matrix.values).astype(np.float32)
    )
    values, names = sparse.csr_array(values), matrix.names if matrix.is_named() else None
    if values.nnz and values.data.min() < 0:
        raise InputError("Counts cannot be negative. For transformed values, fit with counts=false.")
    if expected and expected.names and names and names != expected.names:
        values, names = counts.aligned(values, names, expected.names, notes), expected.names
    counted = clustered(matrix.schema)
    schema = {name: column for name, column in matrix.schema.items() if name not in counted}
    table = None if matrix.table is None else matrix.table[list(schema)]
    return Matrix(values, names, are_counts=True, ids=matrix.ids, table=table, schema=schema)


def _check_cells(dataset: Dataset, options: VectorOptions, expected: Columns | None) -> None:
    """Set aside what is no measurement, count the gaps, and flag the rows that rest on little."""
    matrix: Matrix = dataset.items
    ids, wild_rows = dataset.ids, np.empty(0, int)
    if not hasattr(matrix.values, "tocsr"):
        ends = wild.extremes(matrix.values)
        refuse_infinities(matrix, ids, ends)
        if expected:
            matrix.limits = expected.limits if expected.width == ends.shape[1] else None
        elif not options.keep_wild:
            is_number = [column.role in NUMERIC for column in matrix.spread_columns()]
            matrix.limits = wild.find_limits(matrix.values, ends, np.array(is_number))
        if matrix.limits is not None:
            aside = wild.set_aside(matrix.values, ends, matrix.limits)
            matrix.values, wild_rows = aside.values, aside.wild_rows
            for code, places in aside.codes.items():
                names = listing(np.array(matrix.column_names())[places])
                dataset.notes.append(f"Took {code:.10g} for a missing value in {names}.")
    if len(wild_rows):
        dataset.notes.append(
            f"Set aside wild values in {len(wild_rows):,} row(s): {listing(ids[row] for row in wild_rows)} "
            "(keep_wild=true keeps them)."
        )
    gaps = gaps_by_row(matrix.values)
    if gaps.any():
        dataset.notes.append(f"{gaps.sum():,} value(s) are missing, in {np.count_nonzero(gaps):,} row(s).")
    known = 1 - gaps / matrix.values.shape[1]
    if matrix.are_counts:
        known = (np.asarray(matrix.values.sum(1)).ravel() > 0).astype(float)
    if len(wild_rows):
        flags = np.full(len(ids), "", object)
        flags[wild_rows] = "wild value"
        dataset.flags = flags.tolist()
    dataset.completeness = known
