"""The two cells of each comparison in a batch, and their loss round any coefficients.

In this package, an array's leading axis of length 2 is the side: REFERENCE, then GROUP. n counts
comparisons, p terms, and d whitened coordinates. A row has the sampling weight w, the mean mu and
the curvature v. The gradient's variance under the model is

    V = sum of w^2 f v x x'

For an amount, f is its noise over its curvature. For an event, f = (s_1 (1 - mu) + s_0 mu) / s_y,
where s_y is the geometric mean weight of a cell's rows with outcome y, which one heavy row cannot
move. That averages the weight that a row has with the one that it would have had with the other
outcome. Where events were sampled, it puts the noise among the rows whose events surprise.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from sddist.design.algebra import times
from sddist.design.block import Block, Rowset, add_by, one_range_each
from sddist.design.pooled import Pooled
from sddist.design.whitening import Whitening
from sddist.inference.cells import SIDES, CellTotals, squared_weights
from sddist.inference.estimator.shared import possible_mean
from sddist.inference.noise import Noise
from sddist.inference.survey import Sampling
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import (
    EXPECTED_VARIANCE,
    HESSIAN,
    MOMENTS,
    OBSERVED_VARIANCE,
    Evaluate,
    Floats,
    Integers,
    Sums,
    ask,
)


@dataclass(frozen=True)
class Expansion:
    """Each cell's loss to second order.

        g = sum of w (mu - y) x,    H = sum of w v x x'

    With many terms it costs more to whiten a matrix than to sum it, so each is whitened only if it
    is asked for.
    """

    whitening: Whitening
    sums: Sums  # as the solver wants them
    hessian_in_terms: Floats  # (2, n, p, p)
    variance_in_terms: Floats

    @cached_property
    def gradient(self) -> Floats:
        """g: (2, n, d)."""
        return self.whitening.of_gradient(
            self.sums.gradient.reshape(self.hessian_in_terms.shape[:3])
        )

    @cached_property
    def hessian(self) -> Floats:
        """H: (2, n, d, d)."""
        return self.whitening.of_matrix(self.hessian_in_terms)

    @cached_property
    def variance(self) -> Floats:
        """V: (2, n, d, d)."""
        if self.variance_in_terms is self.hessian_in_terms:
            return self.hessian
        return self.whitening.of_matrix(self.variance_in_terms)


class Pairs:
    def __init__(
        self, rows: Rowset, cells: Integers, pooled: Pooled, sampling: Sampling, noise: Noise
    ) -> None:
        """cells: (2, n), of one compared group."""
        self.rows, self.cells, self.sampling, self.noise = rows, cells, sampling, noise
        self.whitening, self.anchor, self.count = pooled.whitening, pooled.anchor, cells.shape[1]
        self._ranges = one_range_each(cells.ravel())
        self.each_cell = rows.select(self._ranges)
        self.both_cells = rows.select(one_range_each(cells.T))
        self.totals = CellTotals.of(rows, cells)
        self.scale, self.joint_scale = self.totals.scale(noise), self.totals.joint_scale(noise)
        sums = self._by_side(self._ask(self.each_cell, self.anchor, MOMENTS).matrix)
        self.moments = sums / self.totals.weight[..., None, None]  # each cell's mean of x x'
        self._expected = None
        if sampling.is_weighted or noise.link != LOGIT:
            self._expected = rows.select(self._ranges, _VarianceWeights.of(self).roots)

    def expand(self, coefficients: Floats) -> Expansion:
        """coefficients: (2, n, p), or (n, p) for both sides alike."""
        sums = self._ask(self.each_cell, coefficients, HESSIAN)
        hessian = variance = self._by_side(sums.matrix)
        if self._expected:
            expected = self._ask(self._expected, coefficients, EXPECTED_VARIANCE)
            variance = self._by_side(expected.matrix)
        return Expansion(self.whitening, sums, hessian, variance)

    def squared_residuals(self, coefficients: Floats, power: int = 2) -> Floats:
        """Return the sum of w^power (y - mu)^2 x x': (2, n, d, d)."""
        rows = self.rows.select(self._ranges, _root_squares if power == 2 else _root_weights)
        observed = self._ask(rows, coefficients, OBSERVED_VARIANCE)
        return self.whitening.of_matrix(self._by_side(observed.matrix))

    def _ask(self, evaluate: Evaluate, coefficients: Floats, kind: int) -> Sums:
        of_cells = np.broadcast_to(coefficients, (2, self.count, len(self.anchor)))
        return evaluate(ask(np.arange(2 * self.count), np.concatenate(of_cells), kind))

    def _by_side(self, matrices: Floats) -> Floats:
        return matrices.reshape(2, self.count, *matrices.shape[1:])


class _VarianceWeights(NamedTuple):
    """What f needs. A rough mu serves there: the anchor's slopes, round the cell's own rate."""

    cells: Integers  # ascending, so the sides take turns
    noise: Noise
    scales: Floats  # (cells, 2): s_0 and s_1
    intercepts: Floats  # (cells,)
    slopes: Floats  # (p,), with 0 for the intercept

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        cells, link, totals = pairs.cells.T.ravel(), pairs.noise.link, pairs.totals
        scales, rate = np.ones((len(cells), 2)), totals.total / totals.weight
        if link == LOGIT:
            count, log_weight = np.sum(pairs.rows.summaries(partial(_log_weights, cells)), 0)
            scales = np.exp(log_weight / count.clip(1))
            scales = np.where(count > 0, scales, scales[:, ::-1])  # for an outcome that it lacks
        else:  # a small side's own mean is too rough to set its noise
            rate = np.stack([totals.joint_rate] * 2)
        slopes = np.r_[0, pairs.anchor[1:]]
        intercepts = link.predictor(possible_mean(link, rate)) - pairs.moments[:, :, 0] @ slopes
        return cls(cells, pairs.noise, scales, intercepts.T.ravel(), slopes)

    def roots(self, block: Block) -> Floats:
        """Return the root of w^2 f, which the kernel squares. Other cells' rows are never read."""
        own = np.searchsorted(self.cells[:-1], block.cells).repeat(np.diff(block.bounds))
        mu = self.noise.link.mean(self.intercepts[own] + times(block.rows, self.slopes))
        if self.noise.link == LOGIT:
            mean = self.scales[own, 1] * (1 - mu) + self.scales[own, 0] * mu
            f = mean / self.scales[own, block.rows.outcome]
        else:
            f = self.noise.over_curvature(mu, SIDES[own % 2])
        return np.sqrt(squared_weights(block) * f)


def _root_squares(block: Block) -> Floats:
    return np.sqrt(squared_weights(block))


def _root_weights(block: Block) -> Floats:
    return np.sqrt(block.weight)


def _log_weights(cells: Integers, block: Block) -> Floats:
    """Return the rows, and the sum of their log weights: (2, cells, outcomes)."""
    block, cell = block.among(cells)
    label = 2 * cell + block.rows.outcome
    count = np.ones(len(block)) if block.count is None else block.count
    logs = count * np.log(block.weight / count)
    sums = [add_by(label, values, 2 * len(cells)) for values in (count, logs)]
    return np.reshape(sums, (2, -1, 2))
