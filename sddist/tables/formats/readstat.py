"""SPSS and SAS, through ReadStat. A file yields its codes, and says what label each has."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from sddist.errors import InputError
from sddist.numerics.rows import Floats
from sddist.tables.files import File
from sddist.tables.formats.frames import from_values
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra, labels_by_code
from sddist.tables.parsing.dates import FIRST_DAY, LAST_DAY, timestamps
from sddist.tables.parsing.widening import widen_truncated

# ReadStat finds a row only by going through those before it. A fixed number of reads keeps the
# time in proportion to the rows, at the price of holding this share of the columns in use.
READS = 6
DOUBLE_BYTES = 8
FIRST_SOUND_LIBRARY = (1, 3, 6)  # before it, the rows that SAS has deleted come back

SECONDS_A_DAY, SECONDS_AN_HOUR = 86_400, 3_600
SAS_ORIGIN, SPSS_ORIGIN = -3_653, -141_428  # 1960-01-01 and 1582-10-14, in days since 1970


class Calendar(NamedTuple):
    """What a variable's numbers count, where they are moments."""

    origin: int
    ticks_a_day: int

    def column(self, name: str, ticks: Floats) -> pa.Array:
        days = (ticks + self.origin * self.ticks_a_day) / self.ticks_a_day
        if (outside := (days < FIRST_DAY) | (days >= LAST_DAY + 1)).any():
            raise InputError(
                f"Column {name!r} has the format of a date, but holds {ticks[outside][0]:.0f}, "
                "which is past the years 1 to 9999. Give it the right format, or leave it out."
            )
        return timestamps(days)


class Hours(NamedTuple):
    """Seconds, as hours. A time of day starts again after 24."""

    wraps: bool

    def column(self, name: str, seconds: Floats) -> pa.Array:
        seconds = seconds % SECONDS_A_DAY if self.wraps else seconds
        return pa.array(seconds / SECONDS_AN_HOUR, from_pandas=True)


# Both programs store a time as a plain number, and only its display format says what it counts.
# pyreadstat knows few of these formats. SAS's MONTH shows a date's month, but SPSS's holds 1 to 12.
TIME_FORMATS: dict[str, dict[str, Calendar | Hours]] = {
    "sas": {
        "DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MON(NAME|TH|YY)|QTRR?|YEAR|YYMON|YYQZ"
        "|WEEK(DAT[EX]|DAY)|(YY)?WEEK[UVW]|WORDDAT[EX]|(DDMMYY|MMDDYY|MMYY|YYMM(DD)?|YYQR?)[BCDNPS]?"
        "|([EB]|IS)8601DA|NLDATE[A-Z]*|[A-Z]{3}DF(D[DEN]|DWN|M[NY]|W[DK]X)"
        "|NENGO|MINGUO|H(EB)?DATE": Calendar(SAS_ORIGIN, 1),
        "DATETIME|DATEAMPM|MDYAMPM|TWMDY|DT(DATE|MONYY|WKDATX|WEEKV|YEAR|YYQC)"
        "|([EB]|IS)8601(D[NTXZ]|LX)|NLDATM[A-Z]*|[A-Z]{3}DFDT": Calendar(SAS_ORIGIN, SECONDS_A_DAY),
        "TIME|HHMM|HOUR|MMSS|([EB]|IS)8601TM": Hours(wraps=False),
        "TOD|TIMEAMPM|NLTIME|NLTIMAP|([EB]|IS)8601(T[XZ]|LZ)": Hours(wraps=True),
    },
    "spss": {
        "[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS": Calendar(SPSS_ORIGIN, SECONDS_A_DAY),
        "[DM]?TIME": Hours(wraps=False),
    },
}


class SpssOrSas(Table):
    def __init__(self, file: File, family: str, encoding: str) -> None:
        self.reader = Reader(file, family, _iconv_name(encoding))
        _, about = self.reader.call(metadataonly=True)
        super().__init__(file.name, about.column_names)
        row_bytes = sum(about.variable_storage_width.values())
        self.rows = about.number_rows or file.content_size // row_bytes + 1
        for name, scheme in about.variable_value_labels.items():
            self.value_labels[name] = labels_by_code(scheme)
        self.variables = [Variable.described(name, about, family) for name in self.header]

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        variables = [self.variables[position] for position in positions]
        return [Stretch(self.rows, partial(self.reader.batches, variables, self.rows))]


@dataclass(frozen=True)
class Variable:
    name: str
    time: Calendar | Hours | None
    stored_bytes: int

    @classmethod
    def described(cls, name: str, about: Any, family: str) -> "Variable":
        shown_as = (about.original_variable_types[name] or "").upper().rstrip("0123456789.")
        formats = TIME_FORMATS[family]
        time = next((formats[names] for names in formats if re.fullmatch(names, shown_as)), None)
        return cls(name, time, about.variable_storage_width[name])

    def column(self, values: Any) -> pa.Array:
        if values.dtype != float:
            return from_values(values)
        numbers = values.to_numpy()
        if 0 < self.stored_bytes < DOUBLE_BYTES:
            numbers = widen_truncated(numbers, self.stored_bytes)
        if self.time is not None:
            return self.time.column(self.name, numbers)
        return pa.array(numbers, from_pandas=True)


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
        names = [variable.name for variable in variables]
        frame, _ = self.call(usecols=names, disable_datetime_conversion=True, **rows)
        return [variable.column(frame[variable.name]) for variable in variables]

    def call(self, **options: Any) -> Any:
        """Return a pandas frame, and the file's description of itself."""
        file, library = self.file, from_extra("pyreadstat", self.family)
        if file.suffix == ".sas7bdat" and _release(library) < FIRST_SOUND_LIBRARY:
            raise ImportError(
                f"pyreadstat {library.__version__} returns rows that SAS has deleted. "
                "Run: pip install --upgrade pyreadstat"
            )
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


def _release(library: Any) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", library.__version__)[:3]))


def _iconv_name(encoding: str) -> str | None:
    """Return ReadStat's name for an encoding. By default a file is read in the one it states."""
    name = codecs.lookup(encoding).name
    if name.startswith("utf-"):  # the other forms of Unicode are those of text files
        return None
    return {"mac-roman": "macintosh"}.get(name, name.replace("euc_", "euc-"))
