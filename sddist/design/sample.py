"""A bounded sample of the records, the same in any order of the rows.

Rows are chosen by a hash of all that they hold but the outcome and the weight, so identical rows
come together and merge into one record with a count. A table of counts then gives the sample of the
table written out in full, and a table of few distinct rows is taken whole, however long it is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from sddist.design.block import add_by, effective_size
from sddist.design.encoding import Encoding
from sddist.design.hashing import Hashes, hash_columns
from sddist.design.records import Inventory, Records
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.links import LOG, Link
from sddist.numerics.rows import Flags, Floats, Integers

SHARE = 0.1  # of a table's rows, so that the error of what is learned falls with the noise
FEWEST, MOST = 200_000, 1_000_000  # distinct rows
MOST_NUMBERS = 1e7  # rows times features: 80 MB, of which learning holds about five copies
QUANTILE_ROWS = 20_000  # the sample's first so many are enough to find quantiles from
COMMON_ROWS = 30  # alike in their features, which are then too many to be copies of one
FEW = 0.1  # a half with a smaller share of some rows all but lacks them
LARGEST_KEY = 2**64 - 1
# Amounts within 4% of each other merge into their mean. That changes no fit, since the loss is
# linear in the amount, and it keeps the sample bounded where only the amounts tell rows apart.
AMOUNT_CLASSES_A_DOUBLING = 16

Column = NDArray[Any]  # of whole numbers, to be hashed


@dataclass(frozen=True)
class Sampler:
    """The sample is the `size` records with the smallest keys (Cohen and Kaplan 2007), and ties."""

    encoding: Encoding
    place: Integers  # of each location among those with rows, so that empty ones change nothing
    # Groups and outcomes are hashed by how common they are, so that another --reference or
    # --positive draws the same sample.
    group_rank: Integers
    commoner_outcome: int
    ranges: list[tuple[float, float]]  # of each numeric feature, far values aside
    mean_weight: float
    size: int
    seed: int

    @classmethod
    def of(cls, inventory: Inventory, encoding: Encoding, seed: int) -> Self:
        size = sample_size(int(inventory.rows.sum()), len(encoding.features))
        usual = inventory.usual_ranges
        ranges = [usual.get(f.name, (f.minimum, f.maximum)) for f in encoding.numeric]
        place = inventory.rows.any(1).astype(np.int64).cumsum()
        rows, events = inventory.rows.sum(0), inventory.events.sum(0)
        commoner = int(2 * events.sum() > rows.sum())
        rank = np.lexsort((rows - events if commoner else events, rows)).argsort()
        return cls(encoding, place, rank, commoner, ranges, inventory.mean_weight, size, seed)

    def widened(self, threshold: int, records: int) -> int:
        """Return a threshold with a few over `size` records under it, from one with `records`."""
        return min(int(1.05 * self.size) * threshold // max(records, 1), LARGEST_KEY)

    def choose(self, records: Records, threshold: int) -> Records:
        chosen = np.flatnonzero(self._key(records) <= np.uint64(threshold))
        return self.merge(pick(records, chosen))

    def merge(self, *parts: Records) -> Records:
        """Leave one record for each set of rows that are alike."""
        records = concatenate(parts)
        exact = [records.numeric[:, j] for j in self.encoding.varying]
        exact += [] if records.time is None else [records.time]
        numbers = (_bits(values, np.float64) for values in exact)
        content = self._hash(records, numbers, *self._beyond_key(records))
        _, first, which = np.unique(content, return_index=True, return_inverse=True)
        counts, weights = counts_and_weights(records)
        count, weight = add_by(which, counts).astype(np.float64), add_by(which, weights)
        merged = replace(pick(records, first), count=count, sample_weight=weight / count)
        if records.amount is None:
            return merged
        total = add_by(which, records.amount, weight=weights)
        return replace(merged, amount=total / weight)

    def smallest(self, records: Records) -> tuple[Records, int]:
        """Return the sample, and how many records there were to choose from.

        It comes in the keys' order, which is as good as random, so its first rows are a sample too.
        """
        keys = self._key(records)
        order = np.argsort(keys, kind="stable")
        largest_key = keys[order[: self.size]].max(initial=0)
        return pick(records, order[keys[order] <= largest_key]), len(keys)

    def is_in_second_half(self, records: Records) -> Flags:
        """Split any rows in two at random, by their unit, or else their location and features.

        So copies of a row, which a model would learn by heart, stay together, and a row's half
        tells nothing of its outcome or its group.
        """
        if records.unit is not None:
            columns: list[Column] = [records.unit]
        else:
            columns = [self.place[records.location], *self._features(records)]
        return hash_columns(columns, len(records.outcome), self.seed) > LARGEST_KEY // 2

    def rows_in_second_half(self, sample: Records) -> Floats:
        """Return how many of each record's rows the second half's model learns from.

        Those are the rows of that half, with one exception. With few locations and discrete
        features, a half may all but lack a common combination of features, and its model could not
        score it. The rows of such a combination teach one model or the other, one by one.
        """
        count, _ = counts_and_weights(sample)
        in_second = count * self.is_in_second_half(sample)
        if sample.unit is not None:
            return in_second
        features = hash_columns(self._features(sample), len(count), self.seed)
        _, combination = np.unique(features, return_inverse=True)
        rows, second = add_by(combination, count), add_by(combination, in_second)
        is_lacking = (rows >= COMMON_ROWS) & (np.minimum(second, rows - second) < rows * FEW)
        if not is_lacking.any():
            return in_second
        content = self._key(sample), *self._beyond_key(sample)
        normal = special.ndtri(hash_columns(content, len(count), self.seed) / LARGEST_KEY)
        binomial = np.floor((count + np.sqrt(count) * normal + 1) / 2).clip(0, count)
        return np.where(is_lacking[combination], binomial, in_second)

    def _features(self, records: Records) -> Iterator[Column]:
        return chain(self._scaled(records), self.encoding.codes(records).T)

    def _key(self, records: Records) -> Hashes:
        time = [] if records.time is None else [_bits(records.time, np.float32)]
        return self._hash(records, self._scaled(records), *time)

    def _scaled(self, records: Records) -> Iterator[Column]:
        """Neither a feature's units nor a spreadsheet's rounding of its last digits show here."""
        for j in self.encoding.varying:
            low, high = self.ranges[j]
            yield _bits((records.numeric[:, j] - low) / (high - low), np.float32)

    def _beyond_key(self, records: Records) -> tuple[Column, Column]:
        """Return the outcome, or a class of amount, and a class of weight.

        Weights merge only within a factor of two, or their variance would be lost.
        """
        weight = np.ones(1) if records.sample_weight is None else records.sample_weight
        weight_class = np.log2(weight / self.mean_weight).round().astype(np.int64)
        if records.amount is None:
            return records.outcome ^ self.commoner_outcome, weight_class
        with np.errstate(divide="ignore"):  # zero is a class of its own
            doublings = np.log2(self.encoding.outcome(records))
        return _bits((AMOUNT_CLASSES_A_DOUBLING * doublings).round(), np.float64), weight_class

    def _hash(self, records: Records, numbers: Iterable[Column], *more: Column) -> Hashes:
        place = self.place[records.location]
        if records.period is not None:  # in one column, so that one period alone changes nothing
            place += records.period.astype(np.int64) << 32
        cell = place, self.group_rank[records.group]
        design = (column for column in (records.unit, records.stratum) if column is not None)
        columns = chain(cell, numbers, self.encoding.codes(records).T, design, more)
        return hash_columns(columns, len(records.outcome), self.seed)


def sample_size(rows: float, features: int) -> int:
    """Return the most distinct rows that the sample of such a table has."""
    return int(min(np.clip(SHARE * rows, FEWEST, MOST), MOST_NUMBERS / max(features, 1)))


def counts_and_weights(records: Records) -> tuple[Floats, Floats]:
    """Return the rows that each record stands for, and their total sampling weight."""
    count = np.ones(len(records.outcome)) if records.count is None else records.count
    return count, count if records.sample_weight is None else count * records.sample_weight


def effective_weights(records: Records) -> Floats:
    """Return the records' weights, scaled to sum to their effective number of rows (Kish 1965)."""
    count, weight = counts_and_weights(records)
    return weight * effective_size(weight.sum(), (weight**2 / count).sum()) / weight.sum()


def scarcer_rows(rows: NDArray[Any], events: NDArray[Any], link: Link) -> NDArray[Any]:
    """Count the rows that limit a fit: those of the rarer outcome, or with an amount above zero."""
    return events if link == LOG else np.minimum(events, rows - events)


def _bits(values: Floats, precision: type) -> Column:
    with np.errstate(over="ignore"):
        rounded = np.fmin(values.astype(precision) + 0, np.inf)  # one spelling of zero and of NaN
    return rounded.view(f"u{rounded.itemsize}")
