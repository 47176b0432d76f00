import re
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import pytest

import sddist
from sddist.output.files import render
from sddist.output.report import data
from tests.output import browsers, results
from tests.output.test_verdict import varied_result

pytestmark = pytest.mark.browser
HEADINGS = ["Rank", "Location", "Verdict", "Gap", "Excess", "Odds ratio, best estimate"]
HEADINGS += ["Against typical", "Trend", "Grade", "Score", "Rows"]
DESKTOP, PHONE = 1280, 375
on_both_sizes = pytest.mark.parametrize("width", [DESKTOP, PHONE])


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    """Open a report. The test fails if the page logs anything, or asks for anything."""

    def show(shown, width=DESKTOP, **view):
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


def headings(page):
    return page.all("#table th:not([hidden])")


def opened(page):
    return page.shows("#detail") and page.on("#detail-name", "it.firstChild.data")


def is_in_sight(page, selector):
    return 0 <= page.top(selector) < 780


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
    assert is_in_sight(page, ".largest li:last-child a")
    page.click(".largest li:nth-child(2) a")
    assert page.text("#detail-name").startswith(result.ranking["location"][1])


def test_sorting_paging_and_opening_keep_the_keyboards_focus(show):
    ranking = results.ranked().ranking
    page = show(results.ranked())
    assert headings(page) == [title for title in HEADINGS if title != "Trend"]
    assert listed(page) == ranking["location"][:10].tolist()
    for button, part in (
        ("next", ranking[10:20]),
        ("next", ranking[20:]),
        ("next", ranking[20:]),
        ("previous", ranking[10:20]),
    ):
        page.enter(f"#{button}")
        assert listed(page) == part["location"].tolist()
        assert (
            page.js("document.activeElement.matches(':enabled') && document.activeElement.id")
            == button
        )

    for ascending in (False, True):
        page.enter(heading("Gap"))
        expected = ranking.sort_values("adjusted_gap", ascending=ascending)["location"]
        assert listed(page) == expected[:10].tolist()
        assert page.js("document.activeElement.textContent") == "Gap"

    page.search("EVO")
    page.enter("#table tbody button")
    row, detail = ranking.set_index("location").loc["Évora"], page.text("#detail")
    assert page.js("document.activeElement.id") == "detail-name"
    assert f"Rank {row['rank']} ({row['rank_low']} to {row['rank_high']}) of 22" in detail
    assert "is more common for <i>B</i>. The gap is clear (q < 0.001)." in detail
    assert "Cases for <i>B</i> 155 of 300 (51.7%) Cases for A 120 of 400 (30.0%)" in detail
    assert f"among like people {100 * row['adjusted_gap']:+.1f} (" in detail
    assert f"beyond those expected {row['excess']:+.0f} (" in detail
    assert f"best estimate {row['odds_ratio_shrunk']:.2f} (" in detail
    assert f"on its own rows {row['odds_ratio']:.2f} (" in detail
    curve = results.ranked().curves.query("location == 'Évora'")
    drawn = page.on("#curve-chart", "it.data.map((trace) => trace.y.map((y) => y / 100))")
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
    assert labels == results.ranked().ranking["location"][:15].tolist()
    assert page.all("#history-chart .legendtext") == labels[:5]

    page.on("#ranking-chart", "Plotly.Fx.hover(it, [{ curveNumber: 2, pointNumber: 0 }])")
    page.until("document.querySelector('#ranking-chart .hovertext') !== null")
    assert page.all("#ranking-chart .hovertext")[0].startswith(results.AWKWARD[0])
    page.click("#ranking-chart .xy .scatterlayer .trace:nth-child(3) .point:nth-child(1)")
    assert opened(page) == results.AWKWARD[0]
    assert page.all("main b, main i, main u, main img, svg a") == []


def test_the_funnel_marks_the_places_unlike_the_others(show):
    ranking = results.ranked().ranking
    page = show(results.ranked())
    traces = page.on("#funnel-chart", "it.data.map((each) => [each.name, each.customdata])")
    unlike = ranking.query("status == 'ok' and versus_typical != 'unclear'")["location"]
    assert len(unlike) > 3
    assert dict(traces)["Wider gap"] == unlike.tolist()


def test_the_address_holds_the_view_and_history_keeps_all_in_step(show):
    def seen():
        shown = page.text("#compared")
        group = page.on("#group", "it.selectedOptions[0].text")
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


@on_both_sizes
def test_no_location_opens_unasked_or_enters_the_address(show, width):
    page = show(results.several(), width)
    assert not opened(page)
    page.choose("#group", 2)
    assert address(page) == {"group": "D"}
    assert not opened(page)
    assert not page.shows("#ranking")


@on_both_sizes
def test_back_returns_to_the_readers_place(show, width):
    page, button = show(results.ranked(), width), "#table tbody tr:nth-child(3) button"
    page.on(button, "it.scrollIntoView({ block: 'center' })")
    before = page.top(button)
    page.enter(button)
    assert is_in_sight(page, "#detail-name")
    page.travel(-1)
    assert page.top(button) == pytest.approx(before, abs=2)
    assert page.on(button, "it === document.activeElement")

    page.click("nav a[href='#limits']")
    assert is_in_sight(page, "#limits")
    page.travel(-1)
    assert is_in_sight(page, "nav")


@on_both_sizes
def test_a_change_of_group_keeps_the_readers_place(show, width):
    page = show(results.several(), width)
    page.on("#locations", "it.scrollIntoView()")
    before = page.top("#locations")
    for index in (1, 2):  # the last has no charts above the table
        page.choose("#group", index)
        assert page.top("#locations") == pytest.approx(before, abs=2)


@on_both_sizes
def test_the_groups_menu_is_the_next_stop_from_a_panel(show, width):
    page = show(results.several(), width, location="Évora")
    before = page.top("#detail")
    page.keys("\t")
    assert page.js("document.activeElement.id") == "detail-group"
    page.choose("#detail-group", 1)
    assert page.text("#detail-name") == f"Évora {results.GROUP} compared with A"
    assert page.top("#detail") == pytest.approx(before, abs=2)


def test_a_phones_first_screen_leads_to_the_places_and_no_column_is_lost(show):
    result = results.ranked()
    page = show(results.second_night(result), PHONE)
    assert is_in_sight(page, "nav a[href='#places']")
    page.click("nav a[href='#places']")
    assert is_in_sight(page, ".largest a")
    page.click(heading("Grade"))
    assert address(page)["sort"] == "grade"
    page.click(heading("Against typical"))
    assert address(page)["sort"] == "versus_typical"
    page.click(".largest a")
    assert "grade 1 has the largest gaps" in page.text("#detail")
    assert "wider than in the typical location" in page.text("#detail")


@on_both_sizes
def test_one_grade_is_not_shown(show, width):
    page = show(results.several(), width, location="Évora")
    assert "Grade" not in headings(page)
    assert "grade" not in page.text("main").lower()
    page.choose("#group", 1)
    assert "Grade" in headings(page)
    assert "grade 1 has the largest gaps" in page.text("#ranking")


@on_both_sizes
def test_a_code_is_found_by_the_name_that_the_page_gives_it(show, width):
    page = show(results.over_time(), width)
    name = page.all("#trend a")[0]
    assert name.startswith("place ")
    page.search(name)
    assert listed(page) == [name.removeprefix("place ")]


@on_both_sizes
def test_one_place_prints_alone(show, width):
    page = show(results.ranked(), width, location="Évora")
    if not isinstance(page, browsers.Chromium):
        pytest.skip("BiDi cannot lay a page out for paper")
    page.js("void (window.print = () => dispatchEvent(new Event('beforeprint')))")
    page.click("#print-place")
    page.page.emulate_media(media="print")
    printed = page.text("main")
    page.js("dispatchEvent(new Event('afterprint'))")
    afterwards = page.text("main")
    page.page.emulate_media(media="null")
    assert "Évora" in printed and "no proof of unequal treatment" in printed
    assert "few without" not in printed
    assert "few without" in afterwards


@pytest.mark.parametrize("seed", range(4))
def test_no_panel_goes_beyond_its_verdict(show, seed):
    result = varied_result(seed)
    page = show(result)
    for row in results.rows_of(render(result)["report.html"]):
        page.js(f"void (location.hash = 'location={row['location']}')")
        page.until(f"document.querySelector('#detail-name').firstChild?.data === {row['title']!r}")
        directions = re.findall(
            r"\b(more|less|higher|lower|above|below)\b(?! \(| of the gap)", page.text("#detail")
        )
        if row["verdict"] != "mixed":
            assert directions == re.findall("more|less", row["verdict"])


@on_both_sizes
def test_periods_are_charted_in_time_order_and_the_table_sorts_by_trend(show, width):
    result = results.over_time()
    shuffled = replace(result, periods=result.periods.sample(frac=1, random_state=0))
    page = show(shuffled, width, location="0")
    for chart, query in (("trend", "location.isna()"), ("series", "location == '0'")):
        x, y = page.on(f"#{chart}-chart", "[it.data[1].x, it.data[1].y]")
        series = result.periods.query(query).sort_values("period")
        assert x == [2015, 2016, 2017, 2018, 2019]
        assert y == pytest.approx(series["odds_ratio"].tolist(), abs=1e-4)
    assert "Over time, the gap is widening." in page.text("#detail")
    page.click(heading("Trend"))
    assert listed(page) == result.ranking.sort_values("trend", ascending=False)["location"].tolist()


@on_both_sizes
def test_a_nights_changes_are_linked_from_the_top_and_from_the_panel(show, width):
    best = results.ranked().ranking.iloc[0]
    page = show(results.second_night(results.ranked()), width)
    assert is_in_sight(page, "nav a[href='#changes']")
    page.click("nav a[href='#changes']")
    page.enter("#changes tbody a")
    before_and_now = f"0.02 before, and {best['sdd_calibrated']:.2f} now; rank 22 before, and 1 now"
    assert f"Clearly risen. Disparity score {before_and_now}" in page.text("#detail")
    page.click("#detail a[href='#changes']")
    assert is_in_sight(page, "#changes")


def test_an_address_that_means_nothing_still_opens(show):
    view = dict.fromkeys(("group", "location", "show", "sort", "page"), "<b>constructor")
    page = show(results.ranked(), **view)
    assert len(listed(page)) == 10
    assert "no group “<b>constructor”. It shows <i>B</i> compared" in page.text("#unknown-group")
    assert not opened(page)
    page = show(results.ranked(), location="nowhere")
    assert "does not hold that location" in page.text("#detail")
    assert not page.shows("#unknown-group")


def test_the_group_stays_in_sight_on_a_phone(show):
    page = show(results.several(), width=PHONE)
    page.on("#table", "it.scrollIntoView()")
    box = page.on("#group", "it.getBoundingClientRect().toJSON()")
    assert 0 <= box["top"] < 50
    assert box["right"] <= 375


@on_both_sizes
def test_the_map(show, width):
    result = results.ranked(suppress_below=11)
    # An unclear place has the same estimate as a clear one, and has it mostly from others.
    ranking = result.ranking.set_index("location")
    ranking.loc["place 0", "odds_ratio_shrunk"] = ranking.loc["Évora", "odds_ratio_shrunk"]
    ranking["own_share"] = (ranking.index != "place 0") * 0.8 + 0.1
    page = show(results.mapped(replace(result, ranking=ranking.reset_index())), width)

    def warmth(location):
        fill = page.on(f"[data-location='{location}']", "getComputedStyle(it).fill")
        if "url" in fill:
            return "hatched"
        red, _, blue = map(float, fill[:-1].split()[1:])
        return red - blue

    assert warmth("Évora") > 2 * warmth("place 0") > 0  # more common is orange
    assert [warmth("few rows"), warmth("few events")] == ["hatched", "hatched"]
    assert page.text("#matching") == "No shape was found for 1 location: absent."
    outline = "it.getAttribute('d')"
    assert page.on("#borrowed-shapes", outline) == page.on("[data-location='place 0']", outline)
    assert page.all("#badges text") == ["1", "2", "3"]
    third = f"[data-location='{page.all('.largest a')[2]}']"
    assert page.on("#named-shapes", outline).endswith(page.on(third, outline))
    assert page.top("#badges text:last-child") == pytest.approx(page.top(third), abs=15)

    page.click("[data-location='Évora']")
    assert page.text("#detail-name").startswith("Évora")
    assert address(page)["location"] == "Évora"
    width = page.on("#map-chart", "it.viewBox.baseVal.width")
    page.click("#zoom-in")
    assert page.on("#map-chart", "it.viewBox.baseVal.width") == pytest.approx(width / 2)


def test_under_suppression_the_table_agrees_with_the_summary(show):
    page = show(results.ranked(suppress_below=11))
    page.click("a[href='#show=clear']")
    assert f"is clear in {len(listed(page))} of the 20 locations shown" in page.text("#places")
    assert "Small counts hide 3 locations" in page.text("#places")
    page.choose("#filter", 3)
    assert sorted(listed(page)) == sorted(results.SMALL)
    page = show(results.ranked(suppress_below=11), location="absent")
    assert "Cases for <i>B</i> 0 of 0" in page.text("#detail")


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
        (lambda: results.mapped(results.ranked(suppress_below=500)), "Small counts hide"),
        (lambda: results.ranked(min_rows=999), "No location is ranked"),
        (lambda: results.mapped(sddist.load(results.STORED)), "Gap in percentage points"),
        (results.compared, "Test of no difference p < 0.001"),
        (results.one_place, "What the remaining gap varies with"),
        (results.over_time, "The gap is narrowing"),
        (lambda: results.over_time(suppress_below=11), "Is it changing?"),
        (lambda: results.compared("few rows"), "too few rows"),
    ],
)
def test_every_kind_of_result_fits_a_phone_and_prints(show, result, expected):
    page = show(result(), width=PHONE)
    text = page.text("main")
    assert expected in text
    assert not {"NaN", "nan", "null", "undefined", "None"} & set(text.replace(".", " ").split())
    assert page.js("document.documentElement.scrollWidth") <= 375
    page.js("dispatchEvent(new Event('beforeprint'))")


def test_a_shortened_page_says_so(show, monkeypatch):
    monkeypatch.setattr(data, "MOST_ROWS", 5)
    assert "the top 5 of 22 ranked locations" in show(results.ranked()).text("#shortened")
