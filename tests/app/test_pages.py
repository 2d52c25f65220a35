"""The app as a user meets it, in Chromium."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.app.steps import NOT_OFFERED
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.reporting import ReportSettings

from support import run

ITEMS, GROUP = pl.col("^Q.*$"), "[name=group][value=group]"
HEADLINE = "1 of 12 items shows large DIF."


def assert_result_is(user, data, **options):
    difkit.analyze(data, **options).save("expected.csv")
    assert user.downloads("table.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_three_clicks_give_what_the_command_line_gives(user, responses, capsys):
    user.opens(user.saved(responses))
    user.clicks(GROUP, "[name='set.reference'][value=ref]", "#show")
    assert user.reads("main > .lead") == HEADLINE
    user.clicks("#fold-repeat summary", "#fold-plots summary")
    command, call = user.browser.texts("pre")
    assert command == "difkit analyze exam.csv --group group --reference ref"
    for what in ("report.html", "table.csv", "result.json", "recipe.toml", "plot.png"):
        assert run(capsys, *shlex.split(command)[1:], "--out", what)[0] == 0
        assert user.downloads(what).read_bytes() == Path(what).read_bytes(), what
    assert eval(call).items.equals(difkit.load("result.json").items)
    assert pl.read_excel(user.downloads("report.xlsx"), sheet_id=0)
    assert pl.read_csv(user.downloads("items.csv"))["item"].to_list() == responses.columns


def test_a_doubt_stands_beside_its_columns_and_a_click_settles_it(user, responses):
    coded = responses.with_columns(Q3=pl.when(pl.int_range(pl.len()) % 50 == 0).then(9).otherwise("Q3"))
    user.opens(user.saved(coded))
    user.clicks(GROUP)
    assert "of 'exam.csv'" in user.reads(".stops > p")
    assert user.reads(".stops tbody th") == "Q3"
    user.clicks(".stops .remedy", "#show")
    assert_result_is(user, coded, group="group", missing_codes=9)


@pytest.mark.parametrize("page", ["report", "screening"])
def test_a_caution_in_a_report_has_its_remedy_as_a_button(user, responses, page):
    user.opens(user.saved(responses.with_columns(Q7=np.arange(1000) % 2)))
    user.clicks(GROUP, f"#to-{page}")
    assert user.reads(".difkit .message > p").startswith("Q7 does not rise with the score.")
    user.clicks(".difkit .remedy")
    assert "11 items" in user.reads(".difkit header p")


def test_a_key_and_a_second_file_are_added(user, responses):
    numbered = responses.with_row_index("id")
    user.opens(user.saved(numbered.select("id", ITEMS.replace_strict({1: "B", 0: "C"}))))
    user.adds(
        ".stops [name='file.key']",
        user.saved(pl.DataFrame({"item": responses.columns[:12], "key": "B"}), "key.csv"),
    )
    user.adds("#add-join", user.saved(numbered.select("id", "group").reverse(), "people.csv"))
    user.clicks(".stops .remedy")
    user.clicks(GROUP, "#show")
    assert_result_is(user, "exam.csv", group="group", key="key.csv", join="people.csv", id="id")


def test_a_new_key_replaces_the_old_but_for_the_items_keyed_by_hand(user, responses):
    user.opens(user.saved(responses.with_columns(ITEMS.replace_strict({1: "B", 0: "C"}))))
    user.clicks(".stops .otherwise summary")
    user.types(".stops [name='set.key']", "C" * 12)
    user.types("#column [name='key.Q2']", "B")
    user.clicks(GROUP, ".adding [name='set.key']")
    key = pl.DataFrame({"item": responses.columns[:12], "key": list("BC" + "B" * 10)})
    user.adds("#add-key", user.saved(key, "key.csv"))
    user.clicks("#show")
    expected = difkit.analyze(responses, group="group").items["mh_p"]
    assert difkit.load(user.downloads("result.json")).items["mh_p"].equals(expected)


def test_columns_are_edited_in_place_and_the_recipe_repeats_it(user, responses):
    edited = responses.with_columns(
        Q2=1 - pl.col("Q2"),
        Q3=pl.col("Q3").replace_strict({1: "B", 0: "C"}),
        Q4=pl.col("Q4").replace_strict({1: 10, 0: 70}),
        group=pl.col("group").replace({"ref": "1", "foc": "2"}),
    )
    user.opens(user.saved(edited))
    user.clicks(GROUP, "#fold-names summary")
    user.types("[name='name.1']", "ref")
    user.types("[name='name.2']", "foc")
    user.clicks("[name='set.reference'][value=ref]")
    user.types("#column [name='key.Q3']", "B")
    user.types("#column [name='recode.Q4']", "10=1,70=0")
    user.clicks("#column [name='reverse.Q2']", "#fold-range summary")
    for control, value in (("from", "Q11"), ("to", "Q12"), ("role", "skip")):
        user.picks(f"#range-{control}", value)
    user.clicks("#range-apply", "#show")
    expected = difkit.analyze(responses, group="group", reference="ref", items="Q1:Q10").items[
        "item", "focal", "mh_p"
    ]
    assert difkit.load(user.downloads("result.json")).items["item", "focal", "mh_p"].equals(expected)
    user.downloads("items.csv")
    assert difkit.run(user.downloads("recipe.toml")).items["item", "focal", "mh_p"].equals(expected)


def test_another_group_leaves_the_items_as_they_were_and_the_file_is_not_read_again(user, responses):
    user.opens(
        user.saved(responses.with_columns(school=np.array(["a", "b"])[np.arange(1000) % 2]), "once.csv")
    )
    next(user.server.folder.rglob("once.csv")).write_text("")
    user.picks("#group-other", "Q5")
    user.clicks("[name=group][value=school]", "[name=group][value=group]", "#show")
    assert_result_is(user, responses, group="group")


def test_every_setting_is_offered_and_one_that_does_not_apply_says_why(user, responses):
    user.opens(user.saved(responses.with_columns(w=np.linspace(0.5, 1.5, 1000).round(2))))
    user.clicks(GROUP)
    user.picks(".stops [name='role.w']", "weights")
    names = (
        "() => [...document.querySelectorAll('.setting [name]')].map(control => control.name.split('.')[1])"
    )
    offered = set(user.page.evaluate(names))
    user.clicks("#show")
    user.unfolds()
    offered |= set(user.page.evaluate(names))
    assert offered == {*AnalyzeSettings.model_fields, *ReportSettings.model_fields} - {*NOT_OFFERED}
    assert user.page.is_disabled("#set-calibrate")
    assert "sampling weights" in user.reads("#set-calibrate-about")
    assert user.page.is_disabled("#set-methods-sibtest")
    assert "no effect without" in user.reads("#set-irt_lrt-about")
    user.clicks("#set-methods-std")
    assert_result_is(user, "exam.csv", group="group", weights="w", methods="std")


def test_a_change_tells_of_the_flags_and_back_reload_and_a_second_tab_keep_their_own(user, responses):
    user.analyses(responses)
    first = user.page.url
    user.unfolds()
    user.types("#set-alpha", "1e-40")
    assert "No longer flagged: Q1." in user.reads(".news")
    assert user.page.evaluate("document.activeElement.id") == "set-alpha"
    other = user.page.context.browser.new_page()
    other.goto(first)
    other.click("[name='set.reference'][value=ref]")
    other.wait_for_selector("text=The same items are flagged.")
    other.close()
    user.page.reload()
    assert user.page.input_value("#set-alpha") == "1e-40"
    assert user.page.is_checked("[name='set.reference'][value=foc]")
    user.page.go_back()
    user.page.wait_for_selector(f"text={HEADLINE}")


def test_a_failed_or_cancelled_run_leaves_the_last_result(user, responses):
    user.analyses(responses)
    user.unfolds()
    user.types("#set-anchor", "Q99")
    assert "“Anchor items” names 'Q99'" in user.reads(".state")
    assert user.reads("main > .lead") == HEADLINE
    assert not user.browser.violations()
    user.clicks("#set-calibrate")
    user.types("#set-calibrate_replications", "100000")
    user.page.fill("#set-anchor", "")
    user.page.keyboard.press("Enter")
    user.page.wait_for_selector("progress[value]")
    user.clicks("#cancel")
    assert "cancelled" in user.reads(".state")
    assert user.reads("main > .lead") == HEADLINE
    assert_result_is(user, "exam.csv", group="group")


def test_decisions_outlast_a_change_and_go_into_the_downloads(user, responses):
    user.analyses(responses)
    user.page.locator("article [value=revise]").first.check()
    user.clicks("[name='set.reference'][value=ref]")
    assert user.page.locator("article [value=revise]").first.is_checked()
    saved = user.downloads("result.json")
    assert [(entry.item, entry.decision) for entry in difkit.load(saved).decisions] == [("Q1", "revise")]
    user.opens(saved)
    assert user.reads("main > .lead") == HEADLINE
    assert user.page.locator("article [value=revise]").first.is_checked()


def test_a_result_of_the_first_release_opens(user):
    for saved in sorted((Path(__file__).parents[1] / "report" / "saved").glob("*-v1.json")):
        user.opens(saved)
        assert user.reads("main > .lead"), saved.name


def test_a_recipe_of_several_tests_asks_for_its_files(user, responses):
    tests = "".join(f"[[test]]\nname = '{year}'\ndata = '{year}/exam.csv'\n" for year in (2025, 2026, 2027))
    Path("years.toml").write_text(f"version = 1\n[settings]\ngroup = 'group'\n{tests}")
    user.opens("years.toml")
    assert not user.browser.violations()
    for year, rows in ((2025, responses), (2026, responses[100:]), (2027, responses[:0])):
        Path(str(year)).mkdir()
        user.adds(f"[name='for.{year}/exam.csv']", user.saved(rows, f"{year}/exam.csv"))
    result = difkit.load(user.downloads("result.json"))
    assert result.items.equals(difkit.run("years.toml").items)
    assert [failure.cause[:24] for failure in result.failures] == ["'exam.csv' has no rows o"]


def test_users_text_stays_text(user, responses):
    markup = "<img src=x onerror=alert(1)>'\"{{ 7*7 }}"
    marked = responses.rename({"Q1": f"Q1{markup}"}).with_columns(pl.col("group") + markup)
    user.opens(user.saved(marked, "{{ 7 + 7 }} é's.csv"))
    user.picks("#group-other", "group")
    for selector in ("#to-data", "#show", "#to-screening"):
        user.clicks(selector)
        assert markup in user.reads("#page")
        assert not user.page.locator("img").count()
    assert user.downloads("table.csv").name == "{{ 7 + 7 }} é's-screening-table.csv"


def test_what_is_no_table_is_explained(user):
    Path("empty.csv").touch()
    user.opens("empty.csv")
    assert user.reads(".stops > p").startswith("'empty.csv' is empty.")
    shutil.copy("empty.csv", "empty.json")
    user.opens("empty.json")
    assert user.reads(".stops > p").startswith("'empty.json' is not complete JSON")


@pytest.mark.parametrize("width", [1280, 390])
def test_each_page_is_accessible_and_fits(user, responses, width):
    def check():
        user.unfolds()
        assert user.page.evaluate("document.documentElement.scrollWidth") <= width
        assert not user.browser.violations()

    user.browser.resize(width)
    user.page.goto(user.server.link)
    check()
    user.opens(user.saved(responses.with_columns(age=np.arange(1000) % 60)))
    for selectors in ([GROUP], [".stops .remedy", "#show"], ["#to-screening"], ["#to-sample-size"]):
        user.clicks(*selectors)
        check()


def test_the_sample_size_is_that_of_the_library(user):
    user.page.goto(f"{user.server.link}0/sample-size")
    for name, text in (("replications", "20"), ("test", "mh"), ("shift", "1")):
        user.types(f"#set-{name}", text)
    assert user.page.is_disabled("#set-area")
    difkit.power(replications=20, test="mh", shift=1, workers=1).save("expected.csv")
    assert user.downloads("table.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_the_demo_by_keyboard_and_the_page_says_when_the_program_has_stopped(user, start_server):
    with start_server() as server:
        user.page.goto(server.link)
        for button in ("[name=demo]", "#show"):
            user.page.press(button, "Enter")
            user.settled()
        assert "of 75 items" in user.reads("main > .lead")
    user.page.wait_for_selector("text=difkit has stopped.")
    assert "of 75 items" in user.reads("main > .lead")


def test_covariates_that_are_crossed_or_banded_do_not_stop_a_screening(server, responses):
    row = pl.int_range(pl.len())
    frame = responses.with_columns(sex=row % 2, school=row % 3, age=20 + row % 50)
    _, _, path = server.send("0/open", files=[("open", "exam.csv", frame.write_csv())])
    settings = {"set.covariate": "sex+school\nage", "set.bands": "age=40", "set.labels": "sex:0=f,1=m"}
    _, text, _ = server.send(path, {"group": "group", **settings, "go": "screening"})
    assert "1,000 examinees and 12 items" in text


def test_a_column_leaves_a_typed_list_of_groups_when_it_gets_another_role(server, responses):
    row = pl.int_range(pl.len())
    frame = responses.with_columns(sex=row % 2, school=row % 3, area=row // 3 % 2)
    _, _, path = server.send("0/open", files=[("open", "exam.csv", frame.write_csv())])
    _, _, path = server.send(path, {"set.group": "group,area\nsex+school"})
    _, text, _ = server.send(path, {"role.area": "skip", "role.school": "skip"})
    assert "Now comparing group, and also sex." in text
