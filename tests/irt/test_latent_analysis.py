"""--methods irt and --calibrate, as a user reaches them."""

import numpy as np
import polars as pl
import pytest

import difkit

from support import SHARED, as_frame, exam, needs_shared, run


@pytest.mark.parametrize("purify", ["two-stage", "iterative"])
@pytest.mark.parametrize("purify_on", ["effect", "significance"])
def test_purification_takes_the_unfair_items_out_of_the_anchor(purify, purify_on):
    data = as_frame(*exam(1500, 16, gap=0.5, harder=[0.8, 0.8], guessing=0.2))
    options = {"methods": ["irt"], "purify": purify, "purify_on": purify_on}
    items = difkit.analyze(data, group="group", reference="ref", **options).items
    assert items["anchor_irt"][:2].to_list() == [False, False] and items["anchor_irt"].sum() >= 10
    assert set(items["irt_class"][:2]) <= {"B", "C"} and (items["irt_class"][2:] != "A").sum() <= 2
    assert items["irt_focal_mean"][0] == pytest.approx(-0.5, abs=0.1)
    assert (items["irt_signed_area"][:2] > 0.4).all() and items["irt_wald_p"].null_count() == 0
    assert items["irt_lrt_joint_p"].null_count() == 16


def test_weights_are_refused():
    data = as_frame(*exam(), w=np.linspace(1, 2, 800))
    for options in ({"methods": ["irt"]}, {"calibrate": True}):
        with pytest.raises(difkit.InputError, match="weights"):
            difkit.analyze(data, group="group", weights="w", **options)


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
