"""Learning what straight lines miss of the risk, from one half of the sample.

    logit P(y = 1) = level[cell] + x'b + s(x)'c + sum of trees(x)

Without the cells' levels the features would stand in for the group, and a real gap would be partly
adjusted away. The three parts are added in turn, each kept only as far as it lowers the loss on the
other half.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.adjustment.shapes import Smooth, with_numeric
from sddist.adjustment.trees import Bins, Forest, Tree, grow
from sddist.design.algebra import gram, sums_by, times
from sddist.numerics.rows import Floats, Integers, Rows

# Precisions of the normal priors on a group's, a location's and a cell's own part of the level,
# and then on a period's and a location's in that period.
LEVEL_RIDGES = (0.01, 1.0, 10.0, 1.0, 10.0)
SLOPE_RIDGE = 2.0
LEVEL_ROUNDS, MOST_ROUNDS = 3, 12
LEARNING_RATE = 0.4
MOST_TREES = 200
PATIENCE = 2  # trees that are tried before any has helped
LEAST_SHARE = 0.5  # of the best fall in held-out loss, which further trees must leave


class Half(NamedTuple):
    rows: Rows  # weighted so that the sum of curvatures is the information
    cell: Integers  # index into Levels.owners
    bins: Bins


class Levels:
    """Each cell's level: a sum of normal effects of its group, its location and itself."""

    def __init__(self, owners: list[Integers], start: float) -> None:
        self.owners = owners  # three arrays of (cells,)
        self.effects = [np.zeros(owner.max() + 1) for owner in owners]
        self.effects[0] += start

    @property
    def values(self) -> Floats:
        values: Floats = np.sum(list(map(np.take, self.effects, self.owners)), 0)
        return values

    def improve(self, half: Half, offset: Floats) -> tuple[Floats, Floats]:
        """Take Newton's step in each effect. Return the rows' residuals and curvatures after it."""
        before = self.values
        p = special.expit(offset + before[half.cell])
        weight = half.rows.sample_weight
        residual, curvature = weight * (half.rows.outcome - p), weight * p * (1 - p)
        g, h = (np.bincount(half.cell, each, len(before)) for each in (residual, curvature))
        for effect, owner, ridge in zip(self.effects, self.owners, LEVEL_RIDGES, strict=False):
            step = (np.bincount(owner, g) - ridge * effect) / (np.bincount(owner, h) + ridge)
            effect += (step := step.clip(-1.5, 1.5))
            g = g - h * step[owner]
        return residual - curvature * (self.values - before)[half.cell], curvature


class RiskModel(NamedTuple):
    """The flexible log-odds less the linear ones."""

    linear: Floats  # (terms,): the change in b
    smooth: Smooth
    of_smooth: Floats  # c
    forest: Forest

    def score(self, rows: Rows, bins: Callable[[int], Bins]) -> Floats:
        """`bins` gives these rows' column for a feature."""
        score = times(rows, self.linear) + self.forest.predict(bins, len(rows.numeric))
        return score + self.smooth.columns(rows) @ self.of_smooth


def learn_risk(
    train: Half, test: Half, owners: list[Integers], terms: int
) -> tuple[RiskModel, Floats]:
    """Return the model, and the test records' losses with no features, lines, and it: (3, rows)."""
    rate = np.average(train.rows.outcome, weights=train.rows.sample_weight)
    levels = Levels(owners, special.logit(rate))
    for _ in range(LEVEL_ROUNDS):
        levels.improve(train, np.zeros(len(train.cell)))
    no_features = losses(test, np.zeros(len(test.cell)), levels)
    linear = fit_ridge(train, levels, np.zeros(terms))
    smooth = Smooth.of(train.rows, linear, *levels.improve(train, times(train.rows, linear)))
    straight = losses(test, times(test.rows, linear), levels)

    first, added = 1 + train.rows.numeric.shape[1], len(smooth.knots) + len(smooth.pairs)
    shapes, own = np.arange(first, first + added), deepcopy(levels)
    curved = train._replace(rows=with_numeric(train.rows, smooth.columns(train.rows)))
    fit = fit_ridge(curved, own, np.insert(linear, first, np.zeros(added)))
    lines, of_smooth = np.delete(fit, shapes), fit[shapes]
    held_out: Floats = times(test.rows, lines) + smooth.columns(test.rows) @ of_smooth
    fitted = times(curved.rows, fit)
    if losses(test, held_out, own).sum() >= straight.sum():
        lines, of_smooth, own = linear, 0 * of_smooth, levels
        fitted, held_out = times(train.rows, linear), times(test.rows, linear)
    forest, flexible = boost(train, test, fitted, held_out, own)
    model = RiskModel(lines - linear, smooth, of_smooth, forest)
    return model, np.stack([no_features, straight, flexible])


def fit_ridge(half: Half, levels: Levels, start: Floats) -> Floats:
    """Fit the half's terms by Newton's method, in turn with the levels. start: (terms,)."""
    coefficients, offset = start.copy(), times(half.rows, start)
    ridge = np.r_[LEVEL_RIDGES[0], np.full(len(start) - 1, SLOPE_RIDGE)]
    for _ in range(MOST_ROUNDS):
        residual, curvature = levels.improve(half, offset)
        score = sums_by(half.rows, residual, 0 * half.cell, 1, len(start))[0] - ridge * coefficients
        step = np.linalg.solve(gram(half.rows, curvature, len(start)) + np.diag(ridge), score)
        move, is_last = times(half.rows, step), step @ score < len(start)  # within the noise
        # Log loss is near enough to its quadratic within one log-odds. Beyond, it must be checked.
        while np.abs(move).max() > 1 and (
            losses(half, offset + move, levels).sum() - losses(half, offset, levels).sum()
            > -step @ score / 4
        ):
            step, move = step / 2, move / 2
        coefficients += step
        offset += move
        if is_last:
            break
    return coefficients


def boost(
    train: Half, test: Half, fitted: Floats, held_out: Floats, levels: Levels
) -> tuple[Forest, Floats]:
    """Add trees to a ridge fit's log-odds in the two halves, and return its losses on `test`.

    It keeps up to twice the number that does best there. What the trees miss makes a false gap,
    while their noise makes none, so the best predictor stops too soon.
    """
    kept, at_kept = 0, losses(test, held_out, levels)
    path = [at_kept.sum()]
    trees: list[Tree] = []
    while len(trees) < np.clip(2 * np.argmin(path), PATIENCE, MOST_TREES):
        tree, step = grow(train.bins, *levels.improve(train, fitted))
        trees.append(tree._replace(leaf=LEARNING_RATE * tree.leaf))
        fitted += LEARNING_RATE * step
        held_out += Forest.of(trees[-1:]).predict(test.bins.__getitem__, len(held_out))
        path.append((loss := losses(test, held_out, levels)).sum())
        if path[0] - path[-1] > LEAST_SHARE * (path[0] - min(path)):
            kept, at_kept = len(trees), loss
    return Forest.of(trees[:kept]), at_kept


def losses(half: Half, offset: Floats, levels: Levels) -> Floats:
    """Return each record's weighted log loss."""
    miss = (offset + levels.values[half.cell]) * (1 - 2.0 * half.rows.outcome)
    loss: Floats = np.maximum(miss, 0) + np.log1p(np.exp(-np.abs(miss)))
    return half.rows.sample_weight * loss
