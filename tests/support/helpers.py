import numpy as np
import pandas as pd

from dcss.choices import choose_recipe
from dcss.scoring import scores

QUICK = {"pretrain_epochs": 6, "phase1_epochs": 4, "phase2_epochs": 3, "t2": 1, "encoder.width": 64}
QUICK_FLAGS = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]


def accuracy(truth, found):
    return scores(truth, found)["ACC"]


def read_assignments(path):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)


def families():
    """Twelve clean clusters, and which is which. Each four in a row are a family, far from the others."""
    rng, truth = np.random.default_rng(0), np.arange(720) % 12
    centres = 9 * np.eye(12) + 15 * np.kron(np.eye(3), np.ones((4, 4)))
    return centres[truth] + rng.normal(0, 0.7, (720, 12)), truth


def customers(count=150):
    """Three segments that differ in a number, a skewed amount, a category and an ordered answer."""
    rng, truth = np.random.default_rng(0), np.arange(count) % 3
    table = pd.DataFrame(
        {
            "age": (np.array([24, 42, 66])[truth] + rng.normal(0, 3, count)).round(),
            "spend": (np.array([20, 4000, 300])[truth] * rng.lognormal(0, 0.4, count)).round(2),
            "plan": np.array(["Free", "Firm", "Family"])[truth],
            "mood": np.array(["unhappy", "neutral", "very happy"])[truth],
            "newsletter": rng.choice(["yes", "no"], count),
        }
    )
    return table, truth


def gene_counts(count=120, genes=300):
    """Counts of three cell types at depths 30 times apart. Type n has more of genes 20n to 20n+19."""
    rng, truth = np.random.default_rng(0), np.arange(count) % 3
    rates = rng.lognormal(-0.5, 1, genes) * np.where(np.arange(genes) // 20 == truth[:, None], 8, 1)
    return rng.poisson(rates * 30 ** rng.random((count, 1))), truth


def drawn_shapes(count=60, side=32, colours=False):
    """Discs, crosses and frames on black, as uint8, and which is which."""
    rng = np.random.default_rng(0)
    truth = np.arange(count) % 3
    y, x = np.abs(np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j])
    pictures = []
    for kind in truth:
        size = rng.uniform(0.62, 0.7)
        reach = np.maximum(x, y)
        shape = [np.hypot(x, y) < size, (reach < size) & (np.minimum(x, y) < 0.15), abs(reach - size) < 0.1][
            kind
        ]
        picture = shape * rng.uniform(200, 255, shape.shape)
        pictures.append(picture[..., None] * np.eye(3)[kind] if colours else picture)
    return np.array(pictures).astype(np.uint8), truth


def waveforms(count=60, lengths=(64, 64)):
    """Noisy slow waves, fast waves and square waves at random phases, and which is which."""
    rng = np.random.default_rng(0)
    truth = np.arange(count) % 3
    series = []
    for kind in truth:
        steps = np.arange(rng.integers(lengths[0], lengths[1] + 1)) + rng.uniform(0, 100)
        wave = [np.sin(steps / 3), np.sin(steps * 1.3), np.sign(np.sin(steps / 1.5))][kind]
        series.append(wave + rng.normal(0, 0.05, len(steps)))
    return series, truth


def communities(size=30):
    """An edge list of three planted communities, and each node's in the order of first appearance."""
    rng = np.random.default_rng(0)
    truth = np.arange(3 * size) % 3
    linked = np.triu(rng.random((3 * size, 3 * size)) < np.where(truth[:, None] == truth, 0.4, 0.02), 1)
    ends = np.argwhere(linked)
    table = pd.DataFrame(ends, columns=["source", "target"]).map("n{}".format)
    return table, truth[pd.unique(ends.ravel())]


TOPICS = [
    "card payment refund charge invoice bank transfer fee",
    "football goal match striker league referee stadium coach",
    "soup recipe onion garlic oven butter flour pepper",
]


def tickets(count=60):
    """Short documents drawn from three vocabularies, and which is which."""
    rng, truth = np.random.default_rng(0), np.arange(count) % 3
    drawn = (rng.choice(TOPICS[kind].split(), rng.integers(5, 9), replace=False) for kind in truth)
    return [f"The {' '.join(words)}" for words in drawn], truth


def recipe_of(data, **settings):
    return choose_recipe(None, data, settings)[0]
