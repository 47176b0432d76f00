"""Whom a gap touches: its squared length split among the features, and its curves along one.

Correlated features share their common part evenly: each feature's span is replaced by the nearest
set of uncorrelated directions (symmetric orthogonalisation, as in Johnson's relative weights).
Shares are never negative, add up to one, and do not depend on units or on the omitted level.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, RISK
from sddist.design.algebra import sums_by, times
from sddist.design.encoding import INTERCEPT, Encoding
from sddist.design.pooled import Pooled
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.design.whitening import Whitening
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.differences.fits import GapEvidence
from sddist.numerics.rows import Floats, Integers, Rows

NO_LENGTH = 1e-12  # a vector that is shorter is rounding
SPANNED = 1e-7  # a singular value under this adds no direction to a feature's span
POINTS = 7


class Drivers(NamedTuple):
    """Each is (n, 1 + features), with the intercept first."""

    share: Floats
    term: Integers  # the driver's term that follows its part of the gap most closely
    direction: Integers  # 1 if the gap rises with that term, -1 if it falls


def driver_names(encoding: Encoding) -> list[str]:
    return [LEVEL, *encoding.features]


def attribute(gaps: Floats, whitening: Whitening, encoding: Encoding) -> Drivers:
    """Split each gap, (n, d), by Lowdin's (1950) symmetric orthogonalisation.

        share_f = |S_f (sum over features of S' S)^(-1/2) delta|^2 / |delta|^2

    The rows of S_f are an orthonormal basis of feature f's terms, less their means.
    """
    loadings = whitening.moments @ whitening.basis
    loadings[1:, 0] = 0.0  # what is left of a term once the intercept has taken its mean
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True).clip(NO_LENGTH)
    owned = [[encoding.terms.index(INTERCEPT)], *encoding.features.values()]
    spans = [_span(loadings[terms]) for terms in owned]
    values, axes = np.linalg.eigh(np.vstack(spans).T @ np.vstack(spans))
    decorrelated = gaps @ (axes / np.sqrt(values.clip(NO_LENGTH))) @ axes.T

    squares = np.column_stack([((decorrelated @ span.T) ** 2).sum(1) for span in spans])
    total = squares.sum(1, keepdims=True)
    share = np.where(
        total > NO_LENGTH**2, squares / total.clip(NO_LENGTH**2), np.eye(1, len(owned))
    )
    following = decorrelated @ loadings.T
    term = np.column_stack([np.take(terms, abs(following[:, terms]).argmax(1)) for terms in owned])
    return Drivers(share, term, np.where(np.take_along_axis(following, term, 1) < 0, -1, 1))


def _span(vectors: Floats) -> Floats:
    _, values, directions = np.linalg.svd(vectors, full_matrices=False)
    return directions[values > SPANNED]


class Curves:
    """A point is the mean of the pooled rows in one band of the feature, or at one level."""

    def __init__(self, sample: Records, rows: Rows, encoding: Encoding, pooled: Pooled) -> None:
        self._sample, self._rows, self._pooled = sample, rows, pooled
        self._numeric = {feature.name: j for j, feature in enumerate(encoding.numeric)}
        self._levels = {f.name: (j, f.levels) for j, f in enumerate(encoding.categorical)}
        self._unit = encoding.mean_amount or 1.0
        self._weight = counts_and_weights(sample)[1]

    def along(self, driver: str, evidence: GapEvidence, gap: Floats) -> pd.DataFrame:
        """Part the location's mean model by the posterior mean gap, (n, d).

        link(rate) = x' mean_model + (g - the group's share of the rows) x' B gap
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
            rate_group=self._rows.link.mean(mean + share[:, REFERENCE, None] * of_gap).ravel(),
            rate_reference=self._rows.link.mean(mean - share[:, GROUP, None] * of_gap).ravel(),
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
        values: Any = (
            self._rows.link.mean(times(self._rows, self._pooled.anchor)).round(6) * self._unit
        )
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
