"""Time fit and predict through Python, in a process that has already fitted a sample.

    python benchmarks/warm.py DATA... [--recipe R] [--peers umap-kmeans evoc] [--repeats 3]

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
from dcss_datasets.files.arrays import SUFFIXES, read_array
from dcss_datasets.public import fetch
from labelled import labelled, print_head, print_row
from peers import PEERS


def timed(function: Callable[[Any], Any], items: Any, repeats: int) -> tuple[float, Any]:
    """The median."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(items)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def report(paths: list[Path], recipe: str | None, peers: list[str], repeats: int) -> None:
    print_head("set", "method", "seconds to fit", "without K", "to predict", "ACC")
    for name, data, truth in map(labelled, paths):
        model = DCSS(truth.nunique(), recipe=recipe)
        items = read_array(data) if str(data).endswith(SUFFIXES) else data
        model.fit(items[:5000] if isinstance(items, np.ndarray) else items)
        seconds, labels = timed(model.fit_predict, items, repeats)
        others = (timed(step, items, 1)[0] for step in (DCSS(recipe=recipe).fit, model.predict))
        print_row(
            name,
            "dcss",
            *(f"{value:.2f}" for value in (seconds, *others)),
            scores(truth[model.ids_], labels)["ACC"],
        )
    for peer in peers:
        read, method = PEERS[recipe or "vectors"][peer]
        for name, path, truth in map(labelled, paths):
            cluster, items = partial(method, count=truth.nunique(), seed=0), read(path)
            cluster(items[:5000])
            seconds, found = timed(cluster, items, repeats)
            known, labels = (
                (truth[found["id"].astype(str)], found["cluster"])
                if isinstance(found, dict)
                else (truth, found)
            )
            print_row(name, peer, f"{seconds:.2f}", "", "", scores(known, labels)["ACC"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--peers", nargs="+", default=[])
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = [Path(scratch, "mnist.npz"), Path(scratch, "million.npy")]
        if not args.data:
            fetch("mnist", Path(scratch))
            maker = Path(__file__).with_name("synthetic.py")
            subprocess.run([sys.executable, maker, "vectors", made[1], "--items", "1000000"], check=True)
        report(args.data or made, args.recipe, args.peers, args.repeats)
