import numpy as np
import pytest
from numpy.testing import assert_allclose

from sddist.numerics import newton
from sddist.numerics.newton import SOLVERS, minimise
from sddist.numerics.problems import Box, ridge_problems
from tests import oracles
from tests.numerics.problems import ONE, TROUBLES, problem


def solve(case, penalty, start, box=None):
    problems = ridge_problems(ONE, np.array([penalty]), len(start))
    fits = minimise(case.evaluate, problems, start[None], box=box)
    return fits.coefficients[0], fits.converged[0]


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("penalty", [1e-3, 1.0, 1e3])
@pytest.mark.parametrize("weighted", [False, True])
def test_free_fit_matches_scikit_learn_even_from_a_bad_start(trouble, penalty, weighted):
    case = problem(1, trouble=trouble, weighted=weighted)
    expected = oracles.free_fit(
        case.x, case.y, penalty, case.rows.sample_weight if weighted else None
    )
    for start in (0 * case.truth, -20 * case.truth):
        coefficients, converged = solve(case, penalty, start)
        assert converged
        assert_allclose(coefficients, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("seed", range(8))
def test_box_fit_matches_scipy_and_the_kkt_conditions(solver, trouble, seed):
    random = np.random.default_rng(seed)
    case = problem(seed, size=int(random.choice([40, 300])), trouble=trouble)
    base = case.truth + random.normal(0, 0.5, len(case.truth))
    base[3] = 0.0  # a zero coefficient stays pinned
    penalty, margin = random.choice(oracles.PENALTIES), [0.01, 0.3, 1, 5][seed % 4] * abs(base)
    lower, upper = base - margin, base + margin
    coefficients, converged = solve(case, penalty, base, Box(lower[None], upper[None], solver))

    assert converged
    assert np.all((lower <= coefficients) & (coefficients <= upper))
    slope = oracles.slope(case.x, case.y, coefficients, penalty)
    assert_allclose(np.clip(coefficients - slope, lower, upper), coefficients, atol=1e-6, rtol=0)
    expected = oracles.box_fit(case.x, case.y, penalty, lower, upper)
    assert_allclose(coefficients, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("levels", [(2, 3, 6), (2, 3, 20, 40)])
def test_many_fits_end_where_each_does_alone(trouble, levels):
    random, case, count = np.random.default_rng(0), problem(2, 300, trouble, levels=levels), 19
    penalty, fold = random.choice(oracles.PENALTIES, count), -random.integers(11, size=count)
    start = random.normal(size=(count, len(case.truth))) * random.choice([0, 1, 5], (count, 1))
    problems = ridge_problems(ONE.repeat(count), penalty, start.shape[1], fold)

    fits = minimise(case.evaluate, problems, start)
    assert fits.converged.all()
    for m, coefficients in enumerate(fits.coefficients):
        kept = case.rows.fold != -fold[m]
        expected = oracles.free_fit(case.x[kept], case.y[kept], penalty[m], None)
        assert_allclose(coefficients, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("shape", [{"levels": (2, 3, 150)}, {"numeric": 230}])
@pytest.mark.parametrize("penalty", [1e-3, 1.0])
def test_fits_with_more_terms_than_rows_match_their_oracles(shape, penalty):
    case = problem(3, size=120, strength=0.2, **shape)
    coefficients, converged = solve(case, penalty, case.truth)
    assert converged
    assert_allclose(coefficients, oracles.free_fit(case.x, case.y, penalty), atol=1e-6, rtol=0)

    lower, upper = case.truth - 2 * abs(case.truth), case.truth + 2 * abs(case.truth)
    expected = oracles.box_fit(case.x, case.y, penalty, lower, upper)
    for solver in SOLVERS:
        box = Box(lower[None], upper[None], solver)
        coefficients, converged = solve(case, penalty, case.truth, box)
        assert converged
        assert_allclose(coefficients, expected, atol=1e-6, rtol=0)


def test_rows_with_one_outcome_give_finite_coefficients():
    case = problem(0)
    case.rows.outcome[:] = 0
    coefficients, converged = solve(case, 1.0, case.truth)
    assert converged
    assert np.isfinite(coefficients).all()
    assert np.all(case.x @ coefficients < -20)


def test_a_fit_that_runs_out_of_rounds_says_so(monkeypatch):
    monkeypatch.setattr(newton, "MAX_ROUNDS", 2)
    case = problem(0)
    assert not solve(case, 1.0, 0 * case.truth)[1]
