from dataclasses import replace

import pandas as pd
import pytest

import sddist
from sddist.output.files import render
from sddist.output.suppression import Total, suppress
from tests.output import results

COUNTS = ["n_group", "n_reference", "events_group", "events_reference"]
REVEALING = ["raw_gap", "adjusted_gap", "adjusted_gap_low", "adjusted_gap_high", "q_value"]
SMALL = ["few events", "few without", "few rows"]


def published(files):
    """Return the ranking as the CSV has it, and as the page has it."""
    (group,) = results.embedded(files["report.html"])["groups"]
    tables = results.read_csv(files["ranking.csv"]), pd.DataFrame(group["columns"])
    return [table.set_index("location") for table in tables]


def test_without_the_option_nothing_is_hidden():
    result = results.ranked()
    shown = suppress(result)
    pd.testing.assert_frame_equal(shown.ranking, result.ranking, check_dtype=False)
    pd.testing.assert_frame_equal(shown.summary, result.summary)
    assert shown.used == Total(result.run["rows"]["used"], whole=True)


def test_small_counts_and_what_reveals_them_reach_neither_the_csv_nor_the_page():
    for table in published(render(results.ranked(suppress_below=11))):
        hidden = table[COUNTS].isna().stack()
        assert set(hidden[hidden].index) == {
            ("few events", "events_group"),
            ("few without", "events_reference"),
            ("few rows", "n_group"),
            ("few rows", "events_group"),
        }
        assert table.loc[SMALL].filter([*REVEALING, "p_value"]).isna().all(axis=None)
        assert table.loc["place 0", REVEALING].notna().all()
        assert table.loc["absent", "n_group"] == 0
        assert table.loc["few events", ["rank", "sdd_calibrated"]].notna().all()


@pytest.mark.parametrize(("below", "is_hidden"), [(7, False), (8, True)])
def test_the_threshold_itself_is_shown(below, is_hidden):
    result = results.ranked()
    result = results.with_run(result, options=result.run["options"] | {"suppress_below": below})
    ranking = suppress(result).ranking.set_index("location")
    assert pd.isna(ranking.loc["few events", "events_group"]) == is_hidden


def test_subtracting_from_a_total_reveals_nothing():
    result = results.ranked(suppress_below=11)
    shown, page = suppress(result), render(result)["report.html"].decode()

    assert shown.used == Total(result.run["rows"]["used"] - 8, whole=False)
    assert shown.left_out == {"missing outcome": Total(40, whole=False)}
    assert shown.exclusions["rows"].dropna().tolist() == [40]
    assert "over 40" in page
    for total in ("used", "read"):
        assert f"{result.run['rows'][total]:,}" not in page


@pytest.mark.parametrize(
    ("events", "is_hidden"), [((), False), ((7,), True), ((2,), True), ((7, 8, 2), False)]
)
def test_a_pooled_gap_is_shown_only_if_it_mixes_enough_hidden_ones(events, is_hidden):
    # With 2 events a location is unranked, but it still enters the pooled gap.
    cells = {str(number): (400, 120, 300, each) for number, each in enumerate((90, 99, *events))}
    result = sddist.rank(results.table(cells), **results.ROLES, **results.QUICK, suppress_below=11)
    assert suppress(result).summary["adjusted_gap"].isna().item() == is_hidden


def test_an_order_by_gap_does_not_bracket_a_hidden_gap():
    files = results.second_night(results.ranked(suppress_below=11, rank_by="adjusted_gap"))
    moves = results.read_csv(files["changes.csv"]).set_index("location")

    for table in (*published(files), moves):
        assert table.loc[SMALL[:2]].filter(regex="^rank|^score").isna().all(axis=None)
        assert table.index[table["rank"].count() :][:2].tolist() == SMALL[:2]
    assert moves["score_before"].isna().all()
    assert moves.loc["place 0", "score"] < 0
    page = published(files)[1]
    assert "past_scores" not in page
    assert page.loc[SMALL, "past_ranks"].isna().all()
    assert b"The rank is hidden for 2 of the ranked locations" in files["report.html"]


def test_a_share_in_a_warning_is_hidden():
    result = results.ranked(suppress_below=11)
    warned = replace(result, run=result.run | {"warnings": ["Unevenly: 25% of 'B'."]})
    assert suppress(warned).warnings == ["Unevenly: a hidden share of 'B'."]
