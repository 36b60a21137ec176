"""The peers, as their users would run them. `pip install ".[benchmarks]"` installs them."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np


def rows(path: Path) -> np.ndarray:
    loaded = np.load(path)
    array = loaded if isinstance(loaded, np.ndarray) else loaded[loaded.files[0]]
    return array.reshape(len(array), -1).astype(np.float32)


def kmeans(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(count, n_init=10, random_state=seed).fit_predict(points)


def umap_kmeans(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    from umap import UMAP

    # A seed would hold UMAP to one core.
    return kmeans(UMAP(n_components=10, min_dist=0).fit_transform(points), count, seed)


def idec(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    from clustpy.deep import IDEC

    return IDEC(count, random_state=seed).fit(points).labels_


def wide_series(path: Path) -> np.ndarray:
    import pandas as pd

    return pd.read_csv(path, index_col=0).to_numpy()


def kshape(series: np.ndarray, count: int, seed: int) -> np.ndarray:
    from tslearn.clustering import KShape
    from tslearn.preprocessing import TimeSeriesScalerMeanVariance

    return KShape(count, random_state=seed).fit_predict(TimeSeriesScalerMeanVariance().fit_transform(series))


def kasba(series: np.ndarray, count: int, seed: int) -> np.ndarray:
    from aeon.clustering import KASBA

    return KASBA(count, random_state=seed).fit_predict(series)


Peer = tuple[Callable[[Path], np.ndarray], Callable[[np.ndarray, int, int], np.ndarray]]
PEERS: dict[str, dict[str, Peer]] = {
    "vectors": {"kmeans": (rows, kmeans), "umap-kmeans": (rows, umap_kmeans), "idec": (rows, idec)},
    "images": {"umap-kmeans": (rows, umap_kmeans)},
    "timeseries": {"kshape": (wide_series, kshape), "kasba": (wide_series, kasba)},
}

if __name__ == "__main__":
    recipe, name, data, count, seed, result = sys.argv[1:]
    read, cluster = PEERS[recipe][name]
    labels = cluster(read(Path(data)), int(count), int(seed))
    Path(result).parent.mkdir()
    np.savetxt(result, labels, fmt="%d", header="cluster", comments="")
