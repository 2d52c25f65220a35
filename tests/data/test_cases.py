"""Every file in ../shared/cases has the outcome that cases.toml gives it, through the command line."""

import shlex
import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit
from difkit.cli.main import main

from support import SHARED

FOLDER = SHARED / "cases"
if not FOLDER.is_dir():
    pytest.skip("../shared/cases is absent.", allow_module_level=True)
CASES = tomllib.loads((FOLDER / "cases.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_the_case_has_its_outcome(name, tmp_path, monkeypatch, capsys):
    case, out = CASES[name], tmp_path / "result.json"
    monkeypatch.chdir(FOLDER / name)

    def analyzed(arguments):
        assert main(["analyze", *shlex.split(arguments), "--out", str(out)]) == 0, capsys.readouterr().err
        return difkit.load(out).items

    if "stops" in case:
        assert main(["analyze", *shlex.split(case["run"]), "--out", str(out)]) == 2
        assert case["stops"] in capsys.readouterr().err
        assert not out.exists()
        if "then" not in case:
            return
    items = analyzed(f"{case['run']} {case.get('then', '')}")
    if "withholds" in case:
        assert case["withholds"] in capsys.readouterr().out
        assert not items["evidence"].is_in(["flagged", "ruled_out"]).any()
        assert items["severity"].is_null().all()
    else:
        assert_same_statistics(items, analyzed(case["twin"]))


def assert_same_statistics(items, twin):
    """Items are paired by name, or by place where the twin names them otherwise."""
    if set(twin["item"]) <= set(items["item"]):
        items = items.filter(pl.col("item").is_in(twin["item"].to_list()))
    statistics = pl.selectors.numeric() | pl.selectors.boolean() | pl.selectors.by_name("severity", "status")
    assert_frame_equal(items.select(statistics), twin.select(statistics), rel_tol=1e-6, abs_tol=1e-6)
