"""Newton's method with a line search, for many fits at once.

Each fit minimises f(b) = loss(b) + penalty / 2 (b - centre)' metric (b - centre), by

    b <- b + fraction * step,   (H + penalty metric) step = -f'(b)

A point is accepted if f falls by a share of what the step promised (Armijo's rule). A Hessian H
costs several gradients, so it is kept for as long as the steps shrink quickly.

The solver sees the rows only through `evaluate`, and asks one question a round for all unfinished
fits, so the same code serves an array in memory and a table spread over a cluster.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.problems import Box, Problems
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Integers, Queries, Sums, ask, dot
from sddist.numerics.steps import MANY_TERMS, BoxSteps, FreeSteps, SecantSteps

EXACT = 1e-9  # error allowed in any coefficient
MAX_ROUNDS = 300
LONGEST = 30.0  # no coefficient moves further in one round
NEAR = 2.0  # a neighbour's Hessian serves if its point is within this many of the last step


class Fits(NamedTuple):
    coefficients: Floats  # (fits, terms)
    converged: Flags


class _Search(NamedTuple):
    """Where each unfinished fit stands: the last point accepted, and the step from it."""

    point: Floats  # (fits, terms)
    objective: Floats
    step: Floats  # (fits, terms)
    descent: Floats  # -f'(point) step: how fast f falls along the step
    size: Floats  # of the step; NaN before the first
    fraction: Floats  # of the step, to try next


def minimise(
    evaluate: Evaluate,
    problems: Problems,
    start: Floats,
    at_start: Sums | None = None,
    box: Box | None = None,
    tolerance: float = EXACT,
    shared: Integers | None = None,
) -> Fits:
    """Solve every problem, from `start`: (fits, terms).

    `at_start` saves a pass where the sums there are known. Its Hessians need only be close. Free
    fits with the same penalty may share one: `shared` then says which each fit begins with.
    """
    count, terms = start.shape
    sums = at_start or evaluate(ask(problems.cell, start, HESSIAN, problems.fold))
    free = FreeSteps if terms <= MANY_TERMS else SecantSteps
    steps = BoxSteps(problems, sums.matrix, box) if box else free(problems, sums.matrix, shared)
    fits = Fits(np.empty((count, terms)), np.zeros(count, bool))
    left, trial, zero = np.arange(count), start, np.zeros(count)
    last = _Search(start, zero + np.inf, np.zeros_like(start), zero, zero + np.nan, zero)

    for _ in range(MAX_ROUNDS):
        objective, gradient = _penalised(problems, left, trial, sums)
        step, size = steps(left, trial, gradient)
        descent, fraction = -dot(gradient, step), LONGEST / np.maximum(size, LONGEST)
        now = _Search(trial.copy(), objective, step, descent, size, fraction)
        rejected = _back_off(last, now)

        shrinkage = now.size / last.size
        done = ~rejected & (now.size <= tolerance if box else _settled(now, shrinkage, tolerance))
        trial = now.point + now.fraction[:, None] * now.step
        if box:
            trial = trial.clip(box.lower[left], box.upper[left])
        # A fit that is done takes its last step untested.
        fits.coefficients[left], fits.converged[left] = trial, done
        if done.all():
            return fits

        going = np.flatnonzero(~done)
        stale = (rejected | (now.size > steps.far) | (shrinkage > steps.slow))[going]
        left, trial, last = left[going], trial.take(going, 0), _pick(now, going)
        cell, fold = problems.cell[left], problems.fold[left]
        reach = NEAR * np.minimum(last.size, FreeSteps.far)
        asks = stale & ~_may_borrow(cell, fold, trial, stale, reach)
        sums = evaluate(Queries(cell, fold, HESSIAN * asks, trial))
        if stale.any():
            steps.renew(left[stale], sums.matrix[np.cumsum(asks)[stale] - 1])
    fits.coefficients[left] = last.point
    return fits


def _pick(search: _Search, index: Integers) -> _Search:
    return _Search._make(field.take(index, 0) for field in search)


def _penalised(
    problems: Problems, fits: Integers, point: Floats, sums: Sums
) -> tuple[Floats, Floats]:
    """Return f and its gradient."""
    offset = point - problems.centre.take(fits, 0)
    slope = problems.penalty[fits, None] * problems.times_metric(offset)
    return sums.loss + dot(slope, offset) / 2, sums.gradient + slope


def _back_off(last: _Search, now: _Search) -> Flags:
    """Return which new points fail Armijo's rule. Put those fits back, with a shorter fraction."""
    promised, rounding = last.fraction * last.descent, 1e-11 * (1 + np.abs(last.objective))
    rejected: Flags = ~(now.objective <= last.objective - 1e-4 * promised + rounding)
    if rejected.any():
        # The minimum of the parabola through what is known, within reason.
        rise = now.objective[rejected] - last.objective[rejected]
        best = promised[rejected] / (2 * (rise + promised[rejected]))
        for new, old in zip(now, last, strict=True):
            new[rejected] = old[rejected]
        now.fraction[rejected] *= np.fmin(np.fmax(best, 0.1), 0.5)
    return rejected


def _settled(now: _Search, shrinkage: Floats, tolerance: float) -> Flags:
    """What is left after a free step is about the next step. A bound would spoil that forecast."""
    error = now.size * np.fmin(np.maximum(4 * shrinkage, 0.01), 1)
    flat = now.descent <= 1e-24 * (1 + now.objective)
    return (error <= tolerance) | flat


def _may_borrow(
    cell: Integers, fold: Integers, point: Floats, stale: Flags, reach: Floats
) -> Flags:
    """Whether the previous fit's new Hessian will do: similar penalties lead to similar points."""
    may = np.zeros_like(stale)
    wanting = np.flatnonzero(stale)
    own, other = wanting[1:], wanting[:-1]
    near = np.abs(point[own] - point[other]).max(1) < reach[own]
    may[own] = near & (cell[own] == cell[other]) & (fold[own] == fold[other])
    return may
