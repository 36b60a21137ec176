"""Write data with planted clusters, and NAME.labels.csv beside it, for side_by_side.py.

python benchmarks/synthetic.py lfr lfr.csv --mixing 0.6
python benchmarks/synthetic.py planted large.csv --items 1000000 --clusters 50
python benchmarks/synthetic.py vectors large.npy --items 1000000 --clusters 50
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


def lfr(args: argparse.Namespace, rng: np.random.Generator) -> np.ndarray:
    """After Lancichinetti, Fortunato and Radicchi: degrees of mean 20, communities of 20 to 500."""
    import networkit

    networkit.setSeed(0, False)
    generator = networkit.generators.LFRGenerator(args.items)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 500, -1)
    generator.setMu(args.mixing)
    generator.run()
    pd.DataFrame(generator.getGraph().iterEdges(), columns=["source", "target"]).to_csv(args.out, index=False)
    return np.array(generator.getPartition().getVector())


def planted(args: argparse.Namespace, rng: np.random.Generator) -> np.ndarray:
    """Ten edges a node. The share `mixing` of them join different communities."""
    count, size = args.clusters, 10 * args.items
    sources, anywhere = rng.integers(args.items, size=(2, size))
    shifts = rng.integers(1, count, size) * (rng.random(size) < args.mixing)
    targets = (anywhere - anywhere % count + (sources + shifts) % count).clip(max=args.items - 1)
    names = rng.permutation(args.items)
    pd.DataFrame({"source": names[sources], "target": names[targets]}).to_csv(args.out, index=False)
    return names.argsort() % count


def vectors(args: argparse.Namespace, rng: np.random.Generator) -> np.ndarray:
    """Unit rows, like sentence embeddings: overlapping clusters of very unequal sizes."""
    shares = np.geomspace(1, 10, args.clusters)
    labels = rng.choice(args.clusters, args.items, p=shares / shares.sum())
    centres, mixer = rng.normal(size=(args.clusters, 48)), rng.normal(size=(48, args.width)) / 7
    rows = np.lib.format.open_memmap(args.out, "w+", np.float32, (args.items, args.width))
    for first in range(0, args.items, 50_000):
        part = centres[labels[first : first + 50_000]]
        part = (part + 1.2 * rng.normal(size=part.shape)) @ mixer + rng.normal(
            0, 0.5, (len(part), args.width)
        )
        rows[first : first + len(part)] = part / np.linalg.norm(part, axis=1, keepdims=True)
    return labels


def main() -> None:
    makers = {"lfr": lfr, "planted": planted, "vectors": vectors}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=makers)
    parser.add_argument("out", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--clusters", type=int, default=50)
    parser.add_argument("--width", type=int, default=384, help="of a vector")
    parser.add_argument("--mixing", type=float, default=0.2)
    args = parser.parse_args()
    labels = makers[args.kind](args, np.random.default_rng(0))
    pd.Series(labels, name="label").to_csv(args.out.with_suffix(".labels.csv"), index_label="id")


if __name__ == "__main__":
    main()
