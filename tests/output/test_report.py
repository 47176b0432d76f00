import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.output import wording
from sddist.output.files import render
from sddist.output.report import data
from tests.output import results


class Page(HTMLParser):
    """A page's tags, and the text that is read without its scripts."""

    def __init__(self, content):
        super().__init__()
        self.tags, self.parts = [], []
        self.feed(content.decode())
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        if not self.cdata_elem:
            self.parts.append(data)


def text_of(result):
    return Page(render(result)["report.html"]).text


def test_it_gives_the_finding_first_and_then_what_was_left_out_and_the_limits():
    later = {"code": "of_a_later_release", "fields": {}}
    result = results.with_run(results.ranked(), warnings=["Mind the gap."], notices=[later])
    text = text_of(result)
    parts = [
        f"is {100 * result.overall['gap'].iloc[-1]:.1f} percentage points more common",
        "The gap is largest in",
        "Warning: Mind the gap.",
        "The ranking",
        "Left out: 44 (missing outcome)",
        "A group has fewer than 30 rows: 1 location. few rows",
        "It is no proof of unequal treatment.",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "synthetic" not in text


def test_users_text_makes_no_tags():
    content = results.second_night(results.mapped(results.ranked()))["report.html"]
    page = Page(content)

    assert not {"b", "i", "u", "img"} & set(page.tags)
    assert page.tags.count("script") == 3
    assert results.AWKWARD[0] in page.text
    assert set(results.AWKWARD) <= set(
        results.embedded(content)["groups"][0]["columns"]["location"]
    )


def test_the_demo_is_marked_and_paths_stay_private():
    def named(name):
        return text_of(
            results.with_run(results.ranked(), input={"names": [name], "fingerprint": ""})
        )

    assert wording.SYNTHETIC in named(wording.DEMO_INPUT)
    assert wording.SYNTHETIC not in named("synthetic opioid deaths.csv")
    assert "Data: stops.csv." in named("s3://private/stops.csv")


def test_a_nightly_run_has_changes_and_history():
    content = results.second_night(results.ranked())["report.html"]
    text, ranking = Page(content).text, results.ranked().ranking

    score = ranking["sdd_calibrated"][0]
    assert f"{ranking['location'][0]} {results.GROUP} Clearly risen 0.02 → {score:.2f}" in text
    assert f"{ranking['location'][1]} {results.GROUP} Newly ranked none →" in text
    assert "1 clearly risen, 1 newly ranked, 20 with no clear change." in text
    assert f"Alert: Rose beyond the uncertainty: {ranking['location'][0]} (<i>B</i>)." in text
    assert "Against the run of 1 Jan 2024, 02:00 UTC" in text
    assert "20240101" not in text
    first, second = results.embedded(content)["groups"][0]["columns"]["past_scores"][:2]
    assert first == pytest.approx([0.02, ranking["sdd_calibrated"][0]], abs=1e-4)
    assert second[0] is None


def test_compare_shows_the_differential_features():
    result = results.compared(bootstrap=4)
    text = text_of(result)
    for term in result.differences.itertuples():
        assert f"{term.term} {term.reference_weight:+.4f} {term.weight:+.4f}" in text
    assert "from 4 resamples" in text
    assert "The ranking" not in text


def test_the_overall_answer_stands_where_nothing_is_ranked():
    text = text_of(results.ranked(min_rows=999))
    assert "percentage points more common for <i>B</i> than for A" in text
    assert "No location is ranked." in text


def test_the_limits_say_what_was_assumed():
    losses = {"none": 0.61234, "linear": 0.5, "flexible": 0.45678}
    result = results.with_run(results.ranked(), adjustment={"held_out_loss": losses})
    text = text_of(result)
    assert "No features0.6123 Straight lines0.5000 Any shape (used here)0.4568" in text
    assert "Rows are taken to be independent" in text

    text = text_of(results.with_options(result, adjust="linear", unit="officer"))
    assert "If risk is curved" in text
    assert "clustering by officer" in text
    assert "how well each adjustment" not in text_of(sddist.load(results.STORED))


def test_the_ladder_runs_from_the_raw_gap_through_each_feature_to_the_adjusted_one():
    result = results.over_time()
    text, (raw, within, adjusted) = text_of(result), 100 * result.overall["gap"]
    parts = ["Raw", f"{raw:+.1f} (", "location with period", "Same location", f"{within:+.1f} ("]
    parts += ["age", f"{100 * result.explained['gap'].item():+.1f} (", f"{adjusted:+.1f} ("]
    assert re.search(".*".join(map(re.escape, parts)), text.partition("Compared")[2])


def test_without_a_location_the_page_says_nothing_of_places():
    text = text_of(results.one_place())
    assert "Does loan denial differ by side?" in text
    assert "Whom does it touch?" in text
    assert not re.findall(r"(?i)location|place|rank|event = 1", text)


def test_locations_that_share_a_name_are_told_apart():
    result = results.ranked()
    text = text_of(replace(result, ranking=result.ranking.assign(location_name="Washington")))
    assert "Washington (few without): 'event = 1' is 31.6 points less common" in text


def test_a_location_with_several_shapes_is_named():
    result = results.ranked()
    shapes = results.shapes_of(results.squares(["Évora", "Évora"]), result.ranking["location"])
    assert "were found for 1 location: Évora." in text_of(replace(result, shapes=shapes))


def test_a_very_large_result_with_a_detailed_map_stays_under_12_mb():
    result, size = results.ranked(), 2 * data.MOST_ROWS + 200
    random = np.random.default_rng(0)
    ranking = result.ranking.iloc[np.repeat([0, -1], size // 2)].reset_index(drop=True)
    names = pd.Series([f"{number:011}" for number in range(size)])
    ranking = ranking.assign(location=names, location_name="Census tract " + names)
    ranking["rank"] += ranking.index
    each = {"location": names[: size // 2].repeat(8), "group": results.GROUP, "feature": "age"}
    drivers = pd.DataFrame(each).assign(share=1 / 8, term="age", direction=-1)
    curves = pd.DataFrame(each).assign(level=None, value=np.tile(np.arange(8.0), size // 2))
    curves[["rate_group", "rate_reference"]] = random.random((len(curves), 2))
    counties = results.squares(names[:3200])
    turn = np.linspace(0, 2 * np.pi, 100)
    for county in counties["features"]:
        rings = county["geometry"]["coordinates"]
        ragged = np.column_stack([np.cos(turn), np.sin(turn)]) * random.uniform(0.4, 0.5, (100, 1))
        rings[0] = (ragged + rings[0][0]).round(4).tolist()
    shapes = results.shapes_of(counties, names.tolist())

    large = replace(result, ranking=ranking, drivers=drivers, curves=curves, shapes=shapes)
    content = render(large)["report.html"]
    (group,) = results.embedded(content)["groups"]
    assert len(content) < 12_000_000
    assert group["locations"] == size
    assert group["columns"]["rank"] == [*range(1, data.MOST_ROWS + 1)]
    assert len(group["columns"]["location"]) == 2 * data.MOST_ROWS
    assert sum(value is not None for value in group["map"]["values"]) == 3200
