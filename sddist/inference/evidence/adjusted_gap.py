"""The gap in points: the group's rate, less what the reference's model gives the same rows."""

from typing import NamedTuple

import numpy as np

from sddist.inference.constants import PREDICTION_RIDGE
from sddist.inference.evidence.pairs import GROUP, REFERENCE, Expansion, Pairs
from sddist.numerics.matrices import quadratic, solve, with_ridge
from sddist.numerics.rows import Floats


class AdjustedGap(NamedTuple):
    gap: Floats  # (n,)
    variance: Floats  # (n,): for independent rows
    influence: Floats  # (2, n, d): the gap's error is the sum of influence' score over the sides


def adjusted_gap(pairs: Pairs, reference: Floats, at_own: Expansion) -> AdjustedGap:
    """Standardise indirectly, with the delta method's variance.

        gap = sum over the group of w (y - mu_reference) / W
        Var = (V_g[0, 0] + a' (V_r + scale R) a) / W^2,    a = (H_r + R)^-1 H_g e_0

    W is the group's weight, and R the ridge on the reference's slopes. R's share widens the
    interval where the reference has no rows like the group's. reference: (n, p).
    """
    cells, weight = pairs.expand(reference), pairs.weight[GROUP]
    size, scale = cells.gradient.shape[2], pairs.weight_scale[REFERENCE]
    ridge = PREDICTION_RIDGE * scale[:, None, None] * np.diag(np.arange(size) > 0)
    hessian = pairs.whitening.of_matrix(cells.hessian_in_terms[REFERENCE])
    a = solve(with_ridge(hessian + ridge), cells.with_level)
    influence = np.stack([-a, 0 * a + np.eye(1, size)]) / weight[:, None]
    variance = at_own.variance_along(influence)[GROUP] + cells.variance_along(influence)[REFERENCE]
    variance += scale * quadratic(influence[REFERENCE], ridge)
    return AdjustedGap(-cells.gradient[GROUP, :, 0] / weight, variance, influence)
