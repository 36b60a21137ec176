"""Labelled data sets that need no download. Each gives its recipe, its items and its labels."""

from typing import Any

import numpy as np


def digits() -> tuple[str, Any, np.ndarray]:
    """1,797 handwritten digits of 8 × 8 pixels (Alpaydin and Kaynak), as shipped with scikit-learn."""
    from sklearn.datasets import load_digits

    items, labels = load_digits(return_X_y=True)
    return "vectors", items, labels
