"""A block: encoded rows, sorted by cell and fold, ready for the kernel.

Cell `location * groups + group` is one group's rows in one location. Ranges of cell numbers name
every set of rows that a model is fitted on: a cell, a location, a pair of cells, or all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.design.folds import content_hash, deal, shard_counts, shard_within
from sddist.design.records import Inventory, Records
from sddist.numerics.rows import Evaluate, Integers, Rows
from sddist.numerics.sums import InMemory
from sddist.spec.method import Method

# Takes cell ranges, shaped (sets, ranges in a set, 2). Queries then name a set by its index.
Select = Callable[[Integers], Evaluate]
WHOLE_TABLE = np.array([[[0, np.iinfo(np.int64).max]]])


def one_range_each(first: Integers, length: int = 1) -> Integers:
    return np.stack([first, first + length], axis=-1).reshape(len(first), -1, 2)


@dataclass(frozen=True)
class Block:
    rows: Rows
    cells: Integers  # those that have rows here, ascending
    bounds: Integers  # where each one's rows start, then the end

    def __len__(self) -> int:
        return len(self.rows.outcome)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.rows[:5])

    def select(self, ranges: Integers) -> Evaluate:
        # An array that arrives read-only would make Numba compile the kernel a second time.
        rows = each_column(lambda column: np.require(column, requirements=["C", "W"]), self.rows)
        return InMemory.of(rows, self.bounds[np.searchsorted(self.cells, ranges)])

    @classmethod
    def whole(cls, rows: Rows) -> Self:
        return cls(rows, np.zeros(1, np.int64), np.array([0, len(rows.outcome)]))


def each_column(function: Callable[..., NDArray[Any]], *parts: Rows) -> Rows:
    """Make rows by applying a function to each array, taken from all the parts."""
    columns = zip(*(part[:5] for part in parts), strict=True)
    return Rows._make([*(function(*same) for same in columns), *parts[0][5:]])


def join(*parts: Rows) -> Rows:
    return each_column(lambda *columns: np.concatenate(columns), *parts)


@dataclass(frozen=True)
class Arranger:
    """Turns records into blocks, with the same outcome however the records were divided."""

    encoding: Encoding
    groups: int
    shards: Integers  # of each location
    mean_weight: float
    folds: int
    seed: int

    @classmethod
    def of(cls, inventory: Inventory, encoding: Encoding, method: Method) -> Self:
        shards, groups = shard_counts(inventory.rows.sum(1)), len(inventory.groups)
        return cls(encoding, groups, shards, inventory.mean_weight, method.folds, method.seed)

    def shard(self, records: Records) -> Integers:
        """Number each row's shard, counting through the locations."""
        shards = self.shards[records.location]
        shard: Integers = (np.cumsum(self.shards) - self.shards)[records.location]
        if shards.max(initial=1) > 1:
            codes = self.encoding.codes(records)
            hashes = content_hash(self.encoding, records.numeric, codes, self.seed)
            shard += shard_within(hashes, shards)
        return shard

    def arrange(self, records: Records) -> Block:
        codes = self.encoding.codes(records)
        hashes = content_hash(self.encoding, records.numeric, codes, self.seed)
        cells, cell = _renumber(records.location.astype(np.int64) * self.groups + records.group)
        shard = shard_within(hashes, self.shards[records.location])
        _, deck = _renumber(cell * (shard.max(initial=0) + 1) + shard)
        order, fold = deal(deck, records.outcome, hashes, records.sample_weight, self.folds)

        # A fold's rows lie together, so that a sum over one fold skips the rest.
        by_fold = np.sort((cell[order] * 256 + fold) << 32 | np.arange(len(order))) & 0xFFFFFFFF
        order = order[by_fold]
        rows = Rows(
            self.encoding.standardise(records.numeric.take(order, axis=0)),
            codes.take(order, axis=0),
            records.outcome[order],
            np.zeros(0)
            if records.sample_weight is None
            else records.sample_weight[order] / self.mean_weight,
            fold[by_fold],
            *self.encoding.dense,
        )
        return Block(rows, cells, np.r_[0, np.cumsum(np.bincount(cell))])


def _renumber(labels: Integers) -> tuple[Integers, Integers]:
    """Like `np.unique` with its inverse, but without a sort."""
    present = np.bincount(labels) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[labels]
