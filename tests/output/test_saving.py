import csv
import json
import os
from pathlib import Path

import polars as pl
import pytest

import difkit
from difkit import InputError
from difkit.output.files import check_outputs
from difkit.stored import record_fields

from support import run


def test_json_holds_the_whole_result(rich, tmp_path):
    rich.save(tmp_path / "r.json")
    loaded = difkit.load(tmp_path / "r.json")
    assert type(loaded) is type(rich)
    for name, value in record_fields(rich).items():
        again = getattr(loaded, name)
        if isinstance(value, pl.DataFrame):
            assert again.equals(value) and again.schema == value.schema, name
        elif name == "settings":
            assert again.model_dump() == value.model_dump()
        else:
            assert again == value, name


def test_a_report_from_the_saved_result_is_the_same_report(rich, tmp_path, capsys):
    rich.save(tmp_path / "r.json", tmp_path / "first.html")
    status, out, _ = run(capsys, "report", tmp_path / "r.json", "--out", tmp_path / "second.html")
    assert status == 0 and "second.html" in out
    assert (tmp_path / "second.html").read_bytes() == (tmp_path / "first.html").read_bytes()
    assert run(capsys, "report", tmp_path / "r.json")[1] == rich.summary() + "\n"


def test_tables_keep_full_precision(result, tmp_path):
    result.save(tmp_path / "r.CSV", tmp_path / "r.parquet")
    assert pl.read_parquet(tmp_path / "r.parquet").equals(result.items)
    assert pl.read_csv(tmp_path / "r.CSV", schema=result.items.schema).equals(result.items)
    table = result.to_pandas()
    assert list(table) == result.items.columns and table["beta2"].tolist() == result.items["beta2"].to_list()


def test_a_csv_holds_no_formula(awkward, tmp_path):
    awkward[0].save(tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["item"] for row in rows[:3]] == ["<b>x</b> & y", "'=1+1", r"$5 \or $6"]
    assert rows[0]["reference"] == "'@SUM(1)" and float(rows[1]["effect"]) < 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("r.htm", "Did you mean '.html'"),
        ("r", "extension"),
        ("none/r.csv", "no folder"),
        (".", "is a folder"),
        ("x" * 300 + ".csv", "too long"),
    ],
)
def test_a_bad_path_is_refused_and_nothing_is_written(result, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        result.save(tmp_path / "good.csv", tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.write_csv("exam.csv")
    before = Path("exam.csv").read_bytes()
    Path("soft.csv").symlink_to("exam.csv")
    os.link("exam.csv", "hard.csv")
    result = difkit.analyze("exam.csv", group="group")
    result.save("r.json")
    for name in ("exam.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_outputs([name], ["exam.csv"])
        with pytest.raises(InputError, match="is an input"):
            result.save(name)
    assert run(capsys, "analyze", "exam.csv", "--group", "group", "--out", "exam.csv")[0] == 2
    assert run(capsys, "report", "r.json", "--out", "exam.csv")[0] == 2
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(InputError, match="is an input"):
        result.save(tmp_path / "exam.csv")
    assert (tmp_path / "exam.csv").read_bytes() == before


def test_a_failed_write_leaves_the_earlier_file_whole(result, tmp_path, monkeypatch):
    def disk_full(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(28, "No space left on device")

    (tmp_path / "r.html").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(InputError, match="No space left"):
        result.save(tmp_path / "r.html")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.html", "earlier")]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_private_file_stays_private(result, tmp_path):
    (tmp_path / "r.csv").touch(0o600)
    result.save(tmp_path / "r.csv")
    assert (tmp_path / "r.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: saved.update(format_version=3), "Upgrade difkit"),
        (lambda saved: saved.update(kind=["x"]), "cannot read"),
        (lambda saved: saved.pop("format"), "not a result that difkit saved"),
        (lambda saved: saved["result"].pop("items"), "damaged at items"),
        (lambda saved: saved["result"]["items"]["effect"]["values"].pop(), "damaged at items"),
        (lambda saved: saved["result"]["items"].pop("severity"), "damaged"),
        (lambda saved: saved["result"]["curves"].pop("score"), "damaged"),
        (lambda saved: saved["result"].update(bundles={}), "damaged"),
        (lambda saved: saved["result"].update(alpha_before="inf"), "damaged"),
        (lambda saved: saved["result"].pop("procedure"), "damaged at procedure"),
        (lambda saved: saved["result"]["procedure"]["steps"].update(unknown=[]), "damaged"),
        (lambda saved: saved["result"]["procedure"]["limits"].clear(), "damaged"),
        (lambda saved: saved.update(format_version=1, result=None), "damaged"),
    ],
)
def test_a_damaged_result_is_refused(result, tmp_path, capsys, damage, cause):
    result.save(path := tmp_path / "r.json")
    damage(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))
    outputs = ("--out", tmp_path / "r.html", "--out", tmp_path / "again.json")
    status, _, error = run(capsys, "report", path, *outputs)
    assert status == 2 and cause in error


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cut.json", "not complete JSON"), ("absent.json", "Cannot read"), ("exam.csv", "not a saved result")],
)
def test_other_files_are_refused(tmp_path, name, cause):
    (tmp_path / "cut.json").write_text('{"format": "dif')
    with pytest.raises(InputError, match=cause):
        difkit.load(tmp_path / name)
