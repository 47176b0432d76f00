"""Rows of a kind of which hardly any were followed to the horizon.

A row that was followed stands for the lost rows that are like it. Where there is none to stand for
them, only the events are left, and the rates come out far too high. Late entrants to a study are
the usual case, if the period or a feature tells who they are.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sddist.adjustment.censoring import LEAST_CHANCE
from sddist.design.block import add_by
from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.errors import InputError
from sddist.inspection.features import binned
from sddist.notices import Notice, doubts
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats
from sddist.tables.records.tally import EVENT, NON_EVENT

FEWEST_LOST = 20  # for rows of one kind to be judged by how few of them were followed
# Lost rows that nobody stands for raise a rate by their share. A few dozen may be chance.
LEAST_SHARE, FEWEST_STRANDED = 0.03, 75
MOST_RECORDS = 50_000  # of the sample, whose order is random


def refuse_unfinished_periods(sample: Records, periods: Sequence[float]) -> None:
    if sample.period is None or len(periods) < 2:
        return
    count, _ = counts_and_weights(sample)
    lost, followed = (
        add_by(sample.period, count * (sample.outcome == y)) for y in (LOST, NON_EVENT)
    )
    unfinished = np.flatnonzero((followed < LEAST_CHANCE * lost) & (lost >= FEWEST_LOST))
    if len(unfinished):
        listed = ", ".join(f"{periods[period]:.10g}" for period in unfinished.tolist())
        raise InputError(
            f"Hardly a row of the period {listed} was followed as far as the horizon, so its risk "
            "by then is unknown. Use a shorter --horizon, or leave those rows out with --where."
        )


def features_that_tell_follow_up(sample: Records, inventory: Inventory) -> Iterator[Notice]:
    """Look at each level of a feature, and at each end of a number's range."""
    if sample.time is None:
        return
    records = pick(sample, slice(MOST_RECORDS))
    count, _ = counts_and_weights(records)
    numbers, names = {feature.name for feature in inventory.numeric}, []
    for name, bins, is_absent in binned(records, inventory):
        label = 3 * bins.astype(np.int64) + records.outcome
        table = add_by(label, count, 3 * (int(bins.max()) + 1)).reshape(-1, 3)
        total = table.sum(0)
        stranded = table[_is_unfinished(table, total), LOST].sum()
        if name in numbers:
            known = table[:-1] if is_absent.any() else table
            ends = np.concatenate([known.cumsum(0), known[::-1].cumsum(0)])
            stranded = ends[_is_unfinished(ends, total), LOST].max(initial=stranded)
        if stranded >= max(LEAST_SHARE * total.sum(), FEWEST_STRANDED):
            names.append(name)
    if names:
        yield doubts.feature_tells_follow_up(sorted(names))


def _is_unfinished(rows: Floats, total: Floats) -> Flags:
    """rows: (kinds, outcomes). total: (outcomes,), of the whole table."""
    followed, events, lost = rows[:, NON_EVENT], rows[:, EVENT], rows[:, LOST]
    # So many would have been followed at the whole table's odds, or at even odds if that is fewer.
    expected = lost * min(total[NON_EVENT] / max(total[LOST], 1), 1)
    is_bare = (followed < LEAST_CHANCE * expected) & (expected >= FEWEST_LOST)
    # At a very high risk nobody reaches the horizon either, but then little is unknown.
    return is_bare & (lost >= events / 2)
