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
from sddist.numerics.boxes import projected_step, reflective_step
from sddist.numerics.kernels.systems import factorise, solve
from sddist.numerics.problems import Box, Problems
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Integers, Queries, Sums, ask

SOLVERS = {"projected": projected_step, "reflective": reflective_step}
MANY_TERMS = 40  # with more, a Hessian and its factors cost dozens of gradients
EXACT = 1e-9  # error allowed in any coefficient
MAX_ROUNDS = 300
LONGEST_STEP = 30.0  # no coefficient moves further in one round
# A step that moves some coefficient this far calls for a new Hessian. That pays sooner if many
# digits are wanted, and later if the terms are many.
STALE_STEP, STALE_STEP_IF_FINE, STALE_STEP_IF_WIDE = 0.5, 0.03, 3.0
MANY_DIGITS = 1e-6  # a tolerance
ARMIJO_SHARE = 1e-4  # of the fall that a step promised, which it must deliver
ROUNDING = 1e-11  # a rise in f by this share of it may be the order of a sum alone
FLAT = 1e-24  # a step that promises this share of f has nothing left to gain
LEAST_CURVATURE = 1e-100  # along a move or a term, for it to be divided by


class Fits(NamedTuple):
    coefficients: Floats  # (fits, terms)
    converged: Flags


class SharedHessians(NamedTuple):
    """Hessians that several fits begin with, where each knows only the diagonal of its own."""

    slot: Integers  # (fits,): which Hessian
    diagonal: Floats  # (fits, terms)


class _Position(NamedTuple):
    """Where each fit stands: the last point accepted, and the step from it."""

    point: Floats  # (fits, terms)
    objective: Floats
    step: Floats  # (fits, terms)
    descent: Floats  # -f'(point) step: how fast f falls along the step
    size: Floats  # of the step; NaN before the first
    fraction: Floats  # of the step, to try next


@np.errstate(all="ignore")  # a trial that overflows is rejected like any other
def minimise(
    evaluate: Evaluate,
    problems: Problems,
    start: Floats,
    at_start: Sums | None = None,
    box: Box | None = None,
    tolerance: float = EXACT,
    shared: SharedHessians | None = None,
) -> Fits:
    """Solve every problem, from `start`: (fits, terms). A fit's last step is taken untested.

    `at_start` saves a pass where the sums there are known. Its Hessians need only be close, and
    with many terms they may be `shared`.
    """
    stale_step = STALE_STEP_IF_FINE if tolerance <= MANY_DIGITS else STALE_STEP
    search = _Search(evaluate, problems, start, at_start, box, stale_step, shared)
    for _ in range(MAX_ROUNDS):
        unfinished = np.flatnonzero(search.error > tolerance)
        if not len(unfinished):
            break
        search.advance(unfinished)
    converged = search.error <= tolerance
    return Fits(np.where(converged[:, None], search.estimate, search.last.point), converged)


class _Search:
    """Fits in progress. Each is advanced until it is accurate enough."""

    def __init__(
        self,
        evaluate: Evaluate,
        problems: Problems,
        start: Floats,
        at_start: Sums | None,
        box: Box | None,
        stale_step: float,
        shared: SharedHessians | None,
    ) -> None:
        count, terms = start.shape
        sums = at_start or evaluate(ask(problems.cell, start, HESSIAN, problems.fold))
        self.evaluate, self.problems, self.box = evaluate, problems, box
        self.stale_step = STALE_STEP_IF_WIDE if terms > MANY_TERMS else stale_step
        self.steps: _BoxSteps | _FreeSteps
        if box:
            self.steps = _BoxSteps(problems, sums.matrix, box)
        elif terms > MANY_TERMS:
            self.steps = _SecantSteps(problems, sums.matrix, shared)
        else:
            self.steps = _FreeSteps(problems, sums.matrix)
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
        descent = -np.vecdot(gradient, step)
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
    return sums.loss + np.vecdot(slope, offset) / 2, sums.gradient + slope


def _back_off(last: _Position, now: _Position) -> Flags:
    """Return which new points fail Armijo's rule. Put those fits back, with a shorter fraction."""
    promised, rounding = last.fraction * last.descent, ROUNDING * (1 + np.abs(last.objective))
    rejected: Flags = ~(now.objective <= last.objective - ARMIJO_SHARE * promised + rounding)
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
    flat = now.descent <= FLAT * (1 + np.abs(now.objective))
    return np.where(flat, 0.0, now.size * np.fmin(np.maximum(4 * shrinkage, 0.01), 1))


class _FreeSteps:
    """Solves (H + penalty metric) step = -gradient, from the kept factors of that matrix."""

    slow = 0.25  # a step that is more than this share of the last calls for a new Hessian

    def __init__(self, problems: Problems, hessians: Floats, slot: Integers | None = None) -> None:
        """Fits with the same penalty may begin with one Hessian: `slot` says whose is which."""
        count, self.penalty = len(problems.cell), problems.penalty.astype(float)
        self.metric = np.require(problems.matrix, float, ["C", "W"])
        # A slot for each fit, then those that fits share. One that is never written costs nothing.
        self.factors = np.empty((count + (slot is not None) * len(hessians), *self.metric.shape))
        if slot is None:
            self.slot = np.arange(count)
            self._factorise(self.slot, self.penalty, hessians)
        else:
            self.slot = count + slot
            used, first = np.unique(slot, return_index=True)
            self._factorise(count + used, self.penalty[first], hessians[used])

    def renew(self, fits: Integers, hessians: Floats) -> None:
        self.slot[fits] = fits
        self._factorise(fits, self.penalty[fits], hessians)

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Return the steps, (fits, terms), and the size of each: its largest entry."""
        step = np.negative(gradient, order="C")
        slots = self.slot[fits]  # fits that share factors go together, while those are in the cache
        solve(self.factors, slots, step, np.argsort(slots, kind="stable"))
        return step, np.abs(step).max(1)

    def _factorise(self, slots: Integers, penalty: Floats, hessians: Floats) -> None:
        self.factors[slots] = hessians
        factorise(self.factors, slots, penalty, self.metric)


class _SecantSteps(_FreeSteps):
    """Makes a costly Hessian last, by correcting its inverse M with what the last move showed.

    With s the move, y the change in the gradient and r = 1 / s'y, the BFGS update is

        (I - r s y') M (I - r y s') + r s s'

    A shared M is first scaled on both sides, to be the inverse of a matrix with the fit's diagonal.
    """

    slow = 0.5

    def __init__(self, problems: Problems, hessians: Floats, shared: SharedHessians | None) -> None:
        super().__init__(problems, hessians, shared and shared.slot)
        self.scale: Floats = np.ones_like(problems.centre)
        if shared:
            ridge = self.penalty[:, None] * self.metric.diagonal() + LEAST_CURVATURE
            common = hessians.diagonal(0, 1, 2)[shared.slot]
            self.scale = np.sqrt((common + ridge) / (shared.diagonal + ridge))
        self.point, self.gradient = np.zeros((2, *problems.centre.shape))
        self.fresh = np.ones(len(problems.cell), bool)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        super().renew(fits, hessians)
        self.fresh[fits], self.scale[fits] = True, 1.0

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        s, y = point - self.point[fits], gradient - self.gradient[fits]
        curvature = np.vecdot(s, y)
        r = 1 / np.where(self.fresh[fits] | (curvature < LEAST_CURVATURE), np.inf, curvature)
        self.point[fits], self.gradient[fits], self.fresh[fits] = point, gradient, False

        along, scale = (r * np.vecdot(s, gradient))[:, None], self.scale[fits]
        step = scale * super().__call__(fits, point, scale * (gradient - along * y))[0]
        step -= (along + (r * np.vecdot(y, step))[:, None]) * s
        return step, np.abs(step).max(1)


class _BoxSteps:
    """Lowers the same quadratic model as far as the box allows."""

    slow = _FreeSteps.slow

    def __init__(self, problems: Problems, hessians: Floats, box: Box) -> None:
        self.penalty, self.metric, self.box = problems.penalty[:, None, None], problems.matrix, box
        self.hessians = np.ascontiguousarray(hessians + self.penalty * self.metric)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        self.hessians[fits] = hessians + self.penalty[fits] * self.metric

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.box.lower[fits] - point, self.box.upper[fits] - point
        return SOLVERS[self.box.solver](self.hessians, fits, gradient.copy(), lower, upper)
