"""Hunt for leaks: change what a few people answered, and nothing that an output says of them may change."""

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.stored import record_tables

from support import as_frame, exam

SCORES, GROUP = exam(150, 10, gap=0.7, seed=3)
ROW = np.arange(len(GROUP))
FEW = np.isin(ROW, [7, 200])
PARITY = np.where(ROW % 2, "odd", "even")


def labelled(labels, others, few=FEW):
    return [others if picked else str(label) for picked, label in zip(few, labels, strict=True)]


def tables(result):
    found = record_tables(result)
    if screening := getattr(result, "screening", None):
        found |= {f"screening.{name}": table for name, table in record_tables(screening).items()}
    return found


def both(function, labels, columns, changed=FEW[:, None], scores=SCORES, **options):
    """Return the results where the few have every item wrong, and where they have every item right."""
    return [
        function(as_frame(np.where(changed, value, scores), labels, **columns), items="Q*", **options)
        for value in (0, 1)
    ]


@pytest.mark.parametrize("label", ["tiny", None])
def test_no_output_depends_on_a_tiny_group(label, tmp_path):
    options = {"group": "group", "screen": True, "cut_score": 5, "methods": "lr,mh,std,sibtest"}
    first, second = both(difkit.analyze, labelled(GROUP, label), {}, **options)
    assert first.summary(all_items=True) == second.summary(all_items=True)
    for extension in ("json", "html", "csv"):
        for name, result in (("first", first), ("second", second)):
            result.save(tmp_path / f"{name}.{extension}")
        assert len({path.read_bytes() for path in tmp_path.glob(f"*.{extension}")}) == 1
    for extension in ("docx", "xlsx"):
        first.save(tmp_path / f"first.{extension}")


def test_a_group_that_is_not_compared_is_not_had_by_subtraction():
    first, second = both(
        difkit.screen, labelled(GROUP, "tiny"), {}, group="group", reference="ref", focal="foc"
    )
    assert first.summary(all_items=True) == second.summary(all_items=True)


def test_tiny_groups_that_are_five_together_stay_in_the_overall_figures():
    group = labelled(labelled(GROUP, "a", ROW < 3), "b", ROW > 296)
    found = difkit.screen(as_frame(SCORES, group), group="group")
    assert found.items["n"].min() == 300
    assert set(found.items_by_group["label"]) == {"ref", "foc"}
    assert found.reliability.filter(pl.col("n") < 5)["mean"].null_count() == 2
    assert found.impact.filter(pl.col("n_focal") < 5)["difference"].null_count() == 2


@pytest.mark.parametrize(
    ("group", "other", "options"),
    [
        (GROUP, labelled(PARITY, None), {}),
        (GROUP, labelled(PARITY, "tiny"), {"screen": True}),
        (labelled(GROUP, None, ROW > 280), labelled(PARITY, None, FEW | (ROW > 280)), {}),
        (GROUP, np.where(FEW, GROUP[::-1], GROUP), {}),
        (labelled(GROUP, "tiny"), labelled(GROUP, "tiny"), {"pooled": True}),
    ],
    ids=["unlabelled", "screened", "more unlabelled", "nearly the same", "pooled"],
)
def test_one_columns_groups_less_anothers(group, other, options):
    results = both(difkit.analyze, group, {"other": other}, group=["group", "other"], cut_score=5, **options)
    sums = []
    for result in results:
        described = result.comparisons.select("^(mean|sd|blank_rate)_.*$", "gap", "alpha")
        rates = result.score_effects.select("^pass_rate_.*$")
        bins = result.curves.group_by("item", "group", "focal", maintain_order=True).agg(
            (pl.col(f"observed_{side}") * pl.col(f"n_{side}")).filter(pl.col(f"n_{side}") > 0).implode()
            for side in ("reference", "focal")
        )
        totals = [None if None in row else round(sum(row)) for c in bins[:, 3:] for row in c.to_list()]
        sums.append((described.rows(), rates.rows(), totals))
    assert sums[0] == sums[1]
    assert results[0].comparisons["gap"].count() >= 2


def test_unrelated_columns_lose_nothing():
    other = labelled(PARITY, "small", ROW % 50 == 0)
    data = as_frame(SCORES, GROUP, other=other)
    together = difkit.analyze(data, group=["group", "other"], cut_score=5)
    alone = difkit.analyze(data, group="group", items="Q*", cut_score=5)
    for name in ("comparisons", "curves", "score_effects"):
        assert getattr(together, name).filter(group="group").equals(getattr(alone, name))


def test_an_item_that_two_people_answered():
    scores = np.where((np.arange(10) == 0) & ~FEW[:, None], np.nan, SCORES)
    changed = FEW[:, None] & (np.arange(10) == 0)
    first, second = both(difkit.screen, GROUP, {}, changed, scores, group="group", match=SCORES.sum(1))
    for name in ("items", "items_by_group"):
        assert getattr(first, name).filter(item="Q1").equals(getattr(second, name).filter(item="Q1"))
    assert not first.reliability["mean"].count()


def test_an_item_that_two_of_the_unlabelled_answered():
    group = labelled(GROUP, None, ROW < 9)
    scores = np.where((np.arange(10) == 0) & (ROW < 7)[:, None], np.nan, SCORES)
    result = difkit.analyze(as_frame(scores, group), group="group", screen=True)
    assert result.screening.items_by_group.filter(pl.col("mean").is_null())["item"].to_list() == ["Q1"]
    assert result.curves.filter(pl.col("n_reference") > 0, item="Q1")["observed_reference"].null_count() == 1


def test_a_booklet_that_two_of_a_group_took():
    form = np.where(GROUP == "ref", ROW % 3, np.where(ROW < 152, 2, ROW % 2))
    impact = difkit.screen(as_frame(SCORES, GROUP, form=form), group="group", form="form").impact
    assert impact["n_focal"].sum() == 150
    assert impact.filter(pl.col("mean_focal").is_null())["n_focal"].sum() in (0, *range(5, 150))
    assert impact.filter(pl.col("n_focal") < 5)["mean_focal"].count() == 0
    assert impact.filter(pl.col("n_reference") < 5)["mean_reference"].count() == 0


@pytest.mark.parametrize("weighted", [False, True])
def test_no_bin_of_a_curve_holds_only_a_few(weighted):
    rows = np.r_[:150, 150:175]
    weights = {"weights": 1.0 + rows % 3} if weighted else {}
    curves = difkit.analyze(SCORES[rows], group=GROUP[rows], **weights).curves
    for side, size in (("reference", 150), ("focal", 25)):
        assert not curves[f"n_{side}"].is_between(1, 4).any()
        assert set(curves.group_by("item").agg(pl.sum(f"n_{side}"))[f"n_{side}"]) == {size}
    if not weighted:
        totals = curves.group_by("item", maintain_order=True).agg(pl.col("n_focal").dot("observed_focal"))
        assert totals["n_focal"].to_numpy() == pytest.approx(SCORES[150:175].sum(0))


def test_an_answer_of_ones_own_is_not_printed():
    answers = np.where(SCORES, "A", np.where(ROW[:, None] % 2, "B", "C"))
    answers[7, 0] = "E"
    options = difkit.screen(answers, key=["A"] * 10).options
    assert options.filter(item="Q1")["option"].to_list() == ["A", "B", "C", "(other)"]


def test_three_people_in_all():
    found = difkit.screen(as_frame(SCORES[:3], ["a", "a", "b"]), group="group")
    assert found.alpha is None
    for table in tables(found).values():
        assert not sum(column.count() for column in table if column.dtype == pl.Float64)
    assert "fewer than 5" in " ".join(found.summary(all_items=True).split())


@pytest.mark.parametrize(
    "options",
    [
        {"methods": "irt,eb,exact,bd,delta", "bundle": "b=Q1:Q3"},
        {"match_irt": True},
        {"covariate": "parity"},
        {"pooled": True},
        {"weights": "w"},
        {"key": [1] * 10},
    ],
    ids=lambda options: next(iter(options)),
)
def test_no_table_has_a_figure_for_a_tiny_group(options):
    data = as_frame(SCORES, labelled(GROUP, "tiny"), parity=PARITY, w=1.0 + ROW % 3)
    result = difkit.analyze(data, group="group", items="Q*", cut_score=5, **options)
    for name, table in (tables(result) | result.method_tables).items():
        if "focal" in table.columns:
            figures = table.filter(focal="tiny").select(pl.col(pl.Float64))
            shown = {
                column.name for column in figures if (column != 0).any() and "reference" not in column.name
            }
            assert shown <= {"cut_score"}, name
