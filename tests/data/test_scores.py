"""Codes, scales and keys."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from support import as_frame, exam


@pytest.fixture
def ratings():
    return exam(60, 12, categories=5)[0] + 1


@pytest.mark.parametrize("code", [9, -9, -1, 99, 999, 0.5, 257])
def test_a_missing_code_must_be_declared(code, small_blocks, read, refusal, save, gappy, group):
    coded = np.nan_to_num(gappy, nan=code).astype(type(code))
    frame = pl.DataFrame(coded).with_columns(group=group)
    for data in (frame, save(frame)):
        assert f"--missing-codes{'=' if code < 0 else ' '}{code}" in refusal(data, group="group")
        read(data, group="group", missing_codes=code).holds(gappy, group)


@pytest.mark.parametrize("stray", ["2", "9", "x", "-1", "0.5", "300"])
def test_a_late_stray_value_is_found_with_its_row_and_column(stray, small_blocks, refusal, save, frame):
    frame = frame.cast(pl.String)
    frame[110, "Q7"], frame[109, "Q7"] = stray, None
    for options in ({}, {"items": "Q*"}):
        message = refusal(save("A title\n" + frame.write_csv()), group="group", **options)
        assert f"'Q7' holds {stray} in row 113 " in message.replace(f"'{stray}'", stray)


@pytest.mark.parametrize("stray", [-1, 2, 255, 256])
def test_a_stray_value_in_memory_is_no_blank_or_score(stray, monkeypatch, refusal, scores, group):
    monkeypatch.setattr("difkit.data.scoring.encoding._JOB_ROWS", 50)
    scores = scores.astype(np.int8 if abs(stray) < 9 else np.int64)
    scores[110, 6] = stray
    with_null = as_frame(scores, group).drop("group")
    with_null[109, "Q7"] = None
    for data in (scores, with_null):
        assert f"'Q7' holds {stray} in row 111" in refusal(data, group=group).replace(
            f"'{stray}'", str(stray)
        )


@pytest.mark.parametrize(("wrong", "right"), [(1, 2), (2, 1), ("N", "Y"), (-1, 1), (0, 5)])
def test_other_pairs_of_codes_need_the_right_one_named(wrong, right, read, refusal, scores, group):
    coded = pl.DataFrame(np.where(scores, right, wrong))
    assert "--correct" in refusal(coded, group=group) or wrong == -1
    read(coded, group=group, correct=str(right).lower()).holds(scores, group)


def test_correct_allows_no_third_code(refusal, scores, group):
    coded = np.where(scores, "Y", "N")
    assert "the items hold" in refusal(coded, group=group, correct="T")
    coded[50, 3] = "?"
    assert "'Q4' holds '?' in row 51" in refusal(coded, group=group, correct="Y")


def test_one_scale_needs_no_option_even_with_empty_categories(read, ratings, group):
    ratings[ratings[:, 0] == 3, 0] = 2
    ratings[:, 1], ratings[:, 2] = ratings[:, 1].clip(max=4), ratings[:, 2].clip(min=2)
    found = read(ratings, group=group)
    found.holds(ratings - 1, group)
    assert (found.lowest_code, found.top.tolist()) == (1, [4] * 12)


def test_a_gap_in_the_codes_stops_the_run(read, refusal, ratings, group):
    ratings[7, 2] = 9
    assert "'Q3' holds 9 in row 8, but the other scores run from 1 to 5" in refusal(ratings, group=group)
    assert "--max-score is 5" in refusal(ratings, group=group, max_score=5)
    read(ratings, group=group, missing_codes=9).holds(np.where(ratings == 9, -1, ratings - 1), group)


@pytest.mark.parametrize("stray", [0, 6])
def test_a_rare_code_beside_the_scale_stops_the_run(stray, refusal):
    ratings = exam(400, 12, categories=5)[0] + 1
    ratings[7, 2] = stray
    assert f"'Q3' holds {stray} in row 8" in refusal(ratings)


def test_max_score_vouches_for_an_unused_code(read, refusal, ratings, group):
    ratings[ratings == 4] = 5
    assert "--max-score 5" in refusal(ratings, group=group)
    read(ratings, group=group, max_score=5).holds(ratings - 1, group)


@pytest.mark.parametrize("binary", [2, 6, 10])
def test_mixed_formats_must_be_named(binary, read, refusal, scores, ratings, group):
    mixed = np.hstack([scores[:, :binary], ratings[:, binary:] - 1])
    assert "--items" in refusal(mixed, group=group)
    found = read(mixed, group=group, items="Q*")
    found.holds(mixed, group)
    assert found.top.tolist() == [1] * binary + [4] * (12 - binary)


def test_reversed_items_keep_their_blanks(read, ratings, gappy, group):
    ratings = ratings + 0 * gappy
    expected = ratings - 1
    expected[:, [1, 4]] = 4 - expected[:, [1, 4]]
    read(ratings, group=group, reverse="Q2,Q5").holds(expected, group)
    read(ratings, group=group, reverse="Q2,Q5", missing="wrong").holds(np.nan_to_num(expected), group)


KEY = "ABCDABCDABCD"
ITEMS = [f"Q{j + 1}" for j in range(12)]


@pytest.fixture
def answers(gappy, group):
    """Raw answers whose marks are `gappy`."""
    wrong = np.random.default_rng(2).integers(1, 4, gappy.shape)
    letters = np.array(list("AbCd"))[(np.arange(12) + np.where(gappy == 1, 0, wrong)) % 4]
    return pl.DataFrame(np.where(np.isnan(gappy), "", letters), schema=ITEMS).with_columns(group=group)


KEY_FILES = {
    "two columns": "item,key\n" + "".join(f"{q},{a}\n" for q, a in zip(ITEMS, KEY, strict=True)),
    "backwards, no header": "".join(
        f"{a.lower()};{q.lower()}\n" for q, a in zip(ITEMS[::-1], KEY[::-1], strict=True)
    ),
    "more columns": "Item,Points,Correct answer\n"
    + "".join(f"{q},1,{a}\n" for q, a in zip(ITEMS, KEY, strict=True)),
    "numbered": "No,Key\n" + "".join(f"{j},{a}\n" for j, a in enumerate(KEY, 1)),
    "across": ",".join(ITEMS) + "\n" + ",".join(KEY),
    "one string": KEY + "\n",
    "one a line": "key\n" + "\n".join(KEY),
}


@pytest.mark.parametrize("name", KEY_FILES)
def test_key_files(name, read, save, answers, gappy, group):
    found = read(save(answers), group="group", key=save(KEY_FILES[name], "key.csv"))
    found.holds(np.nan_to_num(gappy), group)
    assert found.missing == "wrong"


@pytest.mark.parametrize(
    "key",
    [
        list(KEY),
        dict(zip(ITEMS, KEY, strict=True)),
        pd.Series(list(KEY), ITEMS)[::-1],
        pl.DataFrame({"item": ITEMS, "key": list(KEY)}),
    ],
)
def test_keys_in_python(key, read, answers, gappy, group):
    read(answers, group="group", key=key, missing="match").holds(gappy, group)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("options", [{}, {"key": "KEY"}])
def test_a_key_row(last, options, read, save, answers, gappy, group):
    lines = answers.with_row_index("id").write_csv().splitlines()
    lines.insert(len(lines) if last else 1, f"Key,{','.join(KEY)},")
    read(save("\n".join(lines)), group="group", **options).holds(np.nan_to_num(gappy), group)


def test_a_key_line_in_a_scanners_file(read, save, answers, gappy, group):
    lines = [
        f"{i:04} {row[-1]} {''.join(a or ' ' for a in row[:-1])}\n" for i, row in enumerate(answers.rows())
    ]
    path = save(f"KEY      {KEY}\n" + "".join(lines))
    read(path, group="sex", fixed="id=1-4,sex=6-8,responses=10-").holds(np.nan_to_num(gappy), group)


def test_an_examinee_named_key_is_no_key(read, frame, scores, group):
    names = pl.Series("name", ["Key", *(f"Name {i}" for i in range(119))])
    read(frame.insert_column(0, names), group="group").holds(scores, group)


@pytest.mark.parametrize("entry", ["A|B", "a or b", '"A,B"', "A/B", "A,B", "A\nQ1,B"])
def test_several_accepted_answers(entry, read, save, answers):
    key = save(KEY_FILES["two columns"].replace("Q1,A", f"Q1,{entry}"), "key.csv")
    assert (
        read(answers, group="group", key=key).scores[:, 0].tolist()
        == answers["Q1"].is_in(["A", "b"]).to_list()
    )


@pytest.mark.parametrize("both", ["AB", "A,B"])
def test_a_multiple_choice_is_one_answer(both, read, answers):
    answers = answers.with_columns(pl.col("Q1").replace("C", both))
    found = read(answers, group="group", key=[both, *KEY[1:]])
    assert found.scores[:, 0].tolist() == (answers["Q1"] == both).to_list()


def test_numbered_options(read, gappy, group):
    read(np.where(gappy == 1, 3, gappy + 1), group=group, key=[3] * 12, missing="match").holds(gappy, group)


def test_keys_that_do_not_fit(refusal, answers):
    assert "--key" in refusal(answers, group="group")
    assert "11 answers for 12 items" in refusal(answers, group="group", key=list(KEY[1:]))
    assert "no answer for Q12" in refusal(
        answers, group="group", key=dict(zip(ITEMS[:-1], KEY, strict=False))
    )
    assert "Nobody gave the key's answer to Q1;" in refusal(answers, group="group", key=["AB", *KEY[1:]])
    assert "no row labelled KEY" in refusal(answers, group="group", key="KEY")
    answers[4, "Q2"] = "9"
    assert "--missing-codes 9" in refusal(answers, group="group", key=list(KEY), missing="match")


def test_raw_answers_are_kept_on_request(small_blocks, read, save, answers):
    assert read(answers, group="group", key=list(KEY)).options == ()
    found = read(save(answers), keep_answers=True, group="group", key=list(KEY))
    chosen = found.responses.select(np.array([5, 2]))
    assert chosen.options == (("A", "B", "C", "D"),) * 2
    assert chosen.keyed == ((False, True, False, False), (False, False, True, False))
    codes = np.concatenate([chunk.answers for chunk in chosen.chunks()])
    assert np.array([*"ABCD", ""])[codes[:, 0]].tolist() == answers["Q6"].str.to_uppercase().to_list()


def test_open_answers_past_a_hundred_count_as_one_option(read):
    numbers = np.random.default_rng(0).integers(400, size=(900, 2))
    numbers[::3] = 7
    found = read(numbers, keep_answers=True, key=[7, 7])
    assert (len(found.options[0]), found.options[0][-1]) == (101, "(other)")
    np.testing.assert_array_equal(np.array(found.keyed[0])[found.answers[:, 0]], numbers[:, 0] == 7)


def test_a_rare_third_code_is_a_score_only_on_a_scale_that_thins_out(read, refusal):
    draw = np.random.default_rng(0).random((2_000, 10))
    symptoms, test = np.digitize(draw, [0.8, 0.985]), np.digitize(draw, [0.4, 0.97])
    assert read(symptoms).top.tolist() == [2] * 10
    assert "--missing-codes 2" in refusal(test)
