"""Likelihoods as curves, against SciPy's splines, exact distributions and plain integration."""

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, stats

import sddist
from sddist.inference.constants import SCALES
from sddist.inference.estimates.like_places import Centres, Descriptors
from sddist.inference.estimates.shrinkage import integrate
from sddist.inference.likelihoods import Likelihoods, Local
from sddist.inference.significance import benjamini_hochberg
from tests.synthetic import QUICK


def poisson(events, expected):
    events, expected = np.array(events, float)[:, None], np.array(expected, float)[:, None]

    def at(x):
        mean = expected * np.exp(x)
        return Local(events * x - mean, events - mean, mean)

    return Likelihoods.of(at, np.zeros(len(events))), at


def two_by_two(cases):
    """Rank a place for each (events and rows of the group, events and rows of the reference)."""
    counts = np.reshape(cases, (-1, 2))
    table = pd.DataFrame({"events": counts[:, 0], "rows": counts[:, 1]})
    table = table.assign(place=table.index // 2 + 1000, side=["other", "ref"] * len(cases))
    roles = {"location": "place", "group": "side", "reference": "ref"}
    result = sddist.rank(table, **roles, outcome="events", trials="rows", **QUICK)
    return result.ranking.sort_values("location", ignore_index=True)


def test_the_curve_is_scipys_spline():
    likelihoods, _ = poisson([3], [1.5])
    spline = interpolate.CubicSpline(likelihoods.nodes[0], likelihoods.log[0])
    points = np.linspace(*likelihoods.nodes[0, [0, -1]], 101)[1:-1]
    log, score, information = likelihoods.function()(points[None])
    assert np.allclose([log[0], score[0], -information[0]], [spline(points, k) for k in range(3)])


@pytest.mark.parametrize(("events", "expected"), [(0, 0.05), (0, 2), (1, 0.1), (4, 2), (900, 700)])
def test_the_quadrature_matches_a_fine_grid(events, expected):
    likelihoods, exact = poisson([events], [expected])
    found = integrate(likelihoods, Centres(np.array([0.2]), np.array([1e-3])))
    grid, usual = np.linspace(-12, 12, 48_001), SCALES < 1
    log = exact(grid[None]).log - exact(likelihoods.centre[:, None]).log
    mass = np.exp(log) * stats.norm.pdf(grid, 0.2, np.sqrt(SCALES[usual, None] ** 2 + 1e-3))
    mean = mass @ grid / mass.sum(1)
    assert np.allclose(found.mean[0, usual], mean, atol=0.01)
    assert np.allclose(found.variance[0, usual], mass @ grid**2 / mass.sum(1) - mean**2, rtol=0.05)
    assert np.ptp(found.log_marginal[0, usual] - np.log(mass.sum(1))) < 0.02


def test_the_odds_ratio_is_the_exact_conditional_estimate():
    cases = [(6, 20, 30, 300), (40, 90, 10, 35), (3, 12, 4, 25), (900, 5000, 2000, 9000)]
    for (a, n, b, m), ours in zip(cases, two_by_two(cases)["odds_ratio"], strict=True):
        exact = stats.contingency.odds_ratio([[a, n - a], [b, m - b]]).statistic
        assert ours == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("total", [1, 3, 10, 19, 23, 30, 60])
@pytest.mark.parametrize("rows", [2, 60])
def test_the_test_keeps_its_size_given_the_total(total, rows):
    """Every split of the events is tried, and weighed by its exact chance."""
    splits = np.arange(min(total, rows) + 1)
    found = two_by_two([(k, rows, total - k, 400) for k in splits])
    chance = stats.hypergeom.pmf(splits, rows + 400, total, rows)
    p = found["odds_ratio_p"].to_numpy()
    assert chance[p < 0.05].sum() <= 0.075 and chance[p < 0.001].sum() <= 0.002
    assert ((p < 0.05) == ((found["odds_ratio_low"] > 1) | (found["odds_ratio_high"] < 1))).all()
    assert p.min() < 0.05 or chance.min() > 0.01


def test_without_an_event_the_p_value_is_near_the_exact_mid_p():
    totals = np.array([15, 30, 60])
    found = two_by_two([(0, 60, total, 400) for total in totals])["odds_ratio_p"]
    assert np.allclose(np.log(found), stats.hypergeom.logpmf(0, 460, totals, 60), atol=0.35)


def test_a_centre_is_the_regression_without_that_location():
    random = np.random.default_rng(0)
    column = np.c_[np.zeros(30, int), np.ones(30, int), 2 + np.arange(30) % 4]
    descriptors = Descriptors(column, np.c_[np.ones(30), random.normal(size=30), np.ones(30)])
    precision, observed = random.uniform(1, 50, 30), random.normal(size=30)
    centres, _ = descriptors.regress(precision * observed, precision, np.array([1, 0.2, 0.1]))
    design = np.zeros((30, 6))
    np.put_along_axis(design, column, descriptors.value, axis=1)
    for place, row in enumerate(design):
        others = np.where(np.arange(30) == place, 0, precision)
        covariance = np.linalg.inv(design.T * others @ design + np.diag([1, 5, 10, 10, 10, 10]))
        assert centres.mean[place] == pytest.approx(
            row @ covariance @ (design.T * others @ observed)
        )
        assert centres.variance[place] == pytest.approx(row @ covariance @ row)


def test_false_discovery_rates_are_scipys():
    p = np.random.default_rng(0).random(50).round(2) ** 2
    q = benjamini_hochberg(np.r_[np.nan, p])
    assert np.isnan(q[0]) and np.allclose(q[1:], stats.false_discovery_control(p))
