"""The learned prior, on normal likelihoods drawn from a known one."""

import numpy as np
import pytest

from sddist.inference.constants import SCALES
from sddist.inference.differences.likelihood import GapLikelihood
from sddist.inference.estimates.gap_prior import learn_prior, prior_locations
from sddist.inference.estimates.mixture import broad_weights

SHARED = np.array([0.4, -0.2, 0.0])


def observed(truth, precision, seed=0):
    noise = np.random.default_rng(seed).normal(size=truth.shape) / np.sqrt(precision)
    information = np.tile(precision * np.eye(truth.shape[1]), (len(truth), 1, 1))
    return GapLikelihood.of(precision * (truth + noise), information)


def test_the_shared_gap_and_the_spread_round_it_are_recovered():
    truth = SHARED + np.random.default_rng(1).normal(size=(2000, 3)) * [0.5, 0, 0]
    priors, shared = learn_prior(observed(truth, 100))
    assert (abs(shared.mean - SHARED) < 3 * np.sqrt(np.diag(shared.covariance))).all()
    weights = priors.weights.mean(0)
    assert np.sqrt(weights.sum(0) @ SCALES**2) == pytest.approx(0.5, abs=0.04)
    assert weights.sum(1)[SCALES < 0.1].sum() > 0.9


def test_equal_gaps_give_about_the_inverse_variance_mean():
    gaps = observed(np.tile(SHARED, (500, 1)), 50)
    _, shared = learn_prior(gaps)
    estimates = gaps.rotate_back(gaps.information_vector[:, None])[:, 0] / 50
    assert np.allclose(shared.mean, estimates.mean(0), atol=0.002)
    assert np.allclose(np.diag(shared.covariance), 1 / (500 * 50), rtol=0.3)


def test_a_locations_own_rows_do_not_shape_its_prior():
    lone, _ = learn_prior(observed(np.array([[3.0, 1.0, 1.0]]), 100))
    assert np.allclose(lone.centre, 0) and np.allclose(lone.weights[0], broad_weights())


@pytest.mark.parametrize(("terms", "most"), [(1, 4000), (50, 4000), (200, 250), (500, 200)])
def test_how_many_locations_the_prior_is_learned_from(terms, most):
    assert prior_locations(terms) == most


def test_past_that_many_an_even_sample_serves_all():
    priors, shared = learn_prior(observed(np.tile(SHARED, (9000, 1)), 50))
    assert (priors.centre == shared.mean).all() and len(priors.weights) == 1
    assert np.allclose(shared.mean, SHARED, atol=0.01)
