import numpy as np
import pytest
from numpy.testing import assert_allclose

from sddist.numerics import newton
from sddist.numerics.newton import minimise
from sddist.numerics.problems import NO_BOX, SOLVERS, Box, ridge_problems
from tests import oracles
from tests.numerics.problems import ONE, TROUBLES, problem


def solve(case, penalty, start, box=NO_BOX):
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
        weights, converged = solve(case, penalty, start)
        assert converged
        assert_allclose(weights, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("seed", range(8))
def test_box_fit_matches_scipy_and_the_kkt_conditions(solver, trouble, seed):
    random = np.random.default_rng(seed)
    case = problem(seed, size=int(random.choice([40, 300])), trouble=trouble)
    base = case.truth + random.normal(0, 0.5, len(case.truth))
    base[3] = 0.0  # a zero weight stays pinned
    penalty, margin = random.choice(oracles.PENALTIES), [0.01, 0.3, 1, 5][seed % 4] * abs(base)
    lower, upper = base - margin, base + margin
    weights, converged = solve(case, penalty, base, Box(lower[None], upper[None], SOLVERS[solver]))

    assert converged
    assert np.all((lower <= weights) & (weights <= upper))
    slope = oracles.slope(case.x, case.y, weights, penalty)
    assert_allclose(np.clip(weights - slope, lower, upper), weights, atol=1e-6, rtol=0)
    expected = oracles.box_fit(case.x, case.y, penalty, lower, upper)
    assert_allclose(weights, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_many_fits_end_where_each_does_alone_wherever_the_rows_are(trouble):
    random, case, count = np.random.default_rng(0), problem(2, trouble=trouble), 19
    penalty, fold = random.choice(oracles.PENALTIES, count), -random.integers(11, size=count)
    start = random.normal(size=(count, len(case.truth))) * random.choice([0, 1, 5], (count, 1))
    problems = ridge_problems(ONE.repeat(count), penalty, start.shape[1], fold)

    in_memory = minimise(case.evaluate, problems, start)
    elsewhere = minimise(lambda queries: case.evaluate(queries), problems, start)
    assert in_memory.converged.all()
    assert elsewhere.converged.all()
    assert_allclose(elsewhere.coefficients, in_memory.coefficients, atol=1e-8, rtol=0)
    for m, weights in enumerate(in_memory.coefficients):
        kept = case.rows.fold != -fold[m]
        expected = oracles.free_fit(case.x[kept], case.y[kept], penalty[m], None)
        assert_allclose(weights, expected, atol=1e-6, rtol=0)


def test_rows_with_one_outcome_give_finite_weights():
    case = problem(0)
    case.rows.outcome[:] = 0
    weights, converged = solve(case, 1.0, case.truth)
    assert converged
    assert np.isfinite(weights).all()
    assert np.all(case.x @ weights < -20)


def test_a_fit_that_runs_out_of_rounds_says_so(monkeypatch):
    monkeypatch.setattr(newton, "MAX_ROUNDS", 2)
    case = problem(0)
    assert not solve(case, 1.0, 0 * case.truth)[1]
