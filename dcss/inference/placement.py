"""Placing the items that the user has spoken of, so that every answer holds."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from dcss.inference.answers import Answers, Node
from dcss.inference.encoded import Encoded
from dcss.inference.model import Model
from dcss.inference.pins import Pins
from dcss.training.network import over_items

DOUBT = -10.0  # the lowest log q that counts, so that one item cannot outvote its whole group


def placed(answers: Answers, log_q: np.ndarray) -> np.ndarray:
    """A number for each of `answers.items()`. The surest groups choose first, and a group that may join no
    cluster gets a new number."""
    groups, members, rivals = answers.groups(), defaultdict(list), defaultdict(list)
    for row, id_ in enumerate(answers.items()):
        members[groups.of(id_)].append(row)
    for first, second in answers.different:
        rivals[groups.of(first)].append(groups.of(second))
        rivals[groups.of(second)].append(groups.of(first))
    chosen: dict[Node, int] = {groups.of(number): number for number in answers.labels.values()}
    scores = {group: log_q[rows].clip(DOUBT).sum(0) for group, rows in members.items() if group not in chosen}
    numbers = np.flatnonzero(np.isfinite(log_q).any(0))
    spare = max([log_q.shape[1] - 1, *chosen.values()]) + 1
    for group in sorted(scores, key=lambda group: (-len(members[group]), -scores[group].max())):
        barred = {chosen.get(rival) for rival in rivals[group]}
        options = numbers[np.argsort(-scores[group][numbers], kind="stable")].tolist()
        chosen[group] = next(n for n in [*options, *range(spare, spare + len(barred) + 1)] if n not in barred)
    found = np.zeros(len(log_q), int)
    for group, rows in members.items():
        found[rows] = chosen[group]
    return found


@torch.no_grad()
def pin(model: Model, items: Encoded, rows: Tensor, numbers: Tensor) -> None:
    """Just these items, each to its best leaf of that cluster. A cluster that the model lacks gets a leaf."""
    tree, view = model.tree, items.view(rows)
    for number in sorted(set(numbers.tolist()) - set(model.numbers)):
        ancestors = tree.ancestors.amax(1, keepdim=True) + 1
        ancestors[tree.main] = number
        tree.add_leaves(view[numbers == number].mean(0, keepdim=True), tree.units.new_tensor([-1]), ancestors)

    def best(places: Tensor) -> list[Tensor]:
        scores = tree.leaf_scores(model.network.log_q(items.u[rows[places]]), view[places])
        return [tree.best_leaves(scores.nan_to_num(), numbers[places])]

    model.pin(items, rows, over_items(best, torch.arange(len(rows), device=rows.device))[0])


def pin_answers(model: Model, items: Encoded, settled: np.ndarray | None = None) -> None:
    """`settled` has a cluster for any other item that is to be pinned, and -1 for the rest."""
    numbers = np.full(len(items.u), -1) if settled is None else settled.copy()
    model.pins, device = Pins().to(items.u.device), items.u.device
    if len(rows := items.rows_of(model.answers.items())):
        log_q = model.log_q(items, torch.from_numpy(rows).to(device)).cpu().numpy()
        log_q = np.pad(
            log_q, ((0, 0), (0, max(0, numbers.max() + 1 - log_q.shape[1]))), constant_values=-np.inf
        )
        log_q[np.flatnonzero(numbers[rows] >= 0), numbers[rows][numbers[rows] >= 0]] = 1
        numbers[rows] = placed(model.answers, log_q)
    if len(rows := np.flatnonzero(numbers >= 0)):
        pin(model, items, torch.from_numpy(rows).to(device), torch.from_numpy(numbers[rows]).to(device))
