"""What a fit found, for people: plots, and one offline page."""

import html
import os
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dcss import __version__
from dcss.errors import unknown_name
from dcss.inference import trust
from dcss.io.files import publish_file
from dcss.report import maps, plots, sketches
from dcss.result import Fit

MOST_CARDS, LISTED = 200, 12
STAGES = {"start": "u at the first centres", "phase1": "u after phase 1"}


class Report:
    """`cards` describes each cluster, and `structure` is "clear", "some" or "little"."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.cards, self.trust = fit, fit.description.cards, fit.trust
        self.structure, self.verdict = trust.verdict(fit.trust, fit.description.doubts)

    @cached_property
    def _shown(self) -> np.ndarray:
        return maps.shown_sample(self.fit.assignments.labels[self.fit.training.rows])

    @cached_property
    def _plots(self) -> dict[str, plots.Plot]:
        fit, record, shown = self.fit, self.fit.record, self._shown
        rows = fit.training.rows[shown].tolist()
        hints, labels = [html.escape(fit.dataset.ids[row]) for row in rows], fit.assignments.labels[rows]
        found, places = plots.training(record.history), None
        for stage, title in STAGES.items():
            places = maps.neighbour_map(record.u[stage][shown], places)
            found[f"u-{stage}"] = plots.item_map(title, places, record.labels[stage][shown], rows, hints)
        places = maps.neighbour_map(record.u["phase2"][shown], places)
        found["u"] = plots.item_map("u, the latent space, after phase 2", places, labels, rows, hints)
        q = torch.cat(list(fit.model.network.q_blocks(fit.items.u[rows]))).cpu()
        places = maps.membership_map(q, maps.corners(places, labels, len(self.cards)))
        found["q"] = plots.item_map("q, the memberships", places, labels, rows, hints)
        return found | ({"merits": plots.merits(fit.training.merits)} if fit.training.merits else {})

    def plot_names(self) -> list[str]:
        return list(self._plots)

    def plot(self, name: str = "u") -> Any:
        """A Plotly figure."""
        from plotly.graph_objects import Figure

        if name not in self._plots:
            raise unknown_name("plot", name, self._plots)
        return Figure(self._plots[name])

    def save(self, path: str | os.PathLike[str]) -> None:
        publish_file(Path(path), self.html().encode())

    def html(self) -> str:
        import jinja2

        fit, found = self.fit, self.fit.assignments
        doubtful = np.argsort(found.confidence, kind="stable")[:LISTED].tolist()
        unusual = np.argsort(-found.outlier, kind="stable")[:LISTED].tolist()
        examples = [row for card in self.cards[:MOST_CARDS] for row in card.examples]
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__name__, "."), autoescape=True, undefined=jinja2.StrictUndefined
        )
        page = environment.get_template("page.html").render(
            report=self,
            fit=fit,
            version=__version__,
            clusters=self._clusters(),
            items=self._items([*fit.training.rows[self._shown].tolist(), *examples, *doubtful, *unusual]),
            doubtful=doubtful,
            unusual=unusual,
            plots=self._plots,
            plotly=(files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8"),
        )
        return page.encode(errors="replace").decode()

    def _items(self, rows: list[int]) -> dict[int, dict[str, Any]]:
        rows, dataset, found = sorted(set(rows)), self.fit.dataset, self.fit.assignments
        return {
            row: {
                "id": dataset.ids[row],
                "cluster": int(found.labels[row]),
                "confidence": round(float(found.confidence[row]), 2),
                "runner_up": int(found.runner_up[row]),
                "outlier": round(float(found.outlier[row]), 1),
                **sketches.of_item(preview),
            }
            for row, preview in zip(rows, self.fit.model.recipe.previews(dataset, rows), strict=True)
        }

    def _clusters(self) -> list[dict[str, Any]]:
        found = self.fit.assignments
        sizes = np.bincount(found.labels, minlength=len(self.cards))
        confidence = np.bincount(found.labels, found.confidence, len(sizes)) / sizes.clip(1)
        return [
            {
                "number": number,
                "card": card,
                "colour": plots.colour(number),
                "size": sizes[number],
                "share": sizes[number] / sizes.sum(),
                "confidence": confidence[number],
                "details": list(map(sketches.of_detail, card.details)),
            }
            for number, card in enumerate(self.cards[:MOST_CARDS])
            if sizes[number]
        ]
