"""Titles, names and rows of totals around the responses."""

import numpy as np
import polars as pl
import pytest

from difkit.data.formats.files import read_cells

from support import as_frame


def test_duplicate_names_are_refused(refusal, save, frame):
    assert "'Q2'" in refusal(save(frame.write_csv().replace("Q3", "Q2 ")), group="group")


def test_a_small_file_with_a_title_and_decimal_commas_is_split_at_its_semicolons(save):
    rows = read_cells(save("Parameters\n\nitem;a;b\nQ1; 1,5 ;\nQ2;0,8;-1\n".encode("utf-16")), None)
    assert rows[2:] == [["item", "a", "b"], ["Q1", " 1,5 ", ""], ["Q2", "0,8", "-1"]]


@pytest.mark.parametrize("row", ["Mean,," + "0.55," * 11 + "0.5", ",TOTAL," + "31," * 11 + "40"])
def test_a_row_of_totals_or_means_is_skipped(row, read, save, frame, scores, group):
    sheet = frame.select(pl.format("pupil {}", pl.int_range(pl.len())).alias("name"), "group", "^Q.*$")
    found = read(save(sheet.write_csv() + row + "\n"), group="group")
    found.holds(scores, group)
    assert "totals or means: row 122" in found.notes


def test_average_may_be_a_group_and_mean_a_name(read, save, scores, group):
    group = np.where(group == "ref", "Average", "High")
    names = ["Mean", *(f"pupil {i}" for i in range(1, len(group)))]
    read(save(as_frame(scores, group).with_columns(name=np.array(names))), group="group").holds(scores, group)


def test_an_arrow_table_keeps_its_names(read, frame, scores, group):
    class Arrow:
        column_names, __arrow_c_stream__ = frame.columns, frame.__arrow_c_stream__

    read(Arrow(), group="group").holds(scores, group)
