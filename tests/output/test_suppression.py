from dataclasses import replace

import pandas as pd
import pytest

import sddist
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output.files import render
from sddist.output.suppression import Total, suppress
from sddist.spec.sections import Alerts
from tests.output import results

COUNTS = ["n_group", "n_reference", "events_group", "events_reference"]
REVEALING = ["raw_gap", "adjusted_gap", "adjusted_gap_low", "adjusted_gap_high", "q_value"]
REVEALING += ["evidence", "rate_group", "rate_reference", "odds_ratio", "odds_ratio_shrunk_low"]
SMALL = results.SMALL


def published(files):
    """Return the ranking as the CSV has it, and as the page has it."""
    (group,) = results.embedded(files["report.html"])["groups"]
    tables = results.read_csv(files["ranking.csv"]), pd.DataFrame(group["columns"])
    return [table.set_index("location") for table in tables]


def test_without_the_option_nothing_is_hidden():
    result = results.ranked()
    shown = suppress(result)
    pd.testing.assert_frame_equal(
        shown.ranking.drop(columns="hidden"), result.ranking, check_dtype=False
    )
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
        assert table.loc[SMALL].filter(regex="^odds_ratio|^rate_|^curve").isna().all(axis=None)
        assert table.loc["place 0"].filter([*REVEALING, "curve"]).notna().all()
        assert table.loc["absent", "n_group"] == 0
        assert table.loc["few events", ["rank", "sdd_calibrated"]].notna().all()


@pytest.mark.parametrize(("below", "is_hidden"), [(7, False), (8, True)])
def test_the_threshold_itself_is_shown(below, is_hidden):
    result = results.with_options(results.ranked(), suppress_below=below)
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


def overall_of(*cells):
    """Return which steps are hidden, when two ordinary locations are joined by these."""
    cells = dict(enumerate(((400, 120, 300, 90), (400, 120, 300, 99), *cells)))
    result = sddist.rank(results.table(cells), **results.ROLES, **results.QUICK, suppress_below=11)
    written = results.read_csv(render(result)["overall.csv"]).set_index("step")
    figures = written.filter(regex="^odds_ratio|^rate_|^gap")
    assert (figures.isna().all(axis="columns") == figures.isna().any(axis="columns")).all()
    return written


EVERY_STEP = ["raw", "within_location", "adjusted"]


@pytest.mark.parametrize(
    ("cells", "hidden"),
    [
        ([], []),
        ([(400, 120, 300, 7)], EVERY_STEP),
        ([(400, 120, 300, 7)] * 3, []),
        ([(400, 120, 300, 1)] * 3, EVERY_STEP),  # their sum is small too
        ([(400, 120, 300, 7), (400, 120, 300, 8), (400, 3, 300, 90)], EVERY_STEP),  # one a side
        ([(400, 120, 8, 0)], EVERY_STEP),
        ([*[(400, 120, 300, 7)] * 3, (0, 0, 40, 2)], ["raw"]),  # raw, less within, would give it
    ],
)
def test_an_overall_figure_is_hidden_where_subtraction_would_give_a_count(cells, hidden):
    written = overall_of(*cells)
    assert written.index[written["gap"].isna()].tolist() == hidden


def test_overall_figures_that_mix_hidden_counts_lose_the_digits_that_would_unmix_them():
    written = overall_of(*[(400, 120, 9, 4)] * 3)
    assert written.loc["raw", "rate_group"] == round((90 + 99 + 12) / 627, 3)
    assert written["rows"].isna().all()


def test_one_small_count_does_not_hide_a_total_that_rounding_blurs():
    result = results.ranked(suppress_below=11)
    assert suppress(result).overall["hidden"].all()
    ranking = result.ranking.copy()
    ranking.loc[ranking["location"] == "place 0", COUNTS] *= 200
    assert not suppress(replace(result, ranking=ranking)).overall["hidden"].any()


def test_a_true_zero_is_shown():
    cells = {"a": (400, 120, 300, 90), "b": (400, 120, 8, 0)}
    result = sddist.rank(results.table(cells), **results.ROLES, **results.QUICK, suppress_below=11)
    row = suppress(result).ranking.set_index("location").loc["b"]
    assert pd.isna(row["n_group"])
    assert row["events_group"] == 0


@pytest.mark.parametrize("rank_by", ["adjusted_gap", "odds_ratio"])
def test_an_order_does_not_bracket_a_hidden_score(rank_by):
    files = results.second_night(results.ranked(suppress_below=11, rank_by=rank_by))
    moves = results.read_csv(files["changes.csv"]).set_index("location")

    for table in (*published(files), moves):
        assert table.loc[SMALL[:2]].filter(regex="^rank(_|$)|score|^grade").isna().all(axis=None)
        assert table.index[table["rank"].count() :][:2].tolist() == SMALL[:2]
    assert set(moves.loc[SMALL[:2], "change"]) <= {"hidden", "new"}
    assert not moves.loc[SMALL[:2], "beyond_uncertainty"].any()
    assert moves.loc["place 0", ["score", "score_before"]].notna().all()
    assert b"hide the rank and evidence of 2 ranked locations" in files["report.html"]


def test_a_count_that_was_small_last_night_stays_hidden_tonight():
    result = results.ranked(suppress_below=11, rank_by="odds_ratio")
    before = result.ranking.copy()
    before.loc[before["location"] == "place 0", "events_group"] = 6
    previous = Snapshot("20240101T020000Z", result.run, before)
    now = Snapshot("20240102T020000Z", result.run, result.ranking)
    seen = review(Alerts(), now, previous.id, previous, [previous])

    shown = suppress(result, seen.changes, seen.history)
    move = shown.changes.set_index("location").loc["place 0"]
    assert move[["rank_before", "score_before"]].isna().all()
    assert move[["rank", "score"]].notna().all()
    assert shown.history.query("location == 'place 0'")["run"].tolist() == [now.id]


@pytest.mark.parametrize(
    ("rank_by", "rules"),
    [("adjusted_gap", {"score_above": 0.2}), ("sdd_calibrated", {"q_below": 0.01})],
)
def test_an_alert_does_not_name_a_location_whose_figure_is_hidden(rank_by, rules):
    exact = results.ranked(rank_by=rank_by)
    result = results.with_options(exact, suppress_below=11)
    result = replace(result, ranking=result.ranking.query("location in ['Évora', 'few events']"))
    now = Snapshot("20240102T020000Z", result.run, result.ranking.reset_index(drop=True))
    record = review(Alerts(**rules), now, None, None, []).record

    (alert,) = record["notices"]["alerts"]
    assert {each["location"] for each in alert["fields"]["flagged"]} == {"Évora", "few events"}
    assert record["alerts"][0].endswith(": Évora (<i>B</i>).")

    alone = replace(now, ranking=now.ranking.query("location != 'Évora'"))
    (text,) = review(Alerts(**rules), alone, None, None, []).record["alerts"]
    assert text.startswith("A rule was met by figures that are hidden.")


def test_stored_alerts_pass_the_gate_again_under_another_threshold():
    result = results.ranked(rank_by="odds_ratio")
    record = results.reviewed(result, score_above=2).record
    assert "few events" in record["alerts"][0]
    result = results.with_options(results.with_run(result, nightly=record), suppress_below=11)
    (alert,) = suppress(result).alerts
    assert "few events" not in str(alert)
    assert results.AWKWARD[0] in alert.text


def test_a_warnings_shares_are_hidden_in_the_log_and_the_page(caplog):
    rows = results.table({"a": (400, 120, 300, 90)})
    rows.loc[rows.index[-75:], "<u>age</u>"] = None
    result = sddist.rank(rows, **results.ROLES, **results.QUICK, suppress_below=11)
    assert "25%" in " ".join(result.run["warnings"])
    for text in (caplog.text, " ".join(suppress(result).warnings)):
        assert "missing unevenly" in text
        assert "25%" not in text
