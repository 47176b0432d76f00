"""Where the table lies among a sheet's titles and footnotes."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sddist.tables.parsing.labels import key

SEARCHED_ROWS = 100
_RULE = re.compile(r"([-=_*]{3,})?")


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
