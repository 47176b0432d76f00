import numpy as np
import pytest
from numpy.testing import assert_allclose

from sddist.paper import free
from tests import oracles
from tests.numerics.problems import TROUBLES, problem
from tests.oracles import PENALTIES

FEW = 2, 3, 6


@pytest.mark.parametrize(
    ("seed", "trouble", "weighted", "levels"),
    [
        (0, "none", False, FEW),
        (1, "none", True, FEW),
        (2, "separated", False, FEW),
        (3, "rare", False, FEW),
        (4, "collinear", False, FEW),
        (5, "absent level", False, FEW),
        (6, "none", True, (2, 3, 20, 30)),
        (7, "none", False, (2, 3, 150)),
    ],
)
def test_cross_validation_picks_what_scikit_learn_would(seed, trouble, weighted, levels):
    case = problem(seed, size=200, trouble=trouble, weighted=weighted, levels=levels)
    weight = case.rows.sample_weight if weighted else None
    accuracy, loss = oracles.cross_validation(case.x, case.y, case.rows.fold, weight)
    by_accuracy = np.lexsort((loss, -accuracy.round(12)))[0]
    for select, best in ("accuracy", by_accuracy), ("log-loss", loss.argmin()):
        fit = case.free(select)
        assert fit.converged[0]
        assert fit.penalty[0] == PENALTIES[best]
        assert fit.cv_accuracy[0] == pytest.approx(accuracy[best], abs=1e-12)
        expected = oracles.free_fit(case.x, case.y, PENALTIES[best], weight)
        assert_allclose(fit.coefficients[0], expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("select", "cost"), [("aic", 2), ("bic", np.log(300))])
def test_information_criteria_use_effective_degrees_of_freedom(seed, select, cost):
    case = problem(seed)

    def criterion(penalty):
        coefficients = oracles.free_fit(case.x, case.y, penalty)
        hat = np.linalg.solve(
            oracles.hessian(case.x, coefficients, penalty), oracles.hessian(case.x, coefficients)
        )
        return 2 * oracles.log_loss(case.x, case.y, coefficients) + cost * np.trace(hat)

    fit, best = case.free(select), min(PENALTIES, key=criterion)
    assert fit.penalty[0] == best
    assert fit.cv_accuracy[0] == case.free(penalties=np.array([best])).cv_accuracy[0]


def test_a_fold_that_holds_the_only_event_does_no_harm():
    case = problem(0, size=40)
    case.rows.outcome[:] = np.arange(40) == 7
    fit = case.free()
    assert fit.converged[0]
    expected = oracles.free_fit(case.x, case.rows.outcome, fit.penalty[0])
    assert_allclose(fit.coefficients[0], expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "shape", [{}, {"levels": (2, 3, 20, 60)}, {"numeric": 45, "strength": 0.2}]
)
def test_more_digits_in_the_folds_would_change_nothing(shape, monkeypatch):
    cases = [
        problem(seed, 60 + 20 * seed, TROUBLES[seed % 7], weighted=seed % 3 == 0, **shape)
        for seed in range(28)
    ]
    fits = [case.free() for case in cases]
    monkeypatch.setattr(free, "FOLD_TOLERANCE", 1e-11)
    for case, fit in zip(cases, fits, strict=True):
        expected = case.free()
        assert fit.converged[0] and fit.penalty[0] == expected.penalty[0]
        assert fit.cv_accuracy[0] == pytest.approx(expected.cv_accuracy[0], abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_a_level_that_one_fold_holds_is_not_hidden_by_a_shared_hessian(seed, monkeypatch):
    case = problem(seed, size=600, levels=(2, 3, 45))
    codes, last = case.rows.codes[:, -1], len(case.truth) - 1
    codes[codes == last] = 0
    codes[[0, 10, 20]], case.rows.outcome[[0, 10, 20]] = last, (1, 1, 0)
    weakest = np.array([1e-3])
    fit = case.free(penalties=weakest)
    monkeypatch.setattr(free, "has_own_hessians", lambda *_: np.ones(1, bool))
    assert fit.cv_accuracy[0] == case.free(penalties=weakest).cv_accuracy[0]
