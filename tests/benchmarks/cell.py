"""A cell on one thread: 70 cross-validation fits, the free fit, and five box fits, to 1e-6."""

import warnings
from functools import partial

import numpy as np
from scipy import optimize
from sddist.model.paper import fit_cells
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from sddist.spec.method import Method
from tests import oracles
from tests.benchmarks.timing import best_of
from tests.numerics.problems import ONE, problem

CELLS = 16
ROUNDS = 5  # the contenders take turns, so that a slow spell of the machine meets both


def against_scikit_learn_and_scipy():
    for size in 100, 1_000, 10_000:
        cases = [
            problem(i, size, numeric=20, levels=(), dense=0, strength=0.3) for i in range(CELLS)
        ]
        for case in cases:
            case.rows.fold.sort()
        with threadpool_limits(1):
            ours, theirs = np.min([_race(cases) for _ in range(ROUNDS)], 0) * 1e3 / CELLS
        yield f"{size} rows: sddist {ours:.2f} ms, peers {theirs:.0f} ms: {theirs / ours:.0f}x"


def _race(cases):
    ours, fits = zip(*(best_of(3, _ours(case)) for case in cases), strict=True)
    theirs, answers = zip(*(best_of(3, partial(_peers, case)) for case in cases), strict=True)
    compared = 0
    for (free, kept, _), (penalty, free_weights, boxed) in zip(fits, answers, strict=True):
        # scikit-learn breaks ties in accuracy its own way, so only some cells get the same penalty.
        if np.isclose(penalty, free.penalty[0]):
            assert np.abs(free.coefficients[0] - free_weights).max() < 1e-6
            assert np.abs(kept.coefficients[0] - boxed[round(100 * kept.width[0]) - 1]).max() < 1e-6
            compared += 1
    assert compared
    return sum(ours), sum(theirs)


def _ours(case):
    rows = np.array([len(case.y)])
    return partial(fit_cells, case.evaluate, ONE, ONE, rows, case.truth[None], Method())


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
