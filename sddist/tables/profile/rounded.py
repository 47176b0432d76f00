"""Long codes that a spreadsheet has rounded, as 170993000617 becomes 1.70993E+11."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from sddist.tables.parsing.cells import Distinct, is_text

_SCIENTIFIC = r"^\s*\d(?:[.,](?P<decimals>\d+))?[eE]\+(?P<power>\d{1,3})\s*$"
LONG_POWER = 11  # spreadsheets write numbers of twelve digits and more in this way


@dataclass(frozen=True)
class RoundedCodes:
    """The rows of a column whose code is in scientific notation, with fewer digits than it had."""

    all_rows: int = 0
    rows: int = 0
    long_rows: int = 0
    example: str = ""

    @classmethod
    def of(cls, column: pa.Array) -> Self:
        values = column.dictionary if pa.types.is_dictionary(column.type) else column
        if not is_text(values.type) or not pc.match_substring(values, "+").true_count:
            return cls(len(column))
        codes = Distinct.of(column)
        rows = long_rows = 0
        example = ""
        is_scientific = pc.match_substring_regex(codes.values, _SCIENTIFIC).fill_null(False)
        scientific = codes.values.filter(is_scientific)
        counts = codes.counts()[is_scientific.to_numpy(zero_copy_only=False)].tolist()
        parts = pc.extract_regex(scientific, _SCIENTIFIC).to_pylist()
        for code, part, count in zip(scientific.to_pylist(), parts, counts, strict=True):
            power, decimals = int(part["power"]), len(part["decimals"])
            if count and decimals < power:
                rows += count
                long_rows += count * (power >= LONG_POWER and decimals > 0)
                example = max(example, code)
        return cls(len(column), rows, long_rows, example)

    def __add__(self, other: "RoundedCodes") -> "RoundedCodes":
        return RoundedCodes(
            self.all_rows + other.all_rows,
            self.rows + other.rows,
            self.long_rows + other.long_rows,
            max(self.example, other.example),
        )

    @property
    def have_lost_digits(self) -> bool:
        """R writes 100000 as 1e+05 and loses nothing, but does so only to a few round codes."""
        return self.long_rows > 0 or 2 * self.rows > self.all_rows
