"""Sentences and labels that would mislead without what stands beside them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.cautions import Caution
from difkit.report.analysis import report
from difkit.report.model.document import Table
from difkit.report.model.figure import Boxes

from reading import blocks_of, card, text_of
from support import as_frame, exam


def test_a_published_rule_is_named_and_one_without_an_interval_clears_nothing(frame, result):
    assert "The classes follow" not in text_of(blocks_of(result))
    text = text_of(blocks_of(difkit.analyze(frame.drop("Q1", "Q2"), group="group", verdict="mcfadden")))
    assert text.startswith(
        "None of the 12 items is flagged. The classes follow the change in McFadden's R². "
        "An item that is not flagged may still have moderate DIF."
    )
    text = text_of(blocks_of(difkit.analyze(frame, group="group", verdict="ets")))
    assert "The classes follow the ETS rule" in text and "may still have" not in text


@pytest.mark.parametrize(
    ("points", "fair", "turns"),
    [(0.3, 0.35, True), (0.3, 0.45, False), (-0.3, 0.45, True), (0.3, 0.3999, False)],
)
def test_a_loss_of_points_beside_a_gain_in_passes_is_explained(frame, points, fair, turns):
    result = difkit.analyze(frame, group="group", cut_score=8)
    effects = result.score_effects.with_columns(points=points, pass_rate_focal=0.4, fair_pass_rate_focal=fair)
    assert ("runs the other way" in text_of(blocks_of(replace(result, score_effects=effects)))) == turns


def test_a_purified_scores_axis_says_how_many_items_it_has(result):
    assert result.items.filter(~pl.col("anchor_lr"))["item"].to_list() == ["Q1", "Q2"]
    labels = [report.figure(result, name).plots[0].x.label for name in ("Q1", "Q3", "test-curves")]
    assert labels == [f"Matching score ({n} of 14 items)" for n in (13, 12, 12)]


def test_each_further_flag_on_a_card_says_which_way_it_leans():
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(5), 1000)
    logit = rng.normal(size=(5000, 1)) - rng.uniform(-1, 1, 12)
    logit[:, 0] += np.array([-2, 1.8, -1.5, 0.9, 0.8])[group]
    labels = np.array(["Ana", "Bora", "Cali", "Dune", "Elba"])[group]
    data = as_frame((rng.logistic(size=logit.shape) < logit).astype(int), labels)
    text = card(difkit.analyze(data, group="group", pooled=True), "Q1")
    assert "Puts the Ana group at a disadvantage." in text and "Favours everyone else" not in text
    assert "Dune is at an advantage (C)" in text


def test_under_irt_matching_the_summary_says_what_was_matched_on_it(frame):
    text = " ".join(difkit.analyze(frame, group="group", match_irt=True).summary().split())
    assert "Matched on the total score." in text and "The published methods an IRT estimate" in text


def test_the_methods_say_what_the_verdict_and_the_field_test_items_were_matched_on(frame):
    unpurified = "estimated from the total score on all scored items, without purification"
    text = text_of(blocks_of(difkit.analyze(frame, group="group", field_test="Q13,Q14")))
    assert unpurified in text and "Field-test items (n = 2) counted in no other" in text
    for options in ({"anchor": "Q5:Q14"}, {"verdict": "ets"}):
        text = text_of(blocks_of(difkit.analyze(frame, group="group", **options)))
        assert unpurified not in text and "Field-test" not in text


def test_a_withheld_verdicts_effects_are_given_no_size(result):
    withheld = replace(
        result,
        comparisons=result.comparisons.with_columns(withheld=True),
        items=result.items.with_columns(
            severity=pl.lit(None, pl.String),
            evidence=pl.lit("withheld"),
            agreeing_set=1 + pl.int_range(14) % 2,
        ),
    )
    figure = report.figure(withheld, None)
    assert not any(isinstance(mark, Boxes) for mark in figure.plots[0].marks)
    assert "only the distance" in figure.caption and "bands" not in figure.caption
    assert "Log odds ratio" not in card(withheld, "Q1")


def test_another_caution_does_not_hide_a_second_dimension(frame):
    result = difkit.analyze(frame, group="group", screen=True)
    screening = result.screening
    detect, dimtest = replace(screening.detect, size="strong"), replace(screening.dimtest, p=0.001)
    screening = replace(screening, detect=detect, dimtest=dimtest)
    _, *cautions = blocks_of(replace(result, screening=screening, cautions=(Caution("Odd weights."),)))[:3]
    assert text_of(cautions).startswith(
        "Caution: Odd weights. Caution: The items measure more than one ability"
    )


def test_a_screenings_means_are_in_the_files_own_codes():
    scores, group = exam(300, 8, seed=2, categories=4)
    answers = scores + 1
    text = " ".join(difkit.screen(as_frame(answers, group), group="group").summary().split())
    assert f"The total has a mean of {answers.sum(1).mean():.2f}" in text
    assert f"ref 300 {answers[group == 'ref'].sum(1).mean():.2f}" in text
    assert f"Q1 600 {answers[:, 0].mean():.2f}" in text


def test_a_yes_or_no_question_has_a_share_and_no_mean_answer(frame):
    result = difkit.analyze(frame, group="group", reference="ref", wording="questionnaire")
    assert "the share who endorse it is on average" in card(result, "Q1")
    assert report.figure(result, "Q1").plots[0].y.label == "Share who endorse it"


def test_scales_are_named_on_cards_and_their_one_comparison_is_named_once(frame):
    result = difkit.analyze(frame, group="group", reference="ref", scale=["odd=Q1,Q3:Q8", "even=Q2,Q9:Q14"])
    assert "Scale odd" in card(result, "Q1") and "Scale even" in card(result, "Q14")
    tables = [block for block in blocks_of(result) if isinstance(block, Table)]
    assert tables[1].caption == "Items in each scale"
    assert tables[1].frame["comparison"].to_list() == ["odd", "even"]


def test_what_ignores_the_covariates_says_so(frame):
    data = frame.with_columns(age=np.random.default_rng(0).uniform(20, 70, len(frame)))
    result = difkit.analyze(data, group="group", covariate="age", wording="questionnaire")
    text = text_of(blocks_of(result))
    assert "lines coincide" not in text and "no item has a result" not in text
    assert "Logistic regression (one variable at a time)" in text
    assert "(one variable at a time)" in card(result, "Q1")


def test_a_recipes_decisions_and_failures_name_their_tests(tmp_path):
    as_frame(*exam(900, 14, seed=3, harder=[0.9])).write_csv(tmp_path / "exam.csv")
    (tmp_path / "decided.csv").write_text("test,item,decision\nMaths,Q1,drop\n")
    tests = "".join(f'[[test]]\nname = "{name}"\ndata = "exam.csv"\n' for name in ("Maths", "Reading", "Art"))
    (tmp_path / "year.toml").write_text(
        f'version = 1\n[settings]\ngroup = "group"\ndecisions = "decided.csv"\n{tests}group = "absent"\n'
    )
    result = difkit.run(tmp_path / "year.toml", workers=1)
    assert "Still to review: Q1 (Reading)." in " ".join(result.summary().split())
    assert report.figure(result, None).title.endswith("(not analysed: Art)")


def test_alpha_is_not_the_outside_scores_and_an_adaptive_test_has_none(frame):
    data = frame.with_columns(
        ability=pl.sum_horizontal("^Q.*$") + np.random.default_rng(0).normal(size=len(frame))
    )
    assert "the items' reliability" in " ".join(
        difkit.analyze(data, group="group", match="ability").summary().split()
    )
    row = pl.int_range(pl.len())
    sparse = data.with_columns(pl.when((row + j) % 14 < 5).then(f"Q{j}") for j in range(1, 15))
    result = difkit.analyze(sparse, group="group", match="ability")
    assert result.comparisons["alpha"].to_list() == [None]
    assert "reliability" not in result.summary()


def test_dropping_a_field_test_item_claims_no_change_in_alpha(frame):
    data = frame.with_columns(Q15=pl.int_range(pl.len()) % 2)
    scored, tried = (
        " ".join(
            difkit.analyze(data, group="group", min_discrimination=0.1, field_test=item).summary().split()
        )
        for item in ("Q14", "Q15")
    )
    assert "Alpha went from" in scored
    assert "Items dropped Q15" in tried and "Alpha went from" not in tried


def test_a_comparison_that_was_not_judged_has_no_count_of_flags(frame):
    site = np.array(["north", "south", "west"])[np.arange(len(frame)) % 3]
    site[:10] = "tiny"
    result = difkit.analyze(frame.drop("group").with_columns(site=site), group="site", cut_score=8)
    [table] = [b.frame for b in blocks_of(result) if isinstance(b, Table) and "n_flagged" in b.frame]
    assert table["n_flagged"].is_null().to_list() == [False, True, False]


def test_a_recipes_notes_fit_each_of_its_tests(frame, tmp_path):
    ability = pl.sum_horizontal("^Q.*$") + np.random.default_rng(0).normal(size=len(frame))
    frame.with_columns(ability=ability).write_csv(tmp_path / "exam.csv")
    shared = {"data": str(tmp_path / "exam.csv"), "group": "group", "items": "Q*", "verdict": "ets"}
    tests = [{"name": "Maths", **shared}, {"name": "Art", "match": "ability", **shared}]
    blocks = blocks_of(difkit.run({"version": 1, "test": tests}, workers=1))
    notes = " ".join(block.note for block in blocks if isinstance(block, Table))
    assert "are of the total score (Maths); the outside score 'ability' (Art)." in notes
    assert "Cleared: moderate" in notes and "By chance" not in notes


def test_a_shift_is_also_given_in_logits():
    found = difkit.power(shift=0.5, group_size=100, item_a=1.2, items=10, replications=20)
    assert "it is 1.02 logits" in " ".join(found.summary().split())
