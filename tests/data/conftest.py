"""One simulated exam, and ways to read it and to say what was read."""

import numpy as np
import pytest

from difkit import InputError
from difkit.cautions import stop_at
from difkit.data import load_responses, split_columns
from difkit.settings.reading import ReadSettings

from support import as_frame, exam


class Read:
    """Responses with their chunks joined."""

    def __init__(self, data, keep_answers=False, as_is=False, **options):
        options, columns = split_columns(options)
        self.responses = load_responses(data, ReadSettings.parse(options), columns, keep_answers=keep_answers)
        stop_at(self.responses.cautions, as_is=as_is)
        self.chunks = list(self.responses.chunks())
        self.notes = " ".join(self.responses.notes)
        self.left_out = dict(self.responses.left_out)

    def __getattr__(self, name):
        if not hasattr(self.chunks[0], name):
            return getattr(self.responses, name)
        return np.concatenate([getattr(chunk, name) for chunk in self.chunks])

    def labels(self, grouping=0):
        return np.array([*self.groupings[grouping].labels, ""])[self.groups[:, grouping]].tolist()

    def holds(self, scores, group):
        np.testing.assert_array_equal(self.scores, np.nan_to_num(scores, nan=-1))
        assert self.labels() == list(group)
        assert self.n_examinees == len(scores)
        assert self.has_blanks == (self.scores < 0).any()
        assert all(chunk.scores.dtype == np.int8 and chunk.scores.flags.c_contiguous for chunk in self.chunks)


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture(scope="session")
def refusal():
    def message(data, **options):
        with pytest.raises(InputError) as refused:
            Read(data, **options)
        return refused.value.cause

    return message


@pytest.fixture(scope="session")
def offered():
    def settings(data, **options):
        with pytest.raises(InputError) as refused:
            Read(data, **options)
        return [remedy.settings for remedy in refused.value.remedies]

    return settings


@pytest.fixture
def booklets(gappy):
    """`gappy` in two forms, taken in turn, which each lack three items."""
    scores = gappy.copy()
    scores[::2, :3] = scores[1::2, 9:] = np.nan
    return scores


@pytest.fixture
def scores():
    return exam(60, 12)[0]


@pytest.fixture
def group():
    return exam(60, 12)[1]


@pytest.fixture
def frame(scores, group):
    return as_frame(scores, group)


@pytest.fixture
def gappy(scores):
    """The scores with one in twenty blank."""
    return np.where(np.random.default_rng(1).random(scores.shape) < 0.05, np.nan, scores)


@pytest.fixture
def save(tmp_path):
    def write(content, name="exam.csv"):
        content = content.write_csv() if hasattr(content, "write_csv") else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file stream as a huge one does: in many batches, most of them spooled to disk."""
    monkeypatch.setattr("difkit.data.formats.text.HEAD_BYTES", 1_000)
    monkeypatch.setattr("difkit.data.formats.text.BLOCK_BYTES", 500)
    monkeypatch.setattr("difkit.data.formats.typed.BATCH_CELLS", 500)
    monkeypatch.setattr("difkit.data.spool.MEMORY_BYTES", 700)


@pytest.fixture
def small_tiles(monkeypatch):
    """Make a small array or frame be coded as a huge one is: as long columns, in several jobs and tiles."""
    for name, size in {
        "_JOB_ROWS": 50,
        "_TILE_CELLS": 120,
        "_STACKED_NUMBERS": 120,
        "_SHORT_ROWS": 16,
    }.items():
        monkeypatch.setattr(f"difkit.data.scoring.encoding.{name}", size)
