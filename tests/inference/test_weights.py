import numpy as np
from scipy.special import expit

from sddist.design.block import Block
from sddist.design.pooled import Pooled
from sddist.design.whitening import whiten
from sddist.inference.differences.pairs import Pairs
from sddist.inference.noise import Noise
from sddist.inference.survey import Sampling
from sddist.numerics.rows import Rows


def test_where_events_are_sampled_the_variance_is_the_sandwichs_in_every_entry():
    random, truth = np.random.default_rng(0), np.array([-1.0, 1.0])
    x = np.c_[np.ones(200_000), random.normal(size=200_000)]
    y = random.random(len(x)) < expit(x @ truth)
    kept = random.random(len(x)) < np.where(y, 0.2, 1)
    x, y, w = x[kept], y[kept].astype(np.uint8), np.where(y[kept], 5.0, 1.0)
    codes = np.zeros((len(y), 0), np.uint16)
    bounds = np.array([0, len(y) // 2, len(y)])
    block = Block(Rows(x[:, 1:], codes, y, w, np.ones_like(y), 0, 2), np.arange(2), bounds)

    pooled, sampling = Pooled(whiten(np.eye(2)), truth, True), Sampling(True, False, None)
    pairs = Pairs(block, np.array([[0], [1]]), pooled, sampling, Noise())
    ours = pairs.expand(truth).variance_in_terms.sum((0, 1))
    plain = (x.T * w**2 * expit(x @ truth) * expit(-x @ truth)) @ x
    scores = (w * (y - expit(x @ truth)))[:, None] * x
    sandwich = scores.T @ scores
    assert np.abs(ours - sandwich).max() < 0.04 * sandwich[0, 0]
    assert np.abs(plain - sandwich).max() > 0.2 * sandwich[0, 0]
