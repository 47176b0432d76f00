"""A result's contents as the files of its folder, and back."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sddist.errors import InputError
from sddist.output import report
from sddist.output.contents import CSV_TABLES, TABLES, Contents, empty_table
from sddist.output.folder import RUN, SHARE
from sddist.output.record import FORMAT_VERSION, Run
from sddist.output.spreadsheet import csv_bytes
from sddist.output.suppression import Shown, suppress
from sddist.output.upgrade import upgraded_run, upgraded_table


class Files(Mapping[str, bytes]):
    """Each is made when it is asked for, so that a writer holds only one at a time."""

    def __init__(self, makers: dict[str, Callable[[], bytes]], shown: Shown) -> None:
        self._makers = makers
        self.shown = shown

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
    shareable: dict[str, Callable[[], bytes]] = {
        **{f"{name}.csv": partial(_shown_csv, getattr(shown, name)) for name in CSV_TABLES},
        "report.html": lambda: report.page(contents, shown).encode(),
    }
    if shown.changes is not None:
        shareable["changes.csv"] = partial(csv_bytes, shown.changes)
    exact = {f"{name}.parquet": partial(_parquet, getattr(contents, name)) for name in TABLES}
    shared = {name: cache(make) for name, make in shareable.items()} if shown.below else {}
    listing = {"files": sorted(exact | shareable), "share": sorted(shared)}
    record = json.dumps({**contents.run, **listing}, indent=2, allow_nan=False)
    copies = {f"{SHARE}/{name}": make for name, make in shared.items()}
    return Files(exact | shareable | shared | copies | {RUN: record.encode}, shown)


def parse(files: Mapping[str, bytes]) -> Contents:
    run = parse_run(files[RUN])
    return Contents(**{name: parse_table(name, run, files) for name in TABLES}, run=run)


def parse_run(content: bytes) -> Run:
    stored = json.loads(content)
    if stored["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"This result has format {stored['format_version']}, and this sddist reads format "
            f"{FORMAT_VERSION}. Upgrade sddist."
        )
    return upgraded_run(stored)


def parse_table(name: str, run: Run, files: Mapping[str, bytes]) -> pd.DataFrame:
    if f"{name}.parquet" not in run["files"]:
        return empty_table(name)
    try:
        stored = pq.ParquetFile(pa.BufferReader(files[f"{name}.parquet"])).read().to_pandas()
    except (KeyError, OSError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The result's {name}.parquet is missing or damaged. Run the job again."
        ) from error
    return upgraded_table(name, stored)


def _shown_csv(frame: pd.DataFrame) -> bytes:
    return csv_bytes(frame.drop(columns="hidden"))


def _parquet(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), sink)
    return bytes(sink.getvalue())
