"""Weights for follow-up that ends early: the inverse of the chance of still being followed.

    G(t | cell, x) = product over t_k < t of (1 - hazard[cell, k]) ^ exp(x'b)

A row that is not lost stands for 1 / G rows, at its event or at the horizon (Robins and Rotnitzky
1992). Being lost follows Cox's model, with slopes b for all and a baseline for each cell. Without
features G is the cell's Kaplan-Meier curve of the losses, and the weighted rate is Kaplan-Meier's.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sddist.adjustment.terms import sample_rows
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.encoding import Encoding
from sddist.design.records import LOST, Records
from sddist.design.sample import counts_and_weights, each_field
from sddist.numerics.rows import Floats, Integers, Rows

MOST_TIMES, FEWEST_TIMES, MOST_NUMBERS = 128, 8, 4e6  # each loss moves to the nearest of the times
COX_ROUNDS, COX_RIDGE = 12, 1.0
# A small cell borrows from its group: so many losses for its level, and rows at risk for its shape.
BORROWED_LOSSES, BORROWED_ROWS = 2.0, 10.0
LEAST_CHANCE = 0.02  # so no row stands for more than 50


class RiskSets(NamedTuple):
    cells: Integers
    lost: Floats  # (cells, times): the weight lost at each time
    at_risk: Floats  # (cells, times): the sum of weight times exp(x'b) that could have been


@dataclass(frozen=True)
class Censoring:
    encoding: Encoding
    winsoriser: Winsoriser
    groups: int
    times: Floats  # t_k
    slopes: Floats  # (terms,): b

    @classmethod
    def of(
        cls, sample: Records, encoding: Encoding, winsoriser: Winsoriser, shape: tuple[int, ...]
    ) -> Self:
        """Choose the times, and fit the slopes, on a sample. shape: (locations, groups)."""
        assert sample.time is not None
        is_lost, (count, _) = sample.outcome == LOST, counts_and_weights(sample)
        size = int(np.clip(MOST_NUMBERS / np.prod(shape), FEWEST_TIMES, MOST_TIMES))
        if len(grid := np.unique(sample.time[is_lost])) > size:
            shares, lost = (np.arange(size) + 0.5) / size, sample.time[is_lost]
            grid = np.quantile(lost, shares, method="inverted_cdf", weights=count[is_lost])
        grid = np.unique(grid) if len(grid) else np.zeros(1)
        model = cls(encoding, winsoriser, shape[1], grid, np.zeros(len(encoding.terms)))
        rows = model._rows(sample)
        for _ in range(COX_ROUNDS if encoding.features else 0):
            model = replace(model, slopes=model.slopes + model._cox_step(sample, rows))
        return model

    def risk_sets(self, records: Records) -> RiskSets:
        _, weight = counts_and_weights(records)
        return self._risk_sets(records, weight, self._relative_hazard(self._rows(records)))[0]

    def log_chances(self, lost: Floats, at_risk: Floats, row_weight: float) -> Floats:
        """Return log G at x'b = 0 after 0, 1 ... all of the times: (cells, times + 1).

        lost, at_risk: (locations, groups, times).
        """
        lost, at_risk = lost / row_weight, at_risk / row_weight
        of_group = lost.sum(0) / np.maximum(at_risk.sum(0), 1e-12)
        expected = (at_risk * of_group).sum(2, keepdims=True)
        level = (lost.sum(2, keepdims=True) + BORROWED_LOSSES) / (expected + BORROWED_LOSSES)
        hazard = (lost + BORROWED_ROWS * level * of_group) / (at_risk + BORROWED_ROWS)
        steps = np.log1p(-hazard.clip(max=1 - LEAST_CHANCE)).reshape(-1, len(self.times))
        return np.pad(steps.cumsum(1), ((0, 0), (1, 0)))

    def weighted(self, records: Records, log_chances: Floats) -> Records:
        """Leave out the lost rows, and let the others stand for them."""
        followed = np.flatnonzero(records.outcome != LOST)
        records = each_field(lambda field: field.take(followed, axis=0), [records])
        cell = cell_number(records.location, records.group, self.groups)
        log_chance = log_chances[cell, self._exposure(records)]
        chance = np.exp(log_chance * self._relative_hazard(self._rows(records)))
        weight = 1.0 if records.sample_weight is None else records.sample_weight
        return replace(records, sample_weight=weight / chance.clip(LEAST_CHANCE), time=None)

    def _rows(self, records: Records) -> Rows:
        rows = sample_rows(records, self.encoding, self.winsoriser)
        return rows._replace(outcome=(records.outcome == LOST).astype(np.uint8))

    def _relative_hazard(self, rows: Rows) -> Floats:
        relative: Floats = np.exp(times(rows, self.slopes).clip(-10, 10))
        return relative

    def _exposure(self, records: Records) -> Integers:
        """Count the times at which each row could be lost. At a tie, an event comes first."""
        assert records.time is not None
        nearest = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, records.time)
        passed = np.searchsorted(self.times, records.time)
        return np.where(records.outcome == LOST, nearest + 1, passed)

    def _risk_sets(
        self, records: Records, weight: Floats, relative: Floats
    ) -> tuple[RiskSets, Integers]:
        cells, cell = renumber(cell_number(records.location, records.group, self.groups))
        width = len(self.times) + 1
        last = cell * width + self._exposure(records)
        lost, leaving = (
            add_by(last, values, len(cells) * width).reshape(-1, width)[:, 1:]
            for values in (weight * (records.outcome == LOST), weight * relative)
        )
        return RiskSets(cells, lost, leaving[:, ::-1].cumsum(1)[:, ::-1]), last

    def _cox_step(self, sample: Records, rows: Rows) -> Floats:
        """Step toward the zero of the partial likelihood's score, with Breslow's ties.

            score = sum of w (lost - e) x,    e = exp(x'b) times the cell's cumulative hazard

        The information is taken as if the risk sets' means did not change with time.
        """
        weight, relative, terms = rows.sample_weight, self._relative_hazard(rows), len(self.slopes)
        sets, last = self._risk_sets(sample, weight, relative)
        hazard = sets.lost / np.maximum(sets.at_risk, 1e-300)
        cumulative = np.pad(hazard.cumsum(1), ((0, 0), (1, 0)))
        expected, cell = weight * relative * cumulative.take(last), last // cumulative.shape[1]
        score = sums_by(rows, weight * rows.outcome - expected, 0 * cell, 1, terms)[0]
        by_cell = sums_by(rows, expected, cell, len(sets.cells), terms)
        information = gram(rows, expected, terms) + COX_RIDGE * np.eye(terms)
        information -= by_cell.T @ (by_cell / np.maximum(by_cell[:, :1], 1e-300))
        step: Floats = np.linalg.solve(information, score - COX_RIDGE * self.slopes)
        return step / max(np.abs(step).max(), 1)
