"""The logistic model that weights the rows, and its sums by stratum.

    logit pi = intercept[stratum] + x' slopes        a row's chance of an event in the reference
    logit mu = logit pi + g gap[stratum]             its own chance, where g is 1 in the group
    gap      = design[stratum] . gap_coefficients    a constant, and under --period a line in time

No figure is read from the intercepts. They only set the weights, so rough ones do.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.design.algebra import times
from sddist.design.block import add_by
from sddist.inference.overall.strata import Subsets
from sddist.inference.overall.stratified_rows import Batch
from sddist.numerics.arrays import each_array
from sddist.numerics.rows import Floats, Integers

OUTCOME_SIGN = np.array([-1.0, 1.0])  # of non-events and events
MOST_LOG_ODDS = 30.0  # keeps every weight above zero


class Model(NamedTuple):
    intercepts: Floats  # (strata,)
    design: Floats  # (strata, 1 or 2): ones, and then the time
    gap_coefficients: Floats  # (1 or 2,)
    slopes: Floats  # (terms - 1,)

    @property
    def gap(self) -> Floats:
        """(strata,): the log odds ratio."""
        return self.design @ self.gap_coefficients

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.gap_coefficients, self.slopes])

    def with_parameters(self, parameters: Floats) -> Self:
        gap_coefficients, slopes = np.split(parameters, [len(self.gap_coefficients)])
        return self._replace(gap_coefficients=gap_coefficients, slopes=slopes)

    def tilt(self, strata: Integers | slice = slice(None)) -> Floats:
        """Return exp(-g gap / 2) for events, and exp(g gap / 2) for the rest: (strata, 2, 2)."""
        gap = self.design[strata] @ self.gap_coefficients
        tilt = np.ones((len(gap), 2, 2))
        tilt[:, 1] = np.exp(np.outer(gap / 2, -OUTCOME_SIGN))
        return tilt


class RowValues(NamedTuple):
    """What the model makes of each record."""

    surprise: Floats  # w |y - pi|
    variance: Floats  # w pi (1 - pi)
    residual: Floats  # w (y - mu)
    curvature: Floats  # w mu (1 - mu)


class StratumSums(NamedTuple):
    """The sums of `RowValues`."""

    surprise: Floats  # (strata, 2, 2)
    variance: Floats  # (strata, 2), like the next two
    residual: Floats
    curvature: Floats

    @property
    def normaliser(self) -> Floats:
        """(strata,): N, the sum of w pi (1 - pi)."""
        return self.variance[:, 0] + self.variance[:, 1]

    @property
    def total_curvature(self) -> Floats:
        return self.curvature[:, 0] + self.curvature[:, 1]


class PartialSums(NamedTuple):
    """The sums of some strata. Entries of one stratum add."""

    strata: Integers
    sums: StratumSums


def row_values(model: Model, batch: Batch) -> RowValues:
    rows = batch.records.rows
    weight = rows.sample_weight if len(rows.sample_weight) else 1.0
    log_odds = times(rows, np.concatenate([[0], model.slopes])) + batch.of_stratum(model.intercepts)
    odds = np.exp(log_odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS))
    odds_ratio = np.ones((len(batch.strata), 2))
    odds_ratio[:, 1] = np.exp(model.design[batch.strata] @ model.gap_coefficients)
    own_odds = odds * odds_ratio.take(batch.records.side)

    not_pi, not_mu = 1 / (1 + odds), 1 / (1 + own_odds)
    pi, mu = odds * not_pi, own_odds * not_mu
    return RowValues(
        surprise=weight * np.abs(rows.outcome - pi),
        variance=weight * pi * not_pi,
        residual=weight * (rows.outcome - mu),
        curvature=weight * mu * not_mu,
    )


def partial_sums(batch: Batch, values: RowValues) -> PartialSums:
    strata = len(batch.strata)
    surprise = add_by(batch.outcome_label, values.surprise, 4 * strata).reshape(strata, 2, 2)
    variance, residual, curvature = (
        add_by(batch.records.side, of_row, 2 * strata).reshape(strata, 2)
        for of_row in (values.variance, values.residual, values.curvature)
    )
    return PartialSums(batch.strata, StratumSums(surprise, variance, residual, curvature))


def whole_sums(part: PartialSums, strata: int) -> StratumSums:
    """Add the entries of each stratum."""
    return each_array(Subsets(part.strata, strata).total, part.sums)
