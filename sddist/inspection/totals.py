"""Rows of totals among the details, in a table of counts.

Each column of labels is made a table of its levels by cells, which are its rows' locations and
groups. A total is a level whose counts are, cell after cell, the sum of some other levels'.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice, doubts
from sddist.notices.table import NAMED
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.parsing.labels import MISSING, key
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.remedies import leaving_out
from sddist.tables.records.decoding import Decoded
from sddist.tables.records.excerpt import row_hashes
from sddist.tables.records.inventory import Census
from sddist.tables.study.crossing import split

Floats = NDArray[np.float64]
Codes = NDArray[np.integer]

_NAMES_A_TOTAL = re.compile(
    r"(?:all|total|overall|both|combined|persons|everyone|statewide|nationwide|national)\b"
    r"(?! other).*|.*\b(?:(?:sub)?totals?|statewide|nationwide)\W*"
)
MOST_CELLS, MOST_ENTRIES = 200, 1_000_000  # of a column's table
MOST_NUMBERS = 200  # a numeric column with more values is no column of codes
SEARCHED_LEVELS = 60  # among more, only some kinds of total are looked for
RIVAL_SHARE = 0.5  # of a level's counts, for another to be a second total
MANY_LEVELS = 8  # among fewer, a level may equal a subtotal by chance
LEAST_OF_PLACES = 0.9  # of all the others' counts, for a location to be their total
SURE_BITS = 18  # of agreement, beyond those that the search for it could buy


class LevelCounts(NamedTuple):
    name: str
    labels: Sequence[str]  # "" is a blank
    counts: Floats  # (levels, cells, 2): non-events and events
    is_location: bool = False


def total_rows(census: Census, spec: Reading) -> Iterator[Notice]:
    if not census.book.roles.size:
        return
    totals, remedies = {}, []
    for column in (*_places_and_groups(census), *_features(census)):
        labels = [column.labels[level] for level in sorted(_totals(column))]
        if labels:
            totals[column.name] = labels[:NAMED]
            remedies.append(leaving_out(column.name, labels, keeps_blanks="" in column.labels))
    group = census.book.roles.group
    if group not in totals and (reference := _total_as_reference(census, spec)):
        totals[group] = [reference]
        remedies.append(leaving_out(group, [reference]))
    if totals:
        yield doubts.total_rows(totals, " ".join(remedies))
    elif _has_unread_totals(census):
        yield doubts.total_rows({}, None)


def _has_unread_totals(census: Census) -> bool:
    """Find totals along a column that is not read: of rows that look alike, one sums the others."""
    rows = census.tally.excerpt.rows
    if not rows or not census.book.roles.unused:
        return False
    _, pattern = np.unique(row_hashes(rows), return_inverse=True)
    place = (pattern, rows.role["outcome"])
    largest, added, alike = np.zeros((3, pattern.max() + 1, 2))
    np.maximum.at(largest, place, rows.role["count"])
    np.add.at(added, place, rows.role["count"])
    np.add.at(alike, place, 1)
    for times in (2, 4, 8):  # that each person is counted, with totals in one, two or three columns
        judged = alike.max(1) > times
        half = (added - largest)[judged] / (times - 1) / 2
        if _is_sum(largest[judged], np.stack([half, half]), tried=3):
            return True
    return False


def _total_as_reference(census: Census, spec: Reading) -> str | None:
    """Under --versus, "All" is the default reference, and some of its parts are not counted."""
    inventory, book = census.inventory, census.book
    is_partial = len(book.compared) < len(book.groups.names) and not book.roles.crossed
    reference = inventory.groups[0]
    if not is_partial or spec.reference or not _is_named_total(reference):
        return None
    holds_the_others = inventory.events[:, 0] >= inventory.events[:, 1:].sum(1)
    return reference if holds_the_others.mean() >= 0.9 else None


def _places_and_groups(census: Census) -> Iterator[LevelCounts]:
    """Yield the location's and the group's columns, from the counts of the whole table."""
    inventory, roles = census.inventory, census.book.roles
    counts = np.stack([inventory.rows - inventory.events, inventory.events], -1)
    location, group, outcome = np.nonzero(counts)
    columns: dict[str, tuple[list[str], Codes]] = {}
    for name, labels, codes in (
        (roles.location, inventory.locations, location),
        (roles.group, inventory.groups, group),
    ):
        parts = roles.parts(name)
        spelled = [split(label, len(parts)) for label in labels]
        for part, own in zip(parts, zip(*spelled, strict=True), strict=True):
            distinct, which = np.unique(np.array(own, object), return_inverse=True)
            columns[part] = distinct.tolist(), which[codes]
    for name, (levels, level) in columns.items():
        others = [codes for other, (_, codes) in columns.items() if other != name]
        column = _tabulate(name, levels, level, others, outcome, counts[location, group, outcome])
        yield column._replace(is_location=name in roles.parts(roles.location))


def _features(census: Census) -> Iterator[LevelCounts]:
    book, rows = census.book, census.tally.excerpt.rows
    if rows:
        cell = [rows.role["location"], rows.role["group"]]
        for name, labels, level in _coded_columns(rows, book):
            yield _tabulate(name, labels, level, cell, rows.role["outcome"], rows.role["count"])


def _coded_columns(rows: Decoded, book: Codebook) -> Iterator[tuple[str, list[str], Codes]]:
    for name, labels in book.categorical.items():
        names = ["", *labels.names]
        held, level = np.unique(rows.feature[name] - MISSING, return_inverse=True)
        yield name, [names[code] for code in held], level
    numbers = {name: rows.feature[name] for name in book.numeric}
    numbers |= {book.roles.period: rows.role["period"]} if book.roles.period else {}
    for name, values in numbers.items():
        held, level = np.unique(values, return_inverse=True)
        if len(held) <= MOST_NUMBERS:
            show = spell_day if book.quantities[name].date_order else spell
            yield name, ["" if np.isnan(value) else show(value) for value in held.tolist()], level


def _tabulate(
    name: str,
    labels: Sequence[str],
    level: Codes,
    others: Sequence[Codes],
    outcome: Codes,
    count: NDArray[np.number],
) -> LevelCounts:
    """Count a column's levels in the fullest of the cells that the other columns make."""
    cell = np.zeros(len(level), np.int64)
    for codes in others:
        cell = np.unique(cell * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
    sizes = np.bincount(cell, count.astype(float))
    cells = int(min(len(sizes), MOST_CELLS, max(MOST_ENTRIES // len(labels), 2)))
    place = np.argsort(np.argsort(-sizes, kind="stable"))[cell]
    kept = place < cells
    counts = np.zeros((len(labels), cells, 2))
    np.add.at(counts, (level[kept], place[kept], outcome[kept]), count[kept])
    return LevelCounts(name, labels, counts)


def _totals(column: LevelCounts) -> set[int]:
    counts = column.counts
    if len(counts) < 3:
        return set()
    totals = set(_totals_of_neighbours(counts))
    largest = np.argsort(-counts.sum((1, 2)), kind="stable")
    searched = largest[:-2] if len(counts) <= SEARCHED_LEVELS else largest[:3]
    sizes = counts.sum((1, 2))
    for level in reversed(searched.tolist()):  # so that subtotals are no longer among the others
        # Two totals hide each other, as a nation's with and without one force do. So the others
        # are also tried without those that are nearly as large as this one.
        rivals = {one for one in largest[:3].tolist() if sizes[one] >= RIVAL_SHARE * sizes[level]}
        rivals -= {level, *totals}
        if _sums_others(column, level, totals, len(searched)):
            totals.add(level)
        elif rivals and _sums_others(column, level, totals | rivals, len(searched)):
            totals |= {level} | {rival for rival in rivals if _is_twin(column, rival, level)}
    return totals


def _sums_others(column: LevelCounts, level: int, skipped: set[int], tried: int) -> bool:
    total, others = column.counts[level], np.delete(column.counts, [level, *skipped], axis=0)
    if len(others) < 2:
        return False
    is_named = _is_named_total(column.labels[level])
    if _is_total(total, others, tried) or (is_named and _is_near_sum(total, others)):
        return True
    has_many_places = column.is_location and len(others) >= MANY_LEVELS
    return has_many_places and _holds_the_rest(total, others.sum(0), is_named)


def _holds_the_rest(total: Floats, rest: Floats, is_named: bool) -> bool:
    """Some of a total's places may be unlisted or withheld, and some people counted in two.

    A city can be half of its state, but hardly of each large group's events and non-events alike.
    """
    if is_named:
        return bool((total.sum(0) >= LEAST_OF_PLACES * rest.sum(0)).all())
    smaller, larger = np.sort([total[:2], rest[:2]], axis=0)  # the fullest cells come first
    return bool(len(total) >= 2 and (smaller > LEAST_OF_PLACES * larger).all())


def _is_twin(column: LevelCounts, level: int, total: int) -> bool:
    """Tell whether a level that is no part of a total is another total, and not the rest."""
    halves = np.stack([column.counts[total] / 2] * 2)
    has_many_parts = len(column.counts) >= MANY_LEVELS
    is_alike = has_many_parts and _is_near_sum(column.counts[level], halves)
    return is_alike or _is_named_total(column.labels[level])


def _is_named_total(label: str) -> bool:
    return bool(_NAMES_A_TOTAL.fullmatch(key(label)))


def _is_total(total: Floats, others: Floats, tried: int) -> bool:
    """Tell whether these counts are those of all the others together, or of some of them."""
    # With two breakdowns, or regions beside states, each person is among the others twice.
    ratio = others.sum() / max(total.sum(), 1)
    times, part = max(round(ratio), 1), max(round(1 / max(ratio, 0.1)), 1)
    if _is_sum(total, others * part / times, tried):
        return True
    if len(others) > SEARCHED_LEVELS:
        return False
    within = others[(others <= total).all(2).mean(1) >= 0.9]
    if not 2 <= len(within) <= total.size / 2:
        return False
    # If some of them add up to it, least squares gives those a share of 1 and the rest 0.
    scale = 1 / np.sqrt(1 + total.ravel())
    design = (within.reshape(len(within), -1) * scale).T
    shares = np.linalg.lstsq(design, total.ravel() * scale, rcond=None)[0]
    return _is_sum(total, within[shares > 0.5], tried * 2 ** len(within))


def _is_sum(total: Floats, parts: Floats, tried: float) -> bool:
    """Tell whether the parts add up to the total exactly, in too many cells for chance.

    Where some parts were withheld the total is larger, but it is never smaller.
    """
    added = np.rint(parts.sum(0))
    is_judged = total.any(1) & (parts.any(2).sum(0) >= 2)
    is_equal = is_judged & (total == added).all(1)
    is_covered = is_judged & (total >= added).all(1)
    if is_covered.sum() < 0.95 * is_judged.sum() or is_equal.sum() < is_judged.sum() / 4:
        return False
    # Two counts near n agree by chance about once in 2 sqrt(n) times.
    bits = np.log2(1 + 2 * np.sqrt(np.unique(total[is_equal], axis=0))).sum()
    return bool(bits >= SURE_BITS + np.log2(float(tried)))


def _is_near_sum(total: Floats, others: Floats) -> bool:
    """A published total may be rounded, or hold people whose level is unknown."""
    added = others.sum(0)
    is_judged = total.any(1) & (others.any(2).sum(0) >= 2)
    is_near = ((total >= 0.97 * added - 5) & (total <= 1.25 * added + 10)).all(1)
    ratio = total[is_judged].sum(0) / np.maximum(added[is_judged].sum(0), 1)
    is_near_overall = ((ratio >= 0.98) & (ratio <= 1.25)).all()
    return bool(is_near_overall and is_near[is_judged].mean() >= 0.8)


def _totals_of_neighbours(counts: Floats) -> Iterator[int]:
    """Yield the totals of the levels that follow or precede them, as 01000 is of 01001 to 01133."""
    levels = np.arange(len(counts))
    for order in (levels, levels[::-1]):
        ordered = counts[order]
        so_far = ordered.sum((1, 2)).cumsum()
        ends = np.searchsorted(so_far, so_far + ordered.sum((1, 2))).clip(max=len(counts) - 1)
        is_exact = so_far[ends] - so_far == ordered.sum((1, 2))
        for first in np.flatnonzero(is_exact & (ends > levels + 1)).tolist():
            if _is_sum(ordered[first], ordered[first + 1 : ends[first] + 1], 2 * len(counts)):
                yield int(order[first])
