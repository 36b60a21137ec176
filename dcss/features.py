"""From a data set to the encoder's source, and to the vectors that are partitioned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from dcss.contracts import Context, Plan, Source, TensorSource, as_source
from dcss.errors import InputError
from dcss.partition.geometry import equal_rows
from dcss.partition.sampling import covering_sample
from dcss.settings import Settings
from dcss.steps import fit_steps
from dcss.training import distributed

ITEMS_PER_CLUSTER = 60  # that train, even beyond max_train_items
POOL = 16  # times as many items as train, from which those are chosen where not all can be held


@dataclass
class Featurised:
    source: Source  # of all the items
    rows: Tensor  # the items that train
    guide: Tensor  # their vectors
    views: Sequence[Tensor]
    distinct: int  # how many of them differ
    copies: Tensor  # how many items are equal to each
    notes: list[str]


def featurise(
    plan: Plan, items: Any, fewest_clusters: int, settings: Settings, context: Context
) -> Featurised:
    notes: list[str] = []
    source = vectors = as_source(fit_steps(plan.features, items, context, notes)).to(context.device)
    if plan.guide:
        vectors = as_source(fit_steps(plan.guide, items, context, notes)).to(context.device)
    most = max(settings.max_train_items or len(source), ITEMS_PER_CLUSTER * fewest_clusters)
    pool, guide = _pool(vectors, POOL * most, context.device)

    distinct, copies = equal_rows(guide)
    if len(distinct) < max(fewest_clusters, 2):
        raise InputError(
            f"Only {len(distinct):,} of the {len(guide):,} items are distinct, "
            f"which is too few to form {fewest_clusters:,} clusters."
        )
    # Copies would be one another's only neighbours, so where neighbours count just one of them trains.
    is_thinned = settings.neighbours and not plan.keeps_copies
    rows = distinct if is_thinned else torch.arange(len(guide), device=guide.device)
    if (left_out := plan.left_out()) is not None:
        kept = rows[~torch.from_numpy(left_out).to(rows.device)[pool[rows]]]
        rows = kept if len(kept) >= 2 * fewest_clusters else rows
    if len(rows) > most:
        rows = distributed.agreed_tensor(covering_sample(guide, rows, most))
    if len(rows) < len(source):
        notes.append(f"Trained on {len(rows):,} items, then assigned all {len(source):,}.")
    guide = guide[rows]
    views = plan.views(guide)
    # Heaps of copies would make any clusters look clean, so they are judged as the first view parts them.
    guide = views[0] if plan.keeps_copies else guide
    n_distinct = min(len(distinct), len(rows))
    return Featurised(source, pool[rows], guide, views, n_distinct, copies[rows], list(dict.fromkeys(notes)))


def _pool(vectors: Source, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The rows from which the training items are chosen, and their vectors: all, if they are held anyway."""
    if isinstance(vectors, TensorSource):
        return torch.arange(len(vectors), device=device), vectors.values.flatten(1).float()
    if "shape" not in vectors.description:
        raise TypeError("A plan whose source does not give vectors needs a guide.")
    rows = distributed.agreed_tensor(torch.randperm(len(vectors))[:size].sort().values.to(device))
    return rows, vectors.take(rows).flatten(1).float()
