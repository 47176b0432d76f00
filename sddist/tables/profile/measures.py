"""The roles that numbers play: what an amount, a weight, a time, a count or a period can be."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.notices.quoting import na_option, option, quoted
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import STRAYS, ColumnProfile, Example
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.remedies import sql_name
from sddist.tables.study.roles import Roles

WHOLE_ROLES = ("count", "trials", "outcome")  # of the roles that numbers play
Marks = tuple[str, str]  # the decimal marks of the events and of the trials

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DIGITS = r"regexp_replace({0}::text, '\D', '', 'g')::bigint"
_YEAR_IN_TEXT = r"try_cast(regexp_extract({0}::text, '(19|20)\d\d') as int)"
_MONTHS = f"{_DIGITS} // 100 * 12 + {_DIGITS} % 100"
# For each kind of code: how all its values are spelled, their unit, and the SQL that counts them.
_CODES = (
    (rf"{_YEAR}[-/_Mm]?{_MONTH}", "months", _MONTHS),
    (rf"{_YEAR}(?:[-/_ ]?[Qq])?[1-4]", "quarters", f"{_DIGITS} // 10 * 4 + {_DIGITS} % 10"),
    (rf"{_YEAR}(?:\d\d|{_YEAR}|{_MONTH}[0-3]\d(?:\d\d){{0,3}})", "years", _YEAR_IN_TEXT),
    # As a number, October's 2021.10 is 2021.1.
    (rf"{_YEAR}[.,](?:{_MONTH}|1)", "months", "(floor({0}) * 12 + {0} % 1 * 100)::int"),
    (rf"{_YEAR}[.,][1-4]", "quarters", "(floor({0}) * 4 + {0} % 1 * 10)::int"),
)
# Dates that are stored as a count: the range of those since about 1970, and the SQL of their year.
_SERIALS = (
    (25_569, 60_000, "year(date '1899-12-30' + floor({0})::int)"),  # a spreadsheet's days
    (1e8, 4e9, "year(date '1970-01-01' + floor({0} / 86400)::int)"),  # seconds
    (1e11, 4e12, "year(date '1970-01-01' + floor({0} / 86400000)::int)"),  # milliseconds
)
LONGEST_STEP = 10  # between the years of a study


def check_measure(role: str, name: str, column: ColumnProfile) -> None:
    """Refuse a date, or a count that is too large to add up."""
    what = _called(role)
    if column.dates:
        advice = " --derive can subtract one date from another." * (role in ("time", "amount"))
        raise InputError(f"{column.examples['date'].cite(name)}, but {what} is a number.{advice}")
    if role in WHOLE_ROLES and column.high > limits.COUNT:
        raise InputError(
            f"Column {name!r} has {column.high:g}, but {what} is at most {limits.COUNT:g}."
        )


def refuse_negatives(role: str, name: str, column: ColumnProfile) -> None:
    if not column.negative_rows:
        return
    named = sql_name(name)
    if len(column.negatives) <= STRAYS:
        remedy = " ".join(na_option(name, spell(value)) for value in sorted(column.negatives))
    else:
        remedy = option("--derive", f"{name}=case when {named} >= 0 then {named} end")
    message = (
        f"{column.examples['negative'].cite(name)}, but {_called(role)} cannot be negative, as it "
        f"is in {_rows(column.negative_rows)}. If that marks a missing value, add {remedy}."
    )
    if role == "amount":
        message += (
            " If these are real losses, a ratio of means has no meaning: compare the gains and the "
            "losses as two amounts, or derive a yes-or-no --outcome, such as having a loss."
        )
    raise InputError(message)


def check_amount(name: str, column: ColumnProfile) -> None:
    """Refuse an amount that is a yes or a no, or that never varies."""
    words = set(map(key, column.strays)) - USUAL_MARKERS
    is_flag = (column.low, column.high) == (0, 1) and "fraction" not in column.examples
    if is_flag or (len(words) == 2 and not column.numbers):
        values = quoted(["0", "1"] if is_flag else sorted(column.strays))
        raise InputError(
            f"Column {name!r} has only {values}, so it is a yes or a no. Give "
            f"{option('--outcome', name)} in place of --amount."
        )
    if column.low == column.high and not column.texts:
        raise InputError(f"Column {name!r} is always {spell(column.low)}. Check --amount.")


@dataclass(frozen=True)
class Excess:
    """The rows with more events than trials, under each choice of their decimal marks."""

    rows: Counter[Marks] = field(default_factory=Counter)
    examples: dict[Marks, tuple[float, float, str]] = field(default_factory=dict)  # and the file

    @classmethod
    def of(cls, batch: RowBatch, events: str, trials: str, roles: Roles) -> Self:
        read = {
            (name, mark): Quantity(mark).read(batch.columns[name], roles.markers.of(name))[0]
            for name, mark in product((events, trials), MARKS)
        }
        excess = cls()
        for marks in product(MARKS, MARKS):
            some, of = read[events, marks[0]], read[trials, marks[1]]
            is_excess = some > of
            # Negative numbers and fractions have refusals of their own.
            is_excess[is_excess] = (of[is_excess] >= 0) & (of[is_excess] % 1 == 0)
            if is_excess.any():
                worst = max(zip(some[is_excess].tolist(), of[is_excess].tolist(), strict=True))
                excess.rows[marks] = int(is_excess.sum())
                excess.examples[marks] = (*worst, batch.file)
        return excess

    def __add__(self, other: "Excess") -> "Excess":
        examples = sorted([*self.examples.items(), *other.examples.items()])
        return Excess(self.rows + other.rows, dict(examples))

    def refuse(
        self, events: str, trials: str, quantities: Mapping[str, Quantity], roles: Roles
    ) -> None:
        one, other = (quantities.get(name, Quantity()).decimal for name in (events, trials))
        if not (rows := self.rows[one, other]):
            return
        some, of, file = self.examples[one, other]
        fits = f"{sql_name(events)} <= {sql_name(trials)}"
        remedy = option("--where", f"coalesce({fits}, true)")
        if roles.column_groups:  # a filter would drop the other groups' counts too
            remedy = option("--derive", f"{events}=case when {fits} then {sql_name(events)} end")
        raise InputError(
            f"{file}: column {events!r} has {spell(some)} events where {trials!r} has "
            f"{spell(of)} trials. A trial has one event at most, and there are more in "
            f"{_rows(rows)}. Check the two columns, or leave those out with {remedy}."
        )


def not_whole(role: str, name: str, example: Example) -> InputError:
    """Refuse a count. Only the second pass can tell: 2,801 is whole under one decimal mark."""
    advice = " Sampling weights go in --weight." if role == "count" else ""
    return InputError(
        f"{example.cite(name)}, but {_called(role)} is a whole number. If that mark sets off "
        f"thousands, name the other with --decimal.{advice}"
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count > 1)}"


def _called(role: str) -> str:
    return {"outcome": "a number of events", "amount": "an --amount"}.get(role, f"a --{role}")


def decide_period(name: str, column: ColumnProfile, roles: Roles, notation: Notation) -> Quantity:
    """Read the period as a number, or as a date that counts as its calendar year.

    A trend is a change for each unit of the period, so codes such as 202312 will not do: the step
    from December to January would be 89. Nor will dates that are stored as days or seconds.
    """
    absent = {*USUAL_MARKERS, *roles.markers.of(name)}
    spellings = column.spellings or [column.examples["any"].value]
    values = sorted(set(map(key, spellings)) - absent)
    if not column.dates and (recoding := _recoding(values, column)):
        unit, sql = recoding
        example = column.examples.get("text") or Example(values[0], column.examples["any"].file)
        derive = option("--derive", f"{name}={sql.format(sql_name(name))}")
        raise InputError(
            f"{example.cite(name)}, but a --period is a date, or a number that goes up by one "
            f"for each year, quarter or other period. To count in {unit}, add {derive}."
        )
    return notation.quantity(name, column, roles, "period")


def periods_of(values: NDArray[np.float64], quantity: Quantity) -> NDArray[np.float64]:
    """Return the period that each known value of its column stands for."""
    if not quantity.date_order:
        return values
    dates = np.floor(values).astype(np.int64).astype("datetime64[D]")
    return 1970 + dates.astype("datetime64[Y]").astype(np.int64).astype(np.float64)


def _recoding(values: Collection[str], column: ColumnProfile) -> tuple[str, str] | None:
    """Return the unit of these codes and the SQL that counts it, or None if they are no codes."""
    if not values:
        return None
    if all(map(_spans_two_years, values)):
        return "years", _YEAR_IN_TEXT
    for pattern, unit, sql in _CODES:
        if all(re.fullmatch(pattern, value) for value in values):
            return unit, sql
    for least, most, sql in _SERIALS:
        if least <= column.low <= column.high <= most:
            return "years", sql
    if turn := _turn_of_the_century(values):
        year = "try_cast({0} as int)"
        return "years", f"{year} + case when {year} >= {turn} then 1900 else 2000 end"
    worded = (value for value in values if not re.fullmatch(r"[\d.,]+", value))
    if column.texts and any(re.search(_YEAR, value) for value in worded):
        return "years", _YEAR_IN_TEXT
    return None


def _turn_of_the_century(values: Collection[str]) -> int | None:
    """Return a number between the two ends of years such as 98, 99, 00, 01, if these are such."""
    if not all(re.fullmatch(r"\d\d?", value) for value in values):
        return None
    years = np.unique(list(map(int, values)))
    steps = np.diff(years, append=years[0] + 100)  # around the century
    last = int(steps.argmax())  # the latest year comes before the longest step
    later = years[last + 1 :].tolist()
    is_code = later == [99] and years[0] > 0  # for an unknown wave, beside 1, 2 and 3
    if not later or is_code or np.delete(steps, last).max() > LONGEST_STEP:
        return None
    return int(years[last] + later[0]) // 2 if steps[last] > 2 * LONGEST_STEP else None


def _spans_two_years(value: str) -> bool:
    """Tell 2009_10, a school year or a survey's cycle, from October 2009."""
    years = re.fullmatch(rf"({_YEAR})\D?(\d\d)", value)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))
