"""The test of "no gap in any term", at the model that a location's two sides share (Rao 1948).

    s = C_g g_g + C_r g_r,    statistic = s' Var(s)^-1 s

Under the model's variance, one surprising row in a rare level looks like proof. Under the
residuals' variance, a small group without events does. Their mean is fooled by neither, and in
large samples the two agree.
"""

import numpy as np

from sddist.inference.constants import ROUNDING_SHARE
from sddist.inference.evidence.design_effects import DesignEffects, inflate
from sddist.inference.evidence.gap_likelihood import contrasts
from sddist.inference.evidence.pairs import GROUP, Expansion
from sddist.inference.significance import upper_tail
from sddist.numerics.matrices import dot, quadratic, trace, with_ridge
from sddist.numerics.rows import Floats


def score_test(
    at_joint: Expansion, observed: Floats, size: int, effects: DesignEffects, level_shift: Floats
) -> Floats:
    """observed: (2, n, d, d), the sum of w^2 (y - mu)^2 x x'. size: the coordinates of a gap."""
    contrast = contrasts(at_joint.hessian)[:, :, :size]
    score = dot(contrast, at_joint.gradient).sum(0)
    score -= dot(contrast[GROUP], at_joint.with_level) * level_shift[:, None]

    def of_score(variance: Floats, design_effects: Floats) -> Floats:
        return inflate((contrast @ variance @ contrast.mT).sum(0), design_effects)

    both = of_score(at_joint.variance, effects.total) + of_score(observed, effects.clustering)
    # A direction with less variance than this ridge, such as a level that one side lacks, is not
    # tested. The others number trace(Var (Var + ridge)^-1).
    ridge = ROUNDING_SHARE * trace(at_joint.variance).min(0) + 1e-100
    precision = np.linalg.inv(with_ridge(both / 2, ridge))
    informed = np.maximum(size - ridge * trace(precision), 1)
    directions = np.maximum(informed * effects.evenness, 1)
    statistic = quadratic(score, precision) * directions / informed
    return upper_tail(statistic, directions, effects.freedom)
