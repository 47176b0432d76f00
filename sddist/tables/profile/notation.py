"""How a column spells its numbers or dates: its decimal mark, order of dates and unit."""

import re
from dataclasses import dataclass
from typing import Self

from sddist.errors import InputError
from sddist.notices.quoting import na_option, option, quoted
from sddist.spec.reading import DATE_ORDERS, Reading
from sddist.tables import limits
from sddist.tables.parsing.measures import TIME_OF_DAY
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import STRAYS, ColumnProfile, Example
from sddist.tables.profile.remedies import Refusals
from sddist.tables.study.roles import Roles

# Words, a spreadsheet's error, or a date that cannot be.
_SAYS_NOTHING = re.compile(r"\D*|#\S+!|\d+[-/.]\d+[-/.]\d+")
_WITHHELD = re.compile(rf"{_SAYS_NOTHING.pattern}|(?i:<=?|≤|under|less than|fewer than) *\d+")


@dataclass(frozen=True)
class Notation:
    spec: Reading
    usual_mark: str | None  # the decimal mark that the table's other columns prove
    hints_decimal_comma: bool

    @classmethod
    def of(cls, columns: list[ColumnProfile], spec: Reading, hints_decimal_comma: bool) -> Self:
        """Take a mark as usual if numeric columns refute the other, and none refutes it."""
        numeric = [column for column in columns if _is_numbers(column)]
        marks = [m for m in MARKS if not any(f"not {m}" in column.examples for column in numeric)]
        return cls(spec, marks[0] if len(marks) == 1 else None, hints_decimal_comma)

    def quantity(self, name: str, column: ColumnProfile, roles: Roles, role: str) -> Quantity:
        """Return how to read a column that must be numbers or dates, or refuse it."""
        refusals = Refusals()
        with refusals.noted():
            _refuse_strays(name, column, role)
        with refusals.noted():
            refuse_infinite(name, column, role)
        with refusals.noted():
            _refuse_mixed_units(name, column, role)
        with refusals.noted():
            quantity = self.spelling(name, column, roles.value_labels.codes(name))
        refusals.raise_all()
        return quantity

    def spelling(self, name: str, column: ColumnProfile, codes: dict[str, str]) -> Quantity:
        if column.dates:
            return Quantity(date_order=self._date_order(name, column), codes=codes)
        word = next(iter(column.noted("word")), None)
        return Quantity(self._decimal_mark(name, column), unit_word=word, codes=codes)

    def _decimal_mark(self, name: str, column: ColumnProfile) -> str:
        examples, given = column.examples, self.spec.decimal
        possible = _unrefuted(name, column, MARKS, "--decimal")
        if given and given not in possible:
            raise InputError(
                f"{examples[f'not {given}'].cite(name)}, which is no number with --decimal "
                f"{given!r}. Use --decimal {possible[0]!r}, or mend the column."
            )
        doubtful = examples.get("either number")
        if len(possible) == 1 or given:
            return given or possible[0]
        if not doubtful:
            return self.usual_mark or "."
        # Outside a file of semicolons, a point is too common a decimal mark to be overruled.
        is_plain = "," not in doubtful.value and not self.hints_decimal_comma
        if is_plain and self.usual_mark != ",":
            return "."
        if self.usual_mark and not is_plain:
            return self.usual_mark
        raise InputError(
            f"{doubtful.cite(name)}, which is ambiguous: the mark may set off decimals or "
            "thousands. Name the decimal mark with --decimal '.' or --decimal ','."
        )

    def _date_order(self, name: str, column: ColumnProfile) -> str:
        examples, given = column.examples, self.spec.date_order
        possible = _unrefuted(name, column, DATE_ORDERS, "--date-order")
        doubtful = examples.get("either date")
        if given and given not in possible and doubtful:
            raise InputError(
                f"{examples[f'not {given}'].cite(name)}, which is no date with --date-order "
                f"{given}. Use --date-order {possible[0]}, or mend the column."
            )
        if not given and len(possible) > 1 and doubtful:
            raise InputError(
                f"{doubtful.cite(name)}, which is an ambiguous date. Give the order of day, month "
                f"and year with {' or '.join(f'--date-order {order}' for order in possible)}."
            )
        # Of orders that agree, ymd guesses least about the dates of rows to predict for.
        return given if given in possible else possible[-1]


def is_uniform(column: ColumnProfile) -> bool:
    """Tell whether every value is a number, or every value a date, in one notation and unit."""
    refuted = column.noted("not").keys()
    is_readable = not any(refuted >= set(ways) for ways in (MARKS, DATE_ORDERS))
    is_mixed = column.texts or (column.numbers and column.dates) or len(_units(column)) > 1
    return is_readable and not is_mixed


def _is_numbers(column: ColumnProfile) -> bool:
    """Tell whether a column's only text, if any, is a few words that stand for no value."""
    return len(column.strays) <= STRAYS and all(map(_SAYS_NOTHING.fullmatch, column.strays))


def _way_out(name: str, column: ColumnProfile, role: str) -> str:
    """Say what else can be done with a column that cannot be read as numbers."""
    ways = []
    if role in ("feature", "peer") and _fits_as_levels(column):
        ways.append(f"take its values as levels with {option('--categorical', name)}")
    if role == "feature":
        ways.append(f"leave it out with {option('--exclude', name)}")
    return ", or ".join(ways) or f"name another column as the {role}"


def _fits_as_levels(column: ColumnProfile) -> bool:
    """Tell whether a model could take a term for each value, and leave room for other features."""
    return column.spellings is not None and len(column.spellings) <= limits.TERMS // 2


def _refuse_mixed_units(name: str, column: ColumnProfile, role: str) -> None:
    if len(units := _units(column)) > 1:
        raise InputError(
            f"{units[0].cite(name)} and also {quoted([units[1].value])}, in another unit. "
            f"Convert them to one unit with --derive, or {_way_out(name, column, role)}."
        )


def _units(column: ColumnProfile) -> list[Example]:
    units = column.noted("unit") | column.noted("word")
    # A bare 64 is in years too. But is 0.5 a half, or half a per cent? Is 930 half past nine?
    if units.keys() & {"%", TIME_OF_DAY} and "no unit" in column.examples:
        units[""] = column.examples["no unit"]
    return sorted(units.values())


def _unrefuted(name: str, column: ColumnProfile, ways: tuple[str, ...], flag: str) -> list[str]:
    """Return the ways of reading that fit every value of the column."""
    if possible := [way for way in ways if f"not {way}" not in column.examples]:
        return possible
    one, other = (column.examples[f"not {way}"] for way in ways[:2])
    raise InputError(
        f"{one.cite(name)} and also {quoted([other.value])}, and no one {flag} reads both. "
        "Spell them alike, in the file or with --derive."
    )


def refuse_infinite(name: str, column: ColumnProfile, role: str) -> None:
    if example := column.examples.get("infinite"):
        raise InputError(
            f"{example.cite(name)}, which is infinite or too large to use. If that marks a missing "
            f"value, add {na_option(name, example.value)}. Otherwise mend it"
            + (f", or leave it out with {option('--exclude', name)}." if role == "feature" else ".")
        )


def _refuse_strays(name: str, column: ColumnProfile, role: str) -> None:
    """Refuse text among numbers or dates. Text with a digit, such as 45-54, is data to keep."""
    examples = column.examples
    kind = "date" if column.dates > column.numbers else "number"
    stray = examples.get("text") or examples.get("number" if kind == "date" else "date")
    if not stray:
        return
    like = f" such as {quoted([examples[kind].value])}" if kind in examples else ""
    strays = sorted(column.strays) if 0 < len(column.strays) <= STRAYS else [stray.value]
    # In place of a count, <5 says that it was withheld.
    says_nothing = _WITHHELD if role in ("outcome", "trials", "count") else _SAYS_NOTHING
    wordy = [text for text in strays if says_nothing.fullmatch(text)]
    telling = [text for text in strays if text not in wordy]
    message = f"{stray.cite(name)} where {kind}s{like} are expected."
    if wordy:
        markers = " ".join(na_option(name, text) for text in wordy)
        message += f" If a value is missing where it says {quoted(wordy)}, add {markers}."
    recode = f" Recode {quoted(telling)}" if telling else " Otherwise recode it"
    raise InputError(f"{message}{recode} with --derive, or {_way_out(name, column, role)}.")
