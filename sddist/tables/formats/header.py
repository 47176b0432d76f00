"""Where the table lies among a sheet's titles and footnotes."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sddist.tables.parsing.labels import key

SEARCHED_ROWS = 100


class Header(NamedTuple):
    found: int  # of the names that the options give
    width: int
    place: int


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str], is_first: bool) -> Header:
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


def find_notes(rows: Sequence[Sequence[str]]) -> int:
    """Return where the footnotes start: lines of one cell, set off by an empty row, at the end."""
    start = len(rows)
    for place in reversed(range(len(rows))):
        filled = [bool(cell.strip()) for cell in rows[place]]
        if any(filled[1:]):
            break
        if not any(filled):
            start = place
    return start
