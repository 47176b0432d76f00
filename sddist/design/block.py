"""A block: encoded rows, sorted by cell and fold, ready for the kernel.

A cell is one group's rows in one location. Ranges of cell numbers name every set of rows that a
model is fitted on: a cell, a location, a pair of cells, or all of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sddist.design.units import UnitMoments, UnitSums, moments_of
from sddist.numerics.arrays import pick
from sddist.numerics.rows import ChosenRows, Flags, Floats, Integers, Rows
from sddist.numerics.sums import LocalRows

WHOLE_TABLE = np.array([[[0, np.iinfo(np.int64).max]]])
Weighting = Callable[["Block"], Floats]


def cell_number(location: NDArray[Any], group: NDArray[Any] | int, groups: int) -> Integers:
    """Number the cells location by location. `divmod(cell, groups)` undoes it."""
    return location.astype(np.int64) * groups + group


def one_range_each(first: Integers, length: int = 1) -> Integers:
    return np.stack([first, first + length], axis=-1).reshape(len(first), -1, 2)


def renumber(labels: Integers) -> tuple[Integers, Integers]:
    """Like `np.unique` with its inverse, but without a sort."""
    present = np.bincount(labels) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[labels]


def add_by(
    label: NDArray[Any], values: Floats, labels: int = 0, weight: Floats | None = None
) -> Floats:
    """Sum the values that have each label, times any weights: (rows, ...) gives (labels, ...)."""
    if values.ndim == 1:
        weighted = values if weight is None else weight * values
        return np.bincount(label, weighted, labels).astype(float, copy=False)
    rows, labels = len(label), max(labels, int(label.max()) + 1 if len(label) else 0)
    entries = np.ones(rows) if weight is None else weight
    membership = sparse.csc_array((entries, label, np.arange(rows + 1)), (labels, rows))
    sums = membership @ values.reshape(rows, math.prod(values.shape[1:]))
    return sums.reshape(labels, *values.shape[1:])


def effective_size(total: Floats, squares: Floats) -> Floats:
    """Return the rows of equal weight that would be as precise (Kish 1965), or 0 for no rows.

    total: the sum of the weights w. squares: that of w^2, where a record of n rows adds w^2 / n.
    """
    return total**2 / np.where(squares > 0, squares, np.inf)


class Rowset(Protocol):
    """All that the statistics may ask of rows, whether they lie in one block or on many workers."""

    def select(self, ranges: Integers, weighting: Weighting | None = None) -> ChosenRows:
        """Answer queries about sets of rows. ranges: (sets, ranges in a set, 2) cell numbers."""

    def summaries(self, function: Callable[["Block"], Any]) -> list[Any]:
        """Return a small summary of each block."""

    def view(self, change: Callable[["Block"], "Block"]) -> "Rowset":
        """Return the same rows, as a function changes each block."""

    def by_unit(self, function: Callable[["Block"], UnitSums], factors: Floats) -> UnitMoments:
        """Sum a function's values within units, and return `moments_of` those sums."""


@dataclass(frozen=True)
class Block:
    rows: Rows  # their `sample_weight` includes the count
    cells: Integers  # those that have rows here, ascending
    bounds: Integers  # where each one's rows start, then the end
    count: Floats | None = None  # these four are as in Records
    unit: NDArray[np.uint64] | None = None
    stratum: NDArray[np.int32] | None = None
    period: NDArray[np.uint8] | None = None

    def __len__(self) -> int:
        return len(self.rows.outcome)

    def __sizeof__(self) -> int:
        fields = *self.rows, self.count, self.unit, self.stratum, self.period
        return sum(field.nbytes for field in fields if isinstance(field, np.ndarray))

    @classmethod
    def whole(cls, rows: Rows) -> Self:
        return cls(rows, np.zeros(1, np.int64), np.array([0, len(rows.outcome)]))

    @property
    def weight(self) -> Floats:
        return self.rows.sample_weight if len(self.rows.sample_weight) else np.ones(len(self))

    def between(self, first: int, last: int) -> Self:
        """Return a view of the cells from `first` to `last`."""
        low, high = np.searchsorted(self.cells, [first, last + 1])
        own = slice(self.bounds[low], self.bounds[high])
        bounds = self.bounds[low : high + 1] - self.bounds[low]
        return replace(self._take(own), cells=self.cells[low:high], bounds=bounds)

    def only(self, chosen: Flags) -> Self:
        """Keep some of the cells. chosen: (cells,)."""
        return self if chosen.all() else self.where(chosen.repeat(np.diff(self.bounds)))

    def where(self, is_kept: Flags) -> Self:
        """Keep some of the rows, and the cells that they leave. is_kept: (rows,)."""
        if is_kept.all():
            return self
        sizes = np.diff(np.r_[0, is_kept.cumsum()][self.bounds])
        bounds = np.r_[0, sizes[sizes > 0].cumsum()]
        return replace(self._take(is_kept), cells=self.cells[sizes > 0], bounds=bounds)

    def among(self, cells: Integers) -> tuple[Self, Integers]:
        """Keep the rows of some ascending cells, and give each row its cell's index among them."""
        block = self.only(np.isin(self.cells, cells))
        return block, np.searchsorted(cells, block.cells).repeat(np.diff(block.bounds))

    def _take(self, own: slice | Flags) -> Self:
        design = {name: getattr(self, name) for name in ("count", "unit", "stratum", "period")}
        design = {name: field[own] for name, field in design.items() if field is not None}
        return replace(self, rows=pick(self.rows, own), **design)

    def unit_sums(self, total: int, values: Floats) -> UnitSums:
        """Label each row's values, (rows, k), with its unit and stratum."""
        assert self.unit is not None
        stratum = np.zeros(len(self), np.int32) if self.stratum is None else self.stratum
        return UnitSums(np.full(len(self), total), self.unit, stratum, values)

    def select(self, ranges: Integers, weighting: Weighting | None = None) -> ChosenRows:
        rows = self.rows if weighting is None else self.rows._replace(sample_weight=weighting(self))
        return LocalRows.of(rows, self.bounds[np.searchsorted(self.cells, ranges)])

    def summaries(self, function: Callable[["Block"], Any]) -> list[Any]:
        return [function(self)]

    def view(self, change: Callable[["Block"], "Block"]) -> "Block":
        return change(self)

    def by_unit(self, function: Callable[["Block"], UnitSums], factors: Floats) -> UnitMoments:
        return moments_of(function(self), factors=factors)
