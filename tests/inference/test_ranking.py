"""Every location gets a row, and each row says what became of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sddist
from sddist.engine import paper, studies
from tests.synthetic import by_place, codes, plant, ranked

SCORES = ["rank", "rank_low", "sdd", "sdd_calibrated", "adjusted_gap", "excess"]


def test_locations_that_cannot_be_ranked_get_a_status_and_no_scores():
    table = plant([400, 400, 400, 40, 400, 400]).table.astype({"place": str})
    other = table["side"] == "other"
    table.loc[table["place"] == "00004", "event"] = 1
    table = table[table["place"] != np.where(other, "00002", "00005")]
    rows = ranked(table, accept="odd_records").ranking
    assert rows["rank"].tolist()[:2] == [1, 2]
    assert dict(zip(rows["location"][2:], rows["status"][2:], strict=True)) == {
        "00002": "group_absent",
        "00003": "too_few_rows",
        "00004": "too_few_events",
        "00005": "group_absent",
    }
    is_tested = rows[2:].set_index("location")["q_value"].notna()
    assert is_tested.to_dict() == {"00002": False, "00003": True, "00004": True, "00005": False}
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


def failing(monkeypatch, module, name, error, places):
    """Make a batch's fit raise whenever it holds one of these locations."""
    fit = getattr(module, name)

    def or_fail(rows, batch, **more):
        if np.isin(batch.location, places).any():
            raise error
        return fit(rows, batch, **more)

    monkeypatch.setattr(module, name, or_fail)


def test_a_bug_is_not_taken_for_numerical_trouble(monkeypatch):
    failing(monkeypatch, studies, "_fit_with_gaps", ValueError("shapes differ"), [1])
    with pytest.raises(ValueError, match="shapes differ"):
        ranked(plant([300] * 3).table)


def test_a_run_in_which_no_fit_succeeds_fails(monkeypatch):
    failing(monkeypatch, studies, "_fit_with_gaps", FloatingPointError("overflow"), range(3))
    with pytest.raises(sddist.RunError, match=r"No location could be fitted.*overflow"):
        ranked(plant([300] * 3).table)


@pytest.mark.parametrize("rank_by", ["sdd_calibrated", "sdd"])
def test_a_location_keeps_its_calibrated_score_when_the_papers_fit_fails(rank_by, monkeypatch):
    table = plant([300] * 5).table
    whole = by_place(ranked(table))
    failing(monkeypatch, paper, "fit_distances", np.linalg.LinAlgError(), [3])
    result = ranked(table, rank_by=rank_by)
    rows = by_place(result)
    assert (rows["status"] == "ok").all() and "no sdd" in rows["note"]["00003", "other"]
    assert rows["sdd"].isna().tolist() == [False, False, False, True, False]
    assert np.allclose(rows["sdd_calibrated"], whole["sdd_calibrated"])
    assert "papers_fits_failed" in codes(result) and result._repr_html_()


def test_a_note_names_the_group_that_is_short():
    table = plant([400] * 3).table
    other = table["side"] == "other"
    table.loc[~other & (table["place"] == "00001"), "event"] = 0
    table = table[~other | (table["place"] != "00002") | (table.index % 20 == 0)]
    assert by_place(ranked(table))["note"].tolist() == [
        "",
        "There is no sdd, since the paper's fits need 5 rows of each outcome in each group.",
        "other has fewer than 30 rows.",
    ]


def test_one_locations_failure_leaves_the_others_alone(monkeypatch):
    table = plant([300] * 7).table
    whole = by_place(ranked(table))
    failing(monkeypatch, studies, "_fit_with_gaps", np.linalg.LinAlgError("Singular"), [3])
    result = ranked(table)
    last = result.ranking.iloc[-1]
    assert (last["location"], last["status"]) == ("00003", "failed") and "Singular" in last["note"]
    assert last[["rank", "sdd_calibrated", "odds_ratio_shrunk", "p_value"]].isna().all()
    pd.testing.assert_series_equal(
        by_place(result)["sdd"].drop("00003"), whole["sdd"].drop("00003")
    )


def test_groups_that_hardly_overlap_in_one_location_are_named():
    table = plant([500] * 6).table
    table.loc[(table["place"] == "00002") & (table["side"] == "other"), "x0"] += 6
    result = ranked(table)
    assert "hardly overlap in 1 of the locations (00002)" in result.run["warnings"][-1]
    notes = by_place(result)["note"]
    assert "'x0'" in notes["00002", "other"] and (notes != "").sum() == 1
