"""Training the network on new clusters of the points, so that they hold for all items and for new ones."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from dcss.inference import placement
from dcss.inference.answers import Answers
from dcss.inference.encoded import Encoded
from dcss.inference.tree import Tree
from dcss.partition.evidence import Evidence, Pairs
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.survey import ROUNDS
from dcss.posterior.candidates import commonest
from dcss.result import Fit
from dcss.settings import MEDIUM_K, MEDIUM_K_DEFAULTS
from dcss.training.checkpoint import Checkpoint
from dcss.training.loop import no_progress
from dcss.training.network import Network
from dcss.training.trainer import Record, Trainer

# The encoder is trained already, and the targets are to be learned as they are.
SHORTER = {"phase1_epochs": 8, "phase2_epochs": 2, "t1": 2, "t2": 2, "guard": False}
GUIDED = {"mnet_start": "memberships", "phase1_steps": "joint", "lr_schedule": "trapezoid", "balance": 0.5}
BATCHES = (16, 40)  # in an epoch; more clusters take more
SLIVER = 0.2  # a cluster's part with less of a finer group is no group of its own


def _evidence(
    fit: Fit, answers: Answers, homes: np.ndarray, numbers: np.ndarray
) -> tuple[Evidence, np.ndarray]:
    """Also each unit's number."""
    device, rows = fit.items.u.device, fit.training.rows
    kept, units = np.unique(numbers[homes], return_inverse=True)
    graph = NeighbourGraph(fit.training.neighbours.to(device))
    labels = torch.from_numpy(units).to(device)
    exact = smooth = one_hot(labels, len(kept)).float()
    # A point on a new border holds items of both sides, which their neighbours tell apart.
    for _ in range(ROUNDS):
        smooth = smooth.lerp(graph.average(smooth), 1 - len(numbers) / len(homes))
    is_moved = torch.from_numpy(numbers[homes] != fit.assignments.labels[rows]).float().to(device)[:, None]
    memberships = torch.where(is_moved + graph.average(is_moved) > 0.2, smooth, exact)
    if (2 * memberships.argmax(1).bincount(minlength=len(kept)) < exact.sum(0)).any():
        memberships = exact  # smoothing must not wear a small cluster away

    ends = fit.items.rows_of(id_ for pair in answers.same + answers.different for id_ in pair).reshape(-1, 2)
    are_same = np.arange(len(ends)) < len(answers.same)
    places = np.searchsorted(rows, ends).clip(max=len(rows) - 1)
    # An answer that the posterior does not believe holds for its own items, but is not to bend the network.
    usable = (rows[places] == ends).all(1) & ((units[places[:, 0]] == units[places[:, 1]]) == are_same)
    parts = (*places[usable].T, are_same[usable].astype(np.float32))
    given = Pairs(*(torch.from_numpy(part).to(device) for part in parts)) if usable.any() else None
    return Evidence(labels, torch.eye(len(kept), device=device), memberships, graph, given), kept


def _renested(old: np.ndarray, main: int, labels: np.ndarray) -> tuple[np.ndarray, int, np.ndarray]:
    """The earlier levels, bent to nest around these clusters; the main one; and the items that count."""
    levels, is_kept = [labels], np.ones(len(labels), bool)
    for level in old[main + 1 :]:
        _, cells, sizes = np.unique(levels[-1] * (level.max() + 1) + level, False, True, True)
        largest = commonest(levels[-1], cells)[levels[-1]]
        is_whole = (sizes[cells] >= SLIVER * np.bincount(level)[level]) | (cells == largest)
        finer = np.unique(np.where(is_whole, cells, largest), return_inverse=True)[1]
        if finer.max() > 1.3 * levels[-1].max():
            levels, is_kept = [*levels, finer], is_kept & is_whole
    count = len(levels)
    for level in old[:main][::-1]:
        coarser = np.unique(commonest(levels[0], level), return_inverse=True)[1]
        if 0 < 1.3 * coarser.max() < levels[0].max():
            levels.insert(0, coarser[levels[0]])
    # Every leaf needs an item.
    is_kept |= ~np.isin(levels[-1], levels[-1][is_kept])
    return np.stack(levels), len(levels) - count, is_kept


def _tree(fit: Fit, items: Encoded, units: Tensor) -> Tree:
    rows, device = fit.training.rows, units.device
    levels, main, is_kept = _renested(
        fit.assignments.levels[:, rows], fit.model.tree.main, units.cpu().numpy()
    )
    view = items.view(torch.from_numpy(rows[is_kept]).to(device))
    return Tree.of_levels(torch.from_numpy(levels[:, is_kept]).to(device), main, view)


def _settled(fit: Fit, trained: np.ndarray) -> np.ndarray:
    """The training items keep their targets, and the others their cluster if that has not changed."""
    rows, before = fit.training.rows, fit.assignments.labels
    is_changed = trained != before[rows]
    changed = np.bincount(before[rows], is_changed, before.max() + 1) > 0
    numbers = np.where(changed[before] | ~fit.model.leaves(fit.items)[1].cpu().numpy(), -1, before)
    numbers[rows] = trained
    return numbers


def retrained(
    fit: Fit, answers: Answers, homes: np.ndarray, numbers: np.ndarray, support: np.ndarray | None
) -> Fit:
    """`numbers` has each point's cluster, `homes` each training item's point, and `support` its votes."""
    model, training, device = fit.model.copy(), fit.training, fit.items.u.device
    rows = torch.from_numpy(training.rows).to(device)
    evidence, kept = _evidence(fit, answers, homes, numbers)
    targets = kept[evidence.labels().cpu().numpy()]
    model.answers, items = answers, fit.items
    if (targets != fit.assignments.labels[training.rows]).any():
        m = min(model.settings.m, MEDIUM_K_DEFAULTS["m"]) if len(kept) > MEDIUM_K // 2 else model.settings.m
        model.settings = replace(model.settings, mnet_start="memberships", m=m)
        model.network = Network(copy.deepcopy(model.network.pair), len(kept), model.settings).to(device)
        batches = {"epoch_batches": int(np.clip(len(kept) // 2, *BATCHES))}
        settings = replace(model.settings, **SHORTER, **GUIDED, **batches)  # type: ignore[arg-type]
        trainer = Trainer(
            model.network, items.source, rows, settings, no_progress, Checkpoint(None, []), Record()
        )
        trainer.follow(evidence)
        items = model.encode(items.dataset, items.source)
        model.tree = _tree(fit, items, evidence.labels())
        model.tree.renumber(torch.from_numpy(kept).to(device))
        model.level_names.clear()
    placement.pin_answers(model, items, _settled(fit, targets) if training.is_settled else None)

    votes = None if support is None else torch.from_numpy(support).float().to(device)[:, None]
    model.calibrate(items, rows, None if votes is None else evidence.graph.average(votes)[:, 0])
    if not model.views_input:
        groups = torch.from_numpy(training.candidates.of_item).to(device)
        model.familiarise(items, rows, groups, training.copies.to(device))
    return Fit(model, items, model.assign(items), training)
