"""Every location gets a row, and each row says what became of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sddist.model import evidence
from tests.synthetic import by_place, plant, ranked

SCORES = ["rank", "rank_low", "sdd", "sdd_calibrated", "p_value", "q_value", "raw_gap"]


def test_locations_that_cannot_be_ranked_get_a_status_and_no_scores():
    table = plant([400, 400, 400, 40, 400, 400]).table.astype({"place": str})
    other = table["side"] == "other"
    table.loc[other & (table["place"] == "00004"), "event"] = 1
    table = table[table["place"] != np.where(other, "00002", "00005")]
    rows = ranked(table).ranking
    assert rows["rank"].tolist()[:2] == [1, 2]
    assert dict(zip(rows["location"][2:], rows["status"][2:], strict=True)) == {
        "00002": "group_absent",
        "00003": "too_few_rows",
        "00004": "too_few_events",
        "00005": "group_absent",
    }
    assert rows.loc[2:, SCORES].isna().all(axis=None) and rows["note"][2:].str.len().all()
    assert (rows["n_group"] + rows["n_reference"]).sum() == len(table)
    assert (rows["events_group"] + rows["events_reference"]).sum() == table["event"].sum()


def test_a_table_with_nothing_to_rank_says_so():
    result = ranked(plant([20] * 5).table)
    assert result.ranking["rank"].isna().all() and len(result.ranking) == 5
    assert "No location has enough rows" in result.run["warnings"][-1]


def test_each_group_is_ranked_on_its_own_against_the_reference():
    table = plant([900] * 6).table.astype({"side": str})
    table.loc[(table["side"] == "other") & (table.index % 2 == 0), "side"] = "third"
    rows = ranked(table).ranking
    assert rows.groupby("group")["rank"].agg(list).to_dict() == {
        "other": [1, 2, 3, 4, 5, 6],
        "third": [1, 2, 3, 4, 5, 6],
    }
    assert np.allclose(rows["q_value"], stats.false_discovery_control(rows["p_value"]))
    assert set(ranked(table, versus="third").ranking["group"]) == {"third"}


@pytest.mark.parametrize("column", ["sdd_calibrated", "sdd", "adjusted_gap"])
def test_the_order_follows_the_chosen_column(column):
    result = ranked(plant([600] * 12).table, rank_by=column)
    rows = result.ranking
    assert rows[column].abs().round(9).is_monotonic_decreasing
    assert rows["rank"].between(rows["rank_low"], rows["rank_high"]).all()
    assert any("first band" in warning for warning in result.run["warnings"]) == (column == "sdd")


def test_one_locations_failure_leaves_the_others_alone(monkeypatch):
    table, weigh = plant([300] * 7).table, evidence.weigh

    def fail_in_the_third(select, pairs, pooled):
        if (pairs // 2 == 3).any():
            raise np.linalg.LinAlgError("Singular matrix")
        return weigh(select, pairs, pooled)

    whole = by_place(ranked(table))
    monkeypatch.setattr(evidence, "weigh", fail_in_the_third)
    result = ranked(table)
    last = result.ranking.iloc[-1]
    assert (last["location"], last["status"]) == ("00003", "failed") and "Singular" in last["note"]
    assert last[SCORES].isna().all()
    pd.testing.assert_series_equal(
        by_place(result)["sdd"].drop("00003"), whole["sdd"].drop("00003")
    )


@pytest.mark.parametrize(("role", "column"), [("outcome", "event"), ("group", "side")])
def test_a_feature_that_gives_a_role_away_is_named(role, column):
    table = plant([500] * 4).table
    assert not ranked(table).run["warnings"]
    leak = pd.factorize(table[column])[0] + np.random.default_rng(0).normal(0, 0.2, len(table))
    warnings = ranked(table.assign(leak=leak)).run["warnings"]
    assert f"'leak' all but determines the {role}" in warnings[0]


def test_groups_that_hardly_overlap_in_one_location_are_named():
    table = plant([500] * 6).table
    table.loc[(table["place"] == "00002") & (table["side"] == "other"), "x0"] += 6
    result = ranked(table)
    assert "hardly overlap in 1 of the locations (00002)" in result.run["warnings"][0]
    notes = by_place(result)["note"]
    assert "'x0'" in notes["00002", "other"] and (notes != "").sum() == 1
