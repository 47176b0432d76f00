import math
from dataclasses import replace

import pandas as pd
import pytest

import sddist
from sddist.columns import CURVES, typed
from sddist.output import figures, screen, wording
from sddist.output.findings import findings
from sddist.output.suppression import suppress
from tests.output import results


def said(result, **summary):
    result = replace(result, summary=result.summary.assign(**summary))
    blocks = screen.opening(findings(suppress(result), result.run)[0])
    return " ".join(block for block in blocks if isinstance(block, str))


def with_gaps(*points, margin=1.0, odds_ratio=None):
    """Set the raw, within-location and adjusted gaps."""
    result, gap = results.ranked(), pd.Series(points) / 100
    overall = result.overall.assign(
        gap=gap, gap_low=gap - margin / 100, gap_high=gap + margin / 100
    )
    return replace(result, overall=overall.assign(odds_ratio=odds_ratio or 1 + 4 * gap))


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ((9, 7, 5), "'event = 1' is 5.0 percentage points more common for <i>B</i> than for A in"),
        ((-9, -7, -5), "5.0 percentage points less common"),
        ((-9, -7, -5), "(95% interval 4.0 to 6.0)"),
        (
            (-9, -8, -5),
            "The raw gap is 9.0 points: location explains 1.0 and case mix explains 3.0.",
        ),
        ((4, 4, 6), "location explains none and case mix masks 2.0."),
        ((4, 1, -3), "The raw gap, 4.0 points, goes the other way"),
        ((0.5, 2, 3), "The raw gap, +0.5 points, is within noise."),
        ((4, 2, -0.5), "not clearly more or less common"),
        ((4, math.nan, math.nan), "more common for <i>B</i> than for A (95% interval 3.0 to 5.0)"),
    ],
)
def test_the_overall_gap(points, expected):
    assert expected in said(with_gaps(*points))


def test_a_rare_outcomes_gap_keeps_its_digits():
    assert "is 0.040 percentage points more" in said(with_gaps(0.04, 0.04, 0.04, margin=0.01))


def test_a_gap_and_an_odds_ratio_that_disagree_are_explained():
    assert wording.OPPOSITE in said(with_gaps(3, 3, 3, odds_ratio=0.9))
    assert wording.OPPOSITE not in said(with_gaps(3, 3, 3, odds_ratio=0.999))
    assert wording.OPPOSITE not in said(with_gaps(3, 3, 3))


def test_a_result_without_overall_figures_says_what_its_gap_rests_on():
    old = sddist.load(results.STORED)
    assert f"{100 * abs(old.summary['adjusted_gap'].item()):.1f} percentage points" in said(old)
    assert "The smallest locations are not counted" in said(old)


def test_locations_are_named_only_when_they_differ():
    result = results.ranked()
    best = "few without"  # 67% against 98%
    assert "differ from one another by more than noise (p < 0.001)" in said(result)
    assert f"The gap is largest in {best} (less common for <i>B</i>)" in said(result)

    alike = said(result, locations_differ=False, heterogeneity_p=1.0)
    assert "don't differ by more than noise (p > 0.99)" in alike
    assert best not in alike


def test_odds_ratios_of_one_grade_name_no_place():
    result = results.ranked(rank_by="odds_ratio")
    text = said(replace(result, ranking=result.ranking.assign(grade=1)))
    assert "share one grade" in text
    assert "largest" not in text


@pytest.mark.parametrize(
    ("places", "gaps", "expected"),
    [
        (
            {"value": [40, 60, 80]},
            [0, -0.1, -0.2],
            "less common for <i>B</i>, above all where age is high",
        ),
        ({"value": [40, 60, 80]}, [0.2, 0, -0.15], "where age is low, and less where it is high"),
        (
            {"level": ["a", "b", "c"]},
            [0, 0.2, -0.01],
            "more common for <i>B</i> where age is b",
        ),
    ],
)
def test_a_slope_is_told_by_whom_it_touches(places, gaps, expected):
    result = results.ranked()
    curves = pd.DataFrame({**places, "rate_group": [0.5 + gap for gap in gaps]})
    curves = curves.assign(location=result.ranking["location"][0], group=results.GROUP)
    curves = typed(curves.assign(feature="age", rate_reference=0.5), CURVES)
    ranking = result.ranking.assign(top_driver="age")
    assert expected in said(replace(result, ranking=ranking, curves=curves))


def test_each_group_has_its_own_finding():
    result = results.several()
    found = {each.group: each.places for each in findings(suppress(result), result.run)}
    assert not found[results.GROUP].order_is_noise
    assert found["C"].order_is_noise
    assert found["C"].remarks[0].startswith("No single location has enough evidence")
    assert found["D"].lead == "No location has enough rows to be ranked."


def test_one_location_is_not_counted_as_if_it_were_many():
    table = results.table({"only": (400, 120, 300, 91)})
    text = said(sddist.rank(table, **results.ROLES, **results.QUICK))
    assert "Only one location is ranked" in text
    assert "of the 1" not in text


def test_codes_are_told_with_their_columns_names():
    table = results.table({str(n): (400, 120, 300, 90 + 150 * (n == 7)) for n in range(9)})
    table = table.assign(side=table["side"] == "A")
    text = said(sddist.rank(table, **results.ROLES | {"reference": "True"}, **results.QUICK))
    assert "largest in place 7 (more common for side = false)" in text.lower()


def test_two_data_sets():
    result = results.compared()
    assert "more common for the other data set than for the reference with the same" in said(result)
    assert "works differently in the two data sets" in said(result)
    assert "don't differ by more than noise" in said(results.compared("place 13"))
    assert "the evidence is mixed" in said(
        replace(result, ranking=result.ranking.assign(q_value=1))
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [(4e-4, "<0.001"), (0.0499, "0.049"), (0.05, "0.050"), (1, ">0.99"), (math.nan, "hidden")],
)
def test_a_probability_stays_on_its_side_of_the_threshold(value, text):
    assert figures.probability(value) == text


def test_only_the_demo_is_called_synthetic():
    assert wording.is_synthetic({"input": {"names": [wording.DEMO_INPUT]}})
    assert not wording.is_synthetic({"input": {"names": ["synthetic opioid deaths.csv"]}})
