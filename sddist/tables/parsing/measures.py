"""Numbers that are written with a word, as "64 years", and times of day."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.tables.parsing.cells import Distinct
from sddist.tables.parsing.numbers import floats

TIME_OF_DAY = "time of day"

_WORDED = (
    r"^(?P<number>[-+\x{2212}]?[\d.,' ]*\d)[ \x{a0}]?"
    r"(?P<unit>[\pL°][\pL/]*(?:/m2|[²³])?\.?(?: \pL+)?)$"
)
_CLOCK = (
    r"(?i)^(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]?)\.?m?\.?$"
)


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the number and the unit of each value, or nulls. "Years" and "year" are one unit."""
    number, word = pc.extract_regex(text, _WORDED).flatten()
    distinct = Distinct.of(word)
    units = [re.sub(r"(?<=\w\w)s\b|\.", "", unit.lower()) for unit in distinct.values.to_pylist()]
    return number, pa.array([*units, None], pa.string()).take(distinct.index)


def parse_hours(text: pa.Array) -> NDArray[np.float64]:
    """Return each time of day, or duration such as 120:30, in hours; or NaN."""
    *digits, half = pc.extract_regex(text, _CLOCK).flatten()
    hour, minute, second = (floats(pc.utf8_lpad(part, 1, "0")) for part in digits)
    half = pc.ascii_lower(half).to_numpy(zero_copy_only=False)
    hour = np.select([half == "a", half == "p"], [hour % 12, hour % 12 + 12], hour)
    return np.asarray(hour + minute / 60 + second / 3600)
