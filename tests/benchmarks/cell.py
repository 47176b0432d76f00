"""One cell on one thread: 70 cross-validation fits, the free fit, and five box fits."""

import warnings

import numpy as np
from scipy import optimize
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from sddist.model.paper import fit_cells
from sddist.spec.method import Method
from tests import oracles
from tests.benchmarks.timing import best_of
from tests.numerics.problems import ONE, problem

CELLS = 10


def against_scikit_learn_and_scipy():
    with threadpool_limits(1):
        for size in 100, 1_000, 10_000:
            ours, theirs, errors = np.transpose([_race(seed, size) for seed in range(CELLS)])
            yield (
                f"{size} rows: sddist {ours.mean():.5f} s, peers {theirs.mean():.3f} s:"
                f" {theirs.sum() / ours.sum():.0f}x; largest error of ours {errors.max():.0e}"
            )


def _race(seed, size):
    case = problem(seed, size, numeric=20, levels=(), dense=0, strength=0.3)
    case.rows.fold.sort()
    base, rows = case.truth[None], np.array([size])
    ours, (free, kept, _) = best_of(
        5, lambda: fit_cells(case.evaluate, ONE, ONE, rows, base, Method())
    )
    theirs, _ = best_of(2, lambda: _peers(case.x, case.y, case.rows.fold, case.truth))

    margin, penalty = kept.width[0] * abs(case.truth), free.penalty[0]
    exact = oracles.box_fit(case.x, case.y, penalty, case.truth - margin, case.truth + margin)
    errors = kept.weights[0] - exact, free.weights[0] - oracles.free_fit(case.x, case.y, penalty)
    assert np.abs(errors).max() < 1e-6
    return ours, theirs, np.abs(errors).max()


def _peers(x, y, fold, base):
    search = LogisticRegressionCV(
        Cs=1 / oracles.PENALTIES[::-1], cv=PredefinedSplit(fold), solver="newton-cholesky", tol=1e-6
    )
    with warnings.catch_warnings(action="ignore"):
        penalty = 1 / np.ravel(search.fit(x[:, 1:], y).C_)[0]

    def objective(w):
        value = oracles.log_loss(x, y, w) + penalty * w[1:] @ w[1:] / 2
        return value, oracles.slope(x, y, w, penalty)

    weights = base
    for margin in np.outer(np.arange(1, 6) / 100, abs(base)):
        bounds = optimize.Bounds(base - margin, base + margin)
        weights = optimize.minimize(
            objective, weights, jac=True, method="L-BFGS-B", bounds=bounds
        ).x
        oracles.accuracy(x, y, weights)
