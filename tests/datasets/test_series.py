"""Series as people export them."""

import numpy as np
import pandas as pd
import pytest

from dcss import InputError
from dcss_datasets.series.items import Channels, SeriesOptions
from dcss_datasets.series.reader import read_series
from dcss_recipes.timeseries import TimeSeries
from helpers import recipe_of

A, B = [[1.5, 10], [2.5, 20], [4.5, 30], [3.5, 45]], [[7.5, 1], [5.5, 3], [6.5, 2]]
DAYS = pd.date_range("2024-01-11", periods=4)


def long_table(spelling="%Y-%m-%d"):
    rows = [
        (name, f"{day:{spelling}}", *values)
        for name, series in (("007", A), ("NA", B))
        for day, values in zip(DAYS, series, strict=False)
    ]
    return pd.DataFrame(rows, columns=["meter", "when", "flow", "heat"])


@pytest.fixture
def read(tmp_path):
    def read_any(data, name="series.csv", **options):
        if isinstance(data, str):
            (tmp_path / name).write_text(data)
            data = tmp_path / name
        dataset = read_series(data, SeriesOptions(**options))
        read_any.notes, read_any.summary = " ".join(dataset.notes), dataset.summary
        found = (values[:, 0] if values.shape[1] == 1 else values for values in dataset.items.values)
        return {name: values.tolist() for name, values in zip(dataset.ids, found, strict=True)}

    return read_any


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y%m%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%Y %H:%M",
        "%d %B %Y",
        "%b %d, %Y",
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%Y-%m-%d %I:%M %p EST",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y年%m月%d日",
    ],
)
def test_a_shuffled_long_table_with_any_spelling_of_dates(read, spelling):
    text = long_table(spelling).sample(frac=1, random_state=0).to_csv(index=False)
    assert read(text) == {"007": A, "NA": B}
    assert read.summary == "2 series, 2 channels, 3 to 4 steps"


def test_dates_that_could_be_either_way_round(read):
    text = "id,date,x\na,02/01/2024,1\na,01/02/2024,2\n"
    with pytest.raises(InputError, match="'02/01/2024' could have the day or the month first"):
        read(text)
    assert read(text, dates="day_first") == {"a": [1, 2]}
    assert read(text, dates="month_first") == {"a": [2, 1]}


def test_data_frames(read):
    table = long_table().assign(when=lambda t: pd.to_datetime(t.when))
    assert read(table) == read(table.set_index(["meter", "when"])) == {"007": A, "NA": B}
    assert read(table, columns=["heat"])["NA"] == [1, 3, 2]
    pivoted = table.pivot(index="when", columns="meter", values="heat")
    assert read(pivoted) == read(pivoted.T) == {"007": [10, 20, 30, 45], "NA": [1, 3, 2]}


def test_uneven_steps_and_repeats(read):
    rows = [(0, 0), (10, 1), (20, 1), (20, 3), (30, 3), (60, 9)]
    assert read("id,time,x\n" + "".join(f"a,{t},{x}\n" for t, x in rows)) == {"a": [0, 1, 2, 3, 5, 7, 9]}
    assert "Averaged 1 sample" in read.notes and "Filled 2 missing" in read.notes


def test_months_are_even_steps(read):
    months = pd.DataFrame(
        {"id": "a", "date": pd.date_range("2001-01-01", periods=240, freq="MS"), "x": range(240)}
    )
    assert read(months, align="start") == {"a": list(range(240))}
    assert read(months)["a@2020-01-01"] == list(range(228, 240))


@pytest.mark.parametrize("code", [-9999, -999.9, 65535, 9.96921e36, -1.7976931348623157e308])
def test_a_code_for_a_missing_value_is_a_gap(read, code):
    assert read(np.array([[1, code, 3, 4], [5, 6, 7, 8]]))["0"] == [1, 2, 3, 4]
    assert "for a missing value" in read.notes
    # It must not be averaged with the sample that shares its step.
    table = pd.DataFrame({"id": "a", "time": [0, 1, 2, 2.1, 3, 4], "x": [1, 2, 3, code, 4, 5]})
    assert read(table, step=1) == {"a": [1, 2, 3, 4, 5]}
    assert read(np.array([[1, code, 3, 4]]), keep_wild=True)["0"][1] == code


@pytest.mark.parametrize("values", [[0, 65535, 0, 65535], [1, 0, 999, 2], [9000, 9999, 11000, 10500]])
def test_switches_spikes_and_passing_values_are_no_codes(read, values):
    assert read(np.array([values]))["0"] == values


def test_a_date_and_a_clock_column(read):
    text = "id,Date,Time,x\na,2024-01-02,00:00,3\na,2024-01-01,23:00,2\na,2024-01-01,22:00,1\n"
    assert read(text) == {"a": [1, 2, 3]}


def test_months_for_columns_with_the_latest_first(read, tmp_path):
    assert read("product,Feb-23,Jan-23,Dec-22,Nov-22,Oct-22\na,5,4,3,2,1\nb,9,8,8,7,6\n")["a"] == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert recipe_of(tmp_path / "series.csv") is TimeSeries


def test_wide_tables_with_gaps_and_padding(read):
    text = "id,label,t0,t1,t10,t2,t3\n007,1,,2,6,,4\nb,2,1,2,,3,\n"
    assert read(text) == {"007": [2, 2, 3, 4, 6], "b": [1, 2, 3]}
    assert "Filled 2 missing value(s) in 1 series" in read.notes


def test_numbers_beside_the_steps_are_no_steps(read):
    assert read("meter,floor,t0,t1,t2\n5512,3,1,2,3\n3301,3,4,5,6\n") == {
        "5512": [1, 2, 3],
        "3301": [4, 5, 6],
    }


def test_channels_that_are_named_like_steps(read):
    assert read("id,time,t1,t2,t3\na,0,1,2,3\na,1,4,5,6\n") == {"a": [[1, 2, 3], [4, 5, 6]]}


def test_stray_spaces_do_not_split_a_series(read):
    assert read("id,time,x\na 1 ,0,1\na 1,1,2\na 1,2,3\nb,0,4\n") == {"a 1": [1, 2, 3], "b": [4]}


def test_the_archives_formats_leave_out_the_class(read):
    expected = {"0": [0.5, 1.5, 2.5], "1": [3.5, 4.5]}
    assert read("1\t0.5\t1.5\t2.5\n2\t3.5\t4.5\tNaN\n", "Some_TRAIN.tsv") == expected
    assert read("1\t0.5\t1.5\t2.5\n1\t3.5\t4.5\tNaN\n", "renamed.tsv") == expected
    text = "# note\n@problemName x\n@classLabel true 1 2\n@data\n1,?,3:4,5,6:1\n7,8:9,0:2\n"
    assert read(text, "some.ts") == {"0": [[1, 4], [2, 5], [3, 6]], "1": [[7, 9], [8, 0]]}


def test_a_folder_with_a_file_each(read, tmp_path):
    (tmp_path / "meters").mkdir()
    for name, rows in long_table().groupby("meter"):
        order = ["when", "flow", "heat"] if name == "007" else ["heat", "when", "flow"]
        rows[order].to_csv(tmp_path / "meters" / f"{name}.csv", index=False)
    assert read(tmp_path / "meters") == {"007.csv": A, "NA.csv": B}
    assert recipe_of(tmp_path / "meters").__name__ == "TimeSeries"


def test_axes(read):
    stack = np.arange(30.0).reshape(3, 5, 2)
    assert read(stack) == read(stack.swapaxes(1, 2))
    assert read.summary == "3 series, 2 channels, 5 steps"
    read(stack, axes="channels_first")
    assert read.summary == "3 series, 5 channels, 2 steps"
    assert read([np.transpose(A), np.transpose(B)]) == {"0": A, "1": B}


def test_windows_of_one_recording(read):
    expected = {"0@0": [0, 1, 2, 3], "0@3": [3, 4, 5, 6]}
    text = "time,x\n" + "".join(f"{step * 5},{step}\n" for step in range(8))
    assert read(text, window=4, stride=3) == read(np.arange(8), window=4, stride=3) == expected
    assert "Left out 1 step" in read.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,t0,t1,t2\na,1,2,3\nsilent,,,\nb,1,2,4\n", "no values at all: silent"),
        ("id,t0,t1,t2\na,1,inf,3\n", "'a' has an infinite value"),
        ("id,time,x\na,2024-01-01,1\na,soon,2\n", "row 2: 'soon' is not a time"),
        ("id,time,x\na,1,1\na,2,2\na,3,2\na,9999999999,2\n", "mistyped time"),
        (
            "id,time,kind,x\na,1,u,1\na,1,v,2\na,2,u,3\na,2,v,4\nb,1,u,1\nb,1,v,2\nb,2,u,3\nb,2,v,4\n",
            "repeat a time",
        ),
    ],
)
def test_the_cause_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "recipe"),
    [
        (long_table().to_csv(index=False), "TimeSeries"),
        ("id,t0,t1,t2\na,1,2,3\n", "TimeSeries"),
        ("id,x0,x1,x2\na,1,2,3\n", "Vectors"),
        ("id,city,joined,spend\n1,Oslo,2024-01-01,5\n2,Oslo,2024-01-02,7\n3,Rome,2024-01-02,9\n", "Vectors"),
        ("sex,time,bill,tip\nf,1,2,3\nf,2,4,5\nm,1,6,7\nm,1,8,9\n", "Vectors"),
    ],
)
def test_the_recipe_is_inferred(tmp_path, text, recipe):
    (tmp_path / "table.csv").write_text(text)
    assert recipe_of(tmp_path / "table.csv").__name__ == recipe


def test_facts_after_the_steps_of_a_wide_table_are_left_out():
    table = pd.DataFrame(np.arange(12.0).reshape(2, 6)).add_prefix("t").assign(floor=[3, 4], id=["a", "b"])
    dataset = TimeSeries().read(table)
    assert TimeSeries.recognises(table) and dataset.ids == ["a", "b"]
    assert dataset.items.values[1].ravel().tolist() == [6, 7, 8, 9, 10, 11]


def test_times_in_another_unit_than_the_models_are_refused():
    table = pd.DataFrame({"id": [*"aaabbb"], "time": [45000, 45001, 45002] * 2, "flow": np.arange(6.0)})
    with pytest.raises(InputError, match="another unit"):
        TimeSeries().read(table, [Channels(["flow"], 1, 86400)])
