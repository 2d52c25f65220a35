"""What a committee is told first, on the cards, and in which words."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.report.analysis import comparison, report, write_up
from difkit.report.model.document import Card, Heading, Table, Technical
from difkit.report.model.figure import Boxes
from difkit.report.render import page
from difkit.settings.reporting import ReportSettings

from reading import blocks_of, card, text_of
from support import as_frame, exam


def changed(result, item, **columns):
    row = pl.col("item") == item
    edits = {name: pl.when(row).then(pl.lit(value)).otherwise(name) for name, value in columns.items()}
    return replace(result, items=result.items.with_columns(**edits))


@pytest.fixture(scope="module")
def ratings():
    """Answers from 1 to 4. The focal group endorses Q1 less."""
    scores, group = exam(900, 8, seed=2, harder=[0.9], categories=4)
    return as_frame(scores + 1, group)


def test_the_first_screen_is_the_headline_the_cautions_and_the_flags(frame):
    result = difkit.analyze(
        frame.with_columns(Q7=1 - pl.col("Q7")), group="group", reference="ref", screen=True
    )
    headline, caution, table, *_ = blocks_of(replace(result, texts={"Q1": "Six balls make an over."}))
    assert headline.style == "lead" and caution.style == "caution" and "Q7" in caution.text
    headings = [
        "Item",
        "Wording",
        "Class",
        "At a disadvantage",
        "By (percentage points)",
        "Evidence",
        "Decision",
    ]
    assert [column.heading for column in table.columns] == headings
    assert table.frame["item", "wording", "behind"].row(0) == ("Q1", "Six balls make an over.", "foc")


def test_firm_flags_come_first(result):
    doubted = changed(changed(result, "Q1", firm=False), "Q2", firm=True)
    assert re.findall(r"^(Q\d) .*(firm|may be chance)$", doubted.summary(), re.M) == [
        ("Q2", "firm"),
        ("Q1", "may be chance"),
    ]
    assert "may be chance" in card(doubted, "Q1") and "may be chance" not in card(doubted, "Q2")


def test_several_comparisons_have_a_grid_and_a_short_summary(eleven):
    grid = blocks_of(eleven)[1]
    assert grid.frame.height == 10 and sum(column.format == "class" for column in grid.columns) == 11
    [third] = [column.name for column in grid.columns if column.heading == "People number 3"]
    assert grid.frame.filter(pl.col(third) != "A")["item", third].rows() == [("Q3", "C-")]
    assert len(eleven.summary().splitlines()) <= 60 and "chance alone would flag" in text_of(
        blocks_of(eleven)
    )
    assert "reference group" not in card(eleven, "Q40") + card(eleven, "Q3")
    [methods] = write_up.methods_paragraphs(comparison.comparisons(eleven))
    assert all(f"People number {k} (focal, n = 1,500)" in methods for k in range(1, 12))


def test_many_groups_are_summed_up_by_item_and_by_group(many_groups):
    result = many_groups(20, 25, 20, n=400)
    assert (
        result.summary().startswith("A typical comparison finds DIF in")
        and len(result.summary().splitlines()) <= 60
    )


def test_scales_share_a_grids_columns_and_subsets_have_their_own(frame):
    data = frame.with_columns(year=pl.int_range(pl.len()) % 2)
    result = difkit.analyze(
        data, group="group", reference="ref", by="year", scale=["a=Q1,Q3:Q8", "b=Q2,Q9:Q14"]
    )
    grid = next(block for block in blocks_of(result) if isinstance(block, Table))
    assert grid.spans()[1:3] == [("year 0: against ref", 1), ("year 1: against ref", 1)]
    assert ("Q1", "a") in grid.frame["item", "scale"].rows()
    assert sum(isinstance(block, Card) for block in blocks_of(result)) == 14


def test_a_withheld_verdict_names_the_sets_and_what_to_do():
    result = difkit.analyze(as_frame(*exam(2000, 10, seed=1, harder=[1] * 5)), group="group")
    assert result.summary().startswith("The data cannot say which items are fair.")
    assert (
        "=Q1,Q2,Q3,Q4,Q5" in result.summary()
        and "--scale" in result.summary()
        and "--anchor" in result.summary()
    )
    text = text_of(blocks_of(result))
    assert (
        "Q1, Q2, Q3, Q4 and Q5" in text
        and "separate scales" in text
        and "--" not in re.sub("-{3,}|-- ", "", text)
    )


def test_the_committees_text_names_no_option(frame):
    data = frame.with_columns(Q7=1 - pl.col("Q7"), Q8=pl.int_range(pl.len()) % 2)
    result = difkit.analyze(
        data, group="group", focal="foc", screen=True, purify="none", purify_on="significance"
    )
    screening = [b for block in blocks_of(result) if isinstance(block, Technical) for b in block.blocks]
    screening = screening[: screening.index(Heading("Technical detail"))]
    assert "--min-discrimination" in result.summary()
    assert not re.search("--[a-z]", text_of([*blocks_of(result), *screening]))


def test_a_card_says_why_the_published_rules_disagree(result):
    assert "The published rules say A" not in card(result, "Q1")
    lenient = changed(result, "Q1", ets_lr="A", ets_mh="A", jodoin_gierl="A")
    assert "say A because they match on the raw score" in card(lenient, "Q1")
    assert "see only the average gap" in card(
        changed(lenient, "Q1", dif_type="nonuniform", favors=None), "Q1"
    )


@pytest.mark.parametrize(
    ("rule", "effect"), [("ets_mh", "mh_log_or"), ("ets_lr", "beta2"), ("crane", "beta2")]
)
def test_another_rule_gives_its_own_effect(frame, rule, effect):
    result = difkit.analyze(frame, group="group", reference="ref", verdict=rule)
    size, low, high = result.items.select(effect, f"{effect}_low", f"{effect}_high").row(0)
    assert f"{size:+.2f} (95% interval {low:.2f} to {high:.2f})" in card(result, "Q1")


def test_the_overview_has_bands_only_under_a_rule_that_classes_its_effect(frame):
    for rule, banded in (("ets_mh", True), ("jodoin_gierl", False)):
        marks = report.figure(difkit.analyze(frame, group="group", verdict=rule), None).plots[0].marks
        assert any(isinstance(mark, Boxes) for mark in marks) == banded


def test_a_questionnaire_has_its_own_words(ratings):
    result = difkit.analyze(ratings, group="group", reference="ref", cut_score=20)
    text = text_of(blocks_of(result)) + " ".join(result.summary().split())
    assert not re.search(r"favour|\bpass|examinee|\bability|advantage", text, re.I)
    for phrase in (
        "the ref group endorses Q1 more than the foc group",
        "score at or above the cut-off of 20",
        "the flag holds with 7 of the 7 other items",
    ):
        assert phrase in text
    assert "pass mark of 20" in result.summary(wording="exam").replace("\n", " ")
    assert (
        "respondents"
        in difkit.analyze(as_frame(*exam(100)), group="group", wording="questionnaire").summary()
    )


@pytest.mark.parametrize(
    ("p", "phrase"), [(0.5, "do not differ from each other"), (0.001, "differ from each other on")]
)
def test_the_steps_are_compared_with_each_other(rich, p, phrase):
    steps = replace(rich, items=rich.items.with_columns(steps_p_adjusted=p))
    assert f"the steps {phrase}" in " ".join(steps.summary().split())


def test_a_continuous_covariate_is_compared_at_two_values(ratings):
    age = np.where(ratings["group"] == "foc", 60, 40) + np.random.default_rng(0).normal(0, 4, len(ratings))
    result = difkit.analyze(ratings.drop("group").with_columns(age=age), covariate="age")
    assert "Endorsed more by the lower age group" in card(result, "Q1")
    assert "age 61 and 39: 1 SD above and below the mean" in card(result, "Q1")
    assert "focal, n" not in write_up.methods_paragraphs(comparison.comparisons(result))[0]


def test_a_reverse_worded_item_is_endorsed_the_other_way(ratings):
    result = difkit.analyze(
        ratings.with_columns(Q1=5 - pl.col("Q1")), group="group", reference="ref", reverse="Q1"
    )
    assert "Reverse-worded, and endorsed less by the ref group" in card(result, "Q1")
    # 0.1.0 recorded only the setting.
    assert card(replace(result, reversed_items=()), "Q1") == card(result, "Q1")


def test_a_questionnaire_has_the_table_that_reviewers_expect(ratings):
    result = difkit.analyze(ratings, group="group", reference="ref")
    [table] = [b for b in blocks_of(result) if isinstance(b, Table) and b.caption.startswith("Logistic")]
    names = [
        "item",
        "lrt_uniform_p",
        "lrt_nonuniform_p",
        "lrt_joint_p",
        "delta_mcfadden_total",
        "beta1_change_pct",
        "severity",
    ]
    assert [column.name for column in table.columns][:7] == names and table.frame[names].equals(
        result.items[names]
    )


def test_scores_are_in_the_files_own_codes(ratings):
    """A point more for every answer moves a score by as many points as it has items."""
    from_1, from_0 = (
        difkit.analyze(ratings.with_columns(pl.exclude("group") - less), group="group", reference="ref")
        for less in (0, 1)
    )
    for item, length in (("Q1", 8), ("Q2", 7)):
        one, zero = (report.figure(each, item).plots[0].marks[0].x for each in (from_1, from_0))
        assert np.subtract(one, zero) == pytest.approx(length)
    crossing = changed(from_1, "Q1", dif_type="mixed", crossing_score=6.5, favors_high="ref")
    assert "cross at a score of about 14.5" in card(crossing, "Q1")


def test_curves_reach_the_thin_end_of_a_symptom_scale():
    group = np.arange(5000) % 2
    rng = np.random.default_rng(0)
    scores = rng.binomial(3, 1 / (1 + np.exp(3 - 1.6 * rng.normal(size=(5000, 1)))), (5000, 9))
    curves = difkit.analyze(scores, group=group, as_is=True).curves
    assert curves["score"].max() > np.quantile(scores.sum(1), 0.99) >= 18
    assert curves.filter(
        pl.col("n_focal").is_between(1, 4) | pl.col("n_reference").is_between(1, 4)
    ).is_empty()


def test_the_methods_paragraph_says_who_was_left_out_and_whose_limit_it_was(frame):
    data = frame.with_columns(pl.when(pl.int_range(pl.len()) >= 3).then("group"))
    [text] = write_up.methods_paragraphs(comparison.comparisons(difkit.analyze(data, group="group", crane=7)))
    assert (
        "Examinees left out: 3 with no label" in text
        and "7% in" in text
        and "our own limit; cf. Crane" in text
    )


def test_a_page_has_no_inline_style_or_handler(rich):
    assert not re.search(r"\s(style|on\w+)=", page.body(report.document(rich, ReportSettings())))
