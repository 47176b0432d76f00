"""Cells on one thread: 70 cross-validation fits, the free fit, and five box fits, to 1e-6."""

import warnings
from functools import partial

import numpy as np
from scipy import optimize
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from sddist.numerics.arrays import concatenate
from sddist.numerics.sums import LocalRows
from sddist.paper.fits import fit_cells
from sddist.spec.method import Method
from tests import oracles
from tests.benchmarks.timing import best_of
from tests.numerics.problems import problem

CELLS = 32  # fitted together, as a task does
ROUNDS = 2  # the contenders take turns, so that a slow spell of the machine meets both


def against_scikit_learn_and_scipy():
    for size in 100, 1_000, 10_000:
        cases = [
            problem(i, size, numeric=20, levels=(), dense=0, strength=0.3) for i in range(CELLS)
        ]
        for case in cases:
            case.rows.fold.sort()
        with threadpool_limits(1):
            ours, theirs = np.min([_race(cases) for _ in range(ROUNDS)], 0) * 1e3 / CELLS
        yield f"=> {size} rows: sddist {ours:.2f} ms, peers {theirs:.0f} ms: {theirs / ours:.0f}x"


def _race(cases):
    ours, (free, kept, _) = best_of(1, _ours(cases))
    theirs, answers = best_of(1, lambda: list(map(_peers, cases)))
    compared = 0
    for cell, (penalty, unconstrained, boxed) in enumerate(answers):
        # scikit-learn breaks ties in accuracy its own way, so only some cells get the same penalty.
        if np.isclose(penalty, free.penalty[cell]):
            constrained = boxed[round(100 * kept.width[cell]) - 1]
            assert np.abs(free.coefficients[cell] - unconstrained).max() < 1e-6
            assert np.abs(kept.coefficients[cell] - constrained).max() < 1e-6
            compared += 1
    assert compared
    return ours, theirs


def _ours(cases):
    cell, size = np.arange(len(cases)), len(cases[0].y)
    spans = size * (cell[:, None, None] + [0, 1])
    evaluate = LocalRows.of(concatenate([case.rows for case in cases]), spans)
    bases = np.array([case.truth for case in cases])
    return partial(fit_cells, evaluate, cell, cell, np.full_like(cell, size), bases, Method())


def _peers(case):
    x, y, base, rows = case
    search = LogisticRegressionCV(
        Cs=1 / oracles.PENALTIES[::-1],
        cv=PredefinedSplit(rows.fold),
        solver="newton-cholesky",  # its fastest here
        tol=1e-7,  # the loosest that reaches 1e-6
    )
    with warnings.catch_warnings(action="ignore"):
        penalty = 1 / np.ravel(search.fit(x[:, 1:], y).C_)[0]

    def objective(w):
        value = oracles.log_loss(x, y, w) + penalty * w[1:] @ w[1:] / 2
        return value, oracles.slope(x, y, w, penalty)

    boxed, exact = [base], {"ftol": 1e-16, "gtol": 1e-7}
    for margin in np.outer(np.arange(1, 6) / 100, abs(base)):
        box = optimize.Bounds(base - margin, base + margin)
        boxed.append(optimize.minimize(objective, boxed[-1], jac=True, bounds=box, options=exact).x)
        oracles.accuracy(x, y, boxed[-1])
    return penalty, np.r_[search.intercept_, search.coef_[0]], boxed[1:]
