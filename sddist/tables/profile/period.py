"""How the period is read: as a number, or as a date that counts as its calendar year.

A trend is a change for each unit of the period, so codes such as 202312 will not do: the step from
December to January would be 89.
"""

import re
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.notices.quoting import option
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import ColumnProfile, Example
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.remedies import sql_name
from sddist.tables.study.roles import Roles

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DIGITS = r"regexp_replace({0}::text, '\D', '', 'g')::bigint"
_YEAR_IN_TEXT = r"try_cast(regexp_extract({0}::text, '(19|20)\d\d') as int)"
_MONTHS = f"{_DIGITS} // 100 * 12 + {_DIGITS} % 100"
# For each kind of code: how all its values are spelled, their unit, and the SQL that counts them.
_CODES = (
    (rf"{_YEAR}[-/_Mm]?{_MONTH}", "months", _MONTHS),
    (rf"{_YEAR}(?:[-/_ ]?[Qq])?[1-4]", "quarters", f"{_DIGITS} // 10 * 4 + {_DIGITS} % 10"),
    (rf"{_YEAR}(?:\d\d|{_YEAR}|{_MONTH}[0-3]\d)", "years", _YEAR_IN_TEXT),
)


def decide_period(name: str, column: ColumnProfile, roles: Roles, notation: Notation) -> Quantity:
    absent = {*USUAL_MARKERS, *roles.markers.of(name)}
    spellings = column.spellings or [column.examples["any"].value]
    values = sorted(set(map(key, spellings)) - absent)
    if not column.dates and (recoding := _recoding(values, is_text=bool(column.texts))):
        unit, sql = recoding
        example = column.examples.get("text") or Example(values[0], column.examples["any"].file)
        derive = option("--derive", f"{name}={sql.format(sql_name(name))}")
        raise InputError(
            f"{example.cite(name)}, but a --period is a date, or a number whose steps are equal "
            f"lengths of time. To count in {unit}, add {derive}."
        )
    return notation.quantity(name, column, roles, "period")


def periods_of(values: NDArray[np.float64], quantity: Quantity) -> NDArray[np.float64]:
    """Return the period that each known value of its column stands for."""
    if not quantity.date_order:
        return values
    dates = np.floor(values).astype(np.int64).astype("datetime64[D]")
    return 1970 + dates.astype("datetime64[Y]").astype(np.int64).astype(np.float64)


def _recoding(values: Collection[str], is_text: bool) -> tuple[str, str] | None:
    """Return the unit of these codes and the SQL that counts it, or None if they are no codes."""
    if not values:
        return None
    if all(map(_spans_two_years, values)):
        return "years", _YEAR_IN_TEXT
    for pattern, unit, sql in _CODES:
        if all(re.fullmatch(pattern, value) for value in values):
            return unit, sql
    worded = (value for value in values if not re.fullmatch(r"[\d.,]+", value))
    if is_text and any(re.search(_YEAR, value) for value in worded):
        return "years", _YEAR_IN_TEXT
    return None


def _spans_two_years(value: str) -> bool:
    """Tell 2009_10, a school year or a survey's cycle, from October 2009."""
    found = re.fullmatch(rf"({_YEAR})\D?(\d\d)", value)
    return bool(found and (int(found[1]) + 1) % 100 == int(found[2]))
