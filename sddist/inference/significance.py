"""Tests of one location, their combination, and false-discovery rates."""

import numpy as np
from scipy import special

from sddist.inference.constants import ROUNDING_SHARE, Z_95
from sddist.inference.evidence.design_effects import DesignEffects, inflate
from sddist.inference.evidence.gap_likelihood import contrasts
from sddist.inference.evidence.pairs import Expansion
from sddist.numerics.matrices import dot, quadratic, trace, with_ridge
from sddist.numerics.rows import Floats

NEAR_ONE = 0.9  # a p-value of 1 would have infinite weight in the Cauchy combination


def score_test(at_joint: Expansion, observed: Floats, size: int, effects: DesignEffects) -> Floats:
    """Return the p-value of "no gap in any term", at the location's joint model (Rao 1948).

        s = C_g g_g + C_r g_r,    statistic = s' Var(s)^-1 s

    Under the model's variance, one surprising row in a rare level looks like proof. Under the
    residuals' variance, a small group without events does. Their mean is fooled by neither, and
    in large samples the two agree.

    observed: (2, n, d, d), the sum of w^2 (y - mu)^2 x x'. size: the coordinates of a gap.
    """
    contrast = contrasts(at_joint.hessian)[:, :, :size]
    score = dot(contrast, at_joint.gradient).sum(0)

    def inflated(variance: Floats, by: Floats) -> Floats:
        return inflate((contrast @ variance @ contrast.mT).sum(0), by)

    if (effects.total == 1).all() and (effects.clustering == 1).all():
        both = inflated(at_joint.variance + observed, effects.total)
    else:
        both = inflated(at_joint.variance, effects.total) + inflated(observed, effects.clustering)
    # A direction with less variance than this ridge, such as a level that one side lacks, is not
    # tested. The others number trace(Var (Var + ridge)^-1).
    ridge = ROUNDING_SHARE * trace(at_joint.variance).min(0) + 1e-100
    precision = np.linalg.inv(with_ridge(both / 2, ridge))
    informed = np.maximum(size - ridge * trace(precision), 1)
    directions = np.maximum(informed * effects.evenness, 1)
    statistic = quadratic(score, precision) * directions / informed
    return upper_tail(statistic, directions, effects.freedom)


def upper_tail(statistic: Floats, directions: Floats, freedom: Floats | float = np.inf) -> Floats:
    """Chi-squared's, or F's where the variance was estimated with so many degrees of freedom."""
    statistic, some = statistic.clip(0), np.maximum(directions, 1e-9)
    estimated = special.fdtrc(some, np.minimum(freedom, 1e9), statistic / some)
    tail = np.where(np.isinf(freedom), special.chdtrc(some, statistic), estimated)
    return np.where(directions > 0, tail, 1.0)


def two_sided(estimate: Floats, variance: Floats, freedom: Floats) -> Floats:
    """Return Wald's p-value of zero."""
    return upper_tail(estimate**2 / variance, np.ones_like(estimate), freedom)


def margin(variance: Floats, freedom: Floats | float = np.inf) -> Floats:
    """Return half of a 95% interval: the normal's, or Student's."""
    student = special.stdtrit(np.minimum(freedom, 1e9), 0.975)
    return np.where(np.isinf(freedom), Z_95, student) * np.sqrt(variance)


def variance_of_t(freedom: Floats) -> Floats:
    """Return freedom / (freedom - 2), by which a normal stands in for Student's t."""
    variance: Floats = 1 / (1 - 2 / freedom.clip(3))
    return variance


def cauchy_combination(*p_values: Floats) -> Floats:
    """Join tests however they are correlated (Liu and Xie 2020).

    p = arccot(mean of cot(pi p_k)) / pi
    """
    cotangents = 1 / np.tan(np.pi * np.clip(p_values, 1e-300, NEAR_ONE))
    combined: Floats = np.maximum(np.arctan2(1, cotangents.mean(0)) / np.pi, np.min(p_values, 0))
    return combined


def benjamini_hochberg(p: Floats) -> Floats:
    """q_(i) = min over j >= i of n p_(j) / j, for the sorted p-values.

    SciPy has it too, but importing `scipy.stats` takes a sixth of a small job's time.
    """
    order = np.argsort(-p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def against_median(
    estimate: Floats, variance: Floats, freedom: Floats, crossing: float
) -> tuple[Floats, Floats]:
    """Return each estimate less the median of all, and the p-value of no difference.

        Var(median) = crossing (pi / 2) n / (sum of 1 / standard error)^2

    which holds for normal estimates of one value with unequal errors. All are (n,).
    """
    of_median = crossing * np.pi / 2 * len(estimate) / (variance**-0.5).sum() ** 2
    difference = estimate - np.median(estimate)
    return difference, two_sided(difference, variance + of_median, freedom)
