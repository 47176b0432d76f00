"""Numeric terms, and amounts, with which no extreme value can steer a fit.

A value far from the rest is most often a code or a slip, so its term takes the centre, as a missing
value's does. A long tail is real, and is pulled in to a fence. The risk score still sees both.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, NumericFeature, Records
from sddist.design.sample import QUANTILE_ROWS
from sddist.numerics.rows import Floats

# Interquartile ranges beyond a quartile: six deviations of a normal. The quartiles are those of the
# distinct values, or a feature that is mostly zero would be fenced in to zero.
FENCE_IQRS = 4.0
# Winsorising takes a second copy of the rows. Any long table has a value just past a fence, so
# alone only one this far out calls for that.
STEERING_IQRS = 8.0
UNBOUNDED = (-np.inf, np.inf)
# A long tail of amounts holds much of their mean, so their fence is far out: beyond a high quantile
# of those above zero, by so many times its distance from their median.
HIGH_SHARE, FENCE_DISTANCES = 0.99, 3.0
FEWEST_ABOVE_HIGH = 2  # rows, so that in a small table the quantile is not the wild amount itself


class WinsorisedTerm(NamedTuple):
    column: int  # in Records.numeric
    usual: tuple[float, float]  # the bounds beyond which a value is far from the rest
    fences: tuple[float, float]
    centre: float
    scale: float
    is_needed: bool  # some value of the table could steer a fit

    @classmethod
    def of(
        cls, column: int, values: Floats, feature: NumericFeature, usual: tuple[float, float]
    ) -> Self:
        values = values[(values >= usual[0]) & (values <= usual[1])][:QUANTILE_ROWS]
        if len(np.unique(values)) < 2:  # the far values are all that varies
            usual, values = UNBOUNDED, np.array([feature.minimum, feature.maximum])
        low, high = np.quantile(np.unique(values), [0.25, 0.75])
        iqr = high - low
        fences = low - FENCE_IQRS * iqr, high + FENCE_IQRS * iqr
        fenced = values.clip(*fences)
        is_too_low = feature.minimum < max(usual[0], low - STEERING_IQRS * iqr)
        is_too_high = feature.maximum > min(usual[1], high + STEERING_IQRS * iqr)
        return cls(column, usual, fences, fenced.mean(), fenced.std(), is_too_low or is_too_high)

    def standardise(self, values: Floats) -> Floats:
        fenced = (values.clip(*self.fences) - self.centre) / self.scale
        return np.where((values >= self.usual[0]) & (values <= self.usual[1]), fenced, 0.0)


class Winsoriser(NamedTuple):
    terms: list[WinsorisedTerm]  # one for each numeric feature that varies

    @classmethod
    def of(cls, sample: Records, inventory: Inventory, encoding: Encoding) -> Self:
        terms = []
        for column in encoding.varying:
            feature = encoding.numeric[column]
            usual = inventory.usual_ranges.get(feature.name, UNBOUNDED)
            terms.append(WinsorisedTerm.of(column, sample.numeric[:, column], feature, usual))
        return cls(terms)

    @property
    def is_needed(self) -> bool:
        return any(term.is_needed for term in self.terms)

    def standardise(self, numeric: Floats) -> Floats:
        """Return the numeric terms: (rows, features)."""
        standardised = np.empty((len(numeric), len(self.terms)))
        for j, term in enumerate(self.terms):
            standardised[:, j] = term.standardise(np.ascontiguousarray(numeric[:, term.column]))
        return standardised


def winsorised_amounts(amounts: Floats, count: Floats) -> Floats:
    """Pull amounts in to their fence, for learning the adjustment. The gaps use them whole."""
    positive, count = amounts[amounts > 0], count[amounts > 0]
    share = np.clip(1 - FEWEST_ABOVE_HIGH / count.sum(), 0.5, HIGH_SHARE)
    median, high = np.quantile(positive, [0.5, share], method="inverted_cdf", weights=count)
    return np.minimum(amounts, high + FENCE_DISTANCES * (high - median))
