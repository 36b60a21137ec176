"""What dcss works out without labels: the number of clusters, and which items it may have got wrong.

python benchmarks/unlabelled.py RECIPE DATA...
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from dcss import DCSS
from dcss.scoring import scores
from labelled import labelled, print_head, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe")
    parser.add_argument("data", nargs="+", type=Path)
    args = parser.parse_args()
    print_head(
        "set", "K", "chosen", "NMI", "NMI with auto", "cost", "ACC", "errors in the least confident fifth"
    )
    for name, data, labels in map(labelled, args.data):
        seconds = []
        for count in ("auto", labels.nunique()):
            start = time.perf_counter()
            model = DCSS(count, recipe=args.recipe).fit(data)
            seconds.append(time.perf_counter() - start)
            truth = pd.factorize(labels[model.ids_])[0]
            if count == "auto":
                chosen, auto = model.n_clusters_, scores(truth, model.labels_)["NMI"]
        known = scores(truth, model.labels_)
        matched = linear_sum_assignment(contingency_matrix(model.labels_, truth), maximize=True)[1]
        wrong = (matched[model.labels_] != truth)[np.argsort(model.confidence_)]
        caught = f"{wrong[: len(wrong) // 5].sum() / wrong.sum():.0%}" if wrong.any() else ""
        print_row(name, count, chosen, known["NMI"], auto, seconds[0] / seconds[1], known["ACC"], caught)


if __name__ == "__main__":
    main()
