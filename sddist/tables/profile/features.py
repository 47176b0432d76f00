"""Whether a feature is numbers, dates or levels: decided once, for the whole table."""

import re
from dataclasses import dataclass, field

from sddist.errors import InputError
from sddist.spec.reading import DATE_ORDERS, Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import USUAL_MARKERS, Labels, key, na_option, quoted
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import STRAYS, ColumnProfile

_NAMES_AN_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|uid|mrn|ssn|identifier)$)|[a-z](?:Id|ID)$")
_FEW = 20  # this many distinct values prove nothing about a column


@dataclass
class FeatureJudge:
    spec: Reading
    usual_mark: str | None  # the decimal mark that the table's other columns prove
    hints_decimal_comma: bool
    warnings: list[str] = field(default_factory=list)

    def features(
        self, columns: dict[str, ColumnProfile], coded: frozenset[str]
    ) -> dict[str, Quantity | Labels]:
        """Judge every column before refusing any, so that one more run can mend them all."""
        judged, faults = {}, []
        for name, column in columns.items():
            try:
                judged[name] = self.feature(name, column, name in coded)
            except InputError as fault:
                faults.append(str(fault))
        if faults:
            more = [f"And {len(faults) - 10} more columns."] if len(faults) > 10 else []
            raise InputError("\n".join(faults[:10] + more))
        return judged

    def feature(self, name: str, column: ColumnProfile, is_coded: bool) -> Quantity | Labels:
        measured = column.numbers + column.dates
        if not is_coded and (column.texts <= measured or self._has_many_numbers(column)):
            quantity = self.quantity(name, column, "--categorical or --exclude")
            self._check_numbering(name, column)
            return quantity
        markers = {"", *map(key, self.spec.na)} | (set() if column.texts else USUAL_MARKERS)
        labels = Labels.counted(column.spellings or {}, frozenset(markers))
        levels = len(labels.names)
        if column.spellings is None or levels > limits.LEVELS:
            raise too_many_levels(name, column)
        if not is_coded and levels > max(_FEW, sum(labels.counts) / 2):
            raise InputError(
                f"{column.examples['text'].cite(name)} and {levels - 1:,} other values in "
                f"{sum(labels.counts):,} rows, like an identifier or free text. Leave it out with "
                "--exclude, or name it in --categorical if these really are levels."
            )
        if not is_coded and column.numbers > column.texts / 10:
            both = quoted(column.examples[kind].value for kind in ("number", "text"))
            self.warnings.append(
                f"Feature {name!r} mixes numbers and text, such as {both}, and was read as "
                f"{levels} levels. If the text marks missing values, name it in --na."
            )
        return labels

    def quantity(self, name: str, column: ColumnProfile, way_out: str) -> Quantity:
        examples = column.examples
        kind, other = ("date", "number") if column.dates > column.numbers else ("number", "date")
        if stray := examples.get("text") or examples.get(other):
            like = f" such as {quoted([examples[kind].value])}" if kind in examples else ""
            strays = sorted(column.strays) if 0 < len(column.strays) <= STRAYS else [stray.value]
            raise InputError(
                f"{stray.cite(name)} where {kind}s{like} are expected. If such text marks a "
                f"missing value, add {' '.join(map(na_option, strays))}. Otherwise mend it, or "
                f"use {way_out}."
            )
        if kind == "date":
            return Quantity(date_order=self._date_order(name, column))
        refuse_infinite(name, column)
        units = sorted(example for what, example in examples.items() if what.startswith("unit"))
        if "unit %" in examples and "no unit" in examples:  # is 0.5 a half, or half a per cent?
            units.append(examples["no unit"])
        if len(units) > 1:
            raise InputError(
                f"{units[0].cite(name)} and also {quoted([units[1].value])}, in another unit. "
                f"Convert them to one unit, or use {way_out}."
            )
        return Quantity(decimal=self._decimal_mark(name, column))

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
        if "short year" in examples:
            self.warnings.append(
                f"Column {name!r} has years of two digits, which were read as 1969 to 2068. "
                "Write them in full if any is earlier."
            )
        # Of orders that agree, ymd guesses least about the dates of rows to predict for.
        return given if given in possible else possible[-1]

    def _has_many_numbers(self, column: ColumnProfile) -> bool:
        """Tell measurements that a marker such as "not done" outnumbers from real levels."""
        if column.spellings is None:
            return column.numbers + column.dates > max(limits.SPELLINGS, column.texts / 100)
        numbers = sum(bool(re.fullmatch(r"[-+\d., /:]+", text)) for text in column.spellings)
        is_measured = column.numbers + column.dates >= numbers
        return is_measured and numbers > max(_FEW, 0.8 * len(column.spellings))

    def _check_numbering(self, name: str, column: ColumnProfile) -> None:
        """Refuse whole numbers that only number the rows, unless they were asked for by name."""
        rows = column.numbers
        if "fraction" in column.examples or rows <= _FEW:
            return
        distinct = rows if column.spellings is None else len(column.spellings)
        span = column.high - column.low + 1
        middle = (column.low + column.high) / 2
        if column.spellings is None:  # too many to know that they differ, but the sum shows it
            counts_up = span == rows and abs(column.total - rows * middle) < 0.5
        else:
            counts_up = rows <= distinct and span <= 1.1 * rows
        is_named = bool(_NAMES_AN_IDENTIFIER.search(name)) and distinct > max(_FEW, rows / 10)
        if counts_up or is_named:
            if self.spec.features is None:
                raise InputError(
                    f"{column.examples['number'].cite(name)} and other whole numbers that look "
                    "like an identifier. Leave it out with --exclude, or name it in --features "
                    "if it is a measurement."
                )
            self.warnings.append(f"Feature {name!r} looks like an identifier.")
        elif "leading zero" in column.examples:
            self.warnings.append(
                f"Feature {name!r} was read as numbers, though some have leading zeros. If they "
                "are codes, name it in --categorical."
            )


def _unrefuted(name: str, column: ColumnProfile, ways: tuple[str, ...], option: str) -> list[str]:
    """Return the ways of reading that fit every value of the column."""
    if possible := [way for way in ways if f"not {way}" not in column.examples]:
        return possible
    one, other = (column.examples[f"not {way}"] for way in ways[:2])
    raise InputError(
        f"{one.cite(name)} and also {quoted([other.value])}, and no one {option} reads both. "
        "Spell them alike, or use --categorical or --exclude."
    )


def usual_mark(columns: list[ColumnProfile]) -> str | None:
    """Return the decimal mark, if numeric columns refute one and none refutes the other."""
    numeric = [column for column in columns if not column.texts]
    possible = [m for m in MARKS if not any(f"not {m}" in column.examples for column in numeric)]
    return possible[0] if len(possible) == 1 else None


def refuse_infinite(name: str, column: ColumnProfile) -> None:
    if example := column.examples.get("infinite"):
        raise InputError(
            f"{example.cite(name)}, which is infinite or too large to use. If that marks a missing "
            f"value, add {na_option(example.value)}. Otherwise mend it, or use --exclude."
        )


def too_many_levels(name: str, column: ColumnProfile) -> InputError:
    example = column.examples.get("text") or column.examples["any"]
    return InputError(
        f"{example.cite(name)} among its values, which are past the limit of {limits.LEVELS} "
        "levels, like an identifier or free text. Leave it out with --exclude, or merge its levels."
    )
