"""Each group against all the others together."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from support import analysed, exam

LABELS = ["a", "b", "c", "d"]


def countries(categories=2):
    scores, _ = exam(400, 10, harder=[1.2, -1.0], gap=0.4, categories=categories)
    rng = np.random.default_rng(3)
    scores = np.where(rng.random(scores.shape) < 0.03, np.nan, scores)
    group = np.array(LABELS, object).repeat([250, 150, 100, 300])
    scores[group == "c", 9] = np.nan
    group[::40] = None
    weight, school = rng.uniform(1, 3, 800), rng.integers(0, 40, 800)
    columns = {
        "w": weight,
        "school": school,
        "form": np.arange(800) % 2,
        "x": np.nansum(scores[:, :9], 1) + weight,
    }
    return scores, group, columns | {f"r{k}": weight * rng.choice([0.5, 1.5], 40)[school] for k in range(16)}


@pytest.mark.parametrize(
    ("categories", "options"),
    [
        (2, {"methods": "std,sibtest,eb", "cut_score": 5, "bundle": "pair=Q1,Q2"}),
        (3, {"form": "form", "purify": "iterative"}),
        (2, {"weights": "w", "cluster": "school"}),
        (2, {"weights": "w", "replicate_weights": "r*", "replicate_method": "fay"}),
        (2, {"match": "x"}),
        (2, {"methods": "irt", "irt_model": "2pl"}),
        (3, {"match_irt": True}),
    ],
    ids=str,
)
def test_a_pooled_comparison_equals_one_with_the_other_labels_merged(categories, options):
    scores, group, columns = countries(categories)
    pooled = analysed(scores, list(group), columns, pooled=True, **options)
    assert pooled.comparisons["focal"].to_list() == LABELS
    for label in "cd":
        merged = [own if own in (label, None) else f"non-{label}" for own in group]
        alone = analysed(scores, merged, columns, focal=label, **options)
        people = ("person_effects", "person_bands") if "match_irt" in options else ()
        for name in ("items", "comparisons", "score_effects", "purification", "curves", *people):
            assert_frame_equal(getattr(pooled, name).filter(focal=label), getattr(alone, name), abs_tol=1e-6)


def test_focal_names_the_groups_that_are_set_against_everyone_else():
    scores, group, _ = countries()
    every, one = (analysed(scores, list(group), pooled=True, focal=focal) for focal in ((), "b"))
    assert_frame_equal(one.items, every.items.filter(focal="b"))
    assert every.omnibus["n_groups"][0] == 4


def test_two_groups_make_one_comparison():
    assert_frame_equal(analysed(*exam(), pooled=True).items, analysed(*exam()).items)
