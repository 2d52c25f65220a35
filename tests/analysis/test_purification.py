"""The purification loop against the same loop written round statsmodels."""

import numpy as np
import pytest
from references.persons import analyze, assert_row, logistic, mantel_haenszel, matched, with_blanks

from difkit.analysis import purification

from support import exam

LEAVES = {
    ("lr", "effect"): lambda row: row["ets_lr"] != "A" or row["jodoin_gierl"] != "A",
    ("lr", "significance"): lambda row: row["lrt_joint_p"] < 0.05,
    ("mh", "effect"): lambda row: row["ets_mh"] != "A",
    ("mh", "significance"): lambda row: row["mh_p"] < 0.05,
}


def by_hand(scores, group, method, on, most_stages):
    """Return (rows, every anchor used, the anchor that the last stage proposed)."""
    test, anchors = {"lr": logistic, "mh": mantel_haenszel}[method], [(True,) * scores.shape[1]]
    while True:
        rows = [test(matched(scores, group, item, anchors[-1])) for item in range(scores.shape[1])]
        proposed = tuple(not LEAVES[method, on](row) for row in rows)
        if proposed in anchors or sum(proposed) < 4 or len(anchors) == most_stages:
            return rows, anchors, proposed
        anchors.append(proposed)


def check(scores, group, method, on, purify, most_stages):
    result = analyze(scores, group, purify=purify, purify_on=on)
    rows, anchors, proposed = by_hand(scores, group, method, on, most_stages)
    for found, row, stays in zip(result.items.to_dicts(), rows, anchors[-1], strict=True):
        assert_row(found, row | {f"anchor_{method}": stays})
    summary = result.purification.filter(method=method).row(0, named=True)
    assert (summary["stages"], summary["n_anchor"]) == (len(anchors), sum(anchors[-1]))
    return summary["outcome"], anchors, proposed


@pytest.mark.parametrize("rate", [0, 0.05])
@pytest.mark.parametrize(("method", "on"), LEAVES)
def test_two_stage(method, on, rate):
    scores, group = exam(400, 9, seed=1, harder=[1.2, 0.8])
    outcome, anchors, _ = check(with_blanks(scores, rate), group, method, on, "two-stage", 2)
    assert (outcome, len(anchors)) == ("two-stage", 2)


@pytest.mark.parametrize("method", ["lr", "mh"])
def test_iterative_settles(method):
    scores, group = exam(500, 10, seed=3, harder=[1.2, 0.9, 0.6])
    outcome, anchors, proposed = check(scores, group, method, "significance", "iterative", 20)
    assert outcome == "settled" and proposed == anchors[-1] and len(anchors) > 2


def test_iterative_cycles():
    scores, group = exam(200, 10, seed=196, gap=0.5, harder=[0.8, -0.8, 0.5])
    outcome, anchors, proposed = check(scores, group, "mh", "significance", "iterative", 20)
    assert outcome == "cycled" and proposed in anchors[:-1]


def test_iterative_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(purification, "MOST_STAGES", 2)
    scores, group = exam(500, 10, seed=3, harder=[1.2, 0.9, 0.6])
    outcome, anchors, proposed = check(scores, group, "mh", "significance", "iterative", 2)
    assert outcome == "limit" and proposed not in anchors


@pytest.mark.parametrize("purify", ["two-stage", "iterative"])
@pytest.mark.parametrize(("items", "expected"), [(7, 7), (8, 4)])
def test_at_least_four_items_stay(purify, items, expected):
    scores, group = exam(1500, items, seed=3, harder=[1.2, -1.2, 1.2, -1.2])
    outcome, anchors, _ = check(scores, group, "mh", "effect", purify, 2 if purify == "two-stage" else 20)
    assert sum(anchors[-1]) == expected
    assert (outcome == "too_few_left") == (items == 7)


def test_nothing_to_purify_is_one_stage():
    result = analyze(*exam(2000, 8, seed=4), purify="iterative")
    assert result.purification["method", "outcome", "stages", "n_anchor"].rows() == [
        ("lr", "settled", 1, 8),
        ("mh", "settled", 1, 8),
    ]


def test_adjusted_p_values_decide_who_leaves():
    scores, group = exam(300, 30, seed=5, harder=[1.2, 0.5, 0.5, -0.5])
    options = {"purify_on": "significance", "adjust": "holm"}
    first, final = (
        analyze(scores, group, purify=purify, **options).items for purify in ("none", "two-stage")
    )
    assert final["anchor_mh"].equals(first["mh_p_adjusted"] >= 0.05)
    assert not np.array_equal(final["anchor_mh"], first["mh_p"] >= 0.05)
