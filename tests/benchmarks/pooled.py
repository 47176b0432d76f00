"""The pooled rows' fits. Every contender starts from rows in memory, in its own best layout."""

import warnings
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits

from sddist.checkpoints import Checkpoints
from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.encoding import NARROW
from sddist.engine.graph import constant
from sddist.engine.pooled import fit_pooled, rough_start
from sddist.engine.runner import Runner
from sddist.engine.spread import Spread
from sddist.numerics.arrays import each_array
from sddist.numerics.newton import minimise
from sddist.numerics.problems import ridge_problems
from sddist.numerics.rows import Rows
from sddist.paper.fits import fit_bases
from sddist.spec.method import Method
from tests import oracles
from tests.benchmarks.timing import best_of
from tests.numerics.problems import ONE

ACCURACY = 1e-6
TOLERANCES = 10.0 ** -np.arange(4, 13)
BLOCK_ROWS, FOLD_ROWS = 250_000, 500  # a fold's rows lie together within a cell


def one_fit():
    """One fit to 1e-6, with a fixed penalty, against the faster of glum and scikit-learn."""
    cases = {
        "2M x 20 dense": (2_000_000, 20, [], 0.0, -0.5),
        "2M rows, 100 terms, mostly categorical": (2_000_000, 4, [np.ones(20)] * 5, 0.0, -0.5),
        "2M x 20, correlation 0.95, rare levels, 2% positives": (
            *(2_000_000, 16, [np.array([1, 1e-2, 1e-3, 3e-4, 1e-4])], 0.95, None),
        ),
    }
    for name, shape in cases.items():
        table = _table(*shape)
        with _in_blocks(table) as (rows, terms):
            ours, coefficients = best_of(3, partial(_fit_once, rows, len(table), terms))
        peers = dict(_peers(table, coefficients))
        shown = ", ".join(f"{peer} {seconds:.2f} s" for peer, seconds in peers.items())
        yield f"=> {name}: sddist {ours:.3f} s, {shown}: {min(peers.values()) / ours:.1f}x"


def whole_stage():
    """The base model with its 70 cross-validation fits, against LogisticRegressionCV."""
    table = _table(1_000_000, 20, [], 0.0, -0.5)
    with _in_blocks(table) as (rows, terms):

        def stage():
            anchor = fit_pooled(rows, len(table), terms, Checkpoints()).anchor
            sizes = np.array([len(table)])
            return fit_bases(rows.select(WHOLE_TABLE), ONE, sizes, anchor, Method())

        ours, base = best_of(2, stage)
    search = LogisticRegressionCV(
        Cs=1 / oracles.PENALTIES[::-1],
        cv=PredefinedSplit(_folds(len(table))),
        solver="newton-cholesky",
        tol=1e-8,
        n_jobs=-1,
    )
    x, y = np.ascontiguousarray(table.drop(columns="event")), table["event"].to_numpy()
    with warnings.catch_warnings(action="ignore"):
        theirs, _ = best_of(1, lambda: search.fit(x, y))
    # scikit-learn breaks ties in accuracy its own way, so compare the accuracy that each reached.
    assert abs(search.scores_[True].mean(0).max() - base.cv_accuracy[0]) < 1e-5
    yield f"=> 1M x 20: sddist {ours:.2f} s, scikit-learn {theirs:.1f} s: {theirs / ours:.0f}x"


def _table(rows, numeric, frequencies, correlation, intercept):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, numeric)) * np.sqrt(1 - correlation)
    x += random.normal(size=(rows, 1)) * np.sqrt(correlation)
    table = pd.DataFrame((x - x.mean(0)) / x.std(0), columns=[f"x{j:02d}" for j in range(numeric)])
    score = x @ random.normal(0, 0.3, numeric)
    for j, frequency in enumerate(frequencies):
        codes = random.choice(len(frequency), rows, p=frequency / frequency.sum())
        score += random.normal(0, 0.4, len(frequency))[codes]
        table[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{k}" for k in range(len(frequency))])
    latent = score + random.logistic(size=rows)
    event = latent > (np.quantile(latent, 0.98) if intercept is None else -intercept)
    return table.assign(event=event)


def _folds(rows):
    return (np.arange(rows) // FOLD_ROWS % 10 + 1).astype(np.uint8)


@contextmanager
def _in_blocks(table):
    """Yield the table as the engine holds it, on threads, and its number of terms."""
    numeric, levels = table.filter(regex="^x").to_numpy(), table.select_dtypes("category")
    counts = [len(column.cat.categories) - 1 for _, column in levels.items()]
    firsts = 1 + numeric.shape[1] + np.cumsum([0, *counts])
    codes = np.zeros(levels.shape, np.uint16)
    for j, (_, column) in enumerate(levels.items()):
        codes[:, j] = np.where(column.cat.codes, firsts[j] + column.cat.codes - 1, 0)
    dense, outcome = sum(count <= NARROW for count in counts), table["event"].to_numpy(np.uint8)
    rows = Rows(numeric, codes, outcome, np.zeros(0), _folds(len(table)), dense, int(firsts[dense]))
    blocks = [
        Block.whole(each_array(lambda column, at=at: column[at : at + BLOCK_ROWS].copy(), rows))
        for at in range(0, len(table), BLOCK_ROWS)
    ]
    with closing(Runner()) as runner, threadpool_limits(1, "blas"):
        yield Spread(list(map(constant, blocks)), runner), int(firsts[-1])


def _fit_once(rows, count, terms):
    problem, start = ridge_problems(ONE, np.ones(1), terms), rough_start(rows, count, terms)
    return minimise(rows.select(WHOLE_TABLE), problem, start, tolerance=ACCURACY).coefficients[0]


def _peers(table, ours):
    """Yield each peer's time at the loosest tolerance that agrees with our coefficients."""
    import tabmat
    from glum import GeneralizedLinearRegressor

    y = table["event"].to_numpy(float)
    features = table.drop(columns="event")
    for_glum = tabmat.from_pandas(features, drop_first=True)
    x = np.ascontiguousarray(pd.get_dummies(features, drop_first=True).to_numpy(float))
    x = sparse.csr_matrix(x) if len(ours) > 50 else x

    def glum(tolerance):
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=1 / len(y), l1_ratio=0, gradient_tol=tolerance
        )
        return model.fit(for_glum, y)

    def scikit_learn(solver):
        return lambda tolerance: LogisticRegression(
            solver=solver, tol=tolerance, max_iter=2000
        ).fit(x, y)

    contenders = {
        "glum": glum,
        **{f"scikit-learn {s}": scikit_learn(s) for s in ("newton-cholesky", "lbfgs")},
    }
    fastest = np.inf
    for name, fit in contenders.items():
        for tolerance in TOLERANCES:
            with warnings.catch_warnings(action="ignore"):
                seconds, model = best_of(1, lambda fit=fit, tolerance=tolerance: fit(tolerance))
            if abs(np.r_[model.intercept_, model.coef_.ravel()] - ours).max() <= ACCURACY:
                again, _ = best_of(2, lambda fit=fit, tolerance=tolerance: fit(tolerance))
                fastest = min(fastest, seconds, again)
                yield name, min(seconds, again)
                break
            if seconds > 2 * fastest:  # far behind already, and a tighter tolerance is slower
                break
    assert fastest < np.inf, "no peer reproduces our coefficients"
