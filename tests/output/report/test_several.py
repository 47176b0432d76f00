from dataclasses import replace

import numpy as np
import pytest

import sddist
from sddist.errors import InputError
from tests.output import results
from tests.output.report import pages
from tests.output.report.pages import outcomes, page_of_several
from tests.released.cases import FOLDER


def with_q(result, location, q):
    ranking = result.ranking.copy()
    ranking.loc[(ranking["location"] == location) & (ranking["group"] == "B"), "q_value"] = q
    return replace(result, ranking=ranking)


def test_it_opens_with_each_outcomes_gap_for_each_group():
    page = pages.annual()
    gaps = page.download("gaps").set_index(["Comparison", "Outcome"])
    names = {"searches": "A search", "citations": "A citation", "holds": "The hold"}
    for folder, result in outcomes().items():
        for row in result.overall.query("step == 'adjusted'").itertuples():
            line = gaps.loc[f"{row.group} compared with A", names[folder]]
            scale, unit = (1, "minutes") if folder == "holds" else (100, "points")
            assert line["Overall gap"] == pytest.approx(scale * row.gap, abs=0.051)
            assert line["Unit"] == unit
    views = [(view["outcome"], view["group"]) for view in page.views]
    assert views[:2] == [("", "B"), ("", "C")]
    assert len(set(views)) == 8


def test_the_places_by_outcomes_show_where_several_point_the_same_way():
    page = pages.annual()
    listed = page.listed()
    assert listed["Outcomes higher"].to_dict() == dict.fromkeys(listed.index, 0) | {"0": 3, "1": 1}
    assert listed.index[:2].tolist() == ["0", "1"]
    assert (
        "clearly higher for B in 1 of the 12 locations where several are compared: place 0 (3 of 3)"
        in page.text
    )
    assert "In no location do two outcomes clearly point the same way for C." in page.text
    assert page.sheet("0")["The hold"] == "Longer"


@pytest.mark.parametrize(
    ("q", "verdict"),
    [(0.016, "More common"), (0.017, "Clear only if taken alone"), (0.051, "Not clear")],
)
def test_its_verdicts_allow_for_the_number_of_outcomes_and_each_own_view_keeps_its_own(q, verdict):
    page = page_of_several(outcomes() | {"searches": with_q(outcomes()["searches"], "1", q)})
    assert page.listed().loc["1", "A search"] == verdict
    assert page.listed().loc["1", "Outcomes higher"] == (q < 0.05 / 3)
    assert page.listed(view=2).loc["1", "Verdict"] == ("More common" if q < 0.05 else "Not clear")


def test_an_overall_verdict_allows_for_them_too():
    def verdict(p):
        result = outcomes()["citations"]
        overall = result.overall.assign(gap=0.02, odds_ratio=1.1, p_value=p)
        page = page_of_several(outcomes() | {"citations": replace(result, overall=overall)})
        return page.download("gaps").query("Outcome == 'A citation'")["Verdict"].iloc[0]

    assert [verdict(p) for p in (0.017, 0.016)] == ["Clear only if taken alone", "More common"]


def test_it_says_in_which_outcomes_the_places_may_not_differ_at_all():
    searches = outcomes()["searches"]
    alike = replace(searches, summary=searches.summary.assign(order_p=0.5))
    remark = "For a search, the order of the locations could be chance."
    assert remark in page_of_several(outcomes() | {"searches": alike}).text
    assert remark not in pages.annual().text


def test_a_place_or_a_group_that_one_result_lacks_is_said_to_be_absent():
    rows = pages.stops().query("place > 0 and side != 'C'")
    page = page_of_several(outcomes() | {"citations": results.of_people(rows, outcome="cited")})
    assert page.listed().loc["0", "'cited = 1'"] == "Not in this result"
    assert page.listed().loc["0", "Outcomes compared"] == 2
    assert "'cited = 1'" not in page.listed(view=1)


def test_results_of_one_event_are_told_apart_without_their_paths():
    searches = outcomes()["searches"]
    page = page_of_several({"/private/2023": searches, "/private/2024": searches})
    assert "A search (2023) and a search (2024), by side" in page.text
    assert "Where does a search differ most by side? (2024)" in page.text
    assert "private" not in page.html


def test_the_largest_threshold_holds_for_all():
    hidden = results.ranked(suppress_below=11)
    page = page_of_several(
        {"first": results.with_options(hidden, suppress_below=2), "second": hidden}
    )
    assert page.text.count("Counts under 11,") == len(page.views) == 3
    for view in range(3):
        assert page.listed(view).loc["few events"].isin(["Hidden"]).any()


def test_results_of_earlier_releases_stand_beside_each_other():
    folders = ["0.1.1/mixed", "0.2.0/units", "0.3.0/periods"]
    stored = {folder: sddist.load(FOLDER / folder) for folder in folders}
    listed = page_of_several(stored).listed()
    oldest = stored[folders[0]].ranking.dropna(subset="rank").set_index("location")
    gaps = listed.filter(regex="gap in points$").iloc[:, 0]
    np.testing.assert_allclose(gaps[oldest.index], 100 * oldest["adjusted_gap"], atol=0.051)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"reference": "C"}, "searches compares groups with 'A' and other with 'C'"),
        ({"location": None}, "have no place in common"),
        ({"location": "ward", "derive": {"ward": "place + 100"}}, "have no place in common"),
    ],
)
def test_results_that_cannot_be_read_side_by_side_are_refused(options, reason):
    other = results.of_people(pages.stops(), outcome="cited", **options)
    with pytest.raises(InputError, match=reason):
        page_of_several({"searches": outcomes()["searches"], "other": other})


def test_two_kinds_of_place_in_one_file_are_refused_and_in_two_files_are_remarked(tmp_path):
    pages.stops().eval("ward = place // 2").to_parquet(tmp_path / "stops.parquet")
    stored = {
        location: results.of_people(tmp_path / "stops.parquet", outcome="cited", location=location)
        for location in ("place", "ward")
    }
    with pytest.raises(InputError, match=r"--location is place, as in .* and ward"):
        page_of_several(stored)
    assert (
        "matched by their codes" in page_of_several(stored | {"place": outcomes()["searches"]}).text
    )


def test_a_comparison_and_one_name_for_every_event_are_refused():
    with pytest.raises(InputError, match="pair compares two data sets"):
        page_of_several({"searches": outcomes()["searches"], "pair": results.compared()})
    with pytest.raises(InputError, match="--name"):
        page_of_several(outcomes(), event_name="a stop")
