"""The item map, and the options that name scales and field-test items."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import difkit

from support import as_frame, exam

# Never remade: every later release must read it as this one does.
VERSION_1 = Path(__file__).parents[1] / "saved" / "item-map-v1.csv"
RIGHT, GROUP = exam(200, 12)
STEPS = exam(200, 12, categories=4)[0]
ROW = np.arange(400)


def mixed_test():
    """Return the data that the saved map describes, and their scores."""
    wrong = np.array(["B", "C"])[ROW % 2]
    cells = {f"Q{j + 1}": np.where(RIGHT[:, j], "A", wrong).astype("U4") for j in range(3)}
    cells["Essay"] = np.array(["0", "0.5", "1", "1.5"])[STEPS[:, 0]]
    cells |= {f"W{j}": (STEPS[:, j] + 1).astype(str) for j in (1, 2, 3)}
    cells["W2"] = (4 - STEPS[:, 2]).astype(str)
    scores = np.column_stack([RIGHT[:, :3], STEPS[:, :4]])
    changes = [("Q1", "", 0), ("Q2", "D", 1), ("Q2", "99", 0), ("Q2", "96", -1), ("Q3", "", -1)]
    changes += [("Essay", "OT", 0), ("Essay", "", -1), ("W1", "-9", -1), ("W3", "", -1)]
    for row, (item, cell, score) in enumerate(changes):
        cells[item][row], scores[row, list(cells).index(item)] = cell, score
    return pl.DataFrame({"id": ROW, **cells, "group": GROUP}), scores


@pytest.mark.parametrize("shape", ["wide", "long"])
@pytest.mark.parametrize("in_python", [False, True])
def test_a_map_of_version_1_gives_each_item_its_own_scoring(shape, in_python, read):
    data, scores = mixed_test()
    options = {"item_map": pl.read_csv(VERSION_1) if in_python else VERSION_1}
    if shape == "long":
        data, options = data.unpivot(index=["id", "group"]), options | {"long": "id,variable,value"}
    found = read(data, group="group", **options)
    found.holds(scores, GROUP)
    assert "Marked wrong" not in found.notes
    assert found.scales == {"knowledge": ("Q1", "Q2", "Q3", "Essay"), "worry": ("W1", "W2", "W3")}
    assert (found.field_test, found.turned) == (("Q3",), ("W2",))
    assert (found.top.tolist(), found.lowest_codes.tolist()) == ([1, 1, 1, 3, 3, 3, 3], [0] * 4 + [1] * 3)
    assert found.texts == {
        "Q1": "Which gas do plants take in?",
        "W1": "I fret about tests \u2013 often",
        "W2": "=calm?",
    }


def test_keyed_items_keep_their_answers_beside_others(read):
    found = read(mixed_test()[0], keep_answers=True, group="group", item_map=VERSION_1)
    assert found.options[:4] == (("A", "B", "C"), ("A", "B", "C", "D"), ("A", "B", "C"), ())
    assert (found.answers[:, 3:] == -1).all()
    screened = difkit.screen(mixed_test()[0], item_map=VERSION_1)
    assert set(screened.options["item"]) == {"Q1", "Q2", "Q3"}


def test_an_item_bank_takes_a_map(read):
    data, scores = mixed_test()
    long = data.with_columns(theta=ROW / 7).unpivot(index=["id", "group", "theta"])
    options = {"long": "id,variable,value", "match": "theta", "missing": "match"}
    scores[0, 0] = -1
    read(long, group="group", item_map=VERSION_1, **options).holds(scores, GROUP)


def test_a_key_serves_the_items_that_the_map_does_not_score(read):
    data, scores = mixed_test()
    item_map = pl.read_csv(VERSION_1).drop("key")
    read(data, group="group", item_map=item_map, key={"Q1": "A", "Q2": "A|D", "Q3": "A"}).holds(scores, GROUP)


def test_a_recode_for_all_does_not_mark_numbered_options(read):
    data = as_frame(np.where(RIGHT, 2, 1), GROUP).with_columns(Q12=STEPS[:, 0] / 2)
    item_map = pl.DataFrame({"item": data.columns[:12], "key": ["2"] * 11 + [None]})
    found = read(data, group="group", item_map=item_map, recode="0.5=1,1=2,1.5=3")
    found.holds(np.column_stack([RIGHT[:, :11], STEPS[:, 0]]), GROUP)


def test_the_items_column_is_enough_and_chooses_the_items(read, save):
    data = as_frame(RIGHT, GROUP).rename({"Q2": "Q. 2 b"})
    assert read(data, group="group", item_map=save("Item\nq1\nQ. 2 b\nQ7\n")).items == ("Q1", "Q. 2 b", "Q7")
    scales = read(data, group="group", item_map=save("item,scale\nQ1,Maths\nQ3,MATHS.|b\n")).scales
    assert scales == {"Maths": ("Q1", "Q3"), "b": ("Q3",)}
    skipping = save("item,role,owner\nQ1,,me\nQ3,skip,\ngone,skip,\n")
    assert read(data, group="group", item_map=skipping, items="Q1,Q3:Q5").items == ("Q1", "Q4", "Q5")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name,key\nQ1,A\n", "needs a column headed 'item'"),
        ("item,reversed\nQ1,yes\n", "Did you mean 'reverse'?"),
        ("item,subscale\nQ1,a\n", "Did you mean 'scale'?"),
        ("item,key,key\nQ1,A,B\n", "two columns headed 'key'"),
        ("item,role\nQ1,pilot\n", "'Q1' has 'pilot' under role"),
        ("item,reverse\nQ1,maybe\n", "'Q1' has 'maybe' under reverse"),
        ("item,role\nQ1,skip\n", "no item to analyse"),
        ("item,role\nQ1,field test\n", "Every item is a field-test item"),
        ("item,key\n,A\n", "names no item"),
        ("item,key\nQ1,\nq1,\n", "two rows for 'Q1'"),
        ("item,key\nQ13,\n", "'Q13', but there is no such column"),
        ("item,recode\nQ1,0=1,1=0\n", "more cells than there are headings"),
        ("item,recode\nQ1,1=0.5\n", "recode for 'Q1' gives '1' the score '0.5'"),
        ("item,map_version\nQ1,2\n", "map_version is '2', and this difkit reads version 1"),
    ],
)
def test_a_faulty_map_is_refused(text, said, refusal, save):
    assert said in refusal(as_frame(RIGHT, GROUP), group="group", item_map=save(text))


def test_scales_choose_the_items_and_have_their_own_codes(read):
    data = as_frame(np.column_stack([STEPS[:, :4] + 1, STEPS[:, 4:8], RIGHT[:, :4]]), GROUP, age=ROW)
    found = read(
        data, group="group", scale={"a": "Q1:Q4", "b": ["Q5", "Q6:Q8"]}, field_test="Q9", reverse="Q1"
    )
    found.holds(np.column_stack([3 - STEPS[:, 0], STEPS[:, 1:8], RIGHT[:, 0]]), GROUP)
    assert found.top.tolist() == [3] * 8 + [1]
    first = found.responses.select(np.arange(4))
    assert (first.lowest_code, first.scales, first.field_test) == (1, {"a": ("Q1", "Q2", "Q3", "Q4")}, ())


def test_a_field_test_item_joins_those_chosen_by_their_looks(read, refusal):
    data = as_frame(RIGHT, GROUP, pilot=RIGHT[:, 0])
    assert "'pilot' is named unlike" in refusal(data, group="group")
    found = read(data, group="group", field_test="pilot")
    assert (len(found.items), found.field_test) == (13, ("pilot",))


def test_faulty_scales_are_refused(refusal, offered):
    data = as_frame(np.column_stack([STEPS[:, :8], RIGHT[:, :4] + 1]), GROUP)
    assert "a name and its items" in refusal(data, group="group", scale="Q1:Q4")
    # The code for a right answer would be applied to the ratings too.
    assert offered(data, group="group", scale=["a=Q1:Q8", "b=Q9:Q12"]) == []
