"""The HTML report in a real browser."""

import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Open a result's report, and afterwards check that the page logged and requested nothing."""
    page, path = browser.new_page(), tmp_path / "report.html"
    messages, requests = [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def opened(result):
        result.save(path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert messages == [] and requests == [path.as_uri()]


def items_table(page):
    return page.locator(".searchable").first


def column(page, name):
    headings = (
        items_table(page).locator("th[data-column]").evaluate_all("all => all.map(th => th.dataset.column)")
    )
    return (
        items_table(page)
        .locator(f"tbody tr:visible td:nth-child({headings.index(name) + 1})")
        .all_text_contents()
    )


def test_the_numbers_on_the_page_are_the_results(show, result):
    page, items = show(result), result.items
    assert column(page, "item") == items["item"].to_list()
    assert column(page, "severity") == items["severity"].to_list()
    for name in ("effect", "mh_delta"):
        assert list(map(float, column(page, name))) == [round(value, 2) for value in items[name]]
    assert list(map(float, column(page, "gap"))) == [round(100 * value, 1) for value in items["difference"]]
    card = page.locator("article").first.inner_text()
    assert (
        card.startswith("Q1")
        and f"{100 * items['difference'][0]:.1f} percentage points lower in the foc group" in card
    )


def test_a_mark_stands_where_the_axis_says(show, result):
    plot = show(result).locator("svg.axes[role=group]").first

    def middle(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    zero, one, name = (middle(plot.locator(f'text:text-is("{text}")')) for text in ("0", "1", "Q1"))
    x, y = middle(plot.locator('a:has(title:text("Q1:")) path'))
    assert (x - zero[0]) / (one[0] - zero[0]) == pytest.approx(result.items["effect"][0], abs=0.01)
    assert y == pytest.approx(name[1], abs=3)


def test_sorting(show, result):
    page = show(result)
    for descending in (False, True):
        items_table(page).locator("th[data-column=effect] button").click()
        assert column(page, "item") == result.items.sort("effect", descending=descending)["item"].to_list()
    items_table(page).locator("th[data-column=item] button").click()
    assert column(page, "item") == [f"Q{number}" for number in range(1, 15)]


def test_filtering(show, result):
    page = show(result)
    items_table(page).locator("input").fill("q1")
    assert column(page, "item") == ["Q1", "Q10", "Q11", "Q12", "Q13", "Q14"]
    items_table(page).locator("select").select_option("BC")
    assert column(page, "item") == ["Q1"]
    assert items_table(page).locator("output").inner_text() == "1 of 14 rows"


def test_names_are_text_and_not_markup(show, awkward):
    page = show(awkward[0])
    assert column(page, "item")[:7] == awkward[1][:7]
    assert page.locator("b, r").count() == 0 and page.locator("script").count() == 1


def test_it_fits_a_phone_even_unfolded(show, rich):
    page = show(rich)
    page.set_viewport_size({"width": 360, "height": 740})
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
