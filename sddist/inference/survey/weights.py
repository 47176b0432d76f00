"""The weights in a gradient's variance, where they may depend on the outcome.

    V = sum of w^2 f mu (1 - mu) x x',    f = (s_1 (1 - mu) + s_0 mu) / s_y

s_y is the geometric mean weight of a cell's rows with outcome y, which one heavy row cannot move.
f averages the weight that a row has with the one that it would have had with the other outcome. It
is 1 where the two means are equal. Where events were sampled, it puts the noise among the rows
whose events surprise.

A record with a count of c has the weight c w, which the kernel squares. So it is given roots.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.design.algebra import times
from sddist.design.block import Block, Rowset, add_by
from sddist.numerics.rows import Floats, Integers, Sums


def squared_weights(block: Block) -> Floats:
    """Return c w^2."""
    return block.weight**2 / (1 if block.count is None else block.count)


def root_squares(block: Block) -> Floats:
    return np.sqrt(squared_weights(block))


def root_weights(block: Block) -> Floats:
    return np.sqrt(block.weight)


class OutcomeWeights(NamedTuple):
    """What f needs. A rough mu serves there: the anchor's slopes, round the cell's own rate."""

    cells: Integers  # ascending
    scales: Floats  # (cells, 2): s_0 and s_1
    intercepts: Floats  # (cells,)
    slopes: Floats  # (p,), with 0 for the intercept

    @classmethod
    def of(cls, rows: Rowset, cells: Integers, at_zero: Sums, anchor: Floats) -> Self:
        """at_zero: each of these cells' sums at zero, with Hessians."""
        cells, first = np.unique(cells, return_index=True)
        count, log_weight = np.sum(rows.each(partial(_log_weights, cells)), 0)
        scales = np.exp(log_weight / count.clip(1))
        scales = np.where(count > 0, scales, scales[:, ::-1])  # a lacking outcome takes the other's

        rate = 0.5 - at_zero.gradient[first, 0] / at_zero.mass[first]
        means = at_zero.matrix[first, 0] / at_zero.matrix[first, :1, 0]
        slopes = np.r_[0, anchor[1:]]
        return cls(cells, scales, special.logit(rate.clip(1e-6, 1 - 1e-6)) - means @ slopes, slopes)

    def root_squares(self, block: Block) -> Floats:
        """Return the root of c w^2 f. Rows of other cells get a value that is never read."""
        own = np.searchsorted(self.cells[:-1], block.cells).repeat(np.diff(block.bounds))
        mu = special.expit(self.intercepts[own] + times(block.rows, self.slopes))
        mean = self.scales[own, 1] * (1 - mu) + self.scales[own, 0] * mu
        f: Floats = mean / self.scales[own, block.rows.outcome]
        return np.sqrt(squared_weights(block) * f)


def _log_weights(cells: Integers, block: Block) -> Floats:
    """Return the rows, and the sum of their log weights: (2, cells, outcomes)."""
    block, cell = block.among(cells)
    label = 2 * cell + block.rows.outcome
    count = np.ones(len(block)) if block.count is None else block.count
    logs = count * np.log(block.weight / count)
    sums = [add_by(label, values, 2 * len(cells)) for values in (count, logs)]
    return np.reshape(sums, (2, -1, 2))
