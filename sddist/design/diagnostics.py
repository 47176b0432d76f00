"""Signs that a feature should not be one."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from sddist.design.encoding import Encoding
from sddist.numerics.rows import Integers, Rows

DETERMINES = 0.8  # share of the entropy that one feature removes


def determining_features(sample: Rows, group: Integers, encoding: Encoding) -> list[str]:
    """Warn of each feature that all but determines the outcome or the group."""
    bins = {}
    slices = int(np.clip(len(group) // 20, 2, 100))
    for values, j in zip(sample.numeric.T, encoding.varying, strict=True):
        edges = np.sort(values)[np.arange(1, slices) * len(values) // slices]
        bins[encoding.numeric[j].name] = np.searchsorted(edges, values, side="right")
    for codes, column in zip(sample.codes.T, encoding.coded, strict=True):
        bins[column.feature] = np.where(codes, slices + codes, bins.get(column.feature, 0))

    consequences = {
        "outcome": "If it is known only after the outcome, it hides any disparity",
        "group": "The groups then have few comparable rows, and adjusted figures extrapolate",
    }
    targets = {"outcome": sample.outcome.astype(np.int64), "group": group}
    return [
        f"The feature {feature!r} all but determines the {role}. {consequences[role]}: "
        "consider leaving it out with --exclude."
        for feature, binned in bins.items()
        for role, target in targets.items()
        if _explained(binned.astype(np.int64), target) > DETERMINES
    ]


def _explained(binned: Integers, target: Integers) -> float:
    """Theil's uncertainty coefficient, less what this many bins would explain by chance."""
    classes = int(target.max()) + 1
    joint = np.bincount(binned * classes + target)
    by_bin, by_class = np.bincount(binned), np.bincount(target)
    by_chance = (np.count_nonzero(by_bin) - 1) * (np.count_nonzero(by_class) - 1) / len(target) / 2
    information = _entropy(by_class) + _entropy(by_bin) - _entropy(joint)
    return float(information - by_chance) / max(_entropy(by_class), 1e-12)


def _entropy(counts: NDArray[np.intp]) -> float:
    return float(special.entr(counts / counts.sum()).sum())
