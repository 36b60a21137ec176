"""What the name of a column says of it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "identifier", "pk", "sku", "code", "zip", "phone"}
CATEGORY_WORDS = {"code", "zip", "type", "category", "kind", "group", "region", "department", "status"}
DATE_WORDS = {"date", "datetime", "timestamp", "unixtime", "at"}
EPOCH_WORDS = {"time", "ts", "epoch", "created", "updated"}
ANSWERS = {"label", "labels", "class", "target", "cluster", "ground truth", "true label"}
TEXT_WORDS = {
    "text", "body", "content", "message", "description", "document", "review", "comment", "abstract",
    "ticket", "note", "post", "complaint", "issue", "sentence", "question", "feedback", "tweet", "title",
    "subject", "summary", "query", "answer", "response",
}  # fmt: skip
ACCOUNT_WORDS = {
    "customer",
    "cust",
    "client",
    "user",
    "account",
    "member",
    "card",
    "buyer",
    "visitor",
    "donor",
}
QUANTITY_WORDS = {"quantity", "qty", "units", "items", "orders", "purchases"}
MONEY_WORDS = {"amount", "amt", "sales", "revenue", "spend", "spent", "paid", "payment", "turnover"}
ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("parent", "child"),
]
NODE_WORDS = {"node", "vertex", "user", "person", "author", "friend", "name", "u", "v"}.union(*ENDS)


def fold(name: object) -> str:
    """A column's name without the differences of case and spacing that retyping brings."""
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()


@lru_cache(maxsize=4096, typed=True)
def words(name: object) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def stem(name: object) -> str:
    """What t0, t1 and t2 have in common."""
    return re.sub(r"[\W\d_]+", "", str(name)).casefold()


def unnumbered_words(name: object) -> set[str]:
    return set(words(re.sub(r"\d", " ", str(name))))


def is_unnamed(name: object) -> bool:
    return re.fullmatch(r"(unnamed: \d+)?", fold(name)) is not None


def names_an_id(name: object) -> bool:
    """`id`, `customerID` or `zip code`; but `heat index` and `music key` are measurements."""
    parts = words(name)
    if len(parts) == 1:
        return parts[0] in ID_WORDS
    return bool(parts) and (parts[0] == "id" or parts[-1] in ID_WORDS - {"index", "key"})


def names_a_category(name: object) -> bool:
    return not CATEGORY_WORDS.isdisjoint(words(name)[-1:])


def names_a_date(name: object) -> bool:
    parts = words(name)
    return bool(parts) and (parts[-1] in DATE_WORDS or parts[0] == "date")


def names_an_account(name: object) -> bool:
    return not ACCOUNT_WORDS.isdisjoint(word.removesuffix("id") for word in words(name))


def names_a_quantity(name: object) -> bool:
    return not QUANTITY_WORDS.isdisjoint(words(name))


def names_an_amount(name: object) -> bool:
    """What adds up over time, and is 0 when nothing happens."""
    if {"mean", "average", "avg", "rate", "per", "cumulative", "pct", "unit"} & set(words(name)):
        return False
    return names_a_quantity(name) or not MONEY_WORDS.isdisjoint(words(name)) or words(name) == ("total",)


def names_text(name: object) -> bool:
    parts = words(name)
    return 0 < len(parts) < 4 and parts[-1].removesuffix("s") in TEXT_WORDS


def named_ends(columns: Sequence[object]) -> list[object] | None:
    """The columns whose names say that they are an edge's two ends, such as `from id` and `to id`."""
    meanings = {name: unnumbered_words(name) - {"id", "node", "name"} for name in columns[:100]}
    for pair in ENDS:
        found = [[name for name in meanings if meanings[name] == {end}] for end in pair]
        if all(found):
            return [names[0] for names in found]
    numbered = [name for name in meanings if re.fullmatch(r"(node|vertex|id) ?[012ab]", fold(name))]
    return numbered if len(numbered) == 2 else None


def is_usual(name: str) -> bool:
    """Whether this is a word that people put above a column."""
    is_short = len(words(name)) < 4
    return is_short and (names_an_id(name) or names_text(name) or bool(unnumbered_words(name) & NODE_WORDS))


def find_column(columns: Iterable[object], name: str) -> object | None:
    """The column of this name, or the only one that differs from it just in case or spacing."""
    wanted = fold(name)
    close = [column for column in columns if fold(column) == wanted]
    exact = [column for column in close if str(column) == name]
    return exact[0] if exact else close[0] if len(close) == 1 else None
