import numpy as np
from scipy.special import expit

from sddist.design.block import Block
from sddist.inference.survey.weights import OutcomeWeights, root_squares
from sddist.numerics.rows import EXPECTED_VARIANCE, HESSIAN, Rows, ask

CELL, RANGES = np.zeros(1, np.int64), np.array([[[0, 1]]])


def test_where_events_are_sampled_the_variance_is_the_sandwichs_in_every_entry():
    random, truth = np.random.default_rng(0), np.array([-1.0, 1.0])
    x = np.c_[np.ones(200_000), random.normal(size=200_000)]
    y = random.random(len(x)) < expit(x @ truth)
    kept = random.random(len(x)) < np.where(y, 0.2, 1)
    x, y, w = x[kept], y[kept].astype(np.uint8), np.where(y[kept], 5.0, 1.0)
    codes = np.zeros((len(y), 0), np.uint16)
    block = Block.whole(Rows(x[:, 1:], codes, y, w, np.ones_like(y), 0, 2))
    at_zero = block.select(RANGES)(ask(CELL, np.zeros((1, 2)), HESSIAN))
    by_outcome = OutcomeWeights.of(block, CELL, at_zero, truth)
    ours, plain = (
        block.select(RANGES, weighting)(ask(CELL, truth[None], EXPECTED_VARIANCE)).matrix[0]
        for weighting in (by_outcome.root_squares, root_squares)
    )
    scores = (w * (y - expit(x @ truth)))[:, None] * x
    sandwich = scores.T @ scores
    assert np.abs(ours - sandwich).max() < 0.04 * sandwich[0, 0]
    assert np.abs(plain - sandwich).max() > 0.2 * sandwich[0, 0]
