"""Every place with both groups gets an honest answer, however small it is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.stats.proportion import confint_proportions_2indep

import sddist
from tests import real
from tests.generators import places
from tests.synthetic import QUICK, by_place, plant, ranked

OF_EVERY_PLACE = [
    *("odds_ratio_shrunk", "odds_ratio_shrunk_low", "odds_ratio_shrunk_high", "own_share"),
    *("odds_ratio_p", "odds_ratio_q", "p_value", "q_value", "versus_typical"),
    *("rate_group", "rate_reference"),
]


def country(name, sites=400, seed=1, **options):
    table, truth = places.make(replace(places.COUNTRIES[name], sites=sites), seed)
    return sddist.rank(table, **places.ROLES, **QUICK, **options), truth


def test_places_that_expect_an_event_or_two_are_not_chosen_by_their_luck():
    table, truth = places.equal_places(seed=1, places=1000)
    counts = (
        table.groupby(["site", "arm"], observed=True)["event"].agg(["sum", "size"]).reset_index()
    )
    roles = {"location": "site", "group": "arm", "reference": "a"}
    result = sddist.rank(counts, **roles, outcome="sum", trials="size", **QUICK)
    figures = places.score(result.ranking, truth)
    assert figures["false alarms"] <= 0.065 and figures["false by q_value"] == 0
    assert result.ranking["rank"].isna().all() and not result.summary["locations_differ"][0]
    has_five = result.ranking["events_group"] >= 5
    assert has_five.any() and result.ranking["sdd"].notna().equals(
        has_five & (result.ranking["events_reference"] >= 5)
    )


def test_every_place_with_both_groups_is_answered_and_covered():
    result, truth = country("varied")
    rows = result.ranking
    has_both = (rows["n_group"] > 0) & (rows["n_reference"] > 0)
    assert rows.loc[has_both, OF_EVERY_PLACE].notna().all(axis=None)
    assert rows.loc[~has_both, OF_EVERY_PLACE].isna().all(axis=None) and not has_both.all()
    figures = places.score(rows, truth)
    assert figures["coverage"] >= 0.9 and figures["in small places"] >= 0.9
    assert figures["error"] < 0.32
    assert rows["own_share"][has_both].between(0, 1).all()
    assert rows["own_share"].corr(rows["n_group"], method="spearman") > 0.85


def test_peers_sharpen_the_estimates_and_leave_the_tests_alone():
    (alone, truth), (with_peers, _) = country("by_peers"), country("by_peers", peers="region,rural")
    errors = [places.score(each.ranking, truth)["error"] for each in (alone, with_peers)]
    assert errors[1] < 0.8 * errors[0]
    tests = ["status", "p_value", "odds_ratio_q", "odds_ratio", "versus_typical"]
    pd.testing.assert_frame_equal(by_place(alone)[tests], by_place(with_peers)[tests])


def test_small_places_are_drawn_toward_small_places():
    result, truth = country("by_size")
    rows = result.ranking.merge(truth[["location", "level"]])
    small = rows[rows["n_group"] + rows["n_reference"] < 100]
    assert small["level"].mean() > 0.55
    assert abs((np.log(small["odds_ratio_shrunk"]) - small["level"]).mean()) < 0.15


def test_gaps_that_all_go_one_way_do_not_pull_the_typical_place():
    result, truth = country("one_way", sites=60)
    assert truth["level"].mean() > 0.15
    assert abs(np.log(result.summary["typical_odds_ratio"][0])) < 0.04


@pytest.mark.parametrize(("rows", "note"), [(600, "no sdd"), (70, "clearly differ")])
def test_a_group_without_any_event_ranks_first(rows, note):
    table = plant([2000] * 3 + [rows] + [2000] * 3, affected=0, intercept=-0.7).table
    table.loc[(table["place"] == "00003") & (table["side"] == "other"), "event"] = 0
    first = ranked(table, min_rows=10, min_events=10).ranking.iloc[0]
    assert first["location"] == "00003" and first["q_value"] < 0.05 and note in first["note"]
    assert first["odds_ratio_high"] < 0.5 and first["adjusted_gap_high"] < 0
    assert first["versus_typical"] == "lower" and np.isnan(first["sdd"])


@pytest.mark.parametrize("places", [1, 2, 6])
def test_places_in_which_the_group_never_has_an_event_are_alike(places):
    table = plant([900] * places, affected=0).table
    result = ranked(table.assign(event=table["event"] * (table["side"] == "ref")), **QUICK)
    assert set(result.ranking["versus_typical"]) == {"unclear"}
    assert result.summary["discoveries"][0] == places and not result.summary["locations_differ"][0]


def test_a_few_surprising_events_get_a_modest_score_and_a_wide_interval():
    table = pd.DataFrame({"place": np.arange(8).repeat(2), "side": ["ref", "other"] * 8})
    table["rows"], table["event"] = [9000, 50] * 8, [18, 4] + [18, 0] * 7
    first = ranked(table, trials="rows").ranking.iloc[0]
    assert first["rank"] == 1 and first["sdd_calibrated"] < 1.1 * np.log(first["odds_ratio"])
    assert first["excess_low"] < 1.5 and first["excess_high"] > 6.5


def test_a_clear_test_does_not_waive_the_rows():
    table = plant([2000] * 3, affected=0).table
    is_small = (table["place"] == "00001") & (table["side"] == "other")
    table = pd.concat([table[~is_small], table[is_small][:25].assign(event=1)])
    row = by_place(ranked(table)).loc["00001", "other"]
    assert row["q_value"] < 0.01 and row["status"] == "too_few_rows"


@pytest.mark.parametrize("rows", [40, 400])
@pytest.mark.parametrize("heavy", [999, 999_999])
def test_one_heavy_row_in_each_place_makes_no_discovery(rows, heavy):
    table = plant([rows] * 100, affected=0, numeric=1, levels=()).table
    table["w"] = np.random.default_rng(0).uniform(1, 5, len(table))
    table.loc[~table["place"].duplicated(), "w"] = heavy
    found = ranked(table, weight="w", **QUICK).ranking
    assert (found["p_value"] < 0.05).mean() <= 0.08 and found["q_value"].min() > 0.05


@pytest.mark.parametrize(("units", "intercept"), [(6, -1), (40, -4.5)])
def test_few_units_or_few_events_in_units_raise_no_false_alarms(units, intercept):
    random = np.random.default_rng(0)
    unit = np.arange(200 * units).repeat(15)
    risk = expit(intercept + random.normal(0, 1.5, 200 * units)[unit])
    table = pd.DataFrame({"unit": unit, "place": unit // units})
    table["side"] = np.where(unit % units < units / 4, "other", "ref")
    table["event"] = random.random(len(unit)) < risk
    found = ranked(table, unit="unit", **QUICK).ranking
    assert found["p_value"].notna().all()
    assert (found["p_value"] < 0.05).mean() <= 0.08 and found["q_value"].min() > 0.05


def test_a_places_excess_is_its_events_less_those_expected():
    table = plant([3000] * 2, affected=0, shared=0.5).table[["place", "side", "event"]]
    rows = ranked(table).ranking
    expected = rows["n_group"] * rows["events_reference"] / rows["n_reference"]
    assert np.allclose(rows["excess"], rows["events_group"] - expected)
    counts = rows[["events_group", "n_group", "events_reference", "n_reference"]].to_numpy()
    ratio = np.array(
        [confint_proportions_2indep(*own, compare="ratio", method="score")[0] for own in counts]
    )
    assert np.allclose(rows["e_value_limit"], ratio + np.sqrt(ratio * (ratio - 1)), rtol=0.01)


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("openpolicing_counties", ("location", "White", "searches", "stops", [])),
        ("ohio_lung", ("fips", "white", "deaths", "population", "sex")),
    ],
)
def test_every_real_county_with_both_groups_has_an_estimate(name, roles):
    keys = "location", "reference", "outcome", "trials", "features"
    options = dict(zip(keys, roles, strict=True))
    rows = sddist.rank(real.path(f"{name}.parquet"), group="race", **options, **QUICK).ranking
    has_both = (rows["n_group"] > 0) & (rows["n_reference"] > 0)
    assert rows.loc[has_both, OF_EVERY_PLACE].notna().all(axis=None)
