"""The clusters of a page, as JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from dcss import __version__
from dcss.contracts import Bars, Ribbon, Tags
from dcss.inference import trust
from dcss.inference.model import UNFAMILIAR
from dcss.report import plots
from dcss.report.items import rounded
from dcss.result import Fit

RIBBON_POINTS, MOST_LINKS = 200, 300


def _detail(detail: Tags | Bars | Ribbon) -> dict[str, Any]:
    if isinstance(detail, Tags):
        return {"labels": list(detail.labels)}
    if isinstance(detail, Bars):
        rows = [
            (name, value if isinstance(value, str) else rounded(np.array([value]))[0] or 0, by)
            for name, value, by in detail.rows
        ]
        return {"rows": rows}
    length = detail.lines.shape[1]
    steps = np.linspace(0, length - 1, min(length, RIBBON_POINTS)).round().astype(int).tolist()
    x = steps if detail.x is None else [detail.x[step] for step in steps]
    return detail._asdict() | {"lines": rounded(detail.lines[:, steps], 4), "x": x}


def _marks(group: Any) -> str:
    """In one line: a table's first rows, or the keywords."""
    for detail in group.card.details:
        if isinstance(detail, Tags):
            return ", ".join(detail.labels[:8])
        if isinstance(detail, Bars):
            return group.card.summary
    return ""


def _level(fit: Fit, depth: int, rows: list[int]) -> dict[str, Any]:
    labels, description = fit.assignments.levels[depth], fit.descriptions[depth]
    confidence, grid = np.bincount(labels, fit.assignments.confidence), description.grid
    groups = [
        {
            "number": group.number,
            "name": group.card.name,
            "marks": _marks(group),
            "size": group.size,
            "parent": group.parent,
            "confidence": round(confidence[group.number] / group.size, 3),
            "examples": list(group.card.examples),
            "details": list(map(_detail, group.card.details)),
            "measures": group.card.measures,
        }
        for group in fit.levels[depth]
    ]
    return {
        "groups": groups,
        "labels": labels[rows].tolist(),
        "links": list(description.links[:MOST_LINKS]),
        "grid": grid and grid._asdict() | {"shares": rounded(grid.shares, 2)},
    }


def shown_result(fit: Fit, rows: list[int]) -> dict[str, Any]:
    found, description, dataset = fit.assignments, fit.description, fit.dataset
    structure, verdict = trust.verdict(fit.trust, description.doubts)
    return {
        "summary": dataset.summary,
        "total": len(dataset.ids),
        "structure": structure,
        "verdict": verdict,
        "schema": dataset.schema_in_short(),
        "notes": dataset.remarks() + fit.record.notes + description.notes,
        "main": fit.model.tree.main,
        "levels": [_level(fit, depth, rows) for depth in range(len(found.levels))],
        "confidence": found.confidence[rows].astype(float).round(2).tolist(),
        "outlier": np.nan_to_num(found.outlier[rows].astype(float)).round(1).tolist(),
        "flags": {place: found.flags[row] for place, row in enumerate(rows) if found.flags[row]},
        "unfamiliar": found.flags.count(UNFAMILIAR),
        "copies": list(description.copies),
        "calendar": description.calendar,
        "trust": fit.trust and asdict(fit.trust),
        "measures": description.measures,
        "symptoms": fit.record.symptoms,
        "start": fit.record.start,
        "palette": plots.PALETTE,
        "version": __version__,
    }
