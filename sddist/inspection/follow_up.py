"""Rows of a kind of which hardly any were followed to the horizon.

A row that was followed stands for the lost rows that are like it. Where there is none to stand for
them, only the events are left, and the rates come out far too high. Late entrants to a study are
the usual case, if the period or a feature tells who they are.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sddist.adjustment.censoring import LEAST_CHANCE
from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.inspection.features import binned
from sddist.inspection.periods import without_periods
from sddist.notices import Notice, doubts
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats
from sddist.tables.parsing.cells import spell
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT, NON_EVENT

FEWEST_LOST = 20  # for rows of one kind to be judged by how few of them were followed
# Lost rows that nobody stands for raise a rate by their share. A few dozen may be chance.
LEAST_SHARE, FEWEST_STRANDED = 0.03, 75
MOST_RECORDS = 50_000  # of the sample, whose order is random


def feature_tells_follow_up(census: Census, kept: Inventory, sample: Records) -> Iterator[Notice]:
    """Look at each period, each level of a feature, and each end of a number's range."""
    if sample.time is None:
        return
    records = pick(sample, slice(MOST_RECORDS))
    numbers, names = {feature.name for feature in kept.numeric}, []
    for name, bins, is_absent in binned(records, kept):
        table = _outcomes(records, bins)
        total = table.sum(0)
        stranded = table[_is_unfinished(table, total), LOST].sum()
        if name in numbers:
            known = table[:-1] if is_absent.any() else table
            ends = np.concatenate([known.cumsum(0), known[::-1].cumsum(0)])
            stranded = ends[_is_unfinished(ends, total), LOST].max(initial=stranded)
        if stranded >= max(LEAST_SHARE * total.sum(), FEWEST_STRANDED):
            names.append(name)

    # Each period has figures of its own, so there it matters however few rows are stranded.
    if sample.period is not None:
        table, periods = _outcomes(sample, sample.period, len(kept.periods)), np.array(kept.periods)
        if (is_unfinished := _is_unfinished(table, table.sum(0))).any():
            listed = list(map(spell, periods[is_unfinished].tolist()))
            remedy = without_periods(periods, is_unfinished, census.book)
            yield doubts.feature_tells_follow_up(sorted(names), listed, remedy)
            return
    if names:
        yield doubts.feature_tells_follow_up(sorted(names))


def _outcomes(records: Records, kind: NDArray[np.integer], fewest_kinds: int = 0) -> Floats:
    """Count the rows: (kinds, outcomes)."""
    kinds, outcomes = max(int(kind.max()) + 1, fewest_kinds), LOST + 1
    label = outcomes * kind.astype(np.int64) + records.outcome
    counts = np.bincount(label, counts_and_weights(records)[0], kinds * outcomes)
    return counts.reshape(kinds, outcomes).astype(float)


def _is_unfinished(rows: Floats, total: Floats) -> Flags:
    """rows: (kinds, outcomes). total: (outcomes,), of the whole table."""
    followed, events, lost = rows[:, NON_EVENT], rows[:, EVENT], rows[:, LOST]
    # So many would have been followed at the whole table's odds, or at even odds if that is fewer.
    expected = lost * min(total[NON_EVENT] / max(total[LOST], 1), 1)
    is_bare = (followed < LEAST_CHANCE * expected) & (expected >= FEWEST_LOST)
    # At a very high risk nobody reaches the horizon either, but then little is unknown.
    return is_bare & (lost >= events / 2)
