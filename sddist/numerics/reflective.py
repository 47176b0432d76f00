"""The paper's solver (Eq. 13-17): Coleman and Li's scaled, reflective Newton step.

Let v be each coefficient's distance to the bound that its slope g pushes it toward. The optimum
solves v g = 0, and Newton's step for that system is

    (H + diag(|g| / v)) s = -g

The path along s bounces off each bound it meets. We follow it for as long as the quadratic model
falls, then step back a little, since the method must stay strictly inside the box.
"""

import numpy as np

from sddist.numerics.projected import ROUNDS_PER_TERM, first_bound, newton_among
from sddist.numerics.rows import Floats, Integers, dot

ARRIVED = 1e-14  # a coefficient this near its bound is there but for rounding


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
    move = newton_among(scaled, np.arange(count), slope, distance > ARRIVED)
    size = np.abs(move).max(1)

    step, going = np.zeros_like(slope), np.ones(count, bool)
    for _ in range(ROUNDS_PER_TERM * terms):
        bend = np.einsum("ijk,ik->ij", scaled, move)
        descent, curvature = -dot(slope, move), dot(bend, move)
        going &= (descent > 0) & (curvature > 0)
        if not going.any():
            break
        to_minimum = np.divide(descent, curvature, out=np.zeros(count), where=going)
        to_bound, blocking = first_bound(step, move, lower, upper)
        length = np.minimum(to_minimum, to_bound)[:, None]
        step += length * move
        slope += length * bend
        going &= to_bound <= to_minimum
        move[np.arange(count), blocking] *= -1
    return step * np.maximum(0.95, 1 - size)[:, None], size
