import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from sklearn.datasets import make_blobs

from dcss import cli
from dcss.training import randomness

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def blobs():
    return make_blobs(180, n_features=4, centers=3, cluster_std=0.6, random_state=3)


@pytest.fixture
def frame(blobs):
    table = pd.DataFrame(blobs[0].round(3), columns=["width", "height", "depth", "mass"])
    table.insert(0, "id", [f"{number:03}" for number in range(len(table))])
    return table


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def dcss_command(monkeypatch, capsys, tmp_path):
    """Runs the command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["dcss", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def seeded():
    with randomness.seeded(0):
        yield


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DCSS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
