"""The variance of a total across sampling units, within strata (Cochran 1977, section 10.4).

    V = sum_h f_h (sum_j u_hj u_hj' - U_h U_h' / n_h),    f_h = n_h / (n_h - 1)

u_hj is the sum of the rows' values in unit j of stratum h, and U_h its sum over the stratum. n_h
counts the units that were drawn, so one without rows counts with u = 0. The values are influences,
whose grand mean is zero. So without strata, and in a stratum of one unit, f = 1 and U is left out.

Sums within units merge in any order, and moments of different units add, so both run out of core.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.design.arrays import concatenate, pick
from sddist.numerics.rows import Floats, Integers


class UnitSums(NamedTuple):
    """Values of rows, or of units, for several totals at once."""

    total: Integers  # which one the entry belongs to
    unit: NDArray[np.uint64]
    stratum: NDArray[np.int32]
    values: Floats  # (entries, k)


class UnitMoments(NamedTuple):
    """Entries with the same `total` add."""

    total: Integers
    units: Integers
    squares: Floats  # (entries, k, k): the sum of f u u'
    strata: UnitSums  # U, with the stratum in the unit's place


class UnitVariance(NamedTuple):
    covariance: Floats  # (totals, k, k): V
    squares: Floats  # the same without the strata's part
    sums: Floats  # (totals, k)
    freedom: Integers  # (totals,): units with rows, less strata with rows


def stratum_factors(drawn: Integers) -> Floats:
    return drawn / np.maximum(drawn - 1, 1)


def merged(*parts: UnitSums) -> UnitSums:
    """Leave one entry for each unit of each total, sorted by total."""
    sums = concatenate(parts)
    order = np.argsort(sums.unit)
    sums = pick(sums, order[np.argsort(sums.total[order], kind="stable")])
    is_first = np.ones(len(sums.unit), bool)
    is_first[1:] = (sums.unit[1:] != sums.unit[:-1]) | (sums.total[1:] != sums.total[:-1])
    starts = np.flatnonzero(is_first)
    return pick(sums, starts)._replace(values=np.add.reduceat(sums.values, starts))


def moments_of(*parts: UnitSums, factors: Floats) -> UnitMoments:
    """The parts must hold all the rows of each unit that they hold any of."""
    sums = merged(*parts)
    totals, starts, units = np.unique(sums.total, return_index=True, return_counts=True)
    scaled = sums.values * np.sqrt(factors)[sums.stratum, None]
    squares = np.zeros((len(totals), scaled.shape[1], scaled.shape[1]))
    for square, own in zip(squares, np.split(scaled, starts[1:]), strict=False):
        square[:] = own.T @ own
    strata = merged(sums._replace(unit=sums.stratum.astype(np.uint64)))
    return UnitMoments(totals, units, squares, strata)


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
    freedom = np.bincount(moments.total, moments.units, totals).astype(np.int64)
    return UnitVariance(
        covariance, squares, sums, freedom - np.bincount(strata.total, None, totals)
    )
