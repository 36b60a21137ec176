"""The report, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import dcss
from dcss.report import maps
from helpers import QUICK, communities, drawn_shapes, tickets, waveforms

SCRIPT = "</script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


def table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 3)) + 9 * np.eye(3)[np.arange(60) % 3]
    return pd.DataFrame(values, [f"{SCRIPT}{n}" for n in range(60)], ["width", "mass", SCRIPT])


# The items, their features, what a card has, and what hovering shows.
DOMAINS = {
    "vectors": (table, None, ".bars td", ":text('width')"),
    "images": (lambda: drawn_shapes()[0], None, ".pictures img", "img"),
    "timeseries": (lambda: waveforms()[0], None, ".ribbon polygon", ".curve"),
    "graph": (lambda: communities()[0], None, ":text('conductance')", ":text('edge(s)')"),
    "text": (lambda: [f"{text} {SCRIPT}" for text in tickets()[0]], "tfidf", ".tag", ":text('<script>')"),
}


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("recipe", DOMAINS)
def test_the_page_works_offline_and_users_text_stays_text(browser, tmp_path, recipe):
    items, features, on_card, on_hover = DOMAINS[recipe]
    model = dcss.DCSS((2, 3), recipe=recipe, features=features, settings=QUICK).fit(items())
    model.report().save(tmp_path / "report.html")
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request))
    page.goto((tmp_path / "report.html").as_uri())

    assert page.title().startswith("3 clusters in")
    assert [card.locator(on_card).count() > 0 for card in page.locator(".card").all()] == [True] * 3
    assert page.locator(".plot .cartesianlayer").count() == len(model.report().plot_names()) == 10
    assert page.locator("#q .point").count() == len(model.training_rows_)
    least = page.locator("#doubtful .id").first.text_content()
    assert least == model.ids_[model.confidence_.argmin()]
    page.locator("#u .point").first.hover(force=True)
    expect(page.locator("#tip").locator(on_hover).first).to_be_visible()
    assert page.locator("#tip .id").text_content() in model.ids_
    assert trouble == []


def test_plots_and_the_callback_have_each_epochs_figures(blobs):
    heard = []
    model = dcss.DCSS(3, settings=QUICK).fit(blobs[0], callback=lambda *told: heard.append(told))
    assert [told[:2] for told in heard[-4:]] == [("phase1", 4), ("phase2", 1), ("phase2", 2), ("phase2", 3)]
    assert list(model.report().plot("sharpness").data[0].y) == [told[2]["top_q"] for told in heard[-3:]]
    points = model.report().plot("u").data[0]
    places = np.array([points.x, points.y]).T
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1]
    assert np.mean(blobs[1][nearest] == blobs[1]) > 0.98


def test_a_small_cluster_is_on_the_map():
    labels = np.repeat([0, 1], [50_000, 12])
    assert list(np.bincount(labels[maps.shown_sample(labels)])) == [maps.POINTS - 10, 10]
