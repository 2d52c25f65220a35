"""Small forms of equal length and difficulty share their terms in a regression."""

import numpy as np
import polars.selectors as cs
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal

import difkit
from difkit.tables.pools import pool_codes

from support import analysed, exam

REGRESSIONS = cs.starts_with("effect", "crossing", "lrt", "wald", "beta", "delta_r2")


def three_booklets(categories=2):
    """Return scores, groups, booklets and forms. Booklet 0 is one form, and each of the others is 60."""
    (scores, group), rng = (
        exam(900, 16, gap=0.5, harder=[0.8], categories=categories),
        np.random.default_rng(1),
    )
    by_ease = 2 + scores[:, 2:].mean(0).argsort()
    given = np.ones((3, 16), bool)
    given[1, by_ease[:5]] = given[2, by_ease[-5:]] = False
    booklet = rng.integers(3, size=len(group))
    form = np.where(booklet > 0, 100 * booklet + rng.integers(60, size=len(group)), 0)
    return np.where(given[booklet], scores, np.nan), group, booklet, form


def test_a_pool_has_one_intercept_and_one_slope():
    scores, group, booklet, form = three_booklets()
    found = difkit.analyze(scores, group=group, reference="ref", form=form, purify="none").items
    x, taken = np.nanmean(scores, axis=1) * 16, np.eye(3)[booklet]
    terms = np.column_stack([taken, taken * x[:, None], group == "ref"])
    fit = sm.Logit(scores[:, 0], terms).fit(disp=0)
    assert found.select("beta2", "beta2_se").row(0) == pytest.approx((fit.params[-1], fit.bse[-1]), rel=1e-6)


@pytest.mark.parametrize(
    ("design", "categories"), [("none", 2), ("weights", 3), ("clusters", 2), ("replicates", 3), ("match", 2)]
)
def test_small_copies_of_a_booklet_give_that_booklets_regressions(design, categories):
    scores, group, booklet, form = three_booklets(categories)
    rng, group = np.random.default_rng(2), np.where(np.arange(len(group)) % 3, group, "third")
    weights, school = rng.uniform(1, 3, len(group)), rng.integers(40, size=len(group))
    fay = weights[:, None] * rng.choice([0.5, 1.5], (40, 12))[school]
    options = {
        "none": {},
        "weights": {"weights": weights},
        "clusters": {"weights": weights, "cluster": school},
        "replicates": {"weights": weights, "replicate_weights": fay, "replicate_method": "fay"},
        "match": {"match": np.nanmean(scores, axis=1) + rng.normal(0, 0.1, len(group))},
    }[design]
    pooled, whole = (
        difkit.analyze(scores, group=group, form=each, purify="none", **options) for each in (form, booklet)
    )
    for table in ("items", "omnibus"):
        found, expected = (getattr(result, table).select(REGRESSIONS) for result in (pooled, whole))
        assert expected["lrt_joint_p"].null_count() == 0
        assert_frame_equal(found, expected, rel_tol=1e-6)
    # Mantel-Haenszel needs no terms, and keeps each form apart.
    assert pooled.items["mh_log_or_se"].mean() > 1.1 * whole.items["mh_log_or_se"].mean()


def test_the_model_with_covariates_pools_them_too():
    scores, group, booklet, form = three_booklets()
    age = np.random.default_rng(2).normal(size=len(group))
    pooled, whole = (
        analysed(scores, group, {"form": each, "age": age}, form="form", covariate="age").items
        for each in (form, booklet)
    )
    assert whole["effect"].null_count() == 0
    assert_frame_equal(pooled["effect", "effect_se"], whole["effect", "effect_se"], rel_tol=1e-5)


def test_a_thousand_different_forms_do_not_inflate_the_effects():
    (scores, group), rng = exam(5000, 24, gap=0.7, harder=[0.5, -0.5] * 2), np.random.default_rng(0)
    form = rng.integers(1000, size=len(group))
    lacking = rng.random((1000, 24)).argsort(1) < 6
    found = difkit.analyze(np.ma.array(scores, mask=lacking[form]), group=group, form=form).items
    complete = difkit.analyze(scores, group=group).items
    for name in ("effect", "beta2"):
        assert found[name][:4].abs().mean() == pytest.approx(complete[name][:4].abs().mean(), rel=0.08)
    assert (found["severity"][4:] == "A").all()


@pytest.mark.parametrize("copies", [2, 4])
def test_forms_are_told_apart_although_abler_examinees_take_the_harder(copies):
    # Both kinds of form have the middle two items, and each kind gets half of its four right.
    right = np.array([[7, 7, 3, 3, 0, 0], [0, 0, 7, 7, 3, 3]]).repeat(copies, axis=0)
    heads = np.stack([10 * (right > 0) - right, right], axis=1)
    codes = pool_codes(heads, np.ones(6, bool), np.ones(6, int))[:, 2]
    assert len(set(codes[:copies])) == len(set(codes[copies:])) == 1
    assert codes[0] != codes[-1]


@pytest.mark.parametrize(("forms", "takers", "pools"), [(4, 16, 4), (4, 14, 1), (50, 100, 50), (50, 98, 1)])
def test_only_small_forms_are_pooled(forms, takers, pools):
    codes = pool_codes(np.full((forms, 2, 5), takers / 2), np.ones(5, bool), np.ones(5, int))
    assert len(np.unique(codes)) == pools
