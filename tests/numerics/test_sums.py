from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sddist.numerics.rows import Queries, add, ask
from sddist.numerics.sums import InMemory
from tests.numerics.problems import ONE, problem


@pytest.mark.parametrize("seed", range(40))
def test_every_sum_matches_numpy(seed):
    random = np.random.default_rng(seed)
    levels = tuple(sorted(random.integers(2, 9, random.integers(4))))
    x, y, _, rows = case = problem(
        seed,
        size=int(random.choice([5, 8, 127, 128, 129, 700])),
        numeric=int(random.integers(12)),
        levels=levels,
        dense=int(random.integers(len(levels) + 1)),
        weighted=seed % 2,
    )
    fold, kind = random.integers(-10, 11, 12), np.arange(12) % 4
    weights = random.normal(size=(12, x.shape[1])) * random.choice([0.1, 1, 300], (12, 1))
    found = case.evaluate(Queries(ONE.repeat(12), fold, kind, weights))

    matrices = iter(found.matrix)
    for q in range(12):
        w = ((rows.fold == abs(fold[q])) == (fold[q] > 0)) * (
            rows.sample_weight if seed % 2 else 1.0
        )
        score = x @ weights[q]
        residual, variance = expit(score) - y, expit(score) * expit(-score)
        close = partial(assert_allclose, rtol=1e-11, atol=1e-11)
        close(found.mass[q], w.sum())
        close(found.loss[q], w @ np.logaddexp(0, (1 - 2 * y) * score))
        close(found.correct[q], w @ ((score > 0) == y))
        close(found.gradient[q], x.T @ (w * residual))
        if kind[q]:
            factor = [w * variance, w**2 * variance, (w * residual) ** 2][kind[q] - 1]
            close(next(matrices), x.T @ (x * factor[:, None]))


def test_sums_of_parts_add_up_to_the_whole():
    case = problem(0)
    query = ask(ONE, case.truth[None], 1)
    parts = [
        InMemory.of(case.rows, np.array([[span]]))(query) for span in ([0, 0], [0, 131], [131, 300])
    ]
    together = InMemory.of(case.rows, np.array([[[131, 300], [0, 131]]]))(query)
    for whole, added, joined in zip(case.evaluate(query), add(*parts), together, strict=True):
        assert_allclose(added, whole, atol=1e-11)
        assert_allclose(joined, whole, atol=1e-11)
