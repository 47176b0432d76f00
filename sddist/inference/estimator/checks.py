"""The whole table's adjusted figures under each objection that a finding may meet.

Three objections change the rows or the terms, and are studies of their own, with their own models.
Leaving a place out needs only the sums. All take the main study's wobble, and its units' effects.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sddist.adjustment.periods import period_bands, with_bands
from sddist.design.block import Block
from sddist.inference.estimator.columns import Columns, gap_figures, ratio_figures
from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.periods import Wobble
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import (
    Step,
    Strata,
    Subsets,
)
from sddist.inference.estimator.subgroups import Levels
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags


class Finding(NamedTuple):
    """The main study, which the checks are set against."""

    strata: Strata
    adjusted: Step
    clustering: Clustering
    wobble: Wobble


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


def figures_of(strata: Strata, step: Step, main: Finding, is_kept: Flags | None = None) -> Columns:
    """Return a check's row, from the strata that it keeps."""
    is_kept = strata.has_both if is_kept is None else strata.has_both & is_kept
    if not is_kept.any():
        return {"rows": 0}
    step, period = step._replace(sums=pick(step.sums, is_kept)), strata.period[is_kept]
    whole = Subsets.whole(len(period))
    ratios, rates = MantelHaenszel(step, whole), Standardisation(step, whole)
    of_ratio, of_gap = (
        main.wobble.added_to(s, whole, period) for s in (ratios.shares, rates.sensitivity)
    )
    figures = ratio_figures(ratios, main.clustering, of_ratio)
    figures |= gap_figures(rates.figures(ratios, main.clustering, of_gap))
    rows = round(step.sums.counts.rows.sum())
    return {name: value.item() for name, value in figures.items()} | {"rows": rows}


def without_place(main: Finding, names: Sequence[str]) -> Iterator[Columns]:
    """Leave out the one location that moves the gap most toward zero."""
    locations = Subsets.by(main.strata.location)
    rates = Standardisation(main.adjusted, locations)
    if np.count_nonzero(rates.weight) < 2:
        return
    excess = locations.total(rates.excess)
    left = np.sign(excess.sum()) * (excess.sum() - excess) / (rates.weight.sum() - rates.weight)
    # Rounded, so that the last digits of a sum, which vary with the cluster, break no tie.
    is_out = locations.label == np.where(rates.weight > 0, left.round(12), np.inf).argmin()
    detail = names[main.strata.location[is_out][0]]
    figures = figures_of(main.strata, main.adjusted, main, ~is_out)
    yield {"check": "without_place", "detail": detail, **figures}
