"""What every fit of a comparison's two cells needs: their totals, and a ridge that counts in rows.

An array's leading axis of length 2 is the side: REFERENCE, then GROUP. n counts comparisons.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sddist.design.block import Block, Rowset, add_by
from sddist.inference.noise import Noise
from sddist.numerics.newton import EXACT, Fits, minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import Evaluate, Floats, Integers, Sums

REFERENCE, GROUP = 0, 1
SIDES = np.array([REFERENCE, GROUP])
LEAST_RIDGE = 1e-7  # of the outcome's total: a smaller one would be lost in the sums' rounding


class CellTotals(NamedTuple):
    """Each is (2, n)."""

    weight: Floats
    squared_weight: Floats
    total: Floats  # of w y

    @classmethod
    def of(cls, rows: Rowset, cells: Integers) -> Self:
        distinct, position = np.unique(cells, return_inverse=True)
        sums = np.sum(rows.summaries(partial(_totals, distinct)), 0)
        return cls(*sums[:, position.reshape(cells.shape)])

    @property
    def joint_rate(self) -> Floats:
        return self.total.sum(0) / self.weight.sum(0)

    def scale(self, noise: Noise) -> Floats:
        """Return the curvature that is worth one unit of information: (2, n).

        It is sum w^2 / sum w, times an amount's dispersion. Ridges are multiplied by it.
        """
        rate = np.stack([self.joint_rate] * 2)
        scale = self.squared_weight / self.weight * noise.over_curvature(rate, SIDES[:, None])
        return np.maximum(scale, LEAST_RIDGE * self.total.sum(0))

    def joint_scale(self, noise: Noise) -> Floats:
        return np.average(self.scale(noise), 0, self.weight)


def squared_weights(block: Block) -> Floats:
    """Return c w^2, where a record of c rows has the weight c w."""
    return block.weight**2 / (1 if block.count is None else block.count)


def fit_ridge(
    evaluate: Evaluate,
    cell: Integers,
    ridge: Floats,
    metric: Floats,
    centre: Floats,
    start: Floats | None = None,
    at_start: Sums | None = None,
    tolerance: float = EXACT,
) -> Fits:
    """Minimise loss(b) + ridge (b - centre)' metric (b - centre) / 2 on each of these cells."""
    problems = Problems(cell, np.zeros_like(cell), ridge, metric, centre)
    start = centre if start is None else start
    return minimise(evaluate, problems, start, at_start, tolerance=tolerance)


def _totals(cells: Integers, block: Block) -> Floats:
    block, cell = block.among(cells)
    values = block.weight, squared_weights(block), block.weight * block.rows.outcome
    return np.array([add_by(cell, each, len(cells)) for each in values])
