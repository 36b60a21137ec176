"""What each column is taken for, and what becomes of its cells."""

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from openpyxl import Workbook

from dcss import InputError
from dcss_datasets.tables.options import VectorOptions
from dcss_datasets.tables.vectors import read_vectors
from dcss_recipes.text import Text
from dcss_recipes.vectors import Vectors
from helpers import recipe_of, tickets

ROWS = 24


def read(data, **options):
    return read_vectors(data, VectorOptions(**options))


def roles(dataset):
    return {column["column"]: column["role"] for column in dataset.schema}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "cells", "role", "values"),
    [
        ("plan", ["Team", " team", "TEAM. ", "free"], "category", [0, 0, 0, 1]),
        ("region", ["7", "7", "2", "30"], "category", [0, 0, 1, 2]),
        ("paid", ["Yes", "no", "Y", ""], "yes/no", [1, 0, 1, np.nan]),
        ("paid", ["TRUE", "false", "True", "False"], "yes/no", [1, 0, 1, 0]),
        ("view", ["Agree", "strongly disagree", "Neutral", "don't know"], "ordered", [2, 0, 1, np.nan]),
        ("age", ["25-34", "Under 18", "65+", "18-24"], "ordered", [2, 0, 3, 1]),
        ("joined", ["02.01.1970", "13.01.1970", "", "01.01.1970"], "date", [86400, 1036800, np.nan, 0]),
        ("share", ["5%", "50 %", "(3)", "n/a"], "number", [0.05, 0.5, -3, np.nan]),
    ],
)
def test_roles_and_values(saved, name, cells, role, values):
    table = pd.DataFrame({"mass": np.sqrt(np.arange(ROWS)), name: cells * (ROWS // 4)})
    dataset = read(saved(table.to_csv(index=False)))
    assert roles(dataset) == {"mass": "number", name: role}
    np.testing.assert_array_equal(dataset.items.values[:4, 1], values)


def test_the_user_sets_roles_and_weights():
    table = pd.DataFrame(
        {"floor": [1, 2, 3] * 4, "tier": ["gold", "tin", "iron"] * 4, "mass": np.arange(12) ** 2}
    )
    dataset = read(table, roles={"FLOOR": "category", "tier": ["tin", "iron", "gold"]}, weights={"mass": 0})
    assert roles(dataset) == {"floor": "category", "tier": "ordered", "mass": "number"}
    assert dataset.items.values[:3].tolist() == [[0, 2], [1, 0], [2, 1]]
    with pytest.raises(InputError, match="Did you mean 'floor'"):
        read(table, roles={"flor": "category"})


def test_a_word_among_numbers_gets_advice_that_fits(saved):
    path = saved("a,b\n" + "".join(f"{n / 7},{'pending' if n == 3 else n / 3}\n" for n in range(ROWS)))
    with pytest.raises(InputError, match=r'row 4.*missing=\["pending"\].*roles.b=category'):
        read(path)
    assert np.isnan(read(path, missing=["Pending"]).items.values[3, 1])


@pytest.mark.parametrize("code", [-9999, 999999, -1e12])
def test_codes_and_wild_values_are_set_aside(rng, code):
    values = rng.normal(20, 3, (100, 4))
    values[[5, 50], 1] = code
    dataset = read(pd.DataFrame(values, columns=list("abcd")))
    np.testing.assert_array_equal(dataset.items.values, np.where(values == code, np.nan, values))
    named = "2 row(s): 5, 50" if code == -1e12 else f"Took {code} for a missing value in b."
    assert named in " ".join(dataset.notes)
    assert not np.isnan(read(values, keep_wild=True).items.values).any()


def test_a_long_tail_and_a_far_cluster_are_not_wild(rng):
    values = np.column_stack([rng.lognormal(0, 2, 1000), rng.normal(size=1000), rng.integers(100, size=1000)])
    values[:100, 1] += 1000
    assert not np.isnan(read(values).items.values).any()


def test_sentences_make_a_table_text_and_titles_do_not(rng):
    numbers = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("m")
    assert recipe_of(numbers.assign(note=tickets()[0])) is Text
    titles = [f"Senior Sales Agent {number}" for number in range(60)]
    assert recipe_of(numbers.assign(job=titles)) is Vectors
    assert "--recipe text --column job" in " ".join(read(numbers.assign(job=titles)).notes)
    assert "--recipe vectors" in " ".join(Text().read(numbers.assign(note=tickets()[0])).notes)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("mass\tspeed\n", ["mass", "speed"]),
        ("site\tmass\tspeed\n\tkg\tm/s\n", ["mass", "speed"]),
        ("site\tmass\tspeed\nname\t(kg)\t(m/s)\n", ["mass", "speed"]),
        ("\tmass\tmass\nsite\tmin\tmax\n", ["mass min", "mass max"]),
    ],
)
def test_headers(saved, text, names):
    dataset = read(saved(text + "".join(f"s{n}\t{n / 2}\t{n * n}\n" for n in range(6)), "table.tsv"))
    assert (dataset.items.names, dataset.ids) == (names, [f"s{n}" for n in range(6)])
    assert dataset.items.values[3].tolist() == [1.5, 9]


def test_a_stray_quote_loses_no_row(saved):
    texts = tickets(12)[0]
    texts[2], texts[7] = f'"{texts[2]}', f'{texts[7]} of 27"'
    dataset = Text().read(saved("id\ttext\n" + "".join(f"r{n}\t{t}\n" for n, t in enumerate(texts)), "t.tsv"))
    assert dataset.items.texts == texts


def test_workbooks_give_the_visible_sheet_and_keep_their_numbers(tmp_path):
    book = Workbook()
    hidden, shown = book.active, book.create_sheet("data")
    for row in [["a", "b"], [1, 2], [3, 4]]:
        hidden.append(row)
    for row in [["mass", "speed"], [1.234, 2], ["1,5", 1200.5], [2.5, 7]]:
        shown.append(row)
    hidden.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx").items.values.tolist() == [[1.234, 2], [1.5, 1200.5], [2.5, 7]]
    assert read(tmp_path / "book.xlsx", sheet="Sheet").items.values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("form", ["polars", "lazy", "arrow", "arrow dtypes", "parts"])
def test_frames_of_any_library(tmp_path, form):
    table = pa.table(
        {
            "id": ["007", "b", "c", "d"],
            "thumbnail": [b"\xff\xd8", b"\x00", b"", None],
            "vector": [None, [1.0, 2], [3.0, 4], [5.0, 6]],
        }
    )
    for number in (0, 1):
        table.slice(2 * number, 2).to_pandas().to_parquet(
            tmp_path / f"part-{9 + number}.parquet", index=False
        )
    forms = {
        "polars": polars.from_arrow(table),
        "lazy": polars.from_arrow(table).lazy(),
        "arrow": table,
        "arrow dtypes": table.to_pandas(types_mapper=pd.ArrowDtype),
        "parts": tmp_path,
    }
    dataset = read(forms[form])
    assert recipe_of(forms[form]) is Vectors
    assert (dataset.ids, dataset.completeness.tolist()) == (["007", "b", "c", "d"], [0, 1, 1, 1])
    np.testing.assert_array_equal(dataset.items.values, [[np.nan, np.nan], [1, 2], [3, 4], [5, 6]])


def test_ids_are_unique_and_join_back(saved):
    assert read(saved("id,a,b\nx,1,2\ny,3,5\nx,4,4\n")).ids == ["x", "y", "x#2"]
    places = "province,country,a\n,Chad,1\nHubei,China,5\nAnhui,China,2\n,Peru,7\n"
    assert read(saved(places)).ids == ["Chad", "Hubei / China", "Anhui / China", "Peru"]


def test_row_numbers_with_holes_are_ids(rng):
    table = pd.DataFrame(
        {"respondent": np.cumsum(rng.integers(1, 4, 120)), "a": rng.random(120), "b": rng.random(120)}
    )
    assert read(table).ids == list(map(str, table.respondent))


def test_a_pivot_with_numbered_columns(saved, rng):
    pivot = pd.DataFrame(
        rng.random((8, 45)).round(3), pd.Index(np.arange(8) * 7 + 3, name="week"), range(1, 46)
    )
    dataset = read(saved(pivot.to_csv()))
    assert dataset.ids == list(map(str, pivot.index))
    np.testing.assert_array_equal(dataset.items.values, pivot)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('<?xml version="1.0"?>\n<rows><row a="1" b="2"/></rows>\n', "XML"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n', "Pajek"),
        ("@relation iris\n@attribute a numeric\n@data\n1\n", "ARFF"),
    ],
)
def test_other_formats_are_refused_by_name(saved, text, name):
    with pytest.raises(InputError, match=f"this is {name}"):
        read(saved(text, "data.txt"))


def test_blocks_make_no_difference(saved, rng, monkeypatch):
    table = pd.DataFrame(rng.random((3000, 6)).round(4)).add_prefix("m").astype(object)
    table.iloc[2900, 5] = "$1,200.50"
    monkeypatch.setattr("dcss_datasets.files.plain.CHUNK", 4096)
    values = read(saved(table.to_csv(index=False)), keep_wild=True).items.values
    np.testing.assert_array_equal(values, table.replace("$1,200.50", 1200.5).astype(float))


@pytest.mark.parametrize("is_file", [False, True])
def test_serial_numbers_in_any_order_are_no_measurement(tmp_path, rng, is_file):
    table = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    table = table.assign(konto=5000 + rng.permutation(400)[:300], income=rng.permutation(90_000)[:300])
    table.assign(konto=table.konto.map("{:,}".format)).to_csv(tmp_path / "table.csv", index=False)
    found = roles(read(tmp_path / "table.csv" if is_file else table))
    assert (found["konto"], found["income"]) == ("unused", "number")
