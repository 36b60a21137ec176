"""The report, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

import dcss
from browsing import SCRIPT, watched, write_input
from dcss.report import maps
from dcss_recipes.vectors import Vectors
from helpers import QUICK, QUICK_FLAGS, families, read_assignments

# What a card has, and the domain's own view.
DOMAINS = {
    "vectors": (".marks td", "#segments td"),
    "images": (".pictures img", "#copies img"),
    "timeseries": (".ribbon", "#calendar .calendar .badge"),
    "graph": (":text('edges lead out')", "#network td"),
    "text": (".tag", "#against .bars"),
}


def opened(browser, path, width=1300):
    page = browser.new_page(offline=True, viewport={"width": width, "height": 5000})
    trouble = watched(page, "file:")
    page.goto(path.as_uri())
    return page, trouble


@pytest.mark.parametrize("recipe", DOMAINS)
def test_the_page_works_offline_and_users_text_stays_text(browser, dcss_command, tmp_path, recipe):
    path, flags = write_input(recipe, tmp_path)
    assert dcss_command("fit", path, "-k", "2:3", *flags, *QUICK_FLAGS).status == 0
    found = read_assignments("out/assignments.csv")
    page, trouble = opened(browser, tmp_path / "out/report.html")

    on_card, own_view = DOMAINS[recipe]
    expect(page.locator("#clusters .card")).to_have_count(3)
    assert all(card.locator(on_card).count() for card in page.locator("#clusters .card").all())
    expect(page.locator(own_view).first).to_be_attached()
    expect(page.locator("#map .point")).to_have_count(len(found))
    page.locator("#map .point").first.hover(force=True)
    expect(page.locator("#tip .id")).to_be_visible()

    page.select_option("#cluster", "1")
    page.select_option("#order", label="least sure first")
    own = found[found.cluster == 1]
    expect(page.locator("#matches")).to_have_text(str(len(own)))
    assert page.locator("#list .id").first.text_content() in set(
        own.id[own.confidence < own.confidence.min() + 0.011]
    )
    page.click("#method summary")
    page.locator("#plot-q").scroll_into_view_if_needed()
    expect(page.locator("#plot-q .point").first).to_be_attached()
    assert page.title().startswith("3 clusters in") and "e+0" not in page.inner_text("main") and trouble == []
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_levels_the_map_and_the_keyboard(browser, tmp_path):
    points = families()[0]
    model = dcss.DCSS(12, settings=QUICK).fit(points)
    model.report().save(tmp_path / "report.html")
    page, trouble = opened(browser, tmp_path / "report.html")
    page.focus("#level")
    page.keyboard.press("Home")
    expect(page.locator("#clusters .card")).to_have_count(3)
    page.locator("#overview button").first.press("Enter")
    expect(page.locator("#matches")).to_have_text("240")
    page.click("text=Show all")
    expect(page.locator("#map .point")).to_have_count(720)

    box = page.locator("#map").bounding_box()
    corners = [(0.03, 0.03), (0.5, 0.03), (0.5, 0.97), (0.03, 0.97), (0.03, 0.04)]
    for number, (x, y) in enumerate(corners):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        if number == 0:
            page.mouse.down()
    page.mouse.up()
    expect(page.locator("#list")).to_contain_text("chosen on the map")
    assert 0 < int(page.inner_text("#matches")) < 720 and trouble == []


def test_a_page_that_holds_a_sample_says_so(browser, blobs, monkeypatch, tmp_path):
    monkeypatch.setattr(Vectors, "most_shown", 150)
    dcss.DCSS(3, settings=QUICK).fit(blobs[0]).report().save(tmp_path / "report.html")
    expect(opened(browser, tmp_path / "report.html")[0].locator("#list")).to_contain_text(
        "holds 150 of the 180"
    )


def test_the_map_opens_no_gaps_in_noise(rng):
    model = dcss.DCSS(4).fit(rng.normal(size=(800, 10)))
    report = model.report()
    places = maps.item_places(report.fit, np.arange(800))
    latent = np.array(report.plot("u").data[0].x) + 1j * np.array(report.plot("u").data[0].y)

    def mingled(places):
        return np.mean(
            model.labels_[abs(places[:, None] - places).argsort(1)[:, 1:6]] != model.labels_[:, None]
        )

    assert mingled(places) > max(0.1, 2 * mingled(latent))


def test_a_notebook_shows_the_clusters(blobs):
    model = dcss.DCSS(3, settings=QUICK)
    assert "3 clusters in" not in model._repr_mimebundle_()["text/html"]
    shown = model.fit(blobs[0]).rename(0, SCRIPT)._repr_mimebundle_()["text/html"]
    assert "3 clusters in 180 rows" in shown and "&lt;script&gt;" in shown and "<script>" not in shown


def test_plots_and_the_callback_have_each_epochs_figures(blobs):
    heard = []
    model = dcss.DCSS(3, settings=QUICK).fit(blobs[0], callback=lambda *told: heard.append(told))
    assert [told[:2] for told in heard[-4:]] == [("phase1", 4), ("phase2", 1), ("phase2", 2), ("phase2", 3)]
    assert list(model.report().plot("sharpness").data[0].y) == pytest.approx(
        [told[2]["top_q"] for told in heard[-3:]]
    )
    points = model.report().plot("u").data[0]
    places = np.array([points.x, points.y]).T
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1]
    assert np.mean(blobs[1][nearest] == blobs[1]) > 0.98


def test_a_small_cluster_is_on_the_map():
    labels = np.repeat([0, 1], [50_000, 12])
    assert list(np.bincount(labels[maps.shown_sample(labels)])) == [maps.POINTS - 10, 10]
