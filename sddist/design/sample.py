"""A bounded sample of the records, the same in any order of the rows.

Rows are chosen by a hash of their cell and features, so identical rows come together and merge into
one record with a count. A table of counts then gives the sample of the table written out in full,
and a table of few distinct rows is taken whole, however long it is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.block import add_by
from sddist.design.encoding import Encoding
from sddist.design.hashing import Hashes, hash_columns
from sddist.design.records import Inventory, Records
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Floats, Integers

SHARE = 0.1  # of a table's rows, so that the error of what is learned falls with the noise
FEWEST, MOST = 200_000, 1_000_000  # distinct rows
MOST_NUMBERS = 2e7
QUANTILE_ROWS = 20_000  # the sample's first so many are enough to find quantiles from
ALL = 2**64 - 1  # the largest key


@dataclass(frozen=True)
class Sampler:
    """The sample is the rows that have the `size` smallest keys (Cohen and Kaplan 2007)."""

    encoding: Encoding
    place: Integers  # of each location among those with rows, so that empty ones change nothing
    ranges: list[tuple[float, float]]  # of each numeric feature, far values aside
    size: int
    seed: int

    @classmethod
    def of(cls, inventory: Inventory, encoding: Encoding, seed: int, part: float = 1.0) -> Self:
        size = part * np.clip(SHARE * inventory.rows.sum(), FEWEST, MOST)
        size = min(size, MOST_NUMBERS / max(len(encoding.features), 1))
        usual = inventory.usual_ranges
        ranges = [usual.get(f.name, (f.minimum, f.maximum)) for f in encoding.numeric]
        return cls(encoding, np.cumsum(inventory.rows.any(1)), ranges, int(size), seed)

    def half(self, records: Records) -> NDArray[np.bool_]:
        """Split the rows in two, by their unit or else their location and features.

        Never by their outcome: a row's twins in the other half would then predict its opposite.
        """
        if records.unit is None:
            hashes = self._hash(records, self._scaled(records))
        else:
            hashes = hash_columns([records.unit], len(records.unit), self.seed)
        return hashes > ALL // 2

    def in_second_half(self, records: Records) -> Floats:
        return self.half(records) * counts_and_weights(records)[0]

    def widened(self, threshold: int, keys: int) -> int:
        """Return a threshold with a few over `size` keys under it, from one that has `keys`."""
        return min(int(1.05 * self.size) * threshold // max(keys, 1), ALL)

    def choose(self, records: Records, threshold: int) -> Records:
        chosen = np.flatnonzero(self._key(records) <= np.uint64(threshold))
        return self.merge(pick(records, chosen))

    def merge(self, *parts: Records) -> Records:
        records = concatenate(parts)
        count, weight = counts_and_weights(records)
        exact = [records.numeric[:, j] for j in self.encoding.varying]
        exact += [] if records.time is None else [records.time]
        period = [] if records.period is None else [records.period]
        half = [] if records.unit is None else [self.half(records)]
        numbers = (_bits(values, np.float64) for values in exact)
        distinct = self._hash(records, numbers, records.group, records.outcome, *half, *period)
        _, first, which = np.unique(distinct, return_index=True, return_inverse=True)
        count, weight = add_by(which, count), add_by(which, weight)
        records = pick(records, first)
        return replace(records, count=np.asarray(count), sample_weight=weight / count)

    def smallest(self, records: Records) -> tuple[Records, int]:
        """Return the sample, and how many keys the records have.

        It comes in the keys' order, which is as good as random, so its first rows are a sample too.
        """
        _, rank = np.unique(self._key(records), return_inverse=True)
        order = np.sort(rank << 32 | np.arange(len(rank)))[: (rank < self.size).sum()] & 0xFFFFFFFF
        sample = pick(records, order)
        return sample, int(rank.max(initial=-1)) + 1

    def _key(self, records: Records) -> Hashes:
        time = [] if records.time is None else [_bits(records.time, np.float32)]
        period = [] if records.period is None else [records.period]
        return self._hash(records, self._scaled(records), records.group, *time, *period)

    def _scaled(self, records: Records) -> Iterator[NDArray[Any]]:
        """Neither a feature's units nor a spreadsheet's rounding of its last digits show here."""
        for j in self.encoding.varying:
            low, high = self.ranges[j]
            yield _bits((records.numeric[:, j] - low) / (high - low), np.float32)

    def _hash(self, records: Records, numbers: Iterable[NDArray[Any]], *more: Any) -> Hashes:
        columns = chain([self.place[records.location]], numbers, self.encoding.codes(records).T)
        return hash_columns(chain(columns, more), len(records.outcome), self.seed)


def counts_and_weights(records: Records) -> tuple[Floats, Floats]:
    """Return the rows that each record stands for, and their total sampling weight."""
    count = np.ones(len(records.outcome)) if records.count is None else records.count
    return count, count if records.sample_weight is None else count * records.sample_weight


def effective_weights(records: Records) -> Floats:
    """Return the records' weights, scaled to sum to their effective number of rows (Kish 1965)."""
    count, weight = counts_and_weights(records)
    scaled: Floats = weight * weight.sum() / (weight**2 / count).sum()
    return scaled


def _bits(values: Floats, precision: type) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        rounded = np.fmin(values.astype(precision) + 0, np.inf)  # one spelling of zero and of NaN
    bits: NDArray[Any] = rounded.view(f"u{rounded.itemsize}")
    return bits
