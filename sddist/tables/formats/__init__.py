"""One module for each family of formats. They yield Arrow columns, and judge no value."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa

from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables.files import FORMATS, SIGNATURES, File, blame
from sddist.tables.formats.arrow import Feather, Parquet
from sddist.tables.formats.delimited import Delimited
from sddist.tables.formats.delta import DeltaFile, Entry
from sddist.tables.formats.excel import Excel
from sddist.tables.formats.frames import DaskFrame, LocalFrame
from sddist.tables.formats.readstat import SpssOrSas
from sddist.tables.formats.stata import Stata
from sddist.tables.formats.table import Table

LARGEST_EMPTY_FILE = 100  # nothing, compressed, still takes some bytes
BLANK = b" \t\r\n\xef\xbb\xbf"  # with UTF-8's byte-order mark


def open_file(
    file: File, entry: Entry | None, wanted: Collection[str], spec: Reading
) -> Table | None:
    """Read a file's header. An empty one, as a task of Spark or Hive may leave, has none."""
    with blame(file.name):
        if entry is not None:
            return DeltaFile(file, entry)
        if file.size <= LARGEST_EMPTY_FILE and _is_blank(file):
            return None
        match family := FORMATS.get(file.suffix) or _format_by_content(file):
            case "parquet":
                return Parquet(file)
            case "feather":
                return Feather(file)
            case "excel":
                return Excel(file, wanted, spec)
            case "stata":
                return Stata(file, spec.encoding)
            case "spss" | "sas":
                return SpssOrSas(file, family, spec.encoding)
            case _:
                return Delimited(file, wanted, spec)


def _is_blank(file: File) -> bool:
    with file.stream() as raw:
        head = raw.read(LARGEST_EMPTY_FILE + 1)
    return len(head) <= LARGEST_EMPTY_FILE and not head.strip(BLANK)


def _format_by_content(file: File) -> str:
    if file.suffix in (".xls", ".xlsb", ".ods", ".json", ".jsonl", ".rds", ".rdata", ".orc"):
        raise InputError(
            f"{file.name}: {file.suffix} files are not read. Save it as CSV, Parquet or xlsx."
        )
    with file.stream() as raw:
        return SIGNATURES.get(raw.read(4), "delimited")


def open_frame(data: Any, name: str) -> Table:
    if hasattr(data, "columns") and hasattr(data, "to_delayed"):
        return DaskFrame(data, name)
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return LocalFrame(data, name)
    if hasattr(data, "schema") and hasattr(data, "__arrow_c_stream__"):
        with blame(name):
            return LocalFrame(pa.table(data), name)
    raise InputError(
        f"The data is a path, or a pandas, Dask or Arrow table, not {type(data).__name__}."
    )
