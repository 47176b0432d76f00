"""Excel workbooks."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import cached_property, partial
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

import pyarrow as pa

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.files import File
from sddist.tables.formats.frames import Slice
from sddist.tables.formats.header import (
    SEARCHED_ROWS,
    Header,
    check_header_rows,
    find_header,
    find_notes,
)
from sddist.tables.formats.table import Stretch, Table, from_extra
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import key

BATCH_ROWS = 1 << 15

CHUNK = 1 << 22
ROW_END = b"row>"
FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]*f>)\s*"
    rb"(?:<(?:\w+:)?v\b[^>]*>(?P<value>[^<\s]*))?"
)
REFERENCE = re.compile(rb"""\br=["']([A-Z]+)(\d+)""")
IS_TEXT = re.compile(rb"""\bt=["']str""")
TO_BE_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class Excel(Table):
    """A sheet is slow to parse and has at most a million rows, so it is parsed once and kept."""

    header_advice = " If that is not the header, set --sheet or --skip-rows."

    def __init__(self, file: File, wanted: Collection[str], spec: Reading) -> None:
        self._reader = _read_workbook(file)
        sheets = {sheet.title: sheet for sheet in self._reader.wb.worksheets}
        skipped = spec.skip_rows or 0
        heads = {
            title: [list(map(spell, row)) for row in islice(_rows(sheet, skipped), SEARCHED_ROWS)]
            for title, sheet in _candidates(file, sheets, spec.sheet).items()
        }
        headers = {
            title: find_header(rows, wanted, spec.skip_rows is not None)
            for title, rows in heads.items()
        }
        self._title = _best_sheet(file, headers)
        head, place = heads[self._title], headers[self._title].place
        super().__init__(f"{file.name} (sheet {self._title!r})", head[place])
        check_header_rows(self.name, head[place + 1 :], spec)
        self._rows_above = skipped + place + (spec.header_rows or 1)
        self._decimal_mark = spec.decimal or "."

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        batches, formulas = self._parsed
        if lacking := sorted(formulas.keys() & positions):
            raise InputError(
                f"{self.name} has formulas without a saved value, such as cell "
                f"{formulas[lacking[0]]}, in {quoted(self.header[p] for p in lacking)}. Open the "
                "workbook in a spreadsheet and save it, or leave those columns out with --exclude."
            )
        return [Stretch(len(batch), Slice(batch.select(positions))) for batch in batches]

    @cached_property
    def _parsed(self) -> tuple[list[pa.Table], dict[int, str]]:
        """The rows, and a cell of each column whose formulas were never computed."""
        from openpyxl.utils import column_index_from_string

        reader, self._reader = self._reader, None  # so that its bytes and strings are freed
        paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        parts = reader.parser.workbook_part_name, paths[self._title]
        formulas = _uncomputed(reader.archive, *parts, first_row=self._rows_above + 1)
        batches = [
            pa.table(
                [_column(cells, self._decimal_mark) for cells in zip(*rows, strict=True)],
                self.header,
            )
            for rows in _batches(reader.wb[self._title], self._rows_above, len(self.header))
        ]
        return batches, {column_index_from_string(c) - 1: cell for c, cell in formulas.items()}


def _candidates(file: File, sheets: dict[str, Any], given: str | None) -> dict[str, Any]:
    if given is None:
        return sheets
    if named := {title: sheet for title, sheet in sheets.items() if key(title) == key(given)}:
        return named
    raise InputError(
        f"{file.name} has no sheet {given!r} for --sheet.{suggestion(given, sheets)} "
        f"Its sheets are {quoted(sheets, 20)}."
    )


def _best_sheet(file: File, headers: dict[str, Header]) -> str:
    """Return the one sheet that has the most of the named columns."""
    most = max(header.found for header in headers.values())
    best = [title for title, header in headers.items() if header.width and header.found == most]
    if not best:
        raise InputError(f"{file.name} is empty: it has no header and no usable rows.")
    if len(best) > 1:
        raise InputError(
            f"{file.name} has several sheets that could be meant: {quoted(best, 20)}. "
            "Choose one with --sheet."
        )
    return best[0]


def _read_workbook(file: File) -> Any:
    from_extra("openpyxl", "excel")
    from openpyxl.reader.excel import ExcelReader

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
    with file.stream() as raw:
        reader = ExcelReader(io.BytesIO(raw.read()), read_only=True, data_only=True)
    _refuse_long_cell(file, reader.archive)
    reader.read()
    return reader


def _refuse_long_cell(file: File, archive: ZipFile) -> None:
    """Look through the XML before it is parsed, since a small archive can hold a huge cell."""
    for name in archive.namelist():
        if name.endswith(".xml"):
            with archive.open(name) as xml:
                for chunk in iter(partial(xml.read, limits.LINE_BYTES), b""):
                    if len(chunk) == limits.LINE_BYTES and b"<" not in chunk:
                        raise InputError(
                            f"{file.name} has a cell past the limit of {limits.LINE_BYTES:,} "
                            "characters. Save the table without it."
                        )


def _rows(sheet: Any, skipped: int) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some writers state too small a size, which would drop rows
    for row in sheet.iter_rows(min_row=skipped + 1):
        yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    """Return what a cell shows: a code formatted as 00000 with its zeros, and [h]:mm as hours."""
    if isinstance(cell.value, timedelta):
        return cell.value / timedelta(hours=1)
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _batches(sheet: Any, skipped: int, width: int) -> Iterator[list[list[Any]]]:
    held: list[list[Any]] = []
    tail: list[list[str]] = []  # the last rows with at most a first cell, which may be footnotes
    for row in _rows(sheet, skipped):
        if any(value is not None for value in row):
            held.append(row[:width] + [None] * (width - len(row)))
        if any(value is not None for value in row[1:]):
            tail = []
        else:
            tail.append([spell(value) for value in row[:1] if value is not None])
        if len(held) >= BATCH_ROWS and not tail:
            yield held
            held = []
    notes = sum(map(bool, tail[find_notes(tail) :]))
    held[len(held) - notes :] = [[None] * width] * notes  # counted, as empty rows
    if held:
        yield held


def _column(values: tuple[Any, ...], mark: str) -> pa.Array:
    if all(value is None or type(value) in (int, float) for value in values):
        return pa.array([None if value is None else float(value) for value in values], pa.float64())
    text = [spell(v).replace(".", mark) if isinstance(v, float) else spell(v) for v in values]
    return pa.array(text, pa.string())


def _uncomputed(archive: ZipFile, workbook: str, sheet: str, first_row: int) -> dict[str, str]:
    """Return, by its letter, each column with a formula that was never computed, and that cell.

    openpyxl shows a formula or its saved value, never both, and a formula without one as a blank.
    So the sheet's XML is searched, which costs a small part of what parsing it does.
    """
    lacking: dict[str, str] = {}
    zeros: dict[str, str] = {}
    computed: set[str] = set()
    with archive.open(sheet) as xml:
        for cell in _formula_cells(xml):
            place = REFERENCE.search(cell["attributes"])
            if not place or int(place[2]) < first_row:
                continue
            column, value = place[1].decode(), cell["value"]
            if value is None or not (value or IS_TEXT.search(cell["attributes"])):
                lacking.setdefault(column, column + place[2].decode())
            elif value == b"0":
                zeros.setdefault(column, column + place[2].decode())
            else:
                computed.add(column)
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them on opening.
    if TO_BE_COMPUTED.search(archive.read(workbook)):
        return {column: cell for column, cell in zeros.items() if column not in computed} | lacking
    return lacking


def _formula_cells(xml: IO[bytes]) -> Iterator[re.Match[bytes]]:
    held = b""
    for chunk in iter(partial(xml.read, CHUNK), b""):
        rows, _, held = (held + chunk).rpartition(ROW_END)
        yield from FORMULA_CELL.finditer(rows)
