"""`inspect` tells what `analyze` would refuse, and writes a map; an opened table gives what its file gives."""

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

import difkit
from difkit.cli.main import main
from difkit.data.formats import files

from remedies import refused
from support import SHARED, as_frame, exam, needs_shared

RIGHT, GROUP = exam(200, 12)
ROW = np.arange(400)
CLEAN = as_frame(RIGHT, GROUP)
LETTERS = pl.DataFrame(np.where(RIGHT, "A", "B"), CLEAN.columns[:12]).with_columns(group=GROUP)


def test_each_column_has_its_role_values_and_blanks(save, small_blocks):
    names = [f"Pupil number {row}" for row in ROW]
    data = CLEAN.with_columns(
        Q1=pl.when(pl.Series(ROW >= 40)).then("Q1"), name=pl.Series(names), w=1 + ROW / 400
    )
    found = difkit.inspect(save(data), weights="w")
    first, *_, group, name, weight = found.columns
    assert (found.sources, found.n_rows, found.doubts) == (("exam.csv",), 400, ())
    assert [(value.text, value.count) for value in first.values] == list(
        zip("01", np.bincount(RIGHT[40:, 0]), strict=True)
    )
    assert (first.role, first.blank_share) == ("item", 0.1)
    assert (group.role, group.could_be_group, name.role, name.distinct) == ("words", True, "identifier", 400)
    assert (weight.role, weight.ends) == ("weights", (1, 1.9975))
    assert found.first_rows["name"].to_list() == names[:8]
    assert "Q2 to Q12 (11)" in found.summary()
    assert "Q7" in found.summary(all_columns=True)
    assert "Pupil" not in found.summary() + found._repr_html_() + found.item_map.write_csv()


@pytest.mark.parametrize(
    ("data", "options", "columns"),
    [
        (CLEAN.with_columns(total=RIGHT.sum(axis=1)), {}, ("total",)),
        (
            CLEAN.with_columns(Q3=np.where(ROW % 9, RIGHT[:, 2], 9)),
            {},
            ("Q3",),
        ),
        (CLEAN.with_columns(pl.col("Q1", "Q2", "Q3") ^ 1), {}, ("Q1", "Q2", "Q3")),
        (LETTERS, {}, tuple(LETTERS.columns[:12])),
        (LETTERS, {"key": "ABC"}, ()),
        (LETTERS, {"key": "absent.csv"}, ()),
        (CLEAN, {"group": "sex"}, ()),
        (CLEAN, {"where": "wave=1"}, ()),
        (CLEAN, {"item_map": pl.DataFrame({"item": ["Q99"]})}, ()),
        (CLEAN, {"reverse": "Q99"}, ()),
        (CLEAN, {"recode": "nonsense"}, ()),
        (CLEAN, {"long": "a,b"}, ()),
        (CLEAN.clear(), {}, ()),
        (CLEAN.select("group"), {}, ()),
    ],
)
def test_what_analyze_refuses_is_the_first_doubt(data, options, columns):
    options = {"group": "group"} | options
    error, found = refused(data, **options), difkit.inspect(data, **options)
    doubt = found.doubts[0]
    assert (doubt.text, doubt.remedies, doubt.stops) == (error.cause, error.remedies, True)
    assert doubt.columns == columns
    assert [column.name for column in found.columns] == data.columns
    assert found.summary()


def test_doubts_go_on_past_the_choice_of_items_and_name_every_column():
    nines = {name: np.where(ROW % 9 == 0, 9, CLEAN[name]) for name in ("Q3", "Q5")}
    found = difkit.inspect(CLEAN.with_columns(**nines, age=ROW % 50), group="group")
    assert [doubt.columns for doubt in found.doubts] == [("age",), ("Q3", "Q5")]
    assert "  missing_codes='9'" in found.summary()
    assert "  --missing-codes 9" in found.summary(in_python=False)


def test_a_table_that_can_be_read_somehow_is_shown(save, tmp_path):
    twice = difkit.inspect(save(CLEAN.write_csv().replace("Q2,", "Q1,", 1)))
    assert "More than one column is named 'Q1'" in twice.doubts[0].text
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        CLEAN.write_excel(book, "First"), LETTERS.write_excel(book, "Second")
    sheets = difkit.inspect(tmp_path / "book.xlsx", group="group")
    assert (sheets.n_rows, sheets.doubts[0].remedies[0].settings) == (400, {"sheet": "First"})
    assert sheets.columns[-1].role == "group"
    with pytest.raises(difkit.InputError, match="no file"):
        difkit.inspect(tmp_path / "absent.csv")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("shape", ["wide", "long"])
def test_the_map_holds_what_the_options_said(suffix, shape, save, tmp_path, capsys):
    data, reading = (
        LETTERS.with_columns(Q2=pl.when(pl.Series(ROW == 1)).then(pl.lit("-9")).otherwise("Q2"), id=ROW),
        {"group": "group"},
    )
    if shape == "long":
        data, reading = data.unpivot(index=["id", "group"]), reading | {"long": "id,variable,value"}
    options = {"key": "A" * 11, "recode": "-9=blank", "exclude": "Q12", "field_test": "Q11", "reverse": "Q1"}
    path, out = save(data), tmp_path / f"items{suffix}"
    typed = [f"--{name.replace('_', '-')}={value}" for name, value in (reading | options).items()]
    assert main(["inspect", str(path), *typed, "--out", str(out)]) == 0
    assert "11 items" in capsys.readouterr().out
    by_map = difkit.analyze(path, item_map=out, **reading)
    assert by_map.items.equals(difkit.analyze(path, **reading, **options).items)


def test_the_map_keeps_text_inert_and_edits_safe(tmp_path):
    data = CLEAN.rename({"Q1": "=Q1+1"})
    found = difkit.inspect(data, group="group", items="*")
    found.save(tmp_path / "items.csv", tmp_path / "items.xlsx")
    assert "\n'=Q1+1," in (tmp_path / "items.csv").read_text("utf-8-sig")
    assert openpyxl.load_workbook(tmp_path / "items.xlsx").active["A2"].data_type == "s"
    assert difkit.inspect(data, item_map=tmp_path / "items.csv").items == found.items
    found.save(tmp_path / "items.csv")
    (tmp_path / "items.csv").write_text("item,key\nQ2,1\n")
    with pytest.raises(difkit.InputError, match="has a key for 'Q2', which would be lost"):
        found.save(tmp_path / "items.csv")
    with pytest.raises(difkit.InputError, match="It is an input"):
        difkit.inspect(data, item_map=tmp_path / "items.csv").save(tmp_path / "items.csv")


def test_an_opened_table_is_parsed_once_and_gives_the_same(save, small_blocks, tmp_path, monkeypatch):
    data = CLEAN.with_columns(
        site=np.array(["07", "8"])[ROW % 2], Q1=pl.when(pl.Series(ROW != 390)).then("Q1")
    )
    pyreadstat.write_sav(data, tmp_path / "exam.sav", column_labels={"Q1": "Why?"})
    calls = [{"group": "group", "exclude": "site"}, {"group": "site", "items": "Q1:Q9", "where": "group=ref"}]
    for path in (save(data), tmp_path / "exam.sav"):
        expected = [difkit.analyze(path, **options) for options in calls]
        opened = difkit.OpenedTable(path)
        assert difkit.inspect(opened).n_rows == 400
        with monkeypatch.context() as patch:
            patch.delattr(files, "_open")
            for options, result in zip(calls, expected, strict=True):
                again = difkit.analyze(opened, **options)
                assert again.items.equals(result.items)
                assert again.summary() == result.summary()
            assert difkit.screen(opened, items="Q*").alpha > 0
    assert difkit.inspect(opened).columns[0].wording == "Why?"


def test_an_opened_workbook_follows_the_sheet_that_is_asked_for(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        CLEAN.write_excel(book, "First"), CLEAN[:100].rename({"group": "sex"}).write_excel(book, "Second")
    opened = difkit.OpenedTable(tmp_path / "book.xlsx")
    asked = [{"group": "group"}, {"group": "sex"}, {"sheet": 1}, {"sheet": 2}]
    assert [difkit.inspect(opened, **options).n_rows for options in asked] == [400, 100, 400, 100]


@needs_shared
def test_no_outside_file_is_refused():
    for path in [*SHARED.glob("awkward/*.csv"), *SHARED.glob("cases/*/in.*")]:
        assert difkit.inspect(path).summary()
