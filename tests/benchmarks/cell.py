"""A cell on one thread: 70 cross-validation fits, the free fit, and five box fits, to 1e-6."""

import warnings
from functools import partial

import numpy as np
from scipy import optimize
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from sddist.model.block import Block, join, one_range_each
from sddist.model.paper import fit_cells
from sddist.spec.method import Method
from tests import oracles
from tests.benchmarks.timing import best_of
from tests.numerics.problems import problem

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
            together, alone, theirs = np.min([_race(cases) for _ in range(ROUNDS)], 0) / CELLS
        yield (
            f"{size} rows: peers {1e3 * theirs:.0f} ms; sddist {1e3 * alone:.2f} ms "
            f"({theirs / alone:.0f}x), or {1e3 * together:.2f} ms a cell for {CELLS} in one call "
            f"({theirs / together:.0f}x)"
        )


def _race(cases):
    together, (free, kept, _) = best_of(5, _ours(cases))
    alone = sum(best_of(3, _ours([case]))[0] for case in cases)
    theirs, answers = best_of(1, lambda: [_peers(case) for case in cases])
    # scikit-learn breaks ties in accuracy its own way, so only some cells get the same penalty.
    alike = [i for i, answer in enumerate(answers) if np.isclose(answer[0], free.penalty[i])]
    assert alike
    for i in alike:
        _, free_weights, boxed = answers[i]
        assert np.abs(free.weights[i] - free_weights).max() < 1e-6
        assert np.abs(kept.weights[i] - boxed[round(100 * kept.width[i]) - 1]).max() < 1e-6
    return together, alone, theirs


def _ours(cases):
    """Fit cells that lie in one block, as a task of the fan-out does."""
    each, size = np.arange(len(cases)), len(cases[0].y)
    block = Block(join(*(case.rows for case in cases)), each, size * np.arange(len(cases) + 1))
    bases, evaluate = np.array([case.truth for case in cases]), block.select(one_range_each(each))
    return partial(fit_cells, evaluate, each, each, np.full_like(each, size), bases, Method())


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
