"""What the rows of unknown group could do to the finding, were they on one side or the other.

Those rows are in no block. Their sums give the shift of the figures within locations exactly. What
their features add to that is found by making the study again, on samples:

    shift = shift within locations + (adjusted shift - shift within locations), on the samples
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sddist.adjustment.terms import Adjustment
from sddist.columns import interval
from sddist.design.block import Block, cell_number
from sddist.design.records import Inventory, Records, UnknownGroup
from sddist.design.sample import counts_and_weights
from sddist.design.status import OWN_MODEL_ROWS
from sddist.inference.cells import GROUP, REFERENCE, SIDES
from sddist.inference.estimator.checks import unchanged
from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.own import Models, Study, fit_own_models
from sddist.inference.estimator.ratio import MantelHaenszel
from sddist.inference.estimator.scope import Columns
from sddist.inference.estimator.shared import learn_shared_models
from sddist.inference.estimator.strata import (
    PERIODS,
    Counts,
    Step,
    Subsets,
    Summed,
    Tally,
    sum_strata,
    unadjusted_step,
)
from sddist.inference.noise import Noise
from sddist.numerics.arrays import concatenate, each_array, pick
from sddist.numerics.chunks import Map
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import Flags, Floats, Integers

CHECKS = "unknown_as_group", "unknown_as_reference", "unknown_against"
LEFT_OUT = -1  # in place of a side
SIDE_RECORDS = 12_000  # of the sample, which leave about a tenth of a point of noise in a shift


class _Means(NamedTuple):
    """Each stratum's mean outcome, over its rows of either side and of unknown group."""

    keys: Integers
    values: Floats

    def exceeded_by(self, outcome: Floats, location: Integers, period: Integers) -> Flags:
        return outcome > self.values[np.searchsorted(self.keys[:-1], location * PERIODS + period)]


def unknown_groups(
    adjusted: Columns,
    main: Summed,
    sample: Records,
    adjustment: Adjustment,
    inventory: Inventory,
    map_tasks: Map,
) -> Iterator[Columns]:
    """Yield the three checks' rows. adjusted: the group's row of the overall table."""
    strata, group = main.strata, main.study.group
    unknown, noise = inventory.unknown_group, Noise(adjustment.encoding.link)
    assert unknown is not None
    weight = unknown.weight / inventory.mean_weight
    total = unknown.outcome / inventory.mean_weight / (inventory.mean_amount or 1.0)
    added, known = Counts(unknown.rows, unknown.events, weight, total), strata.tally.counts
    keys = np.r_[strata.keys, unknown.location * PERIODS + unknown.period]
    joined = Subsets.by(keys)
    totals = joined.total(np.r_[known.total.sum(1), total])
    means = _Means(np.unique(keys), totals / joined.total(np.r_[known.weight.sum(1), weight]))

    is_above = means.exceeded_by(total / weight, unknown.location, unknown.period)
    figures, rows = [], []
    for side in _sides(is_above, adjusted["gap"]):
        placed = Counts._make(values[:, None] * (side[:, None] == SIDES) for values in added)
        counts = each_array(joined.total, concatenate([known, placed]))
        counts = pick(counts, counts.has_both)
        figures.append(
            _estimates(unadjusted_step(Tally.of_counts(counts), noise, np.arange(len(counts.rows))))
        )
        rows.append(round(counts.rows.sum()))

    if adjustment.encoding.features and len(unknown.sample.outcome):
        blocks = _sample_blocks(
            sample, unknown, group, known, means, adjusted["gap"], adjustment, inventory
        )
        by_features = list(map_tasks(_what_features_add, blocks, [adjustment.terms] * len(blocks)))
        figures = list(np.add(figures, by_features))

    bound = 1.0 if noise.link == LOGIT else np.inf
    for check, after, size in zip(CHECKS, figures[1:], rows[1:], strict=True):
        of_gap, of_log_ratio = after - figures[0]
        yield {
            "check": check,
            "rows": size,
            **{name: np.clip(adjusted[name] + of_gap, -bound, bound) for name in interval("gap")},
            **{name: adjusted[name] * np.exp(of_log_ratio) for name in interval("odds_ratio")},
        }


def _sides(is_above: Flags, gap: float) -> list[Integers]:
    """Return each unknown row's side: as things are, and then under each of the CHECKS.

    Against a positive gap, a row goes to the reference if its outcome is above its stratum's mean.
    """
    everywhere = [np.full(len(is_above), side) for side in (LEFT_OUT, GROUP, REFERENCE)]
    return [*everywhere, np.where(is_above == (gap > 0), REFERENCE, GROUP)]


def _estimates(step: Step) -> Floats:
    """Return the gap and the log odds ratio, which is NaN where it would be infinite."""
    whole = Subsets.whole(len(step.sums.counts.rows))
    (expected, rate), log_ratio = (
        Standardisation(step, whole).rates[0],
        MantelHaenszel(step, whole).log_ratio,
    )
    return np.r_[rate - expected, np.where(np.isfinite(log_ratio), log_ratio, np.nan)]


def _sample_blocks(
    sample: Records,
    unknown: UnknownGroup,
    group: int,
    known: Counts,
    means: _Means,
    gap: float,
    adjustment: Adjustment,
    inventory: Inventory,
) -> list[Block]:
    """Return a block for each of `_sides`. Each kind of row has its weight in the whole table."""
    parts = [pick(sample, np.flatnonzero(sample.group == own)[:SIDE_RECORDS]) for own in (0, group)]
    totals = *known.weight.sum(0), unknown.weight.sum() / inventory.mean_weight
    encoded, counts = [], []
    for records, total in zip([*parts, unknown.sample], totals, strict=True):
        count, weight = counts_and_weights(records)
        rows = adjustment.with_shared_terms(records, adjustment.linear_rows(records))
        encoded.append(rows._replace(sample_weight=weight * total / (weight.sum() or 1.0)))
        counts.append(count)
    everything = [*parts, unknown.sample]
    rows, count = concatenate(encoded), np.concatenate(counts)
    location = np.concatenate([records.location for records in everything]).astype(np.int64)
    period = np.concatenate([0 * r.outcome if r.period is None else r.period for r in everything])
    of_known = SIDES.repeat([len(part.outcome) for part in parts])
    is_above = means.exceeded_by(rows.outcome, location, period.astype(np.int64))[len(of_known) :]

    blocks = []
    for of_unknown in _sides(is_above, gap):
        side = np.r_[of_known, of_unknown]
        cell = cell_number(location, side, 2)
        order = np.flatnonzero(side != LEFT_OUT)
        order = order[np.argsort(cell[order], kind="stable")]
        cells, sizes = np.unique(cell[order], return_counts=True)
        block = Block(pick(rows, order), cells, np.r_[0, sizes.cumsum()], count[order])
        blocks.append(replace(block, period=period[order]))
    return blocks


def _what_features_add(block: Block, terms: int) -> Floats:
    """Return the adjusted `_estimates` less those within locations, on a block of two groups."""
    if not len(block):
        return np.zeros(2)
    study = Study(GROUP, 2, unchanged, learn_shared_models(block, 2, terms))
    assert block.count is not None
    is_large = np.add.reduceat(block.count, block.bounds[:-1]) >= OWN_MODEL_ROWS
    large = np.flatnonzero(np.bincount(block.cells // 2, is_large) == 2)
    models = Models.of(study, fit_own_models(block, study, 0, large))
    ((_, strata, step),) = sum_strata(block, [models])
    return _estimates(step) - _estimates(unadjusted_step(strata.tally, step.noise, step.merged))
