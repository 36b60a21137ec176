"""Stock answers that say nothing, such as "no comment", which fill the free-text columns of surveys."""

from collections import Counter
from collections.abc import Sequence

from dcss_datasets.text import words

MOST_WORDS = 5
LEAST_COPIES, LEAST_SHARE = 4, 0.005  # of one answer
LEAST_TOTAL = 0.05  # the share of all documents, below which such answers do no harm
TOPICAL = 0.02  # the share of the other documents with a word, from which it names a topic
EVASIONS = {
    "no", "not", "nothing", "none", "nope", "nil", "na", "don", "dont", "idk", "unsure", "ok", "okay",
    "thanks", "kein", "keine", "nicht", "nichts", "nein", "pas", "rien", "aucun", "aucune", "non", "ras",
    "sans", "nada", "ninguno", "ninguna", "sin", "não", "nenhum", "niente", "nessun", "nessuno", "geen",
    "niets", "nee", "нет", "ничего", "没有", "不知道", "無", "特",
}  # fmt: skip
ABOUT_ANSWERING = {
    "comment",
    "comments",
    "opinion",
    "idea",
    "sure",
    "add",
    "say",
    "answer",
    "applicable",
    "really",
}


def folded(text: str) -> str:
    return " ".join(words.all_words(text))


def find_non_answers(texts: Sequence[str]) -> list[str]:
    """Often repeated, short, evasive or without a word of content, and on no topic of the other documents."""
    counts = Counter(folded(text) for text in texts if 0 < len(text) < 12 * MOST_WORDS)
    least = max(LEAST_COPIES, LEAST_SHARE * len(texts))
    stock = [text for text, count in counts.items() if count >= least and len(text.split()) <= MOST_WORDS]
    if sum(counts[text] for text in stock) < LEAST_TOTAL * len(texts):
        return []
    others = set(map(folded, texts[:: 1 + len(texts) // 5000])).difference(stock)
    holders = Counter(word for text in others for word in set(text.split()))
    stopped = words.stop_words(words.languages_of(texts)) | EVASIONS | ABOUT_ANSWERING

    def says_nothing(text: str) -> bool:
        content = [word for word in text.split() if words.is_content(word, stopped)]
        is_topical = len(content) > 1 or any(holders[word] > TOPICAL * len(others) for word in content)
        return not content or (not is_topical and not EVASIONS.isdisjoint(text.split()))

    found = sorted(filter(says_nothing, stock))
    return (
        found
        if len(others) > LEAST_COPIES and sum(map(counts.__getitem__, found)) >= LEAST_TOTAL * len(texts)
        else []
    )
