"""Each rule of the gate. test_recovery.py tries to get round them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.columns import EXPLAINED, PERIODS, RANKING, interval, typed
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output.files import render
from sddist.output.suppression import Total, rounding, suppress
from sddist.output.suppression.counts import COUNTS
from sddist.spec.sections import Alerts
from tests.output import results

SMALL = results.SMALL
NAMES = ["location", "group", "reference", "location_name", "status", "note"]
EVERY_STEP = ["raw", "within_location", "adjusted"]
ORDINARY = (400, 120, 300, 90), (400, 120, 300, 99)


def ranking_of(*cells):
    """Rank two ordinary locations and these, each of rows and events of A and then of B."""
    table = results.table(dict(enumerate((*ORDINARY, *cells))))
    return sddist.rank(table, **results.ROLES, **results.QUICK, suppress_below=11)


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
    result = results.ranked(suppress_below=11)
    shown = suppress(result)
    ranked = shown.ranking.dropna(subset="rank")
    exact = result.ranking.dropna(subset="rank")

    assert len(ranked) < len(exact)
    assert ranked["location"].tolist() == [name for name in exact["location"] if name not in SMALL]
    assert ranked["rank"].tolist() == list(range(1, len(ranked) + 1))
    assert ranked["rank"].between(ranked["rank_low"], ranked["rank_high"]).all()
    assert ranked["rank_high"].max() == len(ranked) == shown.summary["ranked"].item()
    assert set(ranked["grade"]) == set(range(1, ranked["grade"].max() + 1))
    assert shown.ranking["location"][len(ranked) :].is_monotonic_increasing


def test_a_shown_q_value_is_never_bolder_than_the_exact_one():
    result = results.ranked(suppress_below=11)
    shown = suppress(result).ranking.set_index("location")["q_value"].dropna()
    exact = result.ranking.set_index("location")["q_value"][shown.index]
    assert (shown >= 0.95 * exact).all()  # but for rounding
    assert 0 < (shown < 0.05).sum() == suppress(result).summary["discoveries"].item()


@pytest.mark.parametrize(("below", "is_hidden"), [(7, False), (8, True)])
def test_the_threshold_itself_is_shown(below, is_hidden):
    result = results.with_options(results.ranked(), suppress_below=below)
    ranking = suppress(result).ranking.set_index("location")
    assert pd.isna(ranking.loc["few events", "events_group"]) == is_hidden


def test_a_true_zero_is_shown():
    row = suppress(ranking_of((400, 120, 8, 0))).ranking.set_index("location").loc["2"]
    assert pd.isna(row["n_group"])
    assert row["events_group"] == 0


def test_subtracting_from_a_total_reveals_nothing():
    result = results.ranked(suppress_below=11)
    shown, page = suppress(result), render(result)["report.html"].decode()

    assert shown.used == Total(result.run["rows"]["used"] - 8, whole=False)
    assert shown.left_out == {"missing outcome": Total(40, whole=False)}
    assert shown.exclusions["rows"].dropna().tolist() == [40]
    for total in ("used", "read"):
        assert f"{result.run['rows'][total]:,}" not in page


@pytest.mark.parametrize(
    ("cells", "hidden"),
    [
        ([], []),
        ([(400, 120, 300, 7)], EVERY_STEP),
        ([(400, 120, 300, 7)] * 3, []),
        ([(400, 120, 300, 1)] * 3, EVERY_STEP),  # their sum is small too
        ([(400, 120, 300, 10)] * 3, EVERY_STEP),  # only one choice makes their sum
        ([(400, 120, 300, 7), (400, 120, 300, 8), (400, 3, 300, 90)], EVERY_STEP),  # one a side
        ([(400, 120, 8, 0)], EVERY_STEP),
        ([*[(400, 120, 300, 7)] * 3, (0, 0, 40, 2)], ["raw"]),  # raw, less within, would give it
    ],
)
def test_a_pooled_figure_is_hidden_where_subtraction_would_give_a_count(cells, hidden):
    parts = pd.DataFrame({"group": [results.GROUP], "feature": "age", "gap": 0.01234})
    result = replace(ranking_of(*cells), explained=typed(parts, EXPLAINED))
    overall = written(result, "overall").set_index("step")
    figures = overall.drop(columns=["group", "reference", "rows", "locations"])

    assert overall.index[figures.isna().all(axis="columns")].tolist() == hidden
    assert written(result, "explained")["gap"].isna().item() == ("adjusted" in hidden)
    assert suppress(result).summary["heterogeneity_p"].isna().item() == ("adjusted" in hidden)


def test_one_small_count_does_not_hide_a_total_that_rounding_blurs():
    result = results.ranked(suppress_below=11)
    assert suppress(result).overall["hidden"].all()
    ranking = result.ranking.copy()
    ranking.loc[ranking["location"] == "place 0", COUNTS] *= 200
    assert not suppress(replace(result, ranking=ranking)).overall["hidden"].any()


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
    assert rounding.of_pool(table).iloc[0].tolist() == list(shown)


def test_rates_and_probabilities_are_rounded_and_keep_their_verdicts():
    exact = pd.DataFrame(
        {"rate_group": [0.20361, 0.00051234, 0.99948766], "p_value": [0.04999, 0.3777, 1e-50]}
    )
    assert rounding.of_places(exact).to_dict("list") == {
        "rate_group": [0.204, 0.000512, 0.999488],
        "p_value": [0.049, 0.38, 0.0001],
    }
    assert rounding.of_pool(exact)["p_value"].tolist() == [0.04, 0.4, 0.0001]


def with_periods(*series):
    """Give the two ordinary locations these events of B by period, and add the table's totals."""
    result = ranking_of()
    shares = len(series[0])
    places = pd.DataFrame(
        {"location": str(place), "period": period, "events_group": count}
        for place, events in enumerate(series)
        for period, count in enumerate(events)
    ).assign(n_group=300 // shares, n_reference=400 // shares, events_reference=120 // shares)
    totals = places.groupby("period", as_index=False)[COUNTS].sum()
    periods = pd.concat([totals, places]).assign(group=results.GROUP, rate_group=0.3)
    trends = dict.fromkeys([*interval("trend"), "trend_p", "trend_q"], 0.5)
    return replace(
        result,
        periods=typed(periods, PERIODS),
        ranking=result.ranking.assign(**trends),
        summary=result.summary.assign(trend=0.5),
    )


@pytest.mark.parametrize(
    ("series", "hidden", "without_trend"),
    [
        ([(45, 45), (50, 49)], set(), set()),
        ([(83, 7), (50, 49)], {"0", "all"}, {"0", "all"}),
        ([(83, 7), (90, 9)], {"0", "1"}, {"0", "1"}),  # the totals mix them
        ([(30, 30, 23, 7), (25, 25, 25, 24)], {"0", "all"}, set()),
        ([(45, 40), (50, 49)], {"0"}, {"0"}),  # five events lie in a period that is not listed
    ],
)
def test_a_series_of_periods_is_shown_or_hidden_whole(series, hidden, without_trend):
    result = with_periods(*series)
    shown, periods = suppress(result), written(result, "periods")
    places = periods["location"].map("{:.0f}".format).replace("nan", "all")
    is_blank = periods[[*COUNTS, "rate_group"]].isna().all(axis="columns")
    trends = {"all": shown.summary["trend"].item(), **shown.ranking.set_index("location")["trend"]}

    assert is_blank.tolist() == places.isin(hidden).tolist()
    assert {place for place, trend in trends.items() if np.isnan(trend)} == without_trend


def reviewed_after(result, before):
    previous = Snapshot("20240101T020000Z", result.run, before)
    now = Snapshot("20240102T020000Z", result.run, result.ranking)
    return review(Alerts(), now, previous.id, previous, [previous])


def test_changes_list_no_hidden_row_and_count_the_shown_ones():
    result = results.ranked(suppress_below=11)
    seen = reviewed_after(result, result.ranking)
    shown = suppress(result, seen.changes, seen.history)

    assert not {*shown.changes["location"], *shown.history["location"]} & set(SMALL)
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
    assert move.filter(like="_before").isna().all()
    assert move[["rank", "score"]].notna().all()
    assert shown.history.query("location == 'place 0'")["run"].tolist() == [seen.record["id"]]


@pytest.mark.parametrize("rules", [{"score_above": 0.2}, {"q_below": 0.01}])
def test_an_alert_does_not_name_a_hidden_location(rules):
    result = results.ranked(suppress_below=11)
    ranking = result.ranking.query("location in ['Évora', 'few events']")
    now = Snapshot("20240102T020000Z", result.run, ranking.reset_index(drop=True))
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
