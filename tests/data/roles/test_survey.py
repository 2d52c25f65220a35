"""Clusters and replicate weights."""

import numpy as np
import polars as pl
import pytest

from support import as_frame

FORM = np.tile(["A", "B"], 60)


def test_clusters_alone_have_weights_of_one(read, scores, group):
    found = read(scores, group=group, cluster=np.tile(["1.1", "1.10", "7", ""], 30), as_is=True)
    assert (found.survey.clusters, found.left_out) == (3, {"no cluster": 30})
    assert found.cluster.tolist() == [0, 1, 2] * 30
    assert found.weight.tolist() == [1] * 90


@pytest.mark.parametrize(
    ("options", "low", "factor"),
    [
        ({"replicate_method": "fay"}, 0.5, 1 / 20),
        ({"replicate_method": "fay", "fay": 0.3}, 0.3, 1 / 39.2),
        ({"replicate_method": "BRR"}, 0, 1 / 80),
        ({"replicate_method": "jk1"}, 0, 79 / 80),
        ({"replicate_method": "jk2"}, 0, 1),
        ({"replicate_method": "jk2-full"}, 0, 1 / 2),
    ],
)
def test_replicate_factors(options, low, factor, read, frame):
    replicates = np.random.default_rng(0).choice([low, 2.0 - low], (120, 80))
    frame = frame.with_columns(*pl.DataFrame(replicates, [f"W{r}" for r in range(80)]), W=1.0)
    found = read(frame, group="group", weights="W", replicate_weights="W*", as_is=True, **options)
    np.testing.assert_array_equal(found.replicate_weights, replicates)
    assert (found.survey.replicates, found.survey.replicate_factor) == (80, pytest.approx(factor))


@pytest.mark.parametrize("method", ["jk2", "jk2-full"])
def test_jackknife_zones_give_the_textbook_variance_of_a_total(method, read, scores, group):
    zone, half, weights = np.arange(120) % 10 + 1, np.arange(120) // 10 % 2, np.linspace(1, 3, 120)
    frame = as_frame(scores, group, w=weights, JKZONE=zone, JKREP=half)
    found = read(frame, group="group", weights="w", jackknife_zones="JKZONE,JKREP", replicate_method=method)
    deviations = scores[:, 0] @ (found.replicate_weights - found.weight[:, None])
    # With two units a stratum, it is the sum of the squared differences between their totals.
    differences = np.bincount(zone, scores[:, 0] * weights * (2 * half - 1))
    assert found.survey.replicate_factor * (deviations**2).sum() == pytest.approx((differences**2).sum())
    assert found.survey.replicates == found.replicate_weights.shape[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"replicate_method": None}, "fay (PISA)"),
        ({"replicate_weights": ()}, "needs --replicate-weights"),
        ({"weights": None}, "--weights"),
        ({"cluster": FORM}, "only one of"),
        ({"replicate_method": "brr"}, "do not fit"),
        ({"replicate_method": "jk1", "fay": 0.2}, "--fay belongs"),
        ({"replicate_weights": np.full((120, 4), np.nan)}, "is blank"),
    ],
)
def test_designs_that_are_refused(options, cause, refusal, scores, group):
    design = {"weights": np.ones(120), "replicate_weights": np.ones((120, 4)), "replicate_method": "fay"}
    assert cause in refusal(scores, group=group, **design | options)
