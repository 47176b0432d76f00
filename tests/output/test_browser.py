import shutil

import pytest

from sddist.output.files import render
from sddist.output.report import data
from tests.output import results

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The test fails if the page logs anything, or asks for anything."""
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def show(files, width=1280):
        path.write_bytes(files["report.html"])
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def listed(page):
    return page.locator("#table tbody button").all_text_contents()


def test_sort_search_and_open_a_location(show):
    ranking = results.ranked().ranking
    page = show(render(results.ranked()))
    assert listed(page) == ranking["location"][:15].tolist()
    page.click("#next")
    assert listed(page) == ranking["location"][15:].tolist()

    for ascending in (False, True):
        page.get_by_role("button", name="Adjusted gap").press("Enter")
        expected = ranking.sort_values("adjusted_gap", ascending=ascending)["location"]
        assert listed(page) == expected[:15].tolist()

    page.fill("#search", "EVO")
    assert listed(page) == ["Évora"]
    page.get_by_role("button", name="Évora").press("Enter")
    row, detail = ranking.set_index("location").loc["Évora"], page.inner_text("#detail")
    assert page.evaluate("document.activeElement.id") == "detail-name"
    assert f"Rank {row['rank']} of 22" in detail
    assert "155 of 300 (51.7%) for <i>B</i>, and 120 of 400 (30.0%) for A" in detail
    assert f"is +21.7. Adjusted for any features, it is {100 * row['adjusted_gap']:+.1f}" in detail
    assert "The odds are higher for <i>B</i> than for A" in detail

    page.fill("#search", "")
    page.select_option("#filter", "unranked")
    assert listed(page) == ["absent", "few rows"]
    page.get_by_role("button", name="few rows").click()
    assert "A group has fewer than 30 rows." in page.inner_text("#detail")
    assert page.locator("#gap-chart").is_hidden()


def test_names_stay_text_in_labels_legends_and_hovers(show):
    page = show(results.second_night(results.ranked()))
    labels = page.locator("#ranking-chart .ytick").all_text_contents()
    assert labels == results.ranked().ranking["location"][:20].tolist()
    assert page.locator("#history-chart .legendtext").all_text_contents() == labels[:5]

    dot = page.locator("#ranking-chart .scatterlayer .trace:last-child .point").nth(1)
    dot.hover(force=True)
    assert page.locator("#ranking-chart .hovertext").text_content().startswith(labels[1])
    dot.click(force=True)
    assert page.inner_text("#detail-name").startswith(labels[1])
    assert page.locator("main b, main i, main u, main img, svg a").count() == 0


def test_choosing_a_group(show):
    page = show(render(results.several()))
    assert page.locator("#noise").is_visible()
    page.select_option("#group", index=1)
    assert page.locator("#noise").is_hidden()
    assert "<i>B</i> compared with A" in page.inner_text("#detail-name")
    page.select_option("#group", index=2)
    assert page.locator("#ranking").is_hidden()
    assert "Not ranked." in page.inner_text("#table")


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: results.ranked(rank_by="sdd"), "It has no interval"),
        (lambda: results.ranked(rank_by="adjusted_gap", suppress_below=11), "rank is hidden"),
        (lambda: results.ranked(suppress_below=500), "a hidden number"),
        (lambda: results.ranked(min_rows=999), "No location is ranked"),
        (results.compared, "works differently for the two data sets (p < 0.001)"),
        (lambda: results.compared("few rows"), "could not be compared"),
    ],
)
def test_every_kind_of_result_fits_a_phone_and_prints(show, result, expected):
    page = show(render(result()), width=375)
    text = page.inner_text("main")
    assert expected in text
    assert not {"NaN", "null", "undefined"} & set(text.replace(".", " ").split())
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.pdf().startswith(b"%PDF")


def test_a_shortened_page_says_so(show, monkeypatch):
    monkeypatch.setattr(data, "MOST_ROWS", 5)
    page = show(render(results.ranked()))
    assert "the top 5 of 22 ranked locations" in page.inner_text("#shortened")
