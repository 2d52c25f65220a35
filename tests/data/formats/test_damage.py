"""Damaged and oversized files give a right result or an InputError, and nothing else."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from difkit import InputError

seeded = settings(
    max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def outcome(read, path, **options):
    try:
        return read(path, **options)
    except InputError:
        return None


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("change", [lambda row: row[2:], lambda row: "1," + row, lambda row: row[:7]])
@pytest.mark.parametrize("line", [1, 5, 110, 120])
def test_a_ragged_row_is_refused_by_number(line, change, streamed, request, refusal, save, frame):
    if streamed:
        request.getfixturevalue("small_blocks")
    lines = frame.write_csv().splitlines()
    lines[line] = change(lines[line])
    assert f"Row {line + 1} of" in refusal(save("\n".join(lines)), group="group")


def test_a_quoted_separator_does_not_hide_a_short_row(refusal, save, frame):
    lines = frame.write_csv().splitlines()
    lines[3], lines[4] = lines[3].replace("ref", '"ref,a"'), lines[4][2:]
    assert "Row 5 of" in refusal(save("\n".join(lines)), group="group")


def test_an_unclosed_quotation_mark_is_named(refusal, save, frame):
    lines = frame.write_csv().splitlines()
    lines[40] = lines[40].replace("ref", '"ref')
    assert "Row 41 of" in (message := refusal(save("\n".join(lines)), group="group"))
    assert "quotation mark" in message


@seeded
@given(st.floats(0, 1))
def test_a_cut_off_file_gives_its_whole_rows_or_a_refusal(read, save, frame, scores, share):
    text = frame.select("group", pl.exclude("group")).write_csv()
    cut = text[: int(share * len(text))]
    if found := outcome(read, save(cut), group="group"):
        # A cut just before the last cell leaves what any reader takes for a blank.
        whole = found.scores if not cut.endswith(",") else found.scores[:-1]
        np.testing.assert_array_equal(whole, scores[: len(whole)])
        assert found.n_examinees == len(cut.splitlines()) - 1


@seeded
@given(
    st.integers(0, 3500),
    st.binary(min_size=1, max_size=30) | st.text(',;"\n\r\t 019-', max_size=6).map(str.encode),
)
def test_junk_in_a_file_harms_at_most_its_own_row(read, save, frame, scores, at, junk):
    content = frame.write_csv().encode()
    if (found := outcome(read, save(content[:at] + junk + content[at:]), group="group")) and at > 50:
        line = content[:at].count(b"\n") - 1
        np.testing.assert_array_equal(found.scores[:line], scores[:line])
        after = len(scores) - line - 1
        np.testing.assert_array_equal(found.scores[len(found.scores) - after :], scores[line + 1 :])


@seeded
@given(
    st.sampled_from(
        [b"", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"$FL2", b"\xff\xfe", b"\xd0\xcf\x11\xe0", b"group,"]
    ),
    st.binary(max_size=300) | st.text(',;"\n\r\t ab01', max_size=60).map(str.encode),
    st.sampled_from([{}, {"fixed": "group=1,responses=2-"}, {"long": "V1,V2,V3"}, {"key": "KEY"}]),
)
def test_junk_is_never_a_data_set_of_two_groups(read, save, start, junk, options):
    found = outcome(read, save(start + junk), group="group", reference="ref", **options)
    assert found is None


@seeded
@given(st.lists(st.text(max_size=12), min_size=12, max_size=12))
def test_odd_names_keep_their_scores(read, save, frame, scores, group, names):
    named = (
        frame.rename({f"Q{j + 1}": f"Q{j}{name}" for j, name in enumerate(names)}, strict=False)
        if len({f"Q{j}{name}" for j, name in enumerate(names)}) == 12
        else frame
    )
    for data in (named, save(named)):
        if found := outcome(read, data, group="group"):
            found.holds(scores, group)


@pytest.mark.parametrize("kind", ["gz", "parquet", "xlsx", "sav"])
def test_a_cut_off_binary_file_is_refused(kind, refusal, save, frame, tmp_path):
    path = tmp_path / f"whole.{kind}"
    {
        "gz": lambda: path.write_bytes(gzip.compress(frame.write_csv().encode())),
        "parquet": lambda: frame.write_parquet(path),
        "xlsx": lambda: frame.write_excel(path),
        "sav": lambda: pyreadstat.write_sav(frame, path),
    }[kind]()
    content = path.read_bytes()
    for share in (0.1, 0.6, 0.95):
        assert "cut off" in refusal(save(content[: int(share * len(content))]), group="group")


def test_expansion_bombs_are_refused(refusal, save, monkeypatch, tmp_path):
    monkeypatch.setattr("difkit.data.limits.FREE_EXPANSION_BYTES", 500_000)
    assert "expands to more than" in refusal(save(gzip.compress(b"a,b\n" + b"0,1\n" * 500_000)))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2_000_000)
    assert "expands to more than" in refusal(save(content.getvalue()))
    pl.select(a=pl.repeat(0, 3_000_000, dtype=pl.Int8)).write_parquet(
        tmp_path / "a", row_group_size=3_000_000
    )
    assert "expands to more than" in refusal(tmp_path / "a")


def test_a_row_without_end_is_refused(refusal, save, monkeypatch, small_blocks):
    monkeypatch.setattr("difkit.data.limits.LONGEST_ROW_BYTES", 5_000)
    assert "longer than the limit" in refusal(save("0," * 10_000))


@pytest.mark.parametrize("items", [20_001, 50_000])
def test_too_many_items(items, refusal, save):
    assert "20,000" in refusal(np.zeros((2, items), np.int8))
    assert "20,000" in refusal(
        save(",".join(f"Q{j}" for j in range(2 * items)) + "\n" + "0," * (2 * items - 1) + "1")
    )


def test_too_many_categories(refusal):
    assert "101 categories" in refusal(np.arange(1200).reshape(3, -1).T % 120)


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ("\n \n", "is empty"), ("Q1,Q2,group\n", "no rows of responses")]
)
def test_empty_files(content, cause, refusal, save):
    assert cause in refusal(save(content), group="group")


def test_what_is_not_a_table(refusal, save, frame, tmp_path):
    save(frame)
    assert "Did you mean 'exam.csv'" in refusal(tmp_path / "exma.csv")
    assert "is a folder" in refusal(tmp_path)
    for data in (None, 3, [], np.zeros(5), np.zeros((2, 2, 2))):
        assert "not a table" in refusal(data)
    assert "differ in length" in refusal([[0, 1], [1]])
    assert "no rows" in refusal(frame.clear())


def test_empty_lines_cost_no_cells(read, refusal, save, frame, scores, group):
    read(save(frame.write_csv() + "\n" * 500_000), group="group").holds(scores, group)
    assert "Most lines" in refusal(save(frame.write_csv() + "\n" * 500_000 + "0\n"), group="group")
