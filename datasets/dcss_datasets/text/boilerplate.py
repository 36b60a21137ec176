"""What documents have in common without saying anything: footers, forms, mail headers, quotes and links."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from dcss_datasets.text import words

SAMPLE = 20_000  # documents from which it is learned
LEAST_DOCUMENTS, LEAST_SHARE = 4, 0.003  # that have a sentence, for it to be boilerplate
SURE = 12  # documents, from which it goes even if little is left
FIELD_SHARE, HANDLE_SHARE = 0.05, 0.05  # of the documents, that have a form's label or a handle
ENOUGH_WORDS = 6  # with fewer left, doubtful boilerplate and quotes are kept
ON_TOPIC = 0.7  # of the messages, that must be more like their own quote for quotes to stay
FREE_TEXT = 3  # words in the typical value of a field that is worth keeping
HEADERS = re.compile(
    r"(from|to|cc|bcc|date|sent|reply-to|sender|message-id|in-reply-to|references|received|return-path"
    r"|mime-version|content-\S+|x-\S+|organization|lines|newsgroups|distribution|nntp-\S+|subject):(.*)",
    re.IGNORECASE,
)
_REPLY = re.compile(
    r"(?i)[-_ ]{4,}[^\n]{0,30}(message|nachricht|mensaje)[^\n]{0,20}[-_]{4,}|From: .*@.*|Von: .*@.*"
)
_LINK = re.compile(r"(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]*\w")
_HANDLE = re.compile(r"(?<!\w)(?:RT )?@\w+:?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\s[|]\s")
_FIELD = re.compile(r"([^:\uff1a\d]{2,60})(?::(?:\s+|$)|\uff1a)(.*)")


def _key(text: str) -> str:
    """Equal for sentences that differ only in case, digits or punctuation. A model keeps no more of them."""
    return hashlib.blake2b(" ".join(words.all_words(text)).encode(), digest_size=6).hexdigest()


def _size(parts: Sequence[str]) -> int:
    return sum(len(words.all_words(part[:200])) for part in parts[: 3 * ENOUGH_WORDS])


def _without_headers(lines: list[str]) -> list[str]:
    """Of a mail's header, only the subject is kept."""
    end = next((number for number, line in enumerate(lines) if not line), len(lines))
    found = [header for line in lines[:end] if (header := HEADERS.fullmatch(line))]
    if len(found) < 2 or not HEADERS.match(lines[0]):
        return lines
    subjects = [header[2] for header in found if header[1].lower() == "subject"]
    # Without a blank line, the header ends where its fields do.
    body = lines[end:] if end < len(lines) else [line for line in lines if not HEADERS.match(line)]
    return [re.sub(r"(?i)^(\s*(re|fwd?|aw|wg)\s*:)+", "", subject).strip() for subject in subjects] + body


def _parted(text: str) -> tuple[list[str], list[str]]:
    """A message's own lines, and those that it quotes. The lines that introduce a quote are neither."""
    lines = _without_headers([line.strip() for line in text.strip().splitlines()])
    lines = [line for line in lines if line]
    replies = (number for number, line in enumerate(lines) if number and _REPLY.fullmatch(line[:300]))
    end = next(replies, len(lines))
    own = [
        line
        for line, after in zip(lines[:end], [*lines[1:], ""], strict=False)
        if not (line.startswith(">") or (line.endswith(":") and after.startswith(">")))
    ]
    quoted = [line for line in lines[:end] if line.startswith(">")] + lines[end + 1 :]
    return own, [line.lstrip("> ") for line in quoted if not HEADERS.match(line)]


def _quotes_are_on_topic(texts: Sequence[str]) -> bool:
    """Whether messages share more words with their own quotes than with those of another message."""
    parts = [part for part in map(_parted, texts[:2000]) if part[1]]
    pairs = [[set(words.all_words(" ".join(lines))) for lines in part] for part in parts]
    wins = 0
    for (own, quoted), (_, other) in zip(pairs, Random(0).sample(pairs, len(pairs)), strict=True):
        wins += len(own & quoted) * len(own | other) > len(own & other) * len(own | quoted)
    return wins >= max(SURE, ON_TOPIC * len(pairs))


@dataclass
class Boilerplate:
    """Sentences and labels are known by their hashes."""

    sentences: dict[str, int] = field(default_factory=dict)  # with the number of documents that had each
    fields: dict[str, bool] = field(default_factory=dict)  # a form's labels, and whether their values stay
    drops_handles: bool = False
    keeps_quotes: bool = False
    stop_words: list[str] = field(default_factory=list)

    @cached_property
    def _stopped(self) -> re.Pattern[str]:
        phrases = "|".join(map(re.escape, sorted(filter(None, self.stop_words), key=len, reverse=True)))
        return re.compile(
            rf"(?<![^\W\u2e80-\u9fff])(?:{phrases or '(?!)'})(?![^\W\u2e80-\u9fff])", re.IGNORECASE
        )

    def _lines(self, text: str) -> list[str]:
        own, quoted = _parted(text)
        return own + quoted if quoted and (self.keeps_quotes or _size(own) < ENOUGH_WORDS / 2) else own

    def _sentences(self, text: str) -> Iterator[str]:
        for line in self._lines(text):
            if self.fields and (found := _FIELD.fullmatch(line)) and (label := _key(found[1])) in self.fields:
                line = found[2] if self.fields[label] else ""
            line = _LINK.sub(" ", line)
            yield from filter(
                str.strip, _SENTENCE_END.split(_HANDLE.sub(" ", line) if self.drops_handles else line)
            )

    def learn(self, texts: Sequence[str]) -> None:
        """Copies of a whole document count once, and a sentence only where others stand beside it."""
        sample = list(dict.fromkeys(texts[:: 1 + len(texts) // SAMPLE]))
        least = max(LEAST_DOCUMENTS, LEAST_SHARE * len(sample))
        self.drops_handles = sum(map(bool, map(_HANDLE.search, sample))) >= max(
            least, HANDLE_SHARE * len(sample)
        )
        self.keeps_quotes = _quotes_are_on_topic(sample)
        values = defaultdict(list)
        for text in sample:
            found = filter(None, map(_FIELD.fullmatch, self._lines(text))) if "\n" in text else ()
            for label, value in {_key(line[1]): line[2] for line in found}.items():
                values[label].append(_size([value]))
        self.fields = {
            label: sum(sizes) >= FREE_TEXT * len(sizes)
            for label, sizes in values.items()
            if len(sizes) >= max(least, FIELD_SHARE * len(sample))
        }
        counts = Counter[str]()
        for sentences in (list(self._sentences(text)) for text in sample):
            counts.update(set(map(_key, sentences)) if len(sentences) > 1 else ())
        self.sentences = {key: count for key, count in sorted(counts.items()) if count >= least}

    def remove(self, text: str) -> str:
        """If nothing else is left, the rarest sentence is what the document says."""
        sentences = list(self._sentences(text))
        if self.sentences and len(sentences) > 1:
            counts = [self.sentences.get(_key(sentence), 0) for sentence in sentences]
            kept = {place for place, count in enumerate(counts) if not count}
            for count, place in sorted((count, place) for place, count in enumerate(counts) if count):
                size = _size([sentences[place] for place in sorted(kept)])
                if size >= ENOUGH_WORDS or (size > 1 and count >= SURE):
                    break
                kept.add(place)
            sentences = [sentences[place] for place in sorted(kept)]
        return self._stopped.sub(" ", " ".join(sentences) or text)
