"""Tables as people save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dcss import InputError
from dcss_datasets.tables.options import VectorOptions
from dcss_datasets.tables.vectors import read_vectors

CLEAN = "id,width,mass\n007,1.5,1200.25\nNA,-2.25,3\n1e5,0.5,\n"
VALUES = [[1.5, 1200.25], [-2.25, 3], [0.5, np.nan]]
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Survey of parts\nExported:,2024-05-01\n\n" + CLEAN,
    "padded title": "Survey of parts,,\n,,\n" + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "short last row": CLEAN.removesuffix(",\n"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "European thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "currency and n/a": CLEAN.replace("1200.25", "$1200.25").replace("0.5,", "0.5,n/a"),
    "rule and fences": "```\n" + CLEAN.replace("007", "---,---,---\n007") + "```\n",
    "total": CLEAN + "Total,-0.25,1203.25\n",
    "header repeated": CLEAN.replace("NA,", "id,width,mass\nNA,"),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_vectors(tmp_path / name, VectorOptions(**options))

    return read_text


def assert_clean(dataset):
    assert (dataset.ids, dataset.items.names) == (["007", "NA", "1e5"], ["width", "mass"])
    np.testing.assert_array_equal(dataset.items.values, VALUES)


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_forms(read, form):
    assert_clean(read(SAVED_AS[form]))


def test_other_formats(read, tmp_path):
    assert_clean(read(gzip.compress(CLEAN.encode()), "table.CSV.gz"))
    assert_clean(read(CLEAN.encode("utf-16"), encoding="utf-16"))
    table = pd.DataFrame(VALUES, columns=["width", "mass"], index=pd.Index(["007", "NA", "1e5"], name="id"))
    table.to_excel(tmp_path / "table.xlsx", startrow=2, startcol=1)
    table.to_parquet(tmp_path / "table.parquet")
    table.reset_index().to_json(tmp_path / "table.jsonl", orient="records", lines=True)
    for suffix in ("xlsx", "parquet", "jsonl"):
        assert_clean(read_vectors(tmp_path / f"table.{suffix}", VectorOptions()))


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4\n",
        "1.5 2\n  3   4\n",
        "# a comment\n1.5e0 2\n3 4\n",
        "1,5;2\n3;4\n",
        "0,1\n1.5,2\n3,4\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
    ],
)
def test_tables_without_names(read, text):
    dataset = read(text)
    assert (dataset.ids, dataset.items.values.tolist()) == (["0", "1"], [[1.5, 2], [3, 4]])


def test_ids_codes_and_labels_are_not_used(read):
    rows = [
        f"{n + 100},{n % 3},0{n}15,2024-01-{n + 10},202401{n + 10},a b,{n % 2},{n * n},yes" for n in range(12)
    ]
    dataset = read("\n".join(["row,storeID,postal,seen,day,remark,label,sales,open", *rows]))
    assert dataset.items.names == ["seen", "day", "sales"]
    assert dataset.items.values[1].tolist() == [pd.Timestamp("2024-01-11").timestamp()] * 2 + [1]
    assert dataset.ids[:2] == ["100", "101"]
    assert ("unused", "storeID, postal", "ids or codes") in dataset.schema_in_short()
    assert read(CLEAN, columns=["MASS"]).items.names == ["mass"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "is empty"),
        ("a,b\nx,y\nz,w\n", "no column to cluster"),
        ("a,b\n1,2\n3,4O\n5,6\n", "Column 'b', row 2: '4O' is not a number"),
        ("a;b\n1,234;2\n3,456;4\n", "'1,234' could have a decimal comma or a thousands separator"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 2 has more cells"),
        ("a,a\n1,2\n", "'a' more than once"),
        ("a,b\n1,2\n3,inf\n", "column 'b' is infinite"),
        ("a,é\n1,2\n".encode("cp1252"), "line 1 is not utf-8.*encoding=cp1252"),
    ],
)
def test_the_cause_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_the_decimal_mark_can_be_set(read, decimal, value):
    assert read("a;b\n1,234;2\n3,456;4\n", decimal=decimal).items.values[0, 0] == value


def test_array_files(tmp_path):
    values = np.arange(6.0).reshape(3, 2)
    np.savez(tmp_path / "one.npz", x=values, y=np.arange(3))
    np.savez(tmp_path / "two.npz", x=values, z=-values)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_array(values))
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))

    def load(name, **options):
        return read_vectors(tmp_path / name, VectorOptions(**options)).items.values

    np.testing.assert_array_equal(load("one.npz"), values)
    np.testing.assert_array_equal(load("two.npz", array="z"), -values)
    np.testing.assert_array_equal(load("sparse.npz").toarray(), values)
    with pytest.raises(InputError, match="holds the arrays x, z"):
        load("two.npz")
    with pytest.raises(InputError, match="not an array of numbers"):
        load("pickled.npy")
