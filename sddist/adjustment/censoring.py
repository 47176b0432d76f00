"""Weights for follow-up that ends early: the inverse of the chance of still being followed.

    G(t | cell, x) = product over t_k < t of (1 - hazard[cell, k]) ^ exp(x'b)

A row that is not lost stands for 1 / G rows, at its event or at the horizon (Robins and Rotnitzky
1992). Being lost follows Cox's model, with slopes b for all and a baseline for each cell. Without
features G is the cell's Kaplan-Meier curve of the losses, and the weighted rate is Kaplan-Meier's.

Here a cell is a location's rows of one cohort: a group in a band of periods. Those who entered a
study late are followed for less time, so the bands cannot share a curve.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.adjustment.periods import band_of_rows, count_bands
from sddist.adjustment.terms import Adjustment
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.encoding import Encoding
from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights, effective_weights
from sddist.numerics.arrays import pick
from sddist.numerics.newton import minimise
from sddist.numerics.problems import one_problem
from sddist.numerics.rows import Flags, Floats, Integers, Queries, Rows, Sums

FEWEST_TIMES, MOST_TIMES = 8, 128  # each loss moves to the nearest of the times
MOST_HAZARDS = 4e6  # cells times times, which bounds their memory
COX_RIDGE = 1.0  # keeps the slope of a level finite where none of its rows is lost
COX_TOLERANCE = 1e-8
LARGEST_LOG_HAZARD = 10.0  # of x'b, either way
# A small cell borrows from its cohort: so many losses for its level, and rows for its shape.
BORROWED_LOSSES, BORROWED_ROWS = 2.0, 10.0
LEAST_CHANCE = 0.02  # so no row stands for more than 50
LEAST_AT_RISK = 1e-300  # keeps an empty risk set from dividing by zero


class RiskSets(NamedTuple):
    cells: Integers
    lost: Floats  # (cells, times): the weight lost at each time
    at_risk: Floats  # (cells, times): the sum of weight times exp(x'b) that could have been


@dataclass(frozen=True)
class Censoring:
    terms: Adjustment  # x: the user's terms, winsorised
    shape: tuple[int, int]  # locations, groups
    periods: int
    times: Floats  # t_k
    slopes: Floats  # (terms,): b

    def risk_sets(self, records: Records) -> RiskSets:
        _, weight = counts_and_weights(records)
        relative = _relative_hazard(self.terms.linear_rows(records), self.slopes)
        return self.exposure(records).risk_sets(weight, relative)

    def log_chances(self, sets: RiskSets, mean_weight: float) -> Floats:
        """Return log G at x'b = 0 after 0, 1 ... all of the times: (cells, times + 1)."""
        locations, cohorts = self.shape[0], self.shape[1] * count_bands(self.periods)
        totals = np.zeros((2, locations * cohorts, len(self.times)))
        totals[:, sets.cells] = sets.lost, sets.at_risk
        lost, at_risk = totals.reshape(2, locations, cohorts, -1) / mean_weight
        of_cohort = lost.sum(0) / np.maximum(at_risk.sum(0), LEAST_AT_RISK)
        expected = (at_risk * of_cohort).sum(2, keepdims=True)
        level = (lost.sum(2, keepdims=True) + BORROWED_LOSSES) / (expected + BORROWED_LOSSES)
        hazard = (lost + BORROWED_ROWS * level * of_cohort) / (at_risk + BORROWED_ROWS)
        steps = np.log1p(-hazard.clip(max=1 - LEAST_CHANCE)).reshape(-1, len(self.times))
        return _cumulative(steps)

    def weighted(self, records: Records, log_chances: Floats) -> Records:
        """Leave out the lost rows, and let the others stand for them."""
        records = pick(records, np.flatnonzero(records.outcome != LOST))
        exposure = self.exposure(records)
        log_chance = log_chances[exposure.cells[exposure.cell], exposure.times_at_risk]
        relative = _relative_hazard(self.terms.linear_rows(records), self.slopes)
        chance = np.exp(log_chance * relative).clip(LEAST_CHANCE)
        weight = 1.0 if records.sample_weight is None else records.sample_weight
        return replace(records, sample_weight=weight / chance, time=None)

    def exposure(self, records: Records) -> "Exposure":
        """At a tie, an event comes before a loss."""
        assert records.time is not None
        label = cell_number(records.location, records.group, self.shape[1])
        label = label * count_bands(self.periods) + band_of_rows(records, self.periods)
        nearest = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, records.time)
        passed = np.searchsorted(self.times, records.time)
        is_lost = records.outcome == LOST
        times_at_risk = np.where(is_lost, nearest + 1, passed)
        return Exposure(*renumber(label), times_at_risk, is_lost, len(self.times))


class Exposure(NamedTuple):
    """Where, and for how long, each of some records could have been lost."""

    cells: Integers  # those that have records
    cell: Integers  # of each record, among those
    times_at_risk: Integers  # the first so many
    is_lost: Flags
    times: int

    def risk_sets(self, weight: Floats, relative_hazard: Floats) -> RiskSets:
        def by_last_time(values: Floats) -> Floats:
            width = self.times + 1
            sums = add_by(self.cell * width + self.times_at_risk, values, len(self.cells) * width)
            return sums.reshape(-1, width)[:, 1:]

        leaving = by_last_time(weight * relative_hazard)
        at_risk = leaving[:, ::-1].cumsum(1)[:, ::-1]
        return RiskSets(self.cells, by_last_time(weight * self.is_lost), at_risk)


def add_risk_sets(*parts: RiskSets) -> RiskSets:
    cells = np.unique(np.concatenate([part.cells for part in parts]))
    totals = np.zeros((2, len(cells), parts[0].lost.shape[1]))
    for part in parts:
        totals[:, np.searchsorted(cells, part.cells)] += part.lost, part.at_risk
    return RiskSets(cells, *totals)


def learn_censoring(sample: Records, inventory: Inventory) -> tuple[Censoring, bool]:
    """Choose the times and fit the slopes, on a sample. Say too whether the fit converged."""
    encoding, periods = Encoding.of(inventory), len(inventory.periods)
    terms = Adjustment(encoding, winsoriser=Winsoriser.of(sample, inventory, encoding))
    grid = _times_of_losses(sample, inventory.rows.size * count_bands(periods))
    locations, groups = inventory.rows.shape
    model = Censoring(terms, (locations, groups), periods, grid, np.zeros(terms.terms))

    rows = terms.linear_rows(sample)._replace(
        outcome=np.zeros_like(sample.outcome), sample_weight=effective_weights(sample)
    )
    fit = minimise(
        partial(_partial_likelihood, rows, model.exposure(sample)),
        one_problem(np.full(terms.terms, COX_RIDGE)),
        model.slopes[None],
        tolerance=COX_TOLERANCE,
    )
    return replace(model, slopes=fit.coefficients[0]), bool(fit.converged[0])


def _times_of_losses(sample: Records, cells: int) -> Floats:
    """Return the times at which rows are lost, or if those are many, quantiles of them."""
    assert sample.time is not None
    is_lost = sample.outcome == LOST
    grid = np.unique(sample.time[is_lost])
    most = int(np.clip(MOST_HAZARDS / cells, FEWEST_TIMES, MOST_TIMES))
    if len(grid) > most:
        shares, count = (np.arange(most) + 0.5) / most, counts_and_weights(sample)[0][is_lost]
        grid = np.quantile(sample.time[is_lost], shares, method="inverted_cdf", weights=count)
    return np.unique(grid) if len(grid) else np.zeros(1)


def _partial_likelihood(rows: Rows, exposure: Exposure, queries: Queries) -> Sums:
    """Answer one query about the negative log of Cox's partial likelihood, with Breslow's ties.

        loss = sum over cells and times of lost log(at risk) - sum over the lost of w x'b
        gradient = sum of w (e - lost) x,    e = exp(x'b) times the cell's cumulative hazard

    The Hessian is taken as if the risk sets' means did not change with time, which overstates it.
    """
    slopes, weight = queries.coefficients[0], rows.sample_weight
    terms, relative = len(slopes), _relative_hazard(rows, slopes)
    sets = exposure.risk_sets(weight, relative)
    at_risk, lost = np.maximum(sets.at_risk, LEAST_AT_RISK), weight * exposure.is_lost
    loss = (sets.lost * np.log(at_risk)).sum() - lost @ np.log(relative)
    cumulative = _cumulative(sets.lost / at_risk)[exposure.cell, exposure.times_at_risk]
    expected = weight * relative * cumulative
    gradient = sums_by(rows, expected - lost, np.zeros_like(exposure.cell), 1, terms)
    by_cell = sums_by(rows, expected, exposure.cell, len(sets.cells), terms)
    between = by_cell.T @ (by_cell / np.maximum(by_cell[:, :1], LEAST_AT_RISK))
    hessian = gram(rows, expected, terms) - between
    return Sums(weight.sum(keepdims=True), np.array([loss]), gradient, hessian[None])


def _relative_hazard(rows: Rows, slopes: Floats) -> Floats:
    return np.exp(times(rows, slopes).clip(-LARGEST_LOG_HAZARD, LARGEST_LOG_HAZARD))


def _cumulative(steps: Floats) -> Floats:
    """Sum (cells, times) over the first 0, 1 ... all of the times."""
    return np.pad(steps.cumsum(1), ((0, 0), (1, 0)))
