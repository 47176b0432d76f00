"""From what the user named to tables whose headers are read."""

import os
import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sddist.credentials import without_url_secrets
from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables.files import find_files
from sddist.tables.formats import open_files, open_frame
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import quoted


@dataclass
class Opened:
    """The headers of some input."""

    tables: list[Table] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    stamps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, data: Any, wanted: Collection[str], spec: Reading, name: str) -> list[Table]:
        items = list(data) if isinstance(data, list | tuple) else [data]
        if not items:
            raise InputError("There is no input: name a file, a folder or a table.")
        paths = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
        tables = [open_frame(x, name) for x in items if not isinstance(x, str | os.PathLike)]
        self.names += [without_url_secrets(path) for path in paths] + [f"({name})"] * len(tables)
        if paths:
            files, others = find_files(paths)
            tables += open_files(files, wanted, spec)
            self.stamps += [f"{file.name} {file.size} {file.stamp}" for file in files]
            if others:
                names = quoted(map(posixpath.basename, others))
                self.warnings.append(f"Files of no known format were not read: {names}.")
        self.tables += tables
        self.stamps.append(f"{len(tables)} tables")
        return tables
