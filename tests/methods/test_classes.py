"""The class rules, at their boundaries and on published values; and adjusted p-values."""

import numpy as np
import pytest
from references.persons import analyze, with_blanks
from scipy import stats
from statsmodels.stats.multitest import multipletests

from difkit.methods import classes
from difkit.methods.distributions import adjusted

from support import exam

# Table 3 of Fidalgo, Alavi and Amirian (2014), Language Testing 31: item -> (total change in R2, % change in b1).
TABLE_3 = {
    6: (0.024, 8.4), 17: (0.011, 1.5), 26: (0.018, 9.4), 33: (0.028, 4.4), 38: (0.022, 10.0), 39: (0.016, 5.3),
    40: (0.026, 9.6), 52: (0.026, 8.6), 55: (0.030, 7.6), 71: (0.016, 3.7), 79: (0.015, 6.4), 86: (0.015, 3.6),
    92: (0.019, 3.8), 1: (0.028, 6.6), 24: (0.046, 10.5), 25: (0.012, 0.6), 29: (0.027, 0.4), 69: (0.019, 0.5),
}  # fmt: skip
# Their Table 4, every entry of class B: (p of no effect, p of at most 0.426, estimate).
TABLE_4_MH = [
    (0.022, 0.334, -0.524), (0.037, 0.393, 0.489), (0.005, 0.165, -0.654), (0.026, 0.372, 0.499),
    (0.047, 0.401, 0.487), (0.009, 0.146, -0.715), (0.013, 0.163, -0.702), (0.001, 0.085, -0.737),
    (0.045, 0.430, -0.467),
]  # fmt: skip
# The second estimate is printed as 0.477, which its own two p-values contradict.
TABLE_4_LR = [
    (0.009, 0.229, -0.592), (0.048, 0.462, 0.447), (0.008, 0.202, -0.621), (0.047, 0.226, -0.685),
    (0.012, 0.295, 0.542), (0.041, 0.316, -0.556), (0.029, 0.331, 0.532), (0.009, 0.153, -0.696),
    (0.009, 0.149, -0.706), (0.004, 0.168, -0.636), (0.041, 0.341, -0.533), (0.032, 0.410, -0.476),
    (0.037, 0.332, 0.538), (0.023, 0.314, -0.541),
]  # fmt: skip
# Its Mantel-Haenszel estimates of class A, which are not significant and have no printed p-value.
TABLE_4_A = [-0.516, -0.439, -0.362, 0.512, -0.469]


def letters(codes):
    return "".join("ABC-"[code] for code in codes)


def test_table_3_of_the_2014_paper():
    items, (r2, change) = np.array(list(TABLE_3)), np.array(list(TABLE_3.values())).T
    # Every item in the table is significant.
    found = letters(classes.jodoin_gierl(r2, np.full(18, 0.04), 0.05))
    assert found == "".join("B" if item == 24 else "A" for item in items)
    assert set(items[classes.crane(change, 5) == classes.B]) == {1, 6, 24, 26, 38, 39, 40, 52, 55, 79}
    assert set(items[classes.crane(change, 10) == classes.B]) == {24}


@pytest.mark.parametrize("table", [TABLE_4_MH, TABLE_4_LR], ids=["mh", "lr"])
def test_class_b_in_table_4_of_the_2014_paper(table):
    p, printed, estimate = np.array(table).T

    def min_effect_p(p):
        return classes.min_effect_p(estimate, np.abs(estimate) / stats.norm.isf(p / 2))

    assert letters(classes.ets(estimate, p, min_effect_p(p), 0.05)) == "B" * len(table)
    # Rounding the printed p-value and estimate to three decimals leaves this much room.
    assert (min_effect_p(p - 0.0005) - 0.0015 < printed).all()
    assert (min_effect_p(p + 0.0005) + 0.0015 > printed).all()


def test_class_a_in_table_4_of_the_2014_paper():
    estimate = np.array(TABLE_4_A)
    assert letters(classes.ets(estimate, np.full(5, 0.051), np.full(5, 0.3), 0.05)) == "AAAAA"


@pytest.mark.parametrize(
    ("size", "p", "p_min_effect", "expected"),
    [
        (0.4259, 0.001, 0.5, "A"),
        (0.426, 0.0499, 0.5, "B"),
        (2.0, 0.05, 0.01, "A"),
        (0.6379, 0.001, 0.001, "B"),
        (0.638, 0.001, 0.0499, "C"),
        (2.0, 0.001, 0.05, "B"),
        (np.nan, np.nan, np.nan, "-"),
    ],
)
def test_ets_boundaries(size, p, p_min_effect, expected):
    found = classes.ets(np.array([size, -size]), np.full(2, p), np.full(2, p_min_effect), 0.05)
    assert letters(found) == 2 * expected


@pytest.mark.parametrize(
    ("rule", "sizes", "level"),
    [
        (lambda r2, p: classes.jodoin_gierl(r2, p, 0.05), [0.0349, 0.035, 0.070, 0.0701], 0.05),
        (classes.zumbo_thomas, [0.1299, 0.13, 0.26, 0.2601], 0.01),
        (lambda smd, p: classes.ets_polytomous(smd, p, 0.05), [0.17, -0.1701, 0.25, -0.2501], 0.05),
    ],
    ids=["jodoin_gierl", "zumbo_thomas", "polytomous"],
)
def test_other_boundaries(rule, sizes, level):
    for p, expected in ((level - 1e-4, "ABBC"), (level, "AAAA"), (np.nan, "----")):
        assert letters(rule(np.array(sizes), np.full(4, p))) == expected


def test_cranes_limit_is_an_option_and_needs_no_significance():
    assert letters(classes.crane(np.array([5, 5.01, 90, np.nan]), 5)) == "ABB-"
    scores, group = exam(60, 30, seed=1, gap=1.0)
    for limit in (5, 10):
        items = analyze(scores, group, crane=limit).items
        assert items["crane"].to_list() == (items["beta1_change_pct"] > limit).to_list()
        assert (items["crane"] & (items["lrt_uniform_p"] > 0.05)).any()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("misses", "expected"), [(1, "A"), (40, "C")])
def test_an_infinite_odds_ratio_is_classed_by_its_chi_square(misses, expected, sign):
    scores, group = exam(200, 10, seed=2)
    scores[:, 0] = 1
    scores[200 * (sign > 0) :][:misses, 0] = 0
    row = analyze(scores, group).items.row(0, named=True)
    assert (row["mh_log_or"], row["mh_log_or_se"], row["ets_mh"]) == (sign * np.inf, None, expected)
    assert (row["mh_p"] < 0.05) == (expected == "C")


@pytest.mark.parametrize(("method", "name"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_adjustment_with_ties_and_missing_values(method, name):
    p = (np.random.default_rng(3).random((4, 25)) ** 4).round(3)
    p[1, ::3], p[3] = np.nan, np.nan
    found = adjusted(p, method)
    assert (np.isnan(found) == np.isnan(p)).all()
    for got, raw in zip(found[:3], p[:3], strict=True):
        known = ~np.isnan(raw)
        np.testing.assert_allclose(got[known], multipletests(raw[known], method=name)[1])


@pytest.mark.parametrize(("method", "name"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_classes_use_the_adjusted_p_values(method, name):
    scores, group = exam(80, 40, seed=4, harder=[2.2, -0.7, 0.7, 0.6, -0.6, 0.5])
    scores = with_blanks(scores, 0.01)
    scores[:, -1] = 1
    raw, items = analyze(scores, group).items[:-1], analyze(scores, group, adjust=method).items[:-1]
    p = {}
    for stem in ("lrt_joint", "lrt_uniform", "lrt_nonuniform", "wald_uniform", "mh", "mh_z", "mh_min_effect"):
        assert items[f"{stem}_p"].equals(raw[f"{stem}_p"])
        p[stem] = multipletests(raw[f"{stem}_p"], method=name)[1]
        np.testing.assert_allclose(items[f"{stem}_p_adjusted"], p[stem])
    for column, significant in (
        ("ets_lr", p["wald_uniform"] < 0.05),
        ("ets_mh", p["mh_z"] < 0.05),
        ("jodoin_gierl", np.minimum(p["lrt_uniform"], p["lrt_nonuniform"]) < 0.05),
    ):
        before, after = (raw[column] != "A").to_numpy(), (items[column] != "A").to_numpy()
        assert (after == before & significant).all() and 0 < after.sum() < before.sum(), column


def test_alpha_moves_the_classes():
    scores, group = exam(80, 40, seed=4, harder=[2.2, -0.7, 0.7, 0.6, -0.6, 0.5])
    usual, strict = (analyze(scores, group, alpha=alpha).items for alpha in (0.05, 0.001))
    assert (strict["ets_lr"] != "A").equals((usual["ets_lr"] != "A") & (usual["wald_uniform_p"] < 0.001))
    assert (strict["ets_lr"] != usual["ets_lr"]).any()
