"""The paper's solver (Eq. 13-17): Coleman and Li's scaled, reflective Newton step.

Let v be each weight's distance to the bound that its slope g pushes it toward. The optimum solves
v g = 0, and Newton's step for that system is (H + diag(|g| / v)) s = -g. The path along s bounces
off each bound it meets. We follow it for as long as the quadratic model falls, then step back a
little, since the method must stay strictly inside the box.
"""

from sddist.numerics.cholesky import solve_among
from sddist.numerics.jit import routine
from sddist.numerics.projected import first_bound, largest_entry
from sddist.numerics.rows import Floats


@routine
def reflective_step(
    hessian: Floats, slope: Floats, room: Floats, systems: Floats, work: Floats, step: Floats
) -> float:
    """Fill in the step. Return the largest entry of s, which a bound in the way cannot shrink."""
    terms = len(step)
    free, move, barrier, bend = work[0], work[1], work[2], work[3]
    for j in range(terms):
        distance = abs(room[int(slope[j] < 0), j])
        # A weight within rounding of its bound has arrived.
        free[j], step[j] = distance > 1e-14, 0.0
        barrier[j] = abs(slope[j]) / distance if free[j] else 0.0
    solve_among(hessian, barrier, slope, free, systems, move)
    largest = largest_entry(move)

    for _ in range(10 * terms):
        descent = curvature = 0.0
        for j in range(terms):
            bend[j] = barrier[j] * move[j]
            for k in range(terms):
                bend[j] += hessian[j, k] * move[k]
            descent -= slope[j] * move[j]
            curvature += bend[j] * move[j]
        if descent <= 0 or curvature <= 0:
            break
        fits, blocked = first_bound(step, move, room)
        length = min(fits, descent / curvature)
        for j in range(terms):
            step[j] += length * move[j]
            slope[j] += length * bend[j]
        if length < fits:
            break
        move[blocked] = -move[blocked]

    for j in range(terms):
        step[j] *= max(0.95, 1.0 - largest)
    return largest
