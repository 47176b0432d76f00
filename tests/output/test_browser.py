from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import pytest

import sddist
from sddist.output.files import render
from sddist.output.report import data
from tests.output import browsers, results

pytestmark = pytest.mark.browser
HEADINGS = ["Rank", "Location", "Grade", "Score", "Odds ratio", "Adjusted gap", "Evidence"]
HEADINGS += ["Against typical", "Rows", "Main driver"]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    """Open a report. The test fails if the page logs anything, or asks for anything."""

    def show(shown, width=1280, **view):
        path = tmp_path / "report.html"
        path.write_bytes((shown if isinstance(shown, dict) else render(shown))["report.html"])
        tab.open(path.as_uri() + (f"#{urlencode(view)}" if view else ""), width)
        return tab

    tab.trouble.clear()
    yield show
    assert tab.js("document.readyState") == "complete"
    assert tab.trouble == []


def listed(page):
    return page.all("#table tbody button")


def heading(title):
    return f"#table th:nth-child({HEADINGS.index(title) + 1}) button"


def address(page):
    return dict(parse_qsl(page.js("location.hash")[1:]))


def test_the_tests_would_hear_of_an_error(show):
    page = show(results.compared())
    page.js("setTimeout(() => missing())")
    page.js("new Promise((done) => setTimeout(done, 100))")
    assert "missing" in str(page.trouble)
    page.trouble.clear()


def test_the_first_screen_answers(show):
    result = results.ranked()
    page = show(result)
    assert page.all(".largest a") == result.ranking["location"][:3].tolist()
    assert page.on(".finding", "it.getBoundingClientRect().bottom") < 800
    page.click(".largest li:nth-child(2) a")
    assert page.text("#detail-name").startswith(result.ranking["location"][1])


def test_sorting_paging_and_opening_keep_the_keyboards_focus(show):
    ranking = results.ranked().ranking
    page = show(results.ranked())
    assert page.all("#table th") == HEADINGS
    assert listed(page) == ranking["location"][:15].tolist()
    for button, part in (
        ("next", ranking[15:]),
        ("next", ranking[15:]),
        ("previous", ranking[:15]),
    ):
        page.enter(f"#{button}")
        assert listed(page) == part["location"].tolist()
        assert (
            page.js("document.activeElement.matches(':enabled') && document.activeElement.id")
            == button
        )

    for ascending in (False, True):
        page.enter(heading("Adjusted gap"))
        expected = ranking.sort_values("adjusted_gap", ascending=ascending)["location"]
        assert listed(page) == expected[:15].tolist()
        assert page.js("document.activeElement.textContent") == "Adjusted gap"

    page.search("EVO")
    page.enter("#table tbody button")
    row, detail = ranking.set_index("location").loc["Évora"], page.text("#detail")
    assert page.js("document.activeElement.id") == "detail-name"
    assert f"Rank {row['rank']} ({row['rank_low']} to {row['rank_high']}) of 22" in detail
    assert "155 of 300 (51.7%) for <i>B</i>, and 120 of 400 (30.0%) for A" in detail
    assert f"any features it is {100 * row['adjusted_gap']:+.1f}" in detail
    assert f"The odds for <i>B</i> are {row['odds_ratio']:.2f} (" in detail
    curve = results.ranked().curves.query("location == 'Évora'")
    drawn = page.on("#curve-chart", "it.data.map((trace) => trace.y)")
    assert drawn[0] == pytest.approx(curve["rate_group"].tolist(), abs=1e-3)
    assert drawn[1] == pytest.approx(curve["rate_reference"].tolist(), abs=1e-3)


def test_an_unranked_location_says_which_group_is_short(show):
    page = show(results.ranked(), show="unranked")
    assert listed(page) == ["absent", "few rows"]
    page.click("#table tbody tr:last-child button")
    assert results.GROUP in page.text("#detail-note")
    assert "30 rows" in page.text("#detail-note")
    assert not page.shows("#curve-chart")


def test_search_takes_names_as_people_type_them(show):
    names = {"place 1": "St. Mary\u2019s", "place 2": "Doña Ana", "place 3": "Tromsø"}
    result = results.ranked()
    page = show(replace(result, ranking=result.ranking.replace({"location_name": names})))
    for typed, code in {"st marys": "place 1", "dona": "place 2", "TROMSO": "place 3"}.items():
        page.search(typed)
        assert listed(page) == [names[code]]
    page.search("place 3")
    assert listed(page) == ["Tromsø"]


def test_a_printout_says_that_a_filter_is_on(show):
    page = show(results.ranked(), search="place 1")
    assert page.all("#filtered") == ["Filtered to 5 of 24 locations: matching “place 1”."]
    if isinstance(page, browsers.Chromium):  # BiDi cannot lay a page out for paper
        page.page.emulate_media(media="print")
        is_printed = page.shows("#filtered")
        page.page.emulate_media(media="null")
        assert is_printed
    page.search("")
    assert page.all("#filtered") == [""]


def test_names_stay_text_in_labels_legends_and_hovers(show):
    page = show(results.second_night(results.mapped(results.ranked())))
    labels = page.all("#ranking-chart .ytick")
    assert labels == results.ranked().ranking["location"][:20].tolist()
    assert page.all("#history-chart .legendtext") == labels[:5]

    page.on("#ranking-chart", "Plotly.Fx.hover(it, [{ curveNumber: 3, pointNumber: 1 }])")
    page.until("document.querySelector('#ranking-chart .hovertext') !== null")
    assert page.all("#ranking-chart .hovertext")[0].startswith(labels[1])
    page.click("#ranking-chart .xy .scatterlayer .trace:last-child .point:nth-child(2)")
    assert page.text("#detail-name").startswith(labels[1])
    assert page.all("main b, main i, main u, main img, svg a") == []


def test_the_funnel_marks_the_places_unlike_the_others(show):
    ranking = results.ranked().ranking
    page = show(results.ranked())
    traces = page.on("#funnel-chart", "it.data.map((each) => [each.name, each.customdata])")
    for side in ("higher", "lower"):
        expected = ranking.loc[ranking["versus_typical"] == side, "location"].tolist()
        assert expected
        assert dict(traces)[side.capitalize()] == expected


def test_the_address_holds_the_view_and_history_keeps_all_in_step(show):
    def seen():
        shown = page.on(".finding:not([hidden]) h2", "it.textContent")
        group = page.on("#group", "it.selectedOptions[0].text").rpartition(" (")[0]
        assert {shown, *page.all(".group-title")} == {group}
        return (
            group,
            page.on("#detail-name", "it.firstChild.data"),
            listed(page),
            page.text("#detail"),
        )

    page = show(results.several(), location="Évora")
    first = seen()
    assert page.shows("#noise")
    page.choose("#group", 1)
    assert seen()[:2] == (f"{results.GROUP} compared with A", "Évora")
    assert not page.shows("#noise")
    page.search("place 1")
    page.click(heading("Rows"))
    second, sent = seen(), address(page)
    assert sent == {
        "group": results.GROUP,
        "location": "Évora",
        "search": "place 1",
        "sort": "-rows",
    }

    page.travel(-2)
    assert seen() == first
    page.travel(2)
    assert seen() == second
    page = show(results.several(), **sent)
    assert seen() == second


def test_the_location_that_opens_by_itself_stays_when_the_group_changes(show):
    page = show(results.several())
    opened = page.on("#detail-name", "it.firstChild.data")
    page.choose("#group", 2)
    assert page.on("#detail-name", "it.firstChild.data") == opened
    assert not page.shows("#ranking")
    assert "Not ranked" in page.text("#detail")


def test_an_address_that_means_nothing_still_opens(show):
    view = dict.fromkeys(("group", "location", "show", "sort", "page"), "<b>constructor")
    page = show(results.ranked(), **view)
    assert len(listed(page)) == 15
    assert "does not hold that location" in page.text("#detail")


def test_the_group_stays_in_sight_on_a_phone(show):
    page = show(results.several(), width=375)
    page.on("#table", "it.scrollIntoView()")
    box = page.on("#group", "it.getBoundingClientRect().toJSON()")
    assert 0 <= box["top"] < 50
    assert box["right"] <= 375


def test_the_map(show):
    result = results.mapped(results.ranked(suppress_below=11))
    page = show(result)

    def colour(location):
        fill = page.on(f"[data-location='{location}']", "getComputedStyle(it).fill")
        return "hatched" if "url" in fill else [float(part) for part in fill[:-1].split()[1:]]

    red, _, blue = colour("=1+1")
    assert red > blue + 0.2  # higher is orange
    red, _, blue = colour("place 0")
    assert blue >= red
    assert [colour("few rows"), colour("few events")] == ["hatched", "hatched"]
    assert page.text("#matching").endswith("No shape was found for 1 location: absent.")

    page.click("[data-location='Évora']")
    assert page.text("#detail-name").startswith("Évora")
    assert address(page)["location"] == "Évora"
    width = page.on("#map-chart", "it.viewBox.baseVal.width")
    page.click("#zoom-in")
    assert page.on("#map-chart", "it.viewBox.baseVal.width") == pytest.approx(width / 2)


def test_under_suppression_the_table_agrees_with_the_summary(show):
    page = show(results.ranked(suppress_below=11), show="clear")
    assert f"clearly differ in {len(listed(page))} of the 20 locations shown" in page.text("main")
    assert "hide the evidence of 2 ranked locations" in page.text("#findings")
    page.choose("#filter", 3)
    assert sorted(listed(page)) == ["few events", "few without"]
    page = show(results.ranked(suppress_below=11), location="absent")
    assert "0 of 0 for <i>B</i>" in page.text("#detail")


def test_an_alert_links_to_its_location(show):
    page = show(results.second_night(results.ranked()))
    page.choose("#filter", 1)
    page.click(".alert a")
    assert address(page)["location"] == results.ranked().ranking["location"][0]
    assert page.js("document.activeElement.id") == "detail-name"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: results.ranked(rank_by="sdd"), "It has no interval"),
        (lambda: results.ranked(direction="lower", suppress_below=11), "most below those for A"),
        (lambda: results.mapped(results.ranked(suppress_below=500)), "a hidden number"),
        (lambda: results.ranked(min_rows=999), "No location has enough rows"),
        (lambda: results.mapped(sddist.load(results.STORED)), "adjusted gap. Small locations"),
        (results.compared, "The data sets clearly differ (p < 0.001)"),
        (lambda: results.compared("few rows"), "too small to score"),
    ],
)
def test_every_kind_of_result_fits_a_phone_and_prints(show, result, expected):
    page = show(result(), width=375)
    text = page.text("main")
    assert expected in text
    assert not {"NaN", "nan", "null", "undefined", "None"} & set(text.replace(".", " ").split())
    assert page.js("document.documentElement.scrollWidth") <= 375
    page.js("dispatchEvent(new Event('beforeprint'))")


def test_a_shortened_page_says_so(show, monkeypatch):
    monkeypatch.setattr(data, "MOST_ROWS", 5)
    assert "the top 5 of 22 ranked locations" in show(results.ranked()).text("#shortened")
