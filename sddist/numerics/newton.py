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

from sddist.numerics.arrays import pick
from sddist.numerics.problems import Box, Problems
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Integers, Queries, Sums, ask, dot
from sddist.numerics.steps import MANY_TERMS, BoxSteps, FreeSteps, SecantSteps, Shared

EXACT = 1e-9  # error allowed in any coefficient
MAX_ROUNDS = 300
LONGEST_STEP = 30.0  # no coefficient moves further in one round
# A step that moves some coefficient this far calls for a new Hessian. That pays sooner if many
# digits are wanted, and later if the terms are many.
STALE_STEP, STALE_STEP_IF_EXACT, STALE_STEP_IF_WIDE = 0.5, 0.03, 3.0


class Fits(NamedTuple):
    coefficients: Floats  # (fits, terms)
    converged: Flags


class _Position(NamedTuple):
    """Where each fit stands: the last point accepted, and the step from it."""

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
) -> Fits:
    """Solve every problem, from `start`: (fits, terms). A fit's last step is taken untested.

    `at_start` saves a pass where the sums there are known. Its Hessians need only be close.
    """
    stale_step = STALE_STEP_IF_EXACT if tolerance <= EXACT else STALE_STEP
    search = Search(evaluate, problems, start, at_start, box, stale_step)
    for _ in range(MAX_ROUNDS):
        unfinished = np.flatnonzero(search.error > tolerance)
        if not len(unfinished):
            break
        search.advance(unfinished)
    converged = search.error <= tolerance
    return Fits(np.where(converged[:, None], search.estimate, search.last.point), converged)


class Search:
    """Fits in progress. Each is advanced for as long as the caller has a use for more digits."""

    def __init__(
        self,
        evaluate: Evaluate,
        problems: Problems,
        start: Floats,
        at_start: Sums | None = None,
        box: Box | None = None,
        stale_step: float = STALE_STEP,
        shared: Shared | None = None,
    ) -> None:
        count, terms = start.shape
        sums = at_start or evaluate(ask(problems.cell, start, HESSIAN, problems.fold))
        self.evaluate, self.problems, self.box = evaluate, problems, box
        self.stale_step = STALE_STEP_IF_WIDE if terms > MANY_TERMS else stale_step
        self.steps: BoxSteps | FreeSteps
        if box:
            self.steps = BoxSteps(problems, sums.matrix, box)
        elif terms > MANY_TERMS:
            self.steps = SecantSteps(problems, sums.matrix, shared)
        else:
            self.steps = FreeSteps(problems, sums.matrix)
        zero = np.zeros(count)
        before = _Position(start, zero + np.inf, np.zeros_like(start), zero, zero + np.nan, zero)
        # An estimate is the next point to try. Its error is a forecast, for the worst coefficient.
        self.last, self.estimate, self.error, self.stale = self._step(
            np.arange(count), before, start.copy(), sums
        )

    def advance(self, fits: Integers) -> None:
        """Try these fits' estimates on the rows, and improve them."""
        trial, stale = self.estimate.take(fits, 0), self.stale[fits]
        cell, fold = self.problems.cell[fits], self.problems.fold[fits]
        sums = self.evaluate(Queries(cell, fold, HESSIAN * stale, trial))
        if stale.any():
            self.steps.renew(fits[stale], sums.matrix)
        now, estimate, error, stale = self._step(fits, pick(self.last, fits), trial, sums)
        self.estimate[fits], self.error[fits], self.stale[fits] = estimate, error, stale
        for kept, new in zip(self.last, now, strict=True):
            kept[fits] = new

    def _step(
        self, fits: Integers, last: _Position, trial: Floats, sums: Sums
    ) -> tuple[_Position, Floats, Floats, Flags]:
        """Return the new positions, estimates and errors, and which fits need a new Hessian."""
        objective, gradient = _penalised(self.problems, fits, trial, sums)
        step, size = self.steps(fits, trial, gradient)
        descent = -dot(gradient, step)
        fraction = LONGEST_STEP / np.maximum(size, LONGEST_STEP)
        now = _Position(trial, objective, step, descent, size, fraction)
        rejected = _back_off(last, now)

        shrinkage = now.size / last.size
        estimate = now.point + now.fraction[:, None] * now.step
        if self.box:
            estimate = estimate.clip(self.box.lower[fits], self.box.upper[fits])
        error = np.where(rejected, np.inf, now.size if self.box else _forecast(now, shrinkage))
        stale = rejected | (now.size > self.stale_step) | (shrinkage > self.steps.slow)
        return now, estimate, np.where(np.isnan(error), np.inf, error), stale


def _penalised(
    problems: Problems, fits: Integers, point: Floats, sums: Sums
) -> tuple[Floats, Floats]:
    """Return f and its gradient."""
    offset = point - problems.centre.take(fits, 0)
    slope = problems.penalty[fits, None] * problems.times_metric(offset)
    return sums.loss + dot(slope, offset) / 2, sums.gradient + slope


def _back_off(last: _Position, now: _Position) -> Flags:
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


def _forecast(now: _Position, shrinkage: Floats) -> Floats:
    """What is left after a free step is about the next step. A bound would spoil that forecast."""
    flat = now.descent <= 1e-24 * (1 + np.abs(now.objective))
    return np.where(flat, 0.0, now.size * np.fmin(np.maximum(4 * shrinkage, 0.01), 1))
