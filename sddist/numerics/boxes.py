"""Two ways to take Newton's step within a box.

Projected Newton takes the step s that minimises the quadratic model exactly, within the box.

    minimise  g's + s'Hs / 2   subject to   lower <= s <= upper

That is Newton's step projected onto the box in the Hessian's own metric. An active-set method
finds it. A sweep of coordinate descent settles which terms rest on a bound; Newton's step for the
others goes as far as the first bound in its way. Both lower the model, and they alternate until
the step meets no bound and no resting term's slope points into the box.

Reflective Newton is the paper's solver (Eq. 13-17): Coleman and Li's scaled step.

Let v be each coefficient's distance to the bound that its slope g pushes it toward. The optimum
solves v g = 0, and Newton's step for that system is

    (H + diag(|g| / v)) s = -g

The path along s bounces off each bound it meets. We follow it for as long as the quadratic model
falls, then step back a little, since the method must stay strictly inside the box.
"""

import numpy as np

from sddist.numerics.kernels.systems import factorise, solve, sweep
from sddist.numerics.rows import Flags, Floats, Integers

ROUNDS_PER_TERM = 10  # far more than either solver needs
ARRIVED = 1e-14  # a coefficient this near its bound is there but for rounding
LEAST_MOVE = 1e-200  # a smaller one meets no bound, and dividing by it could overflow
LEAST_KEPT_SHARE = 0.95  # of a reflective step, when it steps back into the box


def projected_step(
    hessians: Floats, slots: Integers, slope: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Return s and its largest entry. H is hessians[slot]; the others are (fits, terms)."""
    steps, step = np.zeros((2, *slope.shape))
    left, arrived = np.arange(len(step)), np.ones(len(step), bool)
    for _ in range(ROUNDS_PER_TERM * step.shape[1]):
        # After a blocked step a sweep could free the same term again, and so zigzag.
        fixed = ~arrived[:, None]
        room = np.where(fixed, step, lower), np.where(fixed, step, upper)
        sweep(hessians, slots, *room, slope, step)

        move = _newton_among(hessians, slots, slope, (lower < step) & (step < upper))
        length, blocking = _first_bound(step, move, lower, upper)
        arrived = length >= 1
        blocked = np.flatnonzero(~arrived), blocking[~arrived]
        end = step + move * np.minimum(length, 1)[:, None]
        end[blocked] = np.where(move > 0, upper, lower)[blocked]  # exactly, whatever the rounding
        sweep(hessians, slots, end, end, slope, step)  # a box of one point: go there
        steps[left] = step

        resting = (step <= lower) | (step >= upper)
        inward = np.where(slope < 0, step < upper, (slope > 0) & (step > lower))
        going = ~arrived | (resting & inward).any(1)
        if not going.any():
            break
        if not going.all():
            left, arrived, slots, slope, step, lower, upper = (
                array[going] for array in (left, arrived, slots, slope, step, lower, upper)
            )
    return steps, np.abs(steps).max(1)


def reflective_step(
    hessians: Floats, slots: Integers, slope: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Return the step, and the largest entry of s, which a bound in the way cannot shrink.

    H is hessians[slot]; the others are (fits, terms).
    """
    count, terms = slope.shape
    distance = np.abs(np.where(slope < 0, upper, lower))
    barrier = np.abs(slope) / np.maximum(distance, ARRIVED)
    scaled = hessians[slots] + barrier[:, :, None] * np.eye(terms)
    move = _newton_among(scaled, np.arange(count), slope, distance > ARRIVED)
    size = np.abs(move).max(1)

    step, going = np.zeros_like(slope), np.ones(count, bool)
    for _ in range(ROUNDS_PER_TERM * terms):
        bend = np.einsum("ijk,ik->ij", scaled, move)
        descent, curvature = -np.vecdot(slope, move), np.vecdot(bend, move)
        going &= (descent > 0) & (curvature > 0)
        if not going.any():
            break
        to_minimum = np.divide(descent, curvature, out=np.zeros(count), where=going)
        to_bound, blocking = _first_bound(step, move, lower, upper)
        length = np.minimum(to_minimum, to_bound)[:, None]
        step += length * move
        slope += length * bend
        going &= to_bound <= to_minimum
        move[np.arange(count), blocking] *= -1
    return step * np.maximum(LEAST_KEPT_SHARE, 1 - size)[:, None], size


def _newton_among(hessians: Floats, slots: Integers, slope: Floats, free: Flags) -> Floats:
    """Solve H move = -slope for the free terms. The others stay at zero."""
    # Most terms rest on a bound, so gather the free ones, padded to one size with zeros.
    fit, size = np.arange(len(free))[:, None], free.sum(1).max()
    term = np.argsort(~free, axis=1, kind="stable")[:, :size]
    real = free[fit, term]
    matrices = hessians[slots[:, None, None], term[..., None], term[:, None]]
    matrices *= real[..., None] & real[:, None]
    solution, move = np.where(real, -slope[fit, term], 0.0), np.zeros_like(slope)
    factorise(matrices, fit.ravel(), np.zeros(len(fit)), np.zeros((size, size)))
    solve(matrices, fit.ravel(), solution, fit.ravel())
    move[fit, term] = solution
    return move


def _first_bound(
    step: Floats, move: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Integers]:
    """Return how many times `move` fits between the step and the box, and which term limits it."""
    room = np.where(move > 0, upper, lower) - step
    lengths = np.divide(room, move, out=np.full_like(room, np.inf), where=np.abs(move) > LEAST_MOVE)
    return lengths.min(1).clip(0), lengths.argmin(1)
