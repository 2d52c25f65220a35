"""The further methods beside R and statsmodels, on the data of references/further_methods.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import difkit
from difkit.methods.empirical_bayes import posterior

from support import as_frame, exam

R = json.loads((Path(__file__).parents[1] / "references" / "further_methods.json").read_text())
SCORES = {
    kind: np.array([np.nan if cell == "." else int(cell) for cell in text]).reshape(-1, 10)
    for kind, text in R["scores"].items()
}
GROUP = np.repeat(list(R["groups"]), list(R["groups"].values()))


def analysed(kind="binary", columns=(), focal="foc", **options):
    frame = as_frame(SCORES[kind], GROUP, **dict(columns))
    options |= {"focal": focal} if focal else {}
    return difkit.analyze(frame, group="group", reference="ref", purify="none", **options)


def assert_agrees(frame, expected, prefix="", **tolerance):
    for name, values in expected.items():
        found = frame[prefix + name].to_list()[: len(values)]
        assert found == pytest.approx(values, **(tolerance or {"rel": 1e-7})), name


def two_by_twos(scores, group, item):
    """Return (stratum, group, right or wrong) counts, reference first."""
    total = scores.sum(1)
    return np.array(
        [
            [
                [((total == x) & (group == g) & (scores[:, item] == y)).sum() for y in (1, 0)]
                for g in ("ref", "foc")
            ]
            for x in range(1, scores.shape[1])
        ]
    )


def test_the_exact_test_equals_mantelhaen_test():
    items, expected = analysed(methods="exact").items, dict(R["exact"])
    assert_agrees(items, {"p": expected.pop("p")}, "exact_", rel=1e-9, abs=0)
    # R finds the estimate and its limits with uniroot, whose tolerance is 1e-4 on the odds ratio.
    assert_agrees(items, expected, "exact_", abs=3e-4)


def test_sibtest_equals_mirt():
    assert_agrees(analysed(methods="sibtest").items, R["sibtest"], "sibtest_")


def test_sibtest_of_ordered_items_equals_mirt():
    # mirt rounds the crossing score to one significant digit, so above 10 its crossing test is not comparable.
    expected = {name: values for name, values in R["sibtest_ordered"].items() if "crossing" not in name}
    assert_agrees(analysed("ordered", methods="sibtest").items, expected, "sibtest_")


def test_bundles_equal_mirt():
    bundles = analysed(bundle=["first=Q1,Q3:Q4", "second=Q5,Q6"]).bundles
    assert bundles["bundle", "items"].rows() == [("first", "Q1, Q3, Q4"), ("second", "Q5, Q6")]
    assert_agrees(bundles, R["bundles"])


def test_each_step_equals_mantelhaen_test():
    assert_agrees(analysed("ordered").steps, R["steps"])


@pytest.mark.parametrize("kind", ["binary", "ordered", "blanks"])
def test_omnibus_equals_glm_polr_and_mantelhaen_test(kind):
    by_form = {"columns": {"form": list(R["form"])}, "form": "form"} if kind == "blanks" else {}
    omnibus = analysed(kind, focal=None, **by_form).omnibus
    assert_agrees(omnibus, R["omnibus"][kind], rel=1e-6)
    assert omnibus["n_groups", "lrt_joint_df", "lrt_uniform_df"].unique().rows() == [(3, 4, 2)]


def test_weighted_estimates_equal_survey_and_errors_are_near_its_jackknife():
    design = {"columns": {"w": R["weight"], "school": R["school"]}, "weights": "w", "cluster": "school"}
    items, steps = analysed(methods="std", **design).items, analysed("ordered", **design).steps.filter(step=1)
    for frame, name in ((items, "std_p_dif"), (steps, "log_or")):
        assert_agrees(frame, {name: R["weighted"][name]})
        # A linearized error and a jackknife over 40 schools agree only to first order.
        assert_agrees(frame, {f"{name}_se": R["weighted"][f"{name}_se"]}, rel=0.12)


def test_unpooled_breslow_day_equals_statsmodels():
    from statsmodels.stats.contingency_tables import StratifiedTable

    items = analysed(methods="bd").items
    for item in range(4):
        tables = [t for t in two_by_twos(SCORES["binary"], GROUP, item) if t.sum(0).all() and t.sum(1).all()]
        expected = StratifiedTable(tables).test_equal_odds(adjust=True)
        assert items["bd_unpooled_chi2"][item] == pytest.approx(expected.statistic, rel=1e-9)
        assert items["bd_unpooled_p"][item] == pytest.approx(expected.pvalue, rel=1e-8)


def test_breslow_day_has_the_moments_of_the_noncentral_hypergeometric():
    scores, group = exam(400, 4, harder=[0, 0.8], seed=0)
    tables = two_by_twos(scores, group, 1)
    (a, b), (c, d) = tables.transpose(1, 2, 0)
    size = a + b + c + d
    ratio = (a * d / size).sum() / (b * c / size).sum()
    mean, variance = stats.nchypergeom_fisher(size, a + b, a + c, ratio).stats()
    expected = ((a - mean) ** 2 / variance).sum() - (a - mean).sum() ** 2 / variance.sum()
    row = difkit.analyze(as_frame(scores, group), group="group", methods="bd", purify="none").items.row(
        1, named=True
    )
    assert row["bd_df"] == len(tables) - 1
    assert row["bd_chi2"] == pytest.approx(expected, rel=2e-3)
    assert row["bd_unpooled_chi2"] != pytest.approx(expected, rel=2e-3)


def test_standardization_has_the_hypergeometric_error():
    items = analysed(methods="std").items
    focal_size = (GROUP == "foc").sum()
    for item in range(4):
        (a, b), (c, d) = two_by_twos(SCORES["binary"], GROUP, item).transpose(1, 2, 0)
        weight = (c + d) / focal_size
        right = np.arange(focal_size)[:, None]
        chances = stats.hypergeom(a + b + c + d, a + c, c + d).pmf(right)
        spread = (chances * right**2).sum(0) - (chances * right).sum(0) ** 2
        variance = spread * (1 / (a + b) + 1 / (c + d)) ** 2
        assert items["std_p_dif"][item] == pytest.approx(weight @ (c / (c + d) - a / (a + b)))
        assert items["std_p_dif_se"][item] == pytest.approx(np.sqrt(weight**2 @ variance))
    expected = ["A" if size < 0.05 else "B" if size <= 0.1 else "C" for size in items["std_p_dif"].abs()]
    assert items["std_class"].to_list() == expected


def test_empirical_bayes_equals_bayes_rule_on_a_grid():
    items = analysed(methods="eb").items
    delta, se = items["mh_delta"].to_numpy(), 2.35 * items["mh_log_or_se"].to_numpy()
    grid = np.arange(-8, 8, 1e-3) + 5e-4
    prior = stats.norm(delta.mean(), np.sqrt(delta.var(ddof=1) - (se**2).mean())).pdf(grid)
    density = prior * stats.norm(grid, se[:, None]).pdf(delta[:, None])
    density /= density.sum(1, keepdims=True)
    size = np.abs(grid)
    expected = {"delta": grid, "prob_a": size < 1, "prob_b": (size > 1) & (size < 1.5), "prob_c": size > 1.5}
    assert_agrees(items, {name: list(density @ values) for name, values in expected.items()}, "eb_", abs=1e-6)


def test_empirical_bayes_leaves_out_items_without_an_error():
    delta, se = np.array([[-2, 0, 1, 0.5, 3, np.inf]]), np.array([[0.5] * 5 + [np.nan]])
    with np.errstate(invalid="ignore"):
        found = posterior(delta, se)
    assert found["eb_prior_mean"][0, 0] == pytest.approx(0.5)
    assert np.isnan(found["eb_delta"][0]).tolist() == [False] * 5 + [True]
