"""Columns of words or codes: their levels, and whether those mean yes and no or have an order."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcss_datasets.tables import cells

YES = {"yes", "y", "true", "t", "on", "ja", "oui", "si", "sí", "sim", "wahr", "vrai", "1"}
NO = {"no", "n", "false", "f", "off", "nein", "nee", "non", "não", "falsch", "faux", "0"}
NON_ANSWERS = {"don't know", "dont know", "not sure", "no opinion", "not applicable", "prefer not to say"}
_DEGREES = ["extremely ", "completely ", "strongly ", "very ", "", "moderately ", "somewhat ", "slightly "]
_POLES = [
    ("disagree", "agree"),
    ("dissatisfied|unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("unhappy", "happy"),
    ("negative", "positive"),
    ("difficult|hard", "easy"),
    ("bad|poor", "good"),
    ("low", "high"),
    ("small", "large|big"),
]
_MIDDLE = "neutral|neither.*|undecided|medium|med|mid|middle|moderate|average|fair|normal|ok|okay"
# Each scale is a list of patterns, from the lowest answer to the highest.
SCALES = [
    [
        "none|terrible",
        *(f"{degree}({low})" for degree in _DEGREES),
        _MIDDLE,
        *(f"{degree}({high})" for degree in reversed(_DEGREES)),
        "excellent",
        "outstanding",
    ]
    for low, high in _POLES
] + [
    [
        "never",
        "rarely|seldom",
        "occasionally",
        "sometimes",
        "often|frequently",
        "very often",
        "usually",
        "always",
    ],
    ["never", "yearly|annually", "quarterly", "monthly", "weekly", "daily"],
    [
        "not( at all)?( .*)?",
        "slightly.*|a little",
        "somewhat.*",
        "moderately.*",
        "very.*|a lot",
        "extremely.*",
    ],
    ["none|absent", "mild|minor", "moderate", "severe|major", "critical"],
    ["low", "medium|normal", "high", "urgent", "critical"],
    ["xxs", "xs", "s", "m", "l", "xl", "xxl"],
]
_RANGE = re.compile(
    r"(<=?|≤|under|less than|below|up to)?(?:>=?|≥|over|more than|above)? ?[$€£]?(\d[\d,]*\.?\d*)(k\b)?"
)


def fold(word: str) -> str:
    """A level without the differences of case, spacing and full stops that typing brings. 1.0 is 1."""
    word = " ".join(re.sub(r"[_\x00-\x1f]", " ", unicodedata.normalize("NFKC", word)).split()).casefold()
    word = word.removesuffix(".")
    return "" if word in cells.PLAINLY_MISSING else re.sub(r"^(-?\d+)[.,]0+$", r"\1", word)


def factorised(column: pd.Series, missing: Sequence[object] = ()) -> tuple[np.ndarray, list[str]]:
    """Each cell's level or -1 for a gap, and the levels in their usual spelling, the commonest first."""
    spelling, spellings = pd.factorize(cells.as_text(column))
    gaps = {"", *(fold(str(word)) for word in missing)}
    found = pd.DataFrame(
        {"word": spellings, "level": [*map(fold, spellings)], "count": np.bincount(spelling)}
    )
    known = found[~found.level.isin(gaps)].sort_values(["count", "word"], ascending=[False, True])
    levels = known.groupby("level").agg({"word": "first", "count": "sum"})
    levels = levels.sort_values("count", ascending=False, kind="stable")
    return levels.index.get_indexer(found.level)[spelling], [word.strip() for word in levels.word]


def codes_of(column: pd.Series, levels: Sequence[str], missing: Sequence[object] = ()) -> np.ndarray:
    """Each cell's place among the levels: NaN for a gap, and -1 for a word that is none of them."""
    codes, words = factorised(column, missing)
    places = {fold(level): place for place, level in enumerate(levels)}
    return np.array([*(places.get(fold(word), -1) for word in words), np.nan])[codes]


def yes_or_no(column: pd.Series) -> np.ndarray:
    """1, 0, or NaN for any other word."""
    codes, words = factorised(column)
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    return np.array([*(meanings.get(fold(word), np.nan) for word in words), np.nan])[codes]


def are_yes_and_no(levels: Sequence[str]) -> bool:
    words = set(map(fold, levels)) - set(cells.MISSING)
    is_spelled_out = len(words) <= 2 or bool(words & {"yes", "no", "true", "false"})
    return is_spelled_out and words <= YES | NO and bool(words & YES and words & NO)


def _rank(word: str, scale: list[str]) -> int | None:
    return next((rank for rank, pattern in enumerate(scale) if re.fullmatch(pattern, word)), None)


def _amount(word: str) -> tuple[float, bool] | None:
    """Where an answer such as `under 18`, `18-24` or `5 - very good` begins."""
    found = _RANGE.match(word)
    return found and (float(found[2].replace(",", "")) * (1000 if found[3] else 1), not found[1])


def in_order(levels: Sequence[str]) -> list[str] | None:
    """The answers from the lowest up, if they are those of a known scale or begin with amounts."""
    answers = {level: fold(level) for level in levels if fold(level) not in NON_ANSWERS}
    if not 3 <= len(answers) <= 20:
        return None
    rankings: list[list[Any]] = [[_rank(word, scale) for word in answers.values()] for scale in SCALES]
    rankings.append(list(map(_amount, answers.values())))
    for ranks in rankings:
        if None not in ranks and len(set(ranks)) == len(ranks):
            return [level for _, level in sorted(zip(ranks, answers, strict=True))]
    return None
