"""The weights in a gradient's variance, where they may depend on the outcome.

    V = sum of w^2 f mu (1 - mu) x x',    f = (s_1 (1 - mu) + s_0 mu) / s_y

s_y is the weight scale, sum w^2 / sum w, of a cell's rows with outcome y. f averages the weight
that a row has with the one that it would have had with the other outcome. It is 1 where the two
scales are equal. Where events were sampled, it puts the noise among the rows whose events surprise.

A record with a count of c has the weight c w, which the kernel squares. So it is given roots.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.design.algebra import times
from sddist.design.block import Block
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
    def of(cls, cells: Integers, weights: Sums, squares: Sums, anchor: Floats) -> Self:
        """`weights` and `squares` are each cell's sums at zero, under w and under w^2."""
        weight, square = (
            sums.mass[:, None] / 2 + np.outer(sums.gradient[:, 0], [1, -1])
            for sums in (weights, squares)
        )
        # An outcome that a cell lacks takes the other's scale.
        seen = weight > 1e-9 * weights.mass[:, None]
        scales = np.divide(square, weight, out=np.ones_like(weight), where=seen)
        scales = np.where(seen, scales, scales[:, ::-1])
        slopes, means = np.r_[0, anchor[1:]], weights.matrix[:, 0] / weights.matrix[:, :1, 0]
        rate = (weight[:, 1] / weights.mass).clip(1e-6, 1 - 1e-6)
        cells, own = np.unique(cells, return_index=True)
        return cls(cells, scales[own], (special.logit(rate) - means @ slopes)[own], slopes)

    def root_squares(self, block: Block) -> Floats:
        """Return the root of c w^2 f. Rows of other cells get a value that is never read."""
        own = np.searchsorted(self.cells[:-1], block.cells).repeat(np.diff(block.bounds))
        mu = special.expit(self.intercepts[own] + times(block.rows, self.slopes))
        mean = self.scales[own, 1] * (1 - mu) + self.scales[own, 0] * mu
        f: Floats = mean / self.scales[own, block.rows.outcome]
        return np.sqrt(squared_weights(block) * f)
