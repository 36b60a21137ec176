"""Time dcss and its peers on one file, each in a process of its own, from start to labels.

    python benchmarks/side_by_side.py vectors DATA.npy LABELS.csv [--peers umap-kmeans idec] [--repeats 3]

LABELS.csv has the columns id and label, in the order of the items. It gives K and the scores.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from dcss.scoring import scores
from peers import PEERS


def run(method: str, recipe: str, data: Path, count: int, seed: int) -> tuple[float, pd.Series]:
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "out", "assignments.csv")
        if method == "dcss":
            words = ["-m", "dcss", "fit", data, "--recipe", recipe, "-k", count, "--seed", seed]
            words += ["-o", result.parent]
        else:
            words = [Path(__file__).with_name("peers.py"), recipe, method, data, count, seed, result]
        environment = os.environ | {"DCSS_CACHE": f"{scratch}/cache"}
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *map(str, words)], env=environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{method} failed:\n{done.stderr}")
        return seconds, pd.read_csv(result)["cluster"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe", choices=PEERS)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--peers", nargs="+", help="default: all of the recipe's")
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    truth = pd.read_csv(args.labels, dtype=str, keep_default_na=False)["label"]

    print("| method | seconds | times dcss's | ACC | NMI | ARI |\n|---|---|---|---|---|---|")
    ours = 0.0
    for method in ["dcss", *(args.peers or PEERS[args.recipe])]:
        runs = [run(method, args.recipe, args.data, truth.nunique(), seed) for seed in range(args.repeats)]
        seconds = statistics.median(seconds for seconds, _ in runs)
        ours = ours or seconds
        quality = pd.DataFrame([scores(truth, found) for _, found in runs]).mean()
        figures = " | ".join(f"{value:.1f}" for value in [seconds, seconds / ours, *quality])
        print(f"| {method} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
