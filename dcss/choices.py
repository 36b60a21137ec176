"""What a user asks of a fit, before the data has been seen."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from dcss import registry
from dcss.contracts import Recipe, WithSideTable
from dcss.errors import InputError
from dcss.inference.model import Model

MOST_CLUSTERS = 2000
AUTO = (2, MOST_CLUSTERS)
Clusters = int | str | tuple[int, int]


@dataclass(frozen=True)
class Choices:
    clusters: Clusters | None = None  # as an earlier model has them, or else "auto"
    recipe: str | None = None
    encoder: str | None = None
    features: str | None = None
    preset: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    device: str = "auto"

    def span(self) -> tuple[int, int]:
        """The fewest and the most clusters."""
        asked: Any = "auto" if self.clusters is None else self.clusters
        if isinstance(asked, str) and re.fullmatch(r"\d+(:\d+)?", asked):
            asked = list(map(int, asked.split(":")))
        ends = AUTO if asked == "auto" else asked if isinstance(asked, tuple | list) else [asked]
        if not (
            0 < len(ends) < 3
            and all(isinstance(end, Integral) for end in ends)
            and 1 <= ends[0] <= ends[-1] <= MOST_CLUSTERS
        ):
            raise InputError(
                f"The number of clusters must be a whole number from 1 up to {MOST_CLUSTERS:,}, auto, "
                f"or a range such as 5:20, not {self.clusters!r}."
            )
        return int(min(max(2, ends[0]), ends[-1])), int(ends[-1])

    def following(self, model: Model) -> "Choices":
        """What was left open is as in an earlier model."""
        earlier = choices_of(model)
        same_parts = self.encoder in (None, earlier.encoder) and self.preset in ("default", earlier.preset)
        return replace(
            self,
            recipe=self.recipe or earlier.recipe,
            encoder=self.encoder or earlier.encoder,
            features=self.features or earlier.features,
            preset=earlier.preset if self.preset == "default" else self.preset,
            settings={**(earlier.settings if same_parts else asdict(model.recipe)), **self.settings},
        )


def choices_of(model: Model) -> Choices:
    options = {f"encoder.{key}": value for key, value in asdict(model.encoder_options).items()}
    request, recipe = model.request, registry.name_of("recipe", type(model.recipe))
    settings = asdict(model.settings) | asdict(model.recipe) | options
    return Choices(model.n_clusters, recipe, request.encoder, request.features, request.preset, settings)


def choose_recipe(name: str | None, data: Any, settings: Mapping[str, Any]) -> tuple[type[Recipe], Any]:
    """The named recipe, or the one that suits the data or alone has one of the settings; and its input."""
    if isinstance(data, str | os.PathLike):
        data = Path(data)
        data.stat()
    recipes = {name: registry.get("recipe", name) for name in ([name] if name else registry.names("recipe"))}
    openers = {recipe.opener for recipe in recipes.values()} - {None}
    inputs = {None: data} | {opener: registry.get("reader", opener)(data, settings) for opener in openers}
    if name and isinstance(data, WithSideTable) and not recipes[name].takes_side_table:
        raise InputError(f"The recipe {name} takes no second table.")
    suited = [key for key, recipe in recipes.items() if name or recipe.recognises(inputs[recipe.opener])]
    if isinstance(data, tuple):
        suited = [key for key in suited if recipes[key].takes_side_table] or suited
    owners = [[key for key in recipes if setting in recipes[key].names()] for setting in settings]
    implied = sorted({found[0] for found in owners if len(found) == 1})
    suited = [key for key in suited if not recipes[key].is_fallback] or implied or suited
    if len(suited) != 1:
        what = data if isinstance(data, Path) else "the input"
        names = ", ".join(suited or recipes)
        raise InputError(f"Cannot tell what kind of data {what} holds. Name one with --recipe: {names}.")
    return recipes[suited[0]], inputs[recipes[suited[0]].opener]
