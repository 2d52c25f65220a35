"""The items' scales."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

from support import as_frame, exam

ITEMS = [f"Q{j + 1}" for j in range(12)]


@pytest.fixture
def ratings():
    return exam(60, 12, categories=5)[0] + 1


@pytest.mark.parametrize(("wrong", "right"), [(1, 2), (2, 1), ("N", "Y"), (-1, 1)])
def test_other_pairs_of_codes_need_the_right_one_named(wrong, right, read, offered, scores, group):
    coded = pl.DataFrame(np.where(scores, right, wrong))
    assert {"correct": str(right).lower()} in offered(coded, group=group)
    read(coded, group=group, correct=str(right).lower()).holds(scores, group)


def test_one_scale_needs_no_option_even_with_empty_categories(read, ratings, group):
    ratings[ratings[:, 0] == 3, 0] = 2
    ratings[:, 1], ratings[:, 2] = ratings[:, 1].clip(max=4), ratings[:, 2].clip(min=2)
    found = read(ratings, group=group)
    found.holds(ratings - 1, group)
    assert (found.lowest_code, found.top.tolist()) == (1, [4] * 12)


def test_a_gap_in_the_codes_stops_the_run(read, refusal, ratings, group):
    ratings[7, 2] = 9
    assert "'Q3' holds 9 in row 8, but the other scores run from 1 to 5" in refusal(ratings, group=group)
    assert "--max-score allows no more than 5" in refusal(ratings, group=group, max_score=5)
    read(ratings, group=group, missing_codes=9).holds(np.where(ratings == 9, -1, ratings - 1), group)


@pytest.mark.parametrize("stray", [0, 6])
def test_a_rare_code_beside_the_scale_stops_the_run(stray, refusal):
    ratings = exam(400, 12, categories=5)[0] + 1
    ratings[7, 2] = stray
    assert f"'Q3' holds {stray} in row 8" in refusal(ratings)


def test_max_score_vouches_for_an_unused_code(read, offered, ratings, group):
    ratings[ratings == 4] = 5
    assert {"max_score": 5} in offered(ratings, group=group)
    read(ratings, group=group, max_score=5).holds(ratings - 1, group)


@pytest.mark.parametrize("binary", [2, 6, 10])
def test_mixed_formats_must_be_named(binary, read, offered, scores, ratings, group):
    mixed = np.hstack([scores[:, :binary], ratings[:, binary:] - 1])
    assert {"items": ",".join(ITEMS)} in offered(mixed, group=group)
    found = read(mixed, group=group, items="Q*")
    found.holds(mixed, group)
    assert found.top.tolist() == [1] * binary + [4] * (12 - binary)


def test_reversed_items_keep_their_blanks(read, ratings, gappy, group):
    ratings = ratings + 0 * gappy
    expected = ratings - 1
    expected[:, [1, 4]] = 4 - expected[:, [1, 4]]
    read(ratings, group=group, reverse="Q2,Q5").holds(expected, group)
    read(ratings, group=group, reverse="Q2,Q5", missing="wrong").holds(np.nan_to_num(expected), group)


def test_a_rare_third_code_is_a_score_only_on_a_scale_that_thins_out(read, offered):
    draw = np.random.default_rng(0).random((2_000, 10))
    symptoms, test = np.digitize(draw, [0.8, 0.985]), np.digitize(draw, [0.4, 0.97])
    assert read(symptoms).top.tolist() == [2] * 10
    assert {"missing_codes": "2"} in offered(test)


def test_a_code_labelled_as_no_answer_is_not_an_end_of_the_scale(read, offered, tmp_path):
    scores, group = exam(200, 8, categories=4)
    labels = {"Q2": {0: "Never", 3: "Don't know"}}
    pyreadstat.write_sav(as_frame(scores, group), path := tmp_path / "s.sav", variable_value_labels=labels)
    assert offered(path, group="group") == [{"missing_codes": "3"}, {"max_score": 3}]
    assert read(path, group="group", missing_codes=3).top.max() == 2
    read(path, group="group", max_score=3).holds(scores, group)
