"""Asking questions, and learning new clusters from the answers."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch

from dcss.inference.answers import Answers, Node, Pair
from dcss.inference.model import Names
from dcss.partition.geometry import cluster_means, nearest_rows, squared_distances
from dcss.posterior import consensus
from dcss.posterior.candidates import commonest
from dcss.posterior.hints import Hints
from dcss.posterior.questions import best_pairs
from dcss.result import Fit
from dcss.steering.lessons import Lesson
from dcss.steering.retraining import retrained

LOYALTY, LOYALTY_TO_A_CHOICE = (
    0.15,
    0.4,
)  # the prior of the fit's own clusters; where the user chose their number
FULL_SAY = 25  # answers; with fewer, the fit's own clusters count for more
SAME_CLUSTER = 0.8  # the overlap (Jaccard's) from which a cluster keeps a name that the user did not choose


def _points(fit: Fit, ids: Iterable[str]) -> np.ndarray:
    """An item that did not train counts as the training item nearest to it."""
    rows, trained = fit.items.rows_of(ids), fit.training.rows
    places = np.searchsorted(trained, rows).clip(max=len(trained) - 1)
    if (is_other := trained[places] != rows).any():
        others, known = (
            fit.items.view(torch.from_numpy(part).to(fit.items.u.device))
            for part in (rows[is_other], trained)
        )
        places[is_other] = nearest_rows(others, known).cpu().numpy()
    return fit.training.candidates.of_item[places]


def _hints(fit: Fit, answers: Answers) -> tuple[Hints, list[int]]:
    """Also the number of each class."""
    ends = _points(fit, (id_ for pair in answers.same + answers.different for id_ in pair)).reshape(-1, 2)
    are_same, differ = np.arange(len(ends)) < len(answers.same), ends[:, 0] != ends[:, 1]
    labels = answers.anchors | answers.labels
    numbers = sorted(set(labels.values()))
    examples = np.zeros((len(fit.training.candidates.medoids), len(numbers)), np.float32)
    np.add.at(examples, (_points(fit, labels), np.searchsorted(numbers, list(labels.values()))), 1)
    are_sampled = ~np.isin(numbers, list(answers.anchors.values()))
    return Hints(ends[differ, 0], ends[differ, 1], are_same[differ], examples, are_sampled), numbers


def _draws(fit: Fit, answers: Answers, hints: Hints, count: int, rng: np.random.Generator) -> np.ndarray:
    """As if there were `count` answers."""
    candidates, scale = fit.training.candidates, answers.scale
    sizes = np.array([len(set(level)) for level in candidates.fitted.tolist()])
    fitted = candidates.fitted[abs(np.log(sizes / scale)).argmin() if scale else int(candidates.main)]
    loyalty = 1 - (1 - (LOYALTY_TO_A_CHOICE if scale else LOYALTY)) * min(1, count / FULL_SAY)
    return consensus.draws(candidates, fitted, loyalty, hints, rng)


def questions(fit: Fit, count: int, skipped: Iterable[Iterable[str]]) -> list[Pair]:
    """No answers to them can contradict one another or the earlier ones."""
    answers, candidates = fit.model.answers, fit.training.candidates
    if len(candidates.medoids) < 2:
        return []
    ids = [fit.dataset.ids[row] for row in fit.training.rows[candidates.medoids].tolist()]
    groups, barred = answers.groups(), set(map(frozenset, skipped))
    numbers = set(answers.labels.values())

    def admit(first: int, second: int) -> bool:
        """The groups join all that the answers may yet join."""
        ends: set[Node] = {groups.of(ids[first]), groups.of(ids[second])}
        if (
            len(ends) < 2
            or frozenset((ids[first], ids[second])) in barred
            or ends <= set(map(groups.of, numbers))
        ):
            return False
        if any({groups.of(a), groups.of(b)} == ends for a, b in answers.different):
            return False
        groups.join(*ends)
        return True

    rng = np.random.default_rng([fit.training.seed, len(answers)])
    partitions = _draws(fit, answers, _hints(fit, answers)[0], FULL_SAY, rng)
    return [
        (ids[first], ids[second]) for first, second in best_pairs(candidates, partitions, count, admit, rng)
    ]


def _numbered(
    fit: Fit, found: np.ndarray, current: np.ndarray, classes: list[int], lesson: Lesson
) -> np.ndarray:
    """Each found cluster's number: its class's, that of the cluster which it mostly was, or a new one."""
    from scipy.optimize import linear_sum_assignment

    width, count = fit.model.n_numbers, max(found.max() + 1, len(classes))
    numbers = np.full(count, -1)
    numbers[: len(classes)] = [-1 if number in lesson.new_names else number for number in classes]
    overlaps = np.bincount(found * width + current, fit.training.candidates.sizes, count * width).reshape(
        count, -1
    )
    sizes = overlaps.sum(1)
    overlaps[numbers >= 0], overlaps[:, numbers[numbers >= 0]] = 0, 0
    for cluster, number in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
        if 4 * overlaps[cluster, number] > sizes[cluster]:
            numbers[cluster] = number
    is_new = (numbers < 0) & ((sizes > 0) | (np.arange(count) < len(classes)))
    numbers[is_new] = width + np.argsort(-sizes[is_new], kind="stable").argsort()
    return numbers


def _homes(fit: Fit, labels: np.ndarray, current: np.ndarray) -> np.ndarray:
    """Each training item's point; or, if a border parts them, the nearest one on the item's side."""
    homes, guide = fit.training.candidates.of_item.copy(), fit.training.guide
    strays = np.flatnonzero((current[homes] != labels) & np.isin(labels, current))
    means = cluster_means(guide, torch.from_numpy(homes), len(current))[0]
    distances = squared_distances(guide[strays], means).numpy()
    homes[strays] = np.where(current == labels[strays, None], distances, np.inf).argmin(1)
    return homes


def _names(before: Fit, after: np.ndarray, chosen: dict[int, str]) -> Names:
    names, labels = before.model.names, before.assignments.labels
    found = Names(dict(chosen), set(chosen))
    for number, name in names.text.items():
        was, now = labels == number, after == number
        is_kept = now.any() and (
            number in names.chosen or (was & now).sum() >= SAME_CLUSTER * (was | now).sum()
        )
        if is_kept and number not in chosen:
            found.text[number] = name
            found.chosen |= {number} & names.chosen
    return found


def taught(fit: Fit, lesson: Lesson) -> Fit:
    answers, candidates = lesson.answers, fit.training.candidates
    labels = fit.assignments.labels[fit.training.rows]
    current = commonest(candidates.of_item, labels)
    hints, classes = _hints(fit, answers)
    # As everywhere in the posterior, the classes have the first numbers.
    order = np.array([*classes, *sorted(set(current.tolist()) - set(classes))])
    found = consensus.corrected(candidates, order.argsort()[np.searchsorted(np.sort(order), current)], hints)
    support = None
    if lesson.has_pairs or lesson.new_names:
        rng = np.random.default_rng([fit.training.seed, len(answers)])
        count = len(answers) if lesson.has_pairs else FULL_SAY
        draws = consensus.Consensus(candidates, _draws(fit, answers, hints, count, rng), hints)
        chosen = draws.choose(None if lesson.new_names else found)
        if lesson.has_pairs:
            found, support = chosen, draws.support(chosen)[candidates.of_item]
        else:  # new names take their items, and leave the others where they are
            named = np.searchsorted(classes, list(lesson.new_names))
            found = np.where(np.isin(chosen, named), chosen, found)
    numbers = _numbered(fit, found, current, classes, lesson)
    renumbered = dict(zip(classes, numbers.tolist(), strict=False))
    answers = replace(answers, labels={id_: renumbered[number] for id_, number in answers.labels.items()})

    homes = _homes(fit, labels, current)
    result = retrained(fit, answers, homes, numbers[found], support)
    new_names = {renumbered[number]: name for number, name in lesson.new_names.items()}
    model = result.model
    model.level_names[model.tree.main] = _names(fit, result.assignments.labels, new_names)
    result.assignments.names = model.names.text
    return result
