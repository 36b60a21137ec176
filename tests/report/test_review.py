"""`dcss review`, as its own process and in a real browser."""

import json
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import dcss
from browsing import SCRIPT, watched, write_input
from dcss import registry
from helpers import QUICK_FLAGS, families, read_assignments

expect.set_options(timeout=60_000)


@contextmanager
def reviewing(folder):
    """The address. The server is killed at the end, without a chance to save anything."""
    command = [sys.executable, "-m", "dcss", "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def confirmed(page, words):
    expect(page.locator("#status")).to_contain_text(words)
    expect(page.locator("#status")).to_contain_text("Saved.")


@pytest.mark.parametrize("recipe", registry.names("recipe"))
def test_from_a_fit_to_corrected_and_named_clusters(browser, dcss_command, tmp_path, recipe):
    path, flags = write_input(recipe, tmp_path)
    dcss_command("fit", path, "-k", 3, *flags, *QUICK_FLAGS)
    first = read_assignments("out/assignments.csv").set_index("id").cluster
    page, cards = browser.new_page(), "#clusters .card"

    def act(cluster, verb):
        page.locator(f"#cluster-{cluster}").get_by_role("button", name=verb).click()

    with reviewing("out") as address:
        trouble = watched(page, address.partition("?")[0])
        page.goto(address)
        page.fill("#search", first.index[7])
        expect(page.locator("#list .id").first).to_have_text(first.index[7])
        for level in page.locator("#level option").all() if page.is_visible("#level") else ():
            page.select_option("#level", level.get_attribute("value"))
            expect(page.locator("h1")).to_contain_text(level.text_content().split()[1])
        page.reload()

        for number in range(1, 4):
            page.locator(".pair").scroll_into_view_if_needed()
            expect(page.locator(".pair .id")).to_have_count(2)
            left, right = page.locator(".pair .id").all_text_contents()
            page.keyboard.press("s" if first[left] == first[right] else "d")
            expect(page.locator("#tally")).to_contain_text(f"{number} answer")
        page.click("text=Learn now")
        expect(page.locator("#input")).to_contain_text("Learned from")
        expect(page.locator("#status")).to_contain_text("Saved.")

        act(2, "Merge")
        page.locator("dialog select").select_option("1")
        page.locator("dialog button.main").click()
        confirmed(page, "Merged cluster 2")
        expect(page.locator(cards)).to_have_count(2)
        act(1, "Split")
        confirmed(page, "Split")
        for name in (f"Kept {SCRIPT}", "Undone"):
            act(0, "Rename")
            page.locator("dialog input").fill(name)
            page.keyboard.press("Enter")
            confirmed(page, name[:4])
        assert trouble == []

    with reviewing("out") as address:
        page.goto(address)
        expect(page.locator("#cluster-0 h3")).to_contain_text("Undone")
        page.click("#undo")
        confirmed(page, "Undid")
        expect(page.locator("#cluster-0 h3")).to_contain_text(f"Kept {SCRIPT}")
    assert dcss_command("predict", "out/model", path, "-o", "again.csv").status == 0
    again = read_assignments("again.csv").set_index("id")
    assert set(again.cluster_name[first == 0]) == {f"Kept {SCRIPT}"}
    assert pd.crosstab(first, again.cluster).max(axis=1).sum() >= 0.95 * len(first)
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out/assignments.csv").read_bytes()


def test_taking_a_level_and_moving_items(browser, dcss_command):
    pd.DataFrame(families()[0]).add_prefix("x_").to_csv("in.csv", index=False)
    dcss_command("fit", "in.csv", "-k", 12, "--recipe", "vectors", *QUICK_FLAGS)
    page = browser.new_page()
    with reviewing("out") as address:
        page.goto(address)
        page.select_option("#level", "0")
        page.click("text=Use this level")
        confirmed(page, "3 clusters")
        for row in range(5):
            page.fill("#search", str(12 * row))
            page.locator("#list input").first.check()
        page.click("text=Move 5 selected")
        page.locator("dialog input").fill("First")
        page.keyboard.press("Enter")
        confirmed(page, "Learned from 5")
    found = read_assignments("out/assignments.csv")
    assert ((found.cluster_name == "First") == (families()[1] == 0)).all()


def test_who_is_refused_and_what_a_kill_keeps(dcss_command, frame):
    frame.to_csv("in.csv", index=False)
    dcss_command("fit", "in.csv", "-k", 3, *QUICK_FLAGS)
    with reviewing("out") as address:
        parts = urlsplit(address)
        bearer = {"Authorization": f"Bearer {parts.query.removeprefix('token=')}"}

        def status(path, body=None, **headers):
            connection = HTTPConnection(parts.netloc)
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
            return connection.getresponse().status

        answer = {"id": "000", "other": "001", "same": False}
        assert parts.hostname == "127.0.0.1" and status(f"/?{parts.query}") == 200
        assert status("/") == status("/?token=guess") == status("/answer", answer) == 403
        assert status(f"/?{parts.query}", Host="example.org") == 403
        assert status("/answer", answer, Origin="http://example.org", **bearer) == 403
        assert status(f"/run.json?{parts.query}") == status(f"/../in.csv?{parts.query}") == 404
        assert (
            status("/answer", answer | {"same": "no"}, **bearer)
            == status("/answer", answer | {"id": "x"}, **bearer)
            == 400
        )
        assert "Another dcss command" in dcss_command("review", "out", "--no-browser").err
        assert status("/answer", answer, **bearer) == 200
        assert status("/answer", answer | {"same": True}, **bearer) == 400
    assert dcss_command("edit", "out", "--rename", "0=A").status == 0
    assert dcss.load("out").model_.answers.different == [("000", "001")]
