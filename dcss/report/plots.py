"""The plots, as Plotly's JSON. Plain dicts are much faster to make than its objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dcss.report.items import rounded
from dcss.training.loop import Metrics

Plot = dict[str, Any]
# After Okabe and Ito's and Paul Tol's schemes, which most colour-blind readers can tell apart.
PALETTE = [
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933"),
    *("#882255", "#44aa99", "#ddcc77", "#777777", "#aa4499", "#117733", "#ee99aa", "#663300", "#99ccbb"),
]


def colour(cluster: int) -> str:
    return PALETTE[cluster % len(PALETTE)]


def _plot(title: str, traces: list[Plot], **layout: Any) -> Plot:
    frame = {
        "title": {"text": title, "x": 0.02, "font": {"size": 14}},
        "margin": {"l": 48, "r": 12, "t": 36, "b": 40},
        "plot_bgcolor": "white",
        "colorway": PALETTE,
        "legend": {"orientation": "h", "y": -0.22},
    }
    return {"data": traces, "layout": frame | layout}


def item_map(title: str, places: np.ndarray, labels: np.ndarray, rows: list[int], hints: list[str]) -> Plot:
    """`hints` are shown on hovering, and Plotly reads them as HTML."""
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": places.real.astype(float).round(3).tolist(),
        "y": places.imag.astype(float).round(3).tolist(),
        "marker": {
            "color": list(map(colour, labels.tolist())),
            "size": 5 + 3 * (len(rows) < 300),
            "opacity": 0.8,
        },
        "customdata": rows,
        "hovertext": hints,
        "hoverinfo": "text",
    }
    middles = {int(cluster): places[labels == cluster] for cluster in np.unique(labels)[:40]}
    numbers = [
        {
            "x": float(np.median(own.real)),
            "y": float(np.median(own.imag)),
            "text": f"<b>{cluster}</b>",
            "showarrow": False,
            "bgcolor": "rgba(255,255,255,0.6)",
        }
        for cluster, own in middles.items()
    ]
    bare = {"xaxis": {"visible": False}, "yaxis": {"visible": False, "scaleanchor": "x"}}
    margin = {"l": 8, "r": 8, "t": 36, "b": 8}
    return _plot(title, [points], annotations=numbers, margin=margin, hovermode="closest", **bare)


def curves(title: str, history: list[Metrics], names: Sequence[str], scale: str = "linear") -> Plot:
    epochs = list(range(1, len(history) + 1))
    traces = [
        {
            "type": "scatter",
            "x": epochs,
            "y": rounded(np.array([row[name] for row in history])),
            "name": name.replace("_", " "),
        }
        for name in names
        if name in history[0]
    ]
    axes = {
        "xaxis": {"title": {"text": "epoch", "standoff": 4}},
        "yaxis": {"type": scale, "gridcolor": "#eee"},
    }
    return _plot(title, traces, showlegend=len(traces) > 1, **axes)


def training(history: Mapping[str, list[Metrics]]) -> dict[str, Plot]:
    wanted = {
        "pretrain-loss": ("pretrain", "Pretraining: losses", ["reconstruction", "neighbours"], "log"),
        "phase1-loss": ("phase1", "Phase 1: losses", ["reconstruction", "centring", "neighbours"], "log"),
        "phase2-loss": ("phase2", "Phase 2: pair losses", ["similar_loss", "dissimilar_loss"], "linear"),
        "pairs": ("phase2", "Phase 2: pairs in a batch", ["similar_pairs", "dissimilar_pairs"], "linear"),
        "sharpness": ("phase2", "Phase 2: the mean top entry of q", ["top_q"], "linear"),
    }
    return {
        key: curves(title, history[stage], names, scale)
        for key, (stage, title, names, scale) in wanted.items()
        if history.get(stage)
    }


def merits(by_count: Mapping[int, float]) -> Plot:
    counts, best = sorted(by_count), next(iter(by_count))
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": counts,
        "y": [by_count[count] for count in counts],
        "marker": {"size": [14 if count == best else 5 for count in counts]},
    }
    axes = {"xaxis": {"type": "log", "title": {"text": "clusters"}}, "yaxis": {"gridcolor": "#eee"}}
    return _plot("The merit of each number of clusters", [line], **axes)
