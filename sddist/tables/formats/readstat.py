"""SPSS and SAS, through ReadStat. A file yields its codes, and says what label each has."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from sddist.tables.files import File
from sddist.tables.formats.frames import from_values
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra, labels_by_code
from sddist.tables.parsing.widening import widen_truncated

# ReadStat finds a row only by going through those before it. A fixed number of reads keeps the
# time in proportion to the rows, at the price of holding this share of the columns in use.
READS = 6
DOUBLE_BYTES = 8
# Formats of a number of seconds, which the library would wrap at 24 hours.
_DURATION = re.compile(r"(?i)(?:[DM]?TIME|HHMM|HOUR|MMSS|(?:[EB]|IS)8601TM)[\d.]*")


class SpssOrSas(Table):
    def __init__(self, file: File, family: str, encoding: str) -> None:
        self.reader = Reader(file, family, _iconv_name(encoding))
        _, about = self.reader.call(metadataonly=True)
        super().__init__(file.name, about.column_names)
        row_bytes = sum(about.variable_storage_width.values())
        self.rows = about.number_rows or file.content_size // row_bytes + 1
        for name, scheme in about.variable_value_labels.items():
            self.value_labels[name] = labels_by_code(scheme)
        self.variables = [Variable.described(name, about) for name in self.header]

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        variables = [self.variables[position] for position in positions]
        return [Stretch(self.rows, partial(self.reader.batches, variables, self.rows))]


@dataclass(frozen=True)
class Variable:
    name: str
    is_duration: bool
    stored_bytes: int

    @classmethod
    def described(cls, name: str, about: Any) -> "Variable":
        is_duration = bool(_DURATION.fullmatch(about.original_variable_types[name] or ""))
        return cls(name, is_duration, about.variable_storage_width[name])

    def column(self, values: Any) -> pa.Array:
        if values.dtype != float:
            return from_values(values)
        numbers = values.to_numpy()
        if 0 < self.stored_bytes < DOUBLE_BYTES:
            numbers = widen_truncated(numbers, self.stored_bytes)
        return pa.array(numbers / 3600 if self.is_duration else numbers, from_pandas=True)


@dataclass(frozen=True)
class Reader:
    file: File
    family: str
    encoding: str | None

    def batches(self, variables: list[Variable], total_rows: int, rows: int) -> Iterator[Columns]:
        start, step = 0, rows  # the first rows come soon, for those who want no more
        while True:
            columns = self._columns(variables, row_offset=start, row_limit=step)
            for first in range(0, len(columns[0]), rows):
                yield [column.slice(first, rows) for column in columns]
            if len(columns[0]) < step:
                return
            start += step
            step = max(rows, total_rows // READS + 1)

    def _columns(self, variables: list[Variable], **rows: int) -> Columns:
        """Read the durations apart: the library converts all dates and times, or none."""
        frames = {}
        for as_seconds in {variable.is_duration for variable in variables}:
            names = [variable.name for variable in variables if variable.is_duration == as_seconds]
            frames[as_seconds], _ = self.call(
                usecols=names, disable_datetime_conversion=as_seconds, **rows
            )
        return [each.column(frames[each.is_duration][each.name]) for each in variables]

    def call(self, **options: Any) -> Any:
        """Return a pandas frame, and the file's description of itself."""
        file, library = self.file, from_extra("pyreadstat", self.family)
        readers = {".xpt": library.read_xport, ".sas7bdat": library.read_sas7bdat}
        read = readers.get(file.suffix, library.read_sav)
        with file.open() as raw:
            source = file.path if file.is_local and not file.compression else raw
            try:
                return read(source, encoding=self.encoding, **options)
            except library.ReadstatError as error:
                if re.search("encoding|character set", str(error)):
                    raise UnicodeError from None
                raise


def _iconv_name(encoding: str) -> str | None:
    """Return ReadStat's name for an encoding. By default a file is read in the one it states."""
    name = codecs.lookup(encoding).name
    if name.startswith("utf-"):  # the other forms of Unicode are those of text files
        return None
    return {"mac-roman": "macintosh"}.get(name, name.replace("euc_", "euc-"))
