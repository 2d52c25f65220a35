"""One data set, saved in every format and layout, is read as the same responses."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

import difkit

from support import as_frame, exam, run


def floats(frame):
    return frame.cast({pl.Int64: pl.Float64})


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets:
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def cells(frame):
    return [frame.columns, *frame.rows()]


def opendocument(rows, repeats=1):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        filled = f'<table:table-cell office:value-type="{kind}" table:number-columns-repeated="{repeats}">'
        return (
            "<table:table-cell/>" if value is None else f"{filled}<text:p>{value}</text:p></table:table-cell>"
        )

    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
        archive.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def in_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def strings(frame):
    return frame.select("group", responses=pl.concat_str(pl.col(pl.Int64).cast(pl.String).fill_null(".")))


def scanned(frame, blank=" "):
    rows = strings(frame).rows()
    return "".join(
        f"{i:04} {group} {text.replace('.', blank)}".rstrip() + "\n" for i, (group, text) in enumerate(rows)
    )


def long(frame):
    return frame.with_row_index("id").unpivot(index=["id", "group"], variable_name="item")


FORMATS = {
    "comma": (lambda f: f.write_csv(), {}),
    "semicolon, decimal comma": (lambda f: floats(f).write_csv(separator=";", decimal_comma=True), {}),
    "1.0 for 1": (lambda f: floats(f).write_csv(null_value="NaN"), {}),
    "tab": (lambda f: f.write_csv(separator="\t"), {}),
    "pipe": (lambda f: f.write_csv(separator="|", null_value="."), {}),
    "aligned by spaces": (lambda f: "  " + f.write_csv(null_value="NA").replace(",", "   "), {}),
    "space after comma": (lambda f: f.write_csv(quote_style="non_numeric").replace(",", ", "), {}),
    "all quoted": (lambda f: f.write_csv(quote_style="always"), {}),
    "true and false": (lambda f: f.cast({pl.Int64: pl.Boolean}).write_csv().replace("true", "TRUE"), {}),
    "BOM, Windows lines": (lambda f: f.write_csv(line_terminator="\r\n").encode("utf-8-sig"), {}),
    "old Mac lines": (lambda f: f.write_csv(line_terminator="\r"), {}),
    "UTF-16": (lambda f: f.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"), {}),
    "gzip": (lambda f: gzip.compress(f.write_csv().encode()), {}),
    "title": (lambda f: "Biology, spring term\nExported:,today\n\n" + f.write_csv(), {}),
    "sections above names": (lambda f: "Part A," * 6 + "Part B," * 6 + "About\n" + f.write_csv(), {}),
    "empty rows": (lambda f: f.write_csv().replace("ref\n", "ref\n\n  \n", 3) + "," * 12 + "\n\n", {}),
    "empty columns": (lambda f: "," + f.write_csv().replace("\n", ",\n,").removesuffix(","), {}),
    "separator after rows only": (
        lambda f: f.write_csv().replace("\n", ",\n").replace("group,", "group"),
        {},
    ),
    "pandas index": (lambda f: in_pandas(f).to_csv(), {}),
    "R row names": (lambda f: in_pandas(f).to_csv(sep=" ", index_label=False, na_rep="NA"), {}),
    "stray spaces in names": (lambda f: f.rename(lambda name: f" {name} ").write_csv(), {"group": "GROUP"}),
    "no header": (lambda f: f.write_csv(include_header=False), {"group": "V13"}),
    "fixed width": (scanned, {"fixed": "id=1-4,group=6-8,responses=10-21"}),
    "scanner lines": (lambda f: scanned(f, "."), {"group": "V2"}),
    "strings in a column": (lambda f: strings(f).write_csv(), {}),
    "long": (lambda f: long(f).write_csv(), {"long": "id,item,value"}),
    "Parquet": (parquet, {}),
    "Excel": (lambda f: workbook(("Notes", [["See next"]]), ("Data", [["Title"], [], *cells(f)])), {}),
    "OpenDocument": (lambda f: opendocument(cells(f)), {}),
}


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_responses(name, streamed, request, read, save, gappy, group):
    if streamed:
        request.getfixturevalue("small_blocks")
    write, options = FORMATS[name]
    read(save(write(as_frame(gappy, group)), "exam"), **{"group": "group"} | options).holds(gappy, group)


@pytest.mark.parametrize("name", FORMATS)
def test_the_command_line_gives_pythons_result(name, capsys, save, gappy, group, tmp_path):
    write, options = FORMATS[name]
    flags = [part for key, value in ({"group": "group"} | options).items() for part in (f"--{key}", value)]
    out = tmp_path / "items.parquet"
    assert run(capsys, "analyze", save(write(as_frame(gappy, group)), "exam"), *flags, "--out", out)[0] == 0
    expected = difkit.analyze(gappy, group=group).items
    assert_frame_equal(
        pl.read_parquet(out).drop("item", "group"), expected.drop("item", "group"), check_exact=True
    )


def lettered(values):
    return np.where(np.isnan(values), None, np.nan_to_num(values).astype(int).astype(str))


CONTAINERS = {
    "floats": lambda y: y,
    "single precision, by column": lambda y: np.asfortranarray(y, np.float32),
    "big-endian": lambda y: y.astype(">f8"),
    "masked": lambda y: np.ma.array(np.nan_to_num(y, nan=7).astype(np.int8), mask=np.isnan(y)),
    "masked over no scores": lambda y: np.ma.array(np.nan_to_num(y, nan=-300).astype(int), mask=np.isnan(y)),
    "masked floats": lambda y: np.ma.array(np.nan_to_num(y, nan=0.5), mask=np.isnan(y)),
    "masked Boolean": lambda y: np.ma.array(y != 0, mask=np.isnan(y)),
    "lists": lambda y: [[None if np.isnan(v) else int(v) for v in row] for row in y],
    "objects": lettered,
    "pandas": pd.DataFrame,
    "pandas over a view": lambda y: pd.DataFrame(y, copy=False),
    "pandas nullable": lambda y: pd.DataFrame(y).astype("Int8"),
    "pandas text": lambda y: pd.DataFrame(lettered(y)).astype("category"),
    "polars NaN": pl.DataFrame,
    "polars nulls": lambda y: pl.DataFrame(y).fill_nan(None).cast(pl.Int64),
    "polars unsigned": lambda y: pl.DataFrame(y).fill_nan(None).cast(pl.UInt8),
    "polars Boolean, lazy": lambda y: pl.LazyFrame(y).fill_nan(None).cast(pl.Boolean),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_responses(name, request, read, gappy, scores, group):
    gappy.flags.writeable = False
    read(CONTAINERS[name](gappy), group=group).holds(gappy, group)
    request.getfixturevalue("small_tiles")
    for expected in (gappy, scores.astype(float)):
        read(CONTAINERS[name](expected), group=group).holds(expected, group)


def test_a_mask_hides_its_cells_whatever_is_asked(small_tiles, read, gappy, group):
    data = CONTAINERS["masked"](gappy)
    read(data, group=group, exclude="Q2,Q5").holds(np.delete(gappy, [1, 4], axis=1), group)
    read(data, group=group, recode="0=1,1=0").holds(1 - gappy, group)
    ids = np.arange(len(group))
    side = pl.DataFrame({"id": ids, "group": group})
    read(data, id=ids, join=side, group="group").holds(gappy, group)
    labels = ["" if np.isnan(value) else str(int(value)) for value in gappy[:, 0]]
    assert "" in labels
    read(data, group="Q1").holds(gappy[:, 1:], labels)


@pytest.mark.parametrize("kind", [np.int8, np.uint8, bool])
def test_an_array_of_bytes_is_not_copied(kind, read, scores, group):
    data = scores.astype(kind)
    found = read(data, group=group)
    found.holds(scores, group)
    assert np.shares_memory(found.chunks[0].scores, data)


def test_recoding_leaves_the_callers_array_alone(read, scores, group):
    before = scores.copy()
    read(scores, group=group, reverse="Q1:Q12").holds(1 - before, group)
    np.testing.assert_array_equal(scores, before)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive_even_when_they_first_occur_late(encoding, small_blocks, read, save, scores, group):
    group = np.where(group == "foc", "Français", group)
    read(save(as_frame(scores, group).write_csv().encode(encoding)), group="group").holds(scores, group)


def test_another_encoding_can_be_named(read, refusal, save, scores, group):
    group = np.where(group == "foc", "Жен", group)
    path = save(as_frame(scores, group).write_csv().encode("cp1251"))
    read(path, group="group", encoding="cp1251").holds(scores, group)
    for wrong in ("utf-8", "no such", "zip"):
        assert "--encoding" in refusal(path, group="group", encoding=wrong)


@pytest.mark.parametrize("write", [lambda f: gzip.compress(f.write_csv().encode()), parquet])
def test_standard_input(write, monkeypatch, read, frame, scores, group):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(write(frame))))
    read("-", group="group").holds(scores, group)


def test_several_files_are_one_data_set(read, refusal, save, frame, scores, group, tmp_path):
    first = save(frame[:50], "part1.csv")
    second = save(parquet(frame[50:].select(frame.columns[::-1]).rename(str.upper)), "part2.parquet")
    read(tmp_path / "part*", group="group").holds(scores, group)
    read([first, second, first], group="group").holds(scores, group)
    assert "only one has Q3" in refusal([first, save(frame.drop("Q3"))], group="group")


def test_a_line_break_inside_a_cell_does_not_end_a_batch(small_blocks, read, save, frame, scores, group):
    comments = pl.Series([f'Line one, "{i}"\n\nline two' for i in range(len(frame))])
    read(save(frame.with_columns(comment=comments)), group="group").holds(scores, group)


def test_sheets_are_chosen_by_name_or_number_and_never_guessed(read, refusal, save, frame, scores, group):
    path = save(workbook(("2023", cells(frame[30:])), ("Main", cells(frame))), "exam.xlsx")
    assert "2023, Main. Choose one with --sheet" in refusal(path, group="group")
    assert "Did you mean 'Main'" in refusal(path, group="group", sheet="Mian")
    read(path, group="group", sheet="main").holds(scores, group)
    read(path, group="group", sheet=2).holds(scores, group)


@pytest.mark.parametrize("late", ["absent", "#DIV/0!", "=A2"])
def test_late_text_in_a_workbook_is_not_a_blank(late, refusal, save, frame):
    rows = [list(row) for row in cells(pl.concat([frame] * 10))]
    rows[1150][2] = late
    assert f"holds '{late}' in row 1151" in refusal(
        save(workbook(("Data", rows)), "exam.xlsx"), group="group"
    )


def test_spss_missing_values_and_group_labels(read, gappy, group, tmp_path):
    frame = floats(as_frame(np.nan_to_num(gappy, nan=9), np.where(group == "ref", 1, 2)))
    frame[0, "group"] = 99
    missing = {name: [{"lo": 8, "hi": 9}] for name in frame.columns[:-1]} | {"group": [99]}
    labels = {"group": {1: "ref", 2: "foc", 99: "refused"}, "Q1": {0: "wrong", 1: "right"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "exam.sav", missing_ranges=missing, variable_value_labels=labels
    )
    found = read(path, group="group", reference=1)
    found.holds(gappy, ["", *group[1:]])
    assert found.groupings[0].labels[found.groupings[0].reference] == "ref"


def test_stata_missing_values_and_group_labels(read, gappy, group, tmp_path):
    frame = in_pandas(as_frame(gappy, np.where(group == "ref", 1, 2)))
    frame["Q1"] = frame["Q1"].astype(object).fillna("a")
    labels, path = {"group": {1: "ref", 2: "foc"}}, tmp_path / "exam.dta"
    pyreadstat.write_dta(frame, path, missing_user_values={"Q1": ["a"]}, variable_value_labels=labels)
    read(path, group="group").holds(gappy, group)


def test_sas_transport(read, gappy, group, tmp_path):
    pyreadstat.write_xport(in_pandas(as_frame(gappy, group)), path := tmp_path / "exam.xpt")
    read(path, group="group").holds(gappy, group)


def test_a_workbook_that_stands_for_billions_of_cells_is_refused(refusal, save, frame):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "group", 1
    book.save(content := io.BytesIO())
    assert "limit for a workbook" in refusal(save(content.getvalue(), "far.xlsx"))
    assert "limit for a workbook" in refusal(save(opendocument([[1]], repeats=16_000), "many.ods"))


def test_sas_as_pandas_reads_it(read):
    path = Path(__file__).parents[2] / "references/formats/exam.sas7bdat"
    theirs, found = pd.read_sas(path, encoding="utf-8"), read(path, group="group")
    found.holds(theirs[["Q1", "Q2"]].to_numpy(), theirs["group"].fillna("").tolist())
    assert found.texts == {"Q2": "Second question"}


def test_old_excel(read, scores, group):
    read(Path(__file__).parents[2] / "references/formats/exam.xls", group="group").holds(scores, group)


def test_items_named_by_numbers_that_are_also_scores(read, save, group):
    ratings = exam(60, 4, categories=5)[0] + 1
    frame = as_frame(ratings, group).rename(lambda name: name.removeprefix("Q"))
    read(save(frame), group="group").holds(ratings - 1, group)
