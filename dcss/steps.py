"""Running feature steps, in a chain or in several side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dcss.contracts import Context, Features
from dcss.training import cores, distributed


def fit_steps(steps: Sequence[Features], items: Any, context: Context, notes: list[str]) -> Any:
    for step in steps:
        if isinstance(step, Branches):
            items = step.fit_transform(items, context, notes)
            continue
        with cores.threads(step.is_light):
            notes.extend(step.fit(items, context))
        vars(step).update(distributed.agreed(vars(step)))
        items = run_steps([step], items, context)
    return items


def run_steps(steps: Sequence[Features], items: Any, context: Context) -> Any:
    for step in steps:
        with cores.threads(step.is_light):
            items = step.transform(items, context)
    return items


@dataclass
class Branches(Features):
    """Runs several chains of steps on the same items, and joins their vectors."""

    extracts = True

    chains: list[list[Features]] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)  # each part's root mean square distance from its mean
    factors: list[float] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)

    def fit(self, items: Any, context: Context) -> list[str]:
        notes: list[str] = []
        self.fit_transform(items, context, notes)
        return notes

    def fit_transform(self, items: Any, context: Context, notes: list[str]) -> np.ndarray:
        parts = [np.asarray(fit_steps(chain, items, context, notes)) for chain in self.chains]
        spreads = [float(np.sqrt(part.var(0, dtype=np.float64).sum())) for part in parts]
        # A part that does not vary would be nothing but rounding.
        factors = [
            weight / spread if spread > 1e-6 else 0
            for weight, spread in zip(self.weights, spreads, strict=True)
        ]
        self.factors, self.widths = distributed.agreed(factors), [part.shape[1] for part in parts]
        return self._joined(parts)

    def transform(self, items: Any, context: Context) -> np.ndarray:
        return self._joined([np.asarray(run_steps(chain, items, context)) for chain in self.chains])

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.hstack(
            [np.float32(factor) * part for factor, part in zip(self.factors, parts, strict=True)]
        )
