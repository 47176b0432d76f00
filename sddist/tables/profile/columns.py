"""The first pass: what each column holds. Profiles add, and their sum is the same in any order."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.notices.quoting import quoted
from sddist.spec.reading import DATE_ORDERS
from sddist.tables import limits
from sddist.tables.parsing.cells import Cells, is_moment, is_number, is_varied, spell, spell_all
from sddist.tables.parsing.dates import SHORT_YEAR, parse_dates
from sddist.tables.parsing.numbers import (
    MARKS,
    UNIT,
    floats,
    has_units,
    parse_numbers,
    without_markers,
)
from sddist.tables.parsing.quantities import present
from sddist.tables.study.crossing import combinations
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import Selection

Key = TypeVar("Key")
STRAYS = 6


class Example(NamedTuple):
    value: str
    file: str

    def cite(self, column: str) -> str:
        return f"{self.file}: column {column!r} has {quoted([self.value])}"


@dataclass
class ColumnProfile:
    """Counts of rows, and an example of each thing that may need a decision or a message.

    Examples are kept under: "any"; "text", which is no number or date; "number"; "date";
    "not X", which refutes the decimal mark or date order X; "either number" and "either date",
    which the marks or orders read differently; "unit X"; "no unit"; "short year"; "leading zero";
    "fraction"; "negative" and "infinite".
    """

    spellings: Counter[str] | None = field(default_factory=Counter)  # None if too many to count
    files: dict[str, str] = field(default_factory=dict)  # where each of a few spellings is found
    examples: dict[str, Example] = field(default_factory=dict)
    strays: set[str] = field(default_factory=set)  # all the "text" values, if they are few
    numbers: int = 0
    dates: int = 0
    texts: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0
    has_repeats: bool = False  # within some batch, where there are too many spellings to count

    @property
    def repeats(self) -> bool:
        counts = (rows for spelling, rows in (self.spellings or {}).items() if spelling)
        return self.has_repeats or max(counts, default=0) > 1

    def add(self, other: "ColumnProfile", most: int) -> None:
        if self.spellings is not None and other.spellings is not None:
            self.spellings.update(other.spellings)
        if other.spellings is None or len(self.spellings or ()) > most:
            self.spellings = None
        self.files = _least(self.files, other.files) if self.spellings else {}
        self.examples = _least(self.examples, other.examples)
        self.strays = set(sorted(self.strays | other.strays)[: STRAYS + 1])
        self.numbers += other.numbers
        self.dates += other.dates
        self.texts += other.texts
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total += other.total
        self.has_repeats |= other.repeats


def _least(one: Mapping[str, Key], other: Mapping[str, Any]) -> dict[str, Key]:
    return {**one, **{name: min(one.get(name, item), item) for name, item in other.items()}}


@dataclass
class Profile:
    columns: dict[str, ColumnProfile]  # over the rows that the filters keep
    most: dict[str, int]  # spellings that are counted, where a role allows more than a feature
    strata: ColumnProfile = field(default_factory=ColumnProfile)  # over all rows
    names: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by (location, --label)
    stored_rows: int = 0
    rows: int = 0
    filtered: Counter[int] = field(default_factory=Counter)  # rows that each filter drops

    def add(self, other: "Profile") -> None:
        self.stored_rows += other.stored_rows
        self.rows += other.rows
        self.filtered.update(other.filtered)
        self.names.update(other.names)
        self.strata.add(other.strata, limits.LOCATION_SPELLINGS)
        for name, column in other.columns.items():
            most = self.most.get(name, limits.SPELLINGS)
            self.columns.setdefault(name, ColumnProfile()).add(column, most)


def add_profiles(*profiles: Profile) -> Profile:
    total = Profile({}, profiles[0].most)
    for one in profiles:
        total.add(one)
    return total


def profile(selections: Iterable[Selection], roles: Roles) -> Profile:
    places = (roles.location, *roles.crossed.get(roles.location, ()))
    labelled = [*places, roles.group, *roles.crossed.get(roles.group, ())]
    labelled += [] if roles.trials else [roles.outcome]
    columns = {
        name: ColumnProfile() for name in (*labelled, *roles.measured.values(), *roles.features)
    }
    total = Profile(columns, dict.fromkeys(places, limits.LOCATION_SPELLINGS))
    for selection in selections:
        batch = selection.kept
        found = Profile({}, total.most, stored_rows=selection.stored_rows, rows=len(batch))
        found.filtered.update(dict(enumerate(map(len, selection.dropped))))
        for name, so_far in columns.items():
            profiler = _Profiler(batch.file, roles.markers.of(name))
            if name in labelled:
                profiler.labels(
                    Cells.of(batch.columns[name]), total.most.get(name, limits.SPELLINGS)
                )
            else:
                profiler.feature(batch.columns[name], so_far.spellings is None)
            found.columns[name] = profiler.found
        outcome = found.columns[roles.outcome]
        outcome.files = dict.fromkeys(outcome.spellings or (), batch.file)
        if roles.strata:
            for some in (batch, *selection.dropped):
                profiler = _Profiler(batch.file, ())
                profiler.labels(Cells.of(some.columns[roles.strata]), limits.LOCATION_SPELLINGS)
                found.strata.add(profiler.found, limits.LOCATION_SPELLINGS)
        if roles.label:
            pairs, index = combinations([batch.columns[roles.location], batch.columns[roles.label]])
            found.names.update(dict(zip(pairs, np.bincount(index).tolist(), strict=True)))
        total.add(found)
        if any(columns[name].spellings is None for name in labelled):
            break  # past a limit, whatever the other rows hold
    return total


class _Profiler:
    """Looks at one column of one batch."""

    def __init__(self, file: str, markers: Collection[str]) -> None:
        self.file, self.markers, self.found = file, markers, ColumnProfile()

    def labels(self, cells: Cells, most: int) -> NDArray[np.int64]:
        counts = cells.counts()
        seen = np.flatnonzero(counts)
        spellings = spell_all(cells.values.take(seen[: most + 1]))
        self.note("any", max(spellings, default=""))
        rows = counts[seen[: most + 1]].tolist()
        tally = Counter(dict(zip(spellings, rows, strict=True)))
        if len(tally) < len(spellings):  # two stored values can share a spelling or a label
            tally.clear()
            for spelling, count in zip(spellings, rows, strict=True):
                tally[spelling] += count
        if empty := len(cells.index) - int(counts.sum()):
            tally[""] += empty
        self.found.has_repeats = any(n > 1 for text, n in zip(spellings, rows, strict=True) if text)
        self.found.spellings = tally if len(seen) <= most else None
        return counts

    def feature(self, column: pa.Array, was_varied: bool) -> None:
        if is_varied(column) or (was_varied and not pa.types.is_dictionary(column.type)):
            self.found.spellings = None
            self.note("any", max(spell_all(column[:10_000].drop_null()[:8]), default=""))
            first = column[: 2 * limits.SPELLINGS].drop_null()
            self.found.has_repeats = len(first.unique()) < len(first)
            values, counts = column, np.ones(len(column), np.int64)
        else:
            cells = Cells.of(column)
            counts = self.labels(cells, limits.SPELLINGS)
            values, counts = cells.values.filter(counts > 0), counts[counts > 0]
        if is_moment(values.type):
            self.found.dates = int(counts[_mask(values.is_valid())].sum())
            self.note_first("date", values, _mask(values.is_valid()))
        elif is_number(values.type):
            self.numbers(values, floats(values), counts)
        else:
            self.text(present(values, self.markers), counts)

    def numbers(
        self, source: pa.Array, values: NDArray[np.float64], counts: NDArray[np.int64]
    ) -> None:
        values = without_markers(values, self.markers)
        # An infinity does not count as a number, since INF may be a level among others.
        valid = np.abs(values) <= limits.MAGNITUDE
        if not valid.all():
            self.note_first("infinite", source, ~valid & ~np.isnan(values))
            source, values, counts = source.filter(valid), values[valid], counts[valid]
        if not len(values):
            return
        found = self.found
        found.numbers, found.low, found.high = int(counts.sum()), values.min(), values.max()
        self.note("number", spell(source[0].as_py()))
        self.note("no unit", spell(source[0].as_py()))
        if found.low < 0:
            self.note("negative", spell(source[values.argmin()].as_py()))
        for some in (values[:64], values):
            if self.note_first("fraction", source, some != np.rint(some)):
                return
        found.total = float((values * counts).sum())

    def text(self, text: pa.Array, counts: NDArray[np.int64]) -> None:
        valid = _mask(text.is_valid())
        if not valid.all():
            text, counts = text.filter(valid), counts[valid]
        if not len(text):
            return
        if any(
            pc.match_substring_regex(some, r"\d|(?i:inf)").true_count for some in (text[:8], text)
        ):
            unread = self.spelled_numbers(text, counts)
            text, counts = text.filter(unread), counts[unread]
            unread = self.spelled_dates(text, counts)
            text, counts = text.filter(unread), counts[unread]
        if len(text):
            self.found.texts = int(counts.sum())
            self.note("text", text[counts.argmax()].as_py())
            strays = text.unique()[: STRAYS + 1].to_pylist()
            self.found.strays = {stray[:200] for stray in strays}

    def spelled_numbers(self, text: pa.Array, counts: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Count the values that are numbers under either mark, and return which are not."""
        # Once the first values refute one mark, the rest need it only where the other fails.
        head = {mark: parse_numbers(text[:64], mark) for mark in MARKS}
        likely, other = sorted(MARKS, key=lambda mark: np.isnan(head[mark]).sum())
        readings = {likely: parse_numbers(text, likely)}
        if (np.isnan(head[other]) & ~np.isnan(head[likely])).any():
            unread = np.isnan(readings[likely])
            readings[other] = np.full(len(text), np.nan)
            if unread.any():
                readings[other][unread] = parse_numbers(text.filter(unread), other)
            readings[other][:64] = head[other]
        else:
            readings[other] = parse_numbers(text, other)
        values = self.weigh("number", text, readings)
        self.numbers(text, values, counts)
        self.notation(text, ~np.isnan(without_markers(values, self.markers)))
        return np.isnan(values)

    def notation(self, text: pa.Array, is_number: NDArray[np.bool_]) -> None:
        """Note the leading zeros and the units, which the numbers' values do not show."""
        if "fraction" not in self.found.examples:
            padded = _mask(pc.match_substring_regex(text, r"^0\d"))
            self.note_first("leading zero", text, is_number & padded)
        if has_units(text):
            units = pc.extract_regex(text, f"(?P<unit>{UNIT})").flatten()[0]
            for unit in units.unique().drop_null().to_pylist():
                self.note_first(f"unit {unit}", text, is_number & _mask(pc.equal(units, unit)))
            self.found.examples.pop("no unit", None)
            self.note_first("no unit", text, is_number & _mask(units.is_null()))

    def spelled_dates(self, text: pa.Array, counts: NDArray[np.int64]) -> NDArray[np.bool_]:
        if not len(text):
            return np.zeros(0, bool)
        values = self.weigh(
            "date", text, {order: parse_dates(text, order) for order in DATE_ORDERS}
        )
        read = ~np.isnan(values)
        self.found.dates = int(counts[read].sum())
        self.note_first("date", text, read)
        self.note_first(
            "short year", text, read & _mask(pc.match_substring_regex(text, SHORT_YEAR))
        )
        return ~read

    def weigh(
        self, kind: str, text: pa.Array, readings: dict[str, NDArray[np.float64]]
    ) -> NDArray[np.float64]:
        """Note the evidence for and against each way to read the text, and return some reading."""
        stacked = np.array(list(readings.values()))
        low, high = np.fmin.reduce(stacked), np.fmax.reduce(stacked)
        for way, values in readings.items():
            self.note_first(f"not {way}", text, np.isnan(values) & ~np.isnan(low))
        self.note_first(f"either {kind}", text, low < high)
        return np.asarray(low)

    def note(self, what: str, value: str) -> None:
        if value:
            self.found.examples[what] = Example(value[:200], self.file)

    def note_first(self, what: str, values: pa.Array, where: NDArray[np.bool_]) -> bool:
        if found := bool(where.any()):
            self.note(what, spell(values[where.argmax()].as_py()))
        return found


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))
