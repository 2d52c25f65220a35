"""Every statistic of 0/1 items against statsmodels on persons, under each way of matching."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from references.persons import (
    analyze,
    assert_agrees,
    assert_row,
    assert_same,
    logistic,
    mantel_haenszel,
    matched,
    with_blanks,
)

import difkit
from difkit.analysis.run import analyze_responses
from difkit.data import load_responses
from difkit.settings.analysis import AnalyzeSettings
from difkit.tables import counter, matching, sums, tally

from support import as_frame, exam

SCORES, GROUP = exam(400, 10, seed=1, gap=0.5, harder=[1.0, -0.7])
FOCAL = GROUP == "foc"
ANCHOR = np.arange(10) >= 4


def booklets(scores, seed=0):
    """Return (scores, form) for three forms, of which two lack some items."""
    form = np.random.default_rng(seed).choice(["a", "b", "c"], len(scores))
    scores = scores.astype(float)
    scores[form == "a", :2] = scores[form == "b", -3:] = np.nan
    return scores, form


def outside_score(seed=0):
    return SCORES.sum(1) + np.random.default_rng(seed).normal(0, 1.5, len(SCORES))


def test_complete_data():
    items = analyze(SCORES, GROUP).items
    assert_agrees(items, SCORES, GROUP)
    assert items["beta2"][0] > 0.638 and items["mh_delta"][0] < -1.5, "harder for the focal group"


def test_given_anchor_with_each_item_put_into_its_own_score():
    result = analyze(SCORES, GROUP, anchor="Q5:Q10", purify="iterative")
    assert_agrees(result.items, SCORES, GROUP, anchor=ANCHOR)
    assert result.items["anchor_lr"].to_list() == result.items["anchor_mh"].to_list() == ANCHOR.tolist()
    assert set(result.purification["outcome"]) == {"given"}


@pytest.mark.parametrize("anchor", [None, ANCHOR], ids=["all", "anchor"])
def test_blanks_are_matched_on(anchor):
    scores = with_blanks(SCORES, np.where(FOCAL, 0.2, 0.05)[:, None])
    scores[3], scores[5, 1:], scores[7, 4:] = np.nan, np.nan, np.nan
    items = analyze(scores, GROUP, anchor=() if anchor is None else "Q5:Q10").items
    assert_agrees(items, scores, GROUP, anchor=anchor)


def test_blanks_counted_wrong():
    scores = with_blanks(SCORES, 0.1)
    assert_agrees(analyze(scores, GROUP, missing="wrong").items, np.nan_to_num(scores), GROUP, only=[0, 9])


def test_complete_cases():
    scores = with_blanks(SCORES, 0.04)
    whole = ~np.isnan(scores).any(1)
    assert_agrees(analyze(scores, GROUP, missing="drop").items, scores[whole], GROUP[whole], only=[0, 9])


@pytest.mark.parametrize("rate", [0, 0.1])
@pytest.mark.parametrize("anchor", [None, ANCHOR], ids=["all", "anchor"])
def test_forms(rate, anchor):
    scores, form = booklets(with_blanks(SCORES, rate))
    items = analyze(scores, GROUP, form=form, anchor=() if anchor is None else "Q5:Q10").items
    assert_agrees(items, scores, GROUP, only=[0, 2, 5, 9], form=form, anchor=anchor)


def test_forms_that_hold_every_item():
    form = np.arange(len(SCORES)) % 2
    assert_agrees(analyze(SCORES, GROUP, form=form).items, SCORES, GROUP, only=[0, 9], form=form)


@pytest.mark.parametrize("rate", [0, 0.2])
def test_whole_number_outside_score(rate):
    scores, match = with_blanks(SCORES, rate), outside_score().round() * 10 + 450
    result = analyze(scores, GROUP, match=match, purify="two-stage")
    assert_agrees(result.items, scores, GROUP, only=[0, 4, 9], match=match)
    assert set(result.purification["outcome"]) == {"outside"}


def test_outside_score_with_forms():
    (scores, form), match = booklets(SCORES), outside_score().round()
    items = analyze(scores, GROUP, match=match, form=form).items
    assert_agrees(items, scores, GROUP, only=[0, 4, 9], match=match, form=form)


def test_continuous_outside_score_has_strata_of_ten():
    match = outside_score()
    items = analyze(SCORES, GROUP, match=match).items
    assert_agrees(items, SCORES, GROUP, only=[0, 9], methods=[logistic], match=match)
    tenths = match.argsort().argsort() // 10
    assert_agrees(items, SCORES, GROUP, only=[0, 9], methods=[mantel_haenszel], match=tenths)


@pytest.mark.parametrize("whole", [True, False], ids=["whole", "continuous"])
def test_item_bank_in_long_form(whole):
    scores, match = with_blanks(SCORES, 0.5), outside_score().round(0 if whole else 9)
    wide = as_frame(scores, GROUP, theta=match, person=np.arange(len(scores)))
    long = wide.unpivot(index=["person", "group", "theta"]).drop_nulls()
    items = analyze(long, "group", long="person,variable,value", match="theta").items
    items = items.sort(pl.col("item").str.slice(1).cast(int))
    methods = [logistic, mantel_haenszel] if whole else [logistic]
    assert_agrees(items, scores, GROUP, only=[0, 4, 9], methods=methods, match=match)


@pytest.mark.parametrize("purify", ["two-stage", "iterative"])
@pytest.mark.parametrize(
    "variant", ["complete", "blanks", "forms", "weights", "clusters", "match", "ordered"]
)
def test_each_focal_group_is_analysed_as_if_alone(variant, purify):
    scores, group = exam(
        600, 9, seed=2, gap=0.4, harder=[1.2, 0, -0.9], categories=2 + (variant == "ordered")
    )
    rng = np.random.default_rng(2)
    group = np.where(rng.random(1200) < 0.35, np.where(group == "foc", "other", "like_ref"), group)
    columns = {
        "weights": {"weights": rng.uniform(1, 4, 1200)},
        "clusters": {"cluster": rng.integers(0, 40, 1200)},
        "match": {"match": scores.sum(1) + rng.normal(size=1200)},
    }.get(variant, {})
    if variant == "blanks":
        scores = with_blanks(scores, 0.1)
    if variant == "forms":
        scores, columns["form"] = booklets(scores)
    together = analyze(scores, group, purify=purify, **columns)
    for focal in ("foc", "other", "like_ref"):
        pair = np.isin(group, ["ref", focal])
        alone = analyze(scores[pair], group[pair], purify=purify, **{k: v[pair] for k, v in columns.items()})
        # A design's factor n / (n - 1) counts the whole sample, as for any subpopulation.
        tolerance = 5e-3 if variant == "weights" else 1e-6
        for table in ("items", "comparisons", "purification"):
            assert_same(getattr(together, table).filter(focal=focal), getattr(alone, table), tolerance)


def test_each_group_column_is_analysed_as_if_alone():
    rng = np.random.default_rng(3)
    language = pl.Series(rng.choice(["en", "fr", "de", None], 800, p=[0.4, 0.3, 0.2, 0.1]).tolist())
    frame = as_frame(SCORES, GROUP, language=language)
    both = difkit.analyze(frame, group=["group", "language"])
    for column in ("group", "language"):
        alone = difkit.analyze(frame, group=column, items="Q*")
        for table in ("items", "comparisons", "purification", "curves"):
            assert_same(getattr(both, table).filter(group=column), getattr(alone, table))
    assert set(both.comparisons.filter(group="language")["unlabelled"]) == {language.null_count()}


@pytest.mark.parametrize("options", [{}, {"match": "m"}, {"weights": "w", "cluster": "c"}], ids=str)
@pytest.mark.parametrize("rate", [0, 0.1])
def test_chunks_blocks_and_tables_of_any_size_add_up(monkeypatch, rate, options):
    rng = np.random.default_rng(4)
    extra = {"m": outside_score(), "w": rng.uniform(1, 3, 800), "c": np.arange(800) % 37}
    frame = as_frame(with_blanks(SCORES, rate), GROUP, **extra)
    settings = AnalyzeSettings.parse({"group": "group", "items": "Q*", **options})
    responses = load_responses(frame, settings)
    whole = analyze_responses(responses, settings)

    pieces = [c.rows(slice(start, start + 53)) for c in responses.chunks() for start in range(0, len(c), 53)]
    monkeypatch.setattr(tally, "MOST_BLOCK_EXAMINEES", 26)
    monkeypatch.setattr(sums, "MOST_WAITING", 500)
    monkeypatch.setattr(matching, "TABLE_CELLS", 150)
    monkeypatch.setattr(counter, "PANEL_COUNTS", 2500)
    split = analyze_responses(replace(responses, chunks=pieces.copy), settings)
    assert_same(split.items, whole.items)
    assert_same(split.comparisons, whole.comparisons)


@pytest.mark.parametrize("rate", [0, 0.02])
def test_more_items_than_a_byte_can_count(rate):
    scores, group = exam(1200, 300, seed=5, harder=[1.0], guessing=0.3)
    scores = with_blanks(scores, rate)
    assert np.nansum(scores, 1).max() > 255
    items = analyze(scores, group, anchor="Q3:Q300").items
    assert_agrees(items, scores, group, only=[0, 299], anchor=np.arange(300) > 1)


@pytest.mark.parametrize("rate", [0, 0.02])
def test_large_sample_neither_overflows_cells_nor_underflows_r2_and_p(rate):
    scores, group = exam(9000, 6, seed=6, harder=[0.75])
    scores = with_blanks(scores, rate)
    assert np.bincount(np.nansum(scores, 1).astype(int)).min() > 2 * 255
    items = analyze(scores, group).items
    assert_agrees(items, scores, group, only=[0, 5])
    row = items.row(0, named=True)
    assert row["delta_r2_uniform"] > 0.01
    for stem in ("lrt_joint", "lrt_uniform", "wald_uniform", "wald_joint", "mh", "mh_z"):
        assert 0 < row[f"{stem}_p"] < 1e-50


def test_a_difference_under_one_half_gets_no_continuity_correction():
    scores, group = exam(60, 30, seed=7)
    items = analyze(scores, group).items
    small = (items["mh_log_or"].abs() / items["mh_log_or_se"] ** 2 < 0.4).arg_true()
    assert len(small)
    for item in small:
        assert_row(items.row(item, named=True), mantel_haenszel(matched(scores, group, item)))
