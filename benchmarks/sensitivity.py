"""How ACC moves with one setting at a time, or with classes of ever more unequal sizes.

python benchmarks/sensitivity.py settings DATA...
python benchmarks/sensitivity.py sizes mnist.npz
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from dcss import DCSS
from dcss.scoring import scores
from dcss.settings import Settings
from dcss_datasets.files.arrays import read_array
from dcss_encoders.dense import DensePair
from labelled import labelled, print_head, print_row

RATES = ("pretrain_lr", "phase1_lr", "phase2_lr", "phase2_encoder_lr")
VALUES = {
    "alpha": (0.01, 1),
    "m": (1.2, 2),
    "t1": (2, 4),
    "t2": (0, 8),
    "zeta": (0.7, 0.95),
    "gamma": (0.05, 0.4),
    "learning rates times": (0.3, 3),
    "batch_size": (64, 512),
}


def by_setting(paths: list[Path]) -> None:
    sets = list(map(labelled, paths))
    print_head("setting", *(name for name, _, _ in sets))
    for key, value in [("defaults", ""), *((name, each) for name in VALUES for each in VALUES[name])]:
        chosen = {key: value} if key in Settings.names() else {}
        chosen |= {
            rate: value * DensePair.GUIDED_DEFAULTS[rate] for rate in RATES if key.startswith("learning")
        }
        fits = ((DCSS(truth.nunique(), settings=chosen).fit(data), truth) for _, data, truth in sets)
        print_row(f"{key} {value}", *(scores(truth[fit.ids_], fit.labels_)["ACC"] for fit, truth in fits))


def by_size(paths: list[Path]) -> None:
    """The first class keeps all its items, the last the given share, and the others fall evenly between."""
    print_head("set", "share kept of the last class", "items", "ACC", "NMI")
    for name, path, labels in map(labelled, paths):
        items, truth = read_array(path), pd.factorize(labels, sort=True)[0]
        for share in (1, 0.5, 0.25, 0.1):
            chances = np.linspace(1, share, labels.nunique())[truth]
            kept = np.random.default_rng(0).random(len(truth)) < chances
            result = scores(truth[kept], DCSS(labels.nunique()).fit_predict(items[kept]))
            print_row(name, f"{share:.0%}", f"{kept.sum():,}", result["ACC"], result["NMI"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["settings", "sizes"])
    parser.add_argument("data", nargs="+", type=Path)
    args = parser.parse_args()
    (by_setting if args.table == "settings" else by_size)(args.data)
