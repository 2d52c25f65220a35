"""Studies: their counts equal `analyze`'s, their summaries equal outside ones, and mistakes are named."""

import re
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from polars.testing import assert_frame_equal
from scipy import stats
from statsmodels.stats.anova import anova_lm

import difkit
from difkit.methods import registry
from difkit.studies.anova import analysis_of_variance
from difkit.studies.spec import BUILT_IN
from difkit.studies.totals import RunningTotals

from support import run

DATA = {
    "items": 12,
    "group_size": 150,
    "focal_size": 110,
    "gap": 0.5,
    "dif": ["uniform,count=2", "nonuniform"],
}
TESTS = ["lrt_joint", "wald_uniform_m3", "wald_nonuniform", "mh"]
RULES = ["severity", "ets_lr", "ets_mh", "jodoin_gierl"]


def analysed(exam, **options):
    data = exam.responses.select("group", *options.pop("keep", exam.parameters["item"]))
    items = difkit.analyze(data, group="group", reference="reference", **options).items
    return items.drop("dif_type").join(exam.parameters.select("item", "dif_type"), "item")


def flagged(items, test, suffix="_p"):
    if test == "highest":
        return items.select(pl.max_horizontal(RULES[1:]) != "A").to_series()
    return items[test] != "A" if test in RULES else items[test + suffix] < 0.05


@pytest.mark.parametrize(
    ("data", "analysis"),
    [
        ({"model": "3pl"}, {}),
        ({}, {"purify": "iterative", "purify_on": "significance"}),
        ({}, {"anchor": ["Q1,Q3:Q6"], "adjust": "bh"}),
        ({"model": "graded", "categories": 4}, {}),
    ],
)
def test_a_study_counts_what_analyze_finds(data, analysis):
    tests = [*TESTS, *RULES, "highest"]
    spec = {"data": DATA | data, "analysis": analysis, "record": {"tests": tests}}
    result = difkit.study(spec, replications=4, seed=5)
    exams = [result.replication(0, number) for number in range(4)]
    assert exams[0].responses.equals(difkit.simulate(**DATA | data, seed=5).responses)
    for stage, options in (("final", analysis), ("first", analysis | {"purify": "none"})):
        items = pl.concat(analysed(exam, **options) for exam in exams)
        for row in result.rates.filter(stage=stage).iter_rows(named=True):
            flags = flagged(
                items.filter(dif_type=row["dif_type"]),
                row["test"],
                "_p_adjusted" if "adjust" in analysis else "_p",
            )
            assert (row["rate"], row["n"], row["failures"]) == (
                flags.mean(),
                flags.count(),
                flags.null_count(),
            ), row


def test_items_studied_one_at_a_time_equal_analyze_with_each_methods_own_purification():
    spec = {
        "one_at_a_time": True,
        "data": DATA,
        "factors": {"model": ["2pl", "3pl"]},
        "studied": [
            {"label": "fair", "type": "none", "a": 1, "b": 0},
            {"label": "unfair", "area": [0.2, 0.4]},
        ],
        "analysis": {"purify": {"lr": "none", "mh": "two-stage"}, "purify_on": "significance"},
        "record": {"tests": ["wald_joint", "mh"], "stages": "final", "distributions": True},
    }
    result = difkit.study(spec, replications=6)
    assert result.n_analyses == 36
    exams, others = [result.replication(1, k) for k in range(6)], [f"Q{j}" for j in range(1, 12)]
    for test, df, purify in (("wald_joint", 2, "none"), ("mh", 1, "two-stage")):
        fair, _, unfair = (
            pl.concat(
                analysed(exam, keep=[*others, item], purify=purify, purify_on="significance")
                for exam in exams
            ).filter(item=item)
            for item in ("Q12", "Q13", "Q14")
        )
        assert (
            result.rates.filter(model="3pl", test=test, area=0.4)["rate"].item()
            == flagged(unfair, test).mean()
        )
        chi2, row = (
            fair[f"{test}_chi2"],
            result.distributions.filter(model="3pl", test=test).row(0, named=True),
        )
        ks = stats.kstest(chi2, stats.chi2(df).cdf)
        expected = [
            df,
            chi2.mean(),
            chi2.std(),
            ks.statistic,
            ks.pvalue,
            (chi2 > stats.chi2.isf(0.05, df)).sum(),
        ]
        assert [row[key] for key in ("df", "mean", "sd", "ks", "ks_p", "above_95")] == pytest.approx(expected)


@pytest.mark.parametrize("name", registry.MODULES)
def test_every_registered_method_can_be_studied(name):
    method = registry.method(name)
    spec = {
        "data": {"items": 12, "group_size": 400, "dif": "uniform,a=1,b=0,shift=1"},
        "factors": {"model": ["2pl", "graded"] if method.ordered else ["2pl"]},
        "analysis": {"irt_lrt": True},
        "record": {"tests": [*method.tests, *method.classes], "stages": "final"},
    }
    rates = difkit.study(spec, replications=2).rates
    # Some tests are for one format of item only.
    assert set(rates.filter(failures=0)["test"]) == {*method.tests, *method.classes}
    assert rates.filter(dif_type="none")["rate"].mean() < 0.25


def test_failed_fits_are_counted_and_not_redrawn():
    spec = {
        "data": {"items": 8},
        "factors": {"group_size": [5, 100]},
        "record": {"tests": ["mh", "severity"]},
    }
    rates = difkit.study(spec, replications=3).rates
    assert rates.filter(group_size=5).select("rate", "se", "n", "failures").unique().rows() == [
        (None, None, 0, 24)
    ]
    assert (rates["n"] + rates["failures"] == 24).all()


def test_the_error_of_a_rate_allows_for_dependence_within_replications():
    rng = np.random.default_rng(0)
    judged = rng.integers(6, 10, (40, 2))
    hits = rng.binomial(judged, rng.beta(1, 3, (40, 1)))
    tally = RunningTotals.empty(1, 2)
    for part in np.split(np.hstack([hits, judged]), [7, 30]):
        tally.add(part[None], np.empty(0))
    rate, se = tally.sums(np.ones((1, 2))).rate_and_error()
    totals = zip(hits.sum(axis=1), judged.sum(axis=1), strict=True)
    flags = np.concatenate([np.arange(n) < h for h, n in totals]).astype(float)
    clusters = {"groups": np.repeat(np.arange(40), judged.sum(axis=1))}
    fit = smf.ols("flag ~ 1", pd.DataFrame({"flag": flags})).fit(cov_type="cluster", cov_kwds=clusters)
    assert (rate.item(), se.item()) == pytest.approx((fit.params.item(), fit.bse.item()))


def test_means_and_published_figures_pool_the_conditions():
    spec = {
        "data": DATA,
        "factors": {"gap": [0, 0.5], "length": {"short": {"items": 8}, "long": {"items": 16}}},
        "record": {"tests": ["mh"]},
        "published": [
            {
                "what": "x",
                "where": {"dif_type": "none", "gap": 0.5},
                "minus": {"gap": 0},
                "rates": {"mh": 0.1},
            }
        ],
    }
    result = difkit.study(spec, replications=10)
    rows = [result.rates.filter(gap=gap, dif_type="none", stage="final") for gap in (0, 0.5)]
    rates = [np.average(part["rate"], weights=part["n"]) for part in rows]
    errors = [np.hypot(*(part["se"] * part["n"])) / part["n"].sum() for part in rows]
    means = result.means.filter(factor="gap", dif_type="none", stage="final")
    assert means["rate"].to_list() == pytest.approx(rates)
    assert means["se"].to_list() == pytest.approx(errors, rel=0.02)
    assert result.published.select("ours", "se").row(0) == pytest.approx(
        (rates[1] - rates[0], np.hypot(*means["se"]))
    )


def test_the_analysis_of_variance_equals_statsmodels_on_an_unbalanced_design():
    rng = np.random.default_rng(1)
    codes = {name: rng.integers(0, levels, 120) for name, levels in (("u", 2), ("v", 3), ("w", 4))}
    y = codes["u"] * 0.5 + (codes["v"] == codes["w"]) + rng.normal(size=120)
    theirs = anova_lm(smf.ols("y ~ (C(u) + C(v) + C(w)) ** 2", pd.DataFrame({**codes, "y": y})).fit(), typ=2)
    ours = [(values[0, 0], df, *values[1:3, 0]) for _, df, values in analysis_of_variance(codes, y[:, None])]
    np.testing.assert_allclose(ours, theirs.to_numpy(), rtol=1e-8)


def test_fixed_items_are_the_same_in_every_replication():
    for fixed in (True, False):
        result = difkit.study({"fixed_items": fixed, "data": DATA, "record": {"tests": "mh"}}, replications=2)
        assert result.replication(0, 0).parameters.equals(result.replication(0, 1).parameters) == fixed


def test_an_item_file_is_found_beside_its_spec(tmp_path):
    (tmp_path / "items.csv").write_text("b,focal_b\n" + "0,0\n" * 9 + "0,1.5\n")
    (spec := tmp_path / "my.toml").write_text('data.item_file = "items.csv"\nrecord.tests = ["mh"]')
    result = difkit.study(spec, replications=3)
    assert result.rates.filter(dif_type="uniform", stage="final").select("rate", "n").row(0) == (1, 3)
    assert result.replication().parameters["focal_b"][-1] == 1.5
    with pytest.raises(difkit.InputError, match="is an input"):
        result.save(tmp_path / "items.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("replicatons = 3", "no key 'replicatons'. Did you mean 'replications'?"),
        ("version = 2", "version 2"),
        ("data.model = '4pl'", "'model' cannot be '4pl'. It should be '1pl', '2pl', '3pl' or 'graded'"),
        ("factors.gapp = [0, 1]", "Did you mean 'gap'?"),
        ("factors.gap = [0, 99]", "'gap' cannot be 99"),
        ("factors.gap = 1", "should be a list"),
        ("factors.n = [100]", "'group_size'"),
        ("factors.gap = [0]\nfactors.x.y = {gap = 1}", "both set 'gap'"),
        ("analysis.purify = {lr = 'twice'}", "'two-stage', 'iterative' or 'none'"),
        ("analysis.purify = {lm = 'none'}", "no method 'lm'"),
        ("record.tests = ['T1']", "lrt_joint"),
        ("record.stages = ['second']", "'first' or 'final'"),
        ("one_at_a_time = true", "[[studied]]"),
        ("[[studied]]\nsize = 1", "In [[studied]] there is no key 'size'"),
        ("[[published]]\nwhat = 'x'\nwhere.y = 1\nrates.mh = 1", "no column 'y'"),
        ("factors.shift = [0.2, 0.4]", "'shift' would have no effect"),
        ("factors.area = [0.2, 0.4]\ndata.dif = {shift = 1}", "'area' would have no effect"),
        ("analysis.methods = ['irt']", "irt_uniform"),
        ("data = [", "not valid TOML"),
        ("", "is empty"),
    ],
)
def test_a_mistake_in_a_spec_names_the_key_and_what_is_allowed(capsys, tmp_path, text, words):
    (spec := tmp_path / "my.toml").write_text(text)
    status, _, error = run(capsys, "study", spec, "--out", tmp_path / "x.csv")
    assert status == 2
    assert words in error
    assert list(tmp_path.iterdir()) == [spec]


def test_built_in_studies_are_listed_and_print_as_specs_that_run_the_same(capsys):
    assert re.findall(r"^(\S+)  ", run(capsys, "study", "--list")[1], re.M) == list(BUILT_IN)
    name = "rogers-1993-distribution"
    printed = tomllib.loads(run(capsys, "study", name, "--print")[1])
    assert_frame_equal(*(difkit.study(spec, replications=3).distributions for spec in (name, printed)))
    assert "Did you mean 'fidalgo-2014'?" in run(capsys, "study", "fidalgo2014")[2]


@pytest.mark.parametrize(("group_size", "gap"), [(20, 1), (100, 0.5), (20, 3)])
def test_the_verdict_is_counted_alike_with_and_without_the_other_methods(group_size, gap):
    data = {"items": 10, "group_size": group_size, "gap": gap, "dif": "uniform,count=2,shift=1"}
    tests = ["severity", "effect", "crossing"]
    alone, beside = (
        difkit.study({"data": data, "record": {"tests": own}}, replications=30, workers=1).rates
        for own in (tests, [*tests, "mh"])
    )
    assert alone.equals(beside.filter(pl.col("test") != "mh"))
