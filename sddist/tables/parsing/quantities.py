"""A column of numbers or dates, typed or spelled, as floats."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.tables.parsing.cells import Distinct, is_moment, is_number, is_varied
from sddist.tables.parsing.dates import days, parse_dates, without_days
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.parsing.measures import TIME_OF_DAY, parse_hours, split_units
from sddist.tables.parsing.numbers import floats, parse_numbers, without_markers


@dataclass(frozen=True)
class Quantity:
    """How the text of a numeric column is to be read."""

    decimal: str = "."
    date_order: str | None = None
    unit_word: str | None = None
    codes: dict[str, str] = field(default_factory=dict)  # the number behind each value label

    def parse(self, text: pa.Array) -> NDArray[np.float64]:
        if self.date_order:
            return parse_dates(text, self.date_order)
        if self.unit_word == TIME_OF_DAY:
            return parse_hours(text)
        if self.unit_word:
            number, unit = split_units(text)
            text = pc.if_else(pc.equal(unit, self.unit_word).fill_null(False), number, text)
        return parse_numbers(text, self.decimal)

    def read(
        self, column: pa.Array, markers: Collection[str]
    ) -> tuple[NDArray[np.float64], str | None]:
        """Return the column with NaN where it is missing, and a value that could not be read."""
        if is_moment(column.type):
            return without_days(days(column), markers), None
        if is_number(column.type):
            return without_markers(floats(column), markers), None
        distinct = Distinct.unmerged(column) if is_varied(column) else Distinct.of(column)
        text = present(distinct.values, markers, self.codes)
        values = self.parse(text)
        unread = text.filter(np.isnan(values) & (distinct.counts() > 0)).drop_null()
        first_unread = unread[0].as_py() if len(unread) else None
        without_missing = without_days if self.date_order else without_markers
        values = np.append(without_missing(values, markers), np.nan)  # the last is an empty cell's
        return values[distinct.index], first_unread


def present(text: pa.Array, markers: Collection[str], codes: Mapping[str, str]) -> pa.Array:
    """Trim the text of a numeric column, put codes for labels, and blank what marks a gap."""
    text = pc.utf8_trim_whitespace(text)
    if codes := {label: code for label, code in codes.items() if key(label) not in markers}:
        place = pc.index_in(text, pa.array(codes.keys(), text.type))
        text = pc.coalesce(pa.array(codes.values(), text.type).take(place), text)
    known = pa.array([*USUAL_MARKERS, *markers], text.type)
    lower = pc.ascii_lower if all(map(str.isascii, markers)) else pc.utf8_lower
    # Most numbers are longer than any marker, and need not be looked up.
    short = text.filter(pc.less_equal(pc.binary_length(text), pc.max(pc.binary_length(known))))
    if not pc.is_in(lower(short), known).true_count:
        return text
    return pc.if_else(pc.is_in(lower(text), known), None, text)
