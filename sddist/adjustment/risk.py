"""Learning what straight lines miss of the risk, from one half of the sample.

    logit P(y = 1) = intercept[cell] + x'b + shapes(x)'c + sum of trees(x)

Without the cells' intercepts the features would stand in for the group, and a real gap would be
partly adjusted away. The three parts are added in turn, each kept only as far as it lowers the loss
on the other half. Greedy trees approach a curve slowly, and miss a product whose factors do nothing
alone, which is why the shapes come first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.adjustment.intercepts import PRECISIONS, Intercepts
from sddist.adjustment.shapes import Factor, Shape, chunks, shape_columns, with_shapes
from sddist.adjustment.trees import Bins, Forest, Tree, grow
from sddist.design.algebra import gram, sums_by, times
from sddist.design.sample import QUANTILE_ROWS
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Integers, Rows

SLOPE_RIDGE = 2.0
INTERCEPT_ROUNDS = 3  # a start for the fits, which go on improving the intercepts
MOST_ROUNDS = 50
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles
MOST_CURVES, MOST_PRODUCTS = 8, 24  # the trees see every feature
MOST_NUMBERS = 12_000_000  # rows times numeric terms in the fit with shapes, to bound its memory
LEARNING_RATE = 0.4
FEWEST_TREES, MOST_TREES = 2, 200  # that are tried
NEGLIGIBLE_LOSS = 0.1  # in log-likelihood. Trees that lower the held-out loss by less do no better
KEPT_GAIN = 0.5  # of the best fall in held-out loss, which further trees must leave


class Half(NamedTuple):
    rows: Rows  # weighted so that the sum of curvatures is the information
    cell: Integers  # of each record, in Intercepts
    bins: Bins


class SmoothPart(NamedTuple):
    """The log-odds of the fit with shapes, less those of the fit without."""

    of_terms: Floats  # (terms,): the change in b
    shapes: list[Shape]
    of_shapes: Floats  # c

    def of(self, rows: Rows) -> Floats:
        log_odds = times(rows, self.of_terms)
        for chunk in chunks(len(log_odds)):
            log_odds[chunk] += shape_columns(self.shapes, pick(rows, chunk)) @ self.of_shapes
        return log_odds


class RiskModel(NamedTuple):
    """The flexible log-odds less the linear ones."""

    smooth: SmoothPart
    forest: Forest

    def score(self, rows: Rows, bins: Callable[[int], Bins]) -> Floats:
        """`bins` gives these rows' column for a feature."""
        return self.smooth.of(rows) + self.forest.predict(bins, len(rows.outcome))


class LearnedRisk(NamedTuple):
    model: RiskModel
    losses: Floats  # (3, test records): without features, with straight lines, and with the model
    converged: bool


class _Fit(NamedTuple):
    coefficients: Floats  # (terms,)
    intercepts: Intercepts
    converged: bool


def learn_risk(
    train: Half, test: Half, intercepts: Intercepts, terms: int, most_trees: int
) -> LearnedRisk:
    rate = np.average(train.rows.outcome, weights=train.rows.sample_weight)
    intercepts = intercepts.raised(special.logit(rate))
    for _ in range(INTERCEPT_ROUNDS):
        intercepts, _, _ = intercepts.improved(train.rows, train.cell, np.zeros(len(train.cell)))
    no_features = _losses(test, np.zeros(len(test.cell)), intercepts)

    linear = _fit_with_intercepts(train, intercepts, np.zeros(terms))
    fitted = times(train.rows, linear.coefficients)
    held_out = times(test.rows, linear.coefficients)
    intercepts, residual, curvature = linear.intercepts.improved(train.rows, train.cell, fitted)
    straight = _losses(test, held_out, intercepts)

    shapes = _choose_shapes(train.rows, linear.coefficients, residual, curvature)
    smooth, curved = _fit_smooth_part(train, shapes, linear.coefficients, intercepts)
    curved_held_out = held_out + smooth.of(test.rows)
    if _losses(test, curved_held_out, curved.intercepts).sum() < straight.sum():
        fitted, held_out = fitted + smooth.of(train.rows), curved_held_out
        intercepts = curved.intercepts
    else:
        smooth = SmoothPart(np.zeros(terms), [], np.zeros(0))

    forest, flexible = _boost(train, test, fitted, held_out, intercepts, most_trees)
    losses = np.stack([no_features, straight, flexible])
    return LearnedRisk(RiskModel(smooth, forest), losses, linear.converged and curved.converged)


def _choose_shapes(rows: Rows, linear: Floats, residual: Floats, curvature: Floats) -> list[Shape]:
    """Return hinges of the strongest numbers, and the products that a score test finds.

        statistic[j, k] = (sum of residual x_j x_k)^2 / (sum of curvature  Var x_j  Var x_k)

    The best of m such statistics is about 2 log m by chance. linear: (terms,), the linear fit,
    whose residuals and curvatures are (rows,).
    """
    terms = len(linear)
    moments = gram(rows, curvature, terms)
    information = moments[0, 0]
    variance = np.diag(moments) / information - (moments[0] / information) ** 2
    noise = information * np.outer(variance, variance) + 1
    # Rounded, so that the last digits of a sum, which vary with the cluster, break no tie.
    statistic = np.triu(gram(rows, residual, terms) ** 2 / noise).round(4)
    statistic[0] = 0
    best = np.argsort(-statistic, axis=None, kind="stable")[:MOST_PRODUCTS]
    best = best[statistic.take(best) > 2 * np.log(statistic.size)]
    products = [tuple(map(Factor, divmod(pair, terms))) for pair in best.tolist()]

    strength = (information * variance * linear**2 + statistic.max(1)).round(4)
    strongest = np.argsort(-strength[1 : 1 + rows.numeric.shape[1]], kind="stable")
    hinges: list[Shape] = []
    for column in strongest[:MOST_CURVES].tolist():
        values = rows.numeric[:QUANTILE_ROWS, column]
        knots = np.unique(np.quantile(values, KNOTS, method="lower"))
        inner = knots[(values.min() < knots) & (knots < values.max())]
        hinges += [(Factor(1 + column, "hinge", knot),) for knot in inner.tolist()]
    return hinges + products


def _fit_smooth_part(
    half: Half, shapes: list[Shape], linear: Floats, intercepts: Intercepts
) -> tuple[SmoothPart, _Fit]:
    """Fit the terms again, with the shapes among them. linear: (terms,), the fit without."""
    first_shape = 1 + half.rows.numeric.shape[1]
    affordable = slice(MOST_NUMBERS // (first_shape + len(shapes)))
    rows = with_shapes(pick(half.rows, affordable), shapes)
    start = np.insert(linear, first_shape, np.zeros(len(shapes)))
    fit = _fit_with_intercepts(Half(rows, half.cell[affordable], half.bins), intercepts, start)
    change, shape_terms = fit.coefficients - start, first_shape + np.arange(len(shapes))
    return SmoothPart(np.delete(change, shape_terms), shapes, change[shape_terms]), fit


def _fit_with_intercepts(half: Half, intercepts: Intercepts, start: Floats) -> _Fit:
    """Take Newton's steps in the terms and in the intercepts by turns. start: (terms,).

    The intercepts are too many for the common solver. A fit has converged once its step is within
    the coefficients' own noise, since the trees mend what is left.
    """
    terms = len(start)
    coefficients, offset = start, times(half.rows, start)
    ridge = np.r_[PRECISIONS[0], np.full(terms - 1, SLOPE_RIDGE)]
    for _ in range(MOST_ROUNDS):
        intercepts, residual, curvature = intercepts.improved(half.rows, half.cell, offset)
        score = sums_by(half.rows, residual, np.zeros_like(half.cell), 1, terms)[0]
        score -= ridge * coefficients
        step = np.linalg.solve(gram(half.rows, curvature, terms) + np.diag(ridge), score)
        move = times(half.rows, step)
        fraction = _safe_fraction(half, intercepts, offset, move, step @ score)
        coefficients, offset = coefficients + fraction * step, offset + fraction * move
        if step @ score < terms:
            return _Fit(coefficients, intercepts, converged=True)
    return _Fit(coefficients, intercepts, converged=False)


def _safe_fraction(
    half: Half, intercepts: Intercepts, offset: Floats, move: Floats, descent: float
) -> float:
    """Halve a move until the loss falls enough. Within one log-odds, it is sure to."""
    fraction, longest = 1.0, np.abs(move).max()
    while fraction * longest > 1:
        moved = _losses(half, offset + fraction * move, intercepts)
        if moved.sum() <= _losses(half, offset, intercepts).sum() - fraction * descent / 4:
            break
        fraction /= 2
    return fraction


def _boost(
    train: Half,
    test: Half,
    fitted: Floats,
    held_out: Floats,
    intercepts: Intercepts,
    most_trees: int,
) -> tuple[Forest, Floats]:
    """Add trees to a fit's log-odds in the two halves. Return them, and the losses on `test`.

    It keeps up to twice the number that does best there. What the trees miss makes a false gap,
    while their noise makes none, so the best predictor stops too soon.
    """
    kept, kept_losses = 0, _losses(test, held_out, intercepts)
    totals = [kept_losses.sum()]
    trees: list[Tree] = []
    bins = np.require(train.bins, None, "W")  # or the kernel would be compiled a second time
    while len(trees) < np.clip(2 * _best(totals), FEWEST_TREES, most_trees):
        intercepts, residual, curvature = intercepts.improved(train.rows, train.cell, fitted)
        tree, step = grow(bins, residual, curvature)
        tree = tree._replace(leaf=LEARNING_RATE * tree.leaf)
        trees.append(tree)
        fitted = fitted + LEARNING_RATE * step
        held_out = held_out + Forest.of([tree]).predict(test.bins.__getitem__, len(held_out))
        losses = _losses(test, held_out, intercepts)
        totals.append(losses.sum())
        if totals[0] - totals[-1] > KEPT_GAIN * (totals[0] - min(totals)):
            kept, kept_losses = len(trees), losses
    return Forest.of(trees[:kept]), kept_losses


def _best(totals: list[float]) -> int:
    """Return the fewest trees that do as well as any number. totals: the loss with each number."""
    return int(np.argmax(np.array(totals) < min(totals) + NEGLIGIBLE_LOSS))


def _losses(half: Half, offset: Floats, intercepts: Intercepts) -> Floats:
    """Return each record's weighted log loss."""
    against = (offset + intercepts.values[half.cell]) * (1 - 2.0 * half.rows.outcome)
    loss: Floats = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    return half.rows.sample_weight * loss
