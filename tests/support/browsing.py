"""What the tests in a real browser share."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from helpers import communities, drawn_shapes, tickets, waveforms

SCRIPT = "</script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def watched(page, allowed):
    """The errors of a page, and its requests for anything else."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith((allowed, "data:")) or trouble.append(request))
    return trouble


def write_input(recipe, folder):
    """A file or folder of three clusters, and the flags to fit it."""
    path = folder / f"{recipe}.csv"
    if recipe == "vectors":
        values = np.random.default_rng(0).normal(size=(90, 3)) + 9 * np.eye(3)[np.arange(90) % 3]
        table = pd.DataFrame(values * [1, 5000, 1], columns=["width", "income", SCRIPT])
        table.assign(id=[f"{SCRIPT}{n}" for n in range(90)]).to_csv(path, index=False)
    elif recipe == "images":
        (path := folder / "photos").mkdir()
        pictures = drawn_shapes()[0]
        for number, picture in enumerate([*pictures, pictures[0]]):
            Image.fromarray(picture).save(path / f"{number}.png")
    elif recipe == "timeseries":
        hours = pd.date_range("2026-01-05", periods=63 * 24, freq="h")
        load = np.concatenate(waveforms(63, (24, 24))[0]) / 5 + np.arange(63).repeat(24) % 3 * 3
        pd.DataFrame({"meter_id": "m1", "timestamp": hours, "kwh": load}).to_csv(path, index=False)
    elif recipe == "graph":
        communities()[0].to_csv(path, index=False)
    else:
        texts, truth = tickets(90)
        days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(90), "D")
        table = {
            "text": [f"{text} {SCRIPT}" for text in texts],
            "team": np.array(["a", "b", SCRIPT])[truth],
            "opened": days,
        }
        pd.DataFrame(table).to_csv(path, index=False)
    return path, ["--recipe", recipe, *(["--features", "tfidf"] if recipe == "text" else [])]
