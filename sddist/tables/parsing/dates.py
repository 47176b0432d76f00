"""Dates as people spell them, as days since 1970. A time is what the clock showed, in any zone."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.errors import InputError

SHORT_YEAR = r"^(?:\d\d?[-/. ]+\w+[-/. ]+|\d\d?[A-Za-z]{3})\d\d(?: |$)"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ISO = r"^\d{4}-\d\d-\d\d"
_ZONED = (
    r"(?i)((?:\d:\d\d|T\d{4})[\d:.]*(?: ?[ap]m)?) ?"
    r"(?:Z|UTC|[a-z]{2,3}T)? ?(?:[-+]\d\d?(?::?\d\d)?)?(?:\[[\w/+-]+\])?$"
)
_DATE = (
    r"(?i)^(?P<date>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
    rf"|\d\d?[-/. ]*{_MONTH}[a-z]*[-/., ]*\d{{2,4}}|{_MONTH}[a-z]*\.? \d\d?,? \d{{4}})"
    r"(?:[ ,:T]+(?P<time>\d\d?:\d\d.*))?$"
)
_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y")
_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y", "%d %b %y", "%d%b%y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d", "%y %b %d"),
}
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999
# No zone's clock leaves the calendar between these, which Python could not follow.
_WELL_INSIDE = np.datetime64(FIRST_DAY + 1, "D"), np.datetime64(LAST_DAY - 1, "D")
_ENDLESS_TICKS = 2**63 - 1


def as_written(column: pa.Array) -> pa.Array:
    """Return typed dates or timestamps without a zone.

    One outside the calendar, as a database's "infinity" is, becomes missing.
    """
    is_outside = _is_outside_calendar(column)
    if is_outside.any():
        column = pc.if_else(is_outside, None, column)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return as_written(_on_the_clock(column))
    return column


def _on_the_clock(column: pa.Array) -> pa.Array:
    """Ask pandas: Arrow needs the system's zones, where Python falls back on the tzdata package."""
    zone = column.type.tz
    in_utc = column.cast(pa.timestamp(column.type.unit)).to_numpy(zero_copy_only=False)
    inside = in_utc.astype("M8[s]").clip(*_WELL_INSIDE)
    try:
        in_zone = pd.DatetimeIndex(inside, tz="UTC").tz_convert(zone)
    except (KeyError, ValueError):
        raise InputError(
            f"The time zone {zone!r} is not known. If it is a new one, run: pip install "
            "--upgrade tzdata. Otherwise save the column in another zone, or leave it out."
        ) from None
    offset = in_zone.tz_localize(None).to_numpy() - inside
    return pa.array(in_utc + offset, from_pandas=True)


def _is_outside_calendar(column: pa.Array) -> NDArray[np.bool_]:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int64()).fill_null(0).to_numpy()
    day = ticks // int(_TICKS_A_DAY[column.type.unit])
    is_endless = (ticks == _ENDLESS_TICKS) | (ticks <= -_ENDLESS_TICKS)  # in nanoseconds, 2262
    return np.asarray((day < FIRST_DAY) | (day > LAST_DAY) | is_endless)


def timestamps(day: NDArray[np.float64]) -> pa.Array:
    """Return days as timestamps. A float blurs the microseconds of a far date, not its hour."""
    is_missing = np.isnan(day)
    ticks = np.where(is_missing, 0, day) * _TICKS_A_DAY["us"]
    milliseconds = np.rint(ticks / 1000).astype(np.int64)
    is_blurred = np.abs(ticks - 1000 * milliseconds) <= 2 * np.spacing(np.abs(ticks))
    microseconds = np.where(is_blurred, 1000 * milliseconds, np.rint(ticks).astype(np.int64))
    return pa.array(microseconds, pa.timestamp("us"), mask=is_missing)


def days(column: pa.Array) -> NDArray[np.float64]:
    """Return typed dates or timestamps as days, with NaN where there is none."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return np.asarray(ticks / _TICKS_A_DAY[column.type.unit])


def spell_day(day: float) -> str:
    return str(np.datetime64(int(day // 1), "D"))


def may_hold_dates(text: pa.Array) -> bool:
    """A quick look at how the values begin, which rules out most columns of codes."""
    return bool(pc.match_substring_regex(text, rf"(?i)^(?:\d|{_MONTH})").true_count)


def parse_dates(text: pa.Array, order: str) -> NDArray[np.float64]:
    """Return each value as read with day, month and year in this order, or NaN."""
    text = pc.replace_substring_regex(text, _ZONED, r"\1")
    iso = pc.if_else(pc.match_substring_regex(text, _ISO), text, None)
    in_iso = _parse(iso, ("ISO8601",))
    date, time = pc.extract_regex(pc.if_else(np.isnan(in_iso), text, None), _DATE).flatten()
    date = pc.replace_substring_regex(date, "[-/., ]+", " ")
    timed = pc.not_equal(time, "")
    clock = _parse(pc.if_else(timed, time, None), _TIMES) % 1
    clock[~timed.fill_null(False).to_numpy(zero_copy_only=False)] = 0
    return np.where(np.isnan(in_iso), _parse(date, _CLEAR + _BY_ORDER[order]) + clock, in_iso)


def without_days(values: NDArray[np.float64], markers: Iterable[str]) -> NDArray[np.float64]:
    """Blank the days that mark a missing value, such as 1900-01-01, however they are spelled."""
    for marker in markers:
        if re.fullmatch(_ISO, marker):
            with suppress(ValueError):
                day = np.datetime64(marker, "D").astype(int)
                values = np.where(np.floor(values) == day, np.nan, values)
    return values


def _parse(text: pa.Array, formats: tuple[str, ...]) -> NDArray[np.float64]:
    """Read each value by the first format that fits it."""
    parsed = np.full(len(text), np.nan)
    for pattern in formats:
        unread = np.isnan(parsed) & text.is_valid().to_numpy(zero_copy_only=False)
        if not unread.any():
            break
        values = text.filter(unread).to_pandas()
        moments = pd.to_datetime(values, format=pattern, errors="coerce", utc=True)
        parsed[unread] = days(pa.array(moments))
    return parsed
