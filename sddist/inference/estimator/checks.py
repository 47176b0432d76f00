"""The whole table's adjusted figures under each objection that a finding may meet.

Three objections change the rows or the terms, and are studies of their own, with their own models.
Leaving a place out needs only the sums. All take the main study's wobble, and its units' effects.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sddist.adjustment.periods import period_bands, with_bands
from sddist.design.block import Block
from sddist.inference.estimator.periods import Wobble
from sddist.inference.estimator.scope import Columns, Scope
from sddist.inference.estimator.strata import Subsets, Summed
from sddist.inference.estimator.subgroups import Levels
from sddist.numerics.rows import Flags


def unchanged(block: Block) -> Block:
    return block


def unweighted(block: Block) -> Block:
    weight = np.ones(len(block)) if block.count is None else block.count
    return replace(block, rows=block.rows._replace(sample_weight=weight))


def complete_rows(levels: Sequence[Levels], block: Block) -> Block:
    has_blank = [each.of(block.rows) == len(each.names) - 1 for each in levels if each.has_blanks]
    return block.where(~np.any(has_blank, 0))


def straight_lines(periods: int, terms: int, block: Block) -> Block:
    """Give a block in the paper's terms, of which there are so many, its bands of periods."""
    if block.period is None or periods < 2:
        return block
    return replace(block, rows=with_bands(block.rows, period_bands(periods)[block.period], terms))


def figures_of(
    summed: Summed, table: Scope, wobble: Wobble, is_kept: Flags | bool = True
) -> Columns:
    """Return a check's row, from the strata that it keeps. table: the main study's."""
    is_used = summed.strata.has_both & is_kept
    if not is_used.any():
        return {"rows": 0}
    step, period = summed.step.only(is_used), summed.strata.period[is_used]
    scope = Scope.of(step, Subsets.whole(len(period)), table.clustering).with_wobble(wobble, period)
    return {"rows": round(step.sums.counts.rows.sum()), **scope.row()}


def most_telling(places: Scope) -> int | None:
    """Return the subset without which the gap moves most toward zero, unless it is the only one."""
    weight, excess = places.rates.weight, places.subsets.total(places.rates.excess)
    if np.count_nonzero(weight) < 2:
        return None
    left = np.sign(excess.sum()) * (excess.sum() - excess) / (weight.sum() - weight)
    # Rounded, so that the last digits of a sum, which vary with the cluster, break no tie.
    return int(np.where(weight > 0, left.round(12), np.inf).argmin())
