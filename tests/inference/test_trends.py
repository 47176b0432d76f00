"""Each place's gap within periods, and how it moves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import sddist
from tests.generators import places
from tests.synthetic import QUICK, by_place, ranked


def series(sites, rows, years, *, shocks=0.0, level=0.0, slope=0.0, seed=0):
    """A shock to a place's year moves both its risk and the group's share."""
    random = np.random.default_rng(seed)
    place, period = np.arange(sites).repeat(rows), random.integers(len(years), size=sites * rows)
    shock = random.normal(0, shocks, (sites, len(years)))[place, period]
    other = random.random(len(place)) < expit(-0.5 + shock)
    year, x = np.take(years, period), random.normal(0.3 * other)
    gap = np.broadcast_to(level, sites)[place] + slope * (year - np.mean(years))
    event = random.random(len(place)) < expit(-1 + shock + 0.5 * x + gap * other)
    side = np.where(other, "other", "ref")
    return pd.DataFrame({"place": place, "side": side, "year": year, "x": x, "event": event * 1})


def test_a_large_places_trend_and_periods_match_statsmodels():
    table = series(1, 30_000, [2001, 2002, 2005, 2011], shocks=0.4, level=0.3, slope=-0.03)
    result = ranked(table, period="year", adjust="linear")
    table["g"] = (table["side"] == "other") * 1
    fit = smf.logit("event ~ C(year) + x + g + g:I(year - 2005)", table).fit(disp=0)
    slope, error = fit.params.iloc[-1], fit.bse.iloc[-1]
    row = result.ranking.iloc[0]
    ours = np.log(row[["trend", "trend_low", "trend_high"]].astype(float))
    assert np.allclose(ours, slope + error * np.array([0, -1.96, 1.96]), atol=0.1 * error)
    assert np.log(row["trend_p"]) == pytest.approx(np.log(fit.pvalues.iloc[-1]), rel=0.03)

    periods = result.periods.dropna(subset="location")
    each = smf.logit("event ~ C(year) + x + C(year):g", table).fit(disp=0)
    assert np.allclose(np.log(periods["odds_ratio"]), each.params.iloc[-4:], atol=0.01)
    assert np.allclose(np.log(periods["odds_ratio_high"]), each.conf_int()[1][-4:], atol=0.01)
    of_group = table[table["g"] == 1].assign(g=0)
    expected = each.predict(of_group).groupby(of_group["year"]).mean()
    assert np.allclose(periods["rate_expected"], expected, atol=0.002)
    assert periods["n_group"].tolist() == of_group.groupby("year").size().tolist()


@pytest.mark.parametrize(("rows", "periods"), [(60, 4), (1500, 6), (1500, 100)])
def test_shocks_to_risk_and_share_make_no_gap_and_no_trend(rows, periods):
    table = series(60, rows, np.arange(periods), shocks=0.8)
    result = ranked(table, period="year", **QUICK)
    found, summary = result.ranking, result.summary.iloc[0]
    assert (found[["p_value", "trend_p"]] < 0.05).mean().max() <= 0.12
    assert found[["q_value", "trend_q"]].min().min() > 0.05
    assert not summary["locations_differ"] and not summary["trends_differ"]
    if rows > 100:
        assert summary["shared_sdd"] < 0.05 and abs(summary["adjusted_gap"]) < 0.01
        assert ranked(table, exclude="year", **QUICK).summary["discoveries"][0] > 20


def test_places_that_join_late_make_no_trend():
    table = series(40, 3000, np.arange(8), level=np.repeat([0.0, 1.0], 20))
    table = table[(table["place"] < 20) | (table["year"] >= 6)]
    result = ranked(table, period="year", **QUICK)
    rows = result.ranking
    assert rows["trend_q"].min() > 0.05 and places.covers(rows, "trend", 0 * rows["trend"]).all()
    assert result.periods.dropna(subset="location").shape[0] == 20 * 8 + 20 * 2


def test_groups_that_never_share_a_period_are_not_compared():
    table = series(3, 2000, [1, 2])
    table = table[(table["place"] > 0) | ((table["side"] == "ref") == (table["year"] == 1))]
    row = by_place(ranked(table, period="year")).loc["0", "other"]
    assert row["status"] == "too_few_rows" and "periods that have both" in row["note"]
    assert row["odds_ratio_p"] == 1 and row["own_share"] == pytest.approx(0)


def test_places_that_move_are_found_and_covered():
    table, truth = places.make(replace(places.COUNTRIES["trending"], sites=60), seed=1)
    result = sddist.rank(table, **places.ROLES, period="year", **QUICK)
    figures = places.score_trends(result.ranking, truth)
    assert figures["trend coverage"] >= 0.88
    assert figures["trend error"] < 0.85 * places.root_mean_square(truth["trend"])
    assert figures["found to move"] >= 4 and figures["falsely"] <= 1
    assert result.summary["trends_differ"][0]


@pytest.mark.parametrize("is_seen_throughout", [True, False])
def test_units_leave_the_trends_test_its_size(is_seen_throughout):
    random = np.random.default_rng(0)
    table = series(120, 900, np.arange(3))
    unit = 30 * table["place"] + random.integers(30, size=len(table))
    table["unit"] = unit if is_seen_throughout else 3 * unit + table["year"]
    table["side"] = np.where(table["unit"] % 5 < 2, "other", "ref")
    own_risk = random.normal(-1, 1, table["unit"].max() + 1)[table["unit"]]
    table["event"] = random.random(len(table)) < expit(own_risk)
    p = ranked(table, period="year", unit="unit", **QUICK).ranking["trend_p"]
    assert (p < 0.05).mean() <= 0.1 and 0.35 < (p < 0.5).mean() < 0.65


def test_the_papers_score_and_the_rates_ignore_the_period():
    table = series(4, 1500, np.arange(5), shocks=0.5)
    within, without = ranked(table, period="year"), ranked(table, exclude="year")
    same = ["sdd", "rate_group", "rate_reference", "raw_gap"]
    pd.testing.assert_frame_equal(by_place(within)[same], by_place(without)[same])
