"""How long the report takes to write, to open and to filter. It needs Chromium, and the extra `dev`.

    python benchmarks/report.py TEXTS.csv... [--features F]

The files' texts are repeated with a number, up to 50,000.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from dcss import DCSS
from labelled import print_head, print_row

SIZE = 50_000
# Milliseconds from typing a word until the list has been drawn.
FILTER = """async (word) => {
    const search = document.getElementById("search"), start = performance.now();
    search.focus();
    search.value = word;
    search.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", nargs="+", type=Path)
parser.add_argument("--features")
args = parser.parse_args()
texts = pd.concat(map(pd.read_csv, args.data))["text"].tolist()
texts = [texts[row % len(texts)] + f" {row}" * (row >= len(texts)) for row in range(SIZE)]

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    print_head("50,000 texts", "seconds")
    start = time.perf_counter()
    report = DCSS(30, features=args.features).fit(texts).report()
    print_row("fit and describe", time.perf_counter() - start)
    start = time.perf_counter()
    report.save(path := Path(scratch, "report.html"))
    print_row(f"write {path.stat().st_size / 1e6:.0f} MB", time.perf_counter() - start)

    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#list li")
    print_row("open", f"{time.perf_counter() - start:.2f}")
    slowest = max(page.evaluate(FILTER, word) for word in ("e", "the", "new york", "zzz", ""))
    print_row("the slowest of five searches", f"{slowest / 1000:.2f}")
