"""The built-in studies have their papers' designs, and find their papers' patterns."""

import tomllib

import numpy as np
import polars as pl
import pytest
from scipy import stats

import difkit
from difkit.settings.study import StudySettings
from difkit.studies.plan import make_plan
from difkit.studies.spec import BUILT_IN


def test_table_5s_pattern_holds():
    result = difkit.study("fidalgo-2014", replications=40, workers=1)
    rate = {(row[0], row[1]): row[3] for row in result.rates.filter(stage="final").rows()}
    for test in result.spec.record.tests:
        assert rate["none", test] == pytest.approx(0.05, abs=0.015)
    assert min(rate["uniform", test] for test in ("lrt_joint", "lrt_uniform", "wald_uniform", "mh")) > 0.95
    assert rate["uniform", "wald_uniform_m3"] < 0.25
    assert rate["nonuniform", "mh"] < 0.6 < 0.8 < rate["nonuniform", "lrt_joint"]
    assert len(result.published) == 35


def test_the_power_study_has_the_papers_design_and_pattern():
    result = difkit.study("rogers-1993-power", replications=2, workers=1)
    rates = result.rates.filter(stage="final", test="mh")
    assert (result.n_conditions, result.n_analyses) == (32, 32 * 35 * 2)
    assert dict(rates["dif_type"].value_counts().rows()) == {
        "uniform": 16 * 32,
        "nonuniform": 15 * 32,
        "mixed": 4 * 32,
    }
    ours = {
        (what, test): value for what, test, value in result.published.select("what", "test", "ours").rows()
    }
    assert ours["Crossing at moderate b", "mh"] < 0.2
    assert ours["Non-uniform above .2, 3PL", "wald_joint"] > ours["Non-uniform above .2, 3PL", "mh"] + 0.1
    effects = result.anova.filter(pl.col("term") != "residual", dif_type="uniform", test="mh", stage="final")
    assert effects.sort("sum_squares")["term"][-1] == "area"

    # Conditions 1, 5 and 7 have 15% DIF: with 40 items, with 80, and with 80 easy ones.
    for condition, others, contaminated in ((1, 39, 5), (5, 79, 11)):
        truth = result.replication(condition).parameters
        assert (truth["dif_type"][:others] != "none").sum() == contaminated
        assert truth["area"][others:].to_list() == pytest.approx([item.area for item in result.spec.studied])
    normal, skewed = (
        np.mean([stats.skew(result.replication(c, r).responses[:, 1:80].sum_horizontal()) for r in (0, 1)])
        for c in (5, 7)
    )
    assert skewed < -0.5 < -0.3 < normal < 0.3


def test_the_logistic_statistic_misfits_on_the_hard_discriminating_3pl_item():
    # The misfit is too slight to show in the paper's 100 replications.
    spec = tomllib.loads(BUILT_IN["rogers-1993-distribution"].read_text())
    spec["factors"]["model"], spec["record"]["tests"] = ["3pl"], ["wald_joint"]
    fits = difkit.study(spec, replications=2000, workers=1).distributions
    means = fits.group_by("item_type").agg(pl.mean("mean")).sort("mean")
    assert means["item_type"][-1] == "high b, high a"
    assert means["mean"][-1] > 2 + 2 * 2 / np.sqrt(4000)


def test_the_verdict_study_crosses_every_condition():
    keys = make_plan("verdict", StudySettings()).cells.keys
    assert keys["dif_type"].value_counts(sort=True).rows() == [("none", 324), ("uniform", 216)]
