import math
from dataclasses import replace

import pandas as pd
import pytest

import sddist
from sddist.columns import EXPLAINED, typed
from sddist.output import figures, screen, wording
from sddist.output.findings import findings
from sddist.output.findings.methods import methods
from sddist.output.suppression import suppress
from tests.output import results


def said(result, **summary):
    result = replace(result, summary=result.summary.assign(**summary))
    blocks = screen.summary(suppress(result), result.run)
    return " ".join(block for block in blocks if isinstance(block, str))


def with_gaps(*points, margin=1.0, parts=(), **columns):
    """Set the raw, within-location and adjusted gaps, and the features' parts."""
    result, gap = results.ranked(), pd.Series(points) / 100
    gaps = {"gap": gap, "gap_low": gap - margin / 100, "gap_high": gap + margin / 100}
    ratios = {name.replace("gap", "odds_ratio"): 1 + 4 * value for name, value in gaps.items()}
    overall = result.overall.assign(**gaps | ratios | {"rows": 1000} | columns)
    explained = pd.DataFrame(parts, columns=["feature", "gap"]).assign(group=results.GROUP)
    explained = typed(explained.assign(gap=explained["gap"] / 100), EXPLAINED)
    return replace(result, overall=overall, explained=explained)


def with_ranking(result, **columns):
    return replace(result, ranking=result.ranking.assign(**columns))


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ((9, 7, 5), "'event = 1' is 5.0 percentage points more common for <i>B</i> than for A in"),
        ((9, 7, 5), "in the same location with the same <u>age</u>"),
        ((-9, -7, -5), "5.0 percentage points less common"),
        ((-9, -7, -5), "(95% interval 4.0 to 6.0)"),
        ((-9, -8, -5), "is 9.0 points: location explains 1.0 and the mix of features explains 3.0"),
        ((4, 4, 6), "location explains none and the mix of features masks 2.0."),
        ((14.2, -0.1, -0.1), "The raw gap of 14.2 points disappears, above all through location"),
        ((4, -1, 3), "location explains all of it and"),
        ((4, 1, -3), "The raw gap, 4.0 points, goes the other way"),
        ((0.5, 2, 3), "The raw gap, +0.5 points, could be chance."),
        ((4, 2, -0.5), "not clearly more or less common"),
        ((4, math.nan, math.nan), "more common for <i>B</i> than for A (95% interval 3.0 to 5.0)"),
    ],
)
def test_the_overall_gap(points, expected):
    assert expected in said(with_gaps(*points), typical_odds_ratio=1)


def test_the_largest_parts_are_named_and_set_beside_what_remains():
    parts = [("age", 1), ("stage", -4), ("payer", -0.5), ("size", -0.01), ("sex", 0.2)]
    text = said(with_gaps(-9, -8, -4.7, parts=parts, e_value=1.5, e_value_limit=1.2))
    assert "stage explains 4.0, age masks 1.0 and payer explains 0.5." in text
    assert wording.NOT_JUSTIFIED in text
    assert "E-value is 1.50 (1.20 at" in text
    assert (
        "stage, the strongest measured feature, moves the gap by 4.0 points, and 4.7 remain" in text
    )


def test_rows_that_drop_out_have_a_part_of_their_own():
    result = with_gaps(9, 5, 5, rows=[1934, 1656, 1656], raw_gap=[0.09, 0.08, 0.08])
    assert "location explains 3.0" in said(result)
    assert "Leaving out 278 rows with no one to compare explains 1.0." in said(result)
    steps = screen.summary(suppress(result), result.run)[2]
    uncounted = replace(result, overall=result.overall.assign(rows=pd.NA))
    assert "Leaving out rows with no one to compare explains 1.0." in said(uncounted)
    assert [line["Rows"] for line in steps] == ["1,934", "1,656", "1,656"]


def test_the_excess_has_a_direction_only_when_it_is_clear():
    text = said(with_gaps(5, 5, 5, excess=79.2, excess_low=51, excess_high=107))
    assert "about 79 more cases than expected (51 to 107)" in text
    text = said(with_gaps(5, 5, 0.5, excess=12, excess_low=-30, excess_high=54))
    assert "+12 (-30 to +54) cases against those expected" in text


def test_a_rare_outcome_is_counted_per_100000():
    result = with_gaps(0.04, 0.04, 0.04, margin=0.01, rate_group=0.0009, rate_expected=0.0005)
    assert "is 40 per 100,000 more common" in said(result)
    assert "90 per 100,000 against an expected 50 per 100,000" in said(result)


def test_a_gap_and_an_odds_ratio_that_disagree_are_explained():
    below = {"odds_ratio": 0.9, "odds_ratio_low": 0.8, "odds_ratio_high": 0.95}
    assert wording.OPPOSITE in said(with_gaps(3, 3, 3, **below))
    assert "borderline" in said(with_gaps(3, 3, 3, odds_ratio_low=0.99))
    assert "The gap in points" not in said(with_gaps(3, 3, 3))
    assert "borderline" not in said(with_gaps(3, 3, 3))


def test_locations_are_named_only_when_they_differ():
    result = results.ranked()
    assert "Locations differ by more than chance (p < 0.001)" in said(result)
    # 67% against 98%
    assert "The gap is largest in few without (31.6 points less common for <i>B</i>)" in said(
        result
    )

    alike = with_ranking(result, versus_typical="unclear")
    alike = said(alike, locations_differ=False, heterogeneity_p=1.0)
    assert "no evidence that locations differ (p > 0.99)" in alike
    assert "but none of them is clearly the worst" in alike
    assert "few without" not in alike


def test_only_the_first_in_rank_is_called_the_largest():
    result = results.ranked()
    first, second = result.ranking["location"][:2]
    is_first = result.ranking["location"] == first
    unclear = {"q_value": result.ranking["q_value"].mask(is_first, 0.5)}
    borrowed = {
        "own_share": result.ranking["own_share"].mask(is_first, 0.1),
        "odds_ratio": result.ranking["odds_ratio"].mask(is_first, 0.9),
    }
    for columns in (unclear, borrowed):
        text = said(with_ranking(result, **columns))
        assert (
            f"Of the ranked locations where it is clear, the gap is largest in {second} (" in text
        )
    far_down = result.ranking["q_value"].mask(result.ranking["rank"] <= 3, 0.5)
    assert "none of them is clearly the worst" in said(with_ranking(result, q_value=far_down))
    assert "though ranks are unsure" in said(with_ranking(result, rank_high=20))


def test_places_unlike_the_others_are_named():
    text = said(results.ranked())
    assert "clearly wider (less common) in few without" in text
    assert f"wider (more common) in {results.AWKWARD[0]}" in text


def test_odds_ratios_of_one_grade_name_no_place():
    text = said(with_ranking(results.ranked(rank_by="odds_ratio"), grade=1))
    assert "their order means little" in text
    assert "gap is largest" not in text


def test_a_group_without_any_event_is_named_first():
    cells = {f"P{n}": (400, 110, 200, 0 if n == 3 else 55) for n in range(8)}
    text = said(sddist.rank(results.table(cells), **results.ROLES, **results.QUICK))
    assert "The gap is largest in P3 (" in text


def test_each_group_has_its_own_finding():
    result = results.several()
    found = {each.group: each.places for each in findings(suppress(result), result.run)}
    assert not found[results.GROUP].order_is_noise
    assert found["C"].order_is_noise
    assert found["C"].remarks == [["No location has a clear gap on its own rows."]]
    assert found["D"].lead == "No location is ranked."


def test_one_location_is_not_called_the_largest():
    table = results.table({"1": (400, 120, 300, 200)})
    text = said(sddist.rank(table, **results.ROLES, **results.QUICK))
    assert "Only place 1 is ranked" in text
    assert text.count("is clear in place 1") == 1
    assert "largest" not in text


def test_codes_are_told_with_their_columns_names():
    table = results.table({str(n): (400, 120, 300, 90 + 150 * (n == 7)) for n in range(9)})
    table = table.assign(side=table["side"] == "A")
    text = said(sddist.rank(table, **results.ROLES | {"reference": "True"}, **results.QUICK))
    assert "largest in place 7 (50.0 points more common for side = false)" in text.lower()


def test_without_a_location_nothing_is_said_of_places():
    result = results.one_place()
    blocks = screen.summary(suppress(result), result.run)
    text = f"{blocks} {screen.ledger(suppress(result), result.run)}".lower()
    assert "loan denial is" in text
    assert "where age is high" in text
    assert [line["Compared"] for line in blocks[2]] == ["Raw", "Adjusted"]
    assert not any(word in text for word in ("location", "place", "rank", "event = 1"))


def test_two_data_sets():
    result = results.compared()
    assert "more common for the other data set than for the reference with the same" in said(result)
    assert "works differently in the two data sets, by more" in said(result)
    assert "no evidence that the outcome works differently" in said(results.compared("place 13"))
    assert "the evidence is mixed" in said(with_ranking(result, q_value=1.0))


def with_trend(level, trend, **summary):
    """Set a line through 2015 to 2019 that is known to within a few percent."""
    result = results.over_time()
    ratios = {"odds_ratio": level, "odds_ratio_low": level / 1.05, "odds_ratio_high": level * 1.05}
    line = {"trend": trend, "trend_low": trend / 1.02, "trend_high": trend * 1.02, "trend_p": 0.001}
    periods = result.periods.assign(odds_ratio_low=0.5, odds_ratio_high=4)
    result = replace(result, overall=result.overall.assign(**ratios), periods=periods)
    return said(result, **line | {"trend_misfit_p": 0.5} | summary)


@pytest.mark.parametrize(
    ("level", "trend", "expected"),
    [
        (2, 0.9, "The gap is narrowing: the odds ratio falls by 10.0% a year"),
        (2, 0.9, "(95% interval 8.2% to 11.8%), from about 2.47 in 2015 to 1.62 in 2019."),
        (0.5, 0.9, "The gap is widening: the odds ratio falls"),
        (2, 1.1, "The gap is widening: the odds ratio rises"),
        (0.5, 1.1, "The gap is narrowing: the odds ratio rises"),
        (1.47, 0.74, "The gap has reversed"),
        (1.2, 0.9, "The gap has disappeared"),
        (1.2, 1.11, "The gap has appeared"),
        (1, 1.025, "The gap is shifting"),
    ],
)
def test_the_trends_words_stay_true_when_a_gap_crosses_zero(level, trend, expected):
    assert expected in with_trend(level, trend)


def test_no_slope_is_quoted_where_the_line_misfits():
    text = with_trend(2, 0.9, trend_misfit_p=0.001)
    assert "not along a straight line" in text
    assert "a year" not in text
    assert "no clear change over time" in with_trend(2, 0.99, trend_p=0.3)
    assert "No trend is given" in with_trend(2, math.nan, trend_misfit_p=math.nan)


def test_the_places_that_move_are_named_with_their_own_course():
    text = said(results.over_time())
    assert "The gap is narrowing" in text
    (finding,) = findings(suppress(results.over_time()), results.over_time().run)
    courses = finding.rows.set_index("location")["course"]
    assert courses["0"] == "widening"
    assert set(courses.drop("0")) == {"narrowing", ""}
    assert "Trends differ between locations, and the gap clearly moves in place " in text


def test_the_methods_paragraph_has_this_runs_options_and_figures():
    result = results.with_options(results.over_time(), unit="officer", peers=["region"], seed=7)
    shown = suppress(result)
    text = methods(findings(shown, result.run)[0], shown, result.run)
    adjusted = result.overall.iloc[-1]
    for part in (
        f"sddist {sddist.__version__} with seed 7",
        f"used {result.run['rows']['used']:,} rows",
        "within the same place and year",
        "adjusted for age, taking each as linear",
        "clustering by officer",
        "the group's share and region",
        f"odds ratio is {adjusted['odds_ratio']:.2f} ({adjusted['odds_ratio_low']:.2f} to",
        f"{adjusted['e_value']:.2f}",
        "The gap is narrowing",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("value", "text"),
    [(4e-4, "<0.001"), (0.0499, "0.049"), (0.05, "0.05"), (1, ">0.99"), (math.nan, "hidden")],
)
def test_a_probability_stays_on_its_side_of_the_threshold(value, text):
    assert figures.probability(value) == text
