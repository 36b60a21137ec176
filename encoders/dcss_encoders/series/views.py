"""The ways in which series can differ: by pattern, by spectrum, and by outline and level."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dcss.contracts import Features
from dcss.steps import Branches
from dcss_encoders.pca import Pca
from dcss_encoders.series.components import PatternComponents
from dcss_encoders.series.convolutions import RandomConvolutions
from dcss_encoders.series.fill import LowRankFill
from dcss_encoders.series.summaries import Differences, Outline, Spectrum

PATTERNS, CHANGES, SPECTRUM, OUTLINE = 1.7, 1.0, 0.4, 0.4  # the parts' weights
DATED_OUTLINE = 1.2  # by the calendar, when something happens matters as much as what does


class SeriesViews:
    """`periods` are the steps of a day, a week or a year, and None for series that have no dates."""

    def __init__(self, channels: int, periods: Sequence[float] | None) -> None:
        def filled(step: Features) -> list[Features]:
            return [step, LowRankFill()] if channels > 1 else [step]

        self.is_dated, self.components = periods is not None, (PatternComponents(), PatternComponents())
        chains = [
            [*filled(RandomConvolutions(masks=channels > 1)), self.components[0]],
            [Differences(), *filled(RandomConvolutions(masks=channels > 1)), self.components[1]],
            [*filled(Spectrum()), Pca(16, whitening=0.3)],
            [*filled(Outline(list(periods or ()))), Pca(24, whitening=0 if self.is_dated else 0.3)],
        ]
        self.step = Branches(
            chains, [PATTERNS, CHANGES, SPECTRUM, DATED_OUTLINE if self.is_dated else OUTLINE]
        )

    def __call__(self, vectors: Tensor) -> list[Tensor]:
        """Everything; what happens, whenever it does; and when it does."""
        patterns, changes, spectrum, outline = vectors.split(self.step.widths, 1)
        _, how_often, where = self.components[0].views(patterns)
        what = torch.cat([how_often, self.components[1].views(changes)[1], spectrum], 1)
        when = torch.cat([where, outline], 1)
        return [vectors, when, outline, what] if self.is_dated else [vectors, what, when]
