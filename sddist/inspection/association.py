"""How far one column of codes determines another. Each entry stands for `count` rows."""

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.rows import Floats
from sddist.tables.profile.crosstabs import Codes

DETERMINES = 0.8  # the share of the log loss that a feature removes when it "all but determines"


def loss_removed(predictor: Codes, target: Codes, count: Floats) -> float:
    """Return the share of the target's log loss that the predictor removes, beyond chance.

    This is Theil's uncertainty coefficient, less Miller's (1955) bias:

        U = (I(predictor; target) - (levels - 1)(classes - 1) / 2n) / H(target)

    Unlike a share of agreement, it does not take any rare flag for a copy of a rare outcome.
    """
    if not count.sum():
        return 0.0
    by_level, by_class = np.bincount(predictor, count), np.bincount(target, count)
    joint = np.bincount(predictor.astype(np.int64) * len(by_class) + target, count)
    freedom = (np.count_nonzero(by_level) - 1) * (np.count_nonzero(by_class) - 1)
    information = _entropy(by_class) + _entropy(by_level) - _entropy(joint)
    beyond_chance = float(information - freedom / (2 * count.sum()))
    return beyond_chance / _entropy(by_class) if np.count_nonzero(by_class) > 1 else 0.0


def variation_within(location: Codes, value: Codes, count: Floats) -> float:
    """Return how often two rows of one location differ, over how often any two rows do.

    Each (location, value) has one entry. The ratio is near 1 for a column that has nothing to do
    with the location, however small the locations are, and NaN for a constant.
    """
    rows = np.bincount(location, count)
    within = np.sum(rows - np.bincount(location, count**2) / np.maximum(rows, 1))
    by_value = np.bincount(value, count)
    total = count.sum() - by_value @ by_value / max(count.sum(), 1)
    freedom = count.sum() - np.count_nonzero(rows)
    if np.count_nonzero(by_value) < 2 or min(freedom, total) <= 0:
        return np.nan
    return float(within / freedom / (total / (count.sum() - 1)))


def _entropy(counts: NDArray[np.number]) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
