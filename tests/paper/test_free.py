import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import oracles
from tests.numerics.problems import problem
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
