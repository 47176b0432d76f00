"""Rows that repeat others: a file given twice, a join that multiplies them, people who return.

Rows with few features repeat by chance, and some studies reuse features on purpose. So there are
two conditions. The *patterns* of location, group and features repeat beyond chance, and the rows of
one pattern are more alike in their outcome than the features explain. With r each row's residual,
they then inflate the variance of a group's events by the factor

    1 + sum over pairs of rows in one pattern of r r' / sum over rows of r^2
"""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from sddist.design.hashing import Hashes, hash_columns
from sddist.design.records import Inventory
from sddist.inspection.features import bins_of
from sddist.notices import Notice, doubts
from sddist.notices.quoting import option
from sddist.numerics.rows import Flags, Floats
from sddist.spec.reading import Reading
from sddist.tables.profile.codebook import Codebook
from sddist.tables.records.decoding import Decoded
from sddist.tables.records.excerpt import as_bits, row_hashes
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT

Codes = NDArray[np.intp]

FEWEST_REPEATS = 30
LEAST_SHARE = 0.1  # of the rows; fewer repeats hardly narrow an interval
TIMES_CHANCE = 10
LEAST_INFLATION, SURE_Z = 1.15, 3.0
MOST_COPIES = 4  # that are looked for among rows which also repeat by chance
TRIED_COLUMNS = 12
IDENTIFIER_VALUES = 100
FEWEST_CROSSED_UNITS = 200  # with fewer, the location is crossed in too
MOST_BINS = 30  # of a number, in the model of the outcome
SWEEPS = 15
LEVEL_RIDGE = 1.0  # keeps the effect of a level with one outcome finite


class Patterns(NamedTuple):
    """The distinct patterns of some columns within location and group."""

    of_row: Codes
    rows: Codes  # (patterns,)
    location: Codes
    like_rows: Codes  # of other groups, with the same location and columns

    @classmethod
    def of(cls, rows: Decoded, across_groups: Codes) -> Self:
        pattern = _codes(across_groups << 16 | rows.role["group"])
        sizes = np.bincount(pattern)
        member = np.empty(len(sizes), np.intp)
        member[pattern] = np.arange(len(pattern))
        like_rows = np.bincount(across_groups)[across_groups[member]] - sizes
        return cls(pattern, sizes, rows.role["location"][member], like_rows)

    def inflation(self, residual: Floats, repetition: "Repetition") -> float:
        """Return the factor by which the repeats inflate the variance, or 1 if it may be chance."""
        sums, squares, fourths = (np.bincount(self.of_row, residual**power) for power in (1, 2, 4))
        products = (sums**2 - squares)[repetition.patterns].sum()
        null_variance = 2 * (squares**2 - fourths)[repetition.patterns].sum()
        if products <= SURE_Z * np.sqrt(max(null_variance, 0)):
            return 1.0
        is_concerned = np.isin(self.location, self.location[repetition.patterns])
        return float(1 + products / squares[is_concerned].sum())


class Repetition(NamedTuple):
    share: float  # of the rows, that repeat another
    patterns: Flags  # that are concerned
    locations: Codes = np.empty(0, np.intp)  # if only some are


def repeated_rows(census: Census, spec: Reading) -> Iterator[Notice]:
    rows, roles = census.tally.excerpt.rows, census.book.roles
    doubt = _repeated_people(rows, census, spec) if rows and not roles.size else None
    if not doubt and not roles.unit:  # the other two signs cannot tell whether units explain them
        if not roles.size:
            doubt = _multiplied_cells(census.inventory)
        elif rows:
            doubt = _repeated_counts(rows)
    if doubt:
        yield doubt


def _repeated_people(rows: Decoded, census: Census, spec: Reading) -> Notice | None:
    roles, inventory = census.book.roles, census.inventory
    # Not the weight: where rows were sampled by their outcome, those of one weight share it.
    measured = [role for role in ("time", "period") if role in rows.role]
    columns = rows.feature | {roles.named[role]: rows.role[role] for role in measured}
    codes = {name: _codes(as_bits(values)) for name, values in columns.items()}
    hashes = {name: _hash(column, seed) for seed, (name, column) in enumerate(codes.items(), 1)}
    agreement = {name: _agreement(column) for name, column in codes.items()}
    of_location = _hash(rows.role["location"], 0)
    residuals = cache(partial(_residuals, rows, census.book))  # most tables never need them
    for names in _column_sets({name: int(column.max()) + 1 for name, column in codes.items()}):
        of_row = sum((hashes[name] for name in names), of_location)
        across_groups = _codes(of_row)
        if len(rows) - across_groups.max() <= FEWEST_REPEATS:
            continue
        patterns = Patterns.of(rows, across_groups)
        if_independent = float(np.prod([agreement[name] for name in names]))
        twins = [
            repetition
            for repetition in _twins(patterns, rows, if_independent)
            if not any(
                _is_commonplace(repetition, patterns, of_row - hashes[name], agreement[name], rows)
                for name in names
            )
        ]
        for repetition in (*twins, *_lumps(patterns)):
            inflation = patterns.inflation(residuals(), repetition)
            if inflation < LEAST_INFLATION or _units_explain(rows, patterns.of_row):
                continue
            alike = {name: codes[name] for name in rows.feature if name in names}
            unit = _unit(rows, alike, patterns.of_row, census.book)
            return doubts.repeated_rows(
                share=repetition.share,
                differing=[name for name in codes if _varies(codes[name], patterns.of_row)],
                locations=[inventory.locations[code] for code in repetition.locations],
                remedy=None if roles.unit or not unit else _as_unit(unit, census.book, spec),
                inflation=round(inflation, 1),
            )
    return None


def _residuals(rows: Decoded, book: Codebook) -> Floats:
    """Return the outcome less its chance in an additive logistic model, which is backfitted.

    It has an effect for each cell, period, level and bin of a number. An amount's outcome here is
    whether it is above the median, since a few large ones would decide a sum of products.
    """
    role = rows.role
    outcome = role["amount"] > np.median(role["amount"]) if "amount" in role else role["outcome"]
    factors: list[NDArray[np.integer]] = [
        _codes(role["location"].astype(np.int64) << 16 | role["group"])
    ]
    factors += [_codes(rows.feature[name]) for name in book.categorical]
    numbers = [rows.feature[name] for name in book.numeric]
    numbers += [role["period"]] if "period" in role else []
    factors += [bins_of(values, MOST_BINS) for values in numbers]
    predictor = np.full(len(rows), special.logit((outcome.sum() + 0.5) / (len(rows) + 1)))
    effects = [np.zeros(factor.max() + 1) for factor in factors]
    for _ in range(SWEEPS):
        for factor, effect in zip(factors, effects, strict=True):
            chance = special.expit(predictor)
            gradient = np.bincount(factor, outcome - chance) - LEVEL_RIDGE * effect
            curvature = np.bincount(factor, chance * (1 - chance)) + LEVEL_RIDGE
            step = (gradient / curvature).clip(-1, 1)  # Newton's step can overshoot from far away
            effect += step
            predictor += step[factor]
    return outcome - special.expit(predictor)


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


def _twins(patterns: Patterns, rows: Decoded, if_independent: float) -> Iterator[Repetition]:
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
        if are_many and are_beyond_chance:
            share = float(repeats[chosen].sum() / sizes.sum())
            yield Repetition(share, is_chosen, np.flatnonzero(worst & (chosen is worst)))


def _is_commonplace(
    repetition: Repetition, patterns: Patterns, of_others: Hashes, agreement: float, rows: Decoded
) -> bool:
    """Tell whether so many rows agree in all the other columns that chance explains the last one.

    Routine cases of one kind crowd together so, but one person's rows stand alone.
    """
    coarser = _codes(_codes(of_others) << 16 | rows.role["group"])
    sizes = (
        patterns.rows[repetition.patterns],
        np.bincount(coarser[repetition.patterns[patterns.of_row]]),
    )
    pairs, coarser_pairs = (float(size @ (size - 1)) for size in sizes)
    return pairs * (1 - agreement) < TIMES_CHANCE * (coarser_pairs - pairs) * agreement


def _lumps(patterns: Patterns) -> Iterator[Repetition]:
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
        if is_lump and is_large:
            share = float((copies - 1) * exactly / (copies * exactly + fewer))
            yield Repetition(share, patterns.rows == copies)


def _units_explain(rows: Decoded, pattern: Codes) -> bool:
    if "unit" not in rows.role:
        return False
    with_units = _codes(_hash(pattern, 0) + rows.role["unit"])
    return bool(len(rows) - with_units.max() >= (len(rows) - pattern.max()) / 2)


def _varies(column: Codes, pattern: Codes) -> bool:
    """Tell whether most of the copies differ in a column."""
    finer = _codes(pattern << 32 | column)
    return bool(finer.max() - pattern.max() > (len(pattern) - pattern.max()) / 2)


def _unit(rows: Decoded, alike: Mapping[str, Codes], pattern: Codes, book: Codebook) -> list[str]:
    """Return an identifier with one value for each pattern, or else all the features that agree."""
    for name, codes in alike.items():
        both = _codes(pattern << 32 | codes)
        is_one_to_one = min(codes.max(), pattern.max()) >= 0.995 * both.max()
        if is_one_to_one and np.array_equal(rows.feature[name], np.rint(rows.feature[name])):
            return [name]
    if _codes(hash_columns(alike.values(), len(rows), 0)).max() >= FEWEST_CROSSED_UNITS:
        return list(alike)
    has_places = len(book.locations.names) > 1 and pattern.max() >= FEWEST_CROSSED_UNITS
    return [*book.roles.parts(book.roles.location), *alike] if alike and has_places else []


def _as_unit(columns: list[str], book: Codebook, spec: Reading) -> str:
    """An identifier is no feature. Features that are crossed stay so only if they are named."""
    unit = option("--unit", ",".join(columns))
    if not columns[1:]:
        return unit if spec.features is None else f"{unit} {option('--exclude', columns[0])}"
    if spec.features is None:
        return f"{unit} {option('--features', ','.join(book.roles.features))}"
    return unit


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
