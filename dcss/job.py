"""A fit that is ready to run: its settings have been checked and its data has been read."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from dcss import settings
from dcss.choices import Choices, choose_recipe
from dcss.contracts import Dataset, EncoderPair, Recipe, Request
from dcss.errors import InputError
from dcss.inference.model import Model
from dcss.settings import Settings
from dcss.training import distributed


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    dataset: Dataset
    request: Request
    span: tuple[int, int]  # the fewest and the most clusters
    training: Mapping[str, Any]  # the user's settings
    encoder_values: Mapping[str, Any]
    seed: int
    device: torch.device
    began: float
    # At most one of these two gives clusters to start from, whose numbers the result keeps.
    previous: Model | None = None
    labels: np.ndarray | None = None
    grows: bool = False  # whether clusters may be added to the previous model's
    pair: EncoderPair | None = None  # the user's own, instead of a registered one


def read_job(data: Any, choices: Choices, previous: Model | None = None) -> Job:
    began = time.perf_counter()
    choices = replace(choices, settings=settings.nested(choices.settings))
    choices = choices.following(previous) if previous else choices
    span, device = choices.span(), distributed.own_device(choices.device)
    if not 0 <= choices.seed < 2**63:
        raise InputError(f"The seed must be from 0 to 2^63 − 1, not {choices.seed}.")
    kind, data = choose_recipe(choices.recipe, data, choices.settings)
    for_encoder = [key for key in choices.settings if key.startswith("encoder.")]
    options, training, encoder_values = settings.take(
        choices.settings, kind.names(), Settings.names(), for_encoder
    )
    settings.resolve({}, choices.preset, training)  # refuses bad values before the data is read
    recipe = kind(**options)
    dataset = recipe.read(data, previous.features if previous else ())
    if (size := len(dataset.ids)) < max(span[0], 2):
        raise InputError(f"Too few items (n_samples={size}) to form {span[0]:,} cluster(s).")
    request = Request(choices.preset, choices.encoder, choices.features)
    job = Job(recipe, dataset, request, span, training, encoder_values, choices.seed, device, began, previous)
    return replace(job, grows=previous is not None and choices.clusters == "auto")
