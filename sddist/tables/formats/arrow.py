"""Parquet and Feather."""

from base64 import b64decode
from collections.abc import Iterator
from functools import cache, partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sddist.tables.files import File
from sddist.tables.formats.table import Columns, Stretch, Table, coded_in, columns_of
from sddist.tables.parsing.cells import is_text


class Parquet(Table):
    def __init__(self, file: File) -> None:
        with file.open_for_arrow() as raw:
            parquet = pq.ParquetFile(raw)
        schema, metadata = parquet.schema_arrow, parquet.metadata
        super().__init__(file.name, schema.names, _coded_in_parquet(parquet))
        self.file = file
        self.texts = {field.name for field in schema if is_text(field.type)}
        self.row_groups = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        names = [self.header[position] for position in positions]
        texts = [name for name in names if name in self.texts]
        runs: list[list[int]] = []
        sizes: list[int] = []
        for group, size in enumerate(self.row_groups):
            if not runs or (rows and self.file.can_seek and sizes[-1] + size > rows):
                runs.append([])
                sizes.append(0)
            runs[-1].append(group)
            sizes[-1] += size
        return [
            Stretch(size, partial(_read_parquet, self.file, names, texts, run))
            for run, size in zip(runs, sizes, strict=True)
        ]


def _coded_in_parquet(parquet: pq.ParquetFile) -> list[str]:
    """Name the categories. Those of numbers are stored as numbers, and only the notes tell."""
    schema = parquet.schema_arrow
    coded = coded_in(schema)
    if written := (parquet.metadata.metadata or {}).get(b"ARROW:schema"):
        coded += coded_in(pa.ipc.read_schema(pa.py_buffer(b64decode(written))))
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical":
            coded.append(column["name"])
    return [name for name in schema.names if name in coded]


@cache
def _learn_pandas_types() -> None:
    """Let Arrow know periods and intervals, which it would otherwise read as bare numbers.

    pandas registers both types when it first hands one to Arrow.
    """
    pa.array(pd.PeriodIndex([], freq="D").array)


def _read_parquet(
    file: File, names: list[str], texts: list[str], groups: list[int], rows: int
) -> Iterator[Columns]:
    _learn_pandas_types()
    with file.open_for_arrow() as raw:
        # A buffer, where Arrow would load whole column chunks, bounds a huge row group's memory.
        parquet = pq.ParquetFile(
            raw,
            read_dictionary=texts,
            buffer_size=1 << 18,
            pre_buffer=False,
            # Spark's INT96 times. In nanoseconds, those past 2262 or before 1677 wrap around.
            coerce_int96_timestamp_unit="us",
        )
        if sum(parquet.metadata.row_group(group).num_rows for group in groups) <= rows:
            # Arrow merges the row groups' dictionaries faster than their labels can be looked up.
            yield _checked(parquet.read_row_groups(groups, names, use_threads=False).select(names))
            return
        for batch in parquet.iter_batches(rows, groups, names, use_threads=False):
            yield _checked(pa.table(batch).select(names))


class Feather(Table):
    def __init__(self, file: File) -> None:
        with file.open_for_arrow() as raw:
            reader = pa.ipc.open_file(raw)
            self.batches = reader.num_record_batches
            self.batch_rows = max(reader.get_batch(0).num_rows, 1) if self.batches else 1
        super().__init__(file.name, reader.schema.names, coded_in(reader.schema))
        self.file = file

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        step = max(rows // self.batch_rows if rows and self.file.can_seek else self.batches, 1)
        starts = range(0, self.batches, step)
        runs = [range(start, min(start + step, self.batches)) for start in starts]
        return [
            Stretch(len(run) * self.batch_rows, partial(_read_feather, self.file, positions, run))
            for run in runs
        ]


def _read_feather(file: File, positions: list[int], run: range, rows: int) -> Iterator[Columns]:
    _learn_pandas_types()
    stored = sorted(positions)
    options = pa.ipc.IpcReadOptions(included_fields=stored, use_threads=False)
    with file.open_for_arrow() as raw:
        reader = pa.ipc.open_file(raw, options=options)
        for number in run:
            batch = reader.get_batch(number).select([stored.index(p) for p in positions])
            for start in range(0, batch.num_rows, rows):
                yield _checked(pa.table(batch.slice(start, rows)))


def _checked(table: pa.Table) -> Columns:
    """Return the columns, having made sure that their text is UTF-8, which Arrow takes on trust."""
    columns = columns_of(table)
    for column in columns:
        values = column.dictionary if pa.types.is_dictionary(column.type) else column
        if is_text(values.type):
            values.validate(full=True)
    return columns
