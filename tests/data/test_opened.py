"""An opened table keeps its latest scores, and never gives them for another way of reading."""

import os
import weakref

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.data import load_responses, loading
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.reading import ReadSettings

from support import as_frame, exam

RIGHT, GROUP = exam(200, 12)
ROW = np.arange(400)
SCORES = as_frame(RIGHT, GROUP).with_columns(id=ROW)
ITEMS = SCORES.columns[:12]
USUAL = {"group": "group", "id": "id"}


@pytest.fixture
def scorings(monkeypatch):
    """Put a count of the calls in the place of scoring."""
    calls = []
    monkeypatch.setattr(loading, "_scored", lambda *given: calls.append(given) or len(calls))
    return calls


def test_only_settings_for_reading_score_again(save, scorings):
    opened, usual = difkit.OpenedTable(save(SCORES)), AnalyzeSettings(group="group")
    for name in AnalyzeSettings.model_fields:
        before = load_responses(opened, usual)
        other = not value if isinstance(value := getattr(usual, name), bool) else "other"
        is_new = load_responses(opened, usual.model_copy(update={name: other})) != before
        assert is_new == (name in (*ReadSettings.model_fields, "screen", "match_irt")), name
    assert load_responses(opened, usual) != load_responses(opened, usual, keep_answers=True)
    assert load_responses(opened, usual) != load_responses(opened, ReadSettings(group="group"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_left_for_its_reader(save, scorings, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    opened = difkit.OpenedTable(save(SCORES))
    for key in ("-", "-", tmp_path / "pipe", tmp_path / "pipe"):
        load_responses(opened, ReadSettings(key=key))
    assert len(scorings) == 4


def test_kept_scores_give_what_the_file_gives(save, small_blocks):
    path = save(
        SCORES.with_columns(Q1=pl.when(pl.Series(ROW % 50 > 0)).then("Q1"), w=1 + ROW % 3, half=ROW % 2)
    )
    opened = difkit.OpenedTable(path)
    for reading in ({}, {"missing": "wrong"}, {"weights": "w"}, {"by": "half"}, {"match_irt": True}):
        for alpha in (0.05, 0.3):
            options = USUAL | reading | {"items": "Q*", "alpha": alpha}
            again, fresh = (difkit.analyze(data, **options) for data in (opened, path))
            assert again.items.equals(fresh.items)
            assert again.summary() == fresh.summary()


@pytest.mark.parametrize(
    ("option", "first", "second"),
    [
        ("key", {"item": ITEMS, "key": ["1"] * 12}, {"item": ITEMS, "key": ["0"] + ["1"] * 11}),
        (
            "item_map",
            {"item": ITEMS, "scale": list("aaaaaabbbbbb")},
            {"item": ITEMS, "scale": list("abababababab")},
        ),
        ("join", {"id": ROW, "site": ROW % 2}, {"id": ROW, "site": ROW // 200}),
    ],
)
def test_a_side_file_is_followed_even_at_the_same_size_and_time(save, tmp_path, option, first, second):
    path, side = save(SCORES), tmp_path / "side.csv"
    options = (
        USUAL
        | {option: side, "as_is": True}
        | ({"group": "site", "exclude": "group"} if option == "join" else {})
    )
    opened, results = difkit.OpenedTable(path), []
    for content in (first, second):
        pl.DataFrame(content).write_csv(side)
        os.utime(side, (0, 0))
        results.append(difkit.analyze(opened, **options).items)
    assert not results[1].equals(results[0])
    assert results[1].equals(difkit.analyze(path, **options).items)
    side.unlink()
    with pytest.raises(difkit.InputError, match=r"side\.csv"):
        difkit.analyze(opened, **options)


def test_an_array_that_is_changed_in_place_is_followed(save):
    opened, group = difkit.OpenedTable(save(SCORES.select(ITEMS))), ROW % 2
    difkit.analyze(opened, group=group)
    group[:] = ROW // 200
    assert difkit.analyze(opened, group=group).items.equals(difkit.analyze(opened.paths, group=group).items)


def test_only_the_latest_scores_are_held(save):
    opened = difkit.OpenedTable(save(SCORES))
    first = weakref.ref(load_responses(opened, ReadSettings(**USUAL)))
    assert first() is not None
    load_responses(opened, ReadSettings(**USUAL, exclude="Q1"))
    assert first() is None
