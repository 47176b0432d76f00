"""The E-value of VanderWeele and Ding (2017).

    E = RR + sqrt(RR (RR - 1)),    with 1 / RR in place of a rate ratio under 1

An unmeasured feature could account for the whole rate ratio only if it were tied to the group or to
the outcome by a rate ratio of at least E.
"""

import numpy as np
from numpy.typing import ArrayLike

from sddist.numerics.rows import Floats


def e_value(rate_ratio: ArrayLike) -> Floats:
    """Return the E-value of each rate ratio. That of zero, of infinity or of NaN is NaN."""
    ratio = np.asarray(rate_ratio, float)
    ratio = np.where((ratio > 0) & np.isfinite(ratio), ratio, np.nan)
    above_one = np.maximum(ratio, 1 / ratio)
    values: Floats = above_one + np.sqrt(above_one * (above_one - 1))
    return values


def e_value_limit(low: ArrayLike, high: ArrayLike) -> Floats:
    """Return the E-value of the point of each interval that is nearest to 1."""
    return e_value(np.clip(1.0, np.asarray(low, float), np.asarray(high, float)))
