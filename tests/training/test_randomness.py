"""Fits keep to their own seeds, whatever other threads do."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import dcss
from dcss.training import randomness
from helpers import QUICK, communities, customers, waveforms


@pytest.mark.parametrize(
    ("items", "options"),
    [
        (customers()[0], {}),
        (waveforms(30)[0], {"recipe": "timeseries", "encoder": "gru"}),
        (communities()[0], {"encoder": "gae"}),
    ],
    ids=["table", "series", "graph"],
)
def test_fits_in_threads_keep_their_seeds_and_leave_the_global_generator_alone(items, options):
    def fit(seed):
        return dcss.DCSS(3, settings=QUICK, random_state=seed, **options).fit_transform(items, callback=None)

    alone, drawn = [fit(0), fit(1)], []
    torch.manual_seed(5)
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(fit, seed) for seed in (0, 1)]
        while not all(future.done() for future in futures):
            drawn.append(float(torch.rand(())))
            time.sleep(0.002)
    np.testing.assert_allclose([future.result() for future in futures], alone, atol=1e-3)
    torch.manual_seed(5)
    assert drawn == [float(torch.rand(())) for _ in drawn]


def test_a_plug_ins_dropout_follows_the_seed():
    def run(seed):
        with randomness.seeded(seed):
            return torch.nn.TransformerEncoderLayer(4, 2, 8, dropout=0.5)(torch.ones(3, 2, 4))

    state = torch.get_rng_state()
    assert torch.equal(run(0), run(0)) and not torch.equal(run(0), run(1))
    assert torch.equal(state, torch.get_rng_state())
