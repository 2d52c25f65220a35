"""Flags that are owed to a whole subscale's lean are withheld, and others stand."""

import numpy as np
import pytest
from scoring_faults import GROUP, RATINGS, N, answers, cautions, table

import difkit

from support import SHARED, needs_shared


def subscales(shift=0.0, harder=(), lengths=(6, 14)):
    """The focal group is lower on the first subscale alone, or only on some of its items."""
    first, other = np.random.default_rng(7).normal(size=(2, N))
    own = 0.4 * first + 0.9 * other - shift * GROUP
    scores = np.column_stack([answers(lengths[0], RATINGS, 1, own), answers(lengths[1], RATINGS, 2, first)])
    scores[:, harder] = answers(lengths[0], RATINGS, 1, own - 0.7 * GROUP)[:, harder]
    return table(scores)


@pytest.mark.parametrize("lengths", [(6, 14), (14, 6), (4, 16)])
def test_a_subscale_on_which_the_groups_differ_is_not_flagged(lengths):
    data = subscales(0.6, lengths=lengths)
    result = difkit.analyze(data, group="group")
    assert set(result.items["evidence"]) == {"withheld"}
    assert result.items["agreeing_set"].to_list() == [1] * lengths[0] + [2] * lengths[1]
    assert result.summary().count("--scale") == 2
    apart = difkit.analyze(data, group="group", **result.cautions[0].remedies[0].settings)
    assert not {"flagged", "withheld"} & set(apart.items["evidence"])


def test_unfair_items_within_a_subscale_stay_flagged():
    items = difkit.analyze(subscales(harder=[1, 4]), group="group").items
    assert items.filter(evidence="flagged")["item"].to_list() == ["Q2", "Q5"]


def test_a_named_anchor_settles_a_leaning_subscale():
    items = difkit.analyze(subscales(0.8), group="group", anchor="Q7:Q20").items
    assert set(items[:6]["evidence"]) == {"flagged"}


@needs_shared
def test_real_scales_are_withheld_and_real_testlets_are_not():
    big_five = difkit.analyze(SHARED / "data/bfi2.csv", group="Gender", items="i*")
    assert set(big_five.items["evidence"]) == {"withheld"}
    assert big_five.summary().partition("--anchor")[0].count("--scale") == 5
    assert big_five.summary().count("--scale") == 5
    verbal = difkit.analyze(SHARED / "data/verbal.csv", group="Gender", items="S*")
    assert "flagged" in verbal.items["evidence"]


@needs_shared
@pytest.mark.parametrize("group", ["gender", "major"])
def test_a_few_weak_items_are_no_scale(group):
    (caution,) = difkit.analyze(SHARED / "data/hci.csv", group=group, items="Item*").cautions
    assert caution.items == ("Item 17",)


def test_easy_and_hard_items_of_a_steep_scale_are_one_scale():
    rng = np.random.default_rng(0)
    assert not cautions(
        table(1.0 * (4 * (rng.normal(size=(N, 1)) - np.linspace(-2, 1.5, 10)) > rng.logistic(size=(N, 10))))
    )


def test_the_stages_of_a_multistage_test_are_one_scale():
    scores = answers(24)
    route = scores[:, :8].sum(1) > 4
    scores[route, 8:16] = scores[~route, 16:] = np.nan
    assert not cautions(table(scores, route=1 * route), form="route", verdict="ets")
