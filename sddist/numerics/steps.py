"""One round of Newton's method: the line search's verdict on each trial point, and the next step.

A Hessian costs several gradients, so it is kept for as long as steps shrink quickly.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.cholesky import EXTRA_LINES, VECTOR, factorise, solve
from sddist.numerics.jit import lean_kernel, routine, shared
from sddist.numerics.lanes import WIDTH, aligned_zeros, filled, if_less, load, load_across, store
from sddist.numerics.problems import FREE, PROJECTED, Box, Problems
from sddist.numerics.projected import largest_entry, projected_step
from sddist.numerics.reflective import reflective_step
from sddist.numerics.rows import (
    GRADIENT,
    HESSIAN,
    LOSS,
    NO_MATRIX,
    Flags,
    Floats,
    Integers,
    Queries,
    Sums,
)

SLOW = 0.25  # a step that shrinks by less than this calls for a new Hessian
FAR = 0.12  # and so does a step this long
NEAR = 2.0  # a neighbour's Hessian serves if its point is within this many of the last step

OBJECTIVE, DESCENT, FRACTION, SIZE, ACCEPTED, REFRESH = range(6)
RENEWED, SLOT, PENALTY = range(3)


class State(NamedTuple):
    coefficients: Floats  # the last point that the line search accepted
    converged: Flags
    active: Integers  # the fit that each trial belongs to
    slope: Floats
    step: Floats
    progress: Floats  # the columns OBJECTIVE to REFRESH
    systems: Floats  # the penalised Hessians, eight fits to a block; the box solvers get the last
    lanes: Floats  # the lines RENEWED to PENALTY: how to renew the Hessians of one block
    work: Floats  # for the box solvers


@shared
def begin(start: Floats) -> tuple[State, Queries]:
    """Return the state before the first round, and that round's trials."""
    count, terms = start.shape
    labels, progress = np.zeros((4, count), np.int64), np.zeros((count, 6))
    active, cell, fold, matrix = labels[0], labels[1], labels[2], labels[3]
    for m in range(count):
        active[m], matrix[m] = m, HESSIAN
        progress[m, OBJECTIVE], progress[m, FRACTION], progress[m, REFRESH] = np.inf, 1.0, True
    state = State(
        start.copy(),
        np.zeros(count, np.bool_),
        active,
        np.zeros((count, terms)),
        np.zeros((count, terms)),
        progress,
        aligned_zeros(-(-count // WIDTH) + 1, terms + EXTRA_LINES, terms * WIDTH),
        np.zeros((3, WIDTH)),
        np.zeros((7, terms)),
    )
    return state, Queries(cell, fold, matrix, start.copy())


@lean_kernel
def advance(
    problems: Problems,
    box: Box,
    state: State,
    trial: Queries,
    count: int,
    sums: Sums,
    tolerance: float,
) -> int:
    """Judge the first trials. Move the unfinished fits' next trials to the front; count them."""
    free, active, lanes = box.solver == FREE, state.active, state.lanes
    first = left = 0
    slot = lender = -1
    while first < count:
        block, last, fresh = active[first] // WIDTH, first, False
        store(lanes, RENEWED, 0, filled(0.0))
        store(lanes, SLOT, 0, filled(0.0))
        while last < count and active[last] // WIDTH == block:
            m, lane = active[last], active[last] % WIDTH
            slot += trial.matrix[last] == HESSIAN
            _judge(problems, state, m, trial.coefficients[last], sums.totals[last])
            if state.progress[m, ACCEPTED] and state.progress[m, REFRESH]:
                lanes[RENEWED, lane], lanes[SLOT, lane] = 1.0, slot
                lanes[PENALTY, lane], fresh = problems.penalty[m], True
            last += 1
        if fresh:
            _set_curvature(sums.squares, lanes, problems.metric, free, state.systems[block])
        if free:
            _free_steps(state, block, fresh)

        for m in active[first:last]:
            if state.progress[m, ACCEPTED]:
                step = state.step[m]
                size = largest_entry(step) if free else _box_step(box, state, m)
                _assess(state, m, size, free, tolerance)
            _move(box, state, m, trial.coefficients[left])
            if not state.converged[m]:
                active[left], trial.matrix[left] = m, NO_MATRIX
                trial.cell[left], trial.fold[left] = problems.cell[m], problems.fold[m]
                if state.progress[m, REFRESH] and not _may_borrow(
                    problems, active, trial.coefficients, left, lender, state.progress[m, SIZE]
                ):
                    trial.matrix[left], lender = HESSIAN, left
                left += 1
        first = last
    return left


@routine
def _judge(problems: Problems, state: State, m: int, point: Floats, totals: Floats) -> None:
    """The line search: accept the point, or shorten the step."""
    progress, centre, slope = state.progress[m], problems.centre[m], state.slope[m]
    objective, gradient, diagonal = totals[LOSS], totals[GRADIENT:], problems.diagonal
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
            state.coefficients[m, j] = point[j]
    else:
        # Back off to the minimum of the parabola through what is known, within reason.
        best = promised / (2.0 * (objective - progress[OBJECTIVE] + promised))
        progress[FRACTION] *= min(best, 0.5) if best > 0.1 else 0.1
        progress[REFRESH] = True


@routine
def _set_curvature(
    hessians: Floats, lanes: Floats, metric: Floats, half: bool, out: Floats
) -> None:
    """Copy Hessians into a block, all lanes at once: one lane alone touches every cache line."""
    renewed, slots, penalty = load(lanes, RENEWED, 0), load(lanes, SLOT, 0), load(lanes, PENALTY, 0)
    for j in range(len(metric)):
        for k in range(max(j, 0) if half else 0, len(metric)):
            new = load_across(hessians, slots, j, k) + penalty * metric[j, k]
            store(out, j, k * WIDTH, if_less(0.0, renewed, new, load(out, j, k * WIDTH)))


@routine
def _free_steps(state: State, block: int, fresh: bool) -> None:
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
def _box_step(box: Box, state: State, m: int) -> float:
    systems, work = state.systems[-1], state.work
    hessian = state.systems[m // WIDTH][:, m % WIDTH :: WIDTH]
    room, slope = work[4:6], work[6]
    for j in range(len(slope)):
        slope[j] = state.slope[m, j]  # a copy, since the solvers update it as they go
        room[0, j] = box.lower[m, j] - state.coefficients[m, j]
        room[1, j] = box.upper[m, j] - state.coefficients[m, j]
    if box.solver == PROJECTED:
        return projected_step(hessian, slope, room, systems, work, state.step[m])
    return reflective_step(hessian, slope, room, systems, work, state.step[m])


@routine
def _assess(state: State, m: int, size: float, free: bool, tolerance: float) -> None:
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
def _move(box: Box, state: State, m: int, point: Floats) -> None:
    """Fill in the next point. A converged fit takes it untested."""
    for j in range(len(point)):
        point[j] = state.coefficients[m, j] + state.progress[m, FRACTION] * state.step[m, j]
        if box.solver != FREE:
            point[j] = min(max(point[j], box.lower[m, j]), box.upper[m, j])
        if state.converged[m]:
            state.coefficients[m, j] = point[j]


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
