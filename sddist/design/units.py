"""Sums within sampling units, and their moments.

Sums within units merge in any order, and moments of different units add, so both run out of core.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sddist.numerics.arrays import concatenate, stable_order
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


def merged(*parts: UnitSums) -> UnitSums:
    """Leave one entry for each unit of each total, sorted by total."""
    sums = concatenate(parts)
    order = np.argsort(sums.unit)
    order = order.take(stable_order(sums.total.take(order)))
    total, unit = sums.total.take(order), sums.unit.take(order)
    is_first = np.ones(len(unit), bool)
    is_first[1:] = (unit[1:] != unit[:-1]) | (total[1:] != total[:-1])
    starts = np.flatnonzero(is_first)
    shape = len(starts), len(order)
    membership = sparse.csr_array((np.ones(len(order)), order, np.r_[starts, len(order)]), shape)
    stratum = sums.stratum.take(order.take(starts))
    return UnitSums(
        total.take(starts), unit.take(starts), stratum, np.asarray(membership @ sums.values)
    )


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


def add_moments(*parts: UnitMoments) -> UnitMoments:
    """Join the moments of different units. The strata's sums, which may be many, are added."""
    return concatenate(parts)._replace(strata=merged(*(part.strata for part in parts)))
