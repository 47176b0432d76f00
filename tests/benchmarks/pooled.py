"""One pooled fit, to 1e-6. Every contender starts from rows in memory, in its own best layout."""

import warnings
from contextlib import closing

import numpy as np
import pandas as pd
from scipy import sparse
from sddist.model.base import FIRST
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sddist.design.block import WHOLE_TABLE, Arranger
from sddist.design.encoding import Encoding
from sddist.engine.layout import plan
from sddist.engine.partition import partition
from sddist.engine.pooled import rough_start
from sddist.engine.reading import read
from sddist.engine.runner import Runner
from sddist.engine.spread import across
from sddist.numerics.newton import minimise
from sddist.numerics.problems import ridge_problems
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import open_table
from tests.benchmarks.timing import best_of

ACCURACY = 1e-6
TOLERANCES = 10.0 ** -np.arange(4, 13)


def against_glum_and_scikit_learn():
    cases = {
        "4M x 20 dense": (4_000_000, 20, [], 0.0, -0.5),
        "2M rows, 100 terms, mostly categorical": (2_000_000, 4, [np.ones(20)] * 5, 0.0, -0.5),
        "4M x 20, correlation 0.95, rare levels, 2% positives": (
            *(4_000_000, 16, [np.array([1, 1e-2, 1e-3, 3e-4, 1e-4])], 0.95, None),
        ),
    }
    for name, shape in cases.items():
        table = _table(*shape)
        before, weights, terms = _sddist(table)
        peers = dict(_peers(table, terms, weights))
        # Everyone gets six tries. Ours are brief, so they are split to outlast a slow spell.
        ours = min(before, _sddist(table)[0])
        shown = ", ".join(f"{peer} {seconds:.2f} s" for peer, seconds in peers.items())
        yield f"{name}: sddist {ours:.3f} s, {shown}: {min(peers.values()) / ours:.1f}x"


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
    return table.assign(
        place=random.integers(100, size=rows), side=np.arange(rows) % 2, event=event
    )


def _sddist(table):
    spec = Spec.build({"location": "place", "group": "side", "outcome": "event"})
    with closing(Runner()) as runner, threadpool_limits(1, "blas"):
        inventory, pieces = read(open_table(table, spec), spec, runner, Progress())
        encoding = Encoding(inventory.numeric, inventory.categorical)
        layout = plan(inventory, len(pieces), runner.threads)
        blocks = runner.persist(partition(pieces, layout, Arranger.of(inventory, encoding, spec)))
        terms = len(encoding.terms)

        def fit():
            start = rough_start(blocks, len(table), terms, runner)
            evaluate, problem = (
                across(blocks, runner)(WHOLE_TABLE),
                ridge_problems(FIRST, np.ones(1), terms),
            )
            return minimise(evaluate, problem, start, tolerance=ACCURACY).coefficients[0]

        return *best_of(3, fit), encoding.terms


def _peers(table, terms, ours):
    """Yield each peer's time at the loosest tolerance that agrees with our weights."""
    import tabmat
    from glum import GeneralizedLinearRegressor

    y = table["event"].to_numpy(float)
    numeric = table[[term for term in terms[1:] if "=" not in term]]
    features = numeric.copy()
    for name in dict.fromkeys(term.partition("=")[0] for term in terms if "=" in term):
        kept = [term.partition("=")[2] for term in terms if term.startswith(f"{name}=")]
        omitted = table[name].cat.categories.difference(kept)
        features[name] = table[name].cat.reorder_categories([*omitted, *kept])
    for_glum = tabmat.from_pandas(features, drop_first=True)
    x = np.ascontiguousarray(pd.get_dummies(features, drop_first=True).to_numpy(float))
    x = sparse.csr_matrix(x) if len(terms) > 50 else x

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
                again, _ = best_of(5, lambda fit=fit, tolerance=tolerance: fit(tolerance))
                fastest = min(fastest, seconds, again)
                yield name, min(seconds, again)
                break
            if seconds > 2 * fastest:  # far behind already, and a tighter tolerance is slower
                break
    assert fastest < np.inf, "no peer reproduces our weights"
