"""Signs that a feature should not be one."""

from collections import defaultdict

import numpy as np
from scipy import special

from sddist.design.block import add_by
from sddist.design.encoding import Encoding
from sddist.design.records import LOST, Records
from sddist.design.sample import counts_and_weights
from sddist.notices import Notice
from sddist.notices import model as notices
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Integers

# Shares of the entropy that a feature's values remove, and that its absence alone does.
DETERMINES, ABSENCE_TELLS = 0.8, 0.25
ENOUGH = 30_000  # records


def suspect_features(sample: Records, encoding: Encoding) -> list[Notice]:
    """Warn of features that all but determine the outcome or the group, or do so by absence."""
    sample = pick(sample, np.flatnonzero(sample.outcome != LOST)[:ENOUGH])
    count, _ = counts_and_weights(sample)
    slices = int(np.clip(count.sum() // 20, 2, 100))
    columns = []
    for numeric, values in zip(encoding.numeric, sample.numeric.T, strict=True):
        edges = np.sort(values)[np.arange(1, slices) * len(values) // slices]
        bins = np.where(np.isnan(values), slices, np.searchsorted(edges, values, side="right"))
        columns.append((numeric.name, bins, bins == slices))
    for categorical, levels in zip(encoding.categorical, sample.levels.T, strict=True):
        columns.append((categorical.name, levels, levels == len(categorical.levels)))

    found, telling = defaultdict(list), []
    outcome, group = sample.outcome.astype(np.int64), sample.group.astype(np.int64)
    for name, bins, is_absent in columns:
        for role, target in ("outcome", outcome), ("group", group):
            if _explained(bins.astype(np.int64), target, count) > DETERMINES:
                found[role].append(name)
        is_told = _explained(is_absent.astype(np.int64), outcome, count) > ABSENCE_TELLS
        if is_told and name not in found.get("outcome", ()):
            telling.append(name)
    warnings = [notices.feature_determines(names, role) for role, names in found.items()]
    return warnings + ([notices.absence_tells_outcome(telling)] if telling else [])


def _explained(binned: Integers, target: Integers, count: Floats) -> float:
    """Theil's uncertainty coefficient, less what this many bins would explain by chance.

    U = (I(bin; target) - (bins - 1)(classes - 1) / 2n) / H(target), with Miller's (1955) bias.
    """
    joint = add_by(binned * (target.max() + 1) + target, count)
    by_bin, by_class = add_by(binned, count), add_by(target, count)
    by_chance = (np.count_nonzero(by_bin) - 1) * (np.count_nonzero(by_class) - 1) / count.sum() / 2
    information = _entropy(by_class) + _entropy(by_bin) - _entropy(joint)
    return float(information - by_chance) / max(_entropy(by_class), 1e-12)


def _entropy(counts: Floats) -> float:
    return float(special.entr(counts / counts.sum()).sum())
