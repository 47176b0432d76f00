"""A comparison's rows, reduced to what its odds ratio's likelihood needs.

A stratum is one comparison in one period. Each side of a stratum is kept as a histogram of its
rows' risks. Histograms add over blocks, and only the bins that have rows exist.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.block import Block, Rowset, add_by, renumber
from sddist.inference.evidence.pairs import GROUP, REFERENCE
from sddist.inference.survey.weights import squared_weights
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Flags, Floats, Integers, Rows

PERIODS = 256  # more than a table may have
# Bins are half a log-odds wide. Each has its rows' mean risk, so that the error is second-order.
BIN_WIDTH, BINS = 0.5, 61
LARGEST_LOG_ODDS = BIN_WIDTH * (BINS // 2)


class StratumTotals(NamedTuple):
    """Sorted by comparison and period. Sums are (strata, side, outcome)."""

    comparison: Integers
    period: Integers
    rows: Floats
    weight: Floats
    squared_weight: Floats

    @property
    def has_both_sides(self) -> Flags:
        return np.asarray(self.rows.sum(2).all(1))

    @property
    def is_informative(self) -> Flags:
        """Whether it has both sides and both outcomes. How the events fell plays no part."""
        return np.asarray(self.has_both_sides & self.rows.sum(1).all(1))


class Bins(NamedTuple):
    """Sorted by stratum."""

    stratum: Integers
    side: Integers
    weight: Floats
    offset: Floats  # the log-odds that the features give, without any gap


class RiskTable(NamedTuple):
    strata: StratumTotals
    bins: Bins

    def only(self, chosen: Flags) -> "RiskTable":
        """Keep some of the strata. chosen: (strata,)."""
        bins = pick(self.bins, chosen[self.bins.stratum])
        renumbered = (np.cumsum(chosen) - 1)[bins.stratum]
        return RiskTable(pick(self.strata, chosen), bins._replace(stratum=renumbered))

    def in_effective_rows(self, scale: Floats) -> "RiskTable":
        """Divide each side's weights by the weight that is worth one row. scale: (2, n)."""
        of_stratum = scale.T[self.strata.comparison]
        weight = self.strata.weight / of_stratum[..., None]
        squared_weight = self.strata.squared_weight / of_stratum[..., None] ** 2
        of_bin = of_stratum[self.bins.stratum, self.bins.side]
        return RiskTable(
            self.strata._replace(weight=weight, squared_weight=squared_weight),
            self.bins._replace(weight=self.bins.weight / of_bin),
        )


class FittedRows(NamedTuple):
    """A block's rows of some comparisons. Each array is (rows,)."""

    block: Block
    comparison: Integers
    side: Integers
    period: Integers
    log_odds: Floats


class _Histogram(NamedTuple):
    key: Integers  # runs over comparison, period, side, bin and outcome
    sums: Floats  # (keys, 4): of 1, w, w^2 and w mu


def tabulate_risks(rows: Rowset, cells: Integers, coefficients: Floats) -> RiskTable:
    """cells: (2, n). coefficients: (2, n, p), which differ between the sides only in the gap."""
    parts = rows.each(partial(_histograms, cells, coefficients))
    histogram = concatenate([histogram for part in parts for histogram in part])
    side_and_bin, outcome = np.divmod(histogram.key, 2)
    count, weight, squares, expected = histogram.sums.T

    bin_keys, bin_of = np.unique(side_and_bin, return_inverse=True)
    stratum_key, side = np.divmod(bin_keys // BINS, 2)
    stratum_keys, stratum = np.unique(stratum_key, return_inverse=True)
    comparison, period = np.divmod(stratum_keys, PERIODS)

    label = (2 * stratum + side)[bin_of] * 2 + outcome
    sums = (add_by(label, values, 4 * len(period)) for values in (count, weight, squares))
    strata = StratumTotals(comparison, period, *(values.reshape(-1, 2, 2) for values in sums))

    of_bin = add_by(bin_of, weight)
    gap = coefficients[GROUP, :, 0] - coefficients[REFERENCE, :, 0]
    offset = special.logit(add_by(bin_of, expected) / of_bin) - side * gap[comparison[stratum]]
    return RiskTable(strata, Bins(stratum, side, of_bin, offset))


def fitted_rows(block: Block, cells: Integers, coefficients: Floats) -> Iterator[FittedRows]:
    """Yield the rows one compared group at a time, since the groups share the reference's."""
    group = cells[GROUP] - cells[REFERENCE]
    for each in np.unique(group):
        comparisons = np.flatnonzero(group == each)
        ascending = cells[:, comparisons].T.ravel()
        part = block.only(np.isin(block.cells, ascending))
        position, side = np.divmod(np.searchsorted(ascending, part.cells), 2)
        comparison, sizes = comparisons[position], np.diff(part.bounds)
        log_odds = _log_odds(part.rows, coefficients[side, comparison], sizes)
        period = np.zeros(len(part), np.int64) if part.period is None else part.period.astype(int)
        yield FittedRows(part, comparison.repeat(sizes), side.repeat(sizes), period, log_odds)


def _log_odds(rows: Rows, coefficients: Floats, sizes: Integers) -> Floats:
    """Give each cell's rows their own model. coefficients: (cells, p). sizes: (cells,)."""
    slopes = coefficients[:, 1 : 1 + rows.numeric.shape[1]].repeat(sizes, axis=0)
    log_odds: Floats = coefficients[:, 0].repeat(sizes) + np.einsum(
        "ij,ij->i", rows.numeric, slopes
    )
    of_code = coefficients.copy()
    of_code[:, 0] = 0.0  # code 0 is the omitted level
    first_term = (np.arange(len(sizes)) * coefficients.shape[1]).repeat(sizes)
    for codes in rows.codes.T:
        log_odds += of_code.take(first_term + codes)
    return log_odds


def _histograms(cells: Integers, coefficients: Floats, block: Block) -> list[_Histogram]:
    return [_histogram(rows) for rows in fitted_rows(block, cells, coefficients)]


def _histogram(rows: FittedRows) -> _Histogram:
    block, per_side = rows.block, 2 * BINS
    log_odds = rows.log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
    risk_bin = np.rint(log_odds / BIN_WIDTH).astype(np.int64) + BINS // 2
    # Numbered in two steps, so that no array has an entry for a stratum that does not exist.
    side_keys, side = renumber((rows.comparison * PERIODS + rows.period) * 2 + rows.side)
    keys, key = renumber(side * per_side + 2 * risk_bin + block.rows.outcome)
    count = np.ones(len(block)) if block.count is None else block.count
    values = count, block.weight, squared_weights(block), block.weight * special.expit(log_odds)
    sums = np.column_stack([add_by(key, each) for each in values])
    return _Histogram(side_keys[keys // per_side] * per_side + keys % per_side, sums)
