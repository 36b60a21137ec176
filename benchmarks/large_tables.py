"""The memory that a long CSV file takes, and the time that a wide one does. The files are made up.

python benchmarks/large_tables.py
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from dcss.choices import choose_recipe
from labelled import print_head, print_row

MEGABYTE = 10**6
# A child's peak starts at its parent's, so the parent must be small.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write(path: Path, rows: int, columns: int) -> Path:
    rng = np.random.default_rng(0)
    values = rng.normal(0, 3, (8, columns))[np.arange(rows) % 8] + rng.normal(size=(rows, columns))
    pd.DataFrame(values.round(5)).add_prefix("m").to_csv(path, index=False)
    return path


def peak_bytes(path: Path) -> int:
    command = [sys.executable, "-m", "dcss", "fit", str(path), "-k", "8", "-o", str(path.with_suffix(""))]
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, check=True)
    return int(done.stdout.split()[-1]) * (1 if sys.platform == "darwin" else 1024)


def read(path: Path) -> None:
    recipe, data = choose_recipe(None, path, {})
    recipe().read(data)


def main(folder: Path) -> None:
    tiny, long = write(folder / "tiny.csv", 200, 20), write(folder / "long.csv", 500_000, 20)
    size, extra = long.stat().st_size, peak_bytes(long) - peak_bytes(tiny)
    print_head("table", "file, MB", "memory above a tiny fit's, MB", "ratio")
    print_row("500,000 × 20", size / MEGABYTE, extra / MEGABYTE, extra / size)

    wide = write(folder / "wide.csv", 500, 20_000)
    ours = min(timeit.repeat(lambda: read(wide), number=1, repeat=3))
    arrow = min(timeit.repeat(lambda: csv.read_csv(wide), number=1, repeat=3))
    print()
    print_head("table", "dcss, seconds", "pyarrow, seconds", "ratio")
    print_row("500 × 20,000", ours, arrow, ours / arrow)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
