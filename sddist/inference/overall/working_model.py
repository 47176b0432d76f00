"""The logistic model that weights the rows, and its sums by stratum.

    logit pi = intercept[stratum] + x' slopes        a row's chance of an event in the reference
    logit mu = logit pi + g gap[stratum]             its own chance, where g is 1 in the group
    gap      = design[stratum] . gap_coefficients    a constant, and under --period a line in time

No figure is read from the intercepts. They only set the weights, so rough ones do.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.design.algebra import times
from sddist.inference.overall.strata import Subsets
from sddist.inference.overall.stratified_rows import Batch
from sddist.numerics.arrays import each_array
from sddist.numerics.rows import Floats, Integers

IN_GROUP = np.array([0.0, 1.0])  # g, by side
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
    log_odds = times(rows, np.concatenate([[0], model.slopes])) + batch.look_up(model.intercepts)
    odds = np.exp(log_odds.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS))
    gap = model.design[batch.strata] @ model.gap_coefficients
    own_odds = odds * batch.spread(np.exp(np.outer(gap, IN_GROUP)))

    not_pi, not_mu = 1 / (1 + odds), 1 / (1 + own_odds)
    pi, mu = odds * not_pi, own_odds * not_mu
    y = rows.outcome.astype(float)
    unweighted = np.abs(y - pi), pi * not_pi, y - mu, mu * not_mu
    if not len(rows.sample_weight):
        return RowValues(*unweighted)
    return RowValues._make(rows.sample_weight * values for values in unweighted)


def partial_sums(batch: Batch, values: RowValues) -> PartialSums:
    surprise, *others = map(batch.total, values)
    by_side = (sums[..., 0] + sums[..., 1] for sums in others)
    return PartialSums(batch.strata, StratumSums(surprise, *by_side))


def whole_sums(part: PartialSums, strata: int) -> StratumSums:
    """Add the entries of each stratum."""
    return each_array(Subsets(part.strata, strata).total, part.sums)
