"""Tables as CSV, in which a user's text stays text."""

import io
import re
from typing import Any

import pandas as pd
import pyarrow as pa

# What a spreadsheet would run. A plain signed number, such as the code -1, is harmless.
FORMULA = re.compile(r"\s*(?![+-][0-9]+(\.[0-9]+)?\Z)[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r\n]")
CSV_ROWS_AT_ONCE = 20_000  # as text, a row takes eight times the memory


def inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def csv_bytes(frame: pd.DataFrame) -> bytes:
    sink = io.BytesIO()
    for first in range(0, max(len(frame), 1), CSV_ROWS_AT_ONCE):
        rows = frame.iloc[first : first + CSV_ROWS_AT_ONCE]
        cells = pd.DataFrame({name: _cells(column) for name, column in rows.items()})
        # With any other line ending, a carriage return within a name would go unquoted.
        cells.to_csv(sink, header=not first, index=False, lineterminator="\r\n")
    return sink.getvalue()


def _cells(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind == "f":  # Arrow spells floats as exactly as pandas, and far faster
        spelled = pa.array(column).cast(pa.string())
        return pd.Series(spelled.to_numpy(zero_copy_only=False), column.index, object)
    if column.dtype.kind == "O":
        return column.map({text: inert(text) for text in column.dropna().unique()})
    return column
