"""Values far from the rest of a column, such as 999 for an unknown age.

They lie beyond an empty stretch that is several times as wide as the rest. A heavy tail has such
stretches by chance, so the heavier the rest's tail, the wider the stretch must be.
"""

import re
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.tables.parsing.cells import spell

Floats = NDArray[np.float64]
DROPPED_BITS = 48  # of a float's 64, which leaves 16 bins to each doubling
FAR = 3.0  # widths of the rest
MOST_FAR = 0.1  # a larger share of varied values, or of zeros, is a mode of its own
CODE = re.compile(r"-?9+(?:[678]|\.9+)?")  # what data sets write for "unknown" or "refused"
CODE_ROWS = 5  # a code that so many rows have is far at one width
CODES = np.array([10.0**digits - less for digits in range(2, 10) for less in (4, 3, 2, 1)])
KEPT_LARGEST = 200


class Histogram(NamedTuple):
    """The bins that hold a value, in order, each with its least and greatest.

    A value's bin is the top bits of its float, so histograms merge exactly.
    """

    low: Floats
    high: Floats
    rows: Floats

    @classmethod
    def of(cls, values: Floats, counts: Floats | None) -> Self:
        return cls._binned(values, values, counts)

    def __add__(self, other: Self) -> Self:  # type: ignore[override]
        return self._binned(*map(np.concatenate, zip(self, other, strict=True)))

    @classmethod
    def _binned(cls, least: Floats, most: Floats, counts: Floats | None) -> Self:
        bins = (least + 0.0).view(np.int64)  # adding zero takes the sign off -0.0
        bins.view(np.uint64)[:] >>= np.uint64(DROPPED_BITS)
        rows = np.bincount(bins, counts)
        low, high = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
        np.minimum.at(low, bins, least)
        np.maximum.at(high, bins, most)
        held = np.flatnonzero(rows)
        held = held[np.argsort(low[held])]
        return cls(low[held], high[held], rows[held].astype(float))


def usual_range(histogram: Histogram) -> tuple[float, float] | None:
    """Return the narrowest range that all other values are far from, if there are any."""
    low, high, rows = histogram
    is_zero = (low == 0) & (high == 0)
    is_code = np.array([_is_code(a) and _is_code(b) for a, b in zip(low, high, strict=True)], bool)
    ordinary = rows * ~(is_zero | is_code)  # either may be most of the column
    if not ordinary.any():
        return None
    middle, end = _quantile_bin(ordinary, 0.5), len(rows)
    gaps = low[1:] - high[:-1]
    # A stretch that is narrower than its distance from the middle cannot be far.
    starts = [i for i in range(1, middle + 1) if gaps[i - 1] >= high[middle] - low[i]]
    stops = [i for i in range(middle + 1, end) if gaps[i - 1] >= high[i - 1] - low[middle]]

    def widths_needed(far: slice, nearest: int, rest: slice) -> float:
        if is_code[nearest]:
            return 1 if rows[nearest] >= CODE_ROWS else FAR
        is_one_value = low[far][0] == high[far][-1] and not is_zero[nearest]
        if rows[far].sum() > (0.5 if is_one_value else MOST_FAR) * rows.sum():
            return np.inf
        first, last = (rest.start + _quantile_bin(ordinary[rest], q) for q in (0.1, 0.9))
        bulk, width = high[last] - low[first], high[rest][-1] - low[rest][0]
        return max(FAR, float(width / bulk)) if bulk else np.inf

    ranges = []
    for start, stop in product([0, *starts], [*stops, end]):
        rest, width = slice(start, stop), high[stop - 1] - low[start]
        sides = [(gaps[start - 1], slice(0, start), start - 1)] if start else []
        sides += [(gaps[stop - 1], slice(stop, end), stop)] if stop < end else []
        are_far = (gap >= width * widths_needed(far, near, rest) for gap, far, near in sides)
        if width and sides and all(are_far):
            ranges.append((float(low[start]), float(high[stop - 1])))
    return min(ranges, key=lambda bounds: bounds[1] - bounds[0], default=None)


def far_values(histogram: Histogram, usual: tuple[float, float]) -> list[float]:
    """Return values outside the range: all if they are few, those of the fullest bins first."""
    low, high, rows = histogram
    bins = sorted(np.flatnonzero((high < usual[0]) | (low > usual[1])), key=lambda i: -rows[i])
    return list(dict.fromkeys(float(value) for i in bins for value in (low[i], high[i])))


@dataclass(frozen=True)
class LargestAmounts:
    """What shows a wild amount: all of them in bins, those that are codes, and the largest rows."""

    histogram: Histogram
    code_rows: Floats  # (CODES,)
    moments: Floats  # (3,): the rows, and the sums of the amounts and of their squares
    largest: Floats  # (KEPT_LARGEST, 3): amount, location and code of the group; ascending

    @classmethod
    def of(
        cls,
        amount: Floats,
        location: NDArray[np.integer],
        group: NDArray[np.integer],
        count: Floats | None,
    ) -> Self:
        count = np.ones(len(amount)) if count is None else count
        nearest = np.searchsorted(CODES, amount).clip(max=len(CODES) - 1)
        code_rows = np.bincount(nearest, count * (CODES[nearest] == amount), len(CODES))
        moments = np.array([count.sum(), count @ amount, count @ amount**2])
        least = (
            np.partition(amount, -KEPT_LARGEST)[-KEPT_LARGEST] if amount[KEPT_LARGEST:].size else 0
        )
        is_large = amount >= least
        largest = np.column_stack([amount[is_large], location[is_large], group[is_large]])
        return cls(Histogram.of(amount, count), code_rows.astype(float), moments, _last(largest))

    def __add__(self, other: "LargestAmounts") -> "LargestAmounts":
        return LargestAmounts(
            self.histogram + other.histogram,
            self.code_rows + other.code_rows,
            self.moments + other.moments,
            _last(np.concatenate([self.largest, other.largest])),
        )


def _last(rows: Floats) -> Floats:
    return rows[np.lexsort(rows.T[::-1])[-KEPT_LARGEST:]]


def _is_code(value: float) -> bool:
    return bool(CODE.fullmatch(spell(float(value))))


def _quantile_bin(rows: Floats, share: float) -> int:
    return int(np.searchsorted(rows.cumsum(), share * rows.sum()))
