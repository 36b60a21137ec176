"""The items that a page holds, as JSON. No correction changes this part of it."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from dcss.contracts import Preview
from dcss.report import maps
from dcss.result import Fit

LARGEST_SAMPLE = 20_000
LEAST_OF_A_CLUSTER = 30  # items, where the page cannot hold all
EXTREMES = 50  # of the least sure items, of the most unusual, and of the sets of copies
MOST_COLUMNS, MOST_CELLS = 60, 1_200_000
MOST_LEVELS, LONGEST_CELL = 200, 200
CURVE_POINTS, CURVE_CHANNELS = 96, 3


def rounded(values: np.ndarray, digits: int = 6) -> list[Any]:
    """To so many significant digits, with None for a gap."""
    return _masked(values, digits).tolist()


def _masked(values: np.ndarray, digits: int = 6) -> np.ndarray:
    """A column stays an array until it is written, as a list takes four times the memory."""
    values = np.asarray(values, np.float64)
    is_known = np.isfinite(values)
    sizes = np.floor(np.log10(abs(np.where(is_known & (values != 0), values, 1))))
    scale = 10.0 ** (digits - 1 - sizes).clip(0, 20)
    return np.ma.array(np.round(np.where(is_known, values, 0) * scale) / scale, mask=~is_known)


def _curve(values: np.ndarray) -> dict[str, Any]:
    values = values.reshape(len(values), -1)[:, :CURVE_CHANNELS]
    values = np.nan_to_num(
        values[np.linspace(0, len(values) - 1, min(len(values), CURVE_POINTS)).astype(int)]
    )
    low, high = values.min(0), values.max(0)
    heights = (100 * (values - low) / np.where(high > low, high - low, 1)).round().astype(int)
    return {"heights": heights.T.tolist(), "low": float(low[0]), "high": float(high[0])}


def look(preview: Preview) -> dict[str, Any]:
    return {
        "text": preview.text,
        "picture": preview.picture and base64.b64encode(preview.picture).decode(),
        "curve": None if preview.curve is None else _curve(preview.curve),
    }


def _column(name: str, values: Any) -> dict[str, Any]:
    """A pandas column, as numbers, dates in seconds, categories by their frequency, or text."""
    kind, is_known = values.dtype.kind, values.notna().to_numpy()
    if kind == "M":
        seconds = values.dt.tz_localize(None).to_numpy("datetime64[s]").astype(float)
        return {"name": name, "kind": "date", "values": _masked(np.where(is_known, seconds, np.nan))}
    if kind in "iuf":
        return {"name": name, "kind": "number", "values": _masked(values.to_numpy(float, na_value=np.nan))}
    texts = values.astype(object).where(is_known, "").map(lambda cell: str(cell).strip()[:LONGEST_CELL])
    counts = texts[texts != ""].value_counts()
    if not 0 < len(counts) <= min(MOST_LEVELS, max(2, counts.sum() / 2)):
        return {"name": name, "kind": "text", "values": texts.tolist()}
    codes = {level: code for code, level in enumerate(counts.index)}
    return {"name": name, "kind": "category", "levels": list(codes), "values": list(map(codes.get, texts))}


def columns_of(own: Any, rows: Sequence[int], ids: list[str], texts: list[str]) -> list[dict[str, Any]]:
    """But for those that only repeat the ids or the texts."""
    if own is None:
        return []
    own, found = own.iloc[list(rows), : min(MOST_COLUMNS, max(8, MOST_CELLS // len(rows)))], []
    for name, values in own.items():
        first = [" ".join(str(cell).split())[:40] for cell in values.head(20)]
        repeats = sum(
            cell in (id_[:40], text[:40]) for cell, id_, text in zip(first, ids, texts, strict=False)
        )
        if repeats < 0.8 * len(first) and values.notna().any():
            found.append(_column(str(name), values))
    return found


def _rows(fit: Fit) -> np.ndarray:
    """All, or a sample with the telling ones."""
    found, most = fit.assignments, fit.model.recipe.most_shown
    if len(found.labels) <= most:
        return np.arange(len(found.labels))
    most = min(most, LARGEST_SAMPLE)
    telling = [row for card in fit.description.cards for row in card.examples[:4]]
    telling += [row for rows in fit.description.copies[:EXTREMES] for row in rows[:6]]
    for values in (found.confidence, -found.outlier):
        telling += np.argpartition(values, EXTREMES)[:EXTREMES].tolist()
    sample = maps.shown_sample(found.levels[-1], most, LEAST_OF_A_CLUSTER)
    others = np.random.default_rng(0).permutation(np.setdiff1d(sample, telling))
    return np.sort(np.concatenate([np.unique(telling), others])[:most])


def shown_items(fit: Fit) -> dict[str, Any]:
    places = maps.item_places(fit, rows := _rows(fit))
    previews = fit.model.recipe.previews(fit.dataset, rows.tolist())
    ids, texts = [fit.dataset.ids[row] for row in rows.tolist()], [preview.text for preview in previews]
    content: dict[str, Any] = {
        "rows": rows.tolist(),
        "ids": ids,
        "x": places.real.astype(float).round(2).tolist(),
        "y": places.imag.astype(float).round(2).tolist(),
        "columns": columns_of(fit.dataset.own_columns(), rows.tolist(), ids, texts),
    }
    looks = list(map(look, previews))
    for key in ("text", "picture", "curve"):
        if any(values := [own[key] for own in looks]):
            content[f"{key}s"] = values
    if any(preview.links for preview in previews):
        place_of = {row: place for place, row in enumerate(content["rows"])}
        content["links"] = [
            [place_of[row] for row in preview.links if row in place_of] for preview in previews
        ]
    return content
