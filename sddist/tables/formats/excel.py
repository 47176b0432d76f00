"""Excel workbooks."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from sddist.errors import InputError, suggestion
from sddist.spec.reading import Reading
from sddist.tables.files import File
from sddist.tables.formats.header import SEARCHED_ROWS, find_header, find_notes
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.labels import key, quoted

CELL_BYTES_GUESS = 4


class Excel(Table):
    header_advice = " If that is not the header, set --sheet or --skip-rows."

    def __init__(self, file: File, wanted: Collection[str], spec: Reading) -> None:
        skipped = spec.skip_rows or 0
        with _workbook(file) as book:
            sheets = _candidates(
                file, {sheet.title: sheet for sheet in book.worksheets}, spec.sheet
            )
            heads = {
                title: [
                    list(map(spell, row)) for row in islice(_rows(sheet, skipped), SEARCHED_ROWS)
                ]
                for title, sheet in sheets.items()
            }
        headers = {
            t: find_header(rows, wanted, spec.skip_rows is not None) for t, rows in heads.items()
        }
        most = max(header.found for header in headers.values())
        fitting = [
            title for title, header in headers.items() if header.width and header.found == most
        ]
        if not fitting:
            raise InputError(f"{file.name} is empty: it has no header and no usable rows.")
        if len(fitting) > 1:
            raise InputError(
                f"{file.name} has several sheets that could be meant: {quoted(fitting, 20)}. "
                "Choose one with --sheet."
            )
        title = fitting[0]
        place = headers[title].place
        super().__init__(f"{file.name} (sheet {title!r})", heads[title][place])
        self.rows = file.content_size // (CELL_BYTES_GUESS * len(self.header)) + 1
        self.read = partial(_read, file, title, skipped + place + 1, spec.decimal or ".")

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        return [Stretch(self.rows, partial(self.read, positions))]


def _candidates(file: File, sheets: dict[str, Any], given: str | None) -> dict[str, Any]:
    if given is None:
        return sheets
    if named := {title: sheet for title, sheet in sheets.items() if key(title) == key(given)}:
        return named
    raise InputError(
        f"{file.name} has no sheet {given!r} for --sheet.{suggestion(given, sheets)} "
        f"Its sheets are {quoted(sheets, 20)}."
    )


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    openpyxl = from_extra("openpyxl", "excel")
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
    with (
        file.open() as raw,
        closing(openpyxl.load_workbook(raw, read_only=True, data_only=True)) as book,
    ):
        yield book


def _rows(sheet: Any, skipped: int) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some writers state too small a size, which would drop rows
    for row in sheet.iter_rows(min_row=skipped + 1):
        yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    """Keep the leading zeros of a code that is stored as a number and formatted as 00000."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _read(
    file: File, title: str, skipped: int, mark: str, positions: list[int], rows: int
) -> Iterator[Columns]:
    held: list[list[Any]] = []
    tail: list[list[str]] = []  # the last rows with at most a first cell, which may be footnotes
    with _workbook(file) as book:
        for row in _rows(book[title], skipped):
            if any(value is not None for value in row):
                held.append([row[p] if p < len(row) else None for p in positions])
            if any(value is not None for value in row[1:]):
                tail = []
            else:
                tail.append([spell(value) for value in row[:1] if value is not None])
            if len(held) >= rows and not tail:
                yield [_column(values, mark) for values in zip(*held, strict=True)]
                held = []
    notes = sum(map(bool, tail[find_notes(tail) :]))
    held[len(held) - notes :] = [[None] * len(positions)] * notes  # counted, as empty rows
    if held:
        yield [_column(values, mark) for values in zip(*held, strict=True)]


def _column(values: tuple[Any, ...], mark: str) -> pa.Array:
    if all(value is None or type(value) in (int, float) for value in values):
        return pa.array([None if value is None else float(value) for value in values], pa.float64())
    text = [spell(v).replace(".", mark) if isinstance(v, float) else spell(v) for v in values]
    return pa.array(text, pa.string())
