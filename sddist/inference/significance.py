"""P-values, their combination, false-discovery rates and margins of error."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.inference.constants import Z_95
from sddist.numerics.rows import Floats

LARGEST_DOF = 1e9  # Student's t is the normal by then, and SciPy takes no infinite one
NEAR_ONE = 0.9  # a p-value of 1 would have infinite weight in the Cauchy combination


class Extra(NamedTuple):
    """A variance that is added to the rows' noise, and is itself an estimate."""

    variance: Floats
    doubt: Floats  # the sum over its parts of variance^2 / degrees of freedom

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(1), np.zeros(1))

    def times(self, factor: Floats) -> "Extra":
        return Extra(self.variance * factor, self.doubt * factor**2)


def joint_dof(variance: Floats, dof: Floats, extra: Extra) -> Floats:
    """Return the degrees of freedom of the two variances' sum (Satterthwaite 1946)."""
    total = variance + extra.variance
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        joint = 1 / ((variance / total) ** 2 / dof + extra.doubt / total**2)
    return np.where(extra.variance > 0, np.fmax(joint, 1), dof)


def upper_tail(statistic: Floats, directions: Floats, dof: Floats | float = np.inf) -> Floats:
    """Chi-squared's, or F's where the variance was estimated with so many degrees of freedom."""
    statistic, some = statistic.clip(0), np.where(directions > 0, directions, 1.0)
    estimated = special.fdtrc(some, np.minimum(dof, LARGEST_DOF), statistic / some)
    tail = np.where(np.isinf(dof), special.chdtrc(some, statistic), estimated)
    return np.where(directions > 0, tail, 1.0)


def critical_value(directions: Floats, dof: Floats) -> Floats:
    """Return the statistic whose `upper_tail` is 5%."""
    is_estimated = np.isfinite(dof)
    critical: Floats = special.chdtri(directions, 0.05)
    some = directions[is_estimated]
    critical[is_estimated] = some * special.fdtri(some, dof[is_estimated], 0.95)
    return critical


def margin(variance: Floats, dof: Floats | float = np.inf) -> Floats:
    """Return half of a 95% interval: the normal's, or Student's."""
    student = special.stdtrit(np.minimum(dof, LARGEST_DOF), 0.975)
    return np.where(np.isinf(dof), Z_95, student) * np.sqrt(variance)


def around(estimate: Floats, variance: Floats, dof: Floats | float = np.inf) -> Floats:
    """Return an estimate and the ends of Wald's interval: (3, ...)."""
    half = margin(variance, dof)
    return np.array([estimate, estimate - half, estimate + half])


def variance_of_t(dof: Floats) -> Floats:
    """Return dof / (dof - 2), by which a normal stands in for Student's t."""
    return 1 / (1 - 2 / dof.clip(3))


def cauchy_combination(*p_values: Floats) -> Floats:
    """Join tests however they are correlated (Liu and Xie 2020).

    p = arccot(mean of cot(pi p_k)) / pi
    """
    cotangents = 1 / np.tan(np.pi * np.clip(p_values, np.finfo(float).tiny * 10, NEAR_ONE))
    return np.maximum(np.arctan2(1, cotangents.mean(0)) / np.pi, np.min(p_values, 0))


def bonferroni(p_values: Sequence[float]) -> float:
    """Join the tests that could be made. The result is NaN if there is none."""
    made = [p for p in p_values if not np.isnan(p)]
    return min(len(made) * min(made), 1.0) if made else np.nan


def benjamini_hochberg(p: Floats) -> Floats:
    """q_(i) = min over j >= i of n p_(j) / j, for the sorted p-values. A NaN is no test.

    SciPy has it too, but importing `scipy.stats` takes a sixth of a small job's time.
    """
    tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(-p)[:tests]
    q = np.full_like(p, np.nan)
    q[order] = np.minimum.accumulate(p[order] * tests / np.arange(tests, 0, -1))
    return q
