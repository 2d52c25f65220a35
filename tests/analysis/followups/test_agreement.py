import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from statsmodels.stats.inter_rater import cohens_kappa

import difkit
from difkit.analysis.followups.agreement import agreement
from difkit.settings.methods import MethodSettings

from support import as_frame, exam


@pytest.fixture(scope="module")
def noisy():
    """Small groups, where the rules disagree, in two comparisons, and one item that cannot be judged."""
    scores, group = exam(300, 40, seed=2, harder=[0.7, -0.7, 0.6, 0.5, 0.4])
    scores[:, -1] = 1
    group = np.where((group == "foc") & (np.arange(600) % 2 == 0), "third", group)
    result = difkit.analyze(as_frame(scores, group), group="group", reference="ref")
    return result.items.drop_nulls("severity"), agreement(result.items, result.settings)


def flags(column):
    return (column if column.dtype == pl.Boolean else column.is_in(["B", "C"])).to_numpy()


def test_kappas_match_statsmodels(noisy):
    # Real rules tend to nest. Shuffling one gives disagreement in both directions.
    items = noisy[0].with_columns(pl.col("ets_mh").shuffle(seed=1))
    found = agreement(items, MethodSettings())
    checked = 0
    for row in found.kappas.drop_nulls("kappa").iter_rows(named=True):
        one, other = (flags(items.filter(focal=row["focal"])[row[rule]]) for rule in ("first", "second"))
        table = np.array([[np.sum((one == a) & (other == b)) for b in (True, False)] for a in (True, False)])
        assert table.ravel().tolist() == [
            row[cell] for cell in ("both", "only_first", "only_second", "neither")
        ]
        if one.any() and other.any():
            assert row["kappa"] == pytest.approx(cohens_kappa(table, return_results=False))
            checked += row["only_first"] * row["only_second"] > 0
    assert checked > 5


def test_correlations_match_scipy(noisy):
    items, found = noisy
    assert found.correlations.height == 20
    for row in found.correlations.iter_rows(named=True):
        sizes = (items.filter(focal=row["focal"])[row[name]].abs() for name in ("first", "second"))
        assert row["spearman"] == pytest.approx(spearmanr(*sizes).statistic) and row["n"] == 39


def test_counts_and_disagreements(noisy):
    items, found = noisy
    for row in found.class_counts.iter_rows(named=True):
        assert (
            row["flagged"] == flags(items.filter(focal=row["focal"])[row["rule"]]).sum()
            and row["judged"] == 39
        )
    votes = np.array([flags(items[rule]) for rule in found.class_counts["rule"].unique()])
    split = items.filter(votes.any(0) & ~votes.all(0))
    assert split.height and found.disagreements.select("focal", "item").equals(split.select("focal", "item"))


def test_the_papers_tables_list_the_significant_items(noisy):
    items, found = noisy
    uniform = items.filter(pl.col("lrt_uniform_p") < 0.05).join(found.tests, on=["focal", "item"], how="left")
    assert uniform.height and set(uniform["pattern"]) <= {"uniform", "mixed"}
    assert (
        found.tests.select(pl.min_horizontal(pl.col("^.*_p$").exclude("wald_uniform_m3_p"))).to_series().max()
        < 0.05
    )
    assert found.r2_classes["item"].equals(found.tests["item"])
    assert (found.ets_classes["ets_mh"] != "A").sum() == (items["ets_mh"] != "A").sum()
    t3 = found.wald_vs_lrt.filter(first="wald_uniform")
    assert (t3["both"] + t3["only_first"]).sum() == (items["wald_uniform_p"] < 0.05).sum()


def test_adjusted_p_values_decide_where_there_are_any():
    result = difkit.analyze(as_frame(*exam(600, harder=[0.9])), group="group", adjust="bh")
    listed = result.agreement.tests.join(result.items, on=["focal", "item"], suffix="_raw")
    assert listed.height and listed["lrt_uniform_p"].to_list() == listed["lrt_uniform_p_adjusted"].to_list()


def test_kappa_is_null_where_neither_rule_flags():
    result = difkit.analyze(as_frame(*exam(3000, seed=1)), group="group")
    assert result.agreement.kappas.filter(first="ets_lr", second="ets_mh")["kappa"].to_list() == [None]
