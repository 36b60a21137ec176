"""Time dcss and its peers on one file, each in a process of its own, from start to labels.

    python benchmarks/side_by_side.py vectors DATA.npy LABELS.csv [--peers umap-kmeans idec] [--repeats 3]

LABELS.csv has the columns id and label, in the order of the items. It gives K and the scores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pandas as pd

from dcss.scoring import scores
from peers import PEERS


def run(
    method: str, recipe: str, data: Path, truth: pd.Series, seed: int, patience: float
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        result, log, count = Path(scratch, "out", "assignments.csv"), Path(scratch, "log"), truth.nunique()
        if method == "dcss":
            words = ["-m", "dcss", "fit", data, "--recipe", recipe, "-k", count, "--seed", seed]
            words += ["-o", result.parent]
        else:
            words = [Path(__file__).with_name("peers.py"), recipe, method, data, count, seed, result]
        environment = os.environ | {"DCSS_CACHE": f"{scratch}/cache"}
        start = time.perf_counter()
        with log.open("w") as output:
            command = [sys.executable, *map(str, words)]
            process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
            alarm = threading.Timer(patience, process.kill)
            alarm.start()
            _, status, usage = os.wait4(process.pid, 0)
            alarm.cancel()
        seconds = time.perf_counter() - start
        if seconds >= patience:
            sys.exit(f"{method} was stopped unfinished after {patience:.0f} s.")
        if status:
            sys.exit(f"{method} failed:\n{log.read_text()}")
        found = pd.read_csv(result, dtype=str, keep_default_na=False)
    known = truth[found["id"]] if "id" in found else truth
    return {"seconds": seconds, "GB": usage.ru_maxrss / 1e6, **scores(known, found["cluster"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe", choices=PEERS)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--peers", nargs="+", help="default: all of the recipe's")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--patience", type=float, default=3600, help="seconds for one run")
    args = parser.parse_args()
    truth = pd.read_csv(args.labels, dtype=str, keep_default_na=False).set_index("id")["label"]

    print("| method | seconds | times dcss's | peak GB | ACC | NMI | ARI |\n|---|---|---|---|---|---|---|")
    ours = 0.0
    for method in ["dcss", *(args.peers or PEERS[args.recipe])]:
        runs = pd.DataFrame(
            [run(method, args.recipe, args.data, truth, seed, args.patience) for seed in range(args.repeats)]
        )
        seconds = runs.pop("seconds").median()
        ours = ours or seconds
        figures = " | ".join(f"{value:.1f}" for value in [seconds, seconds / ours, *runs.mean()])
        print(f"| {method} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
