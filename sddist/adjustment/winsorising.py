"""Numeric terms that no extreme value can steer.

A value far from the rest is most often a code or a slip, so its term takes the centre, as a missing
value's does. A long tail is real, and is pulled in to a fence. The risk score still sees both.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.numerics.rows import Floats

# Interquartile ranges beyond a quartile: six deviations of a normal. The quartiles are those of the
# distinct values, or a feature that is mostly zero would be fenced in to zero.
FENCE = 4.0
# Fencing takes a second copy of the rows. Any long table has a value just past a fence, so alone
# only one this far out calls for that.
FAR_OUT = 8.0
ENOUGH = 20_000  # rows to find quantiles from


class Winsoriser(NamedTuple):
    """Each array has a column for each varying numeric feature."""

    columns: list[int]  # in Records.numeric
    usual: Floats  # (2, features): the bounds beyond which a value is far from the rest
    fences: Floats  # (2, features)
    centre: Floats
    scale: Floats
    is_needed: bool  # some value of the table could steer a fit

    @classmethod
    def of(cls, sample: Records, inventory: Inventory, encoding: Encoding) -> Self:
        features = [encoding.numeric[j] for j in encoding.varying]
        figures, is_needed = np.zeros((6, len(features))), False
        for own, j, feature in zip(figures.T, encoding.varying, features, strict=True):
            usual = inventory.usual_ranges.get(feature.name, (-np.inf, np.inf))
            values = sample.numeric[:, j]
            values = values[(values >= usual[0]) & (values <= usual[1])][:ENOUGH]
            if len(distinct := np.unique(values)) < 2:  # the far values are all that varies
                usual, values = (-np.inf, np.inf), np.array([feature.minimum, feature.maximum])
                distinct = values
            low, high = np.quantile(distinct, [0.25, 0.75])
            fences = low - FENCE * (high - low), high + FENCE * (high - low)
            values = values.clip(*fences)
            own[:] = *usual, *fences, values.mean(), values.std()
            is_needed |= feature.minimum < max(usual[0], low - FAR_OUT * (high - low))
            is_needed |= feature.maximum > min(usual[1], high + FAR_OUT * (high - low))
        return cls(encoding.varying, figures[:2], figures[2:4], figures[4], figures[5], is_needed)

    def standardise(self, numeric: Floats) -> Floats:
        """Return the numeric terms: (rows, features)."""
        terms = np.empty((len(numeric), len(self.columns)))
        for j, column in enumerate(self.columns):
            values, (low, high) = numeric[:, column].copy(), self.usual[:, j]
            fenced = (values.clip(*self.fences[:, j]) - self.centre[j]) / self.scale[j]
            terms[:, j] = np.where((values >= low) & (values <= high), fenced, 0.0)
        return terms
