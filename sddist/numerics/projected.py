"""Projected Newton: the step that minimises the quadratic model exactly, within the box.

That is Newton's step projected onto the box in the Hessian's own metric. An active-set method
finds it: solve for the free terms, stop at the first bound in the way, and release a held term
once its slope points into the box.
"""

from sddist.numerics.cholesky import solve_among
from sddist.numerics.jit import routine
from sddist.numerics.rows import Floats


@routine
def projected_step(
    hessian: Floats, slope: Floats, room: Floats, systems: Floats, work: Floats, step: Floats
) -> float:
    """Fill in the step, given `room` below and above each weight. Return its largest entry."""
    terms = len(step)
    free, move, nothing = work[0], work[1], work[2]
    # In a narrow box most terms end on a bound. One sweep of coordinate descent puts them there.
    for j in range(terms):
        step[j] = min(max(-slope[j] / max(hessian[j, j], 1e-100), room[0, j]), room[1, j])
        free[j], nothing[j] = room[0, j] < step[j] < room[1, j], 0.0
        for k in range(terms):
            slope[k] += step[j] * hessian[j, k]

    for _ in range(10 * terms):
        solve_among(hessian, nothing, slope, free, systems, move)
        length, blocked = first_bound(step, move, room)
        if length >= 1.0:
            length, blocked = 1.0, -1
        for j in range(terms):
            if free[j]:
                step[j] += length * move[j]
                for k in range(terms):
                    slope[k] += length * move[j] * hessian[j, k]
        if blocked >= 0:
            step[blocked], free[blocked] = room[int(move[blocked] > 0), blocked], 0.0
            continue
        steepest, released = 0.0, -1
        for j in range(terms):
            inward = step[j] < room[1, j] if slope[j] < 0 else step[j] > room[0, j]
            if not free[j] and inward and abs(slope[j]) > steepest:
                steepest, released = abs(slope[j]), j
        if released < 0:
            break
        free[released] = 1.0
    return largest_entry(step)


@routine
def largest_entry(vector: Floats) -> float:
    largest = 0.0
    for value in vector:
        largest = max(largest, abs(value))
    return largest


@routine
def first_bound(step: Floats, move: Floats, room: Floats) -> tuple[float, int]:
    """Return how many times `move` fits between the step and the box, and which term limits it."""
    length, blocked = 1e300, -1
    for j in range(len(step)):
        if move[j] != 0:
            fits = max((room[int(move[j] > 0), j] - step[j]) / move[j], 0.0)
            if fits < length:
                length, blocked = fits, j
    return length, blocked
