"""The variance of a total across sampling units, within strata (Cochran 1977, section 10.4).

    V = sum_h f_h (sum_j u_hj u_hj' - U_h U_h' / n_h),    f_h = n_h / (n_h - 1)

u_hj is the sum of the rows' values in unit j of stratum h, and U_h its sum over the stratum. n_h
counts the units that were drawn, so one without rows counts with u = 0. The values are influences,
whose grand mean is zero. So without strata, and in a stratum of one unit, f = 1 and U is left out.
"""

from typing import NamedTuple

import numpy as np

from sddist.design.block import effective_size
from sddist.design.units import UnitMoments, merged, moments_of
from sddist.numerics.rows import Floats, Integers


class Sampling(NamedTuple):
    """How the rows were collected."""

    is_weighted: bool
    has_units: bool
    strata: Integers | None  # the units that a survey drew in each

    @property
    def drawn(self) -> Integers:
        return np.ones(1, np.int64) if self.strata is None else self.strata


class UnitVariance(NamedTuple):
    covariance: Floats  # (totals, k, k): V
    squares: Floats  # the same without the strata's part
    sums: Floats  # (totals, k)
    dof: Integers  # (totals,): units with rows, less strata with rows


def stratum_factors(drawn: Integers) -> Floats:
    return drawn / np.maximum(drawn - 1, 1)


def unit_variance(moments: UnitMoments, totals: int, drawn: Integers) -> UnitVariance:
    """drawn: (strata,), n_h. It is [1] without strata."""
    strata, k = merged(moments.strata), moments.squares.shape[1]
    squares, sums = np.zeros((totals, k, k)), np.zeros((totals, k))
    np.add.at(squares, moments.total, moments.squares)
    np.add.at(sums, strata.total, strata.values)
    centring = (stratum_factors(drawn) / np.maximum(drawn, 1)) * (drawn > 1)
    between = moments_of(strata, factors=centring)
    covariance = squares.copy()
    covariance[between.total] -= between.squares
    units_with_rows = np.bincount(moments.total, moments.units, totals).astype(np.int64)
    strata_with_rows = np.bincount(strata.total, minlength=totals)
    return UnitVariance(covariance, squares, sums, units_with_rows - strata_with_rows)


def corrected(variance: UnitVariance, sampling: Sampling) -> tuple[Floats, Floats]:
    """Return the covariance and its degrees of freedom, from values whose last is an information.

        effective units = (sum of m)^2 / sum of m^2

    m is a unit's information about the level, so a group that lies in a few units counts as those
    few (Carter, Schnepel and Steigerwald 2017). A survey keeps its usual units less strata, unless
    that is far from this.
    """
    units = np.maximum(effective_size(variance.sums[:, -1], variance.squares[:, -1, -1]), 2)
    covariance = variance.covariance[:, :-1, :-1]
    if sampling.strata is not None:
        return covariance, variance.dof.clip((units - 1) / 2, 2 * units).clip(1)
    return covariance * (units / (units - 1))[:, None, None], units - 1
