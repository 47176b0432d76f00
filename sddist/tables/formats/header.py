"""Where the table lies among a sheet's titles and footnotes."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading
from sddist.spec.unknown import is_unknown
from sddist.tables.parsing.labels import key

Rows = Sequence[Sequence[str]]

SEARCHED_ROWS = 100
MOST_HEADER_ROWS = 5
FEWEST_ROWS_BELOW = 10  # to show what a column holds
LONGEST_MARKER = 25  # a question, too, may have the word "refused"
_RULE = re.compile(r"([-=_*]{3,})?")
_VALUE = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ etz%]*|yes|no|y|n|true|false")  # as a key


class Header(NamedTuple):
    found: int  # of the names that the options give
    width: int
    place: int


def find_header(rows: Rows, wanted: Collection[str], is_first: bool) -> Header:
    """Take the first row with the most wanted names or, if none has any, the first widest."""
    best = Header(0, 0, 0)
    for place, row in enumerate(rows):
        found = len(set(map(key, row)).intersection(wanted))
        width = sum(bool(cell.strip()) for cell in row)
        widens = width > best.width and (best.width == 1 or not found)
        if found > best.found or (found == best.found and widens):
            best = Header(found, width, place)
        if is_first and width:
            break
    return best


def check_header_rows(name: str, rows: Rows, spec: Reading) -> None:
    """Refuse header that would be read as data, and data that would be skipped as header.

    `rows` are those below the names, where survey tools put questions, units or codes.
    """
    filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
    if len(filled) < MOST_HEADER_ROWS + FEWEST_ROWS_BELOW:
        return
    top, body = filled[:MOST_HEADER_ROWS], [rows[place] for place in filled[MOST_HEADER_ROWS:]]
    columns = [Column.of(cells) for cells in zip_longest(*body, fillvalue="")]
    if spec.header_rows is not None:
        skipped = (rows[place] for place in top if place < spec.header_rows - 1)
        if row := next((row for row in skipped if _is_data(row, columns)), None):
            raise InputError(
                f"{name}: --header-rows {spec.header_rows} would skip a row of data: "
                f"{quoted(row, 3)}. Lower it, and give every file as many rows of header."
            )
        return
    more = list(takewhile(lambda place: _is_header(rows[place], columns), top))
    if more and not any(_is_named(cell, spec) for cell in rows[more[0]]):
        raise InputError(
            f"{name} has more header under its header, where data should start: "
            f"{quoted(filter(str.strip, rows[more[0]]), 3)}. Add --header-rows {more[-1] + 2} to "
            "start the table below that."
        )


class Column(NamedTuple):
    """What a column holds in rows that are surely data."""

    keys: set[str]
    is_typed: bool  # it has numbers, dates, or yes and no

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        keys = set(map(key, cells)) - {""}
        known = [cell for cell in keys if not _is_marker(cell)]
        return cls(keys, bool(known) and all(map(_VALUE.fullmatch, known)))

    def could_hold(self, cell: str) -> bool:
        is_value = bool(_VALUE.fullmatch(cell)) or _is_marker(cell)
        return cell in self.keys or (self.is_typed and is_value)


def _is_marker(cell: str) -> bool:
    return len(cell) <= LONGEST_MARKER and is_unknown(cell)


def _filled(row: Sequence[str], columns: Sequence[Column]) -> list[tuple[str, Column]]:
    return [(key(cell), column) for cell, column in zip(row, columns, strict=False) if key(cell)]


def _is_header(row: Sequence[str], columns: Sequence[Column]) -> bool:
    """Tell a row that has words where the others have values, and nothing that they could have."""
    cells = _filled(row, columns)
    has_words = any(column.is_typed and any(map(str.isalpha, cell)) for cell, column in cells)
    return has_words and not any(column.could_hold(cell) for cell, column in cells)


def _is_data(row: Sequence[str], columns: Sequence[Column]) -> bool:
    """Tell a row that has values wherever the others do, and is mostly like them."""
    cells = _filled(row, columns)
    typed = [column.could_hold(cell) for cell, column in cells if column.is_typed]
    usual = sum(column.could_hold(cell) for cell, column in cells)
    return all(typed) and 2 * usual > len(cells)


def _is_named(cell: str, spec: Reading) -> bool:
    """Tell a cell that a filter or a marker names, so that its row is already dealt with."""
    in_filter = any(f"'{key(cell)}'" in key(condition) for condition in spec.where)
    in_marker = any(f"={key(marker)}".endswith(f"={key(cell)}") for marker in spec.na)
    return bool(key(cell)) and (in_filter or in_marker)


def find_notes(rows: Rows) -> int:
    """Return where the footnotes start.

    They are lines of one cell at the end, below an empty row or a rule such as CDC WONDER's ---.
    """
    start = len(rows)
    for place in reversed(range(len(rows))):
        first, *others = map(str.strip, rows[place] or [""])
        if any(others):
            break
        if _RULE.fullmatch(first):
            start = place
    return start
