"""Keeping the forms' terms out of the matrices changes no result."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from difkit.methods.fitting import regression
from difkit.tables import pools

from support import analysed, exam


@pytest.mark.parametrize("options", [{}, {"weights": "w"}], ids=str)
@pytest.mark.parametrize("categories", [2, 3])
def test_many_forms_give_the_dense_results(categories, options, monkeypatch):
    scores, group = exam(300, 8, gap=0.5, harder=[0, 1.0], categories=categories)
    rng = np.random.default_rng(0)
    # The first item is separated.
    scores[group == "foc", 0] = 0
    scores = np.where(rng.random(scores.shape) < 0.03, np.nan, scores)
    columns = {"form": rng.integers(8, size=600), "w": rng.uniform(1, 3, 600)}
    found = []
    for many in (1, 100):
        monkeypatch.setattr(regression, "MANY_FORMS", many)
        found.append(analysed(scores, group, columns, form="form", as_is=True, **options).items)
    assert found[0]["status"].to_list() == ["separated"] + ["ok"] * 7
    assert_frame_equal(*found, rel_tol=1e-4, abs_tol=1e-5)


@pytest.mark.parametrize("many", [1, 100])
def test_a_tiny_form_whose_terms_diverge_leaves_the_effects_as_they_were(many, monkeypatch):
    monkeypatch.setattr(regression, "MANY_FORMS", many)
    scores, group = exam(500, 10, gap=0.5, harder=[1.0])
    form = (np.arange(1000) % 200 == 7) * 1
    with_it, without = (
        analysed(scores[rows], group[rows], {"form": form[rows]}, form="form").items
        for rows in (slice(None), form == 0)
    )
    for name in ("effect", "effect_se"):
        assert with_it[name].to_list() == pytest.approx(without[name].to_list(), abs=0.03)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}], ids=str)
@pytest.mark.parametrize(("categories", "forms"), [(2, 6), (3, 6), (2, 60)])
def test_the_omnibus_tests_equal_the_dense_ones(categories, forms, options, monkeypatch):
    monkeypatch.setattr(pools, "FEWEST_ALONE", 0)
    scores, _ = exam(450, 8, harder=[1.0], categories=categories)
    group = np.array(["ref", "foc", "other"]).repeat(300)
    rng = np.random.default_rng(0)
    columns = {"form": rng.integers(forms, size=900), "w": rng.uniform(1, 3, 900)}
    found = []
    for many in (1, 100):
        monkeypatch.setattr(regression, "MANY_FORMS", many)
        found.append(analysed(scores, group, columns, form="form", as_is=True, **options).omnibus)
    assert found[0]["lrt_joint_df"].to_list() == pytest.approx([4] * 8, abs=0.5 if options else 0)
    assert_frame_equal(*found, rel_tol=1e-4, abs_tol=1e-3)
