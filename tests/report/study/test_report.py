"""Reports of studies and power analyses, and the demo."""

import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.report.model.figure import Points
from difkit.report.study import report

from support import run

SPEC = {
    "title": "<b>x</b> & y",
    "data": {"items": 8, "dif": "uniform"},
    "factors": {"group_size": [200, 100], "=1+1": {"$5 \\or $6": {"gap": 0}, "[/red]": {"gap": 1}}},
    "record": {"tests": ["lrt_joint", "mh", "ets_mh"], "distributions": True, "anova": True},
}


@pytest.fixture(scope="module")
def result():
    return difkit.study(SPEC, replications=10)


def test_a_study_is_saved_in_every_format_and_loaded_whole(result, tmp_path):
    result.save(*(tmp_path / f"x.{ending}" for ending in ("html", "docx", "xlsx", "csv", "json", "svg")))
    loaded = difkit.load(tmp_path / "x.json")
    assert loaded.spec == result.spec
    assert loaded.summary(True) == result.summary(True)
    assert_frame_equal(loaded.quantiles, result.quantiles)
    assert pl.read_csv(tmp_path / "x.csv").columns[2:] == [
        "dif_type",
        "test",
        "stage",
        "rate",
        "se",
        "n",
        "failures",
    ]
    assert "<b>x</b>" not in (tmp_path / "x.html").read_text("utf-8")
    assert max(map(len, result.summary(True).splitlines())) <= 80


def test_a_study_opens_with_its_finding_and_where_it_differs_from_the_paper():
    spec = {
        "data": {"items": 12, "group_size": 600, "gap": 1.5, "dif": "uniform,count=4,shift=1.5,a=1,b=-0.5"},
        "analysis": {"purify": "none"},
        "record": {"tests": ["mh"], "stages": "final"},
        "published": [
            {"what": "Power", "where": {"dif_type": "uniform"}, "rates": {"mh": 0.99}},
            {"what": "False positives", "where": {"dif_type": "none"}, "rates": {"mh": 0.05}},
        ],
    }
    study = difkit.study(spec, replications=20)
    fair, found = (study.rates.filter(dif_type=kind)["rate"].item() for kind in ("none", "uniform"))
    assert (
        " ".join(study.summary().splitlines()[2:])
        .replace("  ", " ")
        .startswith(
            f"Mantel-Haenszel flagged {fair:.1%} of fair items: too many for a level of 5%. "
            f"- Uniform DIF was found {found:.0%} of the time. "
            "We come close to 1 of the paper's 2 figures. We differ in: "
            f"- False positives (Mantel-Haenszel): {fair:.0%} here, 5% in the paper."
        )
    )


def test_one_click_opens_the_table_of_every_rate(result, tmp_path):
    result.save(tmp_path / "x.html")
    assert (tmp_path / "x.html").read_text("utf-8").count("<summary>Every rate</summary>") == 1


def test_the_power_curve_shows_the_means(result):
    panel = report.figure(result, "group_size").plots[1]
    [points] = [mark for mark in panel.marks if isinstance(mark, Points) and mark.label == "Mantel-Haenszel"]
    means = result.means.filter(factor="group_size", dif_type="uniform", test="mh", stage="final").reverse()
    assert (panel.title, points.x, points.y) == ("Uniform DIF", [100, 200], means["rate"].to_list())
    with pytest.raises(difkit.InputError, match="null-mh"):
        result.plot("null-m")


@pytest.mark.parametrize("size", [5, 100])
def test_a_single_replication_and_a_study_of_failures_still_report(size, tmp_path):
    spec = {"data": {"items": 8, "group_size": size}, "record": SPEC["record"]}
    result = difkit.study(spec, replications=1)
    result.save(tmp_path / "x.html")
    assert result.rates["se"].is_null().all()
    assert ("No fit failed" in repr(result)) == (size == 100)


def test_a_power_analysis_is_saved_and_loaded(capsys, tmp_path):
    outputs = ["--out", tmp_path / "x.json", "--out", tmp_path / "x.html"]
    status, out, _ = run(capsys, "power", "--area", 0.8, "--items", 8, "--replications", 30, *outputs)
    assert status == 0
    assert f"about {difkit.load(tmp_path / 'x.json').group_size} examinees a group" in " ".join(out.split())


def test_the_demo_sets_what_it_found_beside_what_was_planted(capsys, tmp_path):
    status, out, _ = run(capsys, "demo", "--out", tmp_path / "demo.json")
    items = difkit.load(tmp_path / "demo.json").items
    assert (status, len(items), items["n_reference"][0], items["n_focal"][0]) == (0, 75, 200, 200)
    verdicts = dict(re.findall(r"^(Q\d+) .* ([ABC])$", out.split("What was planted")[1], re.M))
    assert verdicts == dict(
        items.filter(pl.col("item").is_in(list(verdicts))).select("item", "severity").rows()
    )
    assert len(verdicts) == 5
    assert items.filter(item="Q6")["favors"].item() == "science"
    assert items.filter(item="Q55")["favors"].item() == "humanities"
    assert "difkit analyze my_exam.csv" in out
