"""What the second pass counts, in rows of the table written out in full. Tallies add."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sddist.design.hashing import hash_columns
from sddist.design.records import LOST, Records
from sddist.design.sample import counts_and_weights
from sddist.numerics.arrays import concatenate, pick
from sddist.tables.parsing.labels import MISSING
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.outcome import NEGATIVE, OTHER
from sddist.tables.records.decoding import Arrays, Decoded, as_periods
from sddist.tables.records.excerpt import Excerpt, as_bits
from sddist.tables.records.extremes import Histogram, LargestAmounts
from sddist.tables.records.peers import PeerTally
from sddist.tables.records.units import UnitSets, union
from sddist.tables.records.weights import Repeats, Weights

# A row's fate is its outcome, or the first of these reasons that applies to it.
NON_EVENT, EVENT, FIRST_REASON = 0, 1, 2
LOST_REASON = "lost before the horizon"
_REASONS = (
    "empty row or footnote",
    "missing location",
    "missing group",
    "group not compared",
    "missing count",
    "missing outcome",
    "other outcome value",
    "missing time",
    "missing period",
    "missing stratum",
    "missing unit",
    "missing weight",
    "zero weight",
    "missing feature",
    LOST_REASON,
)
REASONS = {reason: fate for fate, reason in enumerate(_REASONS, FIRST_REASON)}
FATES = FIRST_REASON + len(REASONS)

MOST_PERIODS = 200
SMALL_COUNTS = 128
UNKNOWN_RECORDS, UNKNOWN_NUMBERS = 20_000, 1_000_000  # in their sample; and times the features
SIZES = 256  # classes of outcome: zero, and then two to each doubling, with 1 in the middle

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Column = NDArray[Any] | None  # to be summed; None stands for ones


@dataclass(frozen=True)
class Distribution:
    """Of a numeric feature, over the usable rows that have a value."""

    rows: float
    mean: float
    squares: float  # summed about the mean
    histogram: Histogram

    @classmethod
    def of(cls, values: NDArray[np.float64], count: NDArray[np.float64] | None) -> Self:
        if (blank := np.isnan(values)).any():
            values, count = values[~blank], None if count is None else count[~blank]
        histogram = Histogram.of(values, count)
        if not (rows := float(histogram.rows.sum())):
            return cls(0, 0, 0, histogram)
        mean = float(np.average(values, weights=count))
        squares = values - mean
        squares *= squares if count is None else count * squares
        return cls(rows, mean, squares.sum(), histogram)

    def __add__(self, other: "Distribution") -> "Distribution":
        """Merge by Chan's formula, which loses nothing when the mean dwarfs the spread."""
        rows, shift = self.rows + other.rows, other.mean - self.mean
        share = other.rows / max(rows, 1)
        return Distribution(
            rows,
            self.mean + shift * share,
            self.squares + other.squares + shift**2 * self.rows * share,
            self.histogram + other.histogram,
        )


@dataclass(frozen=True)
class Fates:
    """Rows by (location, label, fate), flattened and sparse: a piece meets few of many locations.

    The labels are all those of the group's column, compared or not. The last location and the last
    label stand for rows that have none.
    """

    places: Counts
    rows: Counts
    first_piece: Counts  # of each place
    last_piece: Counts

    @classmethod
    def of(cls, rows: Decoded, places: Counts, piece: int) -> Self:
        places, (counts,) = _sums_by_key(places, [rows.count])
        return cls(places, counts.astype(np.int64), *np.full((2, len(places)), piece))

    def __add__(self, other: "Fates") -> "Fates":
        places = np.concatenate([self.places, other.places])
        order = np.argsort(places, kind="stable")
        starts = np.flatnonzero(np.diff(places[order], prepend=-1))

        def merged(how: np.ufunc, one: Counts, another: Counts) -> Counts:
            return np.asarray(how.reduceat(np.concatenate([one, another])[order], starts))

        return Fates(
            places[order[starts]],
            merged(np.add, self.rows, other.rows),
            merged(np.minimum, self.first_piece, other.first_piece),
            merged(np.maximum, self.last_piece, other.last_piece),
        )


@dataclass(frozen=True)
class PeriodSums:
    """Sums by period and by a whole-number key, for the pairs of them that have rows."""

    period: Floats  # its value; 0 in a table without periods
    key: Counts
    sums: Floats  # (columns, pairs); the first column counts the rows

    @classmethod
    def of(cls, period: Floats | None, key: NDArray[Any], columns: Sequence[Column]) -> Self:
        periods = np.zeros(1) if period is None or not len(period) else np.unique(period)
        index = 0 if period is None else np.searchsorted(periods, period)
        pairs, sums = _sums_by_key(key.astype(np.int64) * len(periods) + index, columns)
        return cls(periods[pairs % len(periods)], pairs // len(periods), sums)

    def __add__(self, other: "PeriodSums") -> "PeriodSums":
        period, key, sums = map(
            np.hstack, zip(vars(self).values(), vars(other).values(), strict=True)
        )
        return PeriodSums.of(period, key, list(sums))


def _sums_by_key(key: Counts, columns: Sequence[Column]) -> tuple[Counts, Floats]:
    """Return the keys whose first sum is not zero, ascending, and their sums: (columns, keys)."""
    if key.max(initial=0) < 4 * len(key):  # a count of every possible key is faster than a sort
        keys, index = np.arange(key.max() + 1), key
    else:
        keys, index = np.unique(key, return_inverse=True)
    sums = np.array([np.bincount(index, column, len(keys)) for column in columns], float)
    return keys[sums[0] > 0], sums[:, sums[0] > 0]


@dataclass(frozen=True)
class CellUnits:
    """A few of the units of each cell, numbered location * groups + group."""

    sets: UnitSets

    def __add__(self, other: "CellUnits") -> "CellUnits":
        return CellUnits(union(self.sets, other.sets).first_few())


@dataclass(frozen=True)
class Periods:
    """The distinct periods, ascending, up to one more than the limit."""

    values: NDArray[np.float64]

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        return cls(np.unique(values)[: MOST_PERIODS + 1])

    def __add__(self, other: "Periods") -> "Periods":
        return Periods.of(np.concatenate([self.values, other.values]))


@dataclass(frozen=True)
class SmallCounts:
    """The stored rows of a table of counts that have few events, or lack a figure."""

    frequency: Counts  # rows with 0, 1, ... events, but those with none are not counted
    lacking: int
    lacking_events_alone: int
    their_trials: float

    @classmethod
    def of(cls, rows: Decoded, fate: NDArray[np.uint8], book: Codebook) -> Self:
        count = rows.role["count"]
        events = count[(fate == EVENT) & (count < SMALL_COUNTS)].astype(int)
        has_trials = (fate == REASONS["missing outcome"]) & bool(book.roles.trials)
        return cls(
            frequency=np.bincount(events, minlength=SMALL_COUNTS),
            lacking=int(np.sum(has_trials | (fate == REASONS["missing count"]))),
            lacking_events_alone=int(has_trials.sum()),
            their_trials=float(count[has_trials].sum()),
        )

    def __add__(self, other: "SmallCounts") -> "SmallCounts":
        return SmallCounts(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class UnknownRows:
    """The rows of unknown group. Their periods are still values, and not yet indexes."""

    sums: PeriodSums  # by location * SIZES + size, as `UnknownGroup` lists them
    sample: Records

    def __add__(self, other: "UnknownRows") -> "UnknownRows":
        sample = _smallest_hashes(concatenate([self.sample, other.sample]))
        return UnknownRows(self.sums + other.sums, sample)


@dataclass(frozen=True)
class Contents:
    """What the usable rows hold. It is counted again if some of them are set aside."""

    records: Counts  # of each location
    weights: Weights | None
    amount: float | None  # in all, weighted
    numeric: dict[str, Distribution]
    levels: dict[str, Counts]  # rows without a level, then at each
    cell_units: CellUnits | None

    @staticmethod
    def of_usable(usable: Decoded, book: Codebook) -> "Contents":
        """The role "group" is among the compared groups."""
        role, groups = usable.role, len(book.compared)
        amount = cell_units = None
        if "amount" in role:
            amount = float(np.sum(role["amount"] * role.get("weight", 1) * role.get("count", 1)))
        if "unit" in role:
            cell = role["location"] * groups + role["group"]
            cell_units = CellUnits(UnitSets.of(cell, role["unit"]).first_few())
        return Contents(
            records=np.bincount(role["location"], minlength=len(book.locations.names)),
            weights=Weights.of(usable, role["group"], groups) if "weight" in role else None,
            amount=amount,
            numeric={
                name: Distribution.of(usable.feature[name], usable.count) for name in book.numeric
            },
            levels={
                name: usable.tabulate(usable.feature[name] - MISSING, len(labels.names) + 1)
                for name, labels in book.categorical.items()
            },
            cell_units=cell_units,
        )


@dataclass(frozen=True)
class Tally(Contents):
    """The contents, what became of the other rows, and what the inspection will ask."""

    fates: Fates
    blank_roles: dict[str, int]  # missing cells, over all the rows that the filters keep
    blank_features: dict[str, int]
    gaps: dict[str, Counts]  # of each feature, by group: missing cells in otherwise usable rows
    blanks: dict[str, PeriodSums]  # of each feature, by location alone: those in usable rows
    periods: Periods | None  # of the rows that become records
    period_fates: PeriodSums | None  # by the same places as `fates`
    # Of the weight and the amount, by location: rows above zero, their logs, and the logs' squares.
    scales: dict[str, PeriodSums]
    peers: dict[str, PeerTally]
    excerpt: Excerpt
    small_counts: SmallCounts | None
    timed_non_events: Counts | None  # rows without an event that lack a time, and that have one
    repeats: Repeats | None  # where there are weights, and no counts
    stored_rows: int = 0  # of the files, which may be counts
    filtered: Counts = field(default_factory=lambda: np.zeros(0, np.int64))  # by each filter
    stratum_rows: Counts | None = None
    unknown: UnknownRows | None = None
    largest_amounts: LargestAmounts | None = None

    @classmethod
    def of(
        cls,
        rows: Decoded,
        group: NDArray[np.int16],
        fate: NDArray[np.uint8],
        book: Codebook,
        shares: NDArray[np.float32],
        piece: int,
    ) -> Self:
        """Count one piece. `shares` are those of the excerpt."""
        roles, locations, labels = book.roles, len(book.locations.names), len(book.groups.names)
        location = np.where(rows.role["location"] == MISSING, locations, rows.role["location"])
        label = np.where(rows.role["group"] == MISSING, labels, rows.role["group"])
        places: Counts = (location.astype(np.int64) * (labels + 1) + label) * FATES
        places += fate
        is_usable = fate < FIRST_REASON
        compared: Arrays = {"group": group, "outcome": fate}
        usable = Decoded(rows.role | compared, rows.feature, rows.peer).take(is_usable)
        eligible = is_usable | (fate == REASONS["missing feature"])
        blank = rows.blank_feature

        def counts(chosen: NDArray[Any]) -> Floats | None:
            return None if rows.count is None else rows.count[chosen]

        def by_group(chosen: NDArray[np.bool_]) -> Counts:
            some = np.flatnonzero(chosen)
            return np.bincount(group[some], counts(some), len(book.compared)).astype(np.int64)

        def by_location(chosen: NDArray[np.bool_]) -> PeriodSums:
            some = np.flatnonzero(chosen)
            return PeriodSums.of(None, location[some], [counts(some)])

        periods = period_fates = usable_period = None
        if roles.period:
            has_period = ~rows.blank_role["period"]
            period = as_periods(rows.role["period"][has_period], book)
            period_fates = PeriodSums.of(period, places[has_period], [counts(has_period)])
            is_record = np.isin(period_fates.key % FATES, [NON_EVENT, EVENT, REASONS[LOST_REASON]])
            periods = Periods.of(period_fates.period[is_record])
            usable_period = period[is_usable[has_period]]
        return cls(
            **vars(Contents.of_usable(usable, book)),
            fates=Fates.of(rows, places, piece),
            blank_roles={role: rows.total(cells) for role, cells in rows.blank_role.items()},
            blank_features={name: rows.total(blank[name]) for name in blank},
            gaps={name: by_group(blank[name] & eligible) for name in blank},
            blanks={name: by_location(blank[name] & is_usable) for name in blank},
            periods=periods,
            period_fates=period_fates,
            scales={
                role: _log_moments(usable, role, usable_period)
                for role in ("weight", "amount")
                if role in usable.role
            },
            peers={name: PeerTally.of(usable, name, book) for name in book.peers},
            excerpt=Excerpt.of(usable, shares),
            small_counts=SmallCounts.of(rows, fate, book) if roles.size else None,
            timed_non_events=_timed_non_events(rows, book) if roles.time else None,
            repeats=Repeats.of(usable) if roles.weight and not roles.size else None,
        )

    def with_groups_in(self, order: Counts) -> Self:
        """Return the tally in which group i is the one that was `order[i]`."""
        groups, place = len(order), np.argsort(order)
        cell_units, excerpt = self.cell_units, self.excerpt.rows
        if cell_units:
            location, group = np.divmod(cell_units.sets.owner, groups)
            cell_units = CellUnits(
                UnitSets.of(location * groups + place[group], cell_units.sets.unit)
            )
        if excerpt is not None:
            excerpt = Decoded(
                excerpt.role | {"group": place[excerpt.role["group"]]}, excerpt.feature
            )
        return replace(
            self,
            weights=self.weights and pick(self.weights, order),
            gaps={name: counts[order] for name, counts in self.gaps.items()},
            cell_units=cell_units,
            excerpt=Excerpt(excerpt),
        )


def unknown_sums(records: Records) -> UnknownRows:
    """Take the records that one piece's rows of unknown group would make."""
    records = pick(records, records.outcome != LOST)
    count, weight = counts_and_weights(records)
    outcome = records.outcome if records.amount is None else records.amount
    columns = [count, count * records.outcome, weight, weight * outcome]
    period = None if records.period is None else records.period.astype(float)
    half_doublings = np.floor(2 * np.log2(np.where(outcome > 0, outcome, 1.0)))
    size = np.where(outcome > 0, (half_doublings + SIZES // 2).clip(1, SIZES - 1), 0)
    key = records.location.astype(np.int64) * SIZES + size.astype(np.int64)
    plain = replace(records, unit=None, stratum=None, time=None)
    return UnknownRows(PeriodSums.of(period, key, columns), _smallest_hashes(plain))


def _smallest_hashes(records: Records) -> Records:
    """Merge identical rows, and keep those with the smallest hashes, which any order agrees on."""
    roles = records.location, records.outcome, records.amount, records.sample_weight, records.period
    columns = [role for role in roles if role is not None] + [*records.numeric.T, *records.levels.T]
    hashes = hash_columns(map(as_bits, columns), len(records.outcome), 0)
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    size = min(UNKNOWN_RECORDS, UNKNOWN_NUMBERS // len(columns))
    count = np.bincount(which, records.count).astype(float)
    return replace(pick(records, first[:size]), count=count[:size])


def _log_moments(usable: Decoded, role: str, period: Floats | None) -> PeriodSums:
    is_positive = usable.role[role] > 0
    count = is_positive * (1.0 if usable.count is None else usable.count)
    log = np.log(np.where(is_positive, usable.role[role], 1))
    return PeriodSums.of(period, usable.role["location"], [count, count * log, count * log**2])


def _timed_non_events(rows: Decoded, book: Codebook) -> Counts:
    is_non_event = np.array([*book.outcome.kinds, OTHER])[rows.role["outcome"]] == NEGATIVE
    has_time = ~rows.blank_role["time"]
    return np.array([rows.total(is_non_event & ~has_time), rows.total(is_non_event & has_time)])


Counted = TypeVar("Counted", bound=Contents)


def add_tallies(*tallies: Counted) -> Counted:
    def total(parts: list[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {name: total([part[name] for part in parts]) for name in parts[0]}
        return None if parts[0] is None else reduce(add, parts)

    return type(tallies[0])(**total([vars(tally) for tally in tallies]))
