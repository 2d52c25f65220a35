"""A committee's decisions come back into later reports."""

import shutil
from pathlib import Path

import docx
import openpyxl
import polars as pl
import pytest

import difkit
from difkit import InputError
from difkit.analysis.parts.joining import join
from difkit.analysis.parts.names import PartName

from support import run

# As a browser downloaded it.
VERSION_1 = Path(__file__).parents[1] / "saved" / "decisions-v1.csv"
REASON = '=1+1, "café"\nsee 阅读'


def kept(result, folder, file):
    result.save(folder / "r.json", decisions=file)
    return [(d.item, d.decision, d.reason) for d in difkit.load(folder / "r.json").decisions]


def written(folder, text):
    (folder / "d.csv").write_text(text, "utf-8")
    return folder / "d.csv"


def words(result, file):
    return " ".join(result.summary(decisions=file).split())


def test_a_version_1_file_always_loads(result, tmp_path):
    assert kept(result, tmp_path, VERSION_1) == [("Q1", "drop", REASON), ("Q9", "keep", "")]


def test_they_reach_word_and_excel_as_text(result, tmp_path):
    result.save(tmp_path / "r.docx", tmp_path / "r.xlsx", decisions=VERSION_1)
    reason = REASON.replace("\n", " ")
    assert f"Decision: drop. {reason}" in [p.text for p in docx.Document(tmp_path / "r.docx").paragraphs]
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "r.xlsx")["Summary"] for cell in row]
    assert [cell.data_type for cell in cells if cell.value == reason] == ["s"]
    assert {"drop", "keep"} <= {cell.value for cell in cells}


def test_a_later_run_says_what_is_still_to_review(result, tmp_path):
    assert "Already reviewed: 1 of the 2 flagged items. Still to review: Q2." in words(result, VERSION_1)
    # Q1 was kept when another comparison flagged it. Q2 was reviewed with the groups the other way round.
    file = written(tmp_path, "Item,Decision,Flagged in\nQ1,keep,old against young\nQ2,keep,ref against foc\n")
    assert "keep (new flag)" in words(result, file) and "Still to review: Q1." in words(result, file)


def test_a_sheet_typed_by_hand_is_read(result, tmp_path):
    file = written(
        tmp_path, "Minutes of June\n\nReason;Item;Decision\nfair, really;q1; Keep\nnone;Q99;drop\n"
    )
    assert kept(result, tmp_path, file) == [("Q1", "keep", "fair, really"), ("Q99", "drop", "none")]
    assert "The decisions on Q99 fit no one item" in words(result, file)


def test_each_test_has_its_own_items(result, tmp_path):
    both = difkit.Analysis.of(join([(PartName("Maths"), result), (PartName("Art"), result)], result.settings))
    text = words(both, written(tmp_path, "test,item,decision\nArt,Q1,drop\n,Q2,keep\n"))
    assert "Already reviewed: 1 of the 4" in text and "The decisions on Q2 fit no one item" in text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item,text\nQ1,a\n", "needs columns 'item' and 'decision'"),
        ("item,decision\nX1,keep\n", "names none of these items"),
        ("item,decision\nQ1,maybe\n", "Write keep, revise or drop"),
        ("item,decision\nQ1,keep\nQ1,drop\n", "two different rows"),
        ("item,decision\nQ1,keep\n,drop\n", "without an item"),
        ("item,decision,format_version\nQ1,keep,2\n", "Upgrade difkit"),
    ],
)
def test_an_unusable_file_is_refused(result, tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        result.save(tmp_path / "r.html", decisions=written(tmp_path, content))
    assert not (tmp_path / "r.html").exists()


def test_the_file_is_never_written_over_and_its_folder_never_shown(frame, result, tmp_path, capsys):
    file = shutil.copy(VERSION_1, tmp_path)
    with pytest.raises(InputError, match="is an input"):
        result.save(file, decisions=file)
    frame.with_columns(pl.exclude("group").replace_strict({0: "B", 1: "A"})).write_csv(tmp_path / "exam.csv")
    (key := tmp_path / "key.csv").write_text("item,key\n" + "".join(f"Q{k},A\n" for k in range(1, 15)))
    command = [
        "analyze",
        tmp_path / "exam.csv",
        "--group",
        "group",
        "--key",
        key,
        "--decisions",
        file,
        "--out",
    ]
    assert "is an input" in run(capsys, *command, file)[2]
    assert Path(file).read_bytes() == VERSION_1.read_bytes()
    assert "Already reviewed" in run(capsys, *command, tmp_path / "r.html", "--out", tmp_path / "r.xlsx")[1]
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "--key key.csv" in page and tmp_path.name not in page
    assert dict(openpyxl.load_workbook(tmp_path / "r.xlsx")["Settings"].values)["key"] == "key.csv"
