from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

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
    result = results.with_run(results.ranked(), warnings=["Mind the gap."])
    text = text_of(result)
    parts = [
        f"is {100 * result.summary['adjusted_gap'].item():.1f} percentage points more common",
        "Warning: Mind the gap.",
        "The ranking",
        "A group has fewer than 30 rows 1 few rows",
        "Left out: missing outcome44",
        "It is no proof of unequal treatment.",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "synthetic" not in text


def test_users_text_makes_no_tags():
    content = results.second_night(results.ranked())["report.html"]
    page = Page(content)

    assert not {"b", "i", "u", "img"} & set(page.tags)
    assert (page.tags.count("script"), page.tags.count("a")) == (3, 1)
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
    assert "Data: stops.csv." in named("s3://private/stops.csv")


def test_a_nightly_run_has_changes_and_history():
    content = results.second_night(results.ranked())["report.html"]
    text, ranking = Page(content).text, results.ranked().ranking

    assert f"{ranking['location'][0]} {results.GROUP} Risen beyond the uncertainty 22 1" in text
    assert f"{ranking['location'][1]} {results.GROUP} Newly ranked \N{EN DASH} 2" in text
    assert "Alert: <b>Rose</b>." in text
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


def test_nothing_ranked_is_said_plainly():
    assert "No location is ranked, so nothing" in text_of(results.ranked(min_rows=999))
    assert "could not be compared" in text_of(results.compared("few rows"))
    assert "No location is ranked for D," in text_of(results.several())


def test_a_very_large_result_keeps_its_best_rows_and_stays_under_10_mb():
    result, size = results.ranked(), 3 * data.MOST_ROWS
    ranking = result.ranking.iloc[np.repeat([0, -1], size // 2)].reset_index(drop=True)
    names = pd.Series([f"Inventory tract {number:011}" for number in range(size)])
    ranking = ranking.assign(location=names, rank=ranking["rank"] + ranking.index)
    drivers = pd.DataFrame(
        {"location": names[: size // 2].repeat(8), "group": results.GROUP, "share": 1 / 8}
    ).assign(feature="age", term="age", direction=-1)

    content = render(replace(result, ranking=ranking, drivers=drivers))["report.html"]
    (group,) = results.embedded(content)["groups"]
    assert len(content) < 10_000_000
    assert group["locations"] == size
    assert group["columns"]["rank"] == [*range(1, data.MOST_ROWS + 1), *[None] * data.MOST_ROWS]
