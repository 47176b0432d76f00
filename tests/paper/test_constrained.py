import numpy as np
import pytest
from numpy.testing import assert_allclose

from sddist.numerics.newton import SOLVERS
from sddist.paper.constrained import fit_constrained
from tests import oracles
from tests.numerics.problems import ONE, problem


def constrain(case, base, free, tolerance, solver):
    at_base = case.at(base)
    return fit_constrained(case.evaluate, ONE, base[None], at_base, free, tolerance, solver)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("noise", "tolerance", "later_band"), [(0.1, 0.15, False), (1.5, 0.02, True)]
)
def test_width_and_weights_match_a_plain_algorithm_1(seed, noise, tolerance, later_band):
    case = problem(seed)
    base = case.truth + np.random.default_rng(seed + 9).normal(0, noise, len(case.truth))
    free = case.free()
    width, coefficients = oracles.algorithm_1(
        case.x, case.y, base, free.penalty[0], free.cv_accuracy[0], tolerance
    )
    assert (width > 0.05) == later_band
    for solver in SOLVERS:
        kept = constrain(case, base, free, tolerance, solver)
        assert kept.converged[0]
        assert kept.width[0] == width
        assert_allclose(kept.coefficients[0], coefficients, atol=1e-6, rtol=0)
        assert kept.accuracy[0] == pytest.approx(oracles.accuracy(case.x, case.y, coefficients))


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_search_stops_at_the_widest_box(solver):
    case = problem(0, trouble="separated")
    base = 0.01 * np.eye(len(case.truth))[0]  # every slope is pinned at zero
    kept = constrain(case, base, case.free(), 0.15, solver)
    assert (kept.width[0], kept.accepted[0], kept.converged[0]) == (5.0, False, True)
