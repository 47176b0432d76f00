"""Features that all but determine the group or the outcome, by their values or their absence."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.inspection.rates import features_of_the_rate
from sddist.notices import Notice, doubts, table
from sddist.numerics.arrays import pick
from sddist.tables.profile.association import DETERMINES, Codes, Floats, loss_removed
from sddist.tables.records.inventory import Census

# Shares of the outcome's log loss that a feature's absence alone removes. Nothing that is known
# beforehand has cause to be missing by the outcome, so less will do than for its values.
ABSENCE_DETERMINES, ABSENCE_TELLS = 0.5, 0.25
STRATUM_RECORDS = 8_000  # of each group and outcome
MOST_BINS = 100
FEWEST_ROWS = 30  # of a group


def telling_features(census: Census, sample: Records) -> Iterator[Notice]:
    copies = census.book.copies
    of_group = {name for name, original in copies.items() if original == "group"}
    of_outcome = (copies.keys() - of_group) | set(features_of_the_rate(census))
    absence: dict[str, float] = {}
    records, count = _balanced(sample)
    pairs = _comparisons(records.group, count)
    for name, bins, is_absent in binned(records, census.inventory):
        if any(loss_removed(bins[rows], side, count[rows]) > DETERMINES for rows, side in pairs):
            of_group.add(name)
        if is_absent.any():
            absence[name] = loss_removed(is_absent.astype(np.intp), records.outcome, count)
        if loss_removed(bins, records.outcome, count) > DETERMINES:
            of_outcome.add(name)

    by_absence = sorted(name for name, share in absence.items() if share > ABSENCE_DETERMINES)
    of_outcome.update(by_absence)
    if of_group:
        yield doubts.feature_tells_group(sorted(of_group))
    if of_outcome:
        yield doubts.feature_tells_outcome(sorted(of_outcome), by_absence)
    if telling := [n for n in absence if absence[n] > ABSENCE_TELLS and n not in of_outcome]:
        yield table.absence_tells_outcome(telling)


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


def binned(
    records: Records, inventory: Inventory
) -> Iterator[tuple[str, Codes, NDArray[np.bool_]]]:
    """Yield each feature's name, its levels or bins, and where it is missing."""
    most = int(np.clip(len(records.outcome) // 20, 3, MOST_BINS))
    for numeric, values in zip(inventory.numeric, records.numeric.T, strict=True):
        is_absent = np.isnan(values)
        _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
        # Each value goes by its middle rank, so that a few ones are not lost among many zeros.
        bins = ((ties.cumsum() - ties / 2) * most / len(values)).astype(np.intp)
        yield numeric.name, np.where(is_absent, most, bins[which]), is_absent
    for categorical, levels in zip(inventory.categorical, records.levels.T, strict=True):
        yield categorical.name, levels, levels == len(categorical.levels)
