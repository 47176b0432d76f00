"""Numbers as people spell them: either decimal mark, grouped thousands, a currency or per cent."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MARKS = (".", ",")
UNITS = "$€£¥₹%"
UNIT = f"[{UNITS}]"
_GAP = "[ '\u2019\u00a0\u202f]"


def floats(column: pa.Array) -> NDArray[np.float64]:
    """Return typed numbers, or plainly spelled ones, with NaN where there is none."""
    if pa.types.is_decimal(column.type):  # Arrow's own cast makes 0.35000000000000003 of 0.35
        column = column.cast(pa.string())
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(values)


def parse_numbers(text: pa.Array, mark: str) -> NDArray[np.float64]:
    """Return each value as read with this decimal mark, or NaN where it cannot be."""
    other = "," if mark == "." else "."
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        pointed = text if mark == "." else pc.replace_substring(text, ",", ".")
        with suppress(pa.ArrowInvalid):
            floats(pointed.slice(0, 64))  # a cast is slow to fail
            return floats(pointed)
    text = pc.replace_substring_regex(text, rf"^([-+]?){UNIT}{_GAP}?|{_GAP}?{UNIT}$", r"\1")
    text = pc.replace_substring(text, "\u2212", "-")
    comma, point = f"(?:{re.escape(other)}|{_GAP})", re.escape(mark)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{comma}\d{{3}})+|[1-9]\d?(?:{comma}\d\d)+{comma}\d{{3}})"
    number = rf"(?i)^[-+]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    return floats(pc.replace_substring(pc.replace_substring_regex(text, comma, ""), mark, "."))


def has_units(text: pa.Array) -> bool:
    """Rule units out by a search of the raw bytes, which is far faster than one of each value."""
    raw = text.buffers()[2].to_pybytes()
    return any(unit.encode() in raw for unit in (UNITS if not raw.isascii() else "$%"))


def without_markers(values: NDArray[np.float64], markers: Iterable[str]) -> NDArray[np.float64]:
    """Blank the numbers that stand for a missing value, such as -99, however they are spelled."""
    for marker in markers:
        with suppress(ValueError):
            values = np.where(values == float(marker.replace(",", ".")), np.nan, values)
    return values
