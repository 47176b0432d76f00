"""The strata within which one group is compared with the reference, and the rows in each.

A stratum is one location in one period, and only those that have rows are held. These are Mantel
and Haenszel's strata, and have nothing to do with a survey's.
"""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sddist.design.block import Block, Rowset, add_by
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.shards import shard_counts
from sddist.numerics.arrays import concatenate, each_array, pick
from sddist.numerics.rows import Flags, Floats, Integers


class Counts(NamedTuple):
    """Sums over rows of the powers of their weights. The arrays have one shape."""

    rows: Floats
    weight: Floats
    squares: Floats
    fourth_powers: Floats


class CellCounts(NamedTuple):
    """The counts of every location, period, group and outcome, block by block."""

    location: Integers
    period: Integers
    group: Integers
    outcome: Integers
    counts: Counts


class StratumLookup(NamedTuple):
    """What a worker needs in order to find each row's stratum."""

    group: int  # the one that is compared
    groups: int
    periods: int
    keys: Integers  # location * periods + period, ascending, of the rows that are used
    stratum: Integers  # of each key
    # (strata,): whether its location is so large that it may lie in several blocks. How it was cut
    # is not asked, so that no figure depends on that.
    may_be_cut: Flags

    def find(self, keys: Integers) -> Integers:
        """Return each key's stratum, or -1 if its rows are not used."""
        nearest = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[nearest] == keys, self.stratum[nearest], -1)


class Strata(NamedTuple):
    lookup: StratumLookup
    counts: Counts  # (strata, 2, 2)
    independent_rows: Floats  # (strata,): its rows, or its location's units where those are few

    @classmethod
    def raw(cls, cell_counts: CellCounts, inventory: Inventory, group: int) -> Self:
        """Put all rows of the group and the reference in one stratum."""
        lookup, counts = _two_by_two(cell_counts, inventory, group)
        lookup = lookup._replace(stratum=np.zeros_like(lookup.keys), may_be_cut=np.ones(1, bool))
        counts = each_array(lambda values: values.sum(0, keepdims=True), counts)
        return cls(lookup, counts, counts.rows.sum((1, 2)))

    @classmethod
    def within_location(cls, cell_counts: CellCounts, inventory: Inventory, group: int) -> Self:
        """Make a stratum of each location and period that has both the group and the reference."""
        lookup, counts = _two_by_two(cell_counts, inventory, group)
        has_both = counts.rows.sum(2).all(1)
        lookup = lookup._replace(
            keys=lookup.keys[has_both],
            stratum=np.arange(has_both.sum()),
            may_be_cut=lookup.may_be_cut[has_both],
        )
        counts = pick(counts, has_both)
        independent_rows = counts.rows.sum((1, 2))
        if inventory.units is not None:
            units = inventory.units[lookup.keys // lookup.periods, group - 1]
            known_units = np.where(units < FEWEST_UNITS, units, np.inf)
            independent_rows = np.minimum(independent_rows, known_units)
        return cls(lookup, counts, independent_rows)

    @property
    def size(self) -> int:
        return len(self.independent_rows)

    @property
    def location(self) -> Integers:
        """(keys,), like `period`. Except in the raw step, each key is a stratum."""
        return self.lookup.keys // self.lookup.periods

    @property
    def period(self) -> Integers:
        return self.lookup.keys % self.lookup.periods

    @property
    def side_weight(self) -> Floats:
        """(strata, 2)."""
        return self.counts.weight[..., 0] + self.counts.weight[..., 1]

    @property
    def pair_weight(self) -> Floats:
        """(strata,): how much each one's difference of rates counts in the odds ratio."""
        reference, group = self.side_weight.T
        weight: Floats = reference * group / (reference + group)
        return weight

    @property
    def effective_rows(self) -> Floats:
        """(strata, 2): Kish's (1965) count, (sum of w)^2 / sum of w^2."""
        return self.side_weight**2 / (self.counts.squares[..., 0] + self.counts.squares[..., 1])

    @property
    def bessel_factor(self) -> Floats:
        """(strata,): sqrt(n / (n - 1)), since comparing within a stratum uses up one row."""
        factor: Floats = np.sqrt(self.independent_rows / np.maximum(self.independent_rows - 1, 1))
        return factor


class Subsets(NamedTuple):
    """Sets of strata that each get a figure: all of them together, each period's, and so on."""

    label: Integers  # (strata,)
    size: int

    @classmethod
    def whole(cls, strata: Strata) -> Self:
        return cls(np.zeros(strata.size, np.int64), 1)

    @classmethod
    def periods(cls, strata: Strata) -> Self:
        return cls(strata.period, strata.lookup.periods)

    def total(self, values: Floats) -> Floats:
        """Sum (strata, ...) into (subsets, ...)."""
        if self.size == 1:
            return np.asarray(values.sum(0, keepdims=True))
        entries = len(self.label)
        membership = np.ones(entries), self.label, np.arange(entries + 1)
        columns = values.reshape(entries, math.prod(values.shape[1:]))
        totals: Floats = sparse.csc_array(membership, (self.size, entries)) @ columns
        return totals.reshape(self.size, *values.shape[1:])


def count_cells(rows: Rowset, inventory: Inventory) -> CellCounts:
    """Count the rows in one pass, which serves every group."""
    parts = rows.each(partial(_counts_of_block, len(inventory.groups), _periods(inventory)))
    cell_counts: CellCounts = concatenate(parts)
    return cell_counts


def _periods(inventory: Inventory) -> int:
    return max(len(inventory.periods), 1)


def _counts_of_block(groups: int, periods: int, block: Block) -> CellCounts:
    label = (periods * np.arange(len(block.cells))).repeat(np.diff(block.bounds))
    if block.period is not None:
        label += block.period
    label = 2 * label + block.rows.outcome
    records = np.bincount(label)
    present = np.flatnonzero(records)
    cell, period, outcome = np.unravel_index(present, (len(block.cells), periods, 2))
    location, group = np.divmod(block.cells[cell], groups)

    if len(block.rows.sample_weight):
        count = np.ones(len(block)) if block.count is None else block.count
        squared_weight = np.square(block.weight / count)
        powers = count, block.weight, count * squared_weight, count * np.square(squared_weight)
        counts = Counts._make(add_by(label, power)[present] for power in powers)
    else:
        counts = Counts._make([records[present].astype(float)] * 4)
    return CellCounts(location, period, group, outcome, counts)


def _two_by_two(
    cell_counts: CellCounts, inventory: Inventory, group: int
) -> tuple[StratumLookup, Counts]:
    """Return a table for each location and period that has rows of either side."""
    cell_counts, periods = (
        pick(cell_counts, np.isin(cell_counts.group, (0, group))),
        _periods(inventory),
    )
    keys, stratum = np.unique(
        cell_counts.location * periods + cell_counts.period, return_inverse=True
    )
    label = 4 * stratum + 2 * (cell_counts.group > 0) + cell_counts.outcome
    counts = Counts._make(
        add_by(label, values, 4 * len(keys)).reshape(-1, 2, 2) for values in cell_counts.counts
    )
    may_be_cut = shard_counts(inventory.records)[keys // periods] > 1
    lookup = StratumLookup(
        group, len(inventory.groups), periods, keys, np.arange(len(keys)), may_be_cut
    )
    return lookup, counts
