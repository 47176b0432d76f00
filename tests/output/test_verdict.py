import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from sddist.columns import CURVES, LEVEL, RANKING, typed
from sddist.output import screen
from sddist.output.findings import findings
from sddist.output.findings.verdict import judged
from sddist.output.suppression import suppress
from tests.output import results

CLEARLY_MORE = {
    **{"location": "x", "evidence": 0.001, "odds_ratio_p": 0.001, "top_driver": LEVEL},
    **{"odds_ratio": 1.8, "odds_ratio_shrunk": 1.6, "versus_typical": "unclear"},
    **{"n_group": 888, "n_reference": 3167, "events_group": 9, "events_reference": 15},
    **{"adjusted_gap": 0.1, "adjusted_gap_low": 0.05, "adjusted_gap_high": 0.15},
}
NO_AVERAGE = {"odds_ratio_p": 0.5, "adjusted_gap_low": -0.05}


@cache
def subject():
    result = results.over_time()
    return findings(suppress(result), result.run)[0].subject


def verdict_of(typical=1.0, curve=None, **figures):
    row = {"hidden": False, "own_share": 1.0} | CLEARLY_MORE | figures
    rows = typed(pd.DataFrame([row]), RANKING | {"hidden": bool, "evidence": float})
    points = pd.DataFrame(curve).assign(location="x", feature="age", rate_reference=0.5)
    return judged(rows, typed(points, CURVES), typical, subject(), 0.05).iloc[0]


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ({}, "more common"),
        ({"evidence": 0.2}, "not clear"),
        ({"evidence": np.nan}, "not compared"),
        ({"evidence": np.nan, "hidden": True}, "hidden"),
        (NO_AVERAGE, "mixed"),
        ({"odds_ratio_shrunk": 0.9}, "more common"),
        (NO_AVERAGE | {"events_group": 0, "odds_ratio": np.nan}, "less common"),
        ({"odds_ratio": 0.9}, "mixed"),
        ({"adjusted_gap": np.nan, "adjusted_gap_low": np.nan}, "more common"),
    ],
)
def test_a_direction_needs_clear_evidence_and_own_figures_that_agree(figures, expected):
    assert verdict_of(**figures)["verdict"] == expected


@pytest.mark.parametrize(
    ("typical", "figures", "expected"),
    [
        (1.0, {"versus_typical": "higher"}, "wider"),
        (1.3, {"versus_typical": "higher"}, "wider"),
        (3.0, {"versus_typical": "lower"}, "narrower"),
        (0.5, {"versus_typical": "higher"}, "reversed"),
        (3.0, {"versus_typical": "lower", "evidence": 0.5}, "narrower"),
        (0.8, {"versus_typical": "higher", "evidence": 0.5, "odds_ratio": 7.5}, "different"),
        (1.0, {"versus_typical": "higher", "evidence": 0.5}, ""),
        (3.0, {}, ""),
    ],
)
def test_against_the_typical_place_it_is_the_size_that_is_told(typical, figures, expected):
    assert verdict_of(typical, **figures)["unlike"] == expected


@pytest.mark.parametrize(
    ("figures", "places", "rates", "expected"),
    [
        (
            {},
            {"value": [40, 60, 80]},
            [0.5, 0.6, 0.7],
            "more common for B on the whole, and most of all where age is high",
        ),
        (
            NO_AVERAGE,
            {"value": [40, 60, 80]},
            [0.7, 0.5, 0.35],
            "more common for B where age is low, and less common where it is high",
        ),
        (NO_AVERAGE, {"level": [*"abc"]}, [0.5, 0.2, 0.51], "less common for B where age is b"),
        ({}, {"level": [*"abc"]}, [0.5, 0.2, 0.51], "more common for B"),
        (
            {"evidence": 0.3},
            {"value": [40, 60, 80]},
            [0.5, 0.6, 0.7],
            "not clearly different for B and A",
        ),
    ],
)
def test_a_slope_is_told_by_whom_it_touches(figures, places, rates, expected):
    curve = places | {"rate_group": rates}
    assert verdict_of(curve=curve, top_driver="age", **figures)["phrase"] == expected


def test_a_borrowed_estimate_is_marked_and_one_wholly_borrowed_is_not_shown():
    assert not verdict_of()["borrowed_text"]
    assert "mostly on similar locations" in verdict_of(own_share=0.3)["borrowed_text"]
    for mute in ({"events_group": 0, "events_reference": 0}, {"own_share": 0.001}):
        row = verdict_of(**mute)
        assert np.isnan(row["odds_ratio_shrunk"]) and not row["estimated"]


def varied_result(seed):
    """A third have no disparity. The rest mix shared, own and age-bound gaps of either sign."""
    random, places = np.random.default_rng(seed), 25
    gaps, by_age = random.normal(0, 0.8, (2, places)) * (random.random((2, places)) < 0.4)
    planted = {"gaps": gaps, "by_age": by_age, "shared": random.choice([0, -0.7, 0.7])}
    if seed % 3 == 0:
        planted = {"gaps": np.zeros(places)}
    rows = results.people(seed, **planted, intercept=random.choice([-3, -1, 1]))
    options = [{}, {"rank_by": "odds_ratio"}, {"suppress_below": 11}, {"rank_by": "adjusted_gap"}]
    return results.of_people(rows, **options[seed % 4])


@pytest.mark.parametrize("seed", range(8))
def test_no_place_has_two_directions_and_an_unclear_one_has_none(seed):
    result = varied_result(seed)
    shown = suppress(result)
    figures = shown.ranking.set_index("location")
    test = "odds_ratio_q" if result.run["options"]["rank_by"] == "odds_ratio" else "q_value"
    rows = findings(shown, result.run)[0].rows.to_dict("records")
    blocks = screen.summary(shown, result.run)
    sentences = " ".join(block for block in blocks if isinstance(block, str))
    lines = {
        line.get("Location"): line for block in blocks if type(block) is list for line in block
    }
    assert len(rows) == 25

    for row in rows:
        own, name = figures.loc[row["location"]], row["title"]
        said = [row["verdict"], row["verdict_sentence"]]
        said += [
            lines.get(row["location"], {}).get("Verdict", ""),
            *re.findall(rf"{name} \(.*?\)", sentences),
        ]
        ways = set(re.findall(r"(more|less) common", " ".join(said)))
        if not own[test] < 0.05:
            assert not ways
            assert row["unlike"] in ("", "narrower", "different")
        elif row["verdict"] == "mixed":
            assert all(" where " in text for text in said if " common" in text)
        else:
            signed = [own["odds_ratio"] - 1, own["adjusted_gap"]]
            assert {"more" if value > 0 else "less" for value in signed if value == value} == ways
            assert len(ways) == 1
    if seed % 3:
        assert any(row["clear"] for row in rows)
    if re.search(r"By the [\w ]+, the gap is largest in", sentences):
        assert f"largest in {rows[0]['title']} (" in sentences
