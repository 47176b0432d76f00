from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from sddist.numerics import sums as twin
from sddist.numerics.arrays import each_array
from sddist.numerics.kernels.sums import compiled_sums
from sddist.numerics.links import LOG
from sddist.numerics.newton import minimise
from sddist.numerics.problems import ridge_problems
from sddist.numerics.rows import Queries, add, ask
from sddist.numerics.sums import LocalRows, plain_sums
from tests.numerics.problems import ONE, problem


def awkward_case(seed):
    """Sizes round a tile's, every mix of dense and coded terms, and extreme coefficients."""
    random = np.random.default_rng(seed)
    levels = tuple(sorted(random.integers(2, 9, random.integers(6))))
    case = problem(
        seed,
        size=int(random.choice([5, 8, 127, 128, 129, 700])),
        numeric=int(random.integers(12)),
        levels=levels,
        dense=int(random.integers(len(levels) + 1)),
        weighted=seed % 2,
    )
    if seed % 3:
        case.rows.fold.sort()
    fold, kind = random.integers(-10, 11, 12), np.arange(12) % 5
    coefficients = random.normal(size=(12, len(case.truth))) * random.choice([0.1, 1, 300], (12, 1))
    return case, Queries(ONE.repeat(12), fold, kind, coefficients)


@pytest.mark.parametrize("seed", range(8))
def test_the_plain_sums_are_the_textbooks(seed, monkeypatch):
    monkeypatch.setattr(twin, "CHUNK", 100)
    (x, y, _, rows), queries = awkward_case(seed)
    classified = plain_sums(rows, np.array([[[0, len(y)]]]), queries, True)
    found = classified.sums

    matrices, close = iter(found.matrix), {"rtol": 1e-11, "atol": 1e-11}
    for q, (_, fold, kind, coefficients) in enumerate(zip(*queries, strict=True)):
        w = ((rows.fold == abs(fold)) == (fold > 0)) * (rows.sample_weight if seed % 2 else 1.0)
        z = x @ coefficients
        residual, variance = expit(z) - y, expit(z) * expit(-z)
        assert_allclose(found.mass[q], w.sum(), **close)
        assert_allclose(found.loss[q], w @ (np.logaddexp(0, z) - y * z), **close)
        assert_allclose(classified.correct[q], w @ ((z > 0) == y), **close)
        assert_allclose(found.gradient[q], x.T @ (w * residual), **close)
        if kind:
            factor = [w * variance, w**2 * variance, (w * residual) ** 2, w][kind - 1]
            assert_allclose(next(matrices), np.einsum("i,ij,ik", factor, x, x), **close)


@pytest.mark.parametrize("seed", range(60))
def test_the_kernel_agrees_with_its_twin(seed):
    case, queries = awkward_case(seed)
    size = len(case.y)
    spans = np.array([[[0, size], [0, 0]], [[size // 2, size], [1, size // 3]], [[2, 2], [3, 3]]])
    queries = queries._replace(cell=np.repeat([1, 0, 2, 0], 3))
    both = (sums(case.rows, spans, queries, True) for sums in (compiled_sums, plain_sums))
    each_array(partial(assert_allclose, rtol=1e-11, atol=1e-11), *both)


@pytest.mark.parametrize("seed", range(20))
def test_the_kernel_agrees_with_its_twin_on_amounts(seed):
    case, queries = awkward_case(seed)
    amounts = case.y * np.random.default_rng(seed).lognormal(size=len(case.y))
    rows = case.rows._replace(outcome=amounts if seed % 4 else case.rows.outcome, link=LOG)
    rows = rows._replace(offset=np.sin(np.arange(len(amounts) * (seed % 3 > 0))))
    queries = queries._replace(coefficients=queries.coefficients.clip(-2, 2))
    spans = np.array([[[0, len(amounts)]]])
    both = [sums(rows, spans, queries, False).sums for sums in (compiled_sums, plain_sums)]
    for found, expected in zip(*both, strict=True):
        for one, other in zip(found, expected, strict=True):
            assert_allclose(one, other, rtol=0, atol=1e-11 * (1 + np.abs(other).max()))


def test_the_log_link_fits_poissons_model():
    case = problem(1, weighted=True)
    amounts = case.y * np.random.default_rng(0).gamma(2, np.exp(case.x @ case.truth))
    rows = case.rows._replace(outcome=amounts, link=LOG, offset=np.sin(np.arange(len(amounts))))
    free = ridge_problems(ONE, np.zeros(1), len(case.truth))
    fit = minimise(case._replace(rows=rows).evaluate, free, 0 * case.truth[None])
    given = {"var_weights": rows.sample_weight, "offset": rows.offset}
    peer = sm.GLM(amounts, case.x, sm.families.Poisson(), **given).fit()
    assert_allclose(fit.coefficients[0], peer.params, atol=1e-6)


def test_a_model_that_is_not_finite_spoils_no_other():
    case = problem(0, size=133, levels=(2, 30), dense=1)
    coefficients = np.tile(case.truth, (16, 1))
    coefficients[:8] = np.nan
    spans = np.array([[[0, 128]], [[128, 133]]])
    sums = LocalRows.of(case.rows, spans)(ask(np.arange(2).repeat(8), coefficients))
    assert np.isnan(sums.loss[:8]).all()
    assert np.isfinite(sums.loss[8:]).all() and np.isfinite(sums.gradient[8:]).all()


def test_sums_of_parts_add_up_to_the_whole():
    case = problem(0)
    query = ask(ONE, case.truth[None], 1)
    parts = [
        LocalRows.of(case.rows, np.array([[span]]))(query)
        for span in ([0, 0], [0, 131], [131, 300])
    ]
    together = LocalRows.of(case.rows, np.array([[[131, 300], [0, 131]]]))(query)
    for whole, added, joined in zip(case.evaluate(query), add(*parts), together, strict=True):
        assert_allclose(added, whole, atol=1e-11)
        assert_allclose(joined, whole, atol=1e-11)
