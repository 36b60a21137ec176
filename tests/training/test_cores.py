import threading

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

import dcss
from dcss.training import cores


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_light_work_has_one_thread_but_its_batches_have_all(two_cores):
    meeting = threading.Barrier(2, timeout=30)

    def batch(number):
        meeting.wait()
        return number, torch.get_num_threads(), torch.is_grad_enabled()

    with cores.threads(is_light=True), torch.no_grad():
        assert cores.in_parallel(batch, [0, 1]) == [(0, 1, False), (1, 1, False)]
        assert torch.get_num_threads() == 1
        with cores.threads(is_light=False):
            assert torch.get_num_threads() == 2
    assert torch.get_num_threads() == 2


def test_a_fit_trains_on_one_thread_and_does_not_depend_on_the_cores(two_cores):
    items, threads = load_digits().data, set()
    on_two = dcss.DCSS(10, device="cpu").fit(items, callback=lambda *_: threads.add(torch.get_num_threads()))
    assert (threads, torch.get_num_threads()) == ({1}, 2)
    torch.set_num_threads(1)
    np.testing.assert_array_equal(dcss.DCSS(10, device="cpu").fit(items).embedding_, on_two.embedding_)
