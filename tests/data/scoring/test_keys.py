"""Keys and raw answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

KEY = "ABCDABCDABCD"

ITEMS = [f"Q{j + 1}" for j in range(12)]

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


@pytest.fixture
def answers(gappy, group):
    """Raw answers whose marks are `gappy`."""
    wrong = np.random.default_rng(2).integers(1, 4, gappy.shape)
    letters = np.array(list("AbCd"))[(np.arange(12) + np.where(gappy == 1, 0, wrong)) % 4]
    return pl.DataFrame(np.where(np.isnan(gappy), "", letters), schema=ITEMS).with_columns(group=group)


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


def test_keys_that_do_not_fit(offered, refusal, answers):
    assert "--key" in refusal(answers, group="group")
    assert "11 answers for 12 items" in refusal(answers, group="group", key=list(KEY[1:]))
    assert "no answer for Q12" in refusal(
        answers, group="group", key=dict(zip(ITEMS[:-1], KEY, strict=False))
    )
    assert "Nobody gave the key's answer to Q1;" in refusal(answers, group="group", key=["AB", *KEY[1:]])
    assert "no row labelled KEY" in refusal(answers, group="group", key="KEY")
    answers[4, "Q2"] = "9"
    assert {"missing_codes": "9"} in offered(answers, group="group", key=list(KEY), missing="match")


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
