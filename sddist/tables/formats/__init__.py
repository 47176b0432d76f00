"""One module for each family of formats. They yield Arrow columns, and judge no value."""

import posixpath
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow as pa

from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables.files import FORMATS, File, blame, hive_columns
from sddist.tables.formats.arrow import Feather, Parquet
from sddist.tables.formats.delimited import Delimited
from sddist.tables.formats.excel import Excel
from sddist.tables.formats.frames import DaskFrame, InMemory
from sddist.tables.formats.statistical import Statistical
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import key


def open_files(files: list[File], wanted: Collection[str], spec: Reading) -> list[Table]:
    """Read each file's header, and add the columns that its folders name."""
    opener = partial(_open_file, wanted=wanted, spec=spec)
    with ThreadPoolExecutor(1 if files[0].is_local else 16) as pool:
        tables = list(pool.map(opener, files))
    folders = [posixpath.dirname(file.path) for file in files]
    shared = hive_columns(posixpath.commonpath([folder.lstrip("/") for folder in folders]))
    for table, folder in zip(tables, folders, strict=True):
        stored = set(map(key, table.header))
        table.constants = {
            name: value
            for name, value in hive_columns(folder).items()
            # A folder above all the files is where they are kept, unless an option names it.
            if key(name) not in stored and (name not in shared or key(name) in wanted)
        }
    return tables


def _open_file(file: File, wanted: Collection[str], spec: Reading) -> Table:
    with blame(file.name):
        match family := FORMATS.get(file.suffix) or _format_by_content(file):
            case "parquet":
                return Parquet(file)
            case "feather":
                return Feather(file)
            case "excel":
                return Excel(file, wanted, spec)
            case "stata" | "spss" | "sas":
                return Statistical(file, family, spec.encoding)
            case _:
                return Delimited(file, wanted, spec)


def _format_by_content(file: File) -> str:
    if file.suffix in (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".rds", ".rdata", ".orc"):
        raise InputError(
            f"{file.name}: {file.suffix} files are not read. Save it as CSV, Parquet or xlsx."
        )
    with file.open() as raw:
        return {b"PAR1": "parquet", b"ARRO": "feather"}.get(raw.read(4), "delimited")


def open_frame(data: Any, name: str) -> Table:
    if hasattr(data, "columns") and hasattr(data, "to_delayed"):
        return DaskFrame(data, name)
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return InMemory(data, name)
    if hasattr(data, "schema") and hasattr(data, "__arrow_c_stream__"):
        with blame(name):
            return InMemory(pa.table(data), name)
    raise InputError(
        f"The data is a path, or a pandas, Dask or Arrow table, not {type(data).__name__}."
    )
