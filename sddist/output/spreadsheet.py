"""Tables as CSV, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

# What a spreadsheet would run. A plain signed number, such as the code -1, is harmless.
FORMULA = re.compile(r"\s*(?![+-][0-9]+(\.[0-9]+)?\Z)[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r\n]")
CSV_ROWS_AT_ONCE = 20_000  # as text, a row takes eight times the memory


def inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def csv_bytes(frame: pd.DataFrame) -> bytes:
    lines = [csv_text([map(inert, frame.columns)]).encode()]
    for first in range(0, len(frame), CSV_ROWS_AT_ONCE):
        rows = frame.iloc[first : first + CSV_ROWS_AT_ONCE]
        columns = [_cells(column) for _, column in rows.items()]
        lines.append(csv_text(zip(*columns, strict=True)).encode())
    return b"".join(lines)


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Lines end in CRLF. With any other ending, a carriage return in a name would go unquoted."""
    sink = io.StringIO()
    csv.writer(sink).writerows(rows)
    return sink.getvalue()


def _cells(column: "pd.Series[Any]") -> list[Any]:
    """Return a column's values, with None for a null."""
    if column.dtype.kind == "f":  # Arrow spells floats as exactly as Python, and far faster
        return list(pa.array(column).cast(pa.string()).to_numpy(zero_copy_only=False).tolist())
    if column.dtype.kind == "O":
        column = column.map({text: inert(text) for text in column.dropna().unique()})
    return column.astype(object).where(column.notna(), None).tolist()
