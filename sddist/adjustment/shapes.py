"""What the risk score is made from: smooth shapes for a ridge fit, and bins for trees."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.adjustment.winsorising import ENOUGH
from sddist.design.algebra import gram
from sddist.design.encoding import Encoding
from sddist.numerics.kernels.bins import BINS, find_bins
from sddist.numerics.rows import Floats, Rows

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles
BAND = 2048  # rows that stay in the cache while columns are written to them
MOST_CURVES, MOST_PRODUCTS = 8, 24  # the trees see every feature


class Smooth(NamedTuple):
    """Linear splines max(x_j - knot, 0) and products x_j x_k, by the terms' numbers.

    Greedy trees approach a curve slowly, and miss a product whose factors do nothing alone.
    """

    knots: list[tuple[int, float]]
    pairs: list[tuple[int, int]]

    @classmethod
    def of(cls, rows: Rows, linear: Floats, residual: Floats, curvature: Floats) -> Self:
        """Choose the products that a score test finds, and splines of the strongest numbers.

            statistic[j, k] = (sum of residual x_j x_k)^2 / (sum of curvature  Var x_j  Var x_k)

        The best of m such statistics is about 2 log m by chance. linear: (terms,), the linear fit,
        whose residuals and curvatures are (rows,).
        """
        moments = gram(rows, curvature, len(linear))
        variance = np.diag(moments) / moments[0, 0] - (moments[0] / moments[0, 0]) ** 2
        noise = moments[0, 0] * np.outer(variance, variance) + 1
        statistic = np.triu(gram(rows, residual, len(linear)) ** 2 / noise).round(4)
        statistic[0] = 0
        best = np.argsort(-statistic, axis=None, kind="stable")[:MOST_PRODUCTS]
        best = best[statistic.take(best) > 2 * np.log(statistic.size)]

        strength = (moments[0, 0] * variance * linear**2 + statistic.max(1)).round(4)
        strongest = np.argsort(-strength[1 : 1 + rows.numeric.shape[1]], kind="stable")
        knots = [
            (j + 1, knot)
            for j in strongest[:MOST_CURVES].tolist()
            for values in [rows.numeric[:ENOUGH, j]]
            for knot in np.unique(np.quantile(values, KNOTS, method="lower")).tolist()
            if values.min() < knot < values.max()
        ]
        return cls(knots, [divmod(pair, len(linear)) for pair in best.tolist()])

    def columns(self, rows: Rows) -> Floats:
        """Return (rows, knots and pairs)."""

        @cache
        def term(j: int) -> Floats:
            if j <= rows.numeric.shape[1]:
                return rows.numeric[:, j - 1].copy()
            return np.asarray((rows.codes == j).any(1), float)

        columns = np.empty((len(self.knots) + len(self.pairs), len(rows.numeric)))
        for column, (j, knot) in zip(columns, self.knots, strict=False):
            np.maximum(term(j) - knot, 0, out=column)
        for column, (j, k) in zip(columns[len(self.knots) :], self.pairs, strict=True):
            np.multiply(term(j), term(k), out=column)
        return columns.T


class Binning(NamedTuple):
    """Numbers fall between quantiles, with missing ones last. Levels go from common to rare."""

    columns: list[int]  # in Records.numeric
    edges: Floats  # (those columns, BINS - 1), padded with infinity
    first_terms: list[int]  # of each coded column

    @classmethod
    def of(cls, numeric: Floats, encoding: Encoding) -> Self:
        edges = np.full((len(encoding.varying), BINS - 1), np.inf)
        for own, j in zip(edges, encoding.varying, strict=True):
            values = np.sort(numeric[:ENOUGH, j])
            values = values[~np.isnan(values)]
            values = np.unique(values[:: 1 + len(values) // (BINS - 2)])
            own[: len(values)] = values
        sizes = [1 + len(edges), *(len(column.levels) for column in encoding.coded)]
        return cls(encoding.varying, edges, np.cumsum(sizes)[:-1].tolist())

    def bins(self, numeric: Floats, rows: Rows, feature: int) -> NDArray[np.uint8]:
        """Bin one feature. The numeric ones are numbered first, then the coded columns."""
        if (coded := feature - len(self.columns)) >= 0:
            levels = rows.codes[:, coded].astype(np.int64) - self.first_terms[coded] + 1
            return levels.clip(0, BINS - 1).astype(np.uint8)
        bins, edges = np.empty(len(numeric), np.uint8), self.edges[feature].copy()
        find_bins(edges, np.require(numeric, None, ["C", "W"]), self.columns[feature], bins)
        return bins

    @property
    def features(self) -> int:
        return len(self.columns) + len(self.first_terms)


def with_numeric(rows: Rows, more: Floats) -> Rows:
    """Add numeric terms, (rows, k), after those that there are. The 0/1 terms move up by k."""
    added = more.shape[1]
    numeric = np.empty((len(more), rows.numeric.shape[1] + added))
    for first in range(0, len(more), BAND):
        band = slice(first, first + BAND)
        np.concatenate([rows.numeric[band], more[band]], axis=1, out=numeric[band])
    codes = rows.codes + (rows.codes > 0) * np.uint16(added)
    return rows._replace(numeric=numeric, codes=codes, dense_terms=rows.dense_terms + added)
