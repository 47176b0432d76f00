"""Both groups' fitted rates along one feature, to show the gap that a score measures."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sddist.columns import LEVEL, RISK
from sddist.design.algebra import sums_by, times
from sddist.design.encoding import Encoding
from sddist.design.pooled import Pooled
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.inference.evidence.gaps import GapEvidence
from sddist.inference.evidence.pairs import GROUP, REFERENCE
from sddist.numerics.rows import Floats, Integers, Rows

POINTS = 7


class Curves:
    """A point is the mean of the pooled rows in one band of the feature, or at one level."""

    def __init__(self, sample: Records, rows: Rows, encoding: Encoding, pooled: Pooled) -> None:
        self._sample, self._rows, self._pooled = sample, rows, pooled
        self._numeric = {feature.name: j for j, feature in enumerate(encoding.numeric)}
        self._levels = {f.name: (j, f.levels) for j, f in enumerate(encoding.categorical)}
        self._weight = counts_and_weights(sample)[1]

    def along(self, driver: str, evidence: GapEvidence, gap: Floats) -> pd.DataFrame:
        """Part the location's mean model by the posterior mean gap, (n, d).

        logit rate = x' mean_model + (g - the group's share of the rows) x' B gap
        """
        band, labels = self._bands(driver)
        sums = sums_by(self._rows, self._weight, band, len(labels) + 1, len(self._pooled.anchor))
        points = sums[:-1] / sums[:-1, :1]
        mean = evidence.mean_model @ points.T
        of_gap = gap @ (points @ self._pooled.whitening.basis[:, : gap.shape[1]]).T
        share = evidence.weight / evidence.weight.sum(1, keepdims=True)
        curves = labels.loc[np.tile(labels.index, len(gap))]
        return curves.assign(
            location=evidence.location.repeat(len(labels)),
            group=evidence.group.repeat(len(labels)),
            feature=RISK if driver == LEVEL else driver,
            rate_group=special.expit(mean + share[:, REFERENCE, None] * of_gap).ravel(),
            rate_reference=special.expit(mean - share[:, GROUP, None] * of_gap).ravel(),
        )

    def _bands(self, driver: str) -> tuple[Integers, pd.DataFrame]:
        """Return each row's band, or the number of bands if it has none, and the bands' labels."""
        if driver in self._levels:
            j, names = self._levels[driver]
            level = self._sample.levels[:, j]
            sizes = np.bincount(level, self._weight, len(names) + 1)[:-1].round(6)
            shown = np.sort(np.argsort(-sizes, kind="stable")[: min(POINTS, (sizes > 0).sum())])
            band_of = np.full(len(names) + 1, len(shown))
            band_of[shown] = np.arange(len(shown))
            return band_of[level], pd.DataFrame({"level": [names[k] for k in shown]})
        values: Any = special.expit(times(self._rows, self._pooled.anchor)).round(6)
        if driver != LEVEL:
            values = self._sample.numeric[:, self._numeric[driver]]
        known = np.flatnonzero(~np.isnan(values))
        known = known[np.argsort(values[known], kind="stable")]
        # Each band holds the rows nearest to one quantile, so an extreme value is no label.
        below = self._weight[known].cumsum()
        at = (
            np.searchsorted(below, below[-1:] * (np.arange(POINTS) + 0.4999) / POINTS)
            if len(known)
            else known
        )
        middles = np.unique(values[known[at]])
        band = np.searchsorted((middles[1:] + middles[:-1]) / 2, values)
        return np.where(np.isnan(values), len(middles), band), pd.DataFrame({"value": middles})
