"""What one column holds, from a look at each batch. Profiles add, alike in any order."""

from collections import Counter
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.notices.quoting import quoted
from sddist.spec.reading import DATE_ORDERS
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import Distinct, is_moment, is_number, is_varied, spell, spell_all
from sddist.tables.parsing.dates import SHORT_YEAR, days, may_hold_dates, parse_dates
from sddist.tables.parsing.measures import TIME_OF_DAY, parse_hours, split_units
from sddist.tables.parsing.numbers import (
    MARKS,
    UNIT,
    floats,
    has_units,
    parse_numbers,
    without_markers,
)
from sddist.tables.parsing.quantities import present
from sddist.tables.study.roles import Roles

Key = TypeVar("Key")
STRAYS = 12
FEW = 20  # this many distinct values prove nothing about a column
UNIT_WORDS = 3  # with more, numbers followed by words are names, as in "12 Main"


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
    "fraction"; "time", within a date; "negative"; "infinite"; and "word X" for the unit X.
    """

    spellings: Counter[str] | None = field(default_factory=Counter)  # None if too many to count
    files: dict[str, str] = field(default_factory=dict)  # where each of a few spellings is found
    examples: dict[str, Example] = field(default_factory=dict)
    strays: set[str] = field(default_factory=set)  # all the "text" values, if they are few
    negatives: set[float] = field(default_factory=set)  # all of them, if they are few
    negative_rows: int = 0
    numbers: int = 0
    dates: int = 0
    texts: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0
    has_repeats: bool = False  # within some batch, where there are too many spellings to count
    # Values such as "64 years" are in none of the above, until `settled` takes one of two views.
    worded: "tuple[ColumnProfile, ColumnProfile] | None" = None  # as numbers, and as text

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
        self.negatives = set(sorted(self.negatives | other.negatives)[: STRAYS + 1])
        self.negative_rows += other.negative_rows
        self.numbers += other.numbers
        self.dates += other.dates
        self.texts += other.texts
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total += other.total
        self.has_repeats |= other.repeats
        if other.worded:
            self.worded = self.worded or (ColumnProfile(), ColumnProfile())
            for view, more in zip(self.worded, other.worded, strict=True):
                view.add(more, most)

    def noted(self, kind: str) -> dict[str, Example]:
        """Return the examples kept under "kind X", by X."""
        kinds = (what.partition(" ") for what in self.examples)
        return {x: self.examples[f"{kind} {x}"] for start, _, x in kinds if start == kind and x}

    def settled(self) -> "ColumnProfile":
        """Decide whether values such as "64 years" are measurements or levels."""
        if not self.worded:
            return self
        as_numbers, as_text = self.worded
        words, others = as_numbers.noted("word"), self.numbers + self.dates + self.texts
        if self.spellings is not None and len(self.spellings) <= FEW:
            are_measured = len(words) == 1 and not others
        else:  # a few units may be mixed up, but 12A and 12B are codes
            are_units = len(words) == 1 or (len(words) <= UNIT_WORDS and min(map(len, words)) > 1)
            are_measured = are_units and as_text.texts > others
        column = deepcopy(self)
        column.add(as_numbers if are_measured else as_text, limits.SPELLINGS)
        column.worded = None
        return column


def _least(one: Mapping[str, Key], other: Mapping[str, Any]) -> dict[str, Key]:
    return {**one, **{name: min(one.get(name, item), item) for name, item in other.items()}}


def profile_labels(batch: RowBatch, name: str, most: int) -> ColumnProfile:
    profiler = _Profiler(batch.file, ())
    profiler.labels(Distinct.of(batch.columns[name]), most)
    return profiler.profile


def profile_values(batch: RowBatch, name: str, roles: Roles, was_varied: bool) -> ColumnProfile:
    """Profile a column that may be numbers, dates or levels."""
    profiler = _Profiler(batch.file, roles.markers.of(name))
    profiler.values(batch.columns[name], was_varied, roles.value_labels.codes(name))
    return profiler.profile


class _Profiler:
    def __init__(self, file: str, markers: Collection[str]) -> None:
        self.file, self.markers, self.profile = file, markers, ColumnProfile()

    def labels(self, cells: Distinct, most: int) -> NDArray[np.int64]:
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
        self.profile.has_repeats = any(
            n > 1 for text, n in zip(spellings, rows, strict=True) if text
        )
        self.profile.spellings = tally if len(seen) <= most else None
        return counts

    def values(self, column: pa.Array, was_varied: bool, codes: Mapping[str, str]) -> None:
        if is_varied(column) or (was_varied and not pa.types.is_dictionary(column.type)):
            self.profile.spellings = None
            self.note("any", max(spell_all(column[:10_000].drop_null()[:8]), default=""))
            first = column[: 2 * limits.SPELLINGS].drop_null()
            self.profile.has_repeats = len(first.unique()) < len(first)
            values, counts = column, np.broadcast_to(np.int64(1), len(column))
        else:
            cells = Distinct.of(column)
            counts = self.labels(cells, limits.SPELLINGS)
            values, counts = cells.values.filter(counts > 0), counts[counts > 0]
        if is_moment(values.type):
            self.profile.dates = int(counts[_mask(values.is_valid())].sum())
            self.note_first("date", values, _mask(values.is_valid()))
            self.note_first("time", values, days(values) % 1 > 0)
        elif is_number(values.type):
            self.numbers(values, floats(values), counts)
        else:
            self.text(present(values, self.markers, codes), counts)

    def numbers(
        self, source: pa.Array, values: NDArray[np.float64], counts: NDArray[np.int64]
    ) -> None:
        values = without_markers(values, self.markers)
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        if not -limits.MAGNITUDE <= low <= high <= limits.MAGNITUDE:
            # An infinity does not count as a number, since INF may be a level among others.
            valid = np.abs(values) <= limits.MAGNITUDE
            self.note_first("infinite", source, ~valid & ~np.isnan(values))
            if not valid.any():
                return
            source, values, counts = source.filter(valid), values[valid], counts[valid]
            low, high = values.min(), values.max()
        profile = self.profile
        profile.numbers, profile.low, profile.high = int(counts.sum()), low, high
        self.note("number", spell(source[0].as_py()))
        self.note("no unit", spell(source[0].as_py()))
        if profile.low < 0:
            self.note("negative", spell(source[values.argmin()].as_py()))
            profile.negative_rows = int(counts.sum(where=values < 0))
            profile.negatives = _few_negatives(values)
        for some in (values[:64], values):
            if self.note_first("fraction", source, some != np.rint(some)):
                return
        profile.total = float((values * counts).sum())

    def text(self, text: pa.Array, counts: NDArray[np.int64]) -> None:
        valid = _mask(text.is_valid())
        if not valid.all():
            text, counts = text.filter(valid), counts[valid]
        if not len(text):
            return
        if any(
            pc.match_substring_regex(some, r"\d|(?i:inf)").true_count for some in (text[:8], text)
        ):
            for read in (self.spelled_numbers, self.spelled_dates, self.worded_numbers):
                if len(text):
                    unread = read(text, counts)
                    text, counts = text.filter(unread), counts[unread]
        self.strays(text, counts)

    def strays(self, text: pa.Array, counts: NDArray[np.int64]) -> None:
        if len(text):
            self.profile.texts = int(counts.sum())
            self.note("text", text[counts.argmax()].as_py())
            strays = text.unique()[: STRAYS + 1].to_pylist()
            self.profile.strays = {stray[:200] for stray in strays}

    def worded_numbers(self, text: pa.Array, counts: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Profile numbers with a unit word, and times of day, and return which are neither."""
        if not pc.match_substring_regex(text, r"^\W*\d").true_count:  # far cheaper to compile
            return np.ones(len(text), bool)
        as_numbers, as_text = (_Profiler(self.file, self.markers) for _ in range(2))
        hours, (number, unit) = parse_hours(text), split_units(text)
        read = _mask(number.is_valid()).copy()
        if read.any():
            read[read] = ~as_numbers.spelled_numbers(number.filter(read), counts[read])
            for word in unit.filter(read).unique()[: UNIT_WORDS + 1].to_pylist():
                as_numbers.note_first(f"word {word}", text, _mask(pc.equal(unit, word)))
        if as_numbers.note_first(f"word {TIME_OF_DAY}", text, ~np.isnan(hours)):
            as_numbers.numbers(text, hours, counts)
            as_numbers.note_first("fraction", text, ~np.isnan(hours))  # they number no rows
            read |= ~np.isnan(hours)
        if read.any():
            as_numbers.profile.examples.pop("no unit", None)
            as_text.strays(text.filter(read), counts[read])
            self.profile.worded = as_numbers.profile, as_text.profile
        return ~read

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
        if "fraction" not in self.profile.examples:
            padded = _mask(pc.match_substring_regex(text, r"^0\d"))
            self.note_first("leading zero", text, is_number & padded)
        if has_units(text):
            units = pc.extract_regex(text, f"(?P<unit>{UNIT})").flatten()[0]
            for unit in units.unique().drop_null().to_pylist():
                self.note_first(f"unit {unit}", text, is_number & _mask(pc.equal(units, unit)))
            self.profile.examples.pop("no unit", None)
            self.note_first("no unit", text, is_number & _mask(units.is_null()))

    def spelled_dates(self, text: pa.Array, counts: NDArray[np.int64]) -> NDArray[np.bool_]:
        if not may_hold_dates(text):
            return np.ones(len(text), bool)
        values = self.weigh(
            "date", text, {order: parse_dates(text, order) for order in DATE_ORDERS}
        )
        read = ~np.isnan(values)
        self.profile.dates = int(counts[read].sum())
        self.note_first("date", text, read)
        self.note_first("time", text, values % 1 > 0)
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
            self.profile.examples[what] = Example(value[:200], self.file)

    def note_first(self, what: str, values: pa.Array, where: NDArray[np.bool_]) -> bool:
        if is_seen := bool(where.any()):
            self.note(what, spell(values[where.argmax()].as_py()))
        return is_seen


def _few_negatives(values: NDArray[np.float64]) -> set[float]:
    """Return the negative values, or enough of them to show that they are many."""
    for some in (values[:1000], values):  # the first rows spare most columns a sort
        negatives = np.unique(some[some < 0])
        if len(negatives) > STRAYS:
            break
    return set(negatives[: STRAYS + 1].tolist())


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))
