"""Time fit and predict through Python, in a process that has already fitted a sample.

    python benchmarks/warm.py DATA... [--peers umap-kmeans evoc]

Without DATA it fetches MNIST, and makes 1,000,000 vectors of 384 values. The peers run last, as
UMAP can slow PyTorch down for the rest of a process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dcss import DCSS
from dcss.scoring import scores
from dcss_datasets.files.arrays import read_array
from dcss_datasets.public import fetch
from labelled import labelled, print_head, print_row
from peers import PEERS, rows


def timed(function: Callable[[Any], Any], items: np.ndarray) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(items)
    return time.perf_counter() - start, result


def report(paths: list[Path], peers: list[str]) -> None:
    print_head("set", "method", "seconds to fit", "seconds to predict", "ACC")
    for name, path, truth in map(labelled, paths):
        model, items = DCSS(truth.nunique()), read_array(path)
        model.fit(items[:5000])
        seconds, labels = timed(model.fit_predict, items)
        print_row(name, "dcss", seconds, timed(model.predict, items)[0], scores(truth, labels)["ACC"])
    for peer in peers:
        for name, path, truth in map(labelled, paths):
            cluster = partial(PEERS["vectors"][peer][1], count=truth.nunique(), seed=0)
            cluster(rows(path)[:5000])
            seconds, labels = timed(cluster, rows(path))
            print_row(name, peer, seconds, "", scores(truth, labels)["ACC"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--peers", nargs="+", default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = [Path(scratch, "mnist.npz"), Path(scratch, "million.npy")]
        if not args.data:
            fetch("mnist", Path(scratch))
            maker = Path(__file__).with_name("synthetic.py")
            subprocess.run([sys.executable, maker, "vectors", made[1], "--items", "1000000"], check=True)
        report(args.data or made, args.peers)
