import pandas as pd

from dcss.scoring import scores

QUICK = {"pretrain_epochs": 6, "phase1_epochs": 4, "phase2_epochs": 3, "t2": 1, "encoder.width": 64}
QUICK_FLAGS = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]


def accuracy(truth, found):
    return scores(truth, found)["ACC"]


def read_assignments(path):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)
