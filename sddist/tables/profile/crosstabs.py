"""How each feature goes with the location, the group and the outcome, which shows spare columns.

Rows are counted by their spellings, since nothing has been decided yet. A feature's crosstab is
given up as soon as it is plain that the feature is no copy.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.numerics.rows import Floats
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import Distinct, is_text, spell_all
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.study.crossing import combinations
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import whole_numbers

Crosstab = Counter[tuple[str, ...]]  # rows, by some roles' spellings and then the feature's
Codes = NDArray[np.integer]
Counts = NDArray[np.float64] | None  # the rows that each stands for

BLANK = 0
SIZEABLE = 20  # rows of a location; fewer may share a value by chance
MOST_CELL_ENTRIES = 10_000
MOST_PLACE_ENTRIES = 2 * limits.LOCATION_SPELLINGS
FULLEST_ROWS = 200
PROBED_ROWS = 10_000
MANY_LOCATIONS = 100  # in a batch; with fewer, a crosstab is too cheap to avoid


class FullRow(NamedTuple):
    """A row of a table of events and trials."""

    size: tuple[float, float]  # its events and trials, as far as they can be read yet
    spellings: dict[str, str]


@dataclass(frozen=True)
class Crosstabs:
    by_location: dict[str, Crosstab | None] = field(default_factory=dict)  # None if given up
    by_cell: dict[str, Crosstab | None] = field(default_factory=dict)  # by group and outcome
    groups: Counter[str] = field(default_factory=Counter)
    fullest: list[FullRow] = field(default_factory=list)  # those with most events, under --trials

    @classmethod
    def of(cls, batch: RowBatch, roles: Roles) -> Self:
        columns = batch.columns
        sizes = [whole_numbers(batch, name) for name in roles.parts(roles.size)]
        counts = np.nan_to_num(sizes, nan=1).clip(0).sum(0) if sizes else None
        cell_roles = (roles.group, roles.outcome) if roles.has_labelled_outcome else (roles.group,)
        cells, cell = combinations([columns[name] for name in cell_roles])
        groups: Counter[str] = Counter()
        for (group, *_), rows in zip(cells, np.bincount(cell, counts).tolist(), strict=True):
            groups[group] += rows
        places = _Places(Distinct.of(columns[roles.location]), counts)
        return cls(
            by_location={name: places.crosstab(columns[name]) for name in roles.features},
            by_cell={name: _by_cell(cells, cell, columns[name], counts) for name in roles.features},
            groups=groups,
            fullest=_fullest(batch, roles) if roles.trials else [],
        )

    def add(self, other: "Crosstabs") -> None:
        _add_tables(self.by_location, other.by_location, MOST_PLACE_ENTRIES)
        _add_tables(self.by_cell, other.by_cell, MOST_CELL_ENTRIES)
        self.groups.update(other.groups)
        self.fullest[:] = sorted([*self.fullest, *other.fullest], key=_fullness)[-FULLEST_ROWS:]


def _add_tables(
    totals: dict[str, Crosstab | None], more: dict[str, Crosstab | None], most: int
) -> None:
    for name, table in more.items():
        total = totals.setdefault(name, Counter())
        if total is not None and table is not None:
            total.update(table)
        if table is None or len(total or ()) > most:
            totals[name] = None


def _crosstab(
    labels: Sequence[tuple[str, ...]],
    label: NDArray[np.integer],
    feature: Distinct,
    counts: Counts,
    most: int,
) -> Crosstab | None:
    """Count rows by their place in `labels` and their value, unless that takes too many entries."""
    width = len(feature.values) + 1
    pair = label.astype(np.int64) * width + feature.index
    if len(labels) * width <= 4 * len(pair):
        rows = np.bincount(pair, counts)
        pairs, rows = np.flatnonzero(rows), rows[rows != 0]
    else:
        pairs, which = np.unique(pair, return_inverse=True)
        rows = np.bincount(which, counts)
    if len(pairs) > most:
        return None
    spellings = [*spell_all(feature.values), ""]
    table: Crosstab = Counter()
    for one, count in zip(pairs.tolist(), rows.tolist(), strict=True):
        table[(*labels[one // width], spellings[one % width])] += count
    return table


def _by_cell(
    cells: Sequence[tuple[str, ...]], cell: NDArray[np.int64], column: pa.Array, counts: Counts
) -> Crosstab | None:
    if not pa.types.is_dictionary(column.type):  # it has thousands of values
        return None
    return _crosstab(cells, cell, Distinct.of(column), counts, MOST_CELL_ENTRIES)


class _Places:
    """The locations of one batch, and some pairs of rows that share one."""

    def __init__(self, location: Distinct, counts: Counts) -> None:
        self.location, self.counts = location, counts
        self.size = int(np.count_nonzero(location.counts()))
        self.labels = [(spelling,) for spelling in (*spell_all(location.values), "")]
        rows = np.arange(len(location.index))
        last_row = np.zeros(len(self.labels), int)
        last_row[location.index] = rows
        rows = rows[:: len(rows) // PROBED_ROWS + 1]
        partners = last_row[location.index[rows]]
        self.rows, self.partners = rows[rows != partners], partners[rows != partners]

    def crosstab(self, column: pa.Array) -> Crosstab | None:
        is_cheap = pa.types.is_dictionary(column.type) and self.size < MANY_LOCATIONS
        if not is_cheap and self._varies_within(column):
            return None
        most = 4 * self.size + 100
        return _crosstab(self.labels, self.location.index, Distinct.of(column), self.counts, most)

    def _varies_within(self, column: pa.Array) -> bool:
        """Tell whether two rows of one location differ nearly as often as any two rows do."""
        probed = Distinct.of(column.take(np.concatenate([self.rows, self.partners])))
        is_blank = np.arange(len(probed.values) + 1) == len(probed.values)
        if is_text(probed.values.type):
            is_blank[:-1] = pc.equal(probed.values, "").fill_null(True)
        pairs = probed.index.reshape(2, -1)
        one, other = pairs[:, ~is_blank[pairs].any(0)]
        shares = np.bincount(one) / max(len(one), 1)
        by_chance = len(one) * float(1 - shares @ shares)
        return bool(np.count_nonzero(one != other) > max(0.75 * by_chance, 10))


def _fullest(batch: RowBatch, roles: Roles) -> list[FullRow]:
    sizes = [np.nan_to_num(whole_numbers(batch, name)) for name in roles.events_and_trials[0]]
    rows = np.lexsort(sizes[::-1])[-FULLEST_ROWS:]
    names = (*roles.parts(roles.outcome), *roles.parts(roles.trials), *roles.features)
    spellings = zip(*(spell_all(batch.columns[name].take(rows)) for name in names), strict=True)
    return [
        FullRow((float(sizes[0][row]), float(sizes[1][row])), dict(zip(names, own, strict=True)))
        for row, own in zip(rows, spellings, strict=True)
    ]


def _fullness(row: FullRow) -> tuple[object, ...]:
    return *row.size, *row.spellings.values()


def numbered(spellings: Sequence[str], absent: Collection[str]) -> tuple[list[str], Codes]:
    """Return the keys of some labels, and each one's place among them. The first is BLANK."""
    keys = {spelling: key(spelling) for spelling in dict.fromkeys(spellings)}
    labels = ["", *sorted(set(keys.values()) - {"", *absent})]
    places = {label: place for place, label in enumerate(labels)}
    return labels, np.array([places.get(keys[one], BLANK) for one in spellings], np.int64)


def values_by_place(
    crosstab: Crosstab, name: str, roles: Roles
) -> tuple[list[str], Codes, Codes, Floats]:
    """Return the locations' keys, then each (location, value) that occurs, with its rows."""
    location_spellings, value_spellings = zip(*crosstab, strict=True)
    locations, location = numbered(location_spellings, roles.markers.of(roles.location))
    values, value = numbered(value_spellings, absent_in(name, roles))
    pairs, which = np.unique(location * len(values) + value, return_inverse=True)
    location, value = np.divmod(pairs, len(values))
    count = np.bincount(which, list(crosstab.values())).astype(float)
    # A blank says nothing against a name. But beside a lone value, it is the other half of a flag.
    counts = (location != BLANK) & ((value != BLANK) | (len(values) <= 2))
    return locations, location[counts], value[counts], count[counts]


def absent_in(name: str, roles: Roles) -> set[str]:
    return {*USUAL_MARKERS - {"none"}, *roles.markers.of(name)}


class PlaceValues(NamedTuple):
    """How a column's values lie over the locations."""

    whole: NDArray[np.intp]  # for each value, the sizeable locations that have it alone
    split: tuple[str, ...]  # the keys of the locations that have several

    @classmethod
    def of(cls, crosstab: Crosstab, name: str, roles: Roles) -> Self:
        locations, location, value, count = values_by_place(crosstab, name, roles)
        values_held = np.bincount(location, minlength=len(locations))
        is_whole = (values_held[location] == 1) & (count >= SIZEABLE)
        split = tuple(locations[one] for one in np.flatnonzero(values_held > 1))
        return cls(np.bincount(value[is_whole]), split)
