"""Each period's overall figures, and the common trend, against statsmodels and known truths."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from tests.inference.estimator.simulation import (
    agrees,
    covers,
    over_time,
    overall,
    trends,
    whole_run,
)
from tests.synthetic import codes


def log_ends(row, name):
    return np.log([row[name], row[f"{name}_low"], row[f"{name}_high"]])


def logistic(formula, table, **options):
    frame = pd.DataFrame(table).astype({"event": int, "compared": int})
    return smf.logit(formula, frame.assign(t=frame["year"] - 2000)).fit(disp=0, **options)


def test_in_one_location_the_figures_are_a_logistic_fits():
    table = over_time(np.random.default_rng(0), places=1, rows=20_000, trend=-0.15)
    found = overall(table)
    fit = logistic("event ~ C(year) + x + compared + compared:t", table)
    theirs = fit.params["compared:t"], *fit.conf_int().loc["compared:t"]
    assert np.allclose(log_ends(found.trend, "trend")[0], theirs[0], rtol=0.04)

    fit = logistic("event ~ C(year) + x + C(year):compared", table)
    theirs = np.c_[fit.params, fit.conf_int()][-5:]
    assert agrees([log_ends(row, "odds_ratio") for row in found.periods], theirs, width=0.05)


def test_the_trend_is_that_of_a_fit_with_a_gap_for_each_location():
    table = over_time(np.random.default_rng(1), 4, 4000, trend=0.1, design="crossing")
    formula = "event ~ C(cell) + x + C(place):compared + compared:t"
    clusters = {"cov_type": "cluster", "cov_kwds": {"groups": table["unit"]}, "use_t": True}
    fit = logistic(formula, table | {"cell": 100 * table["place"] + table["year"]}, **clusters)
    theirs = fit.params["compared:t"], *fit.conf_int().loc["compared:t"]
    assert agrees(log_ends(overall(table).trend, "trend"), theirs, width=0.25)


def test_only_the_raw_step_ignores_the_period():
    table = pd.DataFrame(over_time(np.random.default_rng(2), places=60, rows=40))
    found, without = overall(table), overall(table.drop(columns="year"))
    for name in "odds_ratio", "gap", "rows":
        assert found.steps[0][name] == pytest.approx(without.steps[0][name])

    counts = table.groupby(["place", "year", "compared", "event"]).size()
    counts = counts.unstack(["compared", "event"], fill_value=0).sort_index(axis=1)
    counts = counts[(counts[False].sum(axis=1) > 0) & (counts[True].sum(axis=1) > 0)]
    within = sm.stats.StratifiedTable(list(counts.to_numpy().reshape(-1, 2, 2)))
    assert found.steps[1]["odds_ratio"] == pytest.approx(within.oddsratio_pooled, 1e-9)
    assert found.steps[1]["rows"] == counts.to_numpy().sum() < len(table)

    periods, by_year = pd.DataFrame(found.periods), counts.groupby("year").sum()
    assert periods["n_reference"].tolist() == by_year[False].sum(axis=1).tolist()
    assert periods["events_group"].tolist() == by_year[True, True].tolist()
    expected = np.average(periods["rate_expected"], weights=periods["n_group"])
    assert expected == pytest.approx(found.steps[2]["rate_expected"])


def test_locations_that_join_late_move_the_periods_but_make_no_trend():
    found = overall(over_time(np.random.default_rng(3), places=40, rows=4000))
    assert found.periods[-1]["odds_ratio_low"] > found.periods[0]["odds_ratio_high"]
    assert covers(found.trend, "trend", 1) and found.trend["trend_misfit_p"] > 0.05


def test_tiny_locations_give_an_unbiased_trend_whose_interval_covers():
    found = trends(partial(over_time, places=400, rows=12, years=(0, 1, 4), trend=0.3), tables=25)
    errors = np.log(found["trend"]) - 0.3
    assert abs(errors.mean()) < 2.5 * errors.sem()
    assert sum(covers(row, "trend", np.exp(0.3)) for row in found.to_dict("records")) >= 22


@pytest.mark.parametrize(
    ("log_odds_ratios", "misfits"),
    [
        ([0.8, 0.4, 0.0, 0.4, 0.8], True),
        ([0.0, 0.0, 0.0, 0.7, 0.7], True),
        ([0.5, 0.43, 0.28, 0.23, 0.1], False),
        ([0.2, 0.23, 0.18, 0.22, 0.2], False),
    ],
)
def test_a_line_misfits_only_if_plainly_however_many_the_rows(log_odds_ratios, misfits):
    year, compared, event = np.indices((5, 2, 2)).reshape(3, -1)
    rate = expit(-1 + np.take(log_odds_ratios, year) * compared)
    people = (1e7 * np.where(event, rate, 1 - rate)).round()
    table = {"place": 0, "year": year, "compared": compared, "event": event, "people": people}
    summary = whole_run(table, count="people").summary
    assert (summary["trend_misfit_p"][0] < 0.05) == misfits


def test_a_stray_period_far_from_the_rest_harms_no_step():
    table = over_time(np.random.default_rng(5), places=300, rows=100, trend=0.2)
    stray = table | {"year": np.where(np.arange(len(table["year"])) < 12, 9999, table["year"])}
    found, clean = overall(stray), overall(table)
    assert found.steps[2]["odds_ratio"] == pytest.approx(clean.steps[2]["odds_ratio"], 0.01)


def test_no_trend_without_change_within_a_location():
    table = over_time(np.random.default_rng(4), places=6, rows=200)
    apart = whole_run(table | {"year": 2000 + table["place"] % 3})
    assert "no_common_trend" in codes(apart) and apart.summary["trend"].isna().all()
    assert apart.periods["odds_ratio"].notna().all()

    alone = overall(table | {"year": 2000 + 0 * table["place"]})
    assert not alone.trend and not alone.warnings
    assert np.allclose(
        log_ends(alone.periods[0], "odds_ratio"), log_ends(alone.steps[2], "odds_ratio"), atol=0.005
    )
    assert np.isnan(overall(table | {"year": table["year"] % 2}).trend["trend_misfit_p"])
