"""ACC of ClustPy's deep methods, shortened, before and after `dcss.refine`.

python benchmarks/refine.py DATA.npy...
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from clustpy import deep
from clustpy.deep.neural_networks import FeedforwardAutoencoder

import dcss
from dcss.scoring import scores
from labelled import labelled, print_head, print_row
from peers import rows


class Encoder(torch.nn.Module):
    def __init__(self, autoencoder: FeedforwardAutoencoder) -> None:
        super().__init__()
        self.autoencoder = autoencoder

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return self.autoencoder.encode(batch)


def trained(points: np.ndarray, count: int) -> dict[str, tuple[Encoder, np.ndarray]]:
    """Each method goes on for 20 epochs from one autoencoder of 30."""
    torch.manual_seed(0)
    start = FeedforwardAutoencoder([points.shape[1], 500, 500, 10], work_on_copy=True)
    start.fit(n_epochs=30, optimizer_params={"lr": 1e-3}, batch_size=256, data=points)
    models = {
        name: getattr(deep, name)(count, neural_network=start, clustering_epochs=20, random_state=0).fit(
            points
        )
        for name in ("DEC", "IDEC", "DCN", "DKM")
    }
    return {
        name: (Encoder(model.neural_network_trained_).eval(), model.labels_) for name, model in models.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    print_head("set", "method", "its own", "refined from embeddings", "refined with the live encoder")
    for name, path, truth in map(labelled, parser.parse_args().data):
        points = rows(path)
        points = (points - points.mean()) / points.std()
        for method, (encoder, labels) in trained(points, truth.nunique()).items():
            embeddings = encoder(torch.from_numpy(points)).detach()
            refined = (
                dcss.refine(embeddings, labels=labels),
                dcss.refine(points, labels=labels, encoder=encoder),
            )
            results = [labels, *(model.labels_ for model in refined)]
            print_row(name, method, *(scores(truth, found)["ACC"] for found in results))


if __name__ == "__main__":
    main()
