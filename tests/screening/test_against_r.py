"""The screening beside psych, sirt, survey and base R, on the data of references/screening.R."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.screening.covariances import conditional_covariances
from difkit.screening.detect import indices
from difkit.screening.impact import t_tests

from support import as_frame

R = json.loads((Path(__file__).parents[1] / "references" / "screening.json").read_text())
SCORES = {
    kind: np.array([[np.nan if cell == "." else int(cell) for cell in row] for row in rows])
    for kind, rows in R["scores"].items()
}
ITEM_COLUMNS = ("mean", "sd", "correlation", "alpha_without")


def screened(kind="binary", columns=(), **options):
    return difkit.screen(as_frame(SCORES[kind], R["group"], **dict(columns)), group="group", **options)


def assert_agrees(items, reliability, expected, columns=ITEM_COLUMNS, ends=("alpha_low", "alpha_high")):
    for name in columns:
        assert items[name].to_list() == pytest.approx(expected[name], abs=1e-10), name
    for name in ("alpha", *ends):
        assert reliability[name] == pytest.approx(expected[name], abs=1e-10), name


@pytest.mark.parametrize("kind", ["binary", "ordered"])
def test_items_and_alpha_equal_psych(kind):
    found = screened(kind)
    everyone = found.reliability.row(0, named=True)
    assert_agrees(found.items, everyone, R["classical"][kind])
    sd = SCORES[kind].sum(axis=1).std(ddof=1)
    assert everyone["sem"] == pytest.approx(sd * np.sqrt(1 - R["classical"][kind]["alpha"]))
    assert type(found.alpha) is float


def test_a_groups_statistics_equal_psych_on_its_rows():
    found, focal = screened(), pl.col("label") == "foc"
    assert_agrees(
        found.items_by_group.filter(focal),
        found.reliability.row(by_predicate=focal, named=True),
        R["classical"]["focal"],
    )


def test_weights_equal_repeated_rows():
    found = screened(columns={"w": R["weight"]}, weights="w")
    columns = ("mean", "correlation", "alpha_without")
    assert_agrees(found.items, {"alpha": found.alpha}, R["classical"]["repeated"], columns, ends=())


def test_blanks_come_near_psychs_pairwise_covariances():
    # psych gives each pair of items the same weight, and difkit each pair of answers, so they only come close.
    found, expected = screened("blanks"), R["classical"]["blanks"]
    assert found.alpha == pytest.approx(expected["alpha"], abs=0.002)
    assert found.items["alpha_without"].to_list() == pytest.approx(expected["alpha_without"], abs=0.002)
    assert found.items["mean"].to_list() == pytest.approx(expected["mean"], abs=1e-10)


def test_impact_equals_t_test_and_lm():
    row = screened().impact.row(0, named=True)
    assert {name: row[name] for name in R["impact"]} == pytest.approx(R["impact"], rel=1e-9)


@pytest.mark.parametrize("design", ["weights", "cluster", "jackknife"])
def test_impact_under_a_design_equals_svyttest(design):
    weight, school = np.array(R["weight"]), np.array(R["school"])
    columns, options = {
        "weights": ({}, {}),
        "cluster": ({"school": school}, {"cluster": "school"}),
        "jackknife": (
            {f"w{s}": weight * (school != s) * 20 / 19 for s in range(1, 21)},
            {"replicate_weights": "w1:w20", "replicate_method": "jk1"},
        ),
    }[design]
    found = screened(columns={"weight": weight, **columns}, weights="weight", **options)
    row, expected = found.impact.row(0, named=True), R["design_based"][design]
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert row["welch_t"] is None
    assert (found.reliability["alpha_low"][0] is None) == (design != "weights")


def test_detect_equals_sirt():
    covariances = conditional_covariances(SCORES["binary"].astype(np.int8), min_cell=1)
    first, second = ([int(item[1:]) - 1 for item in R["covariances"][name]] for name in ("item1", "item2"))
    assert covariances[first, second] == pytest.approx(R["covariances"]["ccov"], abs=1e-12)
    found = indices(covariances, np.arange(16) // 10, [""] * 16)
    assert {name: getattr(found, name) for name in R["detect"]} == pytest.approx(R["detect"])


def test_the_2014_papers_impact_follows_from_its_means_and_sds():
    found = t_tests(np.array([200, 200]), np.array([45.14, 42.51]), np.array([11.03, 12.62]))
    # Rounding the means to two decimals can move t by 0.01 / 1.185.
    assert found["t"] == pytest.approx(2.218, abs=0.008)
    assert (found["df"], round(found["p"], 3), round(100 * found["r2"], 2)) == (398, 0.027, 1.22)
