"""Delta tables. `deltalake` reads the log, and the files that it lists are read as Parquet."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.tables.files import File, name_of
from sddist.tables.formats.arrow import Parquet
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra
from sddist.tables.parsing.cells import plain, spell_all
from sddist.tables.storage import reaching

# What a table may ask of its readers. The first two are honoured here; the rest change no value.
READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"),
}
DELETION_VECTORS = re.compile(r"/deletion_vector_[^/]+\.bin$")
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Entry:
    """What the log says of one file."""

    root: str
    version: str  # of the whole table
    columns: dict[str, str]  # the name under which each is stored, which a renaming leaves
    partition: dict[str, str]
    deleted: NDArray[np.int64]  # the numbers of rows that are still in the file, ascending


def read_log(system: Any, root: str) -> dict[str, Entry]:
    """Return the files of a table's current version, by their paths.

    deltalake has a storage library of its own, which knows none of fsspec's settings. So fsspec
    fetches what is needed of a remote table's log, and deltalake reads the copy.
    """
    name = f"the Delta table {name_of(system, root)}"
    is_remote = not isinstance(system, LocalFileSystem)
    with reaching(name), TemporaryDirectory(prefix="sddist-") as copy:
        deltalake = from_extra("deltalake", "delta")
        try:
            if is_remote:
                _fetch(system, root, _current_log(system, root), copy)
            table = deltalake.DeltaTable(Path(copy if is_remote else root).as_uri())
            _refuse_unknown_features(table, name)
            if is_remote and _has_deletion_vectors(table):
                vectors = [path for path in system.find(root) if DELETION_VECTORS.search(path)]
                _fetch(system, root, vectors, copy)
            return _entries(table, system, root)
        except deltalake.exceptions.DeltaError as error:
            raise InputError(f"Cannot read {name}: {error}. Export it to Parquet.") from None


def _current_log(system: Any, root: str) -> list[str]:
    """List the log from its last checkpoint on. A commit's name begins with its version."""
    log = f"{root}/_delta_log"
    try:
        first = json.loads(system.cat_file(f"{log}/_last_checkpoint"))["version"]
    except FileNotFoundError:
        first = 0
    versions = {path: re.match(r"\d{20}", path[len(log) + 1 :]) for path in system.find(log)}
    return [path for path, found in versions.items() if not found or int(found[0]) >= first]


def _fetch(system: Any, root: str, paths: list[str], folder: str) -> None:
    copies = [Path(folder, posixpath.relpath(path, root)) for path in paths]
    for copy in copies:
        copy.parent.mkdir(parents=True, exist_ok=True)
    if paths:
        system.get(paths, [copy.as_posix() for copy in copies])


def _has_deletion_vectors(table: Any) -> bool:
    return "deletionVectors" in (table.protocol().reader_features or ())


def _refuse_unknown_features(table: Any, name: str) -> None:
    unknown = set(table.protocol().reader_features or ()) - READER_FEATURES
    if table.metadata().configuration.get("delta.columnMapping.mode") == "id":
        unknown.add("column mapping by id")
    if unknown:
        raise InputError(f"Cannot read {name}: it uses {min(unknown)}. Export it to Parquet.")


def _entries(table: Any, system: Any, root: str) -> dict[str, Entry]:
    metadata = table.metadata()
    version = f"{metadata.id} version {table.version()}"
    columns = {
        field.name: field.metadata.get("delta.columnMapping.physicalName", field.name)
        for field in table.schema().fields
        if field.name not in metadata.partition_columns
    }

    def located(uri: str) -> str:
        path = unquote(uri).removeprefix(unquote(table.table_uri)).lstrip("/")
        return str(system._strip_protocol(path)) if ":/" in path else posixpath.join(root, path)

    deleted = {}
    if _has_deletion_vectors(table):
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                deleted[located(uri.as_py())] = np.flatnonzero(~np.asarray(kept.values))
    entries = {}
    # The actions also have each column's extremes, which Python may be unable to hold.
    actions = pa.table(table.get_add_actions(flatten=True))
    folders = {
        name: spell_all(plain(actions[f"partition.{name}"].combine_chunks()))
        for name in metadata.partition_columns
        if len(actions)
    }
    for number, uri in enumerate(actions["path"].to_pylist()):
        path = located(uri)
        partition = {name: values[number] for name, values in folders.items()}
        entries[path] = Entry(root, version, columns, partition, deleted.pop(path, NO_ROWS))
    assert not deleted, "rows are deleted from files that the log does not list"
    return dict(sorted(entries.items()))


class DeltaFile(Table):
    def __init__(self, file: File, entry: Entry) -> None:
        super().__init__(file.name, list(entry.columns))
        self.constants = dict(entry.partition)
        self._parquet, self.entry = Parquet(file), entry

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        places = {name: place for place, name in enumerate(self._parquet.header)}
        # A file that was written before a column was added has no place for it.
        wanted = [places.get(self.entry.columns[self.header[p]]) for p in positions]
        stored = [place for place in wanted if place is not None] or [0]
        order = [None if place is None else stored.index(place) for place in wanted]
        whole = self._parquet.stretches(stored, rows)
        starts = accumulate((stretch.rows for stretch in whole), initial=0)
        return [
            Stretch(stretch.rows, partial(_read, stretch.read, order, self.entry.deleted - start))
            for stretch, start in zip(whole, starts, strict=False)
        ]


def _read(
    read: Callable[[int], Iterator[Columns]],
    order: list[int | None],
    deleted: NDArray[np.int64],
    rows: int,
) -> Iterator[Columns]:
    start = 0
    for stored in read(rows):
        size = len(stored[0])
        columns = [pa.nulls(size, pa.string()) if i is None else stored[i] for i in order]
        if len(deleted):
            kept = pa.array(~np.isin(np.arange(start, start + size), deleted))
            columns = [column.filter(kept) for column in columns]
        start += size
        yield columns
