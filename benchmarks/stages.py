"""Print the score after each stage, as the mean over seeds.

python benchmarks/stages.py DATA... [--preset paper] [--seeds 3] [--set KEY=VALUE]
"""

import argparse
from pathlib import Path

import pandas as pd

from dcss import DCSS
from dcss.scoring import scores
from dcss.settings import from_file_and_flags
from labelled import labelled, print_head, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--encoder")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--metric", default="ACC", choices=["ACC", "NMI", "ARI"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    choices = {"recipe": args.recipe, "encoder": args.encoder, "preset": args.preset}

    print_head("set", "k-means on the input", "first centres", "phase 1", "phase 2", "gain")
    for name, path, truth in map(labelled, args.data):
        runs = []
        for seed in range(args.seeds):
            settings = from_file_and_flags(None, args.set)
            model = DCSS(truth.nunique(), settings=settings, random_state=seed, **choices).fit(path)
            trained = truth[model.ids_[model.training_rows_]]
            runs.append(
                {stage: scores(trained, found)[args.metric] for stage, found in model.stage_labels_.items()}
            )
        means = pd.DataFrame(runs).mean()
        print_row(name, *means, f"{means['phase2'] - means['start']:+.1f}")


if __name__ == "__main__":
    main()
