"""Files as other programs leave them: R's, SPSS's, other alphabets, merged cells, further headings, averages."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest

from difkit.data.formats.merged import Merge, merges

from support import as_frame, exam

SAVED = Path(__file__).parents[2] / "references" / "formats"
R_SCORES = np.array([[1, 1, 1], [np.nan, 0, np.nan], [0, np.nan, 0], [1, 1, 1], [0, np.nan, 1], [1, 0, 0]])


@pytest.mark.parametrize(("name", "options"), [("exam.rds", {}), ("workspace.rda", {"sheet": "exam"})])
def test_r_data(name, options, read):
    found = read(SAVED / name, group=["group", "sex"], items="Q*", where="day>=2026-01-01", **options)
    found.holds(R_SCORES, ["f", "m", "", "f", "m", "é"])
    assert (found.labels(1), found.texts) == (["boy", "girl"] * 3, {"Q2": "Second question"})


def test_the_table_in_a_workspace_is_found_by_its_columns(read, offered):
    assert read(SAVED / "workspace.rda", group="sex", items="Q*").n_examinees == 6
    assert offered(SAVED / "workspace.rda", group="group") == [{"sheet": "exam"}, {"sheet": "study$scores"}]
    assert read(SAVED / "workspace.rda", group="group", sheet=2).scores.tolist() == [[0, 1], [1, 1], [-1, 0]]


def test_r_data_without_the_extra_or_cut_off(refusal, save, monkeypatch):
    assert "cut off" in refusal(save((SAVED / "workspace.rda").read_bytes()[:300], "cut.rda"), group="group")
    monkeypatch.setitem(sys.modules, "rdata.parser", None)
    assert "difkit[r]" in refusal(SAVED / "exam.rds", group="group")


def test_spss_portable(read, gappy, group, tmp_path):
    pyreadstat.write_por(as_frame(gappy, group).rename(str.upper), tmp_path / "exam.por")
    read(tmp_path / "exam.por", group="group").holds(gappy, group)


@pytest.mark.parametrize("encoding", ["latin_1", "Latin-1", "windows-1252", "utf_8"])
def test_a_package_takes_any_name_of_an_encoding(encoding, read, refusal, frame, scores, group, tmp_path):
    pyreadstat.write_sav(frame, path := tmp_path / "exam.sav")
    read(path, group="group", encoding=encoding).holds(scores, group)
    assert "--encoding cannot be" in refusal(path, group="group", encoding="western")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1256", ["زن", "مرد"]),
        ("cp1256", ["دختر", "پسر"]),
        ("cp1251", ["муж", "жен"]),
        ("cp1251", ["Город", "Село"]),
    ],
)
def test_another_alphabet_asks_for_its_encoding(encoding, labels, read, offered, save, scores):
    text = as_frame(scores, labels * 60, name=[f"Pupil number {i}" for i in range(120)]).write_csv()
    assert offered(save(text.encode(encoding)), group="group")[0] == {"encoding": encoding}
    read(save(text.encode()), group="group").holds(scores, labels * 60)


@pytest.mark.parametrize(
    ("encoding", "labels"), [("cp1251", ["Ж", "Д"]), ("gbk", ["男", "女"]), ("cp949", ["남", "여"])]
)
def test_short_labels_in_another_alphabet_are_not_garbled(encoding, labels, read, offered, save, scores):
    path = save(as_frame(scores, labels * 60).write_csv().encode(encoding))
    assert {"encoding": encoding} in offered(path, group="group")
    read(path, group="group", encoding=encoding).holds(scores, labels * 60)


@pytest.mark.parametrize(
    "labels", [["Niño", "Niña"], ["Größe", "Öl"], ["Sí", "No"], ["18 à 25", "£9"], ["£1", "€2"]]
)
def test_western_text_needs_no_option(labels, read, save, scores):
    read(save(as_frame(scores, labels * 60).write_csv().encode("cp1252")), group="group").holds(
        scores, labels * 60
    )


def test_merged_cells_label_all_their_rows(read, frame, scores, group, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Marks & more")
    for row in ([], frame.columns, *frame.rows()):
        sheet.append([None, *row])
    sheet.merge_cells("N3:N62")
    sheet.merge_cells("N63:N122")
    book.save(tmp_path / "exam.xlsx")
    read(tmp_path / "exam.xlsx", group="group").holds(scores, group)


def test_merged_cells_of_opendocument(tmp_path):
    with zipfile.ZipFile(tmp_path / "exam.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" t:name="A">'
            '<t:table-row t:number-rows-repeated="2"/><t:table-row><t:table-cell t:number-columns-repeated="3"/>'
            '<t:table-cell t:number-rows-spanned="5"/></t:table-row></t:table>',
        )
    assert merges((tmp_path / "exam.ods").read_bytes(), "A") == [Merge(3, 2, 6)]


@pytest.mark.parametrize("in_words", [False, True])
def test_further_headings_become_the_wording(in_words, read, save, group):
    ratings, levels = exam(60, 6, categories=3)[0], ["never", "at times", "often"]
    data = as_frame(ratings, group).cast(pl.String)
    data = (
        data.with_columns(pl.exclude("group").replace(dict(zip("012", levels, strict=True))))
        if in_words
        else data
    )
    headings = pl.DataFrame(
        {name: [f"How is {name}, today?", f'{{"ImportId": "{name}"}}'] for name in data.columns}
    )
    for source in (both := pl.concat([headings, data]), save(both)):
        found = read(source, group="group", levels=levels if in_words else ())
        found.holds(ratings, group)
        assert found.texts["Q2"] == "How is Q2, today?"


@pytest.mark.parametrize("label", ["Moyenne", None])
@pytest.mark.parametrize("streamed", [False, True])
def test_closing_rows_of_means_and_sums(
    label, streamed, read, save, frame, scores, group, request, monkeypatch
):
    if streamed:
        monkeypatch.setattr("difkit.data.formats.text.HEAD_BYTES", 1_000)
    closing = [frame.drop("group").mean(), frame.drop("group").sum()]
    rows = [
        rows.with_columns(group=pl.lit(label, pl.String)).write_csv(include_header=False) for rows in closing
    ]
    found = read(save(frame.write_csv() + "\n" + "".join(rows)), group="group")
    found.holds(scores, group)
    assert "totals or means: row 123, 124" in found.notes


def test_an_examinee_at_either_end_is_no_margin(read, refusal, scores, group):
    absent = np.vstack([scores[:-1], np.full(12, 9)])
    assert read(as_frame(absent, [*group[:-1], "other"]), group="group", missing_codes=9).left_out == {
        "nothing answered": 1
    }
    spoilt = as_frame(scores, group).cast(pl.String)
    spoilt = spoilt.with_columns(
        pl.when(pl.int_range(120) > 0).then(pl.exclude("group")).otherwise(pl.lit("x")).name.keep()
    )
    assert "'x' in row 1" in refusal(spoilt, group="group")


def test_padding_is_taken_from_before_a_quoted_cell_and_not_from_within(read, save, scores):
    labels = ['a, "b"', "c, d"] * 60
    text = as_frame(scores, labels).write_csv().replace(',"', ', "')
    read(save(text), group="group").holds(scores, labels)


def test_empty_lines_at_the_start_of_a_block(read, refusal, save, small_blocks, frame, scores, group):
    text = frame.write_csv().replace("\n", "\n\n,,\n")
    read(save(text), group="group").holds(scores, group)
    assert "Row 364 " in refusal(save(text + "1,0\n"), group="group")
