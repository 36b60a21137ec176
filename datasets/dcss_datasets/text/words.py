"""The words of documents, and their languages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import regex

FOREIGN_SHARE = 0.03
CODES = {"iw": "he", "no": "nb", "nn": "nb"}  # from the detector's to those of the lists
_FILLERS = frozenset(
    "did does don doesn didn isn just ll ve like want need know got http https www th nd rd".split()  # noqa: SIM905
)
_CHINESE = frozenset("我们 你们 他们 这个 那个 什么 没有 可以 已经 一个 就是".split())  # noqa: SIM905

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_WORD = regex.compile(
    rf"[\p{{L}}--[{_UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]*(?:\+\+|#)?", regex.V1
)
_HAN, _KANA = regex.compile(r"\p{Han}+"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Japanese writes its words of content in kanji or katakana, and its grammar in hiragana.
_JAPANESE = regex.compile(r"\p{Han}+|[\p{Katakana}ー]+")
_HAN_OR_KANA, _REFUSED = regex.compile(f"[{_UNSPACED}]"), regex.compile(r"\p{C}")


@cache
def english_stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    # scikit-learn's list has these, though they can well be a topic.
    return (
        ENGLISH_STOP_WORDS - {"bill", "fire", "interest", "system", "amount", "name", "top", "call"}
        | _FILLERS
    )


def all_words(text: str) -> list[str]:
    text = text.lower()
    words = _WORD.findall(text)
    if not text.isascii() and _KANA.search(text):
        words += _JAPANESE.findall(text)
    elif not text.isascii() and (runs := _HAN.findall(text)):
        import rjieba

        words += [word for run in runs for word in rjieba.cut(run) if len(word) > 1]
    return words


def stop_words(languages: Iterable[str]) -> frozenset[str]:
    """English ones, since they turn up everywhere, and those of each language that has a list."""
    from stop_words import safe_get_stop_words

    codes = {CODES.get(code, code) for code in languages} - {"en"}
    return english_stop_words().union(_CHINESE, *map(safe_get_stop_words, codes))


def is_content(word: str, stopped: frozenset[str]) -> bool:
    return word not in stopped and (len(word) > 1 or word > "\u2e7f")


def _language(text: str) -> str:
    import pycld2

    text = _REFUSED.sub(" ", text[:500])
    if 5 * len(_HAN_OR_KANA.findall(text)) > len(text):  # too few of these for the detector to answer
        return "ja" if _KANA.search(text) else "zh"
    return pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0][1].partition("-")[0]


def languages_of(texts: Sequence[str]) -> list[str]:
    """The ISO codes, commonest first; or just English, unless a notable share of the texts is not."""
    sample = list(dict.fromkeys(texts[:: max(1, len(texts) // 2000)]))
    counts = Counter(_language(text) for text in sample if text.strip())
    del counts["un"]
    if counts.total() - counts["en"] <= max(FOREIGN_SHARE * counts.total(), min(1, counts["en"] // 5)):
        return ["en"]
    return [code for code, count in counts.most_common() if count > FOREIGN_SHARE / 3 * counts.total()]
