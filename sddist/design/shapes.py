"""What the risk score is made from: smooth shapes for a ridge fit, and bins for trees."""

from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.tails import ENOUGH
from sddist.design.trees import BINS
from sddist.numerics.rows import Floats, Rows

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles
MOST_CURVED, MOST_CROSSED = 8, 6  # features; the trees see them all


class Smooth(NamedTuple):
    """Linear splines max(z - knot, 0) and products z_j z_k of the strongest numeric terms."""

    knots: list[tuple[int, float]]
    pairs: list[tuple[int, int]]

    @classmethod
    def of(cls, numeric: Floats, strength: Floats) -> Self:
        """numeric: (rows, features), standardised. strength: (features,)."""
        strongest = np.argsort(-strength.round(6), kind="stable").tolist()
        knots = [
            (j, knot)
            for j in strongest[:MOST_CURVED]
            for values in [numeric[:ENOUGH, j]]
            for knot in np.unique(np.quantile(values, KNOTS, method="lower")).tolist()
            if values.min() < knot < values.max()
        ]
        return cls(knots, list(combinations_with_replacement(strongest[:MOST_CROSSED], 2)))

    def columns(self, numeric: Floats) -> Floats:
        """Return (rows, knots and pairs)."""
        z = np.ascontiguousarray(numeric.T)
        columns = np.empty((len(self.knots) + len(self.pairs), len(numeric)))
        for column, (j, knot) in zip(columns, self.knots, strict=False):
            np.maximum(z[j] - knot, 0, out=column)
        for column, (j, k) in zip(columns[len(self.knots) :], self.pairs, strict=True):
            np.multiply(z[j], z[k], out=column)
        return columns.T


class Binning(NamedTuple):
    """Numbers fall between quantiles, with missing ones last. Levels go from common to rare."""

    columns: list[int]  # in Records.numeric
    edges: list[Floats]
    first_terms: list[int]  # of each coded column

    @classmethod
    def of(cls, numeric: Floats, columns: list[int], first_terms: list[int]) -> Self:
        edges = []
        for j in columns:
            values = np.sort(numeric[:ENOUGH, j])
            values = values[~np.isnan(values)]
            edges.append(np.unique(values[:: 1 + len(values) // (BINS - 1)]))
        return cls(columns, edges, first_terms)

    def __call__(self, feature: int, numeric: Floats, rows: Rows) -> NDArray[np.uint8]:
        """Bin one feature. The numeric ones are numbered first, then the coded columns."""
        if (coded := feature - len(self.columns)) < 0:
            bins = np.searchsorted(self.edges[feature], numeric[:, self.columns[feature]])
        else:
            bins = rows.codes[:, coded].astype(np.int64) - self.first_terms[coded] + 1
        return bins.clip(0, BINS - 1).astype(np.uint8)

    @property
    def features(self) -> int:
        return len(self.columns) + len(self.first_terms)


def with_numeric(rows: Rows, more: Floats) -> Rows:
    """Add numeric terms, (rows, k), after those that there are. The 0/1 terms move up by k."""
    added = more.shape[1]
    numeric = np.empty((len(more), rows.numeric.shape[1] + added))
    np.concatenate([rows.numeric, more], axis=1, out=numeric)
    codes = rows.codes + (rows.codes > 0) * np.uint16(added)
    return rows._replace(numeric=numeric, codes=codes, dense_terms=rows.dense_terms + added)
