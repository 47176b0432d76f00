"""Regression trees on binned features, for gradient boosting (Friedman 2001).

With G and H the sums of the rows' weighted residuals and curvatures, a leaf predicts Newton's
step G / (H + ridge), and a split is chosen for the largest

    gain = G_left^2 / (H_left + ridge) + G_right^2 / (H_right + ridge) - G^2 / (H + ridge)

as in Chen and Guestrin (2016). The usual libraries need an OpenMP runtime that pip does not bring,
or cannot start from an offset, and take longer to import than a small job takes to run.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.design.sample import QUANTILE_ROWS
from sddist.numerics.kernels.bins import BINS, add_histograms, find_bins
from sddist.numerics.kernels.jit import exactly
from sddist.numerics.rows import Floats, Integers, Rows

DEPTH = 5  # so that a tree's leaves are the bits of one 32-bit word
LEAVES = 2**DEPTH
LEAF_RIDGE = 4.0  # in units of H, so that a leaf of a few rows predicts little
LEAST_GAIN = 1.0  # what a split gains on noise
# Added to the gain of an even split: about what the best of many gains on noise. An interaction may
# show in no single split. A cut through the middle then uncovers it, and one at an edge does not.
EVEN = 8.0

Bins = NDArray[np.uint8]  # features as small whole numbers: (features, rows), or one of them


class NumberBins(NamedTuple):
    """A number falls between quantiles, and a missing one falls last."""

    column: int  # in Records.numeric
    edges: Floats  # (BINS - 1,), padded with infinity

    def of(self, numeric: Floats, rows: Rows) -> Bins:
        bins = np.empty(len(numeric), np.uint8)
        find_bins(exactly(self.edges, np.float64), exactly(numeric, np.float64), self.column, bins)
        return bins


class LevelBins(NamedTuple):
    """Levels go from common to rare."""

    column: int  # in Rows.codes
    first_term: int

    def of(self, numeric: Floats, rows: Rows) -> Bins:
        levels = rows.codes[:, self.column].astype(np.int64) - self.first_term + 1
        return levels.clip(0, BINS - 1).astype(np.uint8)


Binning = list[NumberBins | LevelBins]


def learn_binning(numeric: Floats, encoding: Encoding) -> Binning:
    binning: Binning = [NumberBins(j, _edges(numeric[:QUANTILE_ROWS, j])) for j in encoding.varying]
    first_term = 1 + len(encoding.varying)
    for j, column in enumerate(encoding.coded):
        binning.append(LevelBins(j, first_term))
        first_term += len(column.levels)
    return binning


def _edges(values: Floats) -> Floats:
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[:: 1 + len(known) // (BINS - 2)])
    return np.pad(edges, (0, BINS - 1 - len(edges)), constant_values=np.inf)


class Tree(NamedTuple):
    """Nodes are numbered from 1, and the children of n are 2n and 2n + 1."""

    feature: Integers  # (LEAVES,)
    threshold: Integers  # a row goes right if its bin is above this; BINS where nothing splits
    leaf: Floats  # (LEAVES,)


def grow(bins: Bins, residual: Floats, curvature: Floats) -> tuple[Tree, Floats]:
    """Grow a tree level by level. Return it, and its prediction for these rows."""
    feature, threshold = np.zeros(LEAVES, np.int64), np.full(LEAVES, BINS)
    node, rows = np.zeros(len(residual), np.int64), np.arange(len(residual))
    bins = exactly(bins, np.uint8)
    for depth in range(DEPTH):
        nodes = 2**depth
        histograms = np.zeros((nodes, len(bins), BINS, 2))
        add_histograms(bins, node, residual, curvature, histograms)
        left = histograms.cumsum(2)
        whole = left[:, :, -1:]
        share = left[..., 1] / (whole[..., 1] + LEAF_RIDGE)
        gain = _fall(left) + _fall(whole - left) - _fall(whole) + EVEN * 4 * share * (1 - share)
        # Rounded, so that splits that are equal but for rounding fall to the first.
        gain = gain.reshape(nodes, -1).round(4)
        own = slice(nodes, 2 * nodes)
        feature[own], threshold[own] = np.divmod(gain.argmax(1), BINS)
        threshold[own][gain.max(1) < LEAST_GAIN] = BINS
        if (threshold[own] == BINS).all():
            node <<= DEPTH - depth
            break
        node = 2 * node + (
            bins.take((feature[own] * len(rows))[node] + rows) > threshold[own][node]
        )
    leaf = np.bincount(node, residual, LEAVES) / (np.bincount(node, curvature, LEAVES) + LEAF_RIDGE)
    return Tree(feature, threshold, leaf), leaf[node]


def _fall(sums: Floats) -> Floats:
    """Twice the fall in loss that Newton's step promises. sums: (..., 2), G and H."""
    return sums[..., 0] ** 2 / (sums[..., 1] + LEAF_RIDGE)


class Forest(NamedTuple):
    """Trees laid out to be evaluated all at once (QuickScorer: Lucchese et al. 2015).

    Going right at a node rules out the leaves on its left. The leftmost that remains is the row's.
    """

    features: list[int]  # those that some tree splits on
    possible: NDArray[np.uint32]  # (those features, BINS, trees): a bit for each leaf
    leaves: Floats  # (trees, LEAVES)

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Self:
        features = sorted({int(f) for tree in trees for f in tree.feature[tree.threshold < BINS]})
        possible = np.full((len(features), BINS, len(trees)), 2**LEAVES - 1, np.uint32)
        for t, tree in enumerate(trees):
            for node in np.flatnonzero(tree.threshold < BINS).tolist():
                width = LEAVES >> node.bit_length()  # leaves under each child
                left = np.uint32((1 << width) - 1) << np.uint32(2 * node * width - LEAVES)
                own = features.index(tree.feature[node])
                possible[own, tree.threshold[node] + 1 :, t] &= ~left
        return cls(features, possible, np.array([tree.leaf for tree in trees]).reshape(-1, LEAVES))

    def predict(self, bins: Callable[[int], Bins], rows: int) -> Floats:
        """`bins` gives a feature's column."""
        alive = np.full((rows, len(self.leaves)), 2**LEAVES - 1, np.uint32)
        for possible, feature in zip(self.possible, self.features, strict=True):
            alive &= possible.take(bins(feature), axis=0)
        leftmost = np.bitwise_count(~alive & (alive - np.uint32(1)))
        by_tree = self.leaves.take(leftmost + LEAVES * np.arange(len(self.leaves)))
        return by_tree @ np.ones(len(self.leaves))
