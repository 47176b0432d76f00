"""The units of reading: what one task profiles, and what one task turns into records."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from typing import Any, Self
from uuid import uuid4

import numpy as np
import pyarrow as pa

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.files import blame
from sddist.tables.formats.table import Columns, Stretch, Table
from sddist.tables.parsing.cells import concatenate, is_text, is_varied, overlong, plain
from sddist.tables.parsing.labels import key
from sddist.tables.study.roles import Roles
from sddist.tables.study.value_labels import Scheme, code_column, labelled


@dataclass(frozen=True)
class Part:
    """A stretch of one file, with its columns under the names that the whole table uses."""

    file: str
    stretch: Stretch
    stored: list[str]
    constants: dict[str, str]
    value_labels: dict[str, Scheme]
    in_model: frozenset[str]  # the columns with a role, and the features

    def batches(self, rows: int, *partition: Any) -> Iterator[RowBatch]:
        with blame(self.file):
            for stored in self.stretch.read(rows, *partition):
                if len(stored[0]):
                    yield self._batch(stored)

    def _batch(self, stored: Columns) -> RowBatch:
        rows = len(stored[0])
        named = zip(self.stored, stored, strict=False)  # one may be read only to count the rows
        columns = {name: self._plain(name, column) for name, column in named}
        for name, value in self.constants.items():
            columns[name] = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])
        for name, scheme in self.value_labels.items():
            columns[code_column(name)] = columns[name]
            columns[name] = labelled(columns[name], scheme)
        return RowBatch(self.file, columns, rows)

    def _plain(self, name: str, stored: pa.Array) -> pa.Array:
        try:
            column = plain(stored)
        except InputError as error:
            raise InputError(f"{self.file}: column {name!r}: {error}") from None
        except pa.ArrowException:
            raise InputError(
                f"{self.file}: column {name!r} holds {stored.type}, which is neither numbers, "
                "dates nor text. Leave it out with --exclude."
            ) from None
        most = limits.LABEL_CHARACTERS if name in self.in_model else limits.LINE_BYTES
        if (start := overlong(column, most)) is not None:
            raise InputError(
                f"{self.file}: column {name!r} has a cell past the limit of {most:,} characters: "
                f"{quoted([start])}. Mend it, or leave the column out with --exclude."
            )
        return column


def parts_of(table: Table, roles: Roles, rows: int | None) -> list[Part]:
    used, labels = roles.stored, roles.value_labels.in_file(table.name)
    places = {key(name): place for place, name in enumerate(table.header)}
    fixed = {key(name): value for name, value in table.constants.items()}
    stored = [name for name in used if key(name) not in fixed]
    constants = {name: fixed[key(name)] for name in used if key(name) in fixed}
    positions = [places[key(name)] for name in stored] or [0]  # some column must count the rows
    with blame(table.name):
        stretches = table.stretches(positions, rows)
    in_model = frozenset(roles.used).difference(roles.expressions.derived)
    return [Part(table.name, stretch, stored, constants, labels, in_model) for stretch in stretches]


@dataclass(frozen=True)
class Bundle:
    """Neighbouring parts that one task reads: many small ones, or one of any size."""

    parts: list[Part]
    batch_rows: int
    merges: bool  # small files become one batch, which is far faster but forgets their names
    token: str = field(default_factory=lambda: uuid4().hex)

    def batches(self, *partition: Any) -> Iterator[RowBatch]:
        batches = (b for part in self.parts for b in part.batches(self.batch_rows, *partition))
        return _merged(batches, self.batch_rows) if self.forgets_names else batches

    @property
    def forgets_names(self) -> bool:
        return self.merges and len(self.parts) > 1

    def detach(self) -> tuple[Self, list[Any]]:
        """Separate the Dask partition, if there is one, to be passed as an input of the task."""
        needs = [part.stretch.needs for part in self.parts if part.stretch.needs is not None]
        parts = [replace(part, stretch=replace(part.stretch, needs=None)) for part in self.parts]
        return replace(self, parts=parts), needs

    def pieces(self, rows: int) -> list["Piece"]:
        """Divide the rows that the profile counted."""
        step = self.batch_rows if rows > 1.25 * self.batch_rows else max(rows, 1)
        starts = range(0, max(rows, 1), step)
        return [
            Piece(self, start, min(start + step, rows), start + step >= rows) for start in starts
        ]


def _merged(batches: Iterable[RowBatch], rows: int) -> Iterator[RowBatch]:
    for _, alike in groupby(batches, _types):
        held, size = [], 0
        for batch in alike:
            held.append(batch)
            size += len(batch)
            if size >= rows:
                yield _joined(held)
                held, size = [], 0
        if held:
            yield _joined(held)


def _types(batch: RowBatch) -> dict[str, pa.DataType]:
    return {name: column.type for name, column in batch.columns.items()}


def _joined(batches: list[RowBatch]) -> RowBatch:
    first, *others = batches
    columns = {
        name: concatenate([batch.columns[name] for batch in batches]) for name in first.columns
    }
    file = "one of the input files" if others else first.file
    return RowBatch(file, columns, sum(map(len, batches)))


def bundle(parts: Iterable[Part], rows: int, merges: bool) -> list[Bundle]:
    bundles: list[Bundle] = []
    room = -1
    for part in parts:
        if part.stretch.rows > room:
            bundles.append(Bundle([], rows, merges))
            room = rows
        bundles[-1].parts.append(part)
        # Opening a file takes as long as reading some thousands of rows.
        room -= max(part.stretch.rows, rows // 64)
    return bundles


@dataclass
class _Cursor:
    batches: Iterator[RowBatch]
    row: int = 0
    held: RowBatch | None = None


# A compressed file or a row group can only be read from its start. So a piece leaves its reader
# open for the next one. This is only a cache: a piece that finds none skips the rows before it.
_cursors: dict[str, _Cursor] = {}
_MOST_CURSORS = 64


@dataclass(frozen=True)
class Piece:
    bundle: Bundle
    start: int
    stop: int
    is_last: bool
    kept: list[RowBatch] = field(default_factory=list)  # its rows, if a `RowCache` had room

    def batches(self, *partition: Any) -> Iterator[RowBatch]:
        """Hand over the rows that were kept, so that they are freed once used; or read them."""
        kept = self.kept.copy()
        self.kept.clear()
        return iter(kept) if kept else self._read(*partition)

    def _read(self, *partition: Any) -> Iterator[RowBatch]:
        cursor = _cursors.pop(self.bundle.token, None)
        if cursor is None or cursor.row > self.start:
            cursor = _Cursor(self.bundle.batches(*partition))
        while self.is_last or cursor.row < self.stop:
            batch = cursor.held or next(cursor.batches, None)
            if batch is None:
                return
            taken = len(batch) if self.is_last else min(len(batch), self.stop - cursor.row)
            if cursor.row + taken > self.start:
                yield batch.slice(max(self.start - cursor.row, 0), taken)
            cursor.held = batch.slice(taken, len(batch))
            cursor.row += taken
        if not partition:
            _cursors[self.bundle.token] = cursor
        for stale in list(_cursors)[:-_MOST_CURSORS]:
            _cursors.pop(stale, None)


class RowCache:
    """Rows that the first pass has parsed, kept in this process for the later ones.

    What finds no room is read again, so the cache never decides whether a table fits in memory.
    """

    def __init__(self, room: int, labels: Collection[str]) -> None:
        self._room = room  # in bytes
        self._labels = labels  # columns whose values repeat, however many they are
        self._kept: dict[str, list[RowBatch]] = {}

    def batches(self, bundle: Bundle, *partition: Any) -> Iterator[RowBatch]:
        if bundle.token in self._kept:
            yield from self._kept[bundle.token]
            return
        kept = []
        for batch in bundle.batches(*partition):
            if self._room > 0:
                batch = self._compact(batch)
                size = sum(column.nbytes for column in batch.columns.values())
                self._room -= size
                kept.append(batch)
            if self._room <= 0:
                kept.clear()
            yield batch
        if self._room > 0:
            self._kept[bundle.token] = kept

    def pieces(self, bundle: Bundle, rows: int) -> list[Piece]:
        """Divide a bundle, and pass its rows on to the pieces."""
        pieces, batches = bundle.pieces(rows), self._kept.pop(bundle.token, [])
        for first, batch in zip(accumulate(map(len, batches), initial=0), batches, strict=False):
            for piece in pieces:
                if piece.start < first + len(batch) and first < piece.stop:
                    piece.kept.append(batch.slice(max(piece.start - first, 0), piece.stop - first))
        return pieces

    def _compact(self, batch: RowBatch) -> RowBatch:
        """Store repeated text once. Each pass would otherwise look for the repeats itself."""
        repeating = {
            name: column.dictionary_encode()
            for name, column in batch.columns.items()
            if is_text(column.type) and (name in self._labels or not is_varied(column))
        }
        return batch.assign(repeating)
