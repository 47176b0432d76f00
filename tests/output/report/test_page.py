import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output import wording
from sddist.output.report import places
from sddist.spec.sections import Alerts
from tests.output import results
from tests.output.report import pages
from tests.output.report.pages import page_of
from tests.released.cases import FOLDER

GAP, RATIO = "Gap in percentage points, best estimate", "Odds ratio, best estimate"
NOT_WORDS = re.compile(r"\b(nan|NaN|inf|<NA>)\b")


def text_of(result):
    return page_of(result).text


def test_it_gives_the_finding_first_and_then_the_limits_and_what_was_left_out():
    later = {"code": "of_a_later_release", "fields": {}}
    result = results.with_run(results.ranked(), warnings=["Mind the gap."], notices=[later])
    text = text_of(result)
    parts = [
        f"is {100 * result.overall['gap'].iloc[-1]:.1f} percentage points more common",
        "the gap is largest in",
        "Warning: Mind the gap.",
        "The ranking",
        "It is no proof of unequal treatment.",
        "Left out: 44 (missing outcome)",
        "A group has fewer than 30 rows: 1 location. few rows",
    ]
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)
    assert "synthetic" not in text


def test_users_text_makes_no_tags_and_no_formulas():
    page = pages.Page(
        results.second_night(results.mapped(results.ranked()))["report.html"].decode()
    )
    assert not {"b", "i", "u", "img"} & set(page.tags)
    assert page.tags.count("script") == 2
    assert results.AWKWARD[0] in page.text
    assert set(results.AWKWARD) - set(page.listed().index) == {"=1+1"}
    assert page.listed().loc["'=1+1", "Name"] == "'=1+1"
    assert "'=1+1" in page.download("ranked")["Location"].tolist()


def test_the_demo_is_marked_and_paths_stay_private():
    def named(name):
        return text_of(
            results.with_run(results.ranked(), input={"names": [name], "fingerprint": ""})
        )

    assert wording.SYNTHETIC in named(wording.DEMO_INPUT)
    assert wording.SYNTHETIC not in named("synthetic opioid deaths.csv")
    assert "Data: stops.csv." in named("s3://private/stops.csv")


def test_the_downloads_hold_the_results_figures():
    result = results.over_time()
    page, ranking = page_of(result), result.ranking.set_index("location")
    listed = page.listed().loc[ranking.index]
    for end, title in (("", ""), ("_low", ": 95% low"), ("_high", ": 95% high")):
        gaps, ratios = (ranking[name + end] for name in ("gap_shrunk", "odds_ratio_shrunk"))
        np.testing.assert_allclose(listed[GAP + title], 100 * gaps, atol=0.051)
        np.testing.assert_allclose(listed[RATIO + title], ratios, atol=0.0051)
    assert listed["Events for B"].tolist() == ranking["events_group"].tolist()

    steps = page.download("ladder").query("Kind == 'step'")["Gap in percentage points"]
    np.testing.assert_allclose(steps, 100 * result.overall["gap"], atol=0.051)
    series = result.periods[result.periods["location"].isna()].sort_values("period")
    np.testing.assert_allclose(
        page.download("periods")["Odds ratio"], series["odds_ratio"], atol=0.0051
    )


def test_every_table_can_be_downloaded_and_every_chart_too():
    for page in (pages.nights()[0], pages.annual(), page_of(results.mapped(results.over_time()))):
        figures = re.findall(r"<figure[ >](?!</figure).*?</figure>", page.html, re.DOTALL)
        assert sum("<table" in figure for figure in figures) == page.tags.count("table") > 3
        for figure in figures:
            assert "<table" not in figure or "data-csv" in figure
            is_chart = re.search('class="(plot|forest|map-frame)"', figure)
            assert not is_chart or 'data-action="image"' in figure


def test_the_downloads_obey_suppression():
    listed = page_of(results.ranked(suppress_below=11)).listed()
    hidden = listed.loc[results.SMALL]
    assert (hidden["Verdict"] == "Hidden").all()
    assert hidden.filter(regex="estimate|Rate|Rank|score").isna().all(axis=None)
    counts = listed.filter(regex="^(Events|Rows) (for|of)").apply(pd.to_numeric, errors="coerce")
    assert counts.shape[1] == 4
    assert not counts.isin(range(1, 11)).any(axis=None)


def test_a_borrowed_figure_is_marked_everywhere_and_a_wholly_borrowed_one_is_not_shown():
    result = results.mapped(pages.sparse())
    page, shares = page_of(result), result.ranking.set_index("location")["own_share"]
    shares = shares.drop("20")
    assert (shares < 0.5).any()
    for location, share in shares.items():
        sheet, is_borrowed = page.sheet(location), share < 0.5
        if sheet[RATIO]:
            assert sheet[GAP].endswith("†") == sheet[RATIO].endswith("†") == is_borrowed
            assert ("borrowed" in page.painted()[location]) == is_borrowed
            assert (page.listed().loc[location, "Mostly borrowed"] == "yes") == is_borrowed

    assert not page.sheet("20")[RATIO] and not page.sheet("20")[GAP]
    assert page.listed().loc["20"].filter(regex="ratio|estimate|score").isna().all()
    assert page.painted()["20"] == {"unknown"}


def test_a_place_with_enough_of_its_own_is_not_marked():
    page = page_of(results.mapped(results.ranked()))
    assert re.fullmatch(r"[\d.]+", page.sheet("Évora")[RATIO])
    assert "borrowed" not in page.painted()["Évora"]


def test_periods_without_events_are_marked_and_have_no_ratio():
    page = page_of(pages.sparse())
    marks = page.marks(page.sheet("0")["series"])
    years, ratios = marks["dots line own"]
    assert [ratio is None for ratio in ratios] == [False, True, True, True, False]
    for year, whose in enumerate(["B", "A", "either"], start=1):
        assert marks[f"No events for {whose}"][0] == [years[year]]
    # The chart's level is the figure beside it.
    assert any(name.startswith(f"All periods: {page.sheet('0')[RATIO]} (") for name in marks)


def test_each_sheet_says_whether_its_gap_is_changing():
    page = page_of(results.over_time())
    assert "widening" in page.sheet("0")["course"]
    assert "narrowing" in page.sheet("1")["course"]
    assert all(page.sheet(str(place))["course"] for place in range(9))
    steady = page_of(pages.sparse()).sheet("5")
    assert "no clear change" in steady["course"]
    assert not steady.get("Change in the odds ratio a year")


def test_the_map_numbers_the_named_places_and_says_which_has_no_shape():
    result = results.ranked()
    first, second = result.ranking["location"][:2]
    shapes = results.shapes_of(
        results.squares([second, "Évora", "Évora"]), result.ranking["location"]
    )
    page = page_of(replace(result, shapes=shapes))
    assert f"Number 1, {first}, has no shape on this map. Number 2 is {second}." in page.text
    assert page.views[0]["map"]["badges"] == [[0, "2"]]
    assert "were found for 1 location: Évora." in page.text


def test_the_maps_shades_are_those_of_its_key():
    result = results.mapped(results.ranked())
    page = page_of(result)
    steps = re.search(r"Clearly more common for <i>B</i>: under (\S+) .*? over (\S+)", page.text)
    for row in result.ranking.query("q_value < 0.05 and odds_ratio > 1").itertuples():
        depth = 1 + sum(row.odds_ratio_shrunk >= float(step) for step in steps.groups())
        assert {"clear", f"more-{depth}"} <= page.painted()[row.location]
    for location in result.ranking.query("q_value >= 0.05")["location"]:
        assert page.painted()[location] & {"level", "more-0", "less-0"}


def test_locations_that_share_a_name_are_told_apart():
    result = results.ranked()
    page = page_of(replace(result, ranking=result.ranking.assign(location_name="Washington")))
    assert "Washington (few without):" in page.text
    assert page.sheet("Évora")["described"] == "Place: Évora"


def test_places_whose_records_stand_apart_are_listed_with_the_evidence():
    result = sddist.rank(results.table(), **results.ROLES | results.QUICK | {"accept": []})
    odd = result.ranking.query("status == 'odd_records'")
    table = page_of(result).download("set-aside")
    assert len(odd) and table["Location"].tolist() == odd["location"].tolist()
    assert table["The evidence"].tolist() == odd["note"].tolist()


def test_the_checks_are_one_forest_that_starts_from_the_finding():
    result = results.over_time()
    gaps = page_of(result).download("checks")["Gap in percentage points"]
    expected = 100 * np.array([result.overall["gap"].iloc[-1], *result.robustness["gap"]])
    assert len(gaps) > 1
    np.testing.assert_allclose(gaps, expected, atol=0.051)


def test_only_subgroups_that_clearly_differ_are_drawn():
    result = results.one_place()
    by_age = result.subgroups.assign(differs_q=0.049)
    by_height = result.subgroups.assign(feature="height", differs_p=0.03, differs_q=0.051)
    page = page_of(replace(result, subgroups=pd.concat([by_age, by_height], ignore_index=True)))
    assert page.download("levels")["Feature"].unique().tolist() == ["age"]
    assert page.download("levels")["Level"].str.lstrip("'").tolist() == by_age["level"].tolist()
    assert 'id="subgroups"' not in page_of(replace(result, subgroups=by_height)).html


def test_an_amount_is_never_told_in_the_words_of_events():
    rows = pages.stops().assign(year=2020 + pages.stops().index % 4)
    options = {"outcome": None, "amount": "held", "name": ["held=the hold (minutes)"]}
    result = results.mapped(results.of_people(rows, **options, period="year"))
    page = page_of(result)
    everything = " ".join([page.text, str(page.views), str(page.pool)])
    everything = re.sub("odds_ratio_shrunk", "", everything)  # a column's name in the address
    assert not re.findall(r"(?i)\b(?:odds|common|points)\b", everything)
    ratio = result.ranking.query("location == '0' and group == 'B'")["mean_ratio_shrunk"].item()
    assert page.sheet("0")["Ratio of means, best estimate"] == f"{ratio:.3f}"
    assert page.sheet("0")["series"] and "clear" in page.painted()["0"]


def test_columns_have_their_readers_names_in_the_title_the_sentences_and_the_charts():
    names = ["age=years lived", "side=the side taken", "place=ward", "year=season"]
    page = page_of(results.with_options(results.over_time(), name=names))
    assert "differ most by the side taken?" in page.text
    assert "in the same ward and season with the same years lived" in page.text
    assert "years lived" in page.download("ladder")["Compared"].tolist()
    assert page.pool[page.sheet("0")["series"][0]][0] == "season"
    assert not re.search(r"\bage\b", page.text)


def test_a_nights_changes_open_with_the_rows_and_the_gap_and_say_why_a_place_moved():
    page, seen = pages.nights()
    opening = page.text.partition("Changes since the previous run")[2].rpartition(
        "The previous run"
    )[0]
    assert "rows" in opening and "gap" in opening
    moves, changes = (
        page.download("moves").set_index("Location"),
        seen.changes.set_index("location"),
    )
    assert changes["change"][list("0123")].tolist() == ["risen", "fallen", "gone", "new"]
    assert moves["Reason"][["2", "3"]].str.contains("few rows").all()
    for night, when in (("_before", "before"), ("", "now")):
        gaps = 100 * changes.loc[moves.index, f"gap_shrunk{night}"]
        np.testing.assert_allclose(moves[f"{GAP}: {when}"], gaps, atol=0.051)
        assert gaps.notna().all()
    assert "20240103" not in page.text


def test_a_job_without_places_tells_its_own_change():
    result = results.one_place()
    before, now = (Snapshot(f"2024010{day}T020000Z", result.run, result.ranking) for day in (1, 2))
    seen = review(Alerts(q_below=0.05), now, before.id, before, [before])
    page = page_of(results.with_run(result, nightly=seen.record), seen.changes, seen.history)
    assert "Alert:" in page.text and "with no clear change" in page.text
    assert '<figure id="history"' in page.html
    assert not re.findall(r"(?i)location|place|rank", page.text)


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
    result = results.ranked()
    result = results.with_run(
        result, adjustment=result.run["adjustment"] | {"held_out_loss": losses}
    )
    text = text_of(result)
    assert "No features 0.6123 Straight lines 0.5000 Any shape (used here) 0.4568" in text
    assert "Rows are taken to be independent" in text

    text = text_of(results.with_options(result, adjust="linear", unit="officer"))
    assert "If its effect is curved" in text
    assert "Rows are taken to be independent" not in text


def test_without_a_location_the_page_says_nothing_of_places():
    text = text_of(results.one_place())
    assert "Does loan denial differ by side?" in text
    assert not re.findall(r"(?i)location|place|rank|event = 1", text)


@pytest.mark.parametrize(
    "stored", sorted(FOLDER.glob("*/*/run.json")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_every_result_of_an_earlier_release_draws_its_figures(stored):
    result = sddist.load(stored.parent)
    page = page_of(results.with_options(result, suppress_below=None))
    assert not NOT_WORDS.search(page.text + str(page.pool))
    assert not re.search(
        r'class="card">\s*<h2>[^<]*</h2>\s*(<p[^>]*>\s*</p>\s*)*</section>', page.html
    )
    if page.views[0]["places"]["columns"]:
        rows = result.ranking[result.ranking["group"] == page.views[0]["group"]].dropna(
            subset="rank"
        )
        gaps = page.listed().loc[rows["location"], "Gap in percentage points, on its own rows"]
        np.testing.assert_allclose(gaps, 100 * rows["adjusted_gap"], atol=0.051)


def test_a_page_holds_a_bounded_number_of_locations_but_maps_them_all(monkeypatch):
    monkeypatch.setattr(places, "MOST_ROWS", 5)
    result = results.mapped(results.ranked())
    page = page_of(result)
    assert page.listed()["Rank"].dropna().tolist() == [1, 2, 3, 4, 5]
    assert "the top 5 of 22 ranked locations" in page.text
    assert sum(bool(styles & {"level", "clear"}) for styles in page.painted().values()) > 15


def test_a_very_large_result_with_a_detailed_map_stays_under_12_mb():
    result, size = results.ranked(), 2 * places.MOST_ROWS + 200
    random = np.random.default_rng(0)
    ranking = result.ranking.iloc[np.repeat([0, -1], size // 2)].reset_index(drop=True)
    figures = ranking.filter(regex="gap|excess|odds_ratio_shrunk|rate_|sdd")
    ranking[figures.columns] = figures * random.uniform(0.2, 1, figures.shape)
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

    page = page_of(replace(result, ranking=ranking, drivers=drivers, curves=curves, shapes=shapes))
    assert len(page.html.encode()) < 12_000_000
    assert len(page.listed()) == 2 * places.MOST_ROWS


def test_an_unlike_place_is_qualified_where_the_gap_differs_between_people():
    result, remark = results.one_place(), "through its mix of people alone"
    by_age = result.subgroups.assign(group=results.GROUP, differs_q=0.01)
    assert remark in text_of(replace(results.ranked(), subgroups=by_age))
    assert remark not in text_of(replace(results.ranked(), subgroups=by_age.assign(differs_q=0.5)))
