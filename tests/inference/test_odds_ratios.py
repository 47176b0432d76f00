"""Each location's odds ratios, verdicts and grades."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from sddist.inference.estimates.ranking import SURE_ORDER, grades
from tests import oracles
from tests.generators import traps
from tests.inference.estimator.simulation import agrees
from tests.synthetic import QUICK, by_place, plant, ranked

INTERVAL = ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]


def test_large_locations_match_statsmodels():
    table = plant([3000, 8000], affected=1, shared=0.5).table
    result = ranked(table, adjust="linear")
    x = np.c_[oracles.design(table, result.run["encoding"]["terms"]), table["side"] == "other"]
    for (place, _), row in by_place(result).iterrows():
        own = table["place"] == place
        fit = sm.Logit(table["event"][own].to_numpy(), x[own]).fit(disp=0)
        expected = np.exp([fit.params[-1], *fit.conf_int()[-1]])
        assert agrees(np.log(row[INTERVAL].astype(float)), np.log(expected))
        assert stats.norm.isf(row["odds_ratio_p"] / 2) == pytest.approx(abs(fit.tvalues[-1]), 0.05)


def test_the_odds_ratio_is_finite_under_separation():
    table = plant([400] * 3).table
    compared = table["side"] == "other"
    table["event"] = table["x0"] - 3 + 1.5 * compared > 0.7
    ends = ranked(table).ranking[INTERVAL]
    assert (ends > 1).all(axis=None) and (ends["odds_ratio"] < 1e5).all()
    assert np.isfinite(ends).all(axis=None)


@pytest.fixture(scope="module")
def signed():
    truth = np.random.default_rng(1).choice([-0.9, 0, 0, 0, 0.5], 120)
    return traps.confounded(places=120, rows=900, log_odds_ratio=truth)[0], truth


@pytest.mark.parametrize(
    ("direction", "first"), [("higher", 0.5), ("lower", -0.9), ("either", -0.9)]
)
def test_the_direction_says_which_end_comes_first(signed, direction, first):
    table, truth = signed
    rows = ranked(table, direction=direction, **QUICK).ranking
    truth, log = truth[rows["location"].astype(int)], np.log(rows["odds_ratio_shrunk"])
    size = {"higher": log, "lower": -log, "either": abs(log)}[direction]
    assert size.is_monotonic_decreasing and (truth[:10] == first).all()
    assert rows["grade"].is_monotonic_increasing and rows["grade"].max() > 1
    assert rows["rank"].between(rows["rank_low"], rows["rank_high"]).all()


def test_intervals_cover_the_truth_and_verdicts_have_its_sign(signed):
    table, truth = signed
    rows = ranked(table, **QUICK).ranking
    truth = truth[rows["location"].astype(int)]
    errors = []
    for name in "odds_ratio", "odds_ratio_shrunk":
        low, high = np.log(rows[f"{name}_low"]), np.log(rows[f"{name}_high"])
        assert np.mean((low < truth) & (truth < high)) >= 0.92
        errors.append(np.std(np.log(rows[name]) - truth))
    assert errors[1] < errors[0]
    verdict = rows["versus_typical"].map({"lower": -1, "unclear": 0, "higher": 1})
    assert (verdict != 0).sum() > 25 and (verdict == np.sign(truth))[verdict != 0].mean() > 0.9


def test_one_odds_ratio_everywhere_gives_one_grade_and_no_flag():
    table, _ = traps.confounded(log_odds_ratio=np.log(1.5))
    rows = ranked(table, rank_by="odds_ratio", **QUICK).ranking
    assert (rows["odds_ratio_q"] < 0.05).mean() > 0.5
    assert set(rows["grade"]) == {1} and set(rows["versus_typical"]) == {"unclear"}


@pytest.mark.parametrize("seed", range(4))
def test_grades_are_the_best_of_all_cuts(seed):
    random = np.random.default_rng(seed)
    draws = random.normal(random.normal(0, 1.5, (8, 1)), 1, (8, 1000))
    order = np.argsort(-draws.mean(1))
    chance = (draws[:, None, :, None] > draws[None, :, None]).mean((2, 3))

    def reward(grade):
        return (chance - SURE_ORDER)[grade[:, None] < grade].sum()

    every = [np.cumsum([1, *cuts])[np.argsort(order)] for cuts in product((0, 1), repeat=7)]
    assert reward(grades(draws, order)) == pytest.approx(max(map(reward, every)), abs=0.005)


def test_many_locations_are_graded_in_bands():
    centres = np.repeat([9.0, 4.0, 0.0], [3, 997, 4000])
    draws = np.random.default_rng(0).normal(centres[:, None], 1, (5000, 250))
    assert np.mean(grades(draws, np.arange(5000)) == np.repeat([1, 2, 3], [3, 997, 4000])) > 0.99


def test_curves_show_the_gap_along_the_driver():
    table = plant([20_000]).table
    log_odds = 0.8 * stats.zscore(table["x2"]) * (table["side"] == "other")
    curves = ranked(
        table.assign(event=np.random.default_rng(0).logistic(size=20_000) < log_odds)
    ).curves
    assert set(curves["feature"]) == {"x2"} and curves["value"].is_monotonic_increasing
    z = (curves["value"] - table["x2"].mean()) / table["x2"].std()
    assert np.allclose(curves["rate_reference"], 0.5, atol=0.03)
    assert np.allclose(curves["rate_group"], stats.logistic.cdf(0.8 * z), atol=0.04)
