"""The real data, and the ways in which they go wrong in practice."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import difkit

from support import SHARED, needs_shared, run

pytestmark = needs_shared
BY_GENDER = {"group": "gender", "reference": "male"}


def items(name, **options):
    return difkit.analyze(SHARED / f"{name}.csv", **BY_GENDER, **options).items


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("awkward/code_9", ["holds 9", "--missing-codes 9"]),
        ("awkward/booklets", ["--form"]),
        ("awkward/coded_1_2", ["--correct 2"]),
        ("awkward/duplicate_names", ["Item41"]),
        ("data/hci", ["--exclude major,total"]),
        ("data/verbal", ["--exclude Anger"]),
        ("data/anxiety", ["--exclude age,education"]),
        ("data/msatb_answers", ["--key"]),
    ],
)
def test_refused(name, words, capsys, tmp_path):
    out = tmp_path / "items.csv"
    status, _, message = run(capsys, "analyze", SHARED / f"{name}.csv", "--group", "gender", "--out", out)
    assert (status, out.exists()) == (2, False)
    assert all(word in message for word in words)


@pytest.mark.parametrize(
    ("name", "options", "clean"),
    [
        ("awkward/label_spellings", {}, "data/msatb"),
        ("awkward/id_column", {}, "data/msatb"),
        ("awkward/coded_1_2", {"correct": 2}, "data/msatb"),
        ("awkward/code_9", {"missing_codes": 9}, "awkward/random_blanks"),
        ("data/msatb_answers", {"key": SHARED / "data/msatb_key.csv"}, "data/msatb"),
    ],
)
def test_same_as_the_clean_file(name, options, clean):
    assert_frame_equal(items(name, **options), items(clean), check_exact=True)


@pytest.mark.parametrize("name", ["random_blanks", "one_blank", "not_reached", "blank_groups", "booklets"])
def test_same_as_r(name):
    expected = pl.read_csv(SHARED / f"expected/{name}.effect.csv").select(
        "item", "n_focal", "beta2", "mh_chi2"
    )
    found = items(f"awkward/{name}", form="booklet" if name == "booklets" else None)
    assert_frame_equal(found.select(expected.columns), expected, rel_tol=1e-6, abs_tol=1e-6)


def test_what_cannot_be_estimated_keeps_its_row():
    def verdict(name, item):
        return items(f"awkward/{name}").filter(item=item).select("status", "severity", "favors").row(0)

    assert verdict("constant_item", "Item27") == ("no_variation", None, None)
    assert verdict("separation", "Item47") == ("separated", "C", "male")
    assert verdict("tiny_focal", "Item47") == ("too_few", None, None)
    assert items("awkward/no_overlap").select("status", "severity").unique().rows() == [("no_overlap", None)]
    assert items("awkward/third_group")["focal"].to_list() == ["female"] * 20 + ["other"] * 20
