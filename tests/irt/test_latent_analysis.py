"""--methods irt and --calibrate, as a user reaches them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import difkit

from support import SHARED, as_frame, exam, needs_shared, run


@pytest.mark.parametrize("purify", ["two-stage", "iterative"])
@pytest.mark.parametrize("purify_on", ["effect", "significance"])
def test_purification_takes_the_unfair_items_out_of_the_anchor(purify, purify_on):
    data = as_frame(*exam(1500, 16, gap=0.5, harder=[1, 1], guessing=0.2))
    options = {"methods": ["irt"], "purify": purify, "purify_on": purify_on}
    items = difkit.analyze(data, group="group", reference="ref", **options).items
    assert items["anchor_irt"][:2].to_list() == [False, False] and items["anchor_irt"].sum() >= 10
    assert set(items["irt_class"][:2]) <= {"B", "C"} and (items["irt_class"][2:] != "A").sum() <= 2
    assert items["irt_focal_mean"][0] == pytest.approx(-0.5, abs=0.1)
    assert (items["irt_signed_area"][:2] > 0.4).all() and items["irt_wald_p"].null_count() == 0
    assert items["irt_lrt_joint_p"].null_count() == 16


def test_the_class_is_the_verdicts_rule_on_the_same_scale():
    data = as_frame(*exam(4000, 14, gap=0.5, harder=[0.15, 0.9], categories=4))
    items = difkit.analyze(data, group="group", reference="ref", methods=["irt"]).items
    assert_allclose(items["irt_effect"], items["effect"], atol=0.07)
    assert_allclose(items["irt_effect_se"], items["effect_se"], rtol=0.15)
    # The first item's DIF is significant, and under the bar of both.
    assert items["irt_uniform_p"][0] < 0.01 and items["evidence"][0] == "ruled_out"
    assert items["irt_class"].to_list() == items["severity"].to_list() == ["A", "C", *"A" * 12]


def test_an_anchor_item_that_differs_shows_each_groups_thresholds():
    data = as_frame(*exam(4000, 8, harder=[0.2], categories=4))
    result = difkit.analyze(data, group="group", reference="ref", methods=["irt"], alpha=0.001)
    first = result.items.row(0, named=True)
    assert first["anchor_irt"] and first["irt_b_focal"] - first["irt_b_reference"] == pytest.approx(
        0.2, abs=0.08
    )
    table = result.method_tables["irt_thresholds"]
    assert table["step"].to_list() == [1, 2, 3] * 8
    assert table["separate"].to_list() == (table["b_focal"] != table["b_reference"]).to_list()
    assert table["separate"].to_list() == [True] * 3 + [False] * 21


@pytest.mark.parametrize("model", ["pcm", "gpcm"])
def test_partial_credit_on_right_or_wrong_items_is_the_plain_model(model):
    data, same = as_frame(*exam(300, 8, harder=[0.8])), {"pcm": "rasch", "gpcm": "2pl"}
    first, second = (
        difkit.analyze(data, group="group", methods=["irt"], irt_model=name).items
        for name in (model, same[model])
    )
    for name in ("irt_joint_chi2", "irt_b_focal", "irt_signed_area", "irt_unsigned_area", "irt_effect"):
        assert_allclose(first[name], second[name], atol=2e-3, rtol=2e-3)


def test_the_command_line_with_three_groups(tmp_path, capsys):
    scores, _ = exam(450, 10)
    as_frame(scores, np.tile(["a", "b", "c"], 300)).write_csv(tmp_path / "exam.csv")
    options = ["--methods", "irt", "--irt-lrt", "--calibrate", "--calibrate-replications", 20]
    status, _, _ = run(
        capsys, "analyze", tmp_path / "exam.csv", "--group", "group", *options, "--out", tmp_path / "o.csv"
    )
    items = pl.read_csv(tmp_path / "o.csv")
    assert status == 0 and len(items) == 20 and items["irt_focal_mean"].n_unique() == 2
    for name in ("irt_uniform_p", "irt_joint_p", "irt_lrt_joint_p", "calibrated_p"):
        assert items[name].is_between(0, 1).sum() == 20


@needs_shared
@pytest.mark.parametrize(
    ("name", "group", "items"),
    [
        ("msatb", "gender", "Item*"),
        ("hci", "gender", "Item*"),
        ("verbal", "Gender", "S*"),
        ("anxiety", "age", "R*"),
    ],
)
def test_every_item_of_the_real_data_is_tested(name, group, items):
    found = difkit.analyze(SHARED / "data" / f"{name}.csv", group=group, items=items, methods=["irt"]).items
    assert found["irt_joint_p"].null_count() == found["irt_wald_p"].null_count() == 0
    # The two kinds of matching see much the same DIF.
    assert np.corrcoef(found["irt_difference"], found["beta2"])[0, 1] > 0.85
