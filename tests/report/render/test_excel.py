"""Workbooks hold every table whole."""

import io
import math

import openpyxl
import polars as pl

import difkit
from difkit.report import sheets
from difkit.report.analysis import report
from difkit.report.model.document import Column, Table
from difkit.report.render import excel

from support import analysed, as_frame, exam


def test_a_long_table_goes_on_to_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MOST_ROWS", 50)
    result = analysed(*exam())
    result.save(tmp_path / "r.xlsx")
    pieces = [
        sheet for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx") if sheet.title.startswith("Curves")
    ]
    assert [sheet.title for sheet in pieces[:3]] == ["Curves", "Curves (2)", "Curves (3)"]
    assert all(next(sheet.values) == tuple(result.curves.columns) for sheet in pieces)
    assert [row[:5] for sheet in pieces for row in list(sheet.values)[1:]] == result.curves[:, :5].rows()


def test_the_summary_sends_nobody_to_an_option_for_the_terminal(many_groups):
    result = many_groups(30, 2, 13, n=800)
    assert "--all" in result.summary()
    [table, *_] = (
        block for block in sheets.summary(report.summary(result, False)) if isinstance(block, Table)
    )
    assert table.note == "The first 10 of 13 flagged items."


def test_each_test_has_its_own_screening_and_settings(tmp_path):
    as_frame(*exam(), sex=["f", "m"] * 400).write_csv(data := tmp_path / "exam.csv")
    tests = [{"name": "A", "group": "group"}, {"name": "B", "group": "sex", "screen": True}]
    difkit.run({"version": 1, "settings": {"data": data, "items": "Q*"}, "test": tests}, workers=1).save(
        tmp_path / "r.xlsx"
    )
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert [row[:2] for row in book["Screening items"].values][:2] == [("test", "item"), ("B", "Q1")]
    assert {("Setting", "A", "B"), ("group", "group", "sex")} <= set(book["Settings"].values)


def test_every_kind_of_value_keeps_its_cell_and_its_format():
    frame = pl.DataFrame(
        {
            "p": [1e-300, None, math.inf, math.nan, 0.25],
            "row": [1, -2, None, 10**12, 0],
            "class": ["C+", None, "A", " =1<2 &\x1b", "C+"],
            "yes": [True, False, None, True, True],
            "empty": [None] * 5,
        }
    )
    columns = [Column("p", format="p"), Column("row"), Column("class", format="class")]
    tables = [
        ("Some", Table(frame, [*columns, Column("yes"), Column("empty")])),
        ("None", Table(frame.clear())),
    ]
    book = openpyxl.load_workbook(io.BytesIO(excel.render([], tables, [("Setting", "Value")])))
    assert list(book["Some"].values)[1:] == [
        (1e-300, 1, "C+", True, None),
        (None, -2, None, False, None),
        ("inf", None, "A", None, None),
        ("nan", 10**12, " =1<2 &\\x1b", True, None),
        (0.25, 0, "C+", True, None),
    ]
    assert [cell.font.bold for cell in book["Some"]["C"][1:]] == [True, False, False, False, True]
    assert book["Some"]["A6"].number_format == '[<0.001]"<.001";.000'
    assert list(book["None"].values) == [tuple(frame.columns)]
