"""Copies among pictures: the same bytes, or the same picture at another size or quality."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

SIDE = 16
ALIKE = 0.05  # the root mean square difference of two copies' thumbnails, over their contrast
ASPECT = 0.03  # by how much the logs of their aspect ratios may differ
CANDIDATES, SEARCH_WIDTH = 6, 8  # for each picture, and the principal components in which they are sought


def thumbnail_of(raw: np.ndarray) -> np.ndarray:
    """[SIDE × SIDE × 3]. Other bands than RGB are averaged."""
    bands = np.moveaxis(raw, 2, 0) if raw.shape[2] == 3 else [raw.mean(2)] * 3
    small = [
        Image.fromarray(band.astype(np.float32)).resize((SIDE, SIDE), Image.Resampling.HAMMING)
        for band in bands
    ]
    return (
        (np.stack(list(map(np.asarray, small)), 2).ravel() / 256).clip(-6e4, 6e4).astype(np.float16)
    )  # 16-bit grey must fit


def copy_groups(thumbnails: np.ndarray, shapes: np.ndarray, digests: Sequence[bytes]) -> np.ndarray:
    """For each picture, a number that it shares with its copies."""
    from scipy import sparse, spatial

    firsts, same = np.unique(np.array(digests), return_index=True, return_inverse=True)[1:]
    rows = np.nan_to_num(thumbnails[firsts].astype(np.float32))
    sample = rows[:: 1 + len(rows) // 500]
    axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False).Vh[:SEARCH_WIDTH]
    points, contrast, aspect = rows @ axes.T, rows.std(1), np.log(shapes[firsts, 0] / shapes[firsts, 1])
    nearest = spatial.KDTree(points).query(points, range(1, min(CANDIDATES, len(rows)) + 1), eps=1)[1]
    links = []
    for other in nearest.T:
        difference = np.sqrt(np.square(rows - rows[other]).mean(1))
        is_copy = (difference < ALIKE * np.minimum(contrast, contrast[other])) & (
            abs(aspect - aspect[other]) < ASPECT
        )
        links.append(np.stack([np.flatnonzero(is_copy), other[is_copy]]))
    ends = np.hstack(links)
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(rows), len(rows)))
    return sparse.csgraph.connected_components(graph, directed=False)[1][same]


def copies_table(
    ids: Sequence[str], thumbnails: np.ndarray, shapes: np.ndarray, digests: Sequence[bytes]
) -> dict[str, list[str]]:
    """Each copy, the largest picture of its group, and whether it is `exact` or `near`."""
    groups = copy_groups(thumbnails, shapes, digests)
    table: dict[str, list[str]] = {"id": [], "copy_of": [], "kind": []}
    best: dict[int, int] = {}
    for row in np.argsort(-shapes[:, 0] * shapes[:, 1], kind="stable").tolist():
        best.setdefault(groups[row], row)
    for row, group in enumerate(groups.tolist()):
        if (original := best[group]) != row:
            table["id"].append(ids[row])
            table["copy_of"].append(ids[original])
            table["kind"].append("exact" if digests[row] == digests[original] else "near")
    return table
