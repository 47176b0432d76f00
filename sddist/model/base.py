"""The fits on the pooled rows, which every location shares."""

from typing import NamedTuple

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.whitening import Whitening, whiten
from sddist.errors import RunError
from sddist.model.findings import Models
from sddist.model.paper import fit_bases
from sddist.numerics.newton import minimise
from sddist.numerics.problems import Problems, ridge_problems
from sddist.numerics.rows import HESSIAN, Evaluate, Floats, Rows, ask, take
from sddist.spec.method import Method

FIRST = np.zeros(1, np.int64)


class Pooled(NamedTuple):
    whitening: Whitening
    # The calibrated score's centre. The paper's base will not do: its penalty, and so its
    # coefficients, change with the features' coding.
    anchor: Floats
    base: Models  # the paper's R; empty where each location has its own


def sample_stride(rows: int, terms: int) -> int:
    return max(rows // max(50_000, 400 * terms), 1)


def rough_fit(sample: Rows, terms: int) -> tuple[Floats, Floats]:
    """Fit a sample, to save passes over the whole table. Return its coefficients and Hessian."""
    problem = ridge_problems(FIRST, np.ones(1), terms)._replace(metric=np.eye(terms))
    evaluate = Block.whole(sample).select(WHOLE_TABLE)
    coefficients = minimise(evaluate, problem, np.zeros((1, terms)), tolerance=3e-2).coefficients
    sums = evaluate(ask(FIRST, coefficients, HESSIAN))
    return coefficients, (sums.matrix[0] + problem.metric) / sums.mass


def polish(evaluate: Evaluate, coefficients: Floats, mean_hessian: Floats) -> Floats:
    """Take one step on the whole table's gradient, so that its costly Hessian is taken later."""
    sums = evaluate(ask(FIRST, coefficients))
    step = np.linalg.solve(mean_hessian, sums.gradient[0] / sums.mass)
    polished: Floats = coefficients - step.clip(-1, 1)
    return polished


def fit_pooled(evaluate: Evaluate, rows: int, start: Floats, method: Method) -> Pooled:
    zero = np.zeros_like(start)
    sums = evaluate(ask(FIRST.repeat(2), np.vstack([start, zero]), HESSIAN))
    whitening = whiten(sums.matrix[1] / sums.matrix[1, 0, 0])
    weak = Problems(FIRST, FIRST, np.ones(1), whitening.metric, zero)
    anchor = minimise(evaluate, weak, start, take(sums, FIRST))
    fitted = FIRST if method.base == "pooled" else FIRST[:0]
    base = fit_bases(evaluate, fitted - 1, fitted + rows, anchor.coefficients[0], method)
    if not (anchor.converged.all() and base.converged.all()):
        raise RunError(
            "The pooled model did not converge. Look for features with extreme values "
            "(sddist check shows their ranges), or fix a larger --penalty."
        )
    return Pooled(whitening, anchor.coefficients[0], base)
