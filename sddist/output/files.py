"""A result's contents as the files of its folder, and back."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sddist.errors import InputError
from sddist.output import report
from sddist.output.contents import CSV_TABLES, TABLES, Contents, empty_table
from sddist.output.folder import RUN
from sddist.output.record import FORMAT_VERSION, Run
from sddist.output.suppression import suppress
from sddist.output.upgrade import upgraded_run, upgraded_table

# What a spreadsheet would run. A plain signed number, such as the code -1, is harmless.
FORMULA = re.compile(r"\s*(?![+-][0-9]+(\.[0-9]+)?\Z)[=+@\uff1d\uff0b\uff0d\uff20-]|[\t\r\n]")
CSV_ROWS_AT_ONCE = 20_000  # as text, a row takes eight times the memory


class Files(Mapping[str, bytes]):
    """Each is made when it is asked for, so that a writer holds only one at a time."""

    def __init__(self, makers: dict[str, Callable[[], bytes]]) -> None:
        self._makers = makers

    def __getitem__(self, name: str) -> bytes:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def render(
    contents: Contents, changes: pd.DataFrame | None = None, history: pd.DataFrame | None = None
) -> Files:
    shown = suppress(contents, changes, history)
    makers: dict[str, Callable[[], bytes]] = {
        **{f"{name}.parquet": partial(_parquet, getattr(contents, name)) for name in TABLES},
        **{f"{name}.csv": partial(_shown_csv, getattr(shown, name)) for name in CSV_TABLES},
        "report.html": lambda: report.page(contents, shown).encode(),
    }
    if shown.changes is not None:
        makers["changes.csv"] = partial(_csv, shown.changes)
    record = json.dumps({**contents.run, "files": sorted(makers)}, indent=2, allow_nan=False)
    return Files(makers | {RUN: record.encode})


def parse(files: Mapping[str, bytes]) -> Contents:
    run = parse_run(files[RUN])
    tables = {
        name: parse_table(name, files) if f"{name}.parquet" in run["files"] else empty_table(name)
        for name in TABLES
    }
    return Contents(**tables, run=run)


def parse_run(content: bytes) -> Run:
    stored = json.loads(content)
    if stored["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"This result has format {stored['format_version']}, and this sddist reads format "
            f"{FORMAT_VERSION}. Upgrade sddist."
        )
    return upgraded_run(stored)


def parse_table(name: str, files: Mapping[str, bytes]) -> pd.DataFrame:
    try:
        stored = pq.ParquetFile(pa.BufferReader(files[f"{name}.parquet"])).read().to_pandas()
    except (KeyError, OSError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The result's {name}.parquet is missing or damaged. Run the job again."
        ) from error
    return upgraded_table(name, stored)


def _shown_csv(frame: pd.DataFrame) -> bytes:
    return _csv(frame.drop(columns="hidden"))


def _csv(frame: pd.DataFrame) -> bytes:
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
    return _inert(column) if column.dtype.kind == "O" else column


def _inert(texts: "pd.Series[str]") -> "pd.Series[str]":
    formulas = list(filter(FORMULA.match, texts.dropna().unique().tolist()))
    return texts.mask(texts.isin(formulas), "'" + texts) if formulas else texts


def _parquet(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), sink)
    return bytes(sink.getvalue())
