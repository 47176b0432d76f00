import math
from dataclasses import replace

import pytest

from sddist.output import wording
from sddist.output.suppression import suppress
from tests.output import results


def said(result, **summary):
    result = replace(result, summary=result.summary.assign(**summary))
    return " ".join(wording.findings(suppress(result), result.run)[0].sentences)


@pytest.mark.parametrize(
    ("gap", "low", "high", "expected"),
    [
        (0.05, 0.02, 0.08, "5.0 percentage points more common for <i>B</i> than for A"),
        (-0.05, -0.08, -0.02, "5.0 percentage points less common"),
        (-0.05, -0.08, -0.02, "(95% interval 2.0 to 8.0)"),
        (0.05, -0.01, 0.11, "not clearly more or less common"),
        (math.nan, math.nan, math.nan, "The overall gap is hidden"),
    ],
)
def test_the_overall_gap(gap, low, high, expected):
    gaps = {"adjusted_gap": gap, "adjusted_gap_low": low, "adjusted_gap_high": high}
    assert expected in said(results.ranked(), **gaps)


def test_locations_are_named_only_when_they_differ():
    result = results.ranked()
    best = repr(result.ranking["location"].iloc[0])
    assert "differ from one another by more than noise (p < 0.001)" in said(result)
    assert f"They include {best}" in said(result)

    alike = said(result, locations_differ=False, heterogeneity_p=0.4)
    assert "these locations don't differ by more than noise (p = 0.400)" in alike
    assert best not in alike


def test_each_group_has_its_own_finding():
    result = results.several()
    found = {each.group: each for each in wording.findings(suppress(result), result.run)}
    assert not found[results.GROUP].order_is_noise
    assert found["C"].order_is_noise
    assert "in none of the 24 ranked locations" in found["C"].sentences[-1]
    assert found["D"].sentences == [
        "No location is ranked, so nothing can be said about a disparity."
    ]


def test_two_data_sets():
    assert "works differently in the two data sets" in said(results.compared())
    assert "don't differ by more than noise" in said(
        results.compared("place 13"), adjusted_gap_low=-1
    )
    assert "the evidence is mixed" in said(results.compared(), discoveries=0)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0004, "<0.001"), (0.0499, "0.049"), (0.05, "0.050"), (math.nan, "hidden")],
)
def test_a_probability_stays_on_its_side_of_the_threshold(value, text):
    assert wording.probability(value) == text


def test_only_the_demo_is_called_synthetic():
    assert wording.is_synthetic({"input": {"names": [wording.DEMO_INPUT]}})
    assert not wording.is_synthetic({"input": {"names": ["synthetic opioid deaths.csv"]}})
