"""From what the user named to tables whose headers are read."""

import os
import posixpath
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import without_url_secrets
from sddist.errors import InputError
from sddist.notices import Notice
from sddist.notices.files import empty_files, unknown_files
from sddist.spec.reading import Reading
from sddist.tables.copies import check_copies
from sddist.tables.files import File, name_of
from sddist.tables.finding import Found, find
from sddist.tables.formats import open_file, open_frame
from sddist.tables.formats.delta import DeltaFile, Entry
from sddist.tables.formats.table import Table
from sddist.tables.lakes import current_files
from sddist.tables.parsing.labels import key
from sddist.tables.storage import reaching

REMOTE_THREADS = 16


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
        self.warnings += check_copies(tables, wanted)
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
