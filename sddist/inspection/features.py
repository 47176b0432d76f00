"""Features that give away the group or the outcome: alone, together, or by some of their values.

Each rule asks what share of the log loss the features remove; see `loss_removed`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.inspection.association import DETERMINES, loss_removed
from sddist.inspection.rates import FEWEST_EVENTS, features_of_the_rate
from sddist.notices import Notice, columns, table
from sddist.notices.quoting import option
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.profile.crosstabs import Codes
from sddist.tables.profile.remedies import sql_name, sql_text
from sddist.tables.records.inventory import Census

# Shares of the outcome's log loss that a feature's absence alone removes. Nothing that is known
# beforehand has cause to be missing by the outcome, so less will do than for its values.
ABSENCE_DETERMINES, ABSENCE_TELLS = 0.5, 0.25
STRATUM_RECORDS = 8_000  # of each group and outcome
MOST_BINS = 100
FEWEST_ROWS = 30  # of a group
FEW_VALUES = 12  # a number with no more is taken as levels
AMOUNT_BINS = 10
LEAST_GAIN = 0.01  # of the log loss, for one more feature to count among those that tell together
ROWS_A_PATTERN = 20  # with fewer, patterns of features would tell by chance
LEAST_OVERLAP = 0.05  # the scarcer group's share of a level or bin, were the groups of one size
# Levels have one outcome if they hold this share of the rows, and the other outcome is this much
# rarer there than at any other level. Ages under 45 have a hundredth of the others' lung cancer.
COMMON, RARER = 0.2, 200
SIZEABLE = 0.02  # of the rows, for a level to be judged


class Feature(NamedTuple):
    bins: Codes  # of each record
    is_absent: NDArray[np.bool_]
    values: Floats | Codes  # of each record: its number, or its level
    levels: Sequence[str] | None  # None for a number
    is_date: bool
    is_discrete: bool

    def spelled(self, rows: NDArray[np.bool_]) -> list[str]:
        """Return the values that these records have, with "" for a blank."""
        values = np.unique(self.values[rows & ~self.is_absent]).tolist()
        number = spell_day if self.is_date else spell
        spelled = [self.levels[int(one)] if self.levels else number(one) for one in values]
        return spelled + [""] * bool(self.is_absent[rows].any())


def telling_features(census: Census, sample: Records) -> Iterator[Notice]:
    records, count = _balanced(sample)
    features = _features(records, census.inventory)
    yield from _telling_the_group(features, records, count, census)
    yield from _telling_the_outcome(features, records, count, census)


def _telling_the_group(
    features: Mapping[str, Feature], records: Records, count: Floats, census: Census
) -> Iterator[Notice]:
    copies = {name for name, original in census.book.copies.items() if original == "group"}
    names, together = set(copies), set()
    overlap: dict[str, str] = {}
    for rows, side in _comparisons(records.group, count):
        alone, jointly = _determining(features, rows, side, count[rows])
        names.update(alone, jointly)
        together.update(jointly)
        for name in set(alone) - copies - overlap.keys():
            if condition := _overlap(name, features[name], rows, side, count[rows]):
                overlap[name] = option("--where", condition)
    for name in names - overlap.keys():
        # A measurement in which the groups do not overlap is a real difference between them.
        if features[name].is_discrete or features[name].is_absent.any():
            copies.add(name)
    if names:
        filters = [overlap[name] for name in sorted(overlap)]
        yield columns.feature_tells_group(sorted(names), sorted(together), filters, sorted(copies))


def _telling_the_outcome(
    features: Mapping[str, Feature], records: Records, count: Floats, census: Census
) -> Iterator[Notice]:
    every, event = np.arange(len(count)), records.outcome
    outcome = event if records.amount is None else bins_of(records.amount, AMOUNT_BINS)
    alone, together = _determining(features, every, outcome, count)
    absence = {
        name: loss_removed(feature.is_absent.astype(np.intp), event, count)
        for name, feature in features.items()
        if feature.is_absent.any()
    }
    by_absence = sorted(name for name, share in absence.items() if share > ABSENCE_DETERMINES)
    copies = (name for name, original in census.book.copies.items() if original != "group")
    names = {*alone, *together, *by_absence, *copies, *features_of_the_rate(census)}
    levels = {
        name: [value or "(blank)" for value in feature.spelled(settled)[: table.NAMED]]
        for name, feature in features.items()
        if name not in names and (settled := _with_one_outcome(feature, records, count)).any()
    }
    if names := names | levels.keys():
        yield columns.feature_tells_outcome(sorted(names), by_absence, sorted(together), levels)
    if telling := [name for name in absence if absence[name] > ABSENCE_TELLS and name not in names]:
        yield table.absence_tells_outcome(telling)


def _determining(
    features: Mapping[str, Feature], rows: Codes, target: Codes, count: Floats
) -> tuple[list[str], list[str]]:
    """Return the features that each all but determine the target, and others that do together.

    Those are found by crossing the features that have levels, the most telling first.
    """
    bins = {name: feature.bins[rows] for name, feature in features.items()}
    share = {name: loss_removed(bins[name], target, count) for name in features}
    alone = [name for name in features if share[name] > DETERMINES]
    partial = (name for name in features if LEAST_GAIN < share[name] <= DETERMINES)
    together: list[str] = []
    pattern, told = np.zeros(len(rows), np.int64), 0.0
    for name in sorted(partial, key=share.__getitem__, reverse=True):
        if features[name].is_discrete:
            crossed = pattern * (int(bins[name].max()) + 1) + bins[name]
            crossed = np.cumsum(np.bincount(crossed) > 0)[crossed] - 1  # numbered without gaps
            is_coarse = ROWS_A_PATTERN * crossed.max() < len(rows)
            if is_coarse and (more := loss_removed(crossed, target, count)) > told + LEAST_GAIN:
                together, pattern, told = [*together, name], crossed, more
    return alone, together if told > DETERMINES else []


def _overlap(name: str, feature: Feature, rows: Codes, side: Codes, count: Floats) -> str | None:
    """Return the SQL that keeps the values at which both groups are found, if there are any."""
    bins = feature.bins[rows]
    held = np.array([np.bincount(bins, count * (side == one)) for one in (0, 1)])
    share = held / held.sum(1, keepdims=True)
    is_mixed = share.min(0) > LEAST_OVERLAP * share.sum(0)
    is_kept = is_mixed[bins] & ~feature.is_absent[rows]
    for one in () if feature.levels else (0, 1):  # a bin may only straddle the gap between them
        own = feature.values[rows][is_kept & (side == one)]
        is_kept &= feature.values[rows] >= own.min(initial=np.inf)
        is_kept &= feature.values[rows] <= own.max(initial=-np.inf)
    if np.bincount(side[is_kept], count[is_kept], 2).min() < FEWEST_ROWS / 3:
        return None
    column, values = sql_name(name), feature.values[rows][is_kept]
    if feature.levels:
        levels = (sql_text(feature.levels[int(level)]) for level in np.unique(values))
        return f"{column} in ({', '.join(levels)})"
    # Ends that are rounded, and a little inside, are no one row's value and no stray's.
    low, high = np.quantile(values, [0.02, 0.98], method="nearest").tolist()
    if feature.is_date:
        return f"{column} between date '{spell_day(low)[:10]}' and date '{spell_day(high)[:10]}'"
    digits = 1 - int(np.floor(np.log10(high - low))) if high > low else 15
    return f"{column} between {spell(round(low, digits))} and {spell(round(high, digits))}"


def _with_one_outcome(feature: Feature, records: Records, count: Floats) -> NDArray[np.bool_]:
    """Mark the records at common levels that all but never, or all but always, have the event.

    The step to the next level must be a cliff, since a true cause of risk rises by degrees.
    """
    event, level = records.outcome, feature.bins
    if not feature.is_discrete:  # a measurement may be heaped at one value, as a fee is at zero
        level = (level == np.bincount(level, count).argmax()).astype(np.intp)
    rows = np.bincount(level, count)
    # Where those without the event were lost before the horizon, all who remain may have had it.
    rare_outcomes = (0, 1) if records.time is None else (1,)
    for side in rare_outcomes:
        if np.count_nonzero(event == side) < FEWEST_ROWS:
            continue
        some = np.bincount(level, count * (event == side))
        usual = some.sum() / rows.sum()
        # Among many small levels, some have no event by chance.
        is_sizeable = (rows > SIZEABLE * rows.sum()) & (rows * usual >= FEWEST_EVENTS)
        is_low = is_sizeable & (some <= rows * usual / 10)
        is_other = is_sizeable & ~is_low
        if rows[is_low].sum() >= COMMON * rows.sum() and is_other.any():
            next_rate = (some[is_other] / rows[is_other]).min()
            expected = next_rate * rows[is_low].sum()
            if next_rate > usual / 2 and expected >= max(FEWEST_ROWS, RARER * some[is_low].sum()):
                return np.asarray(is_low[level])
    return np.zeros(len(event), bool)


def _balanced(sample: Records) -> tuple[Records, Floats]:
    """Thin the common groups and outcomes, and weight them back. The sample's order is random."""
    count, _ = counts_and_weights(sample)
    stratum = np.where(sample.outcome == LOST, -1, 2 * sample.group + sample.outcome)
    order = np.argsort(stratum, kind="stable")
    strata, starts = np.unique(stratum[order], return_index=True)
    kept, weights = [], []
    for one, rows in zip(strata, np.split(order, starts[1:]), strict=True):
        if one >= 0:
            kept.append(rows[:STRATUM_RECORDS])
            weights.append(count[kept[-1]] * count[rows].sum() / count[kept[-1]].sum())
    return pick(sample, np.concatenate(kept)), np.concatenate(weights)


def _comparisons(group: Codes, count: Floats) -> list[tuple[Codes, Codes]]:
    """Return the rows of each group and the reference: a flag may give away one group of many."""
    sizes = np.bincount(group, count)
    others = [one for one in range(1, len(sizes)) if min(sizes[0], sizes[one]) >= FEWEST_ROWS]
    pairs = (np.flatnonzero((group == 0) | (group == other)) for other in others)
    return [(rows, np.minimum(group[rows], 1)) for rows in pairs]


def _features(records: Records, inventory: Inventory) -> dict[str, Feature]:
    levels = {feature.name: feature.levels for feature in inventory.categorical}
    dates = {feature.name for feature in inventory.numeric if feature.date_format}
    stored = (*records.numeric.T, *records.levels.T)
    features = {}
    for (name, bins, is_absent), values in zip(binned(records, inventory), stored, strict=True):
        has_few_bins = np.count_nonzero(np.bincount(bins)) <= FEW_VALUES  # which spares a sort
        is_discrete = name in levels or bool(has_few_bins and len(np.unique(values)) <= FEW_VALUES)
        features[name] = Feature(
            bins, is_absent, values, levels.get(name), name in dates, is_discrete
        )
    return features


def binned(
    records: Records, inventory: Inventory
) -> Iterator[tuple[str, Codes, NDArray[np.bool_]]]:
    """Yield each feature's name, its levels or bins, and where it is missing."""
    most = int(np.clip(len(records.outcome) // 20, 3, MOST_BINS))
    for numeric, values in zip(inventory.numeric, records.numeric.T, strict=True):
        yield numeric.name, bins_of(values, most), np.isnan(values)
    for categorical, levels in zip(inventory.categorical, records.levels.T, strict=True):
        yield categorical.name, levels, levels == len(categorical.levels)


def bins_of(values: Floats, most: int) -> Codes:
    """Cut numbers into bins of about equal size. Missing ones are in one more."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    # Each value goes by its middle rank, so that a few ones are not lost among many zeros.
    bins = ((ties.cumsum() - ties / 2) * most / len(values)).astype(np.intp)
    return np.where(np.isnan(values), most, bins[which])
