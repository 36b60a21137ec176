"""The peers, as their users would run them. `pip install ".[benchmarks]"` installs them."""

import csv
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def rows(path: Path) -> np.ndarray:
    loaded = np.load(path)
    array = loaded if isinstance(loaded, np.ndarray) else loaded[loaded.files[0]]
    return array.reshape(len(array), -1).astype(np.float32, copy=False)


def kmeans(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(count, n_init=10, random_state=seed).fit_predict(points)


def umap(points: np.ndarray) -> np.ndarray:
    from umap import UMAP

    # A seed would hold UMAP to one core.
    return UMAP(n_components=10, min_dist=0).fit_transform(points)


def umap_kmeans(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    return kmeans(umap(points), count, seed)


def evoc(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """It chooses the number of clusters itself. What it leaves unassigned counts as one more."""
    from evoc import EVoC

    return EVoC().fit_predict(points)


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


def table(path: Path) -> Any:
    import pandas as pd

    return pd.read_csv(path, engine="pyarrow")


def texts(path: Path) -> Any:
    """pyarrow's engine would fail on the line breaks within cells."""
    import pandas as pd

    return pd.read_csv(path, keep_default_na=False)


def leiden(edges: Any, count: int, seed: int) -> dict[str, Any]:
    """igraph's own, with its default of two iterations. It chooses the number of communities itself."""
    import igraph
    import pandas as pd

    random.seed(seed)
    ends, names = pd.factorize(edges.to_numpy().ravel())
    graph = igraph.Graph(len(names), ends.reshape(-1, 2))
    return {"id": names, "cluster": graph.community_leiden("modularity").membership}


def bertopic(documents: Any, count: int, seed: int) -> Any:
    """Asked for as many topics as we are, and with its outliers given to the nearest topic."""
    from bertopic import BERTopic

    texts = documents["text"].tolist()
    # Its outliers count as one of the topics.
    model = BERTopic(embedding_model="sentence-transformers/all-MiniLM-L6-v2", nr_topics=count + 1)
    topics, _ = model.fit_transform(texts)
    return model.reduce_outliers(texts, topics, strategy="c-tf-idf") if -1 in topics else topics


def sentence_transformers(documents: Any, count: int, seed: int) -> np.ndarray:
    """With its defaults, which read the first 256 tokens; and then k-means."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    return kmeans(model.encode(documents["text"].tolist()), count, seed)


Peer = tuple[Callable[[Path], Any], Callable[[Any, int, int], Any]]
PEERS: dict[str, dict[str, Peer]] = {
    "vectors": {
        "kmeans": (rows, kmeans),
        "umap-kmeans": (rows, umap_kmeans),
        "evoc": (rows, evoc),
        "idec": (rows, idec),
    },
    "images": {"umap-kmeans": (rows, umap_kmeans), "evoc": (rows, evoc), "idec": (rows, idec)},
    "timeseries": {"kshape": (wide_series, kshape), "kasba": (wide_series, kasba)},
    "graph": {"leiden": (table, leiden)},
    "text": {"bertopic": (texts, bertopic), "sentence-transformers": (texts, sentence_transformers)},
}

if __name__ == "__main__":
    recipe, name, data, count, seed, result = sys.argv[1:]
    read, cluster = PEERS[recipe][name]
    labels = cluster(read(Path(data)), int(count), int(seed))
    Path(result).parent.mkdir()
    columns = labels if isinstance(labels, dict) else {"cluster": labels}
    with Path(result).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
