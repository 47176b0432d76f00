"""Formulas that no spreadsheet has computed, as in a workbook that a program wrote.

openpyxl shows a formula or its saved value, never both, and a formula without one as a blank.
So the sheet's XML is searched, which costs a small part of what parsing it does.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO
from zipfile import ZipFile

CHUNK = 1 << 22
ROW_END = b"row>"
FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[\w:]*f>)\s*"
    rb"(?:<(?:\w+:)?v\b[^>]*>(?P<value>[^<\s]*))?"
)
REFERENCE = re.compile(rb"""\br=["']([A-Z]+)(\d+)""")
IS_TEXT = re.compile(rb"""\bt=["']str""")
TO_BE_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def uncomputed(archive: ZipFile, workbook: str, sheet: str, first_row: int) -> dict[str, str]:
    """Return, by its letter, each column that has such a formula, with the first one's cell."""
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
