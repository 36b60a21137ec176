"""How well and how fast dcss learns from its user, and how well it knows what is new.

    python benchmarks/steering.py answers|examples|unfamiliar DATA...
    python benchmarks/steering.py seconds

answers: the ARI after 25 and 100 answers, and after 100 of which one in ten is wrong.
examples: the ACC on new items after 5 named examples a class, against two classifiers on the same features.
unfamiliar: with a third of the classes left out, the AUROC against the distance to the 5 nearest items.
The last two need a .npy, or a table with a row for each item.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from dcss import DCSS
from labelled import labelled, print_head, print_row


def answer(model: DCSS, truth: Any, slips: float, rng: np.random.Generator) -> None:
    pairs = model.questions(25)
    same = [(a, b) for a, b in pairs if (truth[a] == truth[b]) != (rng.random() < slips)]
    model.teach(same, [pair for pair in pairs if pair not in same])


def answers(path: Path, truth: pd.Series, rng: np.random.Generator) -> list[float]:
    model, found = DCSS().fit(path), []
    for slips in (0, 0.1):
        scores = [adjusted_rand_score(truth[model.ids_], model.labels_)]
        for _ in range(4):
            answer(model, truth, slips, rng)
            scores.append(adjusted_rand_score(truth[model.ids_], model.labels_))
        found += [scores[-1]] if slips else [scores[0], scores[1], scores[-1]]
        for _ in range(4):
            model.undo()
    return found


def _rows(path: Path) -> Any:
    return np.load(path) if path.suffix == ".npy" else pd.read_csv(path, dtype={"id": str})


def _features(model: DCSS, items: Any) -> np.ndarray:
    return np.asarray(model.model_.source(model.model_.read(items)))


def examples(path: Path, truth: pd.Series, rng: np.random.Generator) -> list[float]:
    items, trains = _rows(path), rng.random(len(truth)) < 0.7
    classes = pd.factorize(truth)[0]
    known, wanted, model = classes[trains], classes[~trains], DCSS().fit(items[trains])
    chosen = np.concatenate([rng.permutation(np.flatnonzero(known == kind))[:5] for kind in set(known)])
    found = model.teach(labels={model.ids_[row]: f"class {known[row]}" for row in chosen}).assign(
        items[~trains]
    )
    ours = np.mean(
        [found.names[label] == f"class {kind}" for label, kind in zip(found.labels, wanted, strict=True)]
    )
    old, new = _features(model, items[trains]), _features(model, items[~trains])
    scale = np.sqrt(old.var(0).mean())
    logistic = (
        LogisticRegression(max_iter=1000).fit(old[chosen] / scale, known[chosen]).score(new / scale, wanted)
    )
    partial = np.where(np.isin(np.arange(len(known)), chosen), known, -1)
    spreading = (
        LabelSpreading("knn", n_neighbors=15, alpha=0.9, max_iter=100).fit(old, partial).score(new, wanted)
    )
    return [float(ours), logistic, spreading]


def unfamiliar(path: Path, truth: pd.Series, rng: np.random.Generator) -> list[float]:
    items, classes = _rows(path), pd.factorize(truth)[0]
    is_new = np.isin(classes, rng.permutation(classes.max() + 1)[: max(1, (classes.max() + 1) // 3)])
    trains = ~is_new & (rng.random(len(classes)) < 0.7)
    model = DCSS(len(set(classes[trains]))).fit(items[trains])
    found, is_new = model.assign(items[~trains]), is_new[~trains]
    nearest = NearestNeighbors(n_neighbors=5).fit(_features(model, items[trains]))
    distances = nearest.kneighbors(_features(model, items[~trains]))[0].mean(1)
    is_flagged = np.array(found.flags) == "unfamiliar"
    aurocs = [roc_auc_score(is_new, scores) for scores in (found.outlier, distances)]
    return [*aurocs, is_flagged[~is_new].mean(), is_flagged[is_new].mean()]


def seconds() -> None:
    items, classes = make_blobs(10_000, 384, centers=12, cluster_std=25, random_state=0)
    model, rng = DCSS(8).fit(items), np.random.default_rng(0)
    answer(model, dict(zip(model.ids_, classes, strict=True)), 0, rng)
    pairs = model.undo().questions(25)
    same = [(a, b) for a, b in pairs if classes[int(a)] == classes[int(b)]]
    steps = {
        "25 questions": lambda: model.questions(25),
        "teach 25 answers": lambda: model.teach(same, [pair for pair in pairs if pair not in same]),
        "merge": lambda: model.merge(0, 1),
        "split": lambda: model.split(0),
        "rename": lambda: model.rename(0, "First"),
    }
    print_head("10,000 items, warm", "seconds")
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        print_row(name, f"{time.perf_counter() - start:.3f}")


MEASURES = {
    "answers": (answers, ["before", "25 answers", "100", "100, a tenth wrong"]),
    "examples": (examples, ["dcss", "logistic regression", "label spreading"]),
    "unfamiliar": (unfamiliar, ["dcss", "5 nearest", "ordinary items flagged", "new ones flagged"]),
}

if __name__ == "__main__":
    if sys.argv[1] == "seconds":
        sys.exit(seconds())
    (measure, headings), results = MEASURES[sys.argv[1]], []
    print_head("set", *headings)
    for name, path, truth in map(labelled, map(Path, sys.argv[2:])):
        results.append(100 * np.array(measure(path, truth, np.random.default_rng(0))))
        print_row(name, *results[-1])
    print_row("mean", *np.mean(results, 0))
