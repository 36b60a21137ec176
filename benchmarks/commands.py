"""Time each command as a whole process, and fits that share the cores.

    python benchmarks/commands.py DATA FEW

FEW has a few new items of the same kind.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from labelled import print_head, print_row

# With PyTorch imported first, as in a notebook, nothing can change how its threads wait.
PYTHON_FIT = "import sys, torch, dcss; dcss.DCSS().fit(sys.argv[1])"


def seconds(*commands: list[object]) -> float:
    """Until all have ended. They run at once, and each with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        processes = [
            subprocess.Popen(
                [sys.executable, *map(str, command)],
                stdout=subprocess.DEVNULL,
                env=os.environ | {"DCSS_CACHE": f"{cache}/{number}"},
            )
            for number, command in enumerate(commands)
        ]
        if any(process.wait() for process in processes):
            sys.exit("A command failed.")
        return time.perf_counter() - start


def main(data: Path, few: Path, scratch: Path) -> None:
    out, questions = scratch / "out", scratch / "questions.csv"
    print_head("command", "seconds")
    print_row("import torch", seconds(["-c", "import torch"]))
    for words in (
        ["--help"],
        ["fit", data, "-o", out],
        ["predict", out, few],
        ["questions", out, "-o", questions],
        ["edit", out, "--merge", "0,1"],
        ["embed", data, "-o", scratch / "features.npz"],
    ):
        print_row(words[0], seconds(["-m", "dcss", *words]))
    pd.read_csv(questions, dtype=str).assign(same="yes").to_csv(questions, index=False)
    print_row("teach", seconds(["-m", "dcss", "teach", out, questions]))
    print_row(
        "two fits at once", seconds(*(["-m", "dcss", "fit", data, "-o", scratch / name] for name in "ab"))
    )
    for count in (1, 2):
        print_row(f"{count} fit(s) from Python", seconds(*[["-c", PYTHON_FIT, data]] * count))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
