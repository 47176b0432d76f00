"""Newton's method with a line search, for many penalised logistic fits at once.

Each fit minimises  loss(w) + penalty / 2 (w - centre)' metric (w - centre),  within a box if one
is given. The solver sees the rows only through `evaluate`, and asks one question a round for all
unfinished fits, so the same code serves an array in memory and a table spread over a cluster.

A Hessian costs several gradients, so it is kept for as long as steps shrink quickly.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.cholesky import VECTOR, factorise, solve, systems_shape
from sddist.numerics.jit import kernel, routine
from sddist.numerics.lanes import WIDTH, aligned_zeros
from sddist.numerics.projected import largest_entry, projected_step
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
SLOW = 0.25  # a step that shrinks by less than this calls for a new Hessian
FAR = 0.12  # and so does a step this long
NEAR = 2.0  # a neighbour's Hessian serves if its point is within this many of the last step


class Problems(NamedTuple):
    cell: Integers
    fold: Integers  # as in Queries
    penalty: Floats
    metric: Floats
    centre: Floats
    diagonal: bool = False  # knowing this of the metric saves time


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
    slope: Floats
    step: Floats
    systems: Floats  # the penalised Hessians, eight fits to a block
    progress: Floats  # the columns below


OBJECTIVE, DESCENT, FRACTION, SIZE, ACCEPTED, REFRESH = range(6)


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
        np.zeros((count, terms)),
        aligned_zeros(-(-count // WIDTH), *systems_shape(terms)),
        np.full((count, 6), [np.inf, 0.0, 1.0, 0.0, False, True]),
    )
    box = box or Box(start[:0], start[:0], FREE)
    active = np.arange(count)
    queries = Queries(problems.cell, problems.fold, np.full(count, HESSIAN), start.copy())
    sums = at_start or evaluate(queries)
    scratch = np.zeros(systems_shape(terms)), np.zeros((7, terms))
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
    scratch: Floats,
    work: Floats,
) -> int:
    """Judge each trial point. Move the unfinished fits' next trials to the front; count them."""
    free = box.solver == FREE
    first = left = 0
    slot = lender = -1
    while first < len(active):
        block, last, fresh = active[first] // WIDTH, first, False
        systems = state.systems[block]
        while last < len(active) and active[last] // WIDTH == block:
            m = active[last]
            slot += trial.matrix[last] == HESSIAN
            _judge(problems, state, m, trial.weights[last], sums.loss[last], sums.gradient[last])
            if state.progress[m, ACCEPTED] and state.progress[m, REFRESH]:
                _set_curvature(sums.matrix[slot], problems, m, free, systems)
                fresh = True
            last += 1
        if free:
            _free_steps(state, block, fresh)

        for m in active[first:last]:
            if state.progress[m, ACCEPTED]:
                step = state.step[m]
                size = largest_entry(step) if free else _box_step(box, state, m, scratch, work)
                _assess(state, m, size, free, tolerance)
            _move(box, state, m, trial.weights[left])
            if not state.converged[m]:
                active[left], trial.matrix[left] = m, NO_MATRIX
                if state.progress[m, REFRESH] and not _may_borrow(
                    problems, active, trial.weights, left, lender, state.progress[m, SIZE]
                ):
                    trial.matrix[left], lender = HESSIAN, left
                left += 1
        first = last
    return left


@routine
def _judge(
    problems: Problems, state: _State, m: int, point: Floats, loss: float, gradient: Floats
) -> None:
    """The line search: accept the point, or shorten the step."""
    progress, centre, slope = state.progress[m], problems.centre[m], state.slope[m]
    objective, diagonal = loss, problems.diagonal
    for j in range(len(point)):
        pull = problems.metric[j, j] * (point[j] - centre[j]) if diagonal else 0.0
        for k in range(0 if diagonal else len(point)):
            pull += problems.metric[j, k] * (point[k] - centre[k])
        slope[j] = gradient[j] + problems.penalty[m] * pull
        objective += problems.penalty[m] * pull * (point[j] - centre[j]) / 2
    promised = progress[FRACTION] * progress[DESCENT]
    rounding = 1e-11 * (1.0 + abs(progress[OBJECTIVE]))
    progress[ACCEPTED] = objective <= progress[OBJECTIVE] - 1e-4 * promised + rounding
    if progress[ACCEPTED]:
        progress[OBJECTIVE] = objective
        for j in range(len(point)):
            state.weights[m, j] = point[j]
    else:
        # Back off to the minimum of the parabola through what is known, within reason.
        best = promised / (2.0 * (objective - progress[OBJECTIVE] + promised))
        progress[FRACTION] *= min(best, 0.5) if best > 0.1 else 0.1
        progress[REFRESH] = True


@routine
def _set_curvature(hessian: Floats, problems: Problems, m: int, half: bool, out: Floats) -> None:
    penalty, lane = problems.penalty[m], out[:, m % WIDTH :: WIDTH]
    for j in range(len(hessian)):
        for k in range(max(j, 0) if half else 0, len(hessian)):
            lane[j, k] = hessian[j, k] + penalty * problems.metric[j, k]


@routine
def _free_steps(state: _State, block: int, fresh: bool) -> None:
    """Fill in Newton's step for each fit of a block whose point was accepted."""
    systems, terms = state.systems[block], state.step.shape[1]
    fits = range(block * WIDTH, min(block * WIDTH + WIDTH, len(state.step)))
    for m in fits:
        vector = systems[VECTOR, m % WIDTH :: WIDTH]
        for j in range(terms):
            vector[j] = -state.slope[m, j]
    if fresh:
        factorise(systems, terms)
    solve(systems, terms)
    for m in fits:
        vector = systems[VECTOR, m % WIDTH :: WIDTH]
        for j in range(terms if state.progress[m, ACCEPTED] else 0):
            state.step[m, j] = vector[j]


@routine
def _box_step(box: Box, state: _State, m: int, scratch: Floats, work: Floats) -> float:
    hessian = state.systems[m // WIDTH][:, m % WIDTH :: WIDTH]
    room, slope = work[4:6], work[6]
    for j in range(len(slope)):
        slope[j] = state.slope[m, j]  # a copy, since the solvers update it as they go
        room[0, j] = box.lower[m, j] - state.weights[m, j]
        room[1, j] = box.upper[m, j] - state.weights[m, j]
    if box.solver == PROJECTED:
        return projected_step(hessian, slope, room, scratch, work, state.step[m])
    return reflective_step(hessian, slope, room, scratch, work, state.step[m])


@routine
def _assess(state: _State, m: int, size: float, free: bool, tolerance: float) -> None:
    """Decide from a new step whether the fit is done, and whether it needs a new Hessian."""
    progress, descent = state.progress[m], 0.0
    for j in range(state.step.shape[1]):
        descent -= state.slope[m, j] * state.step[m, j]
    shrinkage = size / progress[SIZE] if progress[SIZE] else 1.0
    # What is left after a free step is about the next step. A bound spoils that forecast.
    error = size * min(max(4 * shrinkage, 0.01), 1.0) if free else size
    flat = free and descent <= 1e-24 * (1.0 + progress[OBJECTIVE])
    state.converged[m] = error <= tolerance or flat
    progress[REFRESH] = size > FAR or (progress[SIZE] > 0 and shrinkage > SLOW)
    progress[DESCENT], progress[FRACTION], progress[SIZE] = descent, min(1.0, 30.0 / size), size


@routine
def _move(box: Box, state: _State, m: int, point: Floats) -> None:
    """Fill in the next point. A converged fit takes it untested."""
    for j in range(len(point)):
        point[j] = state.weights[m, j] + state.progress[m, FRACTION] * state.step[m, j]
        if box.solver != FREE:
            point[j] = min(max(point[j], box.lower[m, j]), box.upper[m, j])
        if state.converged[m]:
            state.weights[m, j] = point[j]


@routine
def _may_borrow(
    problems: Problems, active: Integers, points: Floats, own: int, lender: int, step: float
) -> bool:
    """Whether the last Hessian asked for will do: similar penalties lead to similar points."""
    m, other = active[own], active[lender]
    if lender < 0 or problems.cell[m] != problems.cell[other]:
        return False
    distance = 0.0
    for j in range(points.shape[1]):
        distance = max(distance, abs(points[own, j] - points[lender, j]))
    return problems.fold[m] == problems.fold[other] and distance < NEAR * min(step, FAR)
