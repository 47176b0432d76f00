"""Fit the working model: Newton's method on the estimating equation, one pass a round.

The equation is no loss's gradient, so the line search of `numerics.newton` does not apply. Steps
are bounded instead. Each round also gives every intercept one Newton step on its own likelihood.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.design.algebra import times
from sddist.inference.overall.estimating_equation import Equation, evaluate, pair_factors
from sddist.inference.overall.strata import Strata, Subsets
from sddist.inference.overall.stratified_rows import Batch, StratifiedRows
from sddist.inference.overall.working_model import (
    IN_GROUP,
    Model,
    PartialSums,
    StratumSums,
    partial_sums,
    row_values,
    whole_sums,
)
from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import Floats

MOST_ROUNDS = 60
MOST_STEP = 2.0  # in log-odds
# A fit ends with a round that moves the log-odds by less than these: through the parameters, in
# root mean square over the rows; through the gap alone, since a small group hardly counts among the
# rows; and through the intercepts. That last step is taken, and leaves a far smaller error.
TOLERANCES = 0.005, 0.03, 0.03
MOST_STANDARD_ERRORS = 3.0  # of that step too, which is the tighter bound in millions of rows
STALE_JACOBIAN = 0.15  # a larger move than this calls for a new one
# A precision of 1 holds an intercept within about 1 of the others' mean, and a parameter as near to
# its start. That keeps a tiny stratum finite, and likewise a level that has no event.
RIDGE = 1.0
SMOOTHING = 0.25  # of a row: keeps a starting value finite
CONSTANT_GAP, GAP_OVER_TIME, EXPECTED_EVENTS = 0, 1, -1  # a solution's directions


class Solution(NamedTuple):
    rows: StratifiedRows
    model: Model
    converged: bool
    sums: StratumSums  # at the model
    # The slopes' noise moves each of the gap's coefficients, and then the group's expected events,
    # by U . direction.
    directions: Floats  # (2 or 3, parameters)
    mean_along: Floats  # (2 or 3, strata): the mean of z . direction

    @property
    def strata(self) -> Strata:
        return self.rows.strata


def fit_without_features(rows: StratifiedRows, design: Floats) -> Solution:
    """design: (strata, 1 or 2), as in `Model`."""
    strata = rows.strata
    against, in_favour = _cross_products(strata) + SMOOTHING
    gap_coefficients = np.zeros(design.shape[1])
    gap_coefficients[0] = np.log(in_favour / against)
    non_events, events = strata.counts.weight.sum((0, 1)) + SMOOTHING
    intercept = _reference_log_odds(strata, np.log(events / non_events), gap_coefficients[0])
    start = Model(np.full(strata.size, intercept), design, gap_coefficients, np.zeros(0))
    return _solve(rows, start, np.ones((strata.size, 2)))


def fit_with_features(plain: Solution, anchor: Floats) -> Solution:
    """Start from the same strata's fit without features, and the pooled model: anchor, (terms,)."""
    strata, model = plain.strata, plain.model
    centre = _reference_log_odds(strata, anchor[0], model.gap_coefficients[0])
    old_centre = np.average(model.intercepts, weights=plain.sums.total_curvature)
    start = model._replace(intercepts=model.intercepts - old_centre + centre, slopes=anchor[1:])
    factors = pair_factors(plain.sums, model.tilt())
    return _solve(plain.rows._replace(has_features=True), start, factors)


def along(model: Model, direction: Floats, batch: Batch) -> Floats:
    """Return z . direction for each record."""
    of_gap, of_slopes = np.split(direction, [len(model.gap_coefficients)])
    of_side = np.outer(model.design[batch.strata] @ of_gap, IN_GROUP)
    products = times(batch.records.rows, np.concatenate([[0], of_slopes]))
    products += batch.spread(of_side)
    return products


def _cross_products(strata: Strata) -> Floats:
    """Return Mantel and Haenszel's denominator and numerator."""
    weight = strata.counts.weight
    products: Floats = (1 / weight.sum((1, 2))) @ (weight[:, 1] * weight[:, 0, ::-1])
    return products


def _reference_log_odds(strata: Strata, of_all_rows: float, gap: float) -> float:
    reference, group = strata.side_weight.sum(0)
    return float(of_all_rows - gap * group / (reference + group))


def _solve(rows: StratifiedRows, start: Model, factors: Floats) -> Solution:
    ridge = np.full(len(start.parameters), RIDGE)
    if _cross_products(rows.strata).all():  # the odds ratio is finite, and needs none
        ridge[0] = 1e-12
    model, converged, recent_jacobian = start, False, None
    for _ in range(MOST_ROUNDS):
        equation, sums = evaluate(rows, model, factors, recent_jacobian)
        factors = pair_factors(sums, model.tilt())
        jacobian = equation.jacobian + np.diag(ridge)
        score = equation.score - ridge * (model.parameters - start.parameters)
        step = np.linalg.solve(jacobian, score)
        step /= max(np.abs(step).max() / MOST_STEP, 1)

        moved = model.with_parameters(model.parameters + step)
        intercept_step = _intercept_step(model, moved, start.intercepts.mean(), equation, sums)
        model = moved._replace(intercepts=model.intercepts + intercept_step)
        moves = _moves(model, step, intercept_step, equation, sums)
        converged = bool(np.all(moves < TOLERANCES) and step @ score < MOST_STANDARD_ERRORS**2)
        if converged:
            break
        recent_jacobian = equation.jacobian if moves.max() < STALE_JACOBIAN else None

    directions = _directions(jacobian, equation.case_mix, len(model.gap_coefficients))
    part, weighted_along = rows.reduce(partial(_final_sums, model, directions), concatenate)
    sums = whole_sums(part, rows.strata.size)
    mean_along = Subsets(part.strata, rows.strata.size).total(weighted_along).T
    mean_along /= sums.total_curvature
    return Solution(rows, model, converged, sums, directions, mean_along)


def _intercept_step(
    model: Model, moved: Model, centre: float, equation: Equation, sums: StratumSums
) -> Floats:
    """Take a Newton step, and take back what the parameters' step adds to the mean log-odds."""
    mean_terms = equation.weighted_terms[1:] / equation.weighted_terms[0]
    from_slopes = sums.total_curvature * (mean_terms @ (moved.slopes - model.slopes))
    from_gap = sums.curvature[:, 1] * (moved.gap - model.gap)
    gradient = sums.residual.sum(1) - from_slopes - from_gap - RIDGE * (model.intercepts - centre)
    step: Floats = gradient / (sums.total_curvature + RIDGE)
    return step.clip(-MOST_STEP, MOST_STEP)


def _moves(
    model: Model, step: Floats, intercept_step: Floats, equation: Equation, sums: StratumSums
) -> Floats:
    """Return how far a round moved the log-odds, in the three ways that TOLERANCES bounds."""
    of_parameters = step @ equation.jacobian @ step / sums.total_curvature.sum()
    of_gap = np.square(step[: len(model.gap_coefficients)]).max()
    of_intercepts = np.average(intercept_step**2, weights=sums.total_curvature)
    moves: Floats = np.sqrt(np.abs([of_parameters, of_gap, of_intercepts]))
    return moves


def _directions(jacobian: Floats, case_mix: Floats, gaps: int) -> Floats:
    """The slopes' error is their rows of J^-1 U, and a figure moves by its derivative in them."""
    of_gaps = -np.linalg.solve(jacobian[:gaps, :gaps], jacobian[:gaps, gaps:])
    derivatives = np.vstack([of_gaps, case_mix])
    directions: Floats = derivatives @ np.linalg.inv(jacobian)[gaps:]
    return directions


class _FinalSums(NamedTuple):
    part: PartialSums
    weighted_along: Floats  # (the part's strata, directions): the sum of w mu (1 - mu) z.direction


def _final_sums(model: Model, directions: Floats, batch: Batch) -> _FinalSums:
    values = row_values(model, batch)
    weighted = (values.curvature * along(model, direction, batch) for direction in directions)
    by_stratum = [batch.total(of_records).sum((1, 2)) for of_records in weighted]
    return _FinalSums(partial_sums(batch, values), np.column_stack(by_stratum))
