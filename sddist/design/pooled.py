"""The fit on the pooled rows, from which every location's fits start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.whitening import Whitening, whiten
from sddist.numerics.arrays import pick
from sddist.numerics.newton import minimise
from sddist.numerics.problems import Problems, ridge_problems
from sddist.numerics.rows import HESSIAN, MOMENTS, Evaluate, Floats, Queries, Rows, ask

FIRST = np.zeros(1, np.int64)


class Pooled(NamedTuple):
    whitening: Whitening
    # The calibrated score's centre. The paper's base will not do: its penalty, and so its
    # coefficients, change with the features' coding.
    anchor: Floats
    converged: bool


def sample_stride(rows: int, terms: int) -> int:
    return max(rows // max(50_000, 400 * terms), 1)


def rough_fit(sample: Rows, terms: int) -> tuple[Floats, Floats]:
    """Fit a sample, to save passes over the whole table. Return coefficients and mean Hessian."""
    problem = ridge_problems(FIRST, np.ones(1), terms)._replace(metric=np.ones(terms))
    evaluate = Block.whole(sample).select(WHOLE_TABLE)
    coefficients = minimise(evaluate, problem, np.zeros((1, terms)), tolerance=3e-2).coefficients
    sums = evaluate(ask(FIRST, coefficients, HESSIAN))
    return coefficients, (sums.matrix[0] + problem.matrix) / sums.mass


def polish(evaluate: Evaluate, coefficients: Floats, mean_hessian: Floats) -> Floats:
    """Take one step on the whole table's gradient, so that its costly Hessian is taken later."""
    sums = evaluate(ask(FIRST, coefficients))
    step = np.linalg.solve(mean_hessian, sums.gradient[0] / sums.mass)
    polished: Floats = coefficients - step.clip(-1, 1)
    return polished


def fit_pooled(evaluate: Evaluate, start: Floats, shared_terms: Sequence[int]) -> Pooled:
    """Return the terms' second moments M, whitened, and the anchor.

        anchor = argmin  loss(b) + b' M b / 2

    The ridge is worth a few rows, and keeps a separated level finite. start: (1, terms).
    """
    twice = FIRST.repeat(2)
    sums = evaluate(Queries(twice, twice, np.array([HESSIAN, MOMENTS]), start[twice]))
    whitening = whiten(sums.matrix[1] / sums.matrix[1, 0, 0], shared_terms)
    weak = Problems(FIRST, FIRST, np.ones(1), whitening.metric, np.zeros_like(start))
    anchor = minimise(evaluate, weak, start, pick(sums, FIRST))
    return Pooled(whitening, anchor.coefficients[0], bool(anchor.converged[0]))
