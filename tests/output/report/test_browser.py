import io
import re
from dataclasses import replace
from functools import cache
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pytest
from matplotlib.image import imread

import sddist
from sddist.output import wording
from tests.output import results
from tests.output.report import browsers, pages
from tests.output.report.pages import page_of, read_csv

pytestmark = pytest.mark.browser
DESKTOP, PHONE = 1280, 360
on_both_sizes = pytest.mark.parametrize("width", [DESKTOP, PHONE])
NAMES = {"place 1": "St. Mary\u2019s", "place 2": "Doña Ana", "place 3": "Tromsø"}
KEEP_DRAWING = """void (window.XMLSerializer = class extends XMLSerializer {
  serializeToString(it) { return super.serializeToString((window.drawn = it)); }
})"""


def renamed(result):
    return replace(result, ranking=result.ranking.replace({"location_name": NAMES}))


RESULTS = {
    "ranked": lambda: results.mapped(results.ranked()),
    "named": lambda: renamed(results.ranked()),
    "groups": results.several,
    "periods": results.over_time,
    "sparse": lambda: results.mapped(pages.sparse()),
    "hidden": lambda: results.mapped(results.ranked(suppress_below=11)),
    "amount": lambda: results.mapped(pages.outcomes()["holds"]),
    "by sdd": lambda: results.ranked(rank_by="sdd"),
    "none ranked": lambda: results.ranked(min_rows=999),
    "old": lambda: results.mapped(sddist.load(results.STORED)),
    "pair": results.compared,
    "one place": results.one_place,
    "other names": lambda: results.with_options(results.over_time(), name=["year=season"]),
}


@cache
def html_of(name):
    others = {"nights": lambda: pages.nights()[0], "annual": pages.annual}
    return (others[name]() if name in others else page_of(RESULTS[name]())).html


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    """Open a report. The test fails if the page logs anything, or asks for anything."""

    def show(name, width=DESKTOP, **view):
        path = tmp_path / "report.html"
        path.write_text(html_of(name), "utf-8")
        tab.open(path.as_uri() + (f"#{urlencode(view)}" if view else ""), width)
        return tab

    tab.trouble.clear()
    yield show
    assert tab.js("document.readyState") == "complete"
    assert tab.trouble == []


@pytest.fixture
def chromium(tab):
    if not isinstance(tab, browsers.Chromium):
        pytest.skip("only Playwright can print, save a file, or close an open menu")
    return tab.page


def listed(page):
    return page.all("#table tbody .name a")


def opened(page):
    return page.shows("#detail") and page.text("#detail-name")


def is_in_sight(page, selector):
    below = page.js("document.querySelector('#menus')?.getBoundingClientRect().bottom ?? 0")
    return page.shows(selector) and below - 1 <= page.top(selector) < browsers.HEIGHT - 20


def has_focus(page, selector):
    return page.on(selector, "it === document.activeElement")


def address(page):
    return dict(parse_qsl(page.js("location.hash")[1:]))


def scroll_to(page, selector):
    page.on(selector, "it.scrollIntoView()")
    page.wait()
    return page.top(selector)


def sheets_of_paper(chromium):
    return len(re.findall(rb"/Type /Page\b", chromium.pdf(format="A4")))


def test_the_tests_would_hear_of_an_error(show):
    page = show("pair")
    page.js("setTimeout(() => missing())")
    page.js("new Promise((done) => setTimeout(done, 100))")
    assert "missing" in str(page.trouble)
    page.trouble.clear()


@on_both_sizes
def test_the_first_screen_gives_the_gap_and_names_a_place(show, width):
    page, best = show("ranked", width), results.ranked().ranking["location"][:3].tolist()
    assert page.all(".largest a") == best
    assert "By the disparity score" in page.text("#places .lead")
    assert "the most people in" in page.text("#places")
    assert is_in_sight(page, "#gap .lead") and is_in_sight(page, ".largest a")
    assert not opened(page)
    page.press(".largest a")
    assert opened(page) == best[0] and has_focus(page, "#detail-name")


@pytest.mark.parametrize("name", [*RESULTS, "nights", "annual"])
def test_every_kind_of_page_fits_a_phone_and_has_no_empty_card(show, name):
    page = show(name, PHONE)
    page.js("dispatchEvent(new Event('beforeprint'))")  # which unfolds all
    fits = "scrollWidth <= each.clientWidth"
    assert all(page.all("html, .card, .card .scroll, #groups .scroll, #outcomes .scroll", fits))
    assert all(
        len(text.strip().splitlines()) > 1 or len(text) > 40
        for text in page.all(".card", "innerText")
    )
    text = page.text("main")
    if page.shows("#table"):
        page.click("#table tbody a")
        assert page.shows("#figures") and all(page.all("html", fits))
        text += page.text("main")
    assert not re.search(r"\b(NaN|nan|null|undefined)\b|{\w\w+}", text)


def test_sorting_and_paging_keep_the_keyboards_focus(show):
    page, ranking = show("ranked"), results.ranked().ranking
    assert listed(page) == ranking["location"][:10].tolist()
    for button, first in (("#next", 10), ("#next", 20), ("#next", 20), ("#previous", 10)):
        page.enter(button)
        assert listed(page) == ranking["location"][first : first + 10].tolist()
        assert has_focus(page, button)
    for ascending in (False, True):
        page.enter("#sort-gap_shrunk")
        expected = ranking.sort_values("gap_shrunk", ascending=ascending)["location"]
        assert listed(page) == expected[:10].tolist()
        assert has_focus(page, "#sort-gap_shrunk")


@on_both_sizes
def test_sorting_by_verdict_groups_the_verdicts(show, width):
    page = show("ranked", width)
    assert page.all("#table td.verdict", "firstChild.data")[0] == "Less common"
    page.click("#sort-evidence")
    verdicts = page.all("#table td.verdict", "firstChild.data")
    assert verdicts == ["More common"] * 6 + ["Less common"] * 2 + ["Not clear"] * 2


@on_both_sizes
def test_search_takes_words_in_any_order_and_says_when_a_filter_hides_a_match(show, width):
    page = show("named", width)
    typings = {"marys st": 1, "stmarys": 1, "ana dona": 2, "TROMSO": 3, "3 place tro": 3}
    for typed, number in typings.items():
        page.search(typed)
        assert listed(page) == [NAMES[f"place {number}"]]
    page.choose("#filter", "clear")
    assert listed(page) == [] and not page.shows("#no-match")
    assert page.text("#withheld") == "Matches hidden by the filter “With a clear gap”: 1."
    page.click("#unfilter")
    assert listed(page) == ["Tromsø"] and not page.shows("#unfilter")
    page.search("nowhere")
    assert page.shows("#no-match")


@on_both_sizes
def test_a_sheet_has_the_places_figures_beside_the_typical_places(show, width):
    page, result = show("ranked", width), results.ranked()
    page.search("EVO")
    page.click("#table tbody a")
    row, text = result.ranking.set_index("location").loc["Évora"], page.text("#detail")
    typical = result.summary["typical_odds_ratio"].item()
    assert "is more common for <i>B</i> (q < 0.001)." in text
    assert "Rate for <i>B</i> 51.7% 155 of 300" in text and "A 30.0% 120 of 400 30.0%" in text
    assert f"points, best estimate {100 * row['gap_shrunk']:+.1f} " in text
    assert f"expected, best estimate {row['excess_shrunk']:+.0f} " in text
    low, high = row[["odds_ratio_shrunk_low", "odds_ratio_shrunk_high"]]
    assert f"{row['odds_ratio_shrunk']:.2f} {low:.2f} to {high:.2f} {typical:.2f}" in text
    assert page.shows("#curve .dot") and not page.shows("#places")
    page.click("#close")
    assert listed(page) == ["Évora"] and is_in_sight(page, "#table tbody a")


@on_both_sizes
def test_the_list_is_downloaded_as_it_is_filtered_and_sorted_and_under_suppression(show, width):
    page = show("hidden", width, sort="location")
    name, content = page.download("#locations [data-action=list]")
    table = read_csv(content.decode("utf-8-sig")).set_index("Location")
    assert name.startswith("Locations - ") and name.endswith(".csv")
    assert len(table) == 24 and "Évora" in table.index
    assert table.loc["few events", "Events for <i>B</i>"] == "hidden"

    page.click("a[href$='show=clear']")
    _, content = page.download("#locations [data-action=list]")
    assert len(read_csv(content.decode("utf-8-sig"))) == len(listed(page)) < 10
    assert f"is clear in {len(listed(page))} of the" in page.text("#places")
    _, content = page.download("#ladder [data-action=csv]")
    assert content.decode("utf-8-sig").startswith("Compared,Gap in percentage points,")


@on_both_sizes
@pytest.mark.parametrize(
    ("name", "figure", "view", "colour"),
    [
        ("ranked", "#map", {}, "#7f3b08"),
        ("ranked", "#ladder", {}, "#6aa5d8"),
        ("periods", "#series", {"location": "0"}, "#0b5fa5"),
    ],
)
def test_a_chart_is_downloaded_with_its_title_and_its_caveat(
    show, width, name, figure, view, colour
):
    page = show(name, width, **view)
    page.js(KEEP_DRAWING)
    file, content = page.download(f"{figure} [data-action=image]")
    words = page.js("drawn.querySelector('.picture').textContent")
    for part in (page.text("h1"), page.text(f"{figure} figcaption strong"), wording.CAVEAT):
        assert part in words
    assert ("place 0" in words) == bool(view) or figure == "#map"

    pixels = np.rint(255 * imread(io.BytesIO(content))[..., :3])
    assert file.endswith(".png") and pixels.shape[1] == 1800
    assert (pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).sum() > 500
    # Both the title and the caveat are inked, and neither is cut off.
    (inked,) = np.nonzero((pixels < 100).any(axis=(1, 2)))
    assert 30 < inked[0] < 100 and 30 < len(pixels) - inked[-1] < 100


def test_the_browser_really_saves_a_download(show, chromium):
    page = show("ranked")
    for button, start in (
        ("#map [data-action=image]", b"\x89PNG"),
        ("#ladder [data-action=csv]", b"\xef\xbb\xbfCompared"),
    ):
        with chromium.expect_download() as download:
            page.click(button)
        assert download.value.path().read_bytes().startswith(start)


@on_both_sizes
def test_borrowed_figures_and_periods_without_events_are_marked(show, width):
    page = show("sparse", width, search="place 20")
    assert not re.search(r"\d\.\d\d", page.text("#table tbody .number"))
    assert "url" in page.on("[data-location='20']", "getComputedStyle(it).fill")
    outline = "it.getAttribute('d')"
    assert page.on("[data-location='0']", outline) in page.on("#borrowed-shapes", outline)

    page.click("[data-location='0']")
    assert "†" in page.text("#figures") and wording.BORROWED in page.text("#detail")
    assert "no clear change over time" in page.text("#detail-course")
    assert "No events for B" in page.text("#series .key")
    assert (
        page.top("#series .dot.ceiling")
        < page.top("#series .dot.own")
        < page.top("#series .dot.floor")
    )


@on_both_sizes
def test_the_map_is_quiet_where_the_gap_is_unclear_and_opens_a_place(show, width):
    page = show("hidden", width)

    def lightness(selector):
        fills = page.all(f"#shapes {selector}", "id + getComputedStyle(each).fill")
        return [min(map(int, re.findall(r"\d+", fill))) for fill in fills]

    assert (
        min(lightness("[data-location]:not(.clear, .unknown)"))
        > 215
        > 160
        > max(lightness(".clear"))
    )
    assert "url" in page.on("[data-location='few events']", "getComputedStyle(it).fill")
    assert "No shape was found for 1 location: absent." in page.text("#matching")
    assert page.all("#badges text") == ["1", "2", "3"]
    third = f"[data-location='{page.all('.largest a')[2]}']"
    assert page.top("#badges text:last-child") == pytest.approx(page.top(third), abs=15)

    page.click("[data-location='Évora']")
    assert opened(page) == address(page)["location"] == "Évora"
    page.travel(-1)
    across = page.on("#map-chart", "it.viewBox.baseVal.width")
    page.click("#zoom-in")
    assert page.on("#map-chart", "it.viewBox.baseVal.width") == pytest.approx(across / 2)


def test_a_plots_dots_stand_at_their_figures_on_its_axis(show):
    page, periods = show("other names", location="0"), results.over_time().periods
    middle = "getBoundingClientRect().top + each.getBoundingClientRect().height / 2"
    ticks = np.log(list(map(float, page.all("#series .y-tick"))))
    read_off = np.interp(
        page.all("#series .dot", middle), page.all("#series .y-tick", middle)[::-1], ticks[::-1]
    )
    ratios = periods.query("location == '0'").sort_values("period")["odds_ratio"]
    np.testing.assert_allclose(np.exp(read_off), ratios, rtol=0.03)
    assert page.all("#series .x-tick") == ["2015", "2016", "2017", "2018", "2019"]
    assert page.text("#series .x-title") == "season"
    assert "is widening" in page.text("#detail-course")


def test_the_funnel_marks_the_places_unlike_the_others_and_names_stay_text(show):
    page, ranking = show("ranked"), results.ranked().ranking
    page.click("#funnel summary")
    unlike = ranking.query("status == 'ok' and versus_typical != 'unclear'")["location"]
    assert page.all("#funnel .dot.wider", "dataset.location") == unlike.tolist()
    page.click("#funnel .dot[data-location='=1+1']")
    assert opened(page) == "=1+1"
    assert page.all("main b, main i, main u, main img") == []


@on_both_sizes
def test_a_click_on_the_pinned_menu_moves_nothing(show, chromium, width):
    page = show("groups", width)
    before = scroll_to(page, "#locations")
    page.press("#group")
    page.keys(browsers.ESCAPE)
    page.wait()
    assert has_focus(page, "#group") and page.top("#locations") == before
    assert page.on("#group", "it.getBoundingClientRect().right") <= width


@on_both_sizes
def test_a_change_of_group_and_back_keep_the_readers_place_and_focus(show, width):
    page = show("groups", width)
    before = scroll_to(page, "#locations")
    first = listed(page)
    steps = page.choose("#group", "D")  # which has no charts above the list
    assert address(page) == {"group": "D"} and not opened(page)
    assert page.top("#locations") == pytest.approx(before, abs=2)
    page.travel(-steps)
    assert page.top("#locations") == pytest.approx(before, abs=2)
    assert listed(page) == first and has_focus(page, "#group")

    link = "#groups a[href$='group=C']"
    page.click(link)
    assert address(page) == {"group": "C"} and is_in_sight(page, "h1")
    page.travel(-1)
    assert is_in_sight(page, link) and has_focus(page, link)


@on_both_sizes
def test_back_from_a_place_returns_to_its_line_even_after_a_change_of_group(show, width):
    page, link = show("groups", width), "#table tbody tr:nth-child(3) a"
    page.on(link, "it.scrollIntoView({ block: 'center' })")
    before, name = page.top(link), page.text(link)
    page.press(link)
    assert is_in_sight(page, "#detail-name")
    steps = page.choose("#group", "C")
    assert opened(page) == name and "not clearly different for C" in page.text("#detail")
    page.travel(-steps - 1)
    assert page.top(link) == pytest.approx(before, abs=2) and has_focus(page, link)


def test_turning_the_phone_keeps_the_readers_place(show):
    page = show("periods", PHONE)
    before = scroll_to(page, "#locations h2")
    for size in ((browsers.HEIGHT, PHONE), (900, PHONE), (PHONE, browsers.HEIGHT)):
        page.resize(*size)
        page.until(f"innerWidth == {size[0]}")
        page.wait()
        assert page.top("#locations h2") == pytest.approx(before, abs=2)


@on_both_sizes
def test_printing_keeps_the_readers_place_and_says_what_is_filtered(show, chromium, width):
    page = show("ranked", width, show="clear", search="few")
    page.click("#sort-rows")
    before = page.top("#sort-rows")
    assert sheets_of_paper(chromium) > 2
    page.wait()
    assert page.top("#sort-rows") == pytest.approx(before, abs=2) and has_focus(page, "#sort-rows")
    assert not page.shows(".methods")
    chromium.emulate_media(media="print")
    printed = page.text("#locations")
    chromium.emulate_media(media="null")
    assert "Only these locations: With a clear gap. Only those that match “few”." in printed


@on_both_sizes
def test_a_sent_list_opens_at_the_list(show, width):
    page = show("groups", width)
    page.search("place 1")
    page.click("#sort-gap_shrunk")
    sent, seen = address(page), listed(page)
    assert sent == {"group": results.GROUP, "search": "place 1", "sort": "-gap_shrunk"}
    page = show("groups", width, **sent)
    assert listed(page) == seen and is_in_sight(page, "#locations h2")


def test_an_address_that_means_nothing_still_opens(show):
    page = show(
        "ranked", **dict.fromkeys(("outcome", "group", "show", "sort", "page"), "<b>constructor")
    )
    assert len(listed(page)) == 10
    assert "no group “<b>constructor”" in page.text("#unknown-group")
    page = show("ranked", location="nowhere")
    assert page.text("#absent").startswith("This view does not hold that location")
    assert not page.shows("#unknown-group") and not page.shows("#figures")


@on_both_sizes
def test_nights_with_places_that_rise_fall_leave_and_enter(show, width):
    page, changes = show("nights", width), pages.nights()[1].changes.set_index("location")
    gaps = (100 * changes[["gap_shrunk_before", "gap_shrunk"]]).map("{:+.1f}".format)
    alerts = page.text(".alert")
    for location in "023":
        assert re.search("†? → ".join(map(re.escape, gaps.loc[location])), alerts)
    assert "→ unranked" in alerts and "too few rows" in alerts

    page.click("nav a[href='#changes']")
    assert is_in_sight(page, "#changes .lead")
    moves = dict(zip(page.all("#moves a"), page.all("#moves tbody td:nth-child(2)"), strict=True))
    assert "higher" in moves["0"] and "lower" in moves["1"]
    assert moves["2"].startswith("No longer ranked") and moves["3"].startswith("Newly ranked")
    assert page.all("#history .x-tick") == ["1 Jan", "2 Jan", "3 Jan", "4 Jan"]

    for location, runs in {"0": 4, "2": 3, "3": 1}.items():
        page.click(f"#moves a[href$='location={location}']")
        assert len(page.all("#past .dot")) == runs
        assert page.text("#detail-changed").startswith("Since the previous run:")
        page.travel(-1)


@on_both_sizes
def test_each_results_own_view_is_one_step_away_and_keeps_the_place_and_the_group(show, width):
    page = show("annual", width)
    assert is_in_sight(page, "#places a")
    page.choose("#filter", "agreeing")
    assert listed(page) == ["0"]
    page.click("#table tbody a")
    assert page.all("#figures .of-verdict th") == ["A search", "A citation", "The hold"]
    page.click("#figures a[href*='hold']")
    assert opened(page) == "place 0" and "the hold is longer for B" in page.text("#detail")
    page.choose("#group", "C")
    page.choose("#outcome", "a search")
    assert opened(page) == "place 0"
    assert "a search is not clearly different for C" in page.text("#detail")
    page.choose("#outcome", "")
    assert "none is clearly higher or lower for C" in page.text("#detail")
    page.click("#close")
    page.click("#gaps a[href*='citation&group=B']")
    assert page.text("h1") == "Where does a citation differ most by side?"


@on_both_sizes
@pytest.mark.parametrize("outcome", ["", "a search"])
def test_one_place_prints_on_one_sheet_with_all_its_outcomes(show, chromium, width, outcome):
    page = show("annual", width, outcome=outcome, location="0")
    page.js("void (window.print = () => (window.printed = true))")
    page.click("#print-place")
    assert page.js("printed") and sheets_of_paper(chromium) == 1
    chromium.emulate_media(media="print")
    printed = page.text("main")
    chromium.emulate_media(media="null")
    for part in ("A search", "A citation", "The hold", "Typical location", wording.CAVEAT):
        assert part in printed
    assert "place 1" not in printed
    assert page.text("#in-brief").count(". ") == 2
