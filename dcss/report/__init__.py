"""What a fit found, for people: plots, and one page. The page's own code is in the folder `page`."""

import base64
import html
import json
import os
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch

from dcss.errors import unknown_name
from dcss.inference import trust
from dcss.io.files import publish_file
from dcss.report import maps, plots
from dcss.report.clusters import shown_result
from dcss.report.items import shown_items
from dcss.result import Fit
from dcss.training import cores

STAGES = {"start": "u at the first centres", "phase1": "u after phase 1"}
METHOD_POINTS = 800  # items in each of the method's maps
NOTEBOOK_ROWS = 30
SCRIPT_URL = "data:text/javascript;base64,"  # so that the one file can hold modules


def json_text(content: Any) -> str:
    """It can stand within a script element."""
    text = json.dumps(
        content, separators=(",", ":"), ensure_ascii=False, default=lambda value: value.tolist()
    )
    return text.replace("<", "\\u003c").encode(errors="replace").decode()


class Report:
    """`cards` describes each cluster, and `structure` is "clear", "some" or "little"."""

    def __init__(self, fit: Fit, changes: Sequence[str] = ()) -> None:
        self.changes = list(changes)
        self.fit, self.cards, self.trust = fit, fit.description.cards, fit.trust
        self.title = f"{len(fit.levels[fit.model.tree.main]):,} clusters in {fit.dataset.summary}"
        self.structure, self.verdict = trust.verdict(fit.trust, fit.description.doubts)

    @cached_property
    def _plots(self) -> dict[str, plots.Plot]:
        fit, record, training = self.fit, self.fit.record, self.fit.training
        shown = maps.shown_sample(fit.assignments.labels[training.rows], METHOD_POINTS)
        rows = training.rows[shown].tolist()
        hints, labels = (
            [html.escape(fit.dataset.ids[row], False) for row in rows],
            fit.assignments.labels[rows],
        )
        found, places = plots.training(record.history), None
        for stage, title in STAGES.items():
            places = maps.neighbour_map(record.u[stage][shown], places, steps=120 if places is None else 60)
            found[f"u-{stage}"] = plots.item_map(title, places, record.labels[stage][shown], rows, hints)
        places = maps.neighbour_map(fit.items.u[rows].cpu(), places, steps=60)
        found["u"] = plots.item_map("u, the latent space, after phase 2", places, labels, rows, hints)
        q = fit.model.look(fit.items, torch.tensor(rows, device=fit.items.u.device)).log_q.exp().cpu()
        places = maps.membership_map(q, maps.corners(places, labels, len(self.cards)))
        found["q"] = plots.item_map("q, the memberships", places, labels, rows, hints)
        return found | ({"merits": plots.merits(training.merits)} if training.merits else {})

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

    @property
    def items(self) -> str:
        training = self.fit.training
        training.shown = training.shown or json_text(shown_items(self.fit))
        return training.shown

    @cached_property
    def result(self) -> dict[str, Any]:
        rows = json.JSONDecoder().raw_decode(self.items, self.items.index("["))[0]  # they come first
        return shown_result(self.fit, rows) | {"changes": self.changes, "plots": self._plots}

    @cores.threads(is_light=True)
    def html(self, revision: int | None = None) -> str:
        """With a revision of the result, it is the page of `dcss review`."""
        import jinja2

        page = files(__name__) / "page"
        modules = {
            file.name.removesuffix(".js"): SCRIPT_URL + base64.b64encode(file.read_bytes()).decode()
            for file in page.iterdir()
            if file.name.endswith(".js")
        }
        template = jinja2.Template(
            (page / "index.html").read_text("utf-8"), autoescape=True, undefined=jinja2.StrictUndefined
        )
        return template.render(
            title=self.title,
            is_review=revision is not None,
            style=(page / "style.css").read_text("utf-8"),
            modules={"imports": modules},
            items=self.items,
            result=json_text(self.result | {"revision": revision}),
            plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        )

    def _repr_html_(self) -> str:
        """For notebooks."""
        from dcss.io.frames import cluster_frame

        clusters = cluster_frame(self.fit.assignments, self.cards).drop(columns="typical")
        table = clusters.to_html(index=False, max_rows=NOTEBOOK_ROWS, float_format="{:.2f}".format)
        heading = f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.verdict)}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{table}</div>'
