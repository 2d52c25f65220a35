"""A method is one file and one registry line, and is then in every output."""

import html
import re
import sys
from pathlib import Path

import docx
import openpyxl
import polars as pl
import pytest

import difkit
import difkit.methods
from difkit.methods import registry

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
WITH_A_TABLE = """
import numpy as np

from difkit.columns import ColumnSpec, Kind, TableSpec, p_value
from difkit.methods.method import Method

PARTS = TableSpec(
    "pieces", "Each part", (ColumnSpec("size", Kind.INTEGER, "Part's size"), p_value("part", "Part's"))
)


def novel(table, settings):
    rows = len(table)
    parts = PARTS.of(size=np.tile([4321, 8765], (rows, 1)), part_p=np.full((rows, 2), 0.0456))
    grades = np.where(np.arange(rows) == 2, 2, 0).astype(np.int8)
    return {"novel_p": np.full(rows, 0.0123), "novel_class": grades, "pieces": parts}


METHOD = Method(
    name="novel",
    title="a novel test",
    columns=(p_value("novel", "Novel"), ColumnSpec("novel_class", Kind.CLASS, "Novel class")),
    tables=(PARTS,),
    tests=("novel",),
    from_tables=novel,
)
"""


@pytest.fixture
def analysed_with(frame, tmp_path, monkeypatch):
    """Add a method's file and its line, run it, and save every format that has tables or text."""

    def run(name, source):
        (tmp_path / "its_module.py").write_text(source, "utf-8")
        monkeypatch.setattr(difkit.methods, "__path__", [*difkit.methods.__path__, str(tmp_path)])
        monkeypatch.setitem(registry.MODULES, name, "its_module")
        result = difkit.analyze(frame, group="group", methods=name)
        result.save(
            *(tmp_path / f"r.{kind}" for kind in ("html", "docx", "xlsx", "csv", "parquet", "json")),
            technical=True,
        )
        return result

    yield run
    del sys.modules["difkit.methods.its_module"]
    registry.method.cache_clear()


def report_rows(folder):
    """Return the rows of all the tables in the page, and those in the Word file."""
    rows = re.findall(r"<tr.*?</tr>", (folder / "r.html").read_text("utf-8"))
    cells = (re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows)
    page = [[html.unescape(re.sub("<[^>]*>", "", cell)) for cell in row] for row in cells]
    tables = docx.Document(folder / "r.docx").tables
    return page, [[cell.text for cell in row.cells] for table in tables for row in table.rows]


def sheet(folder, name):
    return {cells[0].value: cells[1:] for cells in openpyxl.load_workbook(folder / "r.xlsx")[name].columns}


def test_the_manuals_example_shows_its_columns_in_every_format(analysed_with, tmp_path):
    [source] = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    result = analysed_with("md", source)
    own = result.items["item", "mean_difference", "shared_strata"]
    assert own.dtypes == [pl.String, pl.Float64, pl.Int64] and own["shared_strata"].min() > 2
    files = pl.read_csv(tmp_path / "r.csv"), pl.read_parquet(tmp_path / "r.parquet")
    for table in (*files, difkit.load(tmp_path / "r.json").items):
        assert table[own.columns].equals(own) and table["shared_strata"].dtype == pl.Int64
    cells = sheet(tmp_path, "Items")
    assert [cell.value for cell in cells["shared_strata"]] == own["shared_strata"].to_list()
    assert [cells[name][0].number_format for name in own.columns[1:]] == ["0.000", "General"]
    item, difference, strata = own.row(0)
    terminal = [re.split(r"  +", line) for line in result.summary(all_items=True).splitlines()]
    for rows in (*report_rows(tmp_path), terminal):
        assert ["Item", "Mean difference", "Strata with both groups"] in rows
        assert [item, f"{difference:.3f}", str(strata)] in rows


def test_a_methods_own_table_is_reported(analysed_with, tmp_path):
    result = analysed_with("novel", WITH_A_TABLE)
    assert "Q7 and 7 more; class B or C for Q3." in " ".join(result.summary().split())
    assert "novel_class" in result.agreement.class_counts["rule"]
    assert difkit.load(tmp_path / "r.json").method_tables["pieces"].equals(result.method_tables["pieces"])
    cells = sheet(tmp_path, "Pieces")
    assert [cell.value for cell in cells["size"]] == [4321, 8765] * 14
    assert "<.001" in cells["part_p"][0].number_format
    for rows in report_rows(tmp_path):
        assert ["Item", "Part's size", "Part's p"] in rows
        assert ["Q1", "8,765", ".046"] in rows and ["Q3", "C", ".012"] in rows
