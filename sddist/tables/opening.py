"""From what the user named to tables whose headers are read, none of them a copy of another."""

import os
import posixpath
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import without_url_secrets
from sddist.errors import InputError
from sddist.notices import Notice
from sddist.notices.files import empty_files, same_name, unknown_files
from sddist.spec.reading import Reading
from sddist.tables.files import COMPRESSIONS, FORMATS, File, blame, name_of
from sddist.tables.finding import Found, current_files, find
from sddist.tables.formats import open_file, open_frame
from sddist.tables.formats.delta import DeltaFile, Entry
from sddist.tables.formats.table import Table
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import key
from sddist.tables.storage import reaching

REMOTE_THREADS = 16

# Different tables agree by chance in a few rows, or in many that are all alike.
COMPARED_ROWS, FEWEST_ROWS = 500, 20


@dataclass
class Opened:
    """The headers of some input."""

    tables: list[Table] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    stamps: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def add(self, data: Any, wanted: Collection[str], spec: Reading, name: str) -> list[Table]:
        items = list(data) if isinstance(data, list | tuple) else [data]
        if not items:
            raise InputError("There is no input: name a file, a folder or a table.")
        paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
        tables = [open_frame(x, name) for x in items if not isinstance(x, str | os.PathLike)]
        self.names += [without_url_secrets(path) for path in paths] + [f"({name})"] * len(tables)
        if paths:
            tables += self._add_files(find(paths), wanted, spec)
        self.tables += tables
        self.stamps.append(f"{len(tables)} tables")
        return tables

    def _add_files(
        self, inputs: Sequence[Found], wanted: Collection[str], spec: Reading
    ) -> list[Table]:
        opened = [each for found in inputs for each in _open_all(found, wanted, spec)]
        tables = {file: table for file, table in opened if table and table.header}
        empty = [file.name for file, _ in opened if file not in tables]
        if not tables:
            raise InputError(f"{empty[0]} is empty: it has no header and no usable rows.")
        _add_folder_columns(tables, wanted)
        self.stamps += [_stamp(file, table) for file, table in tables.items()]
        others = [name for found in inputs for name in found.others]
        for notice, names in (unknown_files, others), (empty_files, empty):
            if names:
                self.warnings.append(notice(list(map(posixpath.basename, names))))
        self.warnings += _check_copies(tables, wanted)
        return list(tables.values())


def _open_all(
    found: Found, wanted: Collection[str], spec: Reading
) -> list[tuple[File, Table | None]]:
    def open_one(path: str, entry: Entry | None) -> tuple[File, Table | None]:
        file = File.at(found.system, path)
        return file, open_file(file, entry, wanted, spec)

    with reaching(name_of(found.system, found.matches[0])):
        files = current_files(found)
    is_local = isinstance(found.system, LocalFileSystem)
    with ThreadPoolExecutor(1 if is_local else REMOTE_THREADS) as pool:
        return list(pool.map(open_one, files, files.values()))


def _stamp(file: File, table: Table) -> str:
    if isinstance(table, DeltaFile):
        return f"{file.name} {table.entry.version}"
    # A file without a version may have changed, so no two looks at it are alike.
    return f"{file.name} {file.size} {file.stamp or uuid4().hex}"


def _add_folder_columns(tables: Mapping[File, Table], wanted: Collection[str]) -> None:
    folders = [
        table.entry.root if isinstance(table, DeltaFile) else posixpath.dirname(file.path)
        for file, table in tables.items()
    ]
    shared = _hive_columns(posixpath.commonpath([folder.lstrip("/") for folder in folders]))
    for table, folder in zip(tables.values(), folders, strict=True):
        held = set(map(key, table.names))
        table.constants |= {
            name: value
            for name, value in _hive_columns(folder).items()
            # A folder above all the files is where they are kept, unless an option names it.
            if key(name) not in held and (name not in shared or key(name) in wanted)
        }


def _hive_columns(folders: str) -> dict[str, str]:
    """Read folders named column=value. The values stay text, so that 007 is not 7."""
    pairs = (folder.split("=", 1) for folder in folders.split("/") if "=" in folder)
    return {
        unquote(name): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def _check_copies(tables: Mapping[File, Table], wanted: Collection[str]) -> list[Notice]:
    """Refuse files of two formats that begin alike, and warn of those that are only named alike."""
    if len(set(map(_format, tables))) < 2:
        return []
    _refuse_twins(tables, wanted)
    namesakes = _namesakes(tables)
    return [same_name(*min(namesakes.items()), more=len(namesakes) - 1)] if namesakes else []


def _refuse_twins(tables: Mapping[File, Table], wanted: Collection[str]) -> None:
    by_rows: dict[object, File] = {}
    for file, table in tables.items():
        rows = _first_rows(table, wanted)
        if len(rows) >= FEWEST_ROWS and len(set(rows)) > 1:
            twin = by_rows.setdefault(rows, file)
            if _format(twin) != _format(file):
                raise InputError(
                    f"{twin.name} and {file.name} begin with the same rows: one table in two "
                    "formats would be counted twice. Name only one of them as the input, or use "
                    f"a pattern such as '*{_format(file)}'."
                )


def _namesakes(files: Collection[File]) -> dict[str, str]:
    """Pair the files that differ in format, where one is named as the other or as its folder."""
    by_name: dict[str, File] = {}
    for file in files:
        by_name.setdefault(_bare(file.name), file)
    namesakes = {}
    for file in files:
        for name in accumulate(file.name.split("/"), "{}/{}".format):
            other = by_name.get(_bare(name))
            if other and _format(other) != _format(file):
                namesakes[other.name] = file.name
    return namesakes


def _format(file: File) -> str:
    return file.suffix + (PurePosixPath(file.name).suffix if file.compression else "")


def _bare(name: str) -> str:
    stem, dot, suffix = name.lower().rpartition(".")
    return _bare(stem) if dot + suffix in {*FORMATS, *COMPRESSIONS} else name.lower()


def _first_rows(table: Table, wanted: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """Return the start of the columns that the options name, spelled alike in any format."""
    places = {key(name): place for place, name in enumerate(table.header) if key(name) in wanted}
    positions = [places[name] for name in sorted(places)]
    with blame(table.name):
        rows = (
            row
            for stretch in (table.stretches(positions, None) if positions else ())
            for columns in stretch.read(COMPARED_ROWS)
            for row in zip(*(c[:COMPARED_ROWS].to_pylist() for c in columns), strict=True)
        )
        return tuple(tuple(map(_spelled, row)) for row in islice(rows, COMPARED_ROWS))


def _spelled(value: object) -> str:
    with suppress(ValueError):
        return f"{float(spell(value)):.6g}"
    return key(spell(value))
