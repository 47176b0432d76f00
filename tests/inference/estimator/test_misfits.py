"""One estimate from a place to the table, which is right where one of its two models is wrong."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.columns import interval
from tests.benchmarks.misfits import rank
from tests.generators import misfits
from tests.inference.estimator.simulation import covers, is_clear
from tests.synthetic import QUICK, codes, plant, ranked


@pytest.mark.parametrize(
    "make",
    [
        partial(misfits.own_rules, sites=100, median=500),
        misfits.own_slopes,
        partial(misfits.curved_membership, steeper=0.5),
    ],
    ids=["own rules", "own slopes", "the group's model is wrong"],
)
def test_the_gap_is_right_where_one_model_is_wrong(make):
    result, truth = rank(make, 1)
    assert covers(result.overall.iloc[2], "gap", truth.get("gap", 0))
    assert result.overall["gap_high"][2] - result.overall["gap_low"][2] < 0.025


def test_the_shrunken_points_hold_where_the_groups_slopes_differ():
    result, truth = rank(misfits.own_slopes, 1)
    assert result.ranking["excess_shrunk"].sum() == pytest.approx(result.overall["excess"][2], 0.01)
    assert np.allclose(result.ranking["gap_shrunk"], truth["gap"], atol=0.02)


def test_a_rule_that_tightens_makes_no_trend():
    summary = rank(misfits.tightening, 2)[0].summary.iloc[0]
    assert covers(summary, "trend", 1) and covers(summary, "gap_trend", 0)
    assert summary["trend_high"] / summary["trend_low"] < 1.05


def test_the_places_and_the_periods_add_up_to_the_table():
    table, options = misfits.tightening(1)
    table = table.head(20_000).assign(w=np.random.default_rng(0).lognormal(size=20_000))
    result = sddist.rank(table, **misfits.ROLES, **options, weight="w", **QUICK)
    row = result.overall.iloc[2]
    assert result.ranking["excess"].sum(skipna=False) == pytest.approx(row["excess"])
    assert (
        result.summary[list(interval("adjusted_gap"))].iloc[0].tolist()
        == row[list(interval("gap"))].tolist()
    )
    weight = table[table["arm"] == "b"].groupby("year")["w"].sum().to_numpy()
    periods = result.periods[result.periods["location"].isna()]
    assert weight @ (periods["rate_group"] - periods["rate_expected"]) == pytest.approx(
        row["excess"]
    )


@pytest.mark.parametrize("options", [{}, {"weight": "w", "unit": "unit"}, {"period": "year"}])
@pytest.mark.parametrize("rows", [70, 900])
def test_one_place_has_the_overall_figures_and_verdict(options, rows):
    random, table = np.random.default_rng(0), plant([rows], shared=0.6).table
    design = {
        "w": random.lognormal(size=rows),
        "unit": random.integers(40, size=rows),
        "year": random.integers(2001, 2006, rows),
    }
    result = ranked(table.assign(**design), features="x0,x1,c0", **options, **QUICK)
    place, overall = result.ranking.iloc[0], result.overall.iloc[2]
    for own, name in (
        ("odds_ratio", "odds_ratio"),
        ("odds_ratio_shrunk", "odds_ratio"),
        ("gap_shrunk", "gap"),
    ):
        assert np.allclose(
            *(
                row[list(interval(key))].astype(float)
                for row, key in ((place, own), (overall, name))
            ),
            1e-4,
        )
    assert place["odds_ratio_q"] == pytest.approx(overall["p_value"], 1e-4)


@pytest.mark.parametrize("wobble", [{}, {"own": 0, "shared": 0.03}])
def test_good_and_bad_years_make_no_finding(wobble):
    result, _ = rank(partial(misfits.good_and_bad_years, **wobble), 1)
    assert not result.ranking[["q_value", "trend_q"]].lt(0.05).any(axis=None)
    assert not is_clear(result.overall.iloc[2], "gap", 0) and result.summary["trend_p"][0] > 0.05


def test_a_lasting_gap_and_a_trend_still_show_through_the_wobble():
    table, options = misfits.good_and_bad_years(1)
    is_planted = (table["arm"] == "b") & (table["site"] == "P007")
    factor = np.where(is_planted, 1.5, 1) * np.where(
        table["arm"] == "b", 0.97 ** (table["year"] - 2010), 1
    )
    table["event"] = (table["event"] * factor).round()
    result = sddist.rank(table, **misfits.ROLES, **options, **QUICK)
    assert result.ranking.query("versus_typical == 'higher'")["location"].tolist() == ["P007"]
    assert covers(result.summary.iloc[0], "trend", 0.97) and result.summary["trend_high"][0] < 0.98


def test_points_can_fall_while_the_odds_ratio_rises():
    summary = rank(misfits.falling_rates, 1)[0].summary.iloc[0]
    assert summary["trend_low"] > 1 and summary["gap_trend_high"] < 0


def test_one_rule_that_meets_other_case_mixes_gives_no_order():
    result, _ = rank(misfits.same_rule, 1)
    assert result.summary["locations_differ"][0] and result.summary["order_p"][0] > 0.05
    assert set(result.ranking["grade"]) == {1}


def test_the_shrunken_points_of_the_first_places_are_not_inflated():
    result, truth = rank(misfits.winners, 1)
    rows = result.ranking.assign(
        truth=result.ranking["location"].str[1:].astype(int).map(truth["gaps"])
    )
    shrunk, own, true = rows.head(20)[["gap_shrunk", "adjusted_gap", "truth"]].mean()
    assert shrunk == pytest.approx(true, 0.15) and own > 1.25 * true
    assert rows["truth"].between(rows["gap_shrunk_low"], rows["gap_shrunk_high"]).mean() > 0.9
    assert np.allclose(rows["excess_shrunk"], rows["gap_shrunk"] * rows["n_group"], equal_nan=True)


def test_groups_that_barely_overlap_get_a_wide_interval_and_a_remedy():
    table, options = misfits.apart(1)
    result = sddist.rank(table, **misfits.ROLES, **options, accept="feature_tells_group", **QUICK)
    row = result.overall.iloc[2]
    assert covers(row, "gap", 0) and row["gap_high"] - row["gap_low"] > 0.15
    assert "few_like_rows" in codes(result) and "--where" in result.run["warnings"][0]


def test_a_side_without_events_counts_its_units():
    person = np.arange(210).repeat(30)
    table = pd.DataFrame(
        {"unit": person, "side": np.where(person < 10, "other", "ref"), "event": person >= 190}
    )
    result = ranked(table, location=None, unit="unit", **QUICK)
    assert result.overall["p_value"].min() > 0.1 and result.ranking["p_value"][0] > 0.1


def test_an_e_value_allows_for_the_error_in_the_expected_rate():
    counts = pd.DataFrame(
        {
            "place": [0, 0, 1, 1],
            "side": ["other", "ref"] * 2,
            "event": [3, 0, 9, 20],
            "rows": [171, 461] * 2,
        }
    )
    rows = ranked(counts, trials="rows", min_events=0, **QUICK).ranking
    assert 1 <= rows["e_value_limit"].max() < 4
