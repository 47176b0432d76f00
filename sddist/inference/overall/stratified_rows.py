"""Passes over the rows of some strata, a batch at a time.

Without features, the rows of a stratum differ only in side, outcome and weight. Its four counts
then stand in for them, and only a variance across units needs to see the table.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sddist.design.block import Block, Rowset, add_by, renumber
from sddist.design.units import UnitMoments, UnitSums
from sddist.inference.overall.strata import Strata, StratumLookup
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats, Integers, Rows

Summary = TypeVar("Summary")
# A batch's sums by stratum and term stay small, and its rows stay in the processor's cache.
BATCH_RECORDS = 50_000


@dataclass(frozen=True)
class LabelledRows:
    """Each array has an entry for every record."""

    rows: Rows
    label: Integers  # an index into a flat array of (the batch's strata, 2, 2)
    count: Floats | None
    location: Integers | None = None
    unit: NDArray[np.uint64] | None = None
    survey_stratum: NDArray[np.int32] | None = None


class Batch(NamedTuple):
    """The rows of a few strata."""

    strata: Integers
    may_be_cut: Flags  # of each stratum: whether other batches may have rows of it
    records: LabelledRows

    def look_up(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each record its value from (all strata,), (all strata, 2) or (all strata, 2, 2)."""
        return self.spread(values[self.strata])

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """The same from an array of the batch's strata alone."""
        return values.repeat(4 // math.prod(values.shape[1:])).take(self.records.label)

    def total(self, of_records: Floats) -> Floats:
        """Sum the records' values into (the batch's strata, 2, 2)."""
        return add_by(self.records.label, of_records, 4 * len(self.strata)).reshape(-1, 2, 2)


class StratifiedRows(NamedTuple):
    strata: Strata
    table: Rowset
    has_features: bool

    def reduce(
        self,
        summarise: Callable[[Batch], Summary],
        combine: Callable[[Sequence[Summary]], Summary],
    ) -> Summary:
        """Summarise each batch, and combine the summaries within blocks and then across them."""
        if not self.has_features:
            return summarise(_collapsed(self.strata))
        of_blocks = self.table.each(partial(_reduce_block, self.strata.lookup, summarise, combine))
        return combine([summary for summaries in of_blocks for summary in summaries])

    def by_unit(self, function: Callable[[Batch], UnitSums], factors: Floats) -> UnitMoments:
        of_block = partial(_unit_sums, self.strata.lookup, self.has_features, function)
        return self.table.by_unit(of_block, factors)


def _reduce_block(
    lookup: StratumLookup,
    summarise: Callable[[Batch], Summary],
    combine: Callable[[Sequence[Summary]], Summary],
    block: Block,
) -> list[Summary]:
    """Return one summary, or none if the block has no rows of the strata."""
    batches = (_labelled(lookup, run) for run in _runs_of_locations(block, lookup.groups))
    summaries = [summarise(batch) for batch in batches if len(batch.strata)]
    return [combine(summaries)] if summaries else []


def _unit_sums(
    lookup: StratumLookup, has_features: bool, function: Callable[[Batch], UnitSums], block: Block
) -> UnitSums:
    return function(_labelled(lookup, block if has_features else block.without_features()))


def _runs_of_locations(block: Block, groups: int) -> Iterator[Block]:
    """Cut a block between locations, about every BATCH_RECORDS records."""
    cell_of_cut = np.searchsorted(block.bounds, np.arange(0, len(block), BATCH_RECORDS), "right")
    firsts = np.unique(block.cells[cell_of_cut - 1] // groups) * groups
    for first, end in zip(firsts, [*firsts[1:], block.cells.max(initial=0) + 1], strict=False):
        yield block.between(int(first), int(end) - 1)


def _labelled(lookup: StratumLookup, block: Block) -> Batch:
    """Find each record's stratum and side, and leave out those that have none."""
    # The look-up is done once for each cell and period, of which there are far fewer than records.
    cell_period = np.arange(len(block.cells)).repeat(np.diff(block.bounds))
    present = np.arange(len(block.cells))
    if block.period is not None:
        present, cell_period = renumber(cell_period * lookup.periods + block.period)
    cell, period = np.divmod(present, lookup.periods)
    location, group = np.divmod(block.cells[cell], lookup.groups)
    stratum = lookup.find(location * lookup.periods + period)
    is_used = (stratum >= 0) & np.isin(group, (0, lookup.group))
    strata = np.unique(stratum[is_used])
    label_of_non_events = 4 * np.searchsorted(strata, stratum) + 2 * (group > 0)

    label = label_of_non_events.take(cell_period)
    label += block.rows.outcome
    records = LabelledRows(block.rows, label, block.count)
    if block.unit is not None:
        locations = location.take(cell_period)
        records = replace(
            records, location=locations, unit=block.unit, survey_stratum=block.stratum
        )
    if not is_used.all():
        records = pick(records, np.flatnonzero(is_used.take(cell_period)))
    return Batch(strata, lookup.may_be_cut[strata], records)


def _collapsed(strata: Strata) -> Batch:
    """Make one record of each stratum, side and outcome, which counts as Kish's (1965) rows."""
    label = np.flatnonzero(strata.counts.weight)
    weight, squares = strata.counts.weight.take(label), strata.counts.squares.take(label)
    outcome, no_terms = (label % 2).astype(np.uint8), np.zeros((len(label), 0))
    rows = Rows(no_terms, no_terms.astype(np.uint16), outcome, weight, np.ones_like(outcome), 0, 1)
    records = LabelledRows(rows, label, weight**2 / squares)
    return Batch(np.arange(strata.size), np.zeros(strata.size, bool), records)
