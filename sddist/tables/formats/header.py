"""Where the table lies among a sheet's titles and footnotes."""

from collections.abc import Collection, Sequence

from sddist.tables.labels import key

SEARCHED_ROWS = 100


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int, int]:
    """Return the header's count of wanted names, its count of names, and its place.

    It is the first row with the most wanted names or, if none has any, the first of the widest.
    """
    best = (0, 0, 0)
    for place, row in enumerate(rows):
        names = {key(cell) for cell in row} - {""}
        found = len(names.intersection(wanted))
        width = sum(bool(cell.strip()) for cell in row)
        is_title = best[1] == 1
        if found > best[0] or (found == best[0] and width > best[1] and (is_title or not found)):
            best = (found, width, place)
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
