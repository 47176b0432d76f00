"""Each rule of the gate. test_audit.py tries to get round them."""

import shlex
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from sddist.columns import EXPLAINED, RANKING, ROBUSTNESS, SUBGROUPS, interval, typed
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output.files import render
from sddist.output.suppression import Total, rounding, suppress, suppress_together
from sddist.output.suppression.counts import COUNTS
from sddist.spec.sections import Alerts
from tests.output import results

SMALL = results.SMALL
NAMES = ["location", "group", "reference", "location_name", "status", "note"]
ORDINARY = (400, 120, 300, 90), (400, 120, 300, 99)


OPTIONS = (
    results.ROLES
    | results.QUICK
    | {"accept": ["odd_records"], "suppress_below": 11, "features": ["<u>age</u>"]}
)


def ranking_of(*cells, **options):
    """Rank two ordinary locations and these, each of rows and events of A and then of B."""
    table = results.table(dict(enumerate((*ORDINARY, *cells))))
    return sddist.rank(table, **OPTIONS | options)


@cache
def covered(**options):
    """Five locations are shown, and twelve have small counts that cover one another."""
    shown = [(400, 120, 300, events) for events in (150, 60, 200)]
    return ranking_of(*shown, *((400, 120, 40, 3 + n % 7) for n in range(12)), **options)


def written(result, name):
    return results.read_csv(render(result)[f"{name}.csv"])


def test_without_the_option_nothing_is_hidden_or_rounded():
    result = results.ranked()
    shown = suppress(result)
    for name in "ranking", "summary", "overall", "explained", "periods":
        exact = getattr(result, name)
        pd.testing.assert_frame_equal(getattr(shown, name), exact.assign(hidden=False))
    assert shown.used == Total(result.run["rows"]["used"], whole=True)


@pytest.mark.parametrize("rank_by", ["sdd_calibrated", "sdd", "odds_ratio"])
def test_a_hidden_row_keeps_only_its_names_and_its_other_counts(rank_by):
    result = results.ranked(suppress_below=11, rank_by=rank_by)
    table = written(result, "ranking").set_index("location", drop=False)

    blank = table[COUNTS].isna().stack()
    assert set(blank[blank].index) == {
        ("few events", "events_group"),
        ("few without", "events_reference"),
        ("few rows", "n_group"),
        ("few rows", "events_group"),
    }
    assert list(table) == list(RANKING)
    assert table.loc[SMALL].drop(columns=[*NAMES, *COUNTS]).isna().all(axis=None)
    assert set(table.loc[SMALL, "status"]) == {"hidden"}
    assert set(table.loc[SMALL, "note"]) == {"Small counts are hidden."}
    assert table.loc["absent", "n_group"] == 0
    assert table.loc["place 0", ["sdd", "odds_ratio", "q_value", "top_driver"]].notna().all()
    shown = suppress(result)
    assert not {*shown.drivers["location"], *shown.curves["location"]} & set(SMALL)


def test_ranks_and_grades_count_the_shown_rows_only():
    result = covered()
    shown = suppress(result)
    ranked = shown.ranking.dropna(subset="rank")
    exact = result.ranking.dropna(subset="rank")

    assert len(ranked) < len(exact)
    assert ranked["location"].tolist() == [name for name in exact["location"] if int(name) < 5]
    assert ranked["rank"].tolist() == list(range(1, len(ranked) + 1))
    assert ranked["rank"].between(ranked["rank_low"], ranked["rank_high"]).all()
    assert ranked["rank_high"].max() == len(ranked) == shown.summary["ranked"].item()
    assert set(ranked["grade"]) == set(range(1, ranked["grade"].max() + 1))
    assert shown.ranking["location"][len(ranked) :].is_monotonic_increasing


def test_a_shown_q_value_is_never_bolder_than_the_exact_one():
    result = covered()
    shown = suppress(result).ranking.set_index("location")["q_value"].dropna()
    exact = result.ranking.set_index("location")["q_value"][shown.index]
    assert (shown >= 0.95 * exact).all()  # but for rounding
    assert 0 < (shown < 0.05).sum() == suppress(result).summary["discoveries"].item()


@pytest.mark.parametrize(("below", "is_hidden"), [(7, False), (8, True)])
def test_the_threshold_itself_is_shown(below, is_hidden):
    ranking = suppress(ranking_of((400, 120, 40, 7), suppress_below=below)).ranking
    assert ranking["events_group"].isna().any() == is_hidden


def test_a_true_zero_is_shown():
    row = suppress(ranking_of((400, 120, 8, 0))).ranking.set_index("location").loc["2"]
    assert pd.isna(row["n_group"])
    assert row["events_group"] == 0


def test_subtracting_from_a_total_reveals_nothing():
    result = results.ranked(suppress_below=11)
    shown, page = suppress(result), render(result)["report.html"].decode()

    assert shown.left_out["missing outcome"] == Total(40, whole=False)
    assert not shown.left_out["small_counts"].whole  # one of its cells has 8 rows
    assert not shown.exclusions["rows"].between(1, 10).any()
    assert f"{result.run['rows']['read']:,}" not in page

    pooled = ranking_of(*((400, 120, 3 + n % 7, 0) for n in range(12)))
    assert suppress(pooled).used == Total(14 * 400 + 2 * 300, whole=False)
    assert suppress(pooled).overall["rows"].isna().all()


def test_counts_that_cover_one_another_stay_in_the_figures():
    exact = covered(suppress_below=None)
    pd.testing.assert_frame_equal(covered().overall, exact.overall)
    assert not suppress(covered()).overall["hidden"].any()


def test_a_count_without_cover_is_left_out_and_the_user_is_told():
    result, without = ranking_of((400, 120, 40, 7)), ranking_of((400, 120, 0, 0))
    pd.testing.assert_frame_equal(result.overall, without.overall)
    row = result.ranking.set_index("location").loc["2"]
    assert row[["status", "n_group", "events_group"]].tolist() == ["small_counts", 40, 7]
    assert "in 1 location" in " ".join(suppress(result).warnings)


def test_a_q_value_allows_for_the_comparisons_that_were_set_aside():
    result = ranking_of((400, 120, 300, 120), *[(400, 120, 40, 7)] * 3)
    best = suppress(result).ranking.sort_values("p_value").iloc[0]
    assert best["q_value"] == pytest.approx(6 * best["p_value"], rel=0.1)


def test_overall_figures_are_hidden_where_what_was_set_aside_could_bias_them():
    parts = pd.DataFrame({"group": [results.GROUP], "feature": "age", "gap": 0.01234})
    result = replace(ranking_of(*[(400, 120, 45, 9)] * 9), explained=typed(parts, EXPLAINED))
    shown = suppress(result)
    for table in shown.overall, shown.summary, shown.explained:
        assert table.select_dtypes("float").isna().all(axis=None)
    assert "could be biased" in " ".join(shown.warnings)
    assert shown.ranking["rank"].count() == shown.ranking["odds_ratio"].count() == 2
    assert shown.ranking.filter(like="_shrunk").isna().all(axis=None)
    assert b"could be biased" in render(result)["report.html"]


def test_and_where_it_would_make_a_gap_that_the_whole_table_lacks():
    shown = suppress(ranking_of((400, 120, 300, 150), (90, 60, 100, 5)))
    assert shown.overall["hidden"].all()


def test_a_group_with_nothing_left_is_hidden_and_the_others_are_shown():
    rows = results.table(dict(enumerate(ORDINARY)))
    few = rows[rows["side"] == "A"].groupby("place").tail(5).assign(side="D", event=[0, 1] * 5)
    overall = suppress(sddist.rank(pd.concat([rows, few]), **OPTIONS)).overall
    assert overall.groupby("group")["hidden"].mean().to_dict() == {results.GROUP: 0, "D": 1}


def test_a_stored_result_that_would_reveal_a_count_is_refused_with_the_command(tmp_path):
    path = tmp_path / "my table.csv"
    results.table(dict(enumerate([*ORDINARY, (400, 120, 40, 7)]))).to_csv(path, index=False)
    options = {"suppress_below": None, "where": ["place >= 0", "side <> 'x,y'"], "min_rows": 20}
    stored = sddist.rank(path, **OPTIONS | options)
    assert suppress(results.with_options(stored, suppress_below=7)).overall["gap"].notna().all()

    with pytest.raises(sddist.InputError, match="cannot be drawn safely") as refusal:
        suppress(results.with_options(stored, suppress_below=11))
    *words, _ = shlex.split(str(refusal.value).partition(": sddist ")[2])
    done = CliRunner().invoke(main, [*words, str(tmp_path / "again")])
    assert done.exit_code == 0, done.output
    again = sddist.load(tmp_path / "again").run["options"]
    assert again == stored.run["options"] | {"suppress_below": 11}


def test_a_check_is_hidden_if_it_differs_by_a_few_people_or_names_a_hidden_place():
    result = covered()
    rows = result.overall["rows"].iloc[-1]
    checks = pd.DataFrame(
        {
            "check": ["without_place", "without_place", "complete_rows", "unknown_as_group"],
            "detail": ["0", "9", "", ""],
            "rows": rows + np.array([-700, -440, -3, 50]),
        }
    ).assign(group=results.GROUP, gap=0.012345)
    shown = suppress(replace(result, robustness=typed(checks, ROBUSTNESS))).robustness
    assert shown["gap"].fillna(0).tolist() == [0.012, 0, 0, 0.012]
    assert shown["rows"].isna().all()
    assert "9" not in shown["detail"].tolist()


@pytest.mark.parametrize(("events", "hidden"), [(11, []), (4, ["a", "c"])])
def test_a_small_subgroup_is_never_hidden_alone(events, hidden):
    levels = pd.DataFrame({"level": list("abc"), "events_group": [events, 90, 30]})
    levels = levels.assign(n_group=200, n_reference=300, events_reference=99, rate_group=0.2)
    subgroups = typed(levels.assign(group=results.GROUP, feature="band"), SUBGROUPS)
    shown = suppress(replace(ranking_of(), subgroups=subgroups)).subgroups
    assert shown.loc[shown["rate_group"].isna(), "level"].tolist() == hidden
    assert shown[COUNTS].isna().all(axis=None) == bool(hidden)


def stops_and_searches(*searches, lost=0):
    """The events of the first result are the rows of the second, but for `lost` in each cell."""
    stops = ranking_of(*((400, 120, 300, count) for count in searches), suppress_below=11)
    counts = stops.ranking.sort_values("location")[["events_reference", "events_group"]] - lost
    found = {place: (a, a // 2, b, b // 2) for place, (a, b) in enumerate(counts.to_numpy())}
    return stops, sddist.rank(results.table(found), **OPTIONS | {"suppress_below": None})


def test_results_side_by_side_take_the_largest_threshold_and_keep_their_counts():
    for shown in suppress_together(stops_and_searches(100)):
        assert shown.below == 11
        assert shown.ranking[COUNTS].notna().all(axis=None)


def test_rows_that_are_a_few_short_of_another_results_events_are_hidden():
    stops, searches = suppress_together(stops_and_searches(100, lost=3))
    assert stops.ranking[COUNTS].notna().all(axis=None)
    assert searches.ranking[COUNTS].isna().all(axis=None)
    assert searches.overall["rows"].isna().all()
    assert searches.used == Total(0, whole=False)
    assert searches.ranking["odds_ratio"].notna().all()


def test_rows_that_are_another_results_hidden_events_are_refused():
    with pytest.raises(sddist.InputError, match=r"hidden counts in '2'.*--where"):
        suppress_together(stops_and_searches(295))


@pytest.mark.parametrize(
    ("name", "exact", "shown"),
    [
        ("odds_ratio", (1.88765, 1.73412, 2.05678), (1.89, 1.73, 2.06)),
        ("odds_ratio", (0.012345, 0.0012345, 0.098765), (0.0123, 0.0012, 0.0988)),
        ("gap", (0.076412, 0.064999, 0.087812), (0.076, 0.065, 0.088)),
        ("gap", (-0.00009123, -0.00010456, -0.00007789), (-0.000091, -0.000105, -0.000078)),
        ("trend", (0.991437, 0.987943, 0.994941), (0.991, 0.988, 0.995)),
        ("excess", (1163.48, 992.17, 1334.79), (1200, 1000, 1300)),
        ("odds_ratio", (np.inf, 1.23456, np.inf), (np.inf, 1.23, np.inf)),
    ],
)
def test_an_estimate_keeps_the_digits_that_its_interval_earns(name, exact, shown):
    table = pd.DataFrame([exact], columns=interval(name))
    assert rounding.of_pool(table, False).iloc[0].tolist() == list(shown)


def test_rates_and_probabilities_are_rounded_and_keep_their_verdicts():
    exact = pd.DataFrame(
        {"rate_group": [0.20361, 0.00051234, 0.99948766], "p_value": [0.04999, 0.3777, 1e-50]}
    )
    assert rounding.of_places(exact, False).to_dict("list") == {
        "rate_group": [0.204, 0.000512, 0.999488],
        "p_value": [0.049, 0.38, 0.0001],
    }
    assert rounding.of_pool(exact, False)["p_value"].tolist() == [0.04, 0.4, 0.0001]


def test_amounts_are_rounded_whatever_their_unit():
    exact = pd.DataFrame([[1234.567, 987.654, 1481.48, 52_345.678, 1.000_456]])
    exact.columns = [*interval("gap"), "rate_group", "rate_expected"]
    assert rounding.of_pool(exact, True).iloc[0].tolist() == [1200, 1000, 1500, 52_300, 1]


def by_period(*series):
    """Rank locations in which B has these events by period, of 100 rows each."""
    cells = [
        (place, side, period, 100, count if side == "B" else 30)
        for place, events in enumerate(series)
        for period, count in enumerate(events)
        for side in "AB"
    ]
    table = pd.DataFrame(cells, columns=["place", "side", "year", "people", "event"])
    return sddist.rank(table, **OPTIONS | {"features": []}, trials="people", period="year")


def test_a_location_loses_a_lean_period_and_is_hidden_if_that_would_bias_it():
    shown = suppress(by_period(*[(40, 45, 50, 55)] * 4, (40, 30, 20, 7), (12, 9, 8, 7)))
    ranking = shown.ranking.set_index("location")
    assert ranking.loc["4", ["n_group", "events_group"]].tolist() == [300, 90]
    assert "small counts are left out" in ranking.loc["4", "note"]
    assert shown.periods.query("location == '4'")["period"].tolist() == [0, 1, 2]
    assert ranking.loc["5", "status"] == "hidden"
    assert pd.isna(ranking.loc["5", "events_group"])
    assert not shown.periods["hidden"].any()


@pytest.mark.parametrize("periods", [3, 4])
def test_a_series_with_a_pooled_small_count_is_hidden_whole(periods):
    lean = [np.roll([2 + n % 7, 20, 25, 30][:periods], n) for n in range(40)]
    shown = suppress(by_period([40] * periods, *lean))
    is_blank = shown.periods[[*COUNTS, "rate_group"]].isna().all(axis="columns")
    assert is_blank.tolist() == (shown.periods["location"].fillna("0") != "0").tolist()
    assert shown.periods.loc[shown.periods["location"].isna(), COUNTS].isna().all(axis=None)
    assert shown.ranking["trend"].count() == (41 if periods == 4 else 1)


def reviewed_after(result, before):
    previous = Snapshot("20240101T020000Z", result.run, before)
    now = Snapshot("20240102T020000Z", result.run, result.ranking)
    return review(Alerts(), now, previous.id, previous, [previous])


def test_changes_list_no_hidden_row_and_count_the_shown_ones():
    result = covered()
    seen = reviewed_after(result, result.ranking)
    shown = suppress(result, seen.changes, seen.history)

    assert {*shown.changes["location"], *shown.history["location"]} == set("01234")
    assert shown.changes[[f"{name}_before" for name in COUNTS]].isna().all(axis=None)
    ranked = shown.ranking.dropna(subset="rank")
    for night in "", "_before":
        assert shown.changes[f"rank{night}"].tolist() == ranked["rank"].tolist()
        assert shown.changes[f"score{night}"].tolist() == ranked["sdd_calibrated"].tolist()
    assert set(shown.history["score"]) == set(ranked["sdd_calibrated"])


def test_a_count_that_was_small_last_night_stays_hidden_tonight():
    result = results.ranked(suppress_below=11)
    before = result.ranking.copy()
    before.loc[before["location"] == "place 0", "events_group"] = 6
    seen = reviewed_after(result, before)

    shown = suppress(result, seen.changes, seen.history)
    move = shown.changes.set_index("location").loc["place 0"]
    assert move["change"] == "hidden"
    assert move.filter(like="_before").drop("status_before").isna().all()
    assert move[["rank", "score"]].notna().all()
    assert shown.history.query("location == 'place 0'")["run"].tolist() == [seen.record["id"]]


@pytest.mark.parametrize("rules", [{"score_above": 0.2}, {"q_below": 0.01}])
def test_an_alert_does_not_name_a_hidden_location(rules):
    result = covered()
    ranking = result.ranking.query("location in ['4', '5']")
    now = Snapshot("20240102T020000Z", result.run, ranking.reset_index(drop=True))
    record = review(Alerts(**rules), now, None, None, []).record

    (alert,) = record["notices"]["alerts"]
    assert {each["location"] for each in alert["fields"]["flagged"]} == {"4", "5"}
    assert record["alerts"][0].endswith(": 4 (<i>B</i>).")

    alone = replace(now, ranking=now.ranking.query("location != '4'"))
    (text,) = review(Alerts(**rules), alone, None, None, []).record["alerts"]
    assert text.startswith("A rule was met by figures that are hidden.")


def test_stored_alerts_pass_the_gate_again_under_another_threshold():
    result = covered(suppress_below=None, rank_by="odds_ratio")
    record = results.reviewed(result, score_above=2).record
    assert " 5 (" in record["alerts"][0]
    result = results.with_options(results.with_run(result, nightly=record), suppress_below=11)
    (alert,) = suppress(result).alerts
    assert {each["location"] for each in alert.flagged} == {"2", "4"}
    assert " 5 (" not in alert.text


def test_no_shareable_warning_quotes_a_rows_value():
    rows = results.table(dict(enumerate(ORDINARY))).assign(
        income=np.arange(1400) * 37 % 101 + 50_000, weight=1
    )
    rows.loc[5, ["income", "weight"]] = 98_765_432, 7_654
    result = sddist.rank(rows, **OPTIONS | {"features": ["income"]}, weight="weight")
    exact, shared = (" ".join(result.run[key]) for key in ("warnings", "shareable_warnings"))
    for value in "98765432", "7654":
        assert value in exact.replace(",", "")
        assert value not in shared.replace(",", "")


def test_a_warnings_shares_are_hidden_in_the_log_and_the_page(caplog):
    rows = results.table({"a": (400, 120, 300, 90)})
    rows.loc[rows.index[-75:], "<u>age</u>"] = None
    result = sddist.rank(rows, **results.ROLES, **results.QUICK, suppress_below=11)
    assert "25%" in " ".join(result.run["warnings"])
    for text in (caplog.text, " ".join(suppress(result).warnings)):
        assert "missing unevenly" in text
        assert "25%" not in text
