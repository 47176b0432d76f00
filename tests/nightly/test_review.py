import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from sddist.columns import OVERALL, RANKING, for_amounts, score_column, typed
from sddist.nightly import changes
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.notices import Notice
from sddist.spec.sections import Alerts

ENCODING = {"numeric": [], "categorical": []}


def ranking(rank_by="sdd_calibrated", direction="either", amount=None, **locations):
    """Each location is (rank, score); an interval reaches 0.1 to either side."""
    score = for_amounts(score_column(rank_by)) if amount else score_column(rank_by)
    rows = pd.DataFrame(locations, ["rank", score], dtype=float).T.reset_index(names="location")
    if score != "sdd":
        rows[f"{score}_low"], rows[f"{score}_high"] = rows[score] - 0.1, rows[score] + 0.1
    counts = {"n_group": 99, "n_reference": 99, "events_group": 40, "events_reference": 40}
    rows = rows.assign(
        group="B",
        reference="A",
        location_name=rows["location"],
        status=rows["rank"].isna().map({True: "too_few_rows", False: "ok"}),
        gap_shrunk=rows[score].fillna(0.05) * (1000 if amount else 0.1),
        q_value=rows["rank"] / 100,
        **counts,
    )
    options = {
        "location": "place",
        "rank_by": rank_by,
        "direction": direction,
        "suppress_below": None,
        "amount": amount,
        "accept": [],
    }
    run = {
        "method_version": 3,
        "options": options,
        "encoding": ENCODING,
        "rows": {"used": 198 * len(rows)},
        "notices": [],
        "versions": {"sddist": "9"},
    }
    return Snapshot("20240101T020000Z", run, typed(rows, RANKING))


def compared(before, now, comparable=True):
    return changes.compare(before, now, comparable)


def reviewed(before, now, **rules):
    return review(Alerts.build(rules), now, before.id, before, [before])


def with_options(night, options):
    return replace(night, run=night.run | {"options": night.options | options})


def verdicts(moves):
    return {row.location: (row.change, row.beyond_uncertainty) for row in moves.itertuples()}


UNRANKED = (None, None)
BEFORE = ranking(top=(1, 0.9), a=(2, 0.5), b=(3, 0.45), c=(4, 0.4), d=(5, 0.1), e=UNRANKED)
NOW = ranking(top=(1, 1.5), b=(2, 0.5), e=(3, 0.3), a=(4, 0.2), d=(5, 0.1), c=UNRANKED)


def test_each_kind_of_change_is_named():
    assert verdicts(compared(BEFORE, NOW)) == {
        "top": ("risen", True),
        "b": ("unchanged", False),
        "e": ("new", False),
        "a": ("fallen", True),
        "d": ("unchanged", False),
        "c": ("gone", False),
    }
    assert reviewed(BEFORE, NOW).summary[2:] == [
        "  1 with a clearly higher disparity score",
        "    top (B). The best estimate of its gap was +9 points, and is now +15 points.",
        "  1 with a clearly lower disparity score",
        "    a (B). The best estimate of its gap was +5 points, and is now +2 points.",
        "  1 newly ranked",
        "    e (B). The best estimate of its gap was +0.5 points, and is now +3 points. "
        "A group had too few rows.",
        "  1 no longer ranked",
        "    c (B). The best estimate of its gap was +4 points, and is now +0.5 points. "
        "A group now has too few rows.",
        "  2 with no clear change",
    ]


def with_gap(night, *gap):
    overall = pd.DataFrame([gap], columns=["gap", "gap_low", "gap_high"])
    return replace(
        night,
        overall=typed(overall.assign(group="B", step="adjusted", rows=9, locations=1), OVERALL),
    )


def test_the_changes_open_with_the_rows_and_the_overall_gap():
    before = with_gap(ranking(a=(1, 0.5)), 0.14321, 0.11, 0.17)
    now = with_gap(ranking(a=(1, 0.5), b=(2, 0.4)), 0.12987, 0.10234, 0.15789)
    gap = "The overall adjusted gap for 'B' went from +14.3 points to +13 points"
    assert reviewed(before, now).summary[:2] == [
        "The rows used rose from 198 to 396.",
        f"{gap} (95% interval now +10.2 to +15.8).",
    ]
    assert reviewed(before, now).changes["reason"].tolist() == ["", "It was not in the table."]

    nights = (with_options(night, {"suppress_below": 11}) for night in (before, now))
    assert reviewed(*nights).summary[0] == "This run uses more rows than the last."


def test_a_place_whose_records_stand_apart_leaves_and_returns_with_its_reason():
    usual, odd = ranking(a=(1, 0.5), b=(2, 0.4)), ranking(a=(1, 0.5), b=UNRANKED)
    odd.ranking.loc[1, ["status", "gap_shrunk"]] = "odd_records", None
    left, back = reviewed(usual, odd, gone_at_least=1), reviewed(odd, usual)
    assert left.record["alerts"] == ["No longer ranked: b (B)."]
    assert "The records of 'b' now stand apart, and are left out of every estimate." in left.summary
    assert "now stand apart" in left.changes["reason"].iloc[-1]
    assert "The records of 'b' are back in every estimate." in back.summary
    assert "stood apart" in back.changes["reason"].iloc[-1]


def test_a_ratio_that_falls_is_never_said_to_rise():
    before, now = (ranking("odds_ratio", "lower", a=(1, odds)) for odds in (2.0, 1.2))
    seen = reviewed(before, now, risen_at_least=1)
    assert seen.record["alerts"] == ["Now with a clearly lower odds ratio: a (B)."]
    assert not re.search("rise|rose|higher", " ".join(seen.summary))


@pytest.mark.parametrize("rank_by", ["odds_ratio", "adjusted_gap", "sdd_calibrated"])
def test_an_amounts_nights_speak_of_means(rank_by):
    before, now = (with_gap(ranking(rank_by, amount="pay", a=(1, x)), x, 1, 3) for x in (1.1, 2))
    seen = reviewed(before, now, risen_at_least=1, score_above=1.5)
    assert seen.changes[["score_before", "score"]].to_numpy().tolist() == [[1.1, 2]]
    assert len(seen.record["alerts"]) == 2
    said = " ".join([*seen.summary, *seen.record["alerts"]])
    assert "was +1,100, and is now +2,000." in said
    assert not re.search("odds|common|points", said)


def test_scores_that_mean_different_things_are_not_set_side_by_side():
    moves = compared(BEFORE, NOW, comparable=False)
    assert set(moves["change"]) == {"not_comparable"}
    assert moves["score_before"].isna().all()
    assert not moves["beyond_uncertainty"].any()


def test_a_gap_rises_by_its_size():
    gap = "adjusted_gap"
    moves = compared(ranking(gap, a=(1, -0.1)), ranking(gap, a=(1, -0.5)))
    assert verdicts(moves) == {"a": ("risen", True)}


def test_a_score_without_an_interval_is_never_beyond_it():
    before, now = ranking("sdd", a=(1, 1), b=(2, 0)), ranking("sdd", b=(1, 9), a=(2, 1))
    assert verdicts(compared(before, now)) == dict.fromkeys("ab", ("unchanged", False))


@pytest.mark.parametrize(
    ("rules", "fired"),
    [
        ({}, []),
        ({"score_above": 1.0}, ["The disparity score is above 1: top (B)."]),
        ({"score_above": 1.5}, []),
        (
            {"q_below": 0.025},
            ["The groups differ, at a false discovery rate under 0.025: top (B), b (B)."],
        ),
        ({"entered_top": 1}, []),
        ({"entered_top": 3}, ["Entered the top 3: e (B)."]),
        ({"risen_at_least": 1}, ["Now with a clearly higher disparity score: top (B)."]),
        ({"risen_at_least": 2}, []),
        ({"gone_at_least": 1}, ["No longer ranked: c (B)."]),
    ],
)
def test_each_rule_fires_on_its_own_condition(rules, fired):
    record = reviewed(BEFORE, NOW, **rules).record
    assert record["alerts"] == fired
    stored = json.loads(json.dumps(record["notices"]["alerts"]))
    assert [str(Notice(**each)) for each in stored] == fired


@pytest.mark.parametrize(
    ("direction", "change", "is_above"),
    [("either", "risen", True), ("lower", "risen", True), ("higher", "fallen", False)],
)
def test_an_odds_ratios_size_follows_the_direction(direction, change, is_above):
    before, now = (ranking("odds_ratio", direction, a=(1, odds)) for odds in (0.9, 0.25))
    seen = reviewed(before, now, score_above=3)
    assert verdicts(seen.changes) == {"a": (change, True)}
    assert seen.changes["score"].item() == 0.25
    assert bool(seen.record["alerts"]) == is_above


def test_a_rule_that_cannot_be_checked_says_so():
    def alerts(**rules):
        return review(Alerts(**rules), NOW, BEFORE.id, None, []).record["alerts"]

    assert "could not be checked" in alerts(risen_at_least=1)[0]
    assert alerts(score_above=9) == []


def test_a_change_carries_the_figures_of_both_nights():
    before, now = (ranking(a=(1, score)) for score in (0.5, 0.9))
    before.ranking[["adjusted_gap", "excess"]] = 0.02, 4.0
    now.ranking[["adjusted_gap", "excess"]] = 0.07, 15.0
    move = compared(before, now).iloc[0]
    assert move[["score_high_before", "score_low"]].tolist() == pytest.approx([0.6, 0.8])
    assert move[["adjusted_gap_before", "adjusted_gap"]].tolist() == [0.02, 0.07]
    assert move[["excess_before", "excess"]].tolist() == [4, 15]


def test_an_unranked_location_alerts_by_its_own_test_and_never_by_its_estimate():
    night = ranking("odds_ratio", a=(1, 1.1), small=(None, 9.0))
    night.ranking["q_value"] = [0.9, 0.001]
    seen = reviewed(night, night, score_above=2, q_below=0.01)
    assert [alert["code"] for alert in seen.record["notices"]["alerts"]] == ["q_below"]
    assert seen.record["alerts"][0].endswith(": small (B).")
    assert seen.changes["location"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("option", "value", "is_comparable"),
    [
        ("seed", 1, False),
        ("peers", ["state"], False),
        ("period", "year", False),
        ("accept", ["repeated_rows"], True),
        ("accept", ["odd_records"], False),
        ("suppress_below", 11, False),
        ("event_name", "death", True),
        ("name", ["chist=credit history"], True),
        ("label", "name", True),
    ],
)
def test_only_an_option_that_moves_figures_parts_two_nights(option, value, is_comparable):
    before, now = with_options(BEFORE, {option: []}), with_options(NOW, {option: value})
    assert (not changes.differences(before, now)) == is_comparable


def test_an_alert_spells_out_control_codes():
    night = ranking(**{"\x1b[2Jplace\x9b": (1, 2.0)})
    (alert,) = reviewed(night, night, score_above=1).record["alerts"]
    assert alert.isprintable()
    assert "place" in alert
