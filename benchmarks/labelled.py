"""Data sets with labels: beside NAME.EXT stand NAME.labels.csv (id,label) and perhaps NAME.nodes.csv.gz."""

from pathlib import Path
from typing import Any

import pandas as pd

from dcss.inputs import WithSideTable


def labelled(path: Path) -> tuple[str, Any, pd.Series]:
    """The name, the input and the labels by id."""
    name = path.name.partition(".")[0]
    labels = pd.read_csv(path.with_name(f"{name}.labels.csv"), dtype=str, keep_default_na=False)
    nodes = path.with_name(f"{name}.nodes.csv.gz")
    return name, WithSideTable(path, nodes) if nodes.exists() else path, labels.set_index("id")["label"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def print_head(*names: object) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
