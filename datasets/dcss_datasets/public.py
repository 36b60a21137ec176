"""Public sets with labels, fetched by torchvision and PyG and written as a user's files.

python -m dcss_datasets.public mnist cora -o data
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

# torchvision's class, and the values of its `train` to join
IMAGES = {
    "mnist": ("MNIST", (True, False)),
    "fashion-mnist": ("FashionMNIST", (True, False)),
    "usps": ("USPS", (True, False)),
    "cifar10": ("CIFAR10", (False,)),
}
GRAPHS = {
    "cora": ("Planetoid", ["Cora"]),
    "citeseer": ("Planetoid", ["CiteSeer"]),
    "lastfm": ("LastFMAsia", []),
}


def _images(name: str, downloads: str, folder: Path) -> np.ndarray:
    from torchvision import datasets

    kind, splits = IMAGES[name]
    parts = [getattr(datasets, kind)(downloads, train=train, download=True) for train in splits]
    np.savez_compressed(folder / f"{name}.npz", np.concatenate([part.data for part in parts]))
    return np.concatenate([part.targets for part in parts])


def _graph(name: str, downloads: str, folder: Path) -> np.ndarray:
    from torch_geometric import datasets

    kind, arguments = GRAPHS[name]
    graph = getattr(datasets, kind)(downloads, *arguments)[0]
    edges = pd.DataFrame(graph.edge_index.T.numpy(), columns=["source", "target"])
    edges.to_csv(folder / f"{name}.edges.csv", index=False)
    if kind == "Planetoid":
        pd.DataFrame(graph.x.numpy()).add_prefix("f").to_csv(
            folder / f"{name}.nodes.csv.gz", index_label="id"
        )
    return graph.y.numpy()


def fetch(name: str, folder: Path) -> None:
    """Write the set, and NAME.labels.csv beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    if existing := next(folder.glob(f"{name}.*"), None):
        raise FileExistsError(f"{existing} is there already.")
    with tempfile.TemporaryDirectory() as downloads:
        labels = (_images if name in IMAGES else _graph)(name, downloads, folder)
    pd.Series(labels, name="label").to_csv(folder / f"{name}.labels.csv", index_label="id")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="+", choices=[*IMAGES, *GRAPHS])
    parser.add_argument("-o", "--out", type=Path, default=Path("data"))
    args = parser.parse_args()
    for name in args.names:
        fetch(name, args.out)
