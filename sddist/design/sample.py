"""A bounded sample of the records, the same in any order of the rows.

Rows are chosen by a hash of their cell and features, so identical rows come together and merge into
one record with a count. A table of counts then gives the sample of the table written out in full,
and a table of few distinct rows is taken whole, however long it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.block import add_by
from sddist.design.encoding import Encoding
from sddist.design.hashing import Hashes, hash_columns
from sddist.design.records import Inventory, Records
from sddist.numerics.rows import Floats, Integers

SHARE = 0.1  # of a table's rows, so that the error of what is learned falls with the noise
FEWEST, MOST = 200_000, 1_000_000  # distinct rows
MOST_NUMBERS = 2e7
SKETCH = 2048  # this many of the smallest keys tell the number of distinct rows to 2%
ALL = np.iinfo(np.uint64).max


@dataclass(frozen=True)
class Sampler:
    encoding: Encoding
    place: Integers  # of each location among those with rows, so that empty ones change nothing
    size: int
    seed: int

    @classmethod
    def of(cls, inventory: Inventory, encoding: Encoding, seed: int) -> Self:
        size = np.clip(SHARE * inventory.rows.sum(), FEWEST, MOST)
        size = min(size, MOST_NUMBERS / max(len(encoding.features), 1))
        return cls(encoding, np.cumsum(inventory.rows.any(1)), int(size), seed)

    def half(self, records: Records) -> NDArray[np.bool_]:
        """Split the rows in two, by their unit or else their location and features.

        Never by their outcome: a row's twins in the other half would then predict its opposite.
        """
        if records.unit is None:
            hashes = self._hash(records, np.float32)
        else:
            hashes = hash_columns([records.unit], len(records.unit), self.seed)
        return hashes > ALL // 2

    def sketch(self, records: Records) -> Hashes:
        return smallest(self._key(records, np.float32))

    def threshold(self, sketch: Hashes) -> int:
        """Return the key under which about `size` distinct rows lie (Bar-Yossef et al. 2002)."""
        return ALL if len(sketch) < SKETCH else min(int(sketch[-1]) * self.size // SKETCH, ALL)

    def choose(self, records: Records, threshold: int) -> Records:
        chosen = np.flatnonzero(self._key(records, np.float32) <= np.uint64(threshold))
        return self.merge(each_field(lambda field: field.take(chosen, axis=0), [records]))

    def merge(self, *parts: Records) -> Records:
        records = join(parts)
        count, weight = counts_and_weights(records)
        distinct = self._key(records, np.float64, records.outcome, self.half(records))
        _, first, which = np.unique(distinct, return_index=True, return_inverse=True)
        count, weight = add_by(which, count), add_by(which, weight)
        records = each_field(lambda field: field.take(first, axis=0), [records])
        return replace(records, count=np.asarray(count), sample_weight=weight / count)

    def shuffled(self, records: Records) -> Records:
        """Put records in an order that is as good as random, so the first few are a sample too."""
        order = np.argsort(self._key(records, np.float32, records.outcome, self.half(records)))
        return each_field(lambda field: field.take(order, axis=0), [records])

    def _key(self, records: Records, precision: type, *more: NDArray[Any]) -> Hashes:
        time = [] if records.time is None else [_bits(records.time, precision)]
        return self._hash(records, precision, records.group, *time, *more)

    def _hash(self, records: Records, precision: type, *more: NDArray[Any]) -> Hashes:
        """In single precision, a spreadsheet's rounding of the last digits changes nothing."""
        numbers = (_bits(records.numeric[:, j], precision) for j in self.encoding.varying)
        columns = self.place[records.location], *numbers, *self.encoding.codes(records).T, *more
        return hash_columns(columns, len(records.outcome), self.seed)


def smallest(*keys: Hashes) -> Hashes:
    ordered = np.sort(np.concatenate(keys))
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]][: SKETCH - 1]])


def counts_and_weights(records: Records) -> tuple[Floats, Floats]:
    """Return the rows that each record stands for, and their total sampling weight."""
    count = np.ones(len(records.outcome)) if records.count is None else records.count
    return count, count if records.sample_weight is None else count * records.sample_weight


def join(parts: Sequence[Records]) -> Records:
    return each_field(lambda *fields: np.concatenate(fields), parts) if parts[1:] else parts[0]


def each_field(function: Callable[..., NDArray[Any]], parts: Sequence[Records]) -> Records:
    same: Any = zip(*(vars(part).values() for part in parts), strict=True)
    fields: list[Any] = [None if each[0] is None else function(*each) for each in same]
    return Records(*fields)


def _bits(values: Floats, precision: type) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        rounded = np.fmin(values.astype(precision) + 0, np.inf)  # one spelling of zero and of NaN
    bits: NDArray[Any] = rounded.view(f"u{rounded.itemsize}")
    return bits
