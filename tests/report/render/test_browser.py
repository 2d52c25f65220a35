"""The HTML report in real browsers."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest

import difkit
from difkit.report.analysis import report
from difkit.report.render import page
from difkit.settings.reporting import ReportSettings

import browsers
from support import as_frame, exam

ITEMS = "#all-items + .table"
OPEN = "document.querySelector('dialog').open"
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Start each browser once, when a test first wants it."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(getattr(browsers, name)(tmp_path_factory.mktemp(name))))


@pytest.fixture
def browser(request, running):
    """Afterwards, check that the page logged and requested nothing."""
    browser = running(request.param)
    browser.resize(1200)
    browser.problems.clear()
    yield browser
    browser.run("() => localStorage.clear()")
    assert browser.problems == []


both = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def pages():
    """The pages made so far, each beside its result, which keeps that result's id from being used again."""
    return {}


@pytest.fixture
def show(browser, pages, tmp_path):
    def opened(result, card="", **options):
        if options or id(result) not in pages:
            result.save(path := tmp_path / f"report{len(pages)}.html", **options)
            pages[id(result)] = result, path.as_uri()
        browser.open(pages[id(result)][1] + card)
        return browser

    return opened


def column(browser, name):
    place = browser.run("s => document.querySelector(s).cellIndex", f"{ITEMS} th[data-column={name}]")
    return browser.texts(f"{ITEMS} tbody td:nth-child({place + 1})")


def card_title(browser):
    browser.wait(OPEN)
    return browser.texts("dialog h3")[0].split()[0]


@only_chromium
def test_the_numbers_on_the_page_are_the_results(show, result):
    browser, items = show(result), result.items
    assert column(browser, "item") == items["item"].to_list()
    assert column(browser, "severity") == items["severity"].to_list()
    for name in ("effect", "mh_delta"):
        assert list(map(float, column(browser, name))) == [round(value, 2) for value in items[name]]
    assert list(map(float, column(browser, "gap"))) == [
        round(100 * value, 1) for value in items["difference"]
    ]
    points = f"{100 * items['difference'][0]:.1f}"
    assert browser.texts(".lead + .table td")[:5] == ["Q1", items["severity"][0], "foc", points, "firm"]
    assert f"{points} percentage points lower in the foc group" in browser.texts("article")[0]


@only_chromium
def test_a_mark_stands_where_the_axis_says(show, result):
    plot = show(result).page.locator("svg.axes[role=group]")

    def middle(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    zero, one, name = (middle(plot.locator(f'text:text-is("{text}")')) for text in ("0", "1", "Q1"))
    x, y = middle(plot.locator('a:has(title:text("Q1:")) path'))
    assert (x - zero[0]) / (one[0] - zero[0]) == pytest.approx(result.items["effect"][0], abs=0.01)
    assert y == pytest.approx(name[1], abs=3)


@both
@pytest.mark.parametrize("way_in", [f"{ITEMS} a[href='#item-Q9']", "svg a[href='#item-Q9'] circle"])
def test_to_an_unflagged_items_plot_and_back(show, result, way_in):
    browser = show(result)
    assert not browser.run("() => document.querySelector('#item-Q9 svg')")
    for leave in (browser.back, lambda: browser.click("[data-action=back]")):
        browser.click(way_in)
        where = browser.run("() => scrollY")
        assert card_title(browser) == "Q9" and browser.texts("dialog svg.axes") and where > 0
        assert browser.run("() => location.hash") == "#item-Q9"
        browser.click("[data-action=next]")
        browser.wait("document.querySelector('dialog h3').textContent.startsWith('Q10')")
        leave()
        browser.wait(f"!{OPEN} && !location.hash")
        assert browser.run("() => scrollY") == pytest.approx(where, abs=1)


@both
def test_a_card_has_an_address_of_its_own(show, awkward, eleven):
    browser = show(awkward[0])
    for link in browser.run(
        "s => [...document.querySelectorAll(s)].map(a => [a.href, a.text])", f"{ITEMS} a"
    )[2:6]:
        browser.open(link[0])
        assert card_title(browser) == link[1].split()[0]
    show(eleven, "#item-Q40")
    assert card_title(browser) == "Q40" and len(browser.texts("dialog .plot")) == 11
    assert "People number 11" in "".join(browser.texts("dialog svg.axes"))
    browser.click("[data-action=back]")
    browser.wait(f"!{OPEN} && !location.hash")


@both
def test_decisions_survive_a_reload_and_come_back_in_a_rerun(show, frame, result, tmp_path):
    reason = '=1+1, "café"\nsee 阅读'
    browser = show(result)
    browser.click("#item-Q1 [value=drop]")
    browser.type("#item-Q1 textarea", reason)
    browser.click(f"{ITEMS} a[href='#item-Q9']")
    browser.wait(OPEN)
    browser.click("dialog [value=keep]")
    browser.reload()
    browser.wait(OPEN)
    assert browser.run("() => document.querySelector('dialog :checked').value") == "keep"
    browser.press("Escape")
    browser.wait(f"!{OPEN}")
    assert browser.texts(".lead + .table [data-decision]") == ["drop", ""]
    assert browser.texts(".review output")[0].startswith("Flagged items decided: 1 of 2. Changes are kept")
    file = shutil.copy(browser.download("[data-action=download]", "decisions.csv"), tmp_path)
    assert "\"'=1+1" in (tmp_path / "decisions.csv").read_text("utf-8-sig")

    browser.run("() => localStorage.clear()")
    show(difkit.analyze(frame.drop("Q9"), group="group", alpha=0.01), decisions=file)
    assert browser.texts(".lead + .table [data-decision]") == ["drop", ""]
    assert browser.run("() => document.querySelector('#item-Q1 textarea').value") == reason
    assert "Already reviewed: 1 of the 2 flagged items. Still to review: Q2." in browser.texts("main")[0]
    # The decision on an item that this run lacks is not lost.
    assert '"Q9","keep"' in browser.download("[data-action=download]", "decisions.csv").read_text("utf-8-sig")


@only_chromium
def test_another_exam_with_the_same_names_has_its_own_decisions(show, result):
    show(result).click("#item-Q1 [value=drop]")
    other = difkit.analyze(as_frame(*exam(900, 14, seed=4, harder=[0.9])), group="group", reference="ref")
    assert show(other).texts(".lead + .table [data-decision]")[0] == ""


@both
def test_the_keyboard_alone_opens_a_card_decides_and_returns(show, result):
    browser = show(result)

    def tab_to(selector):
        for _ in range(20):
            browser.press("Tab")
            if browser.run("s => document.activeElement.matches(s)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("[href='#item-Q2']")
    browser.press("Enter")
    assert card_title(browser) == "Q2"
    tab_to("dialog [type=radio]")
    browser.press("ArrowLeft")
    browser.press("Escape")
    browser.wait(f"!{OPEN} && !location.hash")
    assert browser.run("() => document.activeElement.textContent") == "Q2"
    assert browser.texts(".lead + .table [data-decision]") == ["", "drop"]


@both
def test_the_committees_copy_is_short(show, eleven):
    browser = show(eleven)
    browser.click("#item-Q3 [value=revise]")
    browser.type("#item-Q3 textarea", "Mentions cricket")
    pages = browser.printed()
    text = " ".join(pages)
    assert len(pages) <= 12 and text.count("Decision:") == 10 and "revise. Mentions cricket" in text
    assert "We examined 44 items" in text and "Technical detail" not in text and "--" not in text
    assert "All items" not in text


@both
def test_the_technical_copy_repeats_a_long_tables_headings(show):
    browser = show(difkit.analyze(as_frame(*exam(300, 70, seed=1)), group="group"))
    browser.click("[name=technical]")
    # The rest of the technical copy is many pages, which are slow to print and to read.
    browser.run("() => document.querySelectorAll('details').forEach(details => details.remove())")
    pages = browser.printed()
    assert sum("intervalMHdelta" in text.replace(" ", "") for text in pages) >= 2 and any(
        "Technical detail" in text for text in pages
    )


@both
def test_it_fits_a_phone_with_long_names(show, frame, rich):
    names = {f"Q{k}": f"How often did you read for pleasure, part {k}" for k in range(1, 15)}
    labels = frame["group"].replace(
        {"ref": "Speaks the language of the test", "foc": "Speaks another language"}
    )
    for result in (
        difkit.analyze(frame.rename(names).with_columns(labels), group="group", items="How*"),
        rich,
    ):
        browser = show(result)
        # Firefox's window goes no narrower than about 500 pixels.
        browser.resize(390)
        browser.run("() => { document.body.style.width = '374px' }")
        browser.run("() => document.querySelectorAll('details').forEach(details => details.open = true)")
        browser.wait("!document.querySelector('details > template')")
        assert browser.run("() => document.body.scrollWidth") <= 374
        assert browser.run(_OVERPRINTED) == []
        assert browser.run(_SCROLLED_NAME, ITEMS) >= 0


_OVERPRINTED = """() => [...document.querySelectorAll('svg.axes')].flatMap(plot => {
    const all = [...plot.querySelectorAll('text')].map(text => [text.textContent, text.getBoundingClientRect()]);
    const over = (a, b) => a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 9;
    return all.flatMap(([a, one], i) => all.slice(0, i).filter(([, other]) => over(one, other)).map(([b]) => [a, b]));
})"""
_SCROLLED_NAME = """table => {
    document.querySelector(`${table} .scroll`).scrollLeft = 1000;
    return document.querySelector(`${table} td.item`).getBoundingClientRect().left;
}"""


@only_chromium
def test_sorting_shows_the_top_rows(show, awkward):
    result, scroll = awkward[0], f"document.querySelector('{ITEMS} .scroll')"
    browser = show(result)
    for descending in (False, True):
        browser.run(f"() => {{ {scroll}.scrollTop = 200 }}")
        browser.click(f"{ITEMS} th[data-column=effect] button")
        effects = list(map(float, column(browser, "effect")))
        assert (
            effects == sorted(effects, reverse=descending) and browser.run(f"() => {scroll}.scrollTop") == 0
        )
    browser.click(f"{ITEMS} th[data-column=item] button")
    assert [name for name in column(browser, "item") if name[0] == "Q"] == [f"Q{k}" for k in range(9, 31)]


@both
def test_a_search_finds_whole_words_and_agrees_with_its_rows_after_back(show, frame, tmp_path):
    sexes = frame["group"].replace({"ref": "male", "foc": "female"})
    browser = show(difkit.analyze(frame.with_columns(sexes), group="group"))
    browser.type(f"{ITEMS} input", "male")
    assert column(browser, "item") == ["Q2"] and browser.texts(f"{ITEMS} output") == ["1 of 14 rows"]
    (tmp_path / "other.html").write_text("<title>Elsewhere</title>")
    browser.visit((tmp_path / "other.html").as_uri())
    browser.back()
    typed = browser.run("s => document.querySelector(s).value", f"{ITEMS} input")
    assert len(column(browser, "item")) == (1 if typed else 14)


@only_chromium
def test_filtering_by_class(show, result):
    browser = show(result)
    browser.type(f"{ITEMS} input", "q1")
    assert column(browser, "item") == ["Q1", "Q10", "Q11", "Q12", "Q13", "Q14"]
    browser.page.select_option(f"{ITEMS} select", "BC")
    assert column(browser, "item") == ["Q1"]


@only_chromium
def test_names_are_text_and_not_markup(show, awkward):
    browser = show(replace(awkward[0], texts={"Q20": "<b>bold</b>"}))
    assert column(browser, "item")[:7] == awkward[1][:7]
    browser.click(f"{ITEMS} a[href='#item-Q20']")
    assert card_title(browser) == "Q20" and browser.texts("dialog blockquote") == ["<b>bold</b>"]
    assert browser.run("() => document.querySelectorAll('b, r, script').length") == 1


@only_chromium
def test_axe_finds_nothing_serious(show, result, rich):
    for each in (result, rich):
        browser = show(each)
        browser.run(
            "() => document.querySelectorAll('article details').forEach(details => details.open = true)"
        )
        assert browser.violations() == []
        browser.click(f"{ITEMS} a[href='#item-Q5']")
        browser.wait(OPEN)
        assert browser.violations() == []


@only_chromium
def test_another_page_can_show_it_under_a_strict_policy_and_replace_it(browser, result, rich, tmp_path):
    first, second = (page.body(report.document(each, ReportSettings())) for each in (result, rich))
    (tmp_path / "report.css").write_text(page.style(), "utf-8")
    (tmp_path / "report.js").write_text(page.script(), "utf-8")
    (tmp_path / "host.html").write_text(
        """<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="default-src file:">
        <link rel="stylesheet" href="report.css"><script src="report.js" defer></script>"""
        + first,
        "utf-8",
    )
    browser.open((tmp_path / "host.html").as_uri())
    browser.run("markup => { document.body.innerHTML = markup; difkitReport.start() }", second)
    browser.click(f"{ITEMS} a[href='#item-Q5']")
    assert card_title(browser) == "Q5" and len(browser.texts("dialog .plot")) == 2
    browser.problems[:] = [
        problem for problem in browser.problems if not problem.startswith(tmp_path.as_uri())
    ]
