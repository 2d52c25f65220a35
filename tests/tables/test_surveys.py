"""Weights, clusters and replicate weights against R's survey package, and against repeated rows."""

import numpy as np
import pytest
from references import r_results
from references.persons import analyze, assert_row, assert_same, matched, with_blanks
from references.r_results import GROUP, SCHOOL, TESTS, WEIGHT, design
from scipy import stats

from support import as_frame

ESTIMATES = [
    "beta2",
    "beta3",
    "m3_beta0",
    "m3_beta1",
    "delta_r2_total",
    "beta1_change_pct",
    "mh_log_or",
    "smd",
]


@r_results.cases("survey")
def test_against_svyglm(case):
    assert_row(r_results.difkit_row(case), {"status": "ok", **case["row"]})


@r_results.cases("survey_ordered")
def test_against_svyolr(case):
    # svyolr stops BFGS at a small change in the likelihood, and takes its Hessian by differences.
    assert_row(r_results.difkit_row(case), {"status": "ok", **case["row"]}, tolerance=1e-3)


@pytest.mark.parametrize("test", ["binary", "binary_blanks", "ordered", "ordered_blanks"])
def test_whole_weights_give_the_estimates_of_repeated_rows(test):
    rows = np.arange(len(GROUP)).repeat(WEIGHT.astype(int))
    weighted = analyze(TESTS[test], GROUP, weights=WEIGHT, anchor="Q3:Q6")
    repeated = analyze(TESTS[test][rows], GROUP[rows], anchor="Q3:Q6")
    assert_same(weighted.items[ESTIMATES], repeated.items[ESTIMATES])
    means = ["mean_reference", "mean_focal", "alpha", "blank_rate_reference", "blank_rate_focal"]
    assert_same(weighted.comparisons[means], repeated.comparisons[means])
    assert weighted.items["n_focal"].to_list() == (~np.isnan(TESTS[test][GROUP == "foc"])).sum(0).tolist()


@pytest.mark.parametrize("factor", [1e-7, 1e8])
@pytest.mark.parametrize("test", ["binary_blanks", "ordered"])
@pytest.mark.parametrize("name", ["weights", "cluster", "fay"])
def test_rescaling_the_weights_changes_nothing(name, test, factor):
    scaled = {key: value * factor if "weights" in key else value for key, value in design(name).items()}
    plain, other = (analyze(TESTS[test], GROUP, purify="two-stage", **d) for d in (design(name), scaled))
    for table in ("items", "comparisons", "curves"):
        assert_same(getattr(other, table), getattr(plain, table))


@pytest.mark.parametrize("test", ["binary_blanks", "ordered"])
def test_equal_weights_leave_mantel_haenszel_as_it_was(test):
    weighted, plain = (
        analyze(TESTS[test], GROUP, weights=np.full(480, 7.0)).items,
        analyze(TESTS[test], GROUP).items,
    )
    # All that remains of the design is its factor n / (n - 1).
    np.testing.assert_allclose(weighted["mh_chi2"], plain["mh_chi2"] * 479 / 480)
    np.testing.assert_allclose(weighted["mh_log_or_se"] ** 2, plain["mh_log_or_se"] ** 2 * 480 / 479)


def test_clusters_of_one_are_plain_weights():
    columns = ["beta2_se", "beta3_se", "mh_log_or_se", "mh_chi2", "gmh_chi2", "lrt_joint_chi2"]
    clustered = analyze(TESTS["ordered_blanks"], GROUP, weights=WEIGHT, cluster=np.arange(480)).items
    assert_same(clustered[columns], analyze(TESTS["ordered_blanks"], GROUP, weights=WEIGHT).items[columns])


def degrees_of_freedom(name):
    """Kish's effective number of examinees, schools or pairs of schools in the rarer group, less one."""
    unit = {"weights": np.arange(480), "cluster": SCHOOL}.get(name, (SCHOOL + 1) // 2)
    sizes = [np.bincount(unit, WEIGHT * np.equal(GROUP, label)) for label in ("ref", "foc")]
    return round(min(size.sum() ** 2 / (size @ size) for size in sizes)) - 1


@pytest.mark.parametrize("name", ["weights", "cluster", "fay", "brr", "jk2", "jk2-full"])
def test_p_values_and_intervals_use_the_degrees_of_freedom_of_the_design(name):
    df = degrees_of_freedom(name)
    row = analyze(TESTS["ordered"], GROUP, **design(name)).items.row(0, named=True)
    degrees = {"lrt_joint": 2, "lrt_uniform": 1, "wald_nonuniform": 1, "wald_joint": 2, "mh": 1, "gmh": 4}
    expected = {f"{stem}_p": stats.f.sf(row[f"{stem}_chi2"] / q, q, df) for stem, q in degrees.items()}
    for effect, stem in (("beta2", "beta2"), ("mh_log_or", "mh")):
        expected[f"{effect}_low"] = stats.t.ppf(0.025, df, row[effect], row[f"{effect}_se"])
        expected[f"{stem}_min_effect_p"] = stats.t.sf(abs(row[effect]), df, 0.426, row[f"{effect}_se"])
    assert_row(row, expected | {"mh_z_p": 2 * stats.t.sf(abs(row["mh_z"]), df)})


def log_odds_ratio(d, weights):
    """Mantel and Haenszel's, or Liu and Agresti's, from weighted examinees."""

    def add(which):
        return np.bincount(d.stratum, weights * which)

    reference, top, bottom = d.reference == 1, 0, 0
    for above in d.y > np.unique(d.y)[:-1, None]:
        top += add(reference & above) @ (add(~reference & ~above) / add(True))
        bottom += add(reference & ~above) @ (add(~reference & above) / add(True))
    return np.log(top / bottom)


@pytest.mark.parametrize("test", ["binary", "ordered"])
@pytest.mark.parametrize("name", ["weights", "cluster", "fay"])
def test_mantel_haenszel_error_is_the_usual_one_times_a_design_effect(name, test):
    d, options = matched(TESTS[test], GROUP, 0), design(name)
    nudges = 1e-4 * np.eye(480)
    slope = np.array([log_odds_ratio(d, WEIGHT + h) - log_odds_ratio(d, WEIGHT - h) for h in nudges]) / 2e-4
    if name == "fay":
        under_design = ((slope @ (options["replicate_weights"] - WEIGHT[:, None])) ** 2).mean() / 0.25
    else:
        totals = np.bincount(SCHOOL - 1 if name == "cluster" else np.arange(480), WEIGHT * slope)
        under_design = len(totals) * totals.var(ddof=1)
    rows = np.arange(480).repeat(WEIGHT.astype(int))
    usual = analyze(TESTS[test][rows], GROUP[rows]).items["mh_log_or_se"][0]
    found = analyze(TESTS[test], GROUP, **options).items["mh_log_or_se"][0]
    clustering, repeated = under_design / (WEIGHT**2 @ slope**2), WEIGHT * slope**2
    in_stratum = np.bincount(d.stratum, repeated) / np.bincount(d.stratum, WEIGHT)
    unequal_weights = sum(
        np.average(WEIGHT[own], weights=repeated[own]) * (WEIGHT * in_stratum[d.stratum])[~own].sum()
        for own in (GROUP == "ref", GROUP == "foc")
    )
    assert found**2 == pytest.approx(usual**2 * clustering * unequal_weights / repeated.sum(), rel=1e-6)


@pytest.mark.parametrize("categories", [2, 4])
def test_mantel_haenszel_keeps_its_size_in_thin_strata_when_one_group_is_oversampled(categories):
    rng, focal = np.random.default_rng(2), np.arange(600) >= 300
    match, weight = rng.normal(size=600), rng.lognormal(0, 0.6, 600) / np.where(focal, 50, 1)
    scores = np.digitize(match[:, None] + rng.logistic(size=(600, 1500)), np.arange(categories - 1) - 0.5)
    items = analyze(scores, np.where(focal, "foc", "ref"), match=match, weights=weight).items
    for stem in ("mh", "mh_z"):
        assert 0.025 < (items[f"{stem}_p"] < 0.05).mean() < 0.075, stem


def test_design_based_tests_keep_their_size_where_plain_ones_do_not():
    """1,000 fair items in one clustered, weighted sample. benchmarks/check_survey.py is the full study."""
    rng, school = np.random.default_rng(1), np.arange(1200) // 15
    reference = rng.random(1200) < rng.beta(1, 1, 80)[school]
    match, weight = rng.integers(0, 8, 1200), rng.uniform(1, 3, 80)[school] * rng.uniform(1, 2, 1200)
    latent = (
        (match[:, None] - 3.5) / 2 + rng.normal(size=(80, 1000))[school] + rng.logistic(size=(1200, 1000))
    )
    data = {"scores": 1 * (latent > 0), "group": np.where(reference, "ref", "foc"), "match": match}
    plain, corrected = analyze(**data).items, analyze(**data, weights=weight, cluster=school).items
    for stem in ("lrt_joint", "lrt_uniform", "wald_uniform", "mh", "mh_z"):
        assert (plain[f"{stem}_p"] < 0.05).mean() > 0.09, stem
        # Bradley's liberal bounds.
        assert 0.025 < (corrected[f"{stem}_p"] < 0.05).mean() < 0.075, stem


@pytest.mark.parametrize("name", ["cluster", "fay", "jk1", "jk2"])
def test_a_group_in_one_school_cannot_be_judged(name):
    items = analyze(TESTS["binary"], np.where(SCHOOL == 5, "foc", "ref"), **design(name)).items
    assert set(items["status"]) == {"too_few"}
    assert items["severity"].null_count() == items["beta2_se"].null_count() == 6


@pytest.mark.parametrize("name", ["cluster", "brr"])
def test_items_that_cannot_be_estimated_leave_the_others_alone(name):
    scores = with_blanks(TESTS["binary"], 0.05)
    scores[:, 0], scores[GROUP == "foc", 1] = 1, np.nan
    items = analyze(scores, GROUP, anchor="Q3:Q6", **design(name)).items
    assert items["status"].to_list() == ["no_variation", "too_few", *["ok"] * 4]
    alone = analyze(scores[:, 2:], GROUP, **design(name)).items
    assert_same(items[2:], alone, ignore=["item"])


@pytest.mark.parametrize("method", ["jk2", "jk2-full"])
def test_jackknife_zones_give_the_replicates_that_r_was_given(method):
    frame = as_frame(TESTS["binary"], GROUP, JKZONE=(SCHOOL + 1) // 2, JKREP=SCHOOL % 2)
    built = analyze(frame, "group", weights=WEIGHT, jackknife_zones="JKZONE,JKREP", replicate_method=method)
    assert_same(built.items, analyze(TESTS["binary"], GROUP, **design(method)).items)
