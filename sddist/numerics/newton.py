"""Newton's method with a line search, for many penalised logistic fits at once.

Each fit minimises  loss(w) + penalty / 2 (w - centre)' metric (w - centre),  within a box if one
is given. The solver sees the rows only through `evaluate`, and asks one question a round for all
unfinished fits, so the same code serves an array in memory and a table spread over a cluster.

A Hessian costs several gradients, so it is kept for as long as steps shrink quickly.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.cholesky import factor_shape, factorise, solve
from sddist.numerics.jit import kernel, routine
from sddist.numerics.projected import projected_step
from sddist.numerics.reflective import reflective_step
from sddist.numerics.rows import (
    HESSIAN,
    NO_MATRIX,
    Evaluate,
    Flags,
    Floats,
    Integers,
    Queries,
    Sums,
)

FREE, PROJECTED, REFLECTIVE = range(3)
SOLVERS = {"projected": PROJECTED, "reflective": REFLECTIVE}

EXACT = 1e-9  # error allowed in any weight
MAX_ROUNDS = 300
SLOW = 0.1  # a step that shrinks by less than this calls for a new Hessian
FAR = 0.5  # and so does a step this long


class Problems(NamedTuple):
    cell: Integers
    fold: Integers  # as in Queries
    penalty: Floats
    metric: Floats
    centre: Floats


class Box(NamedTuple):
    lower: Floats
    upper: Floats
    solver: int


class Fits(NamedTuple):
    weights: Floats
    converged: Flags


class _State(NamedTuple):
    weights: Floats  # the last point that the line search accepted
    converged: Flags
    step: Floats
    curvature: Floats  # the penalised Hessian; factorised unless there is a box
    progress: Floats  # the four columns below


OBJECTIVE, DESCENT, FRACTION, SIZE = range(4)


def ridge(terms: int) -> Floats:
    """The paper's metric: squared weights, the intercept unpenalised."""
    metric = np.eye(terms)
    metric[0, 0] = 0.0
    return metric


def minimise(
    evaluate: Evaluate,
    problems: Problems,
    start: Floats,
    at_start: Sums | None = None,
    box: Box | None = None,
    tolerance: float = EXACT,
) -> Fits:
    """Solve every problem. `at_start` saves a pass where the sums and Hessians there are known."""
    count, terms = start.shape
    state = _State(
        start.copy(),
        np.zeros(count, np.bool_),
        np.zeros((count, terms)),
        np.zeros((count, *factor_shape(terms))),
        np.tile([np.inf, 0.0, 1.0, 0.0], (count, 1)),
    )
    box = box or Box(start[:0], start[:0], FREE)
    active = np.arange(count)
    queries = Queries(problems.cell, problems.fold, np.full(count, HESSIAN), start.copy())
    sums = at_start or evaluate(queries)
    scratch = np.zeros(factor_shape(terms)), np.zeros((7, terms))
    for _ in range(MAX_ROUNDS):
        left = _advance(problems, box, state, active, queries, sums, tolerance, *scratch)
        if not left:
            break
        active = active[:left]
        cell, fold = problems.cell[active], problems.fold[active]
        queries = Queries(cell, fold, queries.matrix[:left], queries.weights[:left])
        sums = evaluate(queries)
    return Fits(state.weights, state.converged)


@kernel
def _advance(
    problems: Problems,
    box: Box,
    state: _State,
    active: Integers,
    trial: Queries,
    sums: Sums,
    tolerance: float,
    factor: Floats,
    work: Floats,
) -> int:
    """Judge each trial point. Move the unfinished fits' next trials to the front; count them."""
    terms = state.weights.shape[1]
    slope, room = work[4], work[5:]
    left = slot = 0
    for q in range(len(active)):
        m, fresh = active[q], trial.matrix[q] == HESSIAN
        slot += fresh
        weights, step, progress = state.weights[m], state.step[m], state.progress[m]
        curvature, penalty = state.curvature[m], problems.penalty[m]
        objective = sums.loss[q] + _penalise(
            problems.metric, penalty, problems.centre[m], trial.weights[q], sums.gradient[q], slope
        )
        promised = progress[FRACTION] * progress[DESCENT]
        rounding = 1e-11 * (1.0 + abs(progress[OBJECTIVE]))
        if objective <= progress[OBJECTIVE] - 1e-4 * promised + rounding:
            if fresh:
                _set_curvature(sums.matrix[slot - 1], problems.metric, penalty, curvature)
            for j in range(terms):
                weights[j] = trial.weights[q, j]
            if box.solver == FREE:
                size, descent = _free_step(curvature, fresh, slope, step)
            else:
                for j in range(terms):
                    room[0, j] = box.lower[m, j] - weights[j]
                    room[1, j] = box.upper[m, j] - weights[j]
                size, descent = _box_step(box.solver, curvature, slope, room, factor, work, step)
            shrinkage = size / progress[SIZE] if progress[SIZE] else 1.0
            # What is left after a free step is about the next step. A bound spoils that forecast.
            error = size * min(max(4 * shrinkage, 0.01), 1.0) if box.solver == FREE else size
            flat = box.solver == FREE and descent <= 1e-24 * (1.0 + objective)
            state.converged[m] = error <= tolerance or flat
            refresh = size > FAR or (progress[SIZE] > 0 and shrinkage > SLOW)
            progress[OBJECTIVE], progress[DESCENT] = objective, descent
            progress[FRACTION], progress[SIZE] = min(1.0, 30.0 / size), size
        else:
            # Back off to the minimum of the parabola through what is known, within reason.
            best = promised / (2.0 * (objective - progress[OBJECTIVE] + promised))
            progress[FRACTION] *= min(best, 0.5) if best > 0.1 else 0.1
            refresh = True

        for j in range(terms):
            moved = weights[j] + progress[FRACTION] * step[j]
            if box.solver != FREE:
                moved = min(max(moved, box.lower[m, j]), box.upper[m, j])
            if state.converged[m]:
                weights[j] = moved
            trial.weights[left, j] = moved
        if not state.converged[m]:
            active[left], trial.matrix[left] = m, HESSIAN if refresh else NO_MATRIX
            left += 1
    return left


@routine
def _penalise(
    metric: Floats, penalty: float, centre: Floats, weights: Floats, gradient: Floats, slope: Floats
) -> float:
    """Return the penalty's value, and fill in the slope of the whole objective."""
    value = 0.0
    for j in range(len(weights)):
        pull = 0.0
        for k in range(len(weights)):
            pull += metric[j, k] * (weights[k] - centre[k])
        slope[j] = gradient[j] + penalty * pull
        value += pull * (weights[j] - centre[j])
    return penalty * value / 2


@routine
def _set_curvature(hessian: Floats, metric: Floats, penalty: float, curvature: Floats) -> None:
    for j in range(len(metric)):
        for k in range(len(metric)):
            curvature[j, k] = hessian[j, k] + penalty * metric[j, k]


@routine
def _free_step(factor: Floats, fresh: bool, slope: Floats, step: Floats) -> tuple[float, float]:
    """Fill in Newton's step. Return its largest entry and the rate at which it descends."""
    if fresh:
        factorise(factor, len(step))
    for j in range(len(step)):
        factor[-1, j] = -slope[j]
    solve(factor, len(step))
    size = descent = 0.0
    for j in range(len(step)):
        step[j] = factor[-1, j]
        size = max(size, abs(step[j]))
        descent -= slope[j] * step[j]
    return size, descent


@routine
def _box_step(
    solver: int,
    hessian: Floats,
    slope: Floats,
    room: Floats,
    factor: Floats,
    work: Floats,
    step: Floats,
) -> tuple[float, float]:
    # The solvers update their slope as they go, so they get a copy, in a line that is not in use.
    moving = hessian[-1]
    for j in range(len(step)):
        moving[j] = slope[j]
    if solver == PROJECTED:
        size = projected_step(hessian, moving, room, factor, work, step)
    else:
        size = reflective_step(hessian, moving, room, factor, work, step)
    descent = 0.0
    for j in range(len(step)):
        descent -= slope[j] * step[j]
    return size, descent
