import numpy as np
import pytest
from numpy.testing import assert_allclose

from sddist.numerics.kernels.systems import LAPACK_ENTRIES, factorise, solve

SIZES = 1, 7, 60, LAPACK_ENTRIES + 10


def solved(matrices, penalty, metric, vectors):
    factors, vectors, slots = matrices.copy(), vectors.copy(), np.arange(len(matrices))
    factorise(factors, slots, penalty, metric)
    solve(factors, slots, vectors, np.argsort(slots))
    return vectors


@pytest.mark.parametrize("terms", SIZES)
@pytest.mark.parametrize("density", [1, 0.01])
def test_solutions_match_numpy(terms, density):
    random = np.random.default_rng(terms)
    x = random.normal(size=(3, 50, terms)) * (random.random((3, 50, terms)) < density)
    penalty, vectors = np.array([1e-2, 1, 1e3]), random.normal(size=(3, terms))
    matrices = x.mT @ x + penalty[:, None, None] * np.eye(terms)
    expected = np.linalg.solve(matrices, vectors[..., None])[..., 0]
    assert_allclose(solved(x.mT @ x, penalty, np.eye(terms), vectors), expected, atol=1e-8)


@pytest.mark.parametrize("terms", SIZES[1:])
def test_a_singular_matrix_still_gives_a_finite_step_downhill(terms):
    x = np.random.default_rng(0).normal(size=(1, 2 * terms, terms))
    x[..., 0], x[..., 1] = 0, x[..., 2]
    gradient = x[:, 0]
    solution = solved(x.mT @ x, np.zeros(1), np.eye(terms), gradient)
    assert np.isfinite(solution).all()
    assert np.vdot(solution, gradient) > 0
