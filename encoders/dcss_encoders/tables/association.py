"""How the columns of a table bear on one another. A category is a block of several indicators."""

import numpy as np

SAME = 0.99  # the correlation of two outputs that are one
RIDGE = 0.05  # of a standardised column's variance


def association(centred: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each two columns, their RV coefficient less chance's: the squared correlation, for any widths."""
    members = np.eye(owners.max() + 1)[owners]
    variances = np.square(centred).mean(0) @ members
    scaled = centred / np.sqrt(variances.clip(1e-30))[owners]
    shared = members.T @ np.square(scaled.T @ scaled / len(centred)) @ members
    norms = np.sqrt(np.outer(shared.diagonal(), shared.diagonal())).clip(1e-30)
    excess = np.where(np.outer(variances, variances) > 0, shared - 1 / len(centred), 0) / norms
    np.fill_diagonal(excess, 0)
    return excess.clip(0)


def copies_of(centred: np.ndarray) -> np.ndarray:
    """For each output, how many say the same, as the level "no internet" does in every column about it."""
    units = centred / np.linalg.norm(centred, axis=0).clip(1e-30)
    return (abs(units.T @ units) > SAME).sum(0).clip(1)


def precision_of(centred: np.ndarray) -> np.ndarray:
    """The inverse of the covariance, shrunk the more, the fewer rows there are for each column."""
    covariance = centred.T @ centred / len(centred)
    variances = np.where(covariance.diagonal() > 0, covariance.diagonal(), 1)
    return np.linalg.inv(covariance + np.diag(variances) * (RIDGE + len(variances) / len(centred)))


def predicted_from_others(centred: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each column's regression on all the other columns."""
    precision = precision_of(centred)
    own = precision * (owners[:, None] == owners)
    return centred - centred @ precision @ np.linalg.inv(own)


def imputed(centred: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """In place, each gap gets its expected value given the rest of its row."""
    gaps = np.isnan(centred)
    centred[gaps] = 0
    counts = gaps.sum(1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // 2**22):
            places = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
            pull = np.take_along_axis(centred[rows] @ precision, places, 1)
            among = precision[places[:, :, None], places[:, None]]
            centred[rows[:, None], places] = -np.linalg.solve(among, pull[..., None])[..., 0]
    return centred
