"""Rows that repeat others, as when a file is given twice or a join multiplies them.

Rows with few features repeat by chance, and some studies reuse features on purpose. So there are
two conditions. The *patterns* of location, group and features repeat beyond chance, and the rows
of one pattern have one outcome, which independent rows would not.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sddist.design.hashing import Hashes, hash_columns
from sddist.design.records import Inventory
from sddist.notices import Notice, doubts
from sddist.spec.reading import Reading
from sddist.tables.profile.remedies import with_role
from sddist.tables.records.decoding import Decoded
from sddist.tables.records.excerpt import as_bits, row_hashes
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT

Codes = NDArray[np.intp]

FEWEST_REPEATS = 30
LEAST_SHARE = 0.1  # of the rows; fewer repeats hardly narrow an interval
TIMES_CHANCE = 10
MOST_DISCORD = 0.25  # of the discord in outcomes that independent rows would show
MOST_COPIES = 4  # that are looked for among rows which also repeat by chance
TRIED_COLUMNS = 12
IDENTIFIER_VALUES = 100


class Patterns(NamedTuple):
    """The distinct patterns of some columns within location and group."""

    rows: Codes  # (patterns,)
    events: NDArray[np.float64]
    location: Codes
    variance: NDArray[np.float64]  # of an outcome in its location and group
    like_rows: Codes  # of other groups, with the same location and columns

    @classmethod
    def of(cls, rows: Decoded, across_groups: Codes, pattern: Codes) -> Self:
        location, is_event = rows.role["location"], rows.role["outcome"] == EVENT
        cell = _codes(location.astype(np.int64) << 16 | rows.role["group"])
        rate = np.bincount(cell, is_event) / np.bincount(cell)
        sizes = np.bincount(pattern)
        member = np.empty(len(sizes), np.intp)
        member[pattern] = np.arange(len(pattern))
        return cls(
            rows=sizes,
            events=np.bincount(pattern, is_event).astype(float),
            location=location[member],
            variance=(rate * (1 - rate))[cell[member]],
            like_rows=np.bincount(across_groups)[across_groups[member]] - sizes,
        )

    def share_outcomes(self, chosen: NDArray[np.bool_]) -> bool:
        """Tell whether the rows of each chosen pattern all but always have one outcome.

        Of m independent rows with e events, e (m - e) / (m - 1) has the mean m p (1 - p).
        """
        chosen = chosen & (self.rows > 1)
        rows, events = self.rows[chosen], self.events[chosen]
        expected = rows @ self.variance[chosen]
        discord = np.sum(events * (rows - events) / (rows - 1))
        return bool(expected >= 8 and discord <= MOST_DISCORD * expected)


class Repetition(NamedTuple):
    share: float  # of the rows, that repeat another
    locations: Codes = np.empty(0, np.intp)  # if only some are concerned


def repeated_rows(census: Census, spec: Reading) -> Iterator[Notice]:
    rows, roles = census.tally.excerpt.rows, census.book.roles
    found = _repeated_people(rows, census, spec) if rows and not roles.size else None
    if not found and not roles.unit:  # the other two signs cannot tell whether units explain them
        if not roles.size:
            found = _multiplied_cells(census.inventory)
        elif rows:
            found = _repeated_counts(rows)
    if found:
        yield found


def _repeated_people(rows: Decoded, census: Census, spec: Reading) -> Notice | None:
    roles, inventory = census.book.roles, census.inventory
    # Not the weight: where rows were sampled by their outcome, those of one weight share it.
    measured = [role for role in ("time", "period") if role in rows.role]
    columns = rows.feature | {roles.named[role]: rows.role[role] for role in measured}
    codes = {name: _codes(as_bits(values)) for name, values in columns.items()}
    hashes = {name: _hash(column, seed) for seed, (name, column) in enumerate(codes.items(), 1)}
    agreement = {name: _agreement(column) for name, column in codes.items()}
    of_location = _hash(rows.role["location"], 0)
    for names in _column_sets({name: int(column.max()) + 1 for name, column in codes.items()}):
        across_groups = _codes(sum((hashes[name] for name in names), of_location))
        if len(rows) - across_groups.max() <= FEWEST_REPEATS:
            continue
        pattern = _codes(across_groups << 16 | rows.role["group"])
        patterns = Patterns.of(rows, across_groups, pattern)
        if_independent = float(np.prod([agreement[name] for name in names]))
        found = _twins(patterns, rows, if_independent) or _lump(patterns)
        if not found or _units_explain(rows, pattern):
            continue
        unit = None if roles.unit else _identifier(rows, codes, pattern)
        return doubts.repeated_rows(
            share=found.share,
            differing=[name for name in codes if _varies(codes[name], pattern)],
            locations=[inventory.locations[code] for code in found.locations],
            remedy=unit and with_role("--unit", unit, spec),
        )
    return None


def _column_sets(distinct: Mapping[str, int]) -> list[frozenset[str]]:
    """Return the sets of columns in which copies may agree, since a join adds some that differ."""
    everything = frozenset(distinct)
    varied = sorted(distinct, key=lambda name: -distinct[name])[:TRIED_COLUMNS]
    all_but_one = [everything - {name} for name in reversed(varied)]
    most_varied = [frozenset(varied[:size]) for size in range(len(varied), 0, -1)]
    one_alone = [frozenset({name}) for name in varied if distinct[name] >= IDENTIFIER_VALUES]
    return list(filter(None, dict.fromkeys([everything, *all_but_one, *most_varied, *one_alone])))


def _agreement(column: Codes) -> float:
    """Return the chance that two rows have the same value."""
    ties = np.bincount(column)
    return float(ties @ (ties - 1) / max(len(column) * (len(column) - 1), 1))


def _twins(patterns: Patterns, rows: Decoded, if_independent: float) -> Repetition | None:
    """Find rows of one location and group that agree far more often than chance would have it.

    Chance is how often rows agree across the groups, or else were the columns independent.
    """
    location, group = rows.role["location"], rows.role["group"]
    of_location = np.bincount(location).astype(float)
    of_cell = np.bincount(_codes(location.astype(np.int64) << 16 | group)).astype(float)
    possible_within = of_cell @ (of_cell - 1)
    possible_across = max(of_location @ (of_location - 1) - possible_within, 1)

    # One location's file may have been given twice.
    repeats = np.bincount(patterns.location, patterns.rows - 1)
    worst = (repeats >= 2 * FEWEST_REPEATS) & (repeats >= 0.25 * of_location)
    for chosen in (of_location > 0, worst):
        is_chosen = chosen[patterns.location]
        sizes = patterns.rows[is_chosen]
        across = (sizes @ patterns.like_rows[is_chosen] + 2) / possible_across
        by_chance = possible_within * max(across, if_independent * sizes.sum() / len(rows))
        are_many = repeats[chosen].sum() >= max(FEWEST_REPEATS, LEAST_SHARE * sizes.sum())
        are_beyond_chance = sizes @ (sizes - 1) >= TIMES_CHANCE * by_chance
        if are_many and are_beyond_chance and patterns.share_outcomes(is_chosen):
            share = float(repeats[chosen].sum() / sizes.sum())
            return (
                Repetition(share, np.flatnonzero(worst)) if chosen is worst else Repetition(share)
            )
    return None


def _lump(patterns: Patterns) -> Repetition | None:
    """Find far too many patterns that occur exactly k times, among others that repeat by chance.

    However the features are distributed, independent rows make the numbers f(k) of such patterns
    those of a mixture of Poisson laws, and Cauchy's inequality then bounds each by its neighbours:

        f(k)^2 <= f(k - 1) f(k + 1) (k + 1) / k
    """
    frequency = np.bincount(patterns.rows, minlength=MOST_COPIES + 2)
    for copies in range(2, MOST_COPIES + 1):
        fewer, exactly, more = frequency[copies - 1 : copies + 2]
        bound = np.sqrt((fewer + 3) * (more + 3) * (copies + 1) / copies)
        is_lump = exactly >= max(FEWEST_REPEATS, 1.25 * bound + 6 * np.sqrt(bound))
        is_large = copies * exactly >= LEAST_SHARE * patterns.rows.sum()
        if is_lump and is_large and patterns.share_outcomes(patterns.rows == copies):
            return Repetition(float((copies - 1) * exactly / (copies * exactly + fewer)))
    return None


def _units_explain(rows: Decoded, pattern: Codes) -> bool:
    if "unit" not in rows.role:
        return False
    with_units = _codes(_hash(pattern, 0) + rows.role["unit"])
    return bool(len(rows) - with_units.max() >= (len(rows) - pattern.max()) / 2)


def _varies(column: Codes, pattern: Codes) -> bool:
    """Tell whether most of the copies differ in a column."""
    finer = _codes(pattern << 32 | column)
    return bool(finer.max() - pattern.max() > (len(pattern) - pattern.max()) / 2)


def _identifier(rows: Decoded, codes: Mapping[str, Codes], pattern: Codes) -> str | None:
    """Find a feature of whole numbers or labels that has one value for each set of copies."""
    for name, values in rows.feature.items():
        both = _codes(pattern << 32 | codes[name])
        is_one_to_one = min(codes[name].max(), pattern.max()) >= 0.995 * both.max()
        if is_one_to_one and np.array_equal(values, np.rint(values)):
            return name
    return None


def _multiplied_cells(inventory: Inventory) -> Notice | None:
    """Find that all the cells' counts share a factor, which shows copies even without features."""
    events, rows = inventory.events[inventory.rows > 0], inventory.rows[inventory.rows > 0]
    copies = int(np.gcd.reduce(np.concatenate([events, rows])))
    are_varied = len(np.unique(events / rows)) >= 15  # each is then even by chance one time in four
    if 1 < copies <= MOST_COPIES and are_varied:
        return doubts.repeated_rows(1 - 1 / copies, differing=[], locations=[], remedy=None)
    return None


def _repeated_counts(rows: Decoded) -> Notice | None:
    """Find like rows with equal counts of events, far more often than with counts one apart."""
    rows = rows.take((rows.role["outcome"] == EVENT) & (rows.role["count"] >= 3))
    count = rows.role["count"].astype(np.uint64)
    if len(np.unique(count)) < 8:
        return None
    pattern = row_hashes(rows)
    distinct = np.unique(pattern + count)
    repeats = len(rows) - len(distinct)
    by_chance = np.isin(pattern + count + np.uint64(1), distinct).sum() + 1
    if repeats >= max(FEWEST_REPEATS, LEAST_SHARE * len(rows), TIMES_CHANCE * by_chance):
        return doubts.repeated_rows(repeats / len(rows), differing=[], locations=[], remedy=None)
    return None


def _codes(values: NDArray[np.integer]) -> Codes:
    return np.asarray(pd.factorize(values)[0])


def _hash(column: NDArray[np.integer], seed: int) -> Hashes:
    return hash_columns([column], len(column), seed)
