"""What reading a table yields: its usable rows as arrays, and an inventory of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice

LOST = 2  # the outcome of a record whose follow-up ended before the horizon, without an event
FEWEST_UNITS = 10  # a variance across fewer is too rough to rank by
UNSEEN_LEVEL = np.iinfo(np.uint16).max


@dataclass(frozen=True)
class NumericFeature:
    """A number or a date. The figures are unweighted, over usable rows that have a value."""

    name: str
    mean: float
    scale: float  # standard deviation, divisor the number of values
    minimum: float
    maximum: float
    missing: int
    date_format: str | None = None  # "dmy", "mdy" or "ymd"; dates count as days since 1970
    decimal: str = "."  # the mark with which its text was read
    unit_word: str | None = None  # that followed the numbers, or "time of day" for hours


@dataclass(frozen=True)
class CategoricalFeature:
    name: str
    levels: tuple[str, ...]  # sorted without regard to case
    counts: tuple[int, ...]  # usable rows at each level, which may be none
    missing: int


@dataclass(frozen=True)
class Peer:
    """A column that describes the locations. A number has `values`, and a category has `levels`."""

    name: str
    values: NDArray[np.float64] | None = None  # (locations,): the mean; NaN where all are blank
    levels: NDArray[np.int64] | None = None  # (locations,): from 0, and a blank is a level


@dataclass(frozen=True)
class Records:
    """The usable rows of one piece of the table. Every array is C-contiguous."""

    location: NDArray[np.int32]  # index into Inventory.locations
    group: NDArray[np.int16]  # index into Inventory.groups
    outcome: NDArray[np.uint8]
    sample_weight: NDArray[np.float64] | None  # positive, as given
    numeric: NDArray[np.float64]  # rows by Inventory.numeric; NaN where missing
    levels: NDArray[np.uint16]  # rows by Inventory.categorical; len(levels) where missing
    count: NDArray[np.float64] | None = None  # the identical rows that each record stands for
    unit: NDArray[np.uint64] | None = None  # a hash of the sampling unit's label and its stratum's
    stratum: NDArray[np.int32] | None = None  # index into Inventory.stratum_units
    time: NDArray[np.float64] | None = None  # of follow-up, up to the horizon
    period: NDArray[np.uint8] | None = None  # index into Inventory.periods
    amount: NDArray[np.float64] | None = None  # as given; `outcome` then says if it is above zero

    def __sizeof__(self) -> int:
        """Tell Dask what spilling these rows would free."""
        return sum(array.nbytes for array in vars(self).values() if array is not None)


class PieceRanges(NamedTuple):
    """The first and last piece with usable rows of each location; 0 and -1 if there is none."""

    first: NDArray[np.int64]
    last: NDArray[np.int64]


class SetAside(NamedTuple):
    """Cells whose rows could be used, but are kept out of every estimate."""

    reason: str  # for leaving their rows out, and the status of a comparison that loses a side
    cells: NDArray[np.bool_]  # (locations, groups, periods); a last axis of 1 means every period
    notes: Mapping[int, Notice]  # of the comparisons that lose any rows, by location


class UnknownGroup(NamedTuple):
    """Sums over the rows that would be usable if their group were not blank or "unknown".

    There is an entry for each location, period and size of outcome that has any: zero, or amounts
    within a factor of sqrt(2). A label that means unknown counts here whether or not it is also a
    compared group.
    """

    location: NDArray[np.int64]
    period: NDArray[np.int64]  # index into Inventory.periods, or 0
    rows: NDArray[np.float64]
    events: NDArray[np.float64]
    weight: NDArray[np.float64]  # as given
    outcome: NDArray[np.float64]  # the weight times the event, or times the amount
    # Some thousands of the distinct rows, with their counts. Their groups mean nothing.
    sample: Records


@dataclass(frozen=True)
class Inventory:
    """What the records hold: the labels behind their codes, and their counts."""

    locations: tuple[str, ...]  # sorted; those without a usable row too
    groups: tuple[str, ...]  # the reference, then the compared groups, sorted
    numeric: tuple[NumericFeature, ...]  # constant features too: the encoding drops them
    categorical: tuple[CategoricalFeature, ...]
    rows: NDArray[np.int64]  # usable rows, locations by groups
    events: NDArray[np.int64]
    left_out: dict[str, NDArray[np.int64]]  # by reason: rows, locations by groups
    mean_weight: float  # 1 without weights
    pieces: PieceRanges
    records: NDArray[np.int64]  # of each location, LOST aside: its rows, unless they are counts
    location_names: tuple[str, ...] | None = None  # for people to read
    # Units in each comparison, counted up to FEWEST_UNITS: locations by compared groups.
    units: NDArray[np.int64] | None = None
    # Units that a survey drew in each stratum, with those that have no usable row. Units
    # without strata are all in one, and in strata without units each row is one.
    stratum_units: NDArray[np.int64] | None = None
    # Of each numeric feature with values far from the rest: bounds that hold the rest alone.
    usual_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    periods: tuple[float, ...] = ()  # those with records, ascending; none without --period
    peers: tuple[Peer, ...] = ()
    mean_amount: float | None = None  # under --amount: weighted, over the usable rows
    unknown_group: UnknownGroup | None = None
    set_aside: tuple[SetAside, ...] = ()  # their rows are in `left_out`, and nowhere else
    events_aside: NDArray[np.int64] | None = None  # among those rows, locations by groups
