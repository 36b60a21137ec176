"""Sensor, meter and transaction series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import Card, Dataset, Description, Features, Plan, Preview, Recipe, Request, Ribbon
from dcss.errors import unknown_name
from dcss.io.files import csv_bytes
from dcss_datasets.files import arrays
from dcss_datasets.series.items import Channels, Series, SeriesOptions
from dcss_datasets.series.reader import read_series
from dcss_datasets.tables.table import Table, is_pair, open_tables
from dcss_encoders import views
from dcss_encoders.pca import Pca
from dcss_encoders.series.components import PatternComponents
from dcss_encoders.series.convolutions import RandomConvolutions
from dcss_encoders.series.source import Resampled, SeriesScale

FEATURES = ("convolutions", "resampled")
BARS = "▁▂▃▄▅▆▇█"
SHOWN_CHANNELS = 3  # on a card


@dataclass
class Profile(Card):
    band: np.ndarray | None = None  # [3, steps, channels]: low, middle and high


def band(members: list[np.ndarray]) -> np.ndarray:
    """[3, steps, channels]: the 10th, 50th and 90th percentile at each step that half the series reach."""
    members = members[:: max(1, len(members) // 1000)]
    steps = int(np.median([len(values) for values in members]))
    stack = np.full((len(members), steps, members[0].shape[1]), np.nan)
    for row, values in zip(stack, members, strict=True):
        row[: len(values)] = values[:steps]
    # NaN sorts last. This is nanpercentile without its loop over the steps.
    stack.sort(0)
    ranks = np.multiply.outer([0.1, 0.5, 0.9], (~np.isnan(stack)).sum(0).clip(1) - 1)
    return np.take_along_axis(stack, ranks.round().astype(int), 0)


def sparkline(values: np.ndarray) -> str:
    means = np.nan_to_num([part.mean() for part in np.array_split(values, min(24, len(values)))])
    return "".join(BARS[round(7 * height)] for height in (means - means.min()) / (np.ptp(means) or 1))


def profiles(series: Series, cards: list[Profile]) -> bytes:
    """Each cluster's typical series and band, in the original units."""
    rows = []
    for cluster, card in enumerate(cards):
        if card.band is None:
            continue
        example = series.values[card.examples[0]]
        for channel, step in np.ndindex(card.band.shape[2], card.band.shape[1]):
            own = example[step, channel] if step < len(example) else np.nan
            values = (own, *card.band[:, step, channel])
            rows.append(
                (cluster, channel, step, *("" if np.isnan(value) else f"{value:.9g}" for value in values))
            )
    names = ("cluster", "channel", "step", "typical", "low", "median", "high")
    return csv_bytes(dict(zip(names, zip(*rows, strict=True), strict=True)))


@dataclass(frozen=True)
class TimeSeries(SeriesOptions, Recipe):
    """Time series: wide and long tables, a folder of files, UCR .tsv, .ts, arrays and lists of arrays."""

    opener = "tables"

    compare: Literal["level", "shape"] = "level"

    @staticmethod
    def recognises(data: Any) -> bool:
        data = open_tables(data, {})
        if isinstance(data, Table) or (isinstance(data, Path) and data.suffix.lower() not in arrays.SUFFIXES):
            from dcss_datasets.series.files import names_series

            return names_series(data)
        if is_pair(data):
            return False
        return arrays.is_ragged(data) or (arrays.axes_of(data) == 3 and not arrays.holds_bytes(data))

    def read(self, data: Any, fitted: Sequence[Features] = ()) -> Dataset:
        return read_series(data, self, next((step for step in fitted if isinstance(step, Channels)), None))

    def plan(self, dataset: Dataset, request: Request) -> Plan:
        on_series = request.encoder in ("cnn1d", "gru")
        name = request.features or (
            "resampled" if on_series and request.preset == "paper" else "convolutions"
        )
        if name not in FEATURES:
            raise unknown_name("features for series:", name, FEATURES)
        scaled = [Channels(), SeriesScale(self.compare, most_steps=1024)]
        vectors: list[Features] = [*scaled, Resampled(), Pca()]
        ways: Callable[[Any], Sequence[Any]] = views.of_embeddings
        if name == "convolutions":
            components = PatternComponents()
            vectors, ways = [*scaled, RandomConvolutions(), components], components.views
        if on_series:
            settings = {"pretrain_epochs": 10, "phase1_epochs": 28, "t1": 2, "batch_size": 128}
            return Plan(scaled, "cnn1d", {}, settings, vectors, ways)
        return Plan(vectors, "dense", views=ways)

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        """Each cluster's band, and in one line the median of its first channel."""
        series: Series = dataset.items
        cards = [Profile(examples=rows) for rows in typical]
        for cluster in np.unique(labels):
            card = cards[cluster]
            card.band = band([series.values[row] for row in np.flatnonzero(labels == cluster)])
            card.details = [
                Ribbon(lines, f"Channel {channel}: the median and the middle 80%")
                for channel, lines in enumerate(np.moveaxis(card.band, 2, 0)[:SHOWN_CHANNELS])
            ]
            low, median, high = card.band[:, :, 0]
            like = dataset.ids[card.examples[0]]
            card.summary = f"{sparkline(median)}  {low.min():.4g} to {high.max():.4g}, like {like}"
        return Description(list(cards), files={"profiles.csv": profiles(series, cards)})

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        return [Preview(curve=dataset.items.values[row][:, 0]) for row in rows]
