"""Many equations in one unknown each, solved at once by Newton's method within brackets."""

from collections.abc import Callable

import numpy as np

from sddist.numerics.rows import Floats

NEWTON_ROUNDS, MOST_ROUNDS = 25, 80  # after the first, only bisection is used, which cannot cycle


def increasing_root(
    function: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    low: Floats | float,
    high: Floats | float,
    tolerance: float = 1e-6,
) -> Floats:
    """Return where each increasing function is zero, or the end of its bracket that is nearest.

    `function` returns the values and their derivatives. An unknown stays put once it has taken a
    step under the tolerance, so its root is the same in any company.
    """
    x, is_done = start.clip(low, high), np.zeros(start.shape, bool)
    for rounds in range(MOST_ROUNDS):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            value, derivative = function(x)
            newton = x - value / derivative
        low, high = np.where(value <= 0, x, low), np.where(value >= 0, x, high)
        is_safe = (low <= newton) & (newton <= high) & (rounds < NEWTON_ROUNDS)
        step = np.where(is_safe, newton, (low + high) / 2) - x
        x = np.where(is_done, x, x + step)
        is_done |= (np.abs(step) < tolerance) & ~np.isnan(value)
        if is_done.all():
            return x
    raise FloatingPointError("an equation in one unknown did not converge")
