"""The losses against values worked out by hand."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.testing import assert_close

from dcss.training import losses

CENTRES = torch.tensor([[0.0], [3.0]])
Q = torch.tensor([[1.0, 0.0], [0.9, 0.1], [0.1, 0.9], [0.5, 0.5]])


@pytest.mark.parametrize(("m", "expected"), [(2.0, [4 / 5, 1 / 5]), (1.5, [16 / 17, 1 / 17])])
def test_memberships(m, expected):
    # The squared distances are 1 and 4.
    assert_close(losses.log_memberships(torch.tensor([[1.0]]), CENTRES, m).exp()[0], torch.tensor(expected))


def test_a_point_on_a_centre_belongs_to_it_and_has_a_finite_gradient():
    u = CENTRES.clone().requires_grad_()
    log_p = losses.log_memberships(u, CENTRES, 1.01)
    log_p.sum().backward()
    assert_close(log_p.exp(), torch.eye(2))
    assert u.grad.isfinite().all()


@given(
    arrays("float32", (6, 3), elements=st.floats(-1e6, 1e6, width=32)),
    arrays("float32", (4, 3), elements=st.floats(-1e6, 1e6, width=32)),
    st.floats(1.01, 4),
)
def test_memberships_are_finite_and_sum_to_one(u, centres, m):
    p = losses.log_memberships(torch.tensor(u), torch.tensor(centres), m).exp()
    assert_close(p.sum(1), torch.ones(6))


def test_cluster_losses_and_centres():
    u, error = torch.tensor([[1.0], [2.0]]), torch.tensor([10.0, 20.0])
    p = torch.tensor([[0.8, 0.2], [0.2, 0.8]], requires_grad=True)
    reconstruction, centring = losses.cluster_losses(u, error, p, CENTRES, 2.0)
    # The weights are 0.64 and 0.04, or 16 to 1.
    assert_close(reconstruction, torch.tensor([180 / 17, 330 / 17]))
    assert_close(centring, torch.tensor([20 / 17, 20 / 17]))
    assert not centring.requires_grad
    assert_close(losses.weighted_centres(u, p, 2.0), torch.tensor([[18 / 17], [33 / 17]]))


def test_pairs_leave_out_the_diagonal_and_the_undecided():
    similar, dissimilar = losses.select_pairs(Q @ Q.T, 0.8, 0.2)
    assert similar.nonzero().tolist() == [[0, 1], [1, 0]]
    assert dissimilar.nonzero().tolist() == [[0, 2], [1, 2], [2, 0], [2, 1]]


@pytest.mark.parametrize(("reduction", "expected"), [("sum", [0.2, 0.56]), ("count", [0.1, 0.14])])
def test_pair_losses(reduction, expected):
    found = losses.pair_losses(Q, *losses.select_pairs(Q @ Q.T, 0.8, 0.2), reduction)
    assert_close(torch.stack(found), torch.tensor(expected))


@pytest.mark.parametrize("reduction", ["sum", "count"])
def test_no_pairs_cost_nothing(reduction):
    q = torch.full((4, 2), 0.5)
    assert losses.pair_losses(q, *losses.select_pairs(q @ q.T, 0.8, 0.2), reduction) == (0, 0)


def test_known_pairs():
    # They agree by 0.9 and 0.1, so as a similar pair the first costs 0.1, and as a dissimilar one 0.9.
    for similarity, expected in [([1.0, 0.0], 0.1), ([0.0, 0.0], 0.5)]:
        assert float(losses.known_pair_loss(Q[[0, 0]], Q[[1, 2]], torch.tensor(similarity))) == pytest.approx(
            expected
        )


def test_thresholds_loosen_only_for_soft_memberships():
    sharp = torch.eye(2).repeat(32, 1)
    assert losses.adapted_thresholds(sharp @ sharp.T, 2, 0.8, 0.2) == pytest.approx((0.8, 0.2))

    first = torch.linspace(0.25, 0.75, 64)
    soft = torch.stack([first, 1 - first], 1)
    assert not any(pairs.any() for pairs in losses.select_pairs(soft @ soft.T, 0.8, 0.2))
    thresholds = losses.adapted_thresholds(soft @ soft.T, 2, 0.8, 0.2)
    similar, dissimilar = losses.select_pairs(soft @ soft.T, *thresholds)
    same_side = (first > 0.5)[:, None] == (first > 0.5)
    assert similar.sum() > 64 and same_side[similar].all()
    assert dissimilar.sum() > 64 and not same_side[dissimilar].any()


def test_neighbour_loss():
    u = torch.tensor([[0.0], [1.0]])
    # Each item's neighbour has the kernel value 1, and the other has 1/4.
    assert float(losses.neighbour_loss(u, u)) == pytest.approx(math.log(1.25))
