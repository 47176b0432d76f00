"""Each core equation against a plain statement of itself, with loops in place of algebra."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.periods import Departures
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel, TwoByTwo, TwoMeans
from sddist.inference.estimator.shared import pairwise_equation
from sddist.inference.estimator.strata import Subsets, batches
from sddist.inference.significance import Extra
from sddist.numerics.links import LOG, LOGIT
from sddist.numerics.rows import Rows
from tests.inference.estimator.simulation import as_block, summed, with_disparity


def fitted(table):
    """Return the adjusted step, and each row's stratum, side, outcome, pi and two weights."""
    block, inventory = as_block(table)
    found = summed(block, inventory)
    (batch,) = batches(found.models.study, block)
    stratum = np.searchsorted(found.strata.keys, batch.key)
    values = found.step.weighting(batch, stratum)
    rows = stratum[batch.entry], batch.side[batch.entry], block.rows.outcome * 1.0
    return found.step, (*rows, expit(values.predictor), values.overlap, values.odds)


def whole(step):
    return Subsets.whole(len(step.merged))


@pytest.mark.parametrize("link", [LOGIT, LOG])
def test_the_estimating_equation_sums_over_pairs_of_rows(link):
    random, size = np.random.default_rng(0), 30
    x, location = np.c_[np.ones(size), random.normal(size=(size, 2))], np.arange(size) // 10
    y = random.integers(2, size=size) * (1.0 if link == LOGIT else random.gamma(2, size=size))
    w, mean = random.lognormal(size=size), random.uniform(0.1, 0.9, size)
    rows = Rows(x[:, 1:], np.zeros((size, 0), np.uint16), y, w, np.ones(size, np.uint8), 0, 3)

    a, b = w * y * link.complement(mean), w * link.complement(y) * mean
    score, jacobian = np.zeros(3), np.zeros((3, 3))
    for i, j in product(range(size), repeat=2):
        if location[i] == location[j]:
            pair = a[i] * b[j] / (w * link.curvature(mean))[location == location[i]].sum()
            score += pair * (x[i] - x[j])
            jacobian += pair * np.outer(x[i] - x[j], x[i] - x[j]) / 2
    ours = pairwise_equation(rows._replace(link=link), mean, location, 3)
    assert np.allclose(ours[0], score) and np.allclose(ours[1], jacobian)


def test_the_odds_ratio_and_its_sandwich_sum_over_pairs_of_rows():
    table, _ = with_disparity(np.random.default_rng(0), places=12, rows=14, design="weights")
    step, (stratum, side, y, pi, overlap, _) = fitted(table)
    a, b = overlap * y * (1 - pi), overlap * (1 - y) * pi
    normaliser = np.bincount(stratum, overlap * pi * (1 - pi))[stratum]
    is_pair = (stratum[:, None] == stratum) & (side[:, None] > side)
    r, s = (is_pair * np.outer(*pair) / normaliser for pair in ((a, b), (b, a)))
    pairs = r / r.sum() - s / s.sum()
    variance = (pairs.sum(1) ** 2).sum() + (pairs.sum(0) ** 2).sum() - (pairs**2).sum()

    ratios = MantelHaenszel(step, whole(step))
    assert ratios.log_ratio == pytest.approx(np.log(r.sum() / s.sum()))
    assert ratios.sandwich == pytest.approx(variance)


def test_the_excess_is_the_augmented_weighted_sum():
    table, _ = with_disparity(np.random.default_rng(1), places=4, rows=300, design="weights")
    step, (stratum, side, y, pi, _, odds) = fitted(table)
    excess = []
    for own in (stratum == k for k in range(4)):
        reference, group = (own & (side == k) for k in (0, 1))
        residual, v = odds * (y - pi), odds * pi * (1 - pi)
        level = residual[reference].sum() / v[reference].sum()
        excess.append(residual[group].sum() - v[group].sum() * level)
    assert np.allclose(Standardisation(step, whole(step)).excess, excess)


def test_the_weights_balance_a_lone_locations_features():
    table, _ = with_disparity(np.random.default_rng(2), places=1, rows=5000)
    _, (_, side, _, pi, overlap, odds) = fitted(table)
    x = table["x"][np.argsort(table["compared"], kind="stable")]
    for weight in overlap, odds:
        means = [
            np.average(x[side == k], weights=(weight * pi * (1 - pi))[side == k]) for k in (0, 1)
        ]
        assert means[0] == pytest.approx(means[1], abs=0.003)
    assert x[side == 1].mean() - x[side == 0].mean() > 0.5


@pytest.mark.parametrize("counts", [(3, 17, 40, 260), (0, 20, 9, 91), (950, 50, 7, 3)])
def test_the_tables_likelihood_is_the_binomials_at_their_best_intercept(counts):
    a, b, c, d = counts
    size, gamma = sum(counts), np.linspace(-3, 3, 7)

    def plain(log_ratio):
        def loss(intercept):
            chances = expit([intercept + log_ratio, intercept])
            return -stats.binom.logpmf([a, c], [a + b, c + d], chances).sum()

        return -optimize.minimize_scalar(loss).fun

    margins = (a + b) / size, (a + c) / size, np.log(max(a * d, 1e-30) / (b * c))
    ours = TwoByTwo(*np.reshape(margins, (3, 1, 1))).at(gamma[None])
    assert np.ptp(size * ours.log[0] - [plain(each) for each in gamma]) < 1e-6


@pytest.mark.parametrize("skew", [1.05, 1.5, 1.95])
def test_the_two_means_likelihood_is_tweedies_at_its_best_mean(skew):
    table, gamma = TwoMeans(np.array([[0.2]]), skew, np.array([[0.7]])), np.linspace(-2, 2, 5)
    observed = np.ravel(table.means)

    def plain(log_ratio):
        def loss(intercept):
            mean = np.exp([intercept, intercept + log_ratio])
            terms = observed * mean ** (1 - skew) / (1 - skew) - mean ** (2 - skew) / (2 - skew)
            return -terms @ [0.8, 0.2]

        return -optimize.minimize_scalar(loss).fun

    assert np.allclose(table.at(gamma[None]).log[0], [plain(each) for each in gamma])


@pytest.mark.parametrize(
    "table",
    [
        TwoByTwo(*np.reshape([0.2, 0.1, 0.7], (3, 1, 1))),
        TwoMeans(np.array([[0.2]]), 1.6, np.array([[0.7]])),
    ],
)
def test_the_score_and_the_information_are_the_likelihoods_derivatives(table):
    step = 1e-4
    log, score, information = (each[0] for each in table.at(np.array([[-step, 0, step]]) - 0.4))
    assert score[1] == pytest.approx((log[2] - log[0]) / (2 * step), 1e-6)
    assert information[1] == pytest.approx((score[0] - score[2]) / (2 * step), 1e-6)


def test_the_dispersion_gives_a_large_sample_its_sandwich_variance():
    table, _ = with_disparity(np.random.default_rng(3), places=5, rows=2000, design="sampled")
    step, _ = fitted(table)
    ratios, effect = MantelHaenszel(step, whole(step)), 2.5
    clustering = Clustering.none(1)._replace(ratio=np.array([effect]))
    assert ratios.dispersion < 0.8  # Kish's scale is wrong where the outcome sets the weights
    parameter = ratios.parameter(clustering, Extra(np.array([0.01]), np.zeros(1)), False)
    information = parameter.likelihood.function()(ratios.log_ratio[:, None]).information
    assert 1 / information.item() == pytest.approx(effect * ratios.sandwich.item() + 0.01, 0.01)


def test_the_wobble_maximises_the_restricted_likelihood():
    random, (location, period) = np.random.default_rng(4), np.indices((6, 7)).reshape(2, -1)
    variance = random.uniform(0.002, 0.05, len(period))
    values = random.normal(0, np.sqrt(variance + 0.03))
    design = np.c_[np.eye(6)[location], np.eye(6)[location] * period[:, None]]

    def loss(added):
        weight = 1 / (variance + added)
        information = design.T * weight @ design
        residual = values - design @ np.linalg.solve(information, design.T * weight @ values)
        return weight @ residual**2 - np.log(weight).sum() + np.linalg.slogdet(information)[1]

    best = optimize.minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-9}).x
    departures = Departures(values, variance, Subsets(location, 6), period / 6, period)
    assert departures.wobble().own == pytest.approx(best, 1e-4)
