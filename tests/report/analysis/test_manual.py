"""The counts of ETS letters, and the item bank's sheet."""

from collections import Counter

import docx
import numpy as np
import openpyxl
import pytest

import difkit

from support import as_frame, exam

LETTERS = ["A", "B+", "B-", "C+", "C-"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tests")
    for name, categories in (("maths", 2), ("essays", 4)):
        scores, group = exam(900, 16, harder=[1.2, -1.2, 0.45, -0.45], categories=categories)
        as_frame(scores, group, sex=np.tile(["f", "m"], 900)).write_csv(folder / f"{name}.csv")
    tests = [{"data": folder / "maths.csv", "field_test": "Q1,Q16"}, {"data": folder / "essays.csv"}]
    settings = {"group": ["group", "sex"], "reference": ["ref", "m"]}
    return difkit.run({"version": 1, "settings": settings, "test": tests})


def test_the_counts_are_those_of_the_items(result):
    rows = result.items.select("test", "field_test", "group", "ets_label").rows()
    expected = Counter((*keys, label[0] + label.lstrip("ABC")) for *keys, label in rows)
    found = {
        (row["test"], row["field_test"], row["group"], letter): row[letter]
        for row in result.letter_counts.to_dicts()
        for letter in LETTERS
    }
    assert +Counter(found) == expected
    assert found["maths", True, "group", "C-"] == 1
    assert found["essays", False, "group", "C+"] >= 1
    assert result.letter_counts["items"].to_list() == [14, 14, 2, 2, 16, 16]


def test_word_and_excel_hold_the_tables(result, tmp_path):
    result.save(tmp_path / "r.xlsx", tmp_path / "r.docx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert list(book["ETS counts"].values)[1:] == result.letter_counts.rows()
    heading, first, *rest = book["Item bank"].values
    assert heading == ("Test", "Item", "Field test", "group: foc vs ref", "sex: f vs m")
    assert (first, len(rest)) == (("maths", "Q1", True, "C-", "A"), 31)

    tables = (
        [[cell.text for cell in row.cells] for row in t.rows]
        for t in docx.Document(tmp_path / "r.docx").tables
    )
    [counts] = [rows for rows in tables if rows[0] == ["Test", "Comparison", "Items", *LETTERS]]
    assert counts[3] == ["maths, field test", "group: foc vs ref", "2", "1", "0", "0", "0", "1"]
