"""The figures over the whole table, against statsmodels and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import norm

from sddist.columns import interval
from sddist.inference.estimator import shared
from sddist.inference.estimator.gap import e_value
from tests import oracles
from tests.generators import traps
from tests.inference.estimator.simulation import (
    agrees,
    covers,
    over_time,
    overall,
    whole_run,
    with_disparity,
)
from tests.synthetic import codes, plant, ranked

NO_RANKING = {"min_rows": 10**6, "penalty": 1, "folds": 2}


def steps(table, **options):
    return ranked(table, **NO_RANKING, **options).overall.set_index("step")


def ends(row, name="odds_ratio"):
    return row[list(interval(name))].to_numpy(float)


def test_raw_is_the_two_by_two_table_and_within_location_is_mantel_and_haenszels():
    table = traps.confounded(places=300, rows=30, log_odds_ratio=0.4, sorting=0.8)[0]
    found = steps(table)
    counts = pd.crosstab([table["place"], table["side"]], table["event"], dropna=False)
    counts = counts.to_numpy().reshape(-1, 2, 2)
    raw, within = sm.stats.Table2x2(counts.sum(0)), sm.stats.StratifiedTable(list(counts))
    assert np.allclose(ends(found.loc["raw"]), [raw.oddsratio, *raw.oddsratio_confint()], 1e-3)
    assert found["odds_ratio"]["within_location"] == pytest.approx(within.oddsratio_pooled, 1e-9)
    assert np.allclose(ends(found.iloc[1])[1:], within.oddsratio_pooled_confint(), 0.005)
    ours, theirs = norm.isf(found["p_value"].iloc[1] / 2), within.test_null_odds().statistic ** 0.5
    assert ours == pytest.approx(theirs, 0.05)

    both = counts[counts.sum(2).all(1)]
    rows, rate = both.sum(2), both[..., 1] / both.sum(2)
    expected = np.average(rate, 0, rows[:, 1])
    assert np.allclose(found.iloc[1][["rate_expected", "rate_group"]].astype(float), expected)
    assert found["rows"].tolist() == [len(table), both.sum(), both.sum()]
    assert found["locations"].tolist() == [300, len(both), len(both)]


def test_in_large_locations_adjusted_is_the_logistic_fit_with_an_intercept_each():
    table = plant([4000] * 8, affected=0, shared=0.5).table
    result = ranked(table, **NO_RANKING)
    x = oracles.design(table, result.run["encoding"]["terms"])[:, 1:]
    other = (table["side"] == "other").to_numpy()
    x = np.c_[x, pd.get_dummies(table["place"]), other].astype(float)
    fit, row = sm.Logit(table["event"].to_numpy(), x).fit(disp=0), result.overall.iloc[2]
    assert agrees(np.log(ends(row)), [fit.params[-1], *fit.conf_int()[-1]])
    expected = expit(x[other, :-1] @ fit.params[:-1]).mean()
    assert row["rate_expected"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("design", ["", "weights"])
def test_tiny_locations_give_unbiased_figures_whose_intervals_cover(design):
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(40):
        table, truth = with_disparity(random, places=700, rows=4, design=design)
        row = overall(table).steps[2]
        errors.append([np.log(row["odds_ratio"] / truth["odds_ratio"]), row["gap"] - truth["gap"]])
        covered.append([covers(row, name, value) for name, value in truth.items()])
    assert (abs(np.mean(errors, 0)) < 2.5 * np.std(errors, 0) / np.sqrt(40)).all()
    assert (np.sum(covered, 0) >= 35).all()


def test_the_simulations_get_the_figures_of_a_whole_run():
    table = over_time(np.random.default_rng(0), 8, 400, trend=0.1, design="crossing weights")
    timeless = {name: values for name, values in table.items() if name != "year"}
    expected = pd.DataFrame(overall(timeless).steps).select_dtypes("number")
    assert np.allclose(whole_run(timeless).overall[expected.columns], expected, rtol=1e-5)

    # A run's pooled model also has a term for each period, which moves the weights a little.
    direct, result = overall(table), whole_run(table)
    for rows, frame in (direct.periods, result.periods), ([direct.trend], result.summary):
        expected = pd.DataFrame(rows)
        assert np.allclose(frame[expected.columns], expected, rtol=0.005, atol=0.01)


def test_the_rate_ratio_the_excess_and_the_raw_gap_of_each_step():
    table = pd.DataFrame(with_disparity(np.random.default_rng(0), 200, 8, design="weights")[0])
    found = whole_run(table).overall.set_index("step")
    paired = table[table.groupby("place")["compared"].transform("nunique") > 1]
    assert len(paired) < len(table)
    for step, rows in {"raw": table, "within_location": paired, "adjusted": paired}.items():
        row = found.loc[step]
        weight = rows.groupby("compared")["w"].sum()
        rate = (rows["w"] * rows["event"]).groupby(rows["compared"]).sum() / weight
        assert row["raw_gap"] == pytest.approx(rate[True] - rate[False])
        assert row["rate_ratio"] == pytest.approx(rate[True] / row["rate_expected"])
        assert np.allclose(ends(row, "excess"), ends(row, "gap") * weight[True])
        assert row["e_value"] == e_value(row["rate_ratio"])
        assert row["e_value_limit"] == e_value(max(row["rate_ratio_low"], 1))


def test_the_excess_counts_those_who_were_lost():
    table, risk = traps.confounded(places=4, rows=2000, log_odds_ratio=0.5)
    table = traps.censored(table, risk + 0.5 * (table["side"] == "other"))
    found = steps(table, time="days", horizon=365, features="age")
    assert found["rows"].max() < 0.85 * len(table)
    assert np.allclose(found["excess"] / found["gap"], (table["side"] == "other").sum(), rtol=0.01)


def test_counts_give_the_figures_of_their_rows():
    table = pd.DataFrame(over_time(np.random.default_rng(1), 6, 500, trend=0.1))
    table["x"] = table["x"].round()
    counted = table.value_counts().reset_index(name="people")
    rows, counts = whole_run(table), whole_run(counted, count="people")
    pd.testing.assert_frame_equal(rows.overall, counts.overall, rtol=1e-6)
    pd.testing.assert_frame_equal(rows.periods, counts.periods, rtol=1e-6)


def test_what_cannot_be_estimated_is_null():
    table = plant([200] * 2).table
    apart = steps(table.assign(place=table["side"]))
    assert apart["gap"].notna().tolist() == [True, False, False]
    assert apart["rows"].tolist() == [400, 0, 0]


def test_a_fit_that_does_not_converge_gives_null_figures_and_a_warning(monkeypatch):
    monkeypatch.setattr(shared, "MOST_ROUNDS", 1)
    result = whole_run(over_time(np.random.default_rng(0), 4, 500), min_rows=20)
    assert "overall_not_converged" in codes(result)
    assert result.overall.select_dtypes("float").isna().all(axis=1).tolist() == [False, False, True]
    assert result.summary["trend"].isna().all() and result.ranking["odds_ratio"].isna().all()
