"""Merges, splits, names and levels. They change the tree and no other cluster, and train nothing."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import torch

from dcss.errors import InputError
from dcss.inference import placement
from dcss.inference.answers import Groups
from dcss.inference.model import Model
from dcss.partition.geometry import distinct_rows, nearest_rows
from dcss.partition.judge import Priors
from dcss.partition.linkage import by_size
from dcss.partition.neighbours import NeighbourGraph
from dcss.partition.survey import survey
from dcss.posterior.candidates import commonest
from dcss.result import Fit
from dcss.settings import Settings
from dcss.steering.lessons import anchors_of, plain_name

MOSTLY = 0.8  # of a finer group, for all of it to go to one part


def _edited(fit: Fit, model: Model, shaped: list[int]) -> Fit:
    """The answers follow the edit, which is the user's later word."""
    items, ids = fit.items, [*model.answers.items(), *model.answers.anchors]
    model.calibrate(items, torch.from_numpy(fit.training.rows).to(items.u.device), None)
    assignments = model.assign(items)
    labels = assignments.labels
    answers = model.answers.following(dict(zip(ids, labels[items.rows_of(ids)].tolist(), strict=True)))
    model.answers = replace(answers, anchors=anchors_of(fit, labels, shaped, answers))
    return Fit(model, items, assignments, fit.training)


def merged(fit: Fit, numbers: list[int]) -> Fit:
    """Into the first, which takes the first name that the user chose for any of them."""
    model = fit.model.copy()
    model.tree.merge(numbers)
    names = model.names
    chosen = [names.text[number] for number in numbers if number in names.chosen]
    for number in numbers:
        names.text.pop(number, None)
        names.chosen.discard(number)
    if chosen:
        names.text[numbers[0]] = chosen[0]
        names.chosen.add(numbers[0])
    return _edited(fit, model, numbers[:1])


def _parts(fit: Fit, places: np.ndarray, count: int) -> np.ndarray:
    """The vote on these training items alone, with the largest part first."""
    view, levels = fit.training.guide[places], fit.assignments.levels[:, fit.training.rows[places]]
    graph = NeighbourGraph.of(view, Settings.neighbours)
    parts = survey([view], graph, count, count, Priors()).evidence(graph.narrowed(count)).labels().numpy()
    if fit.model.tree.main + 1 < len(levels):
        finer = levels[fit.model.tree.main + 1]
        overlap = np.bincount(finer * count + parts, minlength=(finer.max() + 1) * count).reshape(-1, count)
        snapped = np.where(
            (overlap.max(1) >= MOSTLY * overlap.sum(1))[finer], overlap.argmax(1)[finer], parts
        )
        parts = snapped if len(set(snapped)) == count else parts
    return by_size(parts)


def split(fit: Fit, number: int, count: int) -> Fit:
    model, items, device = fit.model.copy(), fit.items, fit.items.u.device
    places = np.flatnonzero(fit.assignments.labels[fit.training.rows] == number)
    if not isinstance(count, Integral) or count < 2:
        raise InputError(f"A split needs at least 2 parts, not {count!r}.")
    if len(places) < count or len(distinct_rows(fit.training.guide[places])) < count:
        raise InputError(f"There are too few different items in {model.title(number)} for {count} parts.")
    rows = torch.from_numpy(fit.training.rows[places]).to(device)
    parts, (leaves, are_pinned) = _parts(fit, places, count), model.leaves(items)
    numbers = np.array([number, *range(model.n_numbers, model.n_numbers + count - 1)])

    clusters = torch.from_numpy(numbers[parts]).to(device)
    new_leaves = model.tree.split(leaves[rows], clusters, items.view(rows))[leaves]

    if len(pinned := are_pinned.nonzero()[:, 0]):
        if len(moving := pinned[new_leaves[pinned] < 0]):
            targets = _parts_of_pinned(fit, model, moving, rows, numbers[parts])
            placement.pin(model, items, moving, targets)
            new_leaves[moving] = model.look(items, moving).leaves
        model.pin(items, pinned, new_leaves[pinned])
    if number not in model.names.chosen:
        model.names.text.pop(number, None)
    return _edited(fit, model, numbers.tolist())


def _parts_of_pinned(
    fit: Fit, model: Model, moving: torch.Tensor, rows: torch.Tensor, parts: np.ndarray
) -> torch.Tensor:
    """Each goes with the nearest training item, and those that must be together with most of their group."""
    targets = parts[nearest_rows(fit.items.view(moving), fit.items.view(rows)).cpu().numpy()]
    groups = Groups(model.answers.same)
    owners = np.unique(
        [str(groups.of(fit.dataset.ids[row])) for row in moving.tolist()], return_inverse=True
    )[1]
    return torch.from_numpy(commonest(owners, targets)[owners]).to(moving.device)


def renamed(fit: Fit, number: int, name: str) -> Fit:
    name, model = plain_name(name), fit.model.copy()
    taken = [other for other, text in model.names.text.items() if text.casefold() == name.casefold()]
    if others := set(taken).intersection(model.numbers) - {number}:
        raise InputError(
            f"Cluster {others.pop()} is called {name!r} already. Merge the two, or choose another name."
        )
    model.names.text[number] = name
    model.names.chosen.add(number)
    return Fit(model, fit.items, replace(fit.assignments, names=model.names.text), fit.training)


def at_level(fit: Fit, depth: int) -> Fit:
    model = fit.model.copy()
    model.tree.main = depth
    model.answers = replace(model.answers, anchors={}, scale=model.n_clusters)
    return _edited(fit, model, [])
