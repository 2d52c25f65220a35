"""Items that cannot be estimated keep their row and say why."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from references import r_results
from references.persons import analyze, assert_agrees, assert_row, assert_same, matched, with_blanks

from difkit.methods.fitting import newton

from support import as_frame, exam

SCORES, GROUP = exam(200, 10, seed=1)
FOCAL = GROUP == "foc"
ALWAYS_GIVEN = {
    "item",
    "group",
    "reference",
    "focal",
    "n_reference",
    "n_focal",
    "status",
    "n_categories",
    "field_test",
}


def with_first_item(values, scores=SCORES):
    changed = scores.astype(float)
    changed[:, 0] = values
    return changed


def assert_unjudged(row, status):
    assert row["status"] == status
    given = {name for name, value in row.items() if value is not None and not name.startswith("anchor_")}
    assert given == ALWAYS_GIVEN


@pytest.mark.parametrize("value", [0, 1])
def test_no_variation(value):
    scores = with_first_item(value)
    items = analyze(scores, GROUP).items
    assert_unjudged(items.row(0, named=True), "no_variation")
    assert_agrees(items, scores, GROUP, only=[1, 9])


@pytest.mark.parametrize("group", ["ref", "foc"])
@pytest.mark.parametrize("answers", [0, 1, 19, 20])
def test_too_few_is_under_twenty_in_either_group(answers, group):
    scores = SCORES.astype(float)
    scores[np.flatnonzero(np.equal(GROUP, group))[answers:], 0] = np.nan
    row = analyze(scores, GROUP).items.row(0, named=True)
    assert row["n_focal" if group == "foc" else "n_reference"] == answers
    if answers < 20:
        assert_unjudged(row, "too_few")
    else:
        assert row["status"] == "ok"


@pytest.mark.parametrize(
    "options", [{}, {"match": SCORES.sum(1)}, {"weights": np.ones(400)}], ids=list("abc")
)
def test_an_item_that_nobody_in_the_comparison_answered(options):
    group = np.where(np.arange(400) % 10 == 0, "other", GROUP)
    scores = with_first_item(np.where(group == "other", SCORES[:, 0], np.nan))
    items = analyze(scores, group, focal="foc", **options).items
    assert_unjudged(items.row(0, named=True), "too_few")
    assert (items["n_reference"][0], items["n_focal"][0]) == (0, 0)
    columns = ["status", "beta2", "beta2_se", "lrt_joint_p", "mh_log_or", "mh_p"]
    assert_same(items[1:][columns], analyze(SCORES[:, 1:], group, focal="foc", **options).items[columns])


@pytest.mark.parametrize(
    "options",
    [{"match": SCORES.sum(1) + 20 * FOCAL}, {"match": np.linspace(0, 1, 400)}, {"form": GROUP.copy()}],
    ids=["whole", "continuous", "groups-are-forms"],
)
def test_no_overlap(options):
    for row in analyze(SCORES, GROUP, purify="iterative", **options).items.to_dicts():
        assert_unjudged(row, "no_overlap")


def test_a_form_taken_by_one_group_leaves_the_comparison_to_the_others():
    form = np.where(~FOCAL & (np.arange(400) % 2 == 0), "only_ref", "common")
    assert_agrees(analyze(SCORES, GROUP, form=form).items, SCORES, GROUP, only=[0, 9], form=form)


def test_not_converged(monkeypatch):
    monkeypatch.setattr(newton, "MOST_ITERATIONS", 1)
    items = analyze(SCORES, GROUP).items
    assert set(items["status"]) == {"not_converged"}
    assert items["severity"].null_count() == items["beta2"].null_count() == items["ets_lr"].null_count() == 10


@r_results.cases("firth")
def test_separated_items_get_firths_estimates(case):
    found = r_results.difkit_row(case)
    assert_row(found, {"status": "separated", "ets_lr": "C", "ets_mh": "C", **case["row"]})
    assert (found["severity"], found["favors"]) == ("C", "ref")


@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("options", [{}, {"cluster": np.arange(400) % 25}], ids=["plain", "clustered"])
def test_the_most_biased_item_is_class_c(categories, options):
    scores, _ = exam(200, 10, seed=1, categories=categories)
    top = categories - 1
    for values in (scores[:, 0] * ~FOCAL, np.where(FOCAL, scores[:, 0], top), top * ~FOCAL):
        row = analyze(with_first_item(values, scores), GROUP, **options).items.row(0, named=True)
        assert (row["status"], row["ets_lr"], row["ets_mh"], row["severity"]) == ("separated", *"CCC")
        assert 2 < row["beta2"] < 20 and row["beta2_se"] < 3


def test_ordered_item_on_which_the_groups_share_no_category():
    scores, _ = exam(200, 10, seed=1, categories=4)
    row = analyze(with_first_item(SCORES[:, 0] + 2 * ~FOCAL, scores), GROUP).items.row(0, named=True)
    assert (row["status"], row["ets_lr"], row["ets_mh"], row["severity"]) == ("separated", *"CCC")


def test_an_item_that_the_score_determines_is_separated_and_fair():
    match = np.tile(np.arange(200.0) // 10, 2)
    row = analyze(with_first_item(match > 9), GROUP, match=match).items.row(0, named=True)
    assert_row(row, {"status": "separated", "beta2": 0.0, "lrt_joint_chi2": 0.0, "ets_lr": "A"})


@pytest.mark.parametrize("right", [0, 1])
@pytest.mark.parametrize("term", ["blank", "first form", "last form"])
def test_a_blank_or_form_term_that_diverges_alone_gives_the_limiting_fit(term, right):
    scores, odd = SCORES.astype(float), np.isin(np.arange(400), [3, 50, 260])
    scores[odd, 0] = right
    if term == "blank":
        scores[odd, 9] = np.nan
    form = {"first form": 1 * ~odd, "last form": 1 * odd}.get(term)
    row = analyze(scores, GROUP, form=form).items.row(0, named=True)
    # In the limit those examinees are fitted exactly, and tell nothing about the other terms.
    d = matched(scores[~odd], GROUP[~odd], 0)
    first, second = (
        sm.Logit(d.y, sm.add_constant(x)).fit(disp=False) for x in (d.x, np.c_[d.x, d.reference])
    )
    expected = {"beta2": second.params[2], "beta2_se": second.bse[2], "status": "ok", "n_reference": 200}
    assert_row(row, expected | {"lrt_uniform_chi2": 2 * (second.llf - first.llf)})
    assert_row(row, {"beta1_change_pct": 100 * abs(second.params[1] / first.params[1] - 1)})
    # Where the first form diverges, the others' slope is the sum of two huge terms, and its error loses digits.
    assert_row(row, {"m2_beta1": second.params[1], "m2_beta1_se": second.bse[1]}, 1e-4)


def awkward_data():
    ordered, _ = exam(200, 10, seed=1, categories=4)
    few = np.r_[:200, 200:210]
    return {
        "ordered": (ordered, GROUP),
        "blanks": (with_blanks(SCORES, 0.3), GROUP),
        "separated": (with_first_item(~FOCAL), GROUP),
        "one constant": (with_first_item(1), GROUP),
        "all constant": (np.tile([0, 1], (400, 5)), GROUP),
        "all too few": (SCORES[few], GROUP[few]),
        "ordered, all too few": (ordered[few], GROUP[few]),
        "one examinee": (SCORES[:201], GROUP[:201]),
        "a group answered one item": (np.where(FOCAL[:, None] & (np.arange(10) > 0), np.nan, SCORES), GROUP),
        "two items": (SCORES[:, :2], GROUP),
        "identical items": (SCORES[:, [0] * 6], GROUP),
        "one total": (np.c_[SCORES[:, :3], 1 - SCORES[:, :3]], GROUP),
    }


@pytest.mark.parametrize("options", [{}, {"adjust": "holm", "purify": "iterative"}, "weights"], ids=str)
@pytest.mark.parametrize("name", awkward_data())
def test_columns_and_types_never_depend_on_the_data(name, options):
    def run(scores, group):
        chosen = {"weights": 1.0 + np.arange(len(group)) % 3} if options == "weights" else options
        return analyze(as_frame(scores, group), "group", items="Q*", **{"purify": "two-stage", **chosen})

    usual, found = run(SCORES, GROUP), run(*awkward_data()[name])
    for table in ("items", "comparisons", "purification", "curves"):
        frame = getattr(found, table)
        assert frame.schema == getattr(usual, table).schema, table
        assert not any(column.is_nan().any() for column in frame if column.dtype == pl.Float64), table
    assert set(found.items.dtypes) == {pl.String, pl.Float64, pl.Int64, pl.Boolean}
    unjudged = found.items.filter(~pl.col("status").is_in(["ok", "separated"]))
    assert unjudged["severity"].null_count() == len(unjudged)
