"""The verdict's rule at its boundaries."""

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

import difkit
from difkit.analysis.verdict import rule
from difkit.analysis.verdict.linking import Linked
from difkit.methods.classes import LETTERS
from difkit.settings.methods import MethodSettings

from support import exam


def ruled(effect, se, crossing=0.0, crossing_se=0.01, df=np.inf, **settings):
    """Return the class and the evidence of one item with these linked effects."""
    effects, variance = np.array([[[effect, crossing]]]), np.array([[[se, crossing_se]]]) ** 2
    names = (
        "unlinked_effect",
        "unlinked_crossing_effect",
        "unlinked_difference",
        "points_per_logit",
        "focal_offset",
    )
    model = {**dict.fromkeys(names, np.zeros((1, 1))), "df": np.full((1, 1), df)}
    nobody, chosen = np.zeros((1, 1), bool), MethodSettings(**settings)
    own = rule.linked_effects(model, Linked(effects, variance / 2, variance / 2, nobody, nobody), chosen)
    ruling = rule.corrected_ruling(own, chosen)
    severity = ruling.severity.item()
    return LETTERS[severity], "flagged" if severity else rule.EVIDENCE[ruling.unflagged.item()]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("effect", "se", "expected"),
    [
        (0.425, 0.01, "A"),
        (0.427, 0.01, "B"),
        (0.637, 0.01, "B"),
        (0.639, 0.01, "C"),
        # Significant from z = 1.96.
        (0.5, 0.256, "A"),
        (0.5, 0.254, "B"),
        # C must also be significantly above 0.426: z = 1.645.
        (0.8, 0.229, "B"),
        (0.8, 0.226, "C"),
    ],
)
def test_the_uniform_class(effect, se, expected, sign):
    assert ruled(sign * effect, se)[0] == expected


@pytest.mark.parametrize(
    ("crossing", "se", "expected"),
    [
        (0.425, 0.01, "A"),
        (-0.427, 0.01, "B"),
        (0.639, 0.01, "C"),
        # Significant only from z = 2.807.
        (0.5, 0.179, "A"),
        (0.5, 0.177, "B"),
        (0.8, 0.229, "B"),
        (-0.8, 0.226, "C"),
    ],
)
def test_the_crossing_class(crossing, se, expected):
    assert ruled(0, 0.01, crossing, se)[0] == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        # 0.426 - 1.645 x 0.1 = 0.2615.
        ((0.26, 0.1), "ruled_out"),
        ((-0.263, 0.1), "inconclusive"),
        ((0, 0.01, -0.26, 0.1), "ruled_out"),
        ((0, 0.01, 0.263, 0.1), "inconclusive"),
        ((0, 0.01, 0, 0.3), "inconclusive"),
        # With 5 degrees of freedom the limit is 0.426 - 2.015 x 0.1 = 0.2245.
        ((0.22, 0.1, 0, 0.01, 5), "ruled_out"),
        ((0.23, 0.1, 0, 0.01, 5), "inconclusive"),
    ],
)
def test_clearing_needs_both_effects_inside_class_a(values, expected):
    assert ruled(*values) == ("A", expected)


def test_alpha_moves_the_boundary():
    assert [ruled(0.5, 0.2, alpha=alpha)[0] for alpha in (0.05, 0.01)] == ["B", "A"]


def test_a_flag_is_firm_if_it_survives_the_adjustment():
    scores, group = exam(120, 60, seed=3, harder=[2.0, -2.0])
    items = difkit.analyze(scores, group=group).items
    uniform, crossing = (
        multipletests(items[name], method="fdr_bh")[1] for name in ("effect_p", "crossing_p")
    )
    flagged, firm = (items["severity"] != "A").to_numpy(), items["firm"].to_list()
    assert firm == [
        bool(holds) if flag else None
        for flag, holds in zip(flagged, (uniform < 0.05) | (crossing < 0.005), strict=True)
    ]
    assert {True, False} <= set(firm)
    adjusted = difkit.analyze(scores, group=group, adjust="bh").items
    assert (adjusted["severity"] != "A").to_list() == list(map(bool, firm))


@pytest.mark.parametrize(("name", "effect"), [("ets_lr", "beta2"), ("ets_mh", "mh_log_or")])
def test_a_published_rule_clears_by_its_own_effect(name, effect):
    scores, group = exam(700, 12, gap=1.0, guessing=0.2)
    items = difkit.analyze(scores, group=group, verdict=name).items.filter(severity="A")
    inside = items[effect].abs() + 1.645 * items[f"{effect}_se"] < 0.426
    assert (items["evidence"] == "ruled_out").to_list() == inside.to_list()
    assert set(items["evidence"]) == {"ruled_out", "inconclusive"}


def test_a_rule_without_an_interval_neither_clears_nor_doubts():
    scores, group = exam(20_000, harder=[0.45])
    item = difkit.analyze(scores, group=group, verdict="zumbo_thomas").items.row(0, named=True)
    assert abs(item["effect"]) > 0.426
    assert (item["severity"], item["evidence"], item["detectable_effect"]) == ("A", "not_flagged", None)
