"""The whole table's adjusted figures under each objection that a finding may meet.

Three objections change the rows or the terms, and are studies of their own, with their own models.
The others follow from the sums. All take the main study's wobble, and its units' effects.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sddist.adjustment.periods import period_bands, with_bands
from sddist.columns import interval
from sddist.design.block import Block
from sddist.design.records import Inventory
from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.estimator.columns import Columns, gap_figures, ratio_figures
from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.periods import Wobble
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.strata import (
    PERIODS,
    Counts,
    Step,
    Strata,
    Subsets,
    Tally,
    unadjusted_step,
)
from sddist.inference.estimator.subgroups import Levels
from sddist.numerics.arrays import concatenate, each_array, pick
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import Flags, Floats, Integers

UNKNOWN_CHECKS = "unknown_as_group", "unknown_as_reference", "unknown_against"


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
    figures |= gap_figures(rates.figures(ratios.events, main.clustering, of_gap))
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


def unknown_groups(main: Finding, adjusted: Columns, inventory: Inventory) -> Iterator[Columns]:
    """Shift the adjusted figures as far as the unknown rows shift those within locations.

    Against a positive gap, a row goes to the reference if its outcome is above its stratum's mean,
    and else to the group.
    """
    unknown = inventory.unknown_group
    if unknown is None:
        return
    weight = unknown.weight / inventory.mean_weight
    total = unknown.outcome / inventory.mean_weight / (inventory.mean_amount or 1.0)
    added, known = Counts(unknown.rows, unknown.events, weight, total), main.strata.tally.counts
    strata = Subsets.by(np.r_[main.strata.keys, unknown.location * PERIODS + unknown.period])
    mean = strata.total(np.r_[known.total.sum(1), total])
    mean /= strata.total(np.r_[known.weight.sum(1), weight])
    is_above = total / weight > mean[strata.label[len(known.rows) :]]

    def within_locations(side: Integers) -> tuple[Floats, float]:
        """Return the gap and the log odds ratio, and the rows. A side of -1 leaves a row out."""
        placed = each_array(lambda values: values[:, None] * (side[:, None] == [0, 1]), added)
        counts = each_array(strata.total, concatenate([known, placed]))
        counts = pick(counts, counts.has_both)
        whole = Subsets.whole(len(counts.rows))
        step = unadjusted_step(
            Tally.of_counts(counts), main.adjusted.noise, np.arange(len(whole.label))
        )
        expected, rate = Standardisation(step, whole).rates[0]
        return np.r_[rate - expected, MantelHaenszel(step, whole).log_ratio], counts.rows.sum()

    everywhere = np.ones(len(weight), np.int64)
    before, _ = within_locations(-everywhere)
    against = np.where(is_above == (adjusted["gap"] > 0), REFERENCE, GROUP)
    bound = 1.0 if main.adjusted.noise.link == LOGIT else np.inf
    for check, side in zip(
        UNKNOWN_CHECKS, (GROUP * everywhere, REFERENCE * everywhere, against), strict=True
    ):
        after, rows = within_locations(side)
        gap = np.array([adjusted[name] for name in interval("gap")]) + after[0] - before[0]
        row = dict(zip(interval("gap"), gap.clip(-bound, bound), strict=True))
        if np.isfinite([before[1], after[1]]).all():
            factor = np.exp(after[1] - before[1])
            row |= {name: adjusted[name] * factor for name in interval("odds_ratio")}
        yield {"check": check, "rows": round(rows), **row}
