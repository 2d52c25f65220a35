"""`simulate`: the data have the DIF, the abilities and the items that were asked for."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import difkit

from support import run


def test_the_default_exam_and_its_parameters_are_written(capsys, tmp_path):
    status, out, _ = run(
        capsys, "simulate", "--out", tmp_path / "exam.csv", "--out", tmp_path / "exam.parquet"
    )
    data, truth = pl.read_csv(tmp_path / "exam.csv"), pl.read_csv(tmp_path / "exam.parameters.csv")
    assert status == 0
    assert data.columns == ["group", *truth["item"]]
    assert data["group"].to_list() == ["reference"] * 1000 + ["focal"] * 1000
    assert truth.filter(pl.col("dif_type") != "none")["item"].to_list() == ["Q6", "Q16", "Q26"]
    assert "harder for reference" in out
    assert_frame_equal(pl.read_parquet(tmp_path / "exam.parquet"), data, check_dtypes=False)


def test_a_seed_fixes_the_data():
    one, again, other = (difkit.simulate(seed=seed, group_size=50).responses for seed in (1, 1, 2))
    assert one.equals(again)
    assert not one.equals(other)


def test_each_group_answers_by_its_own_true_parameters():
    exam = difkit.simulate(items=4, model="3pl", group_size=40_000, gap=1, dif=["mixed,count=2", "uniform"])
    for prefix, rows in (("", slice(40_000)), ("focal_", slice(40_000, None))):
        a, b = (exam.parameters[prefix + name].to_numpy() for name in "ab")
        chance = 0.2 + 0.8 * stats.logistic.cdf(1.7 * a * (exam.ability[rows, None] - b))
        residual = exam.responses.drop("group").to_numpy()[rows] - chance
        assert abs(residual.mean(axis=0)).max() < 0.01
        assert abs(exam.ability[rows] @ residual / 40_000).max() < 0.01


@pytest.mark.parametrize("skew", [0, -0.8, 1.2])
def test_ability_has_the_gap_spread_and_skew(skew):
    ability = difkit.simulate(
        items=2, group_size=100_000, focal_size=80_000, gap=0.5, spread=1.4, skew=skew
    ).ability
    for values, mean, sd in ((ability[:100_000], 0, 1), (ability[100_000:], -0.5, 1.4)):
        assert (values.mean(), values.std()) == pytest.approx((mean, sd), abs=0.02)
        assert stats.skew(values) == pytest.approx(skew, abs=0.06)


@pytest.mark.parametrize("model", ["1pl", "2pl", "3pl", "graded"])
def test_dif_is_solved_from_its_area(model):
    kinds = ["uniform", "nonuniform", "mixed"]
    truth = difkit.simulate(items=3, model=model, area=0.4, dif=kinds, group_size=1).parameters
    assert truth["dif_type"].to_list() == kinds
    assert truth["area"].to_list() == pytest.approx([0.4] * 3)


def test_dif_is_planted_as_shifts():
    dif = [{"item": "Q2", "type": "mixed", "a": 1.2, "b": 1, "shift": 0.5, "a_ratio": 0.5, "centred": True}]
    row = difkit.simulate(items=3, dif=dif).parameters.row(1, named=True)
    assert [row[key] for key in ("a", "b", "focal_a", "focal_b")] == pytest.approx([1.2, 0.75, 0.6, 1.25])
    truth = difkit.simulate(items=20, dif="uniform,share=0.1,favors=focal", shift=0.3).parameters
    assert sorted(truth["focal_b"] - truth["b"]) == pytest.approx([-0.3] * 2 + [0] * 18)
    assert set(difkit.simulate(dif="none").parameters["dif_type"]) == {"none"}


def test_item_parameters_follow_their_distributions():
    truth = difkit.simulate(
        items=2000, group_size=1, a="normal(0.3, 0.4)", b="uniform(-1, 2)", dif=[]
    ).parameters
    assert stats.kstest(truth["a"], stats.truncnorm(-0.75, np.inf, 0.3, 0.4).cdf).pvalue > 0.001
    assert stats.kstest(truth["b"], stats.uniform(-1, 3).cdf).pvalue > 0.001
    assert set(difkit.simulate(model="1pl", dif=[]).parameters["a"]) == {1}


@pytest.mark.parametrize("model", ["3pl", "graded"])
def test_written_parameters_can_be_read_as_an_item_file(tmp_path, model):
    exam = difkit.simulate(model=model, group_size=200)
    exam.save(tmp_path / "exam.csv")
    again = difkit.simulate(item_file=tmp_path / "exam.parameters.csv", group_size=200)
    assert_frame_equal(again.parameters, exam.parameters)
    assert again.responses.drop("group").to_numpy().max() == (4 if model == "graded" else 1)


def test_an_item_file_may_mix_formats_and_take_more_dif(tmp_path):
    (file := tmp_path / "items.csv").write_text("Item,a,b1,b2,c\nessay,1,-1,1,0\nchoice,0.8,0,,0.25\n")
    exam = difkit.simulate(item_file=file, dif="uniform,item=essay,shift=0.5")
    assert exam.responses.drop("group").max().row(0, named=True) == {"essay": 2, "choice": 1}
    assert exam.parameters["area"].to_list() == pytest.approx([1, 0])


def test_a_short_utf8_file_with_a_typographic_minus_is_not_taken_for_windows_text(tmp_path):
    (file := tmp_path / "items.csv").write_text("item,a,b\nQ1,1,\N{MINUS SIGN}0.5\nQ2,1,1\n", "utf-8")
    assert difkit.simulate(item_file=file).parameters["b"].to_list() == [-0.5, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,0\n-1,0\n", "positive discrimination"),
        ("a,b\n1,0\n1,\n", "difficulties"),
        ("a,b\n1,0\n1,hard\n", "no number"),
        ("a,b1,b2\n1,0,1\n1,1,0\n", "rise"),
        ("slope,b\n1,0\n1,0\n", "slope"),
        ("item,b\nx,0\nx,1\n", "name of its own"),
        ("item,b\nx,0\ny,1\nMean,0.5\n", "sums up"),
    ],
)
def test_a_bad_item_file_is_refused(tmp_path, text, words):
    (file := tmp_path / "items.csv").write_text(text)
    with pytest.raises(difkit.InputError, match=words):
        difkit.simulate(item_file=file)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "4pl"], "'graded'"),
        (["--c", "0.25"], "set 'model' to 3pl"),
        (["--a", "gamma(1,2)"], "lognormal(MEAN,SD)"),
        (["--dif", "uniform,cont=2"], "Did you mean 'count'"),
        (["--dif", "nonuniform,shift=1"], "cannot take shift"),
        (["--dif", "uniform,count=31"], "room for 30"),
        (["--dif", "uniform,item=Q99"], "no item 'Q99'"),
        (["--dif", "mixed,a=1,a_ratio=0.2,area=0.1"], "Raise the area"),
        (["--group-size", "50000000"], "responses"),
        (["--item-file", "absent.csv"], "absent.csv"),
        (["--item-file", "x.csv", "--model", "3pl"], "fixes the items"),
    ],
)
def test_bad_options_write_nothing(capsys, tmp_path, arguments, words):
    status, _, error = run(capsys, "simulate", *arguments, "--out", tmp_path / "exam.csv")
    assert status == 2
    assert words in error
    assert not list(tmp_path.iterdir())


def test_the_item_file_is_never_written_over(capsys, tmp_path):
    (file := tmp_path / "exam.parameters.csv").write_text("b\n0\n1\n")
    status, _, error = run(capsys, "simulate", "--item-file", file, "--out", tmp_path / "exam.csv")
    assert (status, file.read_text()) == (2, "b\n0\n1\n")
    assert "is an input" in error
