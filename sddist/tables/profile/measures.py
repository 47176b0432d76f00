"""What an amount, a weight, a time or a count cannot be."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Self

from sddist.errors import InputError
from sddist.notices.quoting import na_option, option, quoted
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import STRAYS, ColumnProfile, Example
from sddist.tables.profile.remedies import sql_name
from sddist.tables.study.roles import Roles

WHOLE_ROLES = ("count", "trials", "outcome")  # of the roles that numbers play
Marks = tuple[str, str]  # the decimal marks of the events and of the trials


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
        found = cls()
        for marks in product(MARKS, MARKS):
            some, of = read[events, marks[0]], read[trials, marks[1]]
            is_excess = (some > of) & (of >= 0)  # a negative number has its own refusal
            if is_excess.any():
                worst = max(zip(some[is_excess].tolist(), of[is_excess].tolist(), strict=True))
                found.rows[marks] = int(is_excess.sum())
                found.examples[marks] = (*worst, batch.file)
        return found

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
