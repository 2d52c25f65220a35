"""Results that 0.1.0 saved open whole, and say what 0.1.0 did."""

import json
from pathlib import Path

import pytest

import difkit
from difkit.analysis import procedure
from difkit.methods import classes
from difkit.output.files import RESULT_FORMATS
from difkit.report.analysis import comparison, sample, write_up

SAVED = Path(__file__).parents[1] / "report" / "saved"
REPORTED = json.loads((SAVED / "reported-by-0.1.0.json").read_text("utf-8"))


def reported(result):
    views = comparison.comparisons(result)
    return {
        "methods": write_up.methods_paragraphs(views)[0],
        "references": write_up.references(views),
        "matched_on": sample.matching(views[0]),
    }


@pytest.mark.parametrize("kind", ["analysis", "screening", "study", "power"])
def test_version_1_files_always_load(kind, tmp_path):
    result = difkit.load(SAVED / f"{kind}-v1.json")
    assert result.kind == kind and result.summary()
    result.save(*(tmp_path / f"r{extension}" for extension in RESULT_FORMATS))
    assert all((tmp_path / f"r{extension}").stat().st_size > 50 for extension in RESULT_FORMATS)


@pytest.mark.parametrize("name", REPORTED)
def test_an_old_analysis_reports_what_its_release_did(name, monkeypatch, tmp_path):
    monkeypatch.setattr(classes, "ETS_MODERATE", 0.5)
    monkeypatch.setattr(procedure, "CROSSING_SHARE_OF_ALPHA", 0.2)
    result = difkit.load(SAVED / f"{name}-v1.json")
    assert reported(result) == REPORTED[name]
    result.save(tmp_path / "again.json")
    assert reported(difkit.load(tmp_path / "again.json")) == REPORTED[name]


@pytest.mark.parametrize(
    ("name", "anchor", "matched_on"),
    [
        ("analysis", "purified", "total"),
        ("typical-half", "typical_half", "total"),
        ("outside-score", "purified", "outside"),
    ],
)
def test_an_old_analysis_gains_its_decisions_and_loses_nothing(name, anchor, matched_on, tmp_path):
    old = json.loads((SAVED / f"{name}-v1.json").read_text("utf-8"))["result"]
    difkit.load(SAVED / f"{name}-v1.json").save(tmp_path / "new.json")
    saved = json.loads((tmp_path / "new.json").read_text("utf-8"))
    new = saved["result"]
    assert saved["format_version"] == 2 and new["procedure"]["matched_on"] == matched_on
    assert new["comparisons"].pop("verdict_anchor")["values"] == [anchor]
    assert old.pop("settings").items() <= new["settings"].items()
    assert {field: new[field] for field in old} == old
