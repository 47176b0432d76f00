"""The fit on the pooled rows, from which every location's fits start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.whitening import Whitening, whiten
from sddist.numerics.arrays import pick
from sddist.numerics.newton import minimise
from sddist.numerics.problems import one_problem
from sddist.numerics.rows import HESSIAN, MOMENTS, Evaluate, Floats, Queries, Rows, ask

FIRST = np.zeros(1, np.int64)
ROUGH_ROWS, ROUGH_ROWS_A_TERM = 50_000, 400  # the rough fit has at least so many of the rows
ROUGH_TOLERANCE = 3e-2  # about the noise of a coefficient on those rows
LONGEST_POLISH = 1.0  # of a coefficient, since no line search tests that step


class Pooled(NamedTuple):
    whitening: Whitening
    # The calibrated score's centre. The paper's base will not do: its penalty, and so its
    # coefficients, change with the features' coding.
    anchor: Floats
    converged: bool


def sample_stride(rows: int, terms: int) -> int:
    return max(rows // max(ROUGH_ROWS, ROUGH_ROWS_A_TERM * terms), 1)


def rough_fit(sample: Rows, terms: int) -> tuple[Floats, Floats]:
    """Fit a sample, to save passes over the whole table. Return coefficients and mean Hessian."""
    problem = one_problem(np.ones(terms))
    evaluate = Block.whole(sample).select(WHOLE_TABLE)
    coefficients, _ = minimise(evaluate, problem, problem.centre, tolerance=ROUGH_TOLERANCE)
    sums = evaluate(ask(FIRST, coefficients, HESSIAN))
    return coefficients, (sums.matrix[0] + problem.matrix) / sums.mass


def polish(evaluate: Evaluate, coefficients: Floats, mean_hessian: Floats) -> Floats:
    """Take one step on the whole table's gradient, so that its costly Hessian is taken later."""
    sums = evaluate(ask(FIRST, coefficients))
    step = np.linalg.solve(mean_hessian, sums.gradient[0] / sums.mass)
    return coefficients - step.clip(-LONGEST_POLISH, LONGEST_POLISH)


def fit_pooled(evaluate: Evaluate, start: Floats, shared_terms: Sequence[int]) -> Pooled:
    """Return the terms' second moments M, whitened, and the anchor.

        anchor = argmin  loss(b) + b' M b / 2

    The ridge is worth a few rows, and keeps a separated level finite. start: (1, terms).
    """
    twice = FIRST.repeat(2)
    sums = evaluate(Queries(twice, twice, np.array([HESSIAN, MOMENTS]), start[twice]))
    whitening = whiten(sums.matrix[1] / sums.matrix[1, 0, 0], shared_terms)
    anchor = minimise(evaluate, one_problem(whitening.metric), start, pick(sums, FIRST))
    return Pooled(whitening, anchor.coefficients[0], bool(anchor.converged[0]))
