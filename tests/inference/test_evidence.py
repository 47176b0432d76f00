"""Tests, gaps and sampling weights, against statsmodels and known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import sddist
from tests import oracles
from tests.synthetic import assert_same_scores, by_place, plant, ranked


def two_sides(result, table):
    x = oracles.design(table, result.run["encoding"]["terms"])
    return x, table["event"].to_numpy(float), (table["side"] == "other").to_numpy()


@pytest.mark.parametrize("seed", range(4))
def test_in_a_large_sample_the_p_value_joins_two_likelihood_ratio_tests(seed):
    table = plant([20_000], seed, affected=0, shared=0.03 * seed).table
    result = ranked(table)
    x, y, other = two_sides(result, table)
    designs = np.c_[x, x * other[:, None]], np.c_[x, other], x
    apart, level, joint = (sm.Logit(y, design).fit(disp=0).llf for design in designs)
    both = stats.chi2.sf(2 * (np.array([apart, level]) - joint), [x.shape[1], 1]).clip(max=0.9)
    expected = max(stats.cauchy.sf(stats.cauchy.isf(both).mean()), both.min())
    assert result.ranking["p_value"][0] == pytest.approx(expected, rel=0.05)


def test_in_a_large_sample_the_score_and_gaps_are_those_of_separate_fits():
    table = plant([60_000], seed=1, affected=1).table
    result = ranked(table)
    x, y, other = two_sides(result, table)
    theirs, reference = (sm.Logit(y[own], x[own]).fit(disp=0) for own in (other, ~other))
    row, gap = result.ranking.iloc[0], x @ (theirs.params - reference.params)
    assert row["sdd_calibrated"] == pytest.approx(np.sqrt(np.mean(gap**2)), abs=0.01)
    assert row["raw_gap"] == pytest.approx(y[other].mean() - y[~other].mean())
    adjusted = np.mean(theirs.predict(x[other]) - reference.predict(x[other]))
    assert row["adjusted_gap"] == pytest.approx(adjusted, abs=5e-4)
    assert result.summary["shared_level"][0] == pytest.approx(gap.mean(), abs=0.01)


def test_without_features_the_adjusted_gap_is_the_difference_of_two_proportions():
    table = plant([700, 2000]).table[["place", "side", "event"]]
    rates = table.groupby(["side", "place"])["event"].agg(["mean", "size"])
    variance = (rates["mean"] * (1 - rates["mean"]) / rates["size"]).groupby("place").sum()
    rows = by_place(ranked(table))
    assert np.allclose(rows["adjusted_gap"], rates["mean"]["other"] - rates["mean"]["ref"])
    margin = (rows["adjusted_gap_high"] - rows["adjusted_gap_low"]) / 2
    assert np.allclose(margin, 1.96 * np.sqrt(variance), rtol=0.01)


def with_excess_over(scale, result):
    """The excess is in the file's own weights, and nothing else is."""
    tables = {name: getattr(result, name).copy() for name in ("ranking", "overall")}
    for table in tables.values():
        table[table.filter(like="excess").columns] /= scale
    return replace(result, **tables)


def test_the_scale_of_the_weights_does_not_matter():
    table = plant([500] * 8).table
    weight = np.random.default_rng(0).lognormal(size=len(table))
    small, large = (ranked(table.assign(w=weight * scale), weight="w") for scale in (1e-3, 4e3))
    assert_same_scores(with_excess_over(4e6, large), small)
    equal = ranked(table.assign(w=2500), weight="w")
    assert_same_scores(with_excess_over(2500, equal), ranked(table))

    weighted = table.assign(w=weight, events=weight * table["event"])
    totals = weighted.groupby(["side", "place"])[["events", "w"]].sum()
    rate = totals["events"] / totals["w"]
    assert np.allclose(by_place(large)["raw_gap"], rate["other"] - rate["ref"])


def test_uneven_weights_raise_no_false_alarms():
    table, truth = plant([600] * 400, affected=0)
    weight = np.random.default_rng(0).lognormal(7, 0.8, len(table))
    rows = ranked(table.assign(w=weight), weight="w", penalty=1, folds=2).ranking
    assert 0.02 <= (rows["p_value"] < 0.05).mean() <= 0.07
    assert (truth["adjusted_gap"] == 0).all()
    assert 0.92 <= ((rows["adjusted_gap_low"] < 0) & (rows["adjusted_gap_high"] > 0)).mean() <= 0.98


def test_weights_undo_a_sample_that_favours_one_groups_events():
    table = plant([30_000], affected=0).table
    thinned = (table["side"] == "other") & (table["event"] == 0)
    sample = table.assign(w=1 + 3 * thinned)[~thinned | (table.index % 4 == 0)]
    biased, mended = (
        ranked(sample, **role).ranking for role in ({"exclude": "w"}, {"weight": "w"})
    )
    assert biased["sdd_calibrated"][0] == pytest.approx(np.log(4), abs=0.1)
    assert mended["sdd_calibrated"][0] < 0.1 and abs(mended["adjusted_gap"][0]) < 0.02


def test_zero_weights_are_counted_and_negative_ones_refused():
    table = plant([400, 400]).table.assign(w=1.0)
    table.loc[:9, "w"] = 0
    result = ranked(table, weight="w")
    assert result.run["rows"]["left_out"] == {"zero weight": 10}
    assert_same_scores(result, ranked(table[10:].drop(columns="w")))
    with pytest.raises(sddist.InputError, match="negative"):
        ranked(table.assign(w=table["w"] - 0.5), weight="w")


@pytest.mark.parametrize(
    ("carrier", "driver", "term", "direction"),
    [
        (lambda t: -np.ones(len(t)), "(level)", "(intercept)", -1),
        (lambda t: stats.zscore(t["x2"]), "x2", "x2", 1),
        (lambda t: -stats.zscore(t["c0"] == "level 2"), "c0", "c0=level 2", -1),
    ],
)
def test_the_driver_is_the_feature_that_carries_the_gap(carrier, driver, term, direction):
    table = plant([20_000]).table
    log_odds = 0.8 * carrier(table) * (table["side"] == "other") + stats.zscore(table["x0"])
    result = ranked(table.assign(event=np.random.default_rng(0).logistic(size=20_000) < log_odds))
    assert result.ranking["top_driver"][0] == driver
    drivers = result.drivers.set_index("feature")
    assert list(drivers.index) == ["(level)", "x0", "x1", "x2", "c1", "c0"]
    assert drivers["share"].sum() == pytest.approx(1) and drivers["share"][driver] > 0.9
    assert (drivers["term"][driver], drivers["direction"][driver]) == (term, direction)


def test_coding_and_units_do_not_move_the_calibrated_score():
    table = plant([400] * 30).table
    recoded = pd.get_dummies(table, columns=["c0"], drop_first=True, dtype=float).assign(
        x0=32 - 1.8 * table["x0"], c1=table["c1"] == "level 0", event=1 - table["event"]
    )
    plain, other = by_place(ranked(table)), by_place(ranked(recoded))
    for column in "sdd_calibrated", "sdd_calibrated_high", "p_value":
        assert np.allclose(plain[column], other[column], rtol=0, atol=1e-6)
    assert np.allclose(plain["adjusted_gap"], -other["adjusted_gap"])
