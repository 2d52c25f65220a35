"""Options that do not go together are refused before any work, with a remedy that gets past the refusal."""

import numpy as np
import polars as pl
import pytest

import difkit
import difkit.analysis
from difkit.analysis import run

from remedies import assert_remedied, every_remedy_is_met, refused
from support import as_frame, exam

PLAIN = {"group": "group", "items": "Q*"}


def data(categories=2):
    scores, group = exam(120, 8, categories=categories)
    rng = np.random.default_rng(0)
    return as_frame(scores, group, w=rng.uniform(1, 2, 240), x=scores.sum(1) + rng.normal(size=240))


CONFLICTS = [
    (2, {"match": "x", "methods": "irt", "irt_model": "2pl"}, "outside score"),
    (2, {"match": "x", "calibrate": True, "calibrate_replications": 20}, "outside score"),
    (2, {"weights": "w", "calibrate": True, "irt_model": "2pl"}, "design-based"),
    (2, {"weights": "w", "bundle": "pair=Q1,Q2"}, "design-based"),
    (2, {"weights": "w", "methods": "std,exact"}, "design-based"),
    (3, {"methods": "bd"}, "scored 0 or 1"),
    (2, {"scale": ["a=Q1:Q4", "b=Q5:Q8"], "cut_score": 3}, "scale"),
]


def test_each_conflict_has_a_remedy_that_works():
    with every_remedy_is_met(difkit.analysis, but="covariates"):
        for categories, options, _ in CONFLICTS:
            assert_remedied(data(categories), **PLAIN, **options)
        scales = {"group": "group", "scale": ["a=Q1:Q5", "b=Q4:Q8"]}
        assert_remedied(data(), **scales, cut_score=3)
        assert_remedied(data(), **scales, weights="w", methods="exact")


@pytest.mark.parametrize(("categories", "options", "reason"), CONFLICTS)
def test_a_conflict_is_refused_before_any_work(categories, options, reason, monkeypatch):
    monkeypatch.setattr(run, "screened_first", None)
    assert reason in refused(data(categories), **PLAIN, **options).cause


def test_a_remedy_keeps_the_other_methods():
    assert "std_p" in assert_remedied(data(), **PLAIN, weights="w", methods="std,exact").items.columns


@pytest.mark.parametrize("options", [{"cut_score": 3}, {"bundle": "pair=Q1,Q2"}])
def test_a_bank_has_no_totals(options):
    long = data().drop("w").with_row_index("id").unpivot(index=["id", "group", "x"])
    assert_remedied(
        long.filter(pl.int_range(pl.len()) % 7 < 3),
        group="group",
        long="id,variable,value",
        match="x",
        **options,
    )


def test_the_latent_model_states_its_limits():
    assert_remedied(data(3), **PLAIN, methods="irt", irt_model="rasch")
    assert "at most 1,200 item parameters" in refused(as_frame(*exam(30, 401)), **PLAIN, methods="irt").cause


@pytest.mark.parametrize("fixed", [{"match": "x"}, {"anchor": "Q1:Q5"}])
def test_purification_that_cannot_apply_is_reported(fixed):
    assert (
        "Purification was not applied"
        in difkit.analyze(data(), **PLAIN, **fixed, purify="iterative").summary()
    )
    assert "Purification was not applied" not in difkit.analyze(data(), **PLAIN, **fixed).summary()
