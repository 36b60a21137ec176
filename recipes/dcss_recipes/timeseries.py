"""Sensor, meter and transaction series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dcss.contracts import Dataset, Description, Features, Plan, Preview, Recipe, Request
from dcss.errors import unknown_name
from dcss_datasets.files import arrays
from dcss_datasets.series.calendar import periods_of
from dcss_datasets.series.items import Accounts, Channels, Series, SeriesOptions
from dcss_datasets.series.reader import read_series
from dcss_datasets.tables.table import Table, is_pair, open_tables
from dcss_encoders import views
from dcss_encoders.pca import Pca
from dcss_encoders.series.components import PatternComponents
from dcss_encoders.series.convolutions import RandomConvolutions
from dcss_encoders.series.source import Resampled, SeriesScale
from dcss_encoders.series.views import SeriesViews
from dcss_encoders.tables.mixed import Mixed
from dcss_recipes.profiles import describe_series

FEATURES = ("convolutions", "resampled")
MOST_STEPS = 1024  # of a typical series; longer ones are averaged down


@dataclass(frozen=True)
class TimeSeries(SeriesOptions, Recipe):
    """Time series: wide and long tables, logs of events, a folder of files, UCR .tsv, .ts, and arrays."""

    opener = "tables"
    most_shown = 10_000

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
        series: Series = dataset.items
        on_series = request.encoder in ("cnn1d", "gru")
        name = request.features or ("resampled" if on_series and request.preset == "paper" else None)
        if name not in (None, *FEATURES):
            raise unknown_name("features for series:", str(name), FEATURES)
        scaled = [
            Channels(),
            SeriesScale(self.compare, most_steps=MOST_STEPS, caps_glitches=not self.keep_wild),
        ]
        if name == "resampled":
            plan = Plan([*scaled, Resampled(), Pca()], "dense", views=views.of_embeddings)
        elif name == "convolutions":
            components = PatternComponents()
            plan = Plan([*scaled, RandomConvolutions(), components], "dense", views=components.views)
        elif series.activity:
            names = series.activity.names
            mixed = Mixed(names, ["number"] * len(names), [1.0] * len(names), "standard")
            plan = Plan([Accounts(), mixed], "dense", views=mixed.views, keeps_copies=True)
        else:
            factor, periods = (
                -(-int(np.median(list(map(len, series.values)))) // MOST_STEPS),
                periods_of(series),
            )
            shortened = periods and [period / factor for period in periods if period > 2 * factor]
            ways = SeriesViews(series.values[0].shape[1], shortened)
            plan = Plan([*scaled, ways.step], "dense", views=ways)
        if on_series:
            settings = {"pretrain_epochs": 10, "phase1_epochs": 28, "t1": 2, "batch_size": 128}
            return replace(plan, features=scaled, encoder="cnn1d", settings=settings, guide=plan.features)
        return plan

    def describe(self, dataset: Dataset, labels: np.ndarray, typical: list[list[int]]) -> Description:
        return describe_series(dataset, labels, typical)

    def previews(self, dataset: Dataset, rows: list[int]) -> list[Preview]:
        return [Preview(curve=dataset.items.values[row]) for row in rows]

    def outputs(self, dataset: Dataset, kinds: Sequence[str]) -> list[str]:
        return ["profiles.csv", *super().outputs(dataset, kinds)]
