"""Where the table lies among a sheet's titles and footnotes."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import key, says_unknown

Rows = Sequence[Sequence[str]]

SEARCHED_ROWS = 100
MOST_HEADER_ROWS = 5
FEWEST_ROWS_BELOW = 10  # to show what a column holds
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


def refuse_more_header(name: str, rows: Rows, spec: Reading) -> None:
    """Refuse a table whose first rows are questions, units or codes, as survey tools export them.

    `rows` are those below the names. Options that already deal with such rows are left to do so.
    """
    filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
    if spec.header_rows is not None or len(filled) < MOST_HEADER_ROWS + FEWEST_ROWS_BELOW:
        return
    body = zip_longest(*(rows[place] for place in filled[MOST_HEADER_ROWS:]), fillvalue="")
    columns = [set(map(key, column)) - {""} for column in body]
    is_typed = [_holds_values(column) for column in columns]
    settled = key(" ".join((*spec.where, *spec.na)))
    more = []
    for place in filled[:MOST_HEADER_ROWS]:
        if not _is_header(rows[place], columns, is_typed, settled):
            break
        more.append(place)
    if more:
        subject = (
            "the row under its header is" if len(more) == 1 else "the rows under its header are"
        )
        raise InputError(
            f"{name}: {subject} more header, not data: "
            f"{quoted(filter(str.strip, rows[more[0]]), 3)}. Add --header-rows {more[-1] + 2} to "
            "start the table below that."
        )


def _holds_values(column: Collection[str]) -> bool:
    """Tell a column of numbers, dates or yes and no."""
    known = [cell for cell in column if not says_unknown(cell)]
    return bool(known) and all(map(_VALUE.fullmatch, known))


def _is_header(
    row: Sequence[str], columns: Sequence[Collection[str]], is_typed: Sequence[bool], settled: str
) -> bool:
    """Tell a row that has words where the others have values, and shares no cell with them."""
    has_words = False
    for cell, column, typed in zip(map(key, row), columns, is_typed, strict=False):
        is_value = typed and cell and (_VALUE.fullmatch(cell) or says_unknown(cell))
        is_settled = len(cell) > 3 and cell in settled
        if is_value or is_settled or cell in column:
            return False
        has_words |= typed and any(map(str.isalpha, cell))
    return has_words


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
