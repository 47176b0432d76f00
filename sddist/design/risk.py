"""Learning what straight lines miss of the risk, from one half of the sample.

    logit P(y = 1) = level[cell] + x'b + s(x)'c + sum of trees(x)

Without the cells' levels the features would stand in for the group, and a real gap would be partly
adjusted away. The three parts are added in turn, each kept only as far as it lowers the loss on the
other half.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.algebra import gram, sums_by, times
from sddist.design.trees import Bins, Forest, Tree, grow
from sddist.numerics.rows import Floats, Integers, Rows

# Precisions of the normal priors on a group's, a location's and a cell's own part of the level.
LEVEL_RIDGES = (0.01, 1.0, 10.0)
SLOPE_RIDGE = 2.0
NEWTON_ROUNDS = 4  # fixed, so that the result is continuous in the data
LEARNING_RATE = 0.3
MOST_TREES = 200
PATIENCE = 3  # trees in a row that fail to lower the held-out loss


class Half(NamedTuple):
    rows: Rows  # weighted so that the sum of curvatures is the information
    cell: Integers  # index into Levels.owners


class Levels:
    """Each cell's level: a sum of normal effects of its group, its location and itself."""

    def __init__(self, owners: list[Integers]) -> None:
        self.owners = owners  # three arrays of (cells,)
        self.effects = [np.zeros(owner.max() + 1) for owner in owners]

    @property
    def values(self) -> Floats:
        return np.sum([e[owner] for e, owner in zip(self.effects, self.owners, strict=True)], 0)

    def copy(self) -> "Levels":
        other = Levels(self.owners)
        other.effects = [effect.copy() for effect in self.effects]
        return other

    def improve(self, half: Half, offset: Floats) -> tuple[Floats, Floats]:
        """Take Newton's step in each effect. Return the rows' residuals and curvatures after it."""
        before = self.values
        p = special.expit(offset + before[half.cell])
        weight = half.rows.sample_weight
        residual, curvature = weight * (half.rows.outcome - p), weight * p * (1 - p)
        g, h = (np.bincount(half.cell, each, len(before)) for each in (residual, curvature))
        for effect, owner, ridge in zip(self.effects, self.owners, LEVEL_RIDGES, strict=True):
            step = (np.bincount(owner, g) - ridge * effect) / (np.bincount(owner, h) + ridge)
            effect += (step := step.clip(-1.5, 1.5))
            g = g - h * step[owner]
        return residual - curvature * (self.values - before)[half.cell], curvature


def fit_ridge(half: Half, levels: Levels, start: Floats) -> Floats:
    """Fit the coefficients of the half's terms, in turn with the levels. start: (terms,)."""
    coefficients, everyone = start.copy(), np.zeros(len(half.cell), np.int64)
    ridge = np.r_[LEVEL_RIDGES[0], np.full(len(start) - 1, SLOPE_RIDGE)]
    for _ in range(NEWTON_ROUNDS):
        residual, curvature = levels.improve(half, times(half.rows, coefficients))
        score = sums_by(half.rows, residual, everyone, 1, len(start))[0] - ridge * coefficients
        information = gram(half.rows, curvature, len(start)) + np.diag(ridge)
        step = np.linalg.solve(information, score)
        # A step of several log-odds has left the region where the quadratic holds.
        coefficients += step / max(np.sqrt(step @ score / information[0, 0]) / 2, 1)
    return coefficients


def boost(
    halves: tuple[Half, Half], bins: tuple[Bins, Bins], offsets: list[Floats], levels: Levels
) -> tuple[list[Tree], Floats]:
    """Add trees on the first half. Return the best number of them, and the second's log-odds."""
    (train, test), fitted, held_out = halves, offsets[0].copy(), offsets[1].copy()
    best = held_out + levels.values[test.cell]
    trees: list[Tree] = []
    least, kept = losses(test, best).sum(), 0
    while len(trees) < min(kept + PATIENCE, MOST_TREES):
        tree, step = grow(bins[0], *levels.improve(train, fitted))
        trees.append(tree._replace(leaf=LEARNING_RATE * tree.leaf))
        if not (newest := Forest.of(trees[-1:])).features:
            break
        fitted += LEARNING_RATE * step
        held_out += newest.predict([bins[1][f] for f in newest.features], len(held_out))
        log_odds = held_out + levels.values[test.cell]
        if (loss := losses(test, log_odds).sum()) < least:
            least, kept, best = loss, len(trees), log_odds
    return trees[:kept], best


def losses(half: Half, log_odds: Floats) -> Floats:
    """Return each record's weighted log loss."""
    miss = np.where(half.rows.outcome, -log_odds, log_odds)
    return half.rows.sample_weight * (np.maximum(miss, 0) + np.log1p(np.exp(-np.abs(miss))))
