"""What is taken out of documents before they are compared."""

import json

import numpy as np
import pytest

import dcss
from dcss_datasets.text.words import languages_of
from dcss_recipes.text import Text
from helpers import QUICK, accuracy, tickets

SAID, TRUTH = tickets(90)
NAMES = ["Ann", "Bob", "Cy", "Di", "Ed"]
FOOTERS = [
    "Mit freundlichen Grüßen\nDiese Nachricht ist vertraulich. Sitz der Gesellschaft: Bonn, HRB {n}.",
    "Sent from my phone",
    "此邮件为机密信息。请勿转发。",
]
WRAPPERS = {
    "footers": lambda text, n: f"{text}\n\n{FOOTERS[n // 3 % 3].format(n=n)}",
    "one line": lambda text, n: f"{text} {['Do not reply to this message.', 'Rated by an app user!'][n % 2]}",
    "form": lambda text, n: f"Name: {NAMES[n % 5]}\nWhat went wrong: {text}\nUrgent: {['yes', 'no'][n % 2]}",
    "mail": lambda text, n: f"From: u{n}@example.org\nDate: 1 May\nOrganization: Firm {n}\n\n{text}",
    "quotes": lambda text, n: f"{text}\n\nOn 1 May, {NAMES[n % 5]} wrote:\n> {SAID[n - 1]}\n> more",
    "reply": lambda text, n: f"{text}\n-----Original Message-----\nFrom: Desk\n{SAID[n - 1]}",
    "handles": lambda text, n: f"@{NAMES[n % 5]}Air {text} https://example.org/{n}",
}


@pytest.mark.parametrize("kind", WRAPPERS)
def test_only_what_was_said_is_left(kind):
    said = [f"{text}." for text in SAID]
    assert Text().read([WRAPPERS[kind](text, n) for n, text in enumerate(said)]).items.texts == said


def test_a_sentence_that_many_say_stays_if_it_is_all_they_say():
    texts = [
        f"My card was declined. Order {n}." if n % 2 else f"Hello. Where is parcel {n}?" for n in range(60)
    ]
    found = Text().read(texts).items.texts
    assert "card was declined" in found[1] and "Where is parcel" in found[0]


def test_a_model_keeps_what_it_learned_but_not_the_words(tmp_path):
    texts = [WRAPPERS["footers"](text, n) for n, text in enumerate(SAID)]
    dcss.DCSS(3, settings=QUICK).fit(texts).save(tmp_path)
    assert dcss.load(tmp_path).model_.read(texts[:1]).items.texts == SAID[:1]
    assert "vertraulich" not in json.dumps(json.loads((tmp_path / "manifest.json").read_text()))
    assert Text(clean=False).read(texts).items.texts[3].endswith("Sent from my phone")


def test_stop_words_leave_the_text():
    found = Text(stop_words=["ACME", "c++"]).read(["Acme broke my C++ build", "acmeist poems"]).items.texts
    assert found == ["broke my build", "acmeist poems"]


def test_non_answers_form_one_group_and_lead_no_name():
    stock = ["No comment", "don't know", "nothing really."] * 30
    model = dcss.DCSS(4).fit([*SAID, *stock, *["refund"] * 12])
    assert accuracy([*TRUTH, *[3] * 90, *[0] * 12], model.labels_) == 100
    names = [card.name for card in model.report().cards]
    assert names[model.labels_[90]] == "(no answer)" and len(set(names)) == 4
    assert model.assign(["NO COMMENT!"]).flags == ["non-answer"]


def test_names_use_phrases():
    texts = [f"my credit card {verb}" for verb in ("broke", "expired", "failed", "melted")]
    texts += [f"the soup is {taste}" for taste in ("cold", "salty", "thin", "late")]
    cards = Text().describe(Text().read(texts), np.repeat([0, 1], 4), [[0], [4]]).cards
    assert cards[0].name.startswith("credit card,") and cards[1].name.startswith("soup,")


def test_languages():
    german = [f"Meine Karte geht seit {n} Tagen nicht mehr" for n in range(9)]
    assert (languages_of(SAID), languages_of(german)) == (["en"], ["de"])
    assert "meine" not in Text().read(german).items.content_counts[0]


def test_quotes_stay_where_replies_keep_to_their_topic():
    texts = [f"{text}.\n\nAnn wrote:\n> {SAID[n - 3]} {text.split()[0]}." for n, text in enumerate(SAID)]
    found = Text().read(texts).items.texts
    assert SAID[2] in found[5] and "wrote" not in found[5]
