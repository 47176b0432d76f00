"""What the second pass counts, in rows of the table written out in full. Tallies add."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sddist.numerics.arrays import pick
from sddist.tables.parsing.labels import MISSING
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.outcome import NEGATIVE, OTHER
from sddist.tables.records.decoding import Arrays, Decoded, as_periods
from sddist.tables.records.excerpt import Excerpt
from sddist.tables.records.extremes import Histogram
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

Counts = NDArray[np.int64]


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
    """Rows by (location, group, fate), flattened and sparse: a piece meets few of many locations.

    The last location and the last group stand for rows that have none.
    """

    places: Counts
    rows: Counts
    first_piece: Counts  # of each place
    last_piece: Counts

    @classmethod
    def of(cls, rows: Decoded, places: Counts, piece: int) -> Self:
        if places.max(initial=0) < 4 * len(places):
            counts = rows.tabulate(places, 0)
            places, counts = np.flatnonzero(counts), counts[counts > 0]
        else:
            places, index = np.unique(places, return_inverse=True)
            counts = rows.tabulate(index, 0)
        return cls(places, counts, *np.full((2, len(places)), piece))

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
class Tally:
    fates: Fates
    records: Counts  # usable, of each location
    weights: Weights | None
    numeric: dict[str, Distribution]
    levels: dict[str, Counts]  # usable rows without a level, then at each
    blank_roles: dict[str, int]  # missing cells, over all the rows that the filters keep
    blank_features: dict[str, int]
    gaps: dict[str, Counts]  # of each feature, by group: missing cells in otherwise usable rows
    cell_units: CellUnits | None
    periods: Periods | None  # of the rows that become records
    peers: dict[str, PeerTally]
    excerpt: Excerpt
    small_counts: SmallCounts | None
    timed_non_events: Counts | None  # rows without an event that lack a time, and that have one
    repeats: Repeats | None  # where there are weights, and no counts
    stored_rows: int = 0  # of the files, which may be counts
    filtered: Counts = field(default_factory=lambda: np.zeros(0, np.int64))  # by each filter
    stratum_rows: Counts | None = None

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
        roles, locations, groups = book.roles, len(book.locations.names), len(book.compared)
        location = np.where(rows.role["location"] == MISSING, locations, rows.role["location"])
        places: Counts = (location.astype(np.int64) * (groups + 1) + group) * FATES
        places += fate
        is_usable = fate < FIRST_REASON
        compared: Arrays = {"group": group, "outcome": fate}
        usable = Decoded(rows.role | compared, rows.feature, rows.peer).take(is_usable)
        eligible = is_usable | (fate == REASONS["missing feature"])
        blank = rows.blank_feature

        def by_group(chosen: NDArray[np.bool_]) -> Counts:
            some = np.flatnonzero(chosen)
            return Decoded(rows.role, {}).take(some).tabulate(group[some], groups)

        cell_units = periods = None
        if roles.unit:
            cell = (location * groups + group)[is_usable]
            cell_units = CellUnits(UnitSets.of(cell, usable.role["unit"]).first_few())
        if roles.period:
            is_record = is_usable | (fate == REASONS[LOST_REASON])
            periods = Periods.of(as_periods(rows.role["period"][is_record], book))
        return cls(
            fates=Fates.of(rows, places, piece),
            records=np.bincount(usable.role["location"], minlength=locations),
            weights=Weights.of(usable, usable.role["group"], groups) if roles.weight else None,
            numeric={
                name: Distribution.of(usable.feature[name], usable.count) for name in book.numeric
            },
            levels={
                name: usable.tabulate(usable.feature[name] - MISSING, len(labels.names) + 1)
                for name, labels in book.categorical.items()
            },
            blank_roles={role: rows.total(cells) for role, cells in rows.blank_role.items()},
            blank_features={name: rows.total(blank[name]) for name in blank},
            gaps={name: by_group(blank[name] & eligible) for name in blank},
            cell_units=cell_units,
            periods=periods,
            peers={name: PeerTally.of(usable, name, book) for name in book.peers},
            excerpt=Excerpt.of(usable, shares),
            small_counts=SmallCounts.of(rows, fate, book) if roles.size else None,
            timed_non_events=_timed_non_events(rows, book) if roles.time else None,
            repeats=Repeats.of(usable) if roles.weight and not roles.size else None,
        )

    def with_groups_in(self, order: Counts) -> Self:
        """Return the tally in which group i is the one that was `order[i]`."""
        groups = len(order)
        place = np.append(np.argsort(order), groups)  # rows of no group stay last
        cell, fate = np.divmod(self.fates.places, FATES)
        location, group = np.divmod(cell, groups + 1)
        places = (location * (groups + 1) + place[group]) * FATES + fate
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
            fates=replace(self.fates, places=places),
            weights=self.weights and pick(self.weights, order),
            gaps={name: counts[order] for name, counts in self.gaps.items()},
            cell_units=cell_units,
            excerpt=Excerpt(excerpt),
        )


def _timed_non_events(rows: Decoded, book: Codebook) -> Counts:
    is_non_event = np.array([*book.outcome.kinds, OTHER])[rows.role["outcome"]] == NEGATIVE
    has_time = ~rows.blank_role["time"]
    return np.array([rows.total(is_non_event & ~has_time), rows.total(is_non_event & has_time)])


def add_tallies(*tallies: Tally) -> Tally:
    def total(parts: list[Any]) -> Any:
        if isinstance(parts[0], dict):
            return {name: total([part[name] for part in parts]) for name in parts[0]}
        return None if parts[0] is None else reduce(add, parts)

    return Tally(**total([vars(tally) for tally in tallies]))
