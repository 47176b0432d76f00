"""The two cells of each comparison in a batch, and their log loss round any coefficients.

In this package, an array's leading axis of length 2 is the side: REFERENCE, then GROUP. n counts
comparisons, p terms, and d whitened coordinates. w is a row's sampling weight, and mu its
probability of an event.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sddist.design.block import Rowset, cell_number, one_range_each
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.whitening import Whitening
from sddist.inference.survey.variance import Sampling
from sddist.inference.survey.weights import (
    OutcomeWeights,
    root_squares,
    root_weights,
    squared_weights,
)
from sddist.numerics.matrices import quadratic
from sddist.numerics.newton import Fits, minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import (
    EXPECTED_VARIANCE,
    HESSIAN,
    NO_MATRIX,
    OBSERVED_VARIANCE,
    Evaluate,
    Floats,
    Integers,
    Sums,
    ask,
)

REFERENCE, GROUP = 0, 1


@dataclass(frozen=True)
class Expansion:
    """Each cell's loss to second order.

        g = sum of w (mu - y) x,    H = sum of w mu (1 - mu) x x'

    V is g's variance under the model; see weights.py. With many terms it costs more to whiten a
    matrix than to sum it, so each is whitened only if it is asked for.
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

    @property
    def with_level(self) -> Floats:
        """The group's H e_0: (n, d)."""
        return self.whitening.of_gradient(self.hessian_in_terms[GROUP, :, 0])

    def variance_along(self, directions: Floats) -> Floats:
        """Return each cell's a' V a: (2, n). directions: (2, n, d), a."""
        return quadratic(directions @ self.whitening.basis.T, self.variance_in_terms)


def cells_of(batch: Locations) -> tuple[Integers, Integers, Integers]:
    """Return the chosen comparisons' locations and groups, (n,), and their cells, (2, n)."""
    position, compared = np.nonzero(batch.chosen)
    location, group = batch.location[position], compared + 1
    cells = [cell_number(location, side, batch.rows.shape[1]) for side in (0, group)]
    return location, group, np.stack(cells)


class Pairs:
    def __init__(self, rows: Rowset, cells: Integers, pooled: Pooled, sampling: Sampling) -> None:
        """cells: (2, n)."""
        self.rows, self.cells, self.sampling = rows, cells, sampling
        self.whitening, self.anchor, self.count = pooled.whitening, pooled.anchor, cells.shape[1]
        self._ranges = one_range_each(cells.ravel())
        self.each_cell = rows.select(self._ranges)
        self.both_cells = rows.select(one_range_each(cells.T))
        self._squared = self._expected = rows.select(self._ranges, root_squares)

        zero = np.zeros_like(self.anchor)
        at_zero = squares = self._ask(self.each_cell, zero, HESSIAN)
        if sampling.is_weighted:
            squares = self._ask(rows.select(self._ranges, squared_weights), zero, NO_MATRIX)
            by_outcome = OutcomeWeights.of(rows, cells.ravel(), at_zero, self.anchor)
            self._expected = rows.select(self._ranges, by_outcome.root_squares)
        self.weight = at_zero.mass.reshape(2, -1)
        self.rate = 0.5 - at_zero.gradient[:, 0].reshape(2, -1) / self.weight
        # Each cell's mean of x x'.
        self.moments = self._by_side(at_zero.matrix / at_zero.matrix[:, :1, :1])
        # The weight that is worth one row, sum w^2 / sum w. Ridges are counted in rows by it.
        self.weight_scale = squares.mass.reshape(2, -1) / self.weight
        self.joint_scale = (self.weight_scale * self.weight).sum(0) / self.weight.sum(0)

    def expand(self, coefficients: Floats) -> Expansion:
        """coefficients: (2, n, p), or (n, p) for both sides alike."""
        sums = self._ask(self.each_cell, coefficients, HESSIAN)
        hessian = variance = self._by_side(sums.matrix)
        if self.sampling.is_weighted:
            expected = self._ask(self._expected, coefficients, EXPECTED_VARIANCE)
            variance = self._by_side(expected.matrix)
        return Expansion(self.whitening, sums, hessian, variance)

    def squared_residuals(self, coefficients: Floats, power: int = 2) -> Floats:
        """Return the sum of w^power (y - mu)^2 x x': (2, n, d, d)."""
        rows = self._squared if power == 2 else self.rows.select(self._ranges, root_weights)
        observed = self._ask(rows, coefficients, OBSERVED_VARIANCE)
        return self.whitening.of_matrix(self._by_side(observed.matrix))

    def _ask(self, evaluate: Evaluate, coefficients: Floats, kind: int) -> Sums:
        each = np.broadcast_to(coefficients, (2, self.count, len(self.anchor)))
        return evaluate(ask(np.arange(2 * self.count), np.concatenate(each), kind))

    def _by_side(self, matrices: Floats) -> Floats:
        return matrices.reshape(2, self.count, *matrices.shape[1:])


def fit_ridge(
    evaluate: Evaluate,
    cell: Integers,
    ridge: Floats,
    metric: Floats,
    centre: Floats,
    start: Floats | None = None,
    at_start: Sums | None = None,
) -> Fits:
    """Minimise loss(b) + ridge (b - centre)' metric (b - centre) / 2 on each of these cells."""
    problems = Problems(cell, np.zeros_like(cell), ridge, metric, centre)
    return minimise(evaluate, problems, centre if start is None else start, at_start)
