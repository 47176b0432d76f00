"""A quick additive model of the sample's outcome, by least squares within strata."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sddist.design.block import add_by
from sddist.design.records import LOST, Inventory, Records
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats, Integers

MOST_RECORDS, MOST_NUMBERS = 100_000, 4_000_000  # of the sample; and records times terms
MOST_LEVELS = 30  # of a feature, the commonest, that have a term of their own
COLLINEAR_RIDGE = 1e-8  # of the total weight: a term may be constant within strata


def enough_of(sample: Records, inventory: Inventory) -> Records:
    """Return the first records that have an outcome. The sample's order is random."""
    terms = 2 * len(inventory.numeric) + len(inventory.groups)
    terms += sum(min(len(feature.levels), MOST_LEVELS) + 1 for feature in inventory.categorical)
    size = min(MOST_RECORDS, MOST_NUMBERS // terms)
    return pick(sample, np.flatnonzero(sample.outcome != LOST)[:size])


class Feature(NamedTuple):
    name: str
    is_blank: Flags
    terms: Floats  # (records, terms) of its values, without that for being blank


def features_of(records: Records, inventory: Inventory) -> Iterator[Feature]:
    for numeric, values in zip(inventory.numeric, records.numeric.T, strict=True):
        low, high = inventory.usual_ranges.get(numeric.name, (numeric.minimum, numeric.maximum))
        term = (values.clip(low, high) - low) / (high - low or 1)
        yield Feature(numeric.name, np.isnan(values), np.nan_to_num(term)[:, None])
    for categorical, levels in zip(inventory.categorical, records.levels.T, strict=True):
        counts = np.bincount(levels, records.count, len(categorical.levels) + 1)[:-1]
        commonest = np.argsort(counts)[::-1][1 : min(MOST_LEVELS, np.count_nonzero(counts))]
        is_blank = levels == len(categorical.levels)
        yield Feature(categorical.name, is_blank, levels[:, None] == commonest)


def terms_of(features: list[Feature]) -> list[Floats | Flags]:
    """Return each feature's terms, and then one for each feature that has blanks."""
    marks = [feature.is_blank for feature in features if feature.is_blank.any()]
    return [*(feature.terms for feature in features), *marks]


class Regression(NamedTuple):
    outcome: Floats  # less its stratum's mean
    terms: Floats  # (records, terms), likewise
    inverse: Floats  # of the terms' weighted cross-products
    coefficients: Floats

    @property
    def fitted(self) -> Floats:
        return self.terms @ self.coefficients


def regress(
    outcome: Floats, terms: list[Floats | Flags], weight: Floats, stratum: Integers
) -> Regression:
    _, index = np.unique(stratum, return_inverse=True)
    values = np.column_stack([outcome, *terms]).astype(np.float64, copy=False)
    values -= add_by(index, values, weight=weight / add_by(index, weight)[index])[index]
    outcome, design = values[:, 0], values[:, 1:]
    weighted = design * weight[:, None]
    ridge = COLLINEAR_RIDGE * weight.sum() * np.eye(design.shape[1])
    inverse = np.linalg.inv(weighted.T @ design + ridge)
    return Regression(outcome, design, inverse, inverse @ (weighted.T @ outcome))
