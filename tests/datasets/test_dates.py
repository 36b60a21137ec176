"""Dates as spreadsheets and databases write them."""

import numpy as np
import pandas as pd
import pytest

from dcss import InputError
from dcss_datasets.tables import timestamps
from dcss_datasets.tables.options import VectorOptions
from dcss_datasets.tables.vectors import read_vectors
from dcss_recipes.vectors import Vectors
from helpers import recipe_of

DAYS = [f"2024-01-{day}" for day in range(13, 29)]


def seconds(*moments):
    return np.array(moments, "datetime64[s]").astype(float)


def table_with(cells):
    return pd.DataFrame({"size": np.sqrt(np.arange(len(cells))), "age": 1.5, "date": cells})


def read(cells):
    dataset = read_vectors(table_with(cells), VectorOptions())
    return dataset.schema[-1]["role"], dataset.items.values[:, -1]


@pytest.mark.parametrize(
    ("cells", "moments"),
    [
        (["Dec-22", "Jan-23"], ["2022-12", "2023-01"]),
        (["12/2022", "1/2023"], ["2022-12", "2023-01"]),
        (["Q4 2022", "2023-Q1"], ["2022-10", "2023-01"]),
        (["2020-W53", "2021-W01"], ["2020-12-28", "2021-01-04"]),
        (["12:15 AM", "2:51 pm"], ["1970-01-01T00:15", "1970-01-01T14:51"]),
        (["1521-04-05", "2564-08-19"], ["1521-04-05", "2564-08-19"]),
        (["1899-12-01", "1900-01-01"], ["1899-12-01", "1900-01-01"]),
    ],
)
def test_spellings(cells, moments):
    np.testing.assert_array_equal(timestamps.to_times(pd.Series(cells), "auto", "auto"), seconds(*moments))


@pytest.mark.parametrize(
    "none", ["9999-12-31", "9999-12-31 23:59:59.9999999", "0001-01-01", "1900-01-01", "0000-00-00", "#REF!"]
)
def test_a_placeholder_is_a_gap_in_a_table(none):
    role, values = read([none, *DAYS])
    assert role == "date"
    np.testing.assert_allclose(values, [np.nan, *seconds(*DAYS)], rtol=1e-7)


def test_placeholders_alone_are_no_dates():
    assert read(["9999-12-31"] * 16)[0] == "unused"


@pytest.mark.parametrize(
    "cells",
    [
        ["9999-12-31", *DAYS],
        ["1900-01-01", *DAYS],
        ["12/22", "01/23"],
        ["19-Aug", "20-Aug"],
        ["Aug-19", "Aug-20", "Aug-21"],
    ],
)
def test_a_series_refuses_placeholders_and_dates_without_a_year(cells):
    with pytest.raises(InputError, match=f"row 1: '{cells[0]}' stands for no date, or lacks its year"):
        timestamps.to_times(pd.Series(cells, name="date"), "auto", "auto")


def test_names_of_months_are_categories_in_a_table_and_in_order_in_a_series():
    months = ["may", "january", "august"]
    assert recipe_of(table_with(months * 10)) is Vectors
    assert read(months * 10)[0] == "category"
    assert timestamps.to_times(pd.Series(months), "auto", "auto").argsort().tolist() == [1, 0, 2]
