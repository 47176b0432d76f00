"""Tables that are already in Python: Arrow, pandas and Dask."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from sddist.tables.formats.table import Columns, Stretch, Table, coded_in, columns_of
from sddist.tables.parsing.cells import is_from_pandas, spell


class LocalFrame(Table):
    """An Arrow table or a pandas frame."""

    def __init__(self, data: Any, name: str) -> None:
        if isinstance(data, pa.Table):
            super().__init__(name, data.column_names, coded_in(data.schema))
        else:
            data = _with_named_index(data)
            super().__init__(name, *_describe(data))
        self.data = data

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        if isinstance(self.data, pa.Table):
            table = self.data.select(positions)
        else:
            table = pa.table(from_pandas(self.data, positions), names=list(map(str, positions)))
        step = rows or max(len(table), 1)
        slices = (table.slice(start, step) for start in range(0, len(table), step))
        return [Stretch(len(piece), Slice(piece)) for piece in slices]


@dataclass(frozen=True)
class Slice:
    table: pa.Table

    def __call__(self, rows: int) -> Iterator[Columns]:
        for start in range(0, len(self.table), rows):
            yield columns_of(self.table.slice(start, rows))

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling a slice would send the whole table that it is a view of.
        return _load_slice, (self.serialized(),)

    def serialized(self) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table)
        return sink.getvalue()

    def digest(self) -> str:
        return hashlib.sha256(self.serialized()).hexdigest()


def _load_slice(serialized: pa.Buffer) -> Slice:
    return Slice(pa.ipc.open_stream(serialized).read_all())


class DaskFrame(Table):
    ROWS_GUESS = 1_000_000  # a partition's length is not known until it is computed

    def __init__(self, frame: Any, name: str) -> None:
        self.frame = _with_named_index(frame)
        super().__init__(name, *_describe(self.frame))

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        narrow = self.frame[[self.frame.columns[position] for position in positions]]
        read = partial(_read_partition, len(positions))
        return [Stretch(self.ROWS_GUESS, read, partition) for partition in narrow.to_delayed()]


def _read_partition(width: int, rows: int, frame: Any) -> Iterator[Columns]:
    for start in range(0, len(frame), rows):
        yield from_pandas(frame.iloc[start : start + rows], range(width))


def from_pandas(frame: Any, positions: Sequence[int]) -> Columns:
    return [from_values(frame.iloc[:, position]) for position in positions]


def from_values(values: Any) -> pa.Array:
    """Convert a pandas column. One that mixes types becomes text, and is judged as text is."""
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _spelled(values)
    if pa.types.is_timestamp(column.type) and values.dtype == object:
        # Arrow has moved them all into the zone of the first.
        moments = [each.replace(tzinfo=None) if each else None for each in _objects(values)]
        return pa.array(moments, pa.timestamp("us"))
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if isinstance(kind, pa.BaseExtensionType) and is_from_pandas(kind):
        return _spelled(values)
    return columns_of(pa.table({"": column}))[0]


def _spelled(values: Any) -> pa.Array:
    return pa.array(map(spell, _objects(values)), pa.string())


def _objects(values: Any) -> list[Any]:
    """List a column's values, with None for each kind of missing one."""
    return list(values.astype(object).where(values.notna(), None))


def _with_named_index(frame: Any) -> Any:
    names = getattr(frame.index, "names", None) or [frame.index.name]
    named = [name for name in names if name is not None and name not in frame.columns]
    if not named:
        return frame
    return frame.reset_index(named) if len(names) > 1 else frame.reset_index()


def _describe(frame: Any) -> tuple[list[str], list[str]]:
    coded = [str(name) for name, kind in frame.dtypes.items() if kind.name == "category"]
    return [str(name) for name in frame.columns], coded
