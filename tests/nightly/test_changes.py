import pandas as pd
import pytest

from sddist.nightly import alerts, changes
from sddist.spec.sections import Alerts


def ranking(score="sdd_calibrated", **locations):
    """Each location is (rank, score); an interval reaches 0.1 to either side."""
    rows = pd.DataFrame(locations, index=["rank", score], dtype=float).T.reset_index(
        names="location"
    )
    if score != "sdd":
        rows[f"{score}_low"], rows[f"{score}_high"] = rows[score] - 0.1, rows[score] + 0.1
    return rows.assign(group="B", q_value=rows["rank"] / 100).astype({"rank": "Int64"})


def compared(before, now, score="sdd_calibrated", comparable=True):
    return changes.compare(changes.ranked(before, score), changes.ranked(now, score), comparable)


def verdicts(moves):
    return {row.location: (row.change, row.beyond_uncertainty) for row in moves.itertuples()}


UNRANKED = (None, None)
BEFORE = ranking(top=(1, 0.9), a=(2, 0.5), b=(3, 0.45), c=(4, 0.4), d=(5, 0.1), e=UNRANKED)
NOW = ranking(top=(1, 1.5), b=(2, 0.5), e=(3, 0.3), a=(4, 0.2), d=(5, 0.1), c=UNRANKED)


def test_each_kind_of_change_is_named():
    assert verdicts(compared(BEFORE, NOW)) == {
        "top": ("risen", True),
        "b": ("risen", False),
        "e": ("new", False),
        "a": ("fallen", True),
        "d": ("unchanged", False),
        "c": ("gone", False),
    }
    assert changes.summary(compared(BEFORE, NOW)) == [
        "  1 new: e (B)",
        "  1 gone: c (B)",
        "  2 risen, 1 beyond the uncertainty: top (B)",
        "  1 fallen, 1 beyond the uncertainty: a (B)",
    ]


def test_scores_that_mean_different_things_are_not_set_side_by_side():
    moves = compared(BEFORE, NOW, comparable=False)
    assert set(moves["change"]) == {"new", "gone", "not_comparable"}
    assert moves["score_before"].isna().all()
    assert not moves["beyond_uncertainty"].any()


def test_a_gap_rises_by_its_size():
    gap = "adjusted_gap"
    moves = compared(ranking(gap, a=(1, -0.1)), ranking(gap, a=(1, -0.5)), gap)
    assert verdicts(moves) == {"a": ("risen", True)}


def test_a_score_without_an_interval_is_never_beyond_it():
    before, now = ranking("sdd", a=(1, 1), b=(2, 0)), ranking("sdd", b=(1, 9), a=(2, 1))
    assert verdicts(compared(before, now, "sdd")) == {"b": ("risen", False), "a": ("fallen", False)}


@pytest.mark.parametrize(
    ("rules", "fired"),
    [
        ({}, []),
        ({"score_above": 1.0}, ["sdd_calibrated is above 1: top (B)."]),
        ({"score_above": 1.5}, []),
        ({"q_below": 0.025}, ["q_value is below 0.025: top (B), b (B)."]),
        ({"entered_top": 1}, []),
        ({"entered_top": 3}, ["Entered the top 3: e (B)."]),
        ({"risen_at_least": 1}, ["Rose beyond the uncertainty: top (B)."]),
        ({"risen_at_least": 2}, []),
        ({"gone_at_least": 1}, ["No longer ranked: c (B)."]),
    ],
)
def test_each_rule_fires_on_its_own_condition(rules, fired):
    rules = Alerts.build(rules)
    on_ranking = alerts.on_ranking(rules, NOW, "sdd_calibrated")
    assert on_ranking + alerts.on_changes(rules, compared(BEFORE, NOW)) == fired


def test_a_rule_that_cannot_be_checked_says_so():
    assert "could not be checked" in alerts.on_changes(Alerts(risen_at_least=1), None)[0]
    assert alerts.on_changes(Alerts(q_below=0.05), None) == []
