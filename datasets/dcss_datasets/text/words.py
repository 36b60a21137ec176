"""The words of documents, and whether they are English."""

from collections.abc import Sequence
from functools import cache

import regex

# Frequent words that say nothing of a topic, and are no English words.
FOREIGN = frozenset(
    """
    der das und ist nicht ich ein eine einen dem mit für auf mein meine wird wurde kann bitte von zu sich wie
    habe wir sie auch oder aber nach bei kein keine mehr noch es
    le les une est pas je que qui dans pour avec sur mon mes vous nous du au aux cette été ne ce elle à
    los las una por para con del mi pero cómo está más puedo se su lo ha muy quiero
    il che di della sono mio mia gli è ho questo anche nel
    não uma com meu minha você foi são em ao dos
    het een niet ik mijn voor zijn dat heb naar wordt
    och att det är inte jag på som för og ikke jeg af til ei että
    nie się jest czy jak że na mam ve bir bu için değil
    yang tidak saya dan untuk dengan ini của và không tôi
    и в не на что я с как по это у за из к но
    """.split()  # noqa: RUF001, SIM905
)
CHINESE = frozenset(
    [
        "我们",
        "你们",
        "他们",
        "这个",
        "那个",
        "什么",
        "怎么",
        "为什么",
        "可以",
        "没有",
        "已经",
        "一个",
        "但是",
        "因为",
        "所以",
        "如果",
        "就是",
    ]
)
_FILLERS = frozenset("did does don doesn didn isn just ll ve like want need know got http https www".split())  # noqa: SIM905

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_WORD = regex.compile(
    rf"[\p{{L}}--[{_UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]*(?:\+\+|#)?", regex.V1
)
_HAN, _KANA = regex.compile(r"\p{Han}+"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Japanese writes its words of content in kanji or katakana, and its grammar in hiragana.
_JAPANESE = regex.compile(r"\p{Han}+|[\p{Katakana}ー]+")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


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


def content_words(text: str) -> list[str]:
    english = english_stop_words()
    return [
        word
        for word in all_words(text)
        if word not in english
        and word not in FOREIGN
        and word not in CHINESE
        and (len(word) > 1 or word > "\u2e7f")
    ]


def is_foreign(text: str) -> bool:
    if 5 * len(_OTHER_SCRIPT.findall(text)) > len(text):
        return True
    words = set(all_words(text))
    signs = sum(word in FOREIGN or not word.isascii() for word in words)
    return signs >= (2 if len(words) > 4 else 1) and signs > max(
        len(words & english_stop_words()), len(words) / 8
    )


def foreign_share(texts: Sequence[str]) -> float:
    sample = [text[:500] for text in texts[:: max(1, len(texts) // 2000)] if text.strip()]
    return sum(map(is_foreign, sample)) / max(1, len(sample))
