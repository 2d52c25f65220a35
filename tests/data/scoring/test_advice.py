"""The first remedy for odd codes gives the scores that were meant, and none that the data speak against is offered."""

import numpy as np
import polars as pl
import pytest

from support import exam

RIGHT, GROUP = exam(400, 12, seed=3)
STEPS = exam(400, 12, seed=3, categories=3)[0]
RATINGS = exam(400, 12, seed=3, categories=4)[0]
DRAW, OTHER = np.random.default_rng(2).random((2, *RIGHT.shape))
WORDS = ["never", "rarely", "often", "always"]


def pick(*options):
    return np.array(options)[(DRAW * len(options)).astype(int)]


def texts(cells):
    return pl.DataFrame(np.asarray(cells).astype(str), [f"Q{j + 1}" for j in range(12)]).with_columns(
        group=GROUP
    )


def some(code, cells, share=0.05):
    return np.where(share > OTHER, code, cells)


# The codes, the scores that were meant, and the keywords that would mislead.
KINDS = {
    "two digits": (np.choose(STEPS, [pick(70, 79, 99), pick(10, 11), 20]), STEPS, "missing_codes max_score"),
    "two digits, right or wrong": (
        np.where(RIGHT, pick(10, 11), pick(70, 79)),
        RIGHT,
        "missing_codes max_score correct",
    ),
    "two digits and blanks": (some(99, np.where(RIGHT, 10, pick(70, 79))), some(-1, RIGHT), "max_score"),
    "two digits from 0": (np.choose(STEPS, [0, pick(11, 12), 21]), STEPS, "missing_codes max_score"),
    "one right code": (np.where(RIGHT, 10, pick(*range(1, 8))), RIGHT, "missing_codes max_score"),
    "half points": (STEPS / 2, STEPS, "missing_codes"),
    "fives": (STEPS * 5, STEPS, "missing_codes max_score"),
    "around zero": (RATINGS - 2, RATINGS, "missing_codes"),
    "minus one to one": (STEPS - 1, STEPS, ""),
    "minus one for a blank": (some(-1, RIGHT), some(-1, RIGHT), "recode"),
    "nine for a blank": (some(9, RATINGS + 1), some(-1, RATINGS), "max_score recode"),
    "many not given": (some(8, RIGHT, 0.5), some(-1, RIGHT, 0.5), "max_score correct recode"),
    "many refusals": (some(pick(7, 9), RATINGS, 0.2), some(-1, RATINGS, 0.2), "max_score correct recode"),
    "a word for wrong": (np.where((STEPS == 0) & (DRAW < 0.3), "OT", STEPS), STEPS, ""),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["wide", "named", "long"])
def test_the_first_remedy_gives_the_scores_that_were_meant(kind, shape, read, offered):
    codes, meant, misleading = KINDS[kind]
    data, options = texts(codes), {"group": "group"} | ({"items": "Q*"} if shape == "named" else {})
    if shape == "long":
        data, options = (
            data.with_row_index("id").unpivot(index=["id", "group"]),
            options | {"long": "id,variable,value"},
        )
    remedies = offered(data, **options)
    kept = (meant >= 0).any(axis=1)
    read(data, **options | remedies[0]).holds(meant[kept], GROUP[kept])
    assert not {keyword for remedy in remedies for keyword in remedy} & set(misleading.split())


def test_a_rare_top_score_is_not_offered_as_a_blank(offered):
    best = RIGHT.sum(axis=1, keepdims=True) >= 11
    assert offered(texts(RIGHT + (RIGHT & best & (DRAW < 0.25))), group="group") == [{"max_score": 2}]
    assert offered(texts(some(2, RIGHT, 0.02)), group="group") == [{"missing_codes": "2"}]


def test_a_second_right_code_is_not_offered_as_a_blank(offered):
    data = texts(np.where(RIGHT, pick(10, 11), 70))
    for options in ({"recode": "10=1,70=0"}, {"correct": 10}):
        (remedy,) = offered(data, group="group", **options)
        assert "11=1" in remedy["recode"]


def test_codes_that_need_a_key_for_each_item_get_no_remedy(offered, refusal):
    key = np.arange(12) % 4
    options = np.where(RIGHT, key, (key + pick(1, 2, 3)) % 4)
    mixed = np.column_stack([options[:, :6] + 1, np.where(RIGHT, 10, pick(70, 79))[:, 6:]])
    assert "--item-map" in refusal(texts(mixed), group="group")
    for cells in (
        mixed,
        np.array(list("ABCD"))[options],
        np.array(["Paris", "Rome", "Oslo", "Bern"])[options],
    ):
        assert offered(texts(cells), group="group") == []


def test_words_are_put_in_order_both_ways(offered):
    data = texts(some("Don't know", np.array(WORDS)[RATINGS]))
    remedies = offered(data, group="group")
    assert [remedy["levels"] for remedy in remedies] == [WORDS, WORDS[::-1]]
    assert {remedy["missing_codes"] for remedy in remedies} == {"don't know"}


def test_unsure_is_offered_as_a_middle_level_and_as_a_blank(offered, read):
    data = texts(np.array(["No", "Unsure", "Yes"])[STEPS])
    remedies = offered(data, group="group")
    assert remedies[0] == {"levels": ["no", "unsure", "yes"]}
    assert remedies[2] == {"correct": "yes", "missing_codes": "unsure"}
    read(data, group="group", **remedies[2]).holds(np.choose(STEPS, [0, -1, 1]), GROUP)


@pytest.mark.parametrize("wording", ["How often did you feel like this? Statement {}", "Part {}"])
def test_a_row_of_wording_is_not_offered_as_blanks(wording, offered):
    cells = RIGHT.astype("U60")
    cells[20] = [wording.format(j) for j in range(12)]
    assert offered(texts(cells), group="group", items="Q*") == []


def test_two_codes_are_two_choices_that_say_what_each_means(read):
    with pytest.raises(ValueError, match="The data fit either") as refused:
        read(texts(RIGHT + 1), group="group")
    shares = {"2": RIGHT.mean(), "1": 1 - RIGHT.mean()}
    assert [remedy.settings["correct"] for remedy in refused.value.remedies] == list(shares)
    assert all(f"{shares[r.settings['correct']]:.0%}" in r.label for r in refused.value.remedies)


def test_a_total_is_not_offered_as_an_item(offered):
    total = RIGHT.sum(axis=1)
    assert offered(texts(RIGHT).with_columns(Q_total=total), group="group", items="Q*") == [
        {"exclude": "Q_total"}
    ]
    assert offered(np.column_stack([RIGHT, total]), group=GROUP) == [{"exclude": "Q13"}]
    assert "items" in offered(np.column_stack([RIGHT, RATINGS[:, 0]]), group=GROUP)[1]
