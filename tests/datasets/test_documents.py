import gzip
import json

import pandas as pd
import pytest

from dcss import InputError
from dcss_datasets.text import documents, words
from dcss_recipes.text import Text
from helpers import recipe_of

TEXTS = ["My card was charged twice, why?", 'The "app" will not open; help', "Where is my new card now"]
TABLE = pd.DataFrame({"ticket_id": ["007", "NA", "1e5"], "team": "cards", "body": TEXTS, "stars": [1, 2, 3]})


def read(data, **options):
    return Text(**options).read(data)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("t.csv", lambda path: TABLE.to_csv(path, index=False, sep=";", encoding="utf-8-sig")),
        ("t.txt", lambda path: TABLE.to_csv(path, index=False, sep="\t", lineterminator="\r\n")),
        ("t.csv", lambda path: path.write_text("Support export\n\n" + TABLE.to_csv(index=False))),
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(TABLE.to_csv(index=False).encode()))),
        ("t.xlsx", lambda path: TABLE.to_excel(path, index=False)),
        ("t.parquet", TABLE.to_parquet),
        ("t.jsonl", lambda path: path.write_text("\n".join(map(json.dumps, TABLE.to_dict("records"))))),
    ],
)
def test_the_column_and_the_ids_are_inferred(tmp_path, name, write):
    write(tmp_path / name)
    dataset = read(tmp_path / name)
    assert (dataset.items.texts, dataset.ids) == (TEXTS, ["007", "NA", "1e5"])
    assert recipe_of(tmp_path / name) is Text


def test_named_columns_are_joined():
    assert read(TABLE, columns=["Team", "body"]).items.texts[2] == "cards Where is my new card now"
    with pytest.raises(InputError, match="subject"):
        read(TABLE, columns=["subject"])


def test_a_quoted_newline_stays_in_one_document(tmp_path):
    (tmp_path / "t.csv").write_text('id,text\na,"first line\n\nsecond, line"\nb,another one here\n')
    assert read(tmp_path / "t.csv").items.texts == ["first line second, line", "another one here"]


@pytest.mark.parametrize(("name", "header"), [("t.txt", ""), ("t.csv", "text\n")])
def test_a_document_a_line_keeps_its_commas(tmp_path, name, header):
    (tmp_path / name).write_text(header + "\n".join(TEXTS) + "\n")
    dataset = read(tmp_path / name)
    assert (dataset.items.texts, dataset.ids) == (TEXTS, ["0", "1", "2"])


def test_half_an_emoji_in_json(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"text": "cut off here \\ud83d"}\n{"text": "a whole one"}')
    assert read(tmp_path / "t.jsonl").items.texts == ["cut off here ?", "a whole one"]


def test_a_folder(tmp_path):
    (tmp_path / "old").mkdir()
    for name, text in zip(["a.txt", "b.MD", "old/c.txt"], TEXTS, strict=True):
        (tmp_path / name).write_text(text)
    (tmp_path / ".DS_Store").write_bytes(b"\xff")
    dataset = read(tmp_path)
    assert (dataset.items.texts, dataset.ids) == (TEXTS, ["a.txt", "b.MD", "old/c.txt"])
    assert dataset.skipped == [".DS_Store (hidden)"] and recipe_of(tmp_path) is Text


def test_a_series_keeps_its_index_and_short_documents_are_flagged():
    dataset = read(
        pd.Series(["two words", None, " ", "thanks", "我的银行卡丢了怎么办"], index=[3, 5, 8, 9, 11])
    )
    assert dataset.ids == ["3", "5", "8", "9", "11"]
    assert dataset.flags == ["", "empty", "empty", "one word", ""]


def test_bad_input(monkeypatch):
    with pytest.raises(InputError, match="No column holds text"):
        read(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    with pytest.raises(InputError, match="must be strings"):
        read(["a b", 3])
    monkeypatch.setattr(documents, "MOST_CHARACTERS", 30)
    with pytest.raises(InputError, match="'0' has over 30 characters"):
        read(TEXTS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The C++ compiler's café, 2024", ["c++", "compiler", "café"]),
        ("我们的银行账户", ["银行", "账户"]),
        ("クレジットカードの請求が届きません", ["クレジットカード", "請求", "届"]),
    ],
)
def test_words_of_content(text, expected):
    stopped = words.stop_words(words.languages_of([text]))
    assert [word for word in words.all_words(text) if words.is_content(word, stopped)] == expected


def test_languages():
    foreign = [
        "Meine Karte wurde nicht akzeptiert",
        "Je ne peux pas payer",
        "カードが使えません",
        "Почему моя карта не работает",
    ]
    assert [words.languages_of([text]) for text in foreign] == [["de"], ["fr"], ["ja"], ["ru"]]
    assert words.languages_of([*TEXTS, "I left it at the café in Los Angeles"]) == ["en"]
