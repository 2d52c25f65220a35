import html
import re
import subprocess
import sys
import zipfile

import docx
import numpy as np
import openpyxl
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import difkit
from difkit import InputError
from difkit.report.model.document import printable

from support import as_frame, exam


def saved(result, path, **options):
    result.save(path, **options)
    return path


def page_text(result, folder, **options):
    markup = saved(result, folder / "r.html", **options).read_text("utf-8")
    return html.unescape(re.sub("<[^>]*>", "", markup))


def word_text(path):
    document = docx.Document(path)
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    return "\n".join([*(paragraph.text for paragraph in document.paragraphs), *cells])


def test_the_workbook_has_real_numbers_frozen_headers_and_marked_classes(result, tmp_path):
    book = openpyxl.load_workbook(saved(result, tmp_path / "r.xlsx"))
    assert book.sheetnames[:2] == ["Summary", "Items"] and book.sheetnames[-1] == "Settings"
    assert book["Summary"]["A1"].value == result.summary().splitlines()[0]
    assert dict(book["Settings"].values)["reference"] == "ref"
    columns = {column[0].value: column[1:] for column in book["Items"].columns}
    assert list(columns) == result.items.columns and book["Items"].freeze_panes == "B2"
    assert [cell.value for cell in columns["mh_p"]] == pytest.approx(
        result.items["mh_p"].to_list(), rel=1e-14
    )
    assert [cell.font.bold for cell in columns["severity"]] == [True] * 2 + [False] * 12


def test_the_word_file_has_the_finding_tables_figures_and_methods(result, tmp_path):
    text = word_text(path := saved(result, tmp_path / "r.docx", title="Biology, June", technical=True))
    for phrase in (
        "Biology, June",
        "2 of 14 items",
        "Table 1",
        "Figure 1",
        "We examined 14 items",
        "Holland, P. W.",
    ):
        assert phrase in text
    assert all(f"{effect:+.2f}" in text for effect in result.items["effect"] if abs(effect) > 0.01)
    body = docx.Document(path).element
    assert [text.split(" by ")[0] for text in body.xpath("//wp:docPr/@descr")][2:] == ["Share right"] * 2


def test_plots_are_matplotlib_figures_in_the_datas_units(result):
    overview, item = result.plot(), result.plot("Q1")
    assert isinstance(overview, Figure) and isinstance(item, Figure)
    drawn = [
        x
        for points in overview.axes[0].collections
        if len(points.get_sizes())
        for x, _ in points.get_offsets()
    ]
    assert sorted(drawn) == pytest.approx(sorted(result.items["effect"]))
    curves = result.curves.filter(item="Q1")
    lines = [line.get_ydata().tolist() for line in item.axes[0].lines][-2:]
    assert lines == [curves["fitted_reference"].to_list(), curves["fitted_focal"].to_list()]
    assert [text.get_text() for text in item.legends[0].get_texts()] == ["ref", "foc"]
    with pytest.raises(InputError, match="Did you mean 'Q1'"):
        result.plot("q1")


def test_an_effect_beyond_the_overviews_scale_is_named():
    result = difkit.analyze(as_frame(*exam(2000, 50, harder=[4.5])), group="group", as_is=True)
    assert abs(result.items["effect"][0]) > 3
    assert "Q1" in [text.get_text() for text in result.plot().axes[0].texts]


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_plot_files(rich, tmp_path, kind, start):
    assert saved(rich, tmp_path / f"r.{kind}", plot="Q1").read_bytes().startswith(start)


def test_a_notebook_shows_a_table(result):
    assert "<table" in result._repr_html_() and "2 of 14 items" in result._repr_html_()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_awkward_names_stay_text(awkward, tmp_path):
    result, items, groups = awkward
    names = [printable(name) for name in (*items, *groups)]
    book = openpyxl.load_workbook(saved(result, tmp_path / "r.xlsx"))
    cells = [cell for sheet in book for row in sheet for cell in row if cell.value is not None]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    figure = result.plot()
    figure.savefig(tmp_path / "r.png")
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())
    texts = {
        "page": page_text(result, tmp_path),
        "Word": word_text(saved(result, tmp_path / "r.docx")),
        "Excel": "\n".join(str(cell.value) for cell in cells),
        "terminal": result.summary(),
    }
    for place, text in texts.items():
        assert all(name in text for name in names) and "\x1b" not in text, place
    assert set(names[: len(items)]) <= {label.get_text() for label in figure.axes[0].get_yticklabels()}


def test_no_report_holds_an_identifier_or_grows_with_the_examinees(tmp_path):
    sizes = []
    for n in (1000, 30_000):
        data = as_frame(*exam(n, harder=[1]), id=[f"pupil{k:06}" for k in range(2 * n)])
        result = difkit.analyze(data, group="group")
        sizes.append(saved(result, tmp_path / "r.html").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]
    result.save(tmp_path / "r.json", tmp_path / "r.xlsx", tmp_path / "r.docx")
    contents = [(tmp_path / name).read_bytes() for name in ("r.html", "r.json")]
    for name in ("r.xlsx", "r.docx"):
        with zipfile.ZipFile(tmp_path / name) as archive:
            contents += map(archive.read, archive.namelist())
    assert not any(b"pupil0" in content for content in contents)


def test_the_optional_tables_are_reported(rich, tmp_path):
    text = page_text(rich, tmp_path)
    for phrase in (
        "All groups at once",
        "Bundles",
        "cut-off of 20",
        "Each step of the scale",
        "on a scale of 1 to 4",
    ):
        assert phrase in text
    assert "Endorsed more by the ref group" in text


def test_notes_reach_every_report(frame, tmp_path):
    result = difkit.analyze(
        frame, group="group", match=np.arange(frame.height) % 9, purify="iterative", as_is=True
    )
    [note] = [note for note in result.notes if "purif" in note.lower()]
    assert note in " ".join(result.summary().split())
    assert note in page_text(result, tmp_path) and note in word_text(saved(result, tmp_path / "r.docx"))


def test_item_texts_go_on_the_cards(result, tmp_path):
    texts = tmp_path / "texts.csv"
    texts.write_text('item;wording\nQ1;"Où est <le> stade; au nord?"\nQ9;Not flagged\n', encoding="cp1252")
    text = page_text(result, tmp_path, item_texts=texts)
    assert "Où est <le> stade; au nord?" in text and "Not flagged" not in text
    with pytest.raises(InputError, match="is an input"):
        result.save(texts, item_texts=texts)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("item,text\nX1,a\n", "names none of the items"),
        ("item,text\nQ1,a\nQ1,b\n", "twice"),
        ("item\nQ1\n", "two columns"),
    ],
)
def test_unusable_item_texts_are_refused(result, tmp_path, content, cause):
    (tmp_path / "texts.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        result.save(tmp_path / "r.html", item_texts=tmp_path / "texts.csv")


@pytest.mark.parametrize(("kind", "loaded"), [("html", []), ("docx", ["docx", "matplotlib"])])
def test_a_report_loads_no_library_that_it_does_not_need(result, tmp_path, kind, loaded):
    script = (
        "import sys, difkit; result = difkit.load(sys.argv[1]); result.save(sys.argv[2]); repr(result);"
        "print(sorted({'matplotlib', 'matplotlib.figure', 'docx', 'xlsxwriter', 'scipy.stats', 'rich'}"
        " & set(sys.modules)))"
    )
    arguments = [saved(result, tmp_path / "r.json"), tmp_path / f"r.{kind}"]
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).strip() == str(
        loaded
    )
