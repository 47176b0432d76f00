import numpy as np
import pytest

from sddist.design.whitening import whiten


@pytest.mark.parametrize("terms", [1, 9, 64, 65, 150])
@pytest.mark.parametrize("shared_terms", [(), (4,)])
def test_a_whitened_matrix_is_the_plain_product(terms, shared_terms):
    random = np.random.default_rng(terms)
    x = np.c_[np.ones(400), random.normal(size=(400, terms - 1))]
    x[:, 7::30] = x[:, :1]  # terms that repeat another
    whitening = whiten(x.T @ x / 400, shared_terms)
    basis, size = whitening.basis, whitening.basis.shape[1]
    assert np.allclose(whitening.of_matrix(whitening.moments), np.eye(size))

    x[:, 5::20] = 0  # levels that these cells lack
    cells = x.reshape(2, 2, 100, terms)
    matrices = cells.mT @ cells
    assert np.allclose(whitening.of_matrix(matrices), basis.T @ matrices @ basis)
