"""Recoding, one right code among many, weights, value labels, and raw answers as people write them."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

from difkit.data.scoring.labelled import label_scores

from support import as_frame, exam

RIGHT, GROUP = exam(200, 12)
STEPS = exam(200, 12, categories=3)[0]
DRAW = np.random.default_rng(2).random(RIGHT.shape)
NAMES = [f"Q{j + 1}" for j in range(12)]


def texts(cells):
    return pl.DataFrame(np.asarray(cells).astype(str), NAMES).with_columns(group=GROUP)


def pick(*options):
    return np.array(options)[(DRAW * len(options)).astype(int)]


def test_recode_scores_codes_in_any_container(read, save, small_blocks):
    codes = np.choose(STEPS, [pick(70, 79, 99, 96), pick(10, 11), 20])
    scores, recode = np.where(codes == 96, -1, STEPS), "10=1,11=1,20=2,70=0,79=0,99=0,96=blank"
    frame = as_frame(codes, GROUP)
    for data in (frame, save(frame)):
        read(data, group="group", recode=recode).holds(scores, GROUP)
    mapping = {10: 1, 11: 1, 20: 2, 70: 0, 79: 0, 99: 0, 96: None}
    read(codes.astype(float), group=GROUP, recode=mapping).holds(scores, GROUP)


def test_a_code_that_is_neither_listed_nor_a_score_stops_the_run(read, refusal):
    data = texts(np.where(DRAW < 0.05, "OT", STEPS))
    read(data, group="group", recode="ot=0").holds(np.where(DRAW < 0.05, 0, STEPS), GROUP)
    assert "holds 'OT'" in refusal(data, group="group", recode="X=0")
    assert "holds 79" in refusal(
        as_frame(np.where(RIGHT, 10, pick(70, 79)), GROUP), group="group", recode="10=1,70=0"
    )


@pytest.mark.parametrize(
    ("recode", "said"),
    [
        ("10", "Write each code"),
        ("1=0,2", "Write each code"),
        ("1=x", "the score 'x'"),
        ("1=0,1.0=1", "two scores"),
    ],
)
def test_a_faulty_recode_is_refused(recode, said, refusal):
    assert said in refusal(as_frame(RIGHT, GROUP), group="group", recode=recode)


def test_one_code_is_right_among_many(read, refusal):
    for right, wrong in (("10", pick(*"1234567")), ("C", pick(*"ABD")), ("10", pick("70", "71", "79"))):
        found = read(texts(np.where(RIGHT, right, wrong)), group="group", correct=right)
        found.holds(RIGHT, GROUP)
        assert "Scored as wrong" in found.notes
    # A code that stands apart from the options may be a blank, or a second right answer.
    for apart in (99, 11):
        codes = np.where(DRAW > 0.95, apart, np.where(RIGHT, 10, pick(1, 2, 3)))
        assert f"holds '{apart}'" in refusal(as_frame(codes, GROUP), group="group", correct=10)


@pytest.mark.parametrize("weights", [[1, 2, 0.5, 2.5], [1, 1, 2, 3], [5, 5, 5, 5], [0.25] * 4])
@pytest.mark.parametrize("options", [{}, {"items": "Q*"}, {"long": "id,variable,value"}])
def test_items_marked_0_or_their_weight_are_right_or_wrong(weights, options, read):
    data = texts(np.where(DRAW < 0.03, "-", (RIGHT * np.tile(weights, 3)).astype(str))).with_row_index("id")
    found = read(data.unpivot(index=["id", "group"]) if "long" in options else data, group="group", **options)
    found.holds(np.where(DRAW < 0.03, -1, RIGHT), GROUP)
    assert found.top.tolist() == [1] * 12
    assert "right or wrong" in found.notes


def test_an_unused_step_does_not_make_a_weight(read):
    floor = np.where(DRAW < 0.8, 0, STEPS)
    floor[:, 0] = np.where(np.arange(400) < 6, 2, 0)
    read(floor, group=GROUP).holds(floor, GROUP)
    read(2 * RIGHT, group=GROUP, max_score=2).holds(2 * RIGHT, GROUP)


def test_a_dash_is_wrong_beside_a_plus(read):
    read(texts(np.where(RIGHT, "+", "-")), group="group", correct="+").holds(RIGHT, GROUP)


@pytest.mark.parametrize(
    ("labels", "scores"),
    [
        (
            {10: "Correct", 70: "INCORRECT RESPONSE", 96: "Not reached", 99: "Omitted or invalid"},
            [1, 0, -1, 0],
        ),
        ({0: "No credit", 11: "Partial credit", 12: "Partial credit", 21: "Full credit"}, [0, 1, 1, 2]),
        ({10: "Partially correct", 20: "Partially correct", 30: "Correct", 79: "Incorrect"}, [1, 2, 3, 0]),
        ({1: "Right", 2: "Wrong", 7: "Not applicable"}, [1, 0, -1]),
        ({1: "Left", 2: "Centre", 3: "Right"}, []),
        ({1: "Wrong", 2: "Not sure", 3: "Right"}, []),
        ({1: "Always wrong", 2: "Sometimes wrong", 3: "Not wrong at all"}, []),
        ({1: "Not at all correct", 2: "Partly correct", 3: "Mostly correct", 4: "Completely correct"}, []),
        ({1: "Definitely wrong", 2: "Probably wrong", 3: "Probably correct", 4: "Definitely correct"}, []),
        ({1: "White", 2: "Black", 3: "Other*"}, []),
    ],
)
def test_labels_score_only_where_they_mark_right_and_wrong(labels, scores):
    assert list(label_scores({str(code): label for code, label in labels.items()}).values()) == scores


def test_an_spss_file_scores_and_words_its_own_items(read, refusal, tmp_path):
    codes = np.column_stack(
        [np.choose(STEPS, [pick(70, 79), pick(10, 11), 20])[:, :4], np.where(RIGHT, 2, pick(1, 3))[:, 4:]]
    )
    scores = np.column_stack([STEPS[:, :4], RIGHT[:, 4:]])
    codes[0], scores[0], codes[1, 6:], scores[1, 6:] = 99, 0, 96, -1
    absent = {96: "Not reached", 99: "Omitted"}
    written = {
        10: "Partially correct",
        11: "Partially correct",
        20: "Correct",
        70: "Incorrect",
        79: "Incorrect",
    }
    labels = {
        name: (written if j < 4 else {1: "A", 2: "B*", 3: "C"}) | absent for j, name in enumerate(NAMES)
    }

    def saved(codes):
        pyreadstat.write_sav(
            as_frame(codes, GROUP),
            tmp_path / "exam.sav",
            column_labels={"Q1": "Add the fractions"},
            variable_value_labels=labels,
            missing_ranges={name: [96, 99] for name in NAMES},
        )
        return tmp_path / "exam.sav"

    found = read(saved(codes), group="group")
    found.holds(scores, GROUP)
    assert (found.top.tolist(), found.texts) == ([2] * 4 + [1] * 8, {"Q1": "Add the fractions"})
    assert "value labels" in found.notes
    for options in ({"recode": "99=blank"}, {"missing_codes": 99}):
        read(saved(codes), group="group", **options).holds(scores[1:], GROUP[1:])
    codes[5, 5] = 4
    assert "its value labels score only" in refusal(saved(codes), group="group")


def test_a_key_may_be_spelled_out(read, refusal):
    key = "ACBD" * 3
    data = texts(np.where(RIGHT, list(key), "E"))
    for spelled in (key, key.lower(), ",".join(key), "A|F " + " ".join(key[1:])):
        read(data, group="group", key=spelled).holds(RIGHT, GROUP)
    assert "11 answers for 12 items" in refusal(data, group="group", key=key[1:])
    assert "no file 'answers'" in refusal(data, group="group", key="answers")


@pytest.mark.parametrize("key", ["BC", "CB", "B,C"])
@pytest.mark.parametrize("spellings", [("BC", "CB"), ("BC", "B,C", "c b", "C;B")])
def test_several_options_are_one_answer_however_they_are_written(key, spellings, read):
    data = texts(np.where(RIGHT, pick(*spellings), pick("B", "C", "ABC")))
    read(data, group="group", key=[key] * 12).holds(RIGHT, GROUP)


def test_an_item_that_asks_for_an_order_keeps_it(read):
    data = texts(np.where(RIGHT, pick("BC", "CB"), "A")).with_columns(
        Q1=np.where(RIGHT, "ABC", pick("CAB", "BAC", "C,B,A"))[:, 0]
    )
    read(data, group="group", key=["ABC"] + ["BC"] * 11).holds(RIGHT, GROUP)


def test_stray_text_among_raw_answers_is_named(read, refusal):
    answers, key = np.where(RIGHT, "A", pick(*"BCD")), "A" * 12
    assert "holds 'absent'" in refusal(
        texts(np.where(DRAW < 0.01, "absent", answers)), group="group", key=key
    )
    found = read(
        texts(np.where(DRAW < 0.01, "*", np.where(DRAW > 0.99, "X", answers))), group="group", key=key
    )
    assert "not among the options: '*', 'X'" in found.notes
    assert "not among" not in read(texts(answers), group="group", key=key).notes
    # Where answers are written freely, any word is one.
    free = np.where(RIGHT, "cab", pick("abc", "no idea", "taxi"))
    read(texts(free), group="group", key=["cab"] * 12).holds(RIGHT, GROUP)


def test_a_common_answer_in_words_is_no_scanner_string(read):
    levels = ["Not at all", "Several days", "Nearly every day"]
    scores = np.column_stack([STEPS[:, :8], np.arange(400) == 7])
    data = pl.DataFrame(np.array(levels)[scores]).with_columns(group=GROUP)
    read(data, group="group", levels=levels).holds(scores, GROUP)


def test_items_may_be_named_by_their_wording(read):
    names = [f"I feel {word} on most days" for word in "abcdefghij"] + [
        "My sleep is poor",
        "I worry about my score",
    ]
    for options in ({}, {"items": "*"}):
        read(pl.DataFrame(RIGHT, names).with_columns(group=GROUP), group="group", **options).holds(
            RIGHT, GROUP
        )


@pytest.mark.parametrize("seed", range(5))
def test_sliders_need_no_option(seed, read, refusal):
    rng = np.random.default_rng(seed)
    slid = (
        (rng.uniform(35, 65, 10) + 15 * rng.normal(size=(60, 1)) + 14 * rng.normal(size=(60, 10)))
        .round()
        .clip(0, 99)
    )
    group = np.arange(60) % 2
    np.testing.assert_array_equal(read(slid, group=group).scores, slid - slid.min())
    assert "holds 99" in refusal(np.where(rng.random(slid.shape) < 0.02, 99, slid // 3), group=group)
