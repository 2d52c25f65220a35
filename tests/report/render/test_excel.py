"""Workbooks hold every table whole."""

import openpyxl

import difkit
from difkit.report.render import excel

from support import analysed, as_frame, exam


def test_a_long_table_goes_on_to_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MOST_ROWS", 50)
    result = analysed(*exam())
    result.save(tmp_path / "r.xlsx")
    sheets = [
        sheet for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx") if sheet.title.startswith("Curves")
    ]
    assert [sheet.title for sheet in sheets[:3]] == ["Curves", "Curves (2)", "Curves (3)"]
    assert all(next(sheet.values) == tuple(result.curves.columns) for sheet in sheets)
    assert [row[:5] for sheet in sheets for row in list(sheet.values)[1:]] == result.curves[:, :5].rows()


def test_each_test_has_its_own_screening_and_settings(tmp_path):
    as_frame(*exam(), sex=["f", "m"] * 400).write_csv(data := tmp_path / "exam.csv")
    tests = [{"name": "A", "group": "group"}, {"name": "B", "group": "sex", "screen": True}]
    difkit.run({"version": 1, "settings": {"data": data, "items": "Q*"}, "test": tests}).save(
        tmp_path / "r.xlsx"
    )
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert [row[:2] for row in book["Screening items"].values][:2] == [("test", "item"), ("B", "Q1")]
    assert {("Setting", "A", "B"), ("group", "group", "sex")} <= set(book["Settings"].values)
