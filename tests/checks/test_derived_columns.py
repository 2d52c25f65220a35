"""A column that is made from the items stops the run, and a real item does not."""

import numpy as np
import polars as pl
import pytest
from scoring_faults import RATINGS, N, answers, assert_mended, cautions, chance, table

from support import SHARED, needs_shared

DERIVED = {
    "passed": lambda s: s.sum(1) > np.quantile(s.sum(1), 0.2),
    "failed": lambda s: s.sum(1) < s.sum(1).mean(),
    "passed on weighted marks": lambda s: (total := s @ np.linspace(1, 1.5, 20)) > total.mean(),
    "passed on a part": lambda s: s[:, ::2].mean(1) > s.mean(),
    "grade": lambda s: np.digitize(s.sum(1), np.quantile(s.sum(1), [0.3, 0.6, 0.9])),
    "subscore": lambda s: s[:, [2, 9, 11]].sum(1),
    "total": lambda s: s.sum(1),
    "copy": lambda s: s[:, 3],
    "turned copy": lambda s: s.max() - s[:, 3],
}


def derived(data):
    return [c.items for c in cautions(data, items="*", as_is=True) if "made from" in c.text]


@pytest.mark.parametrize("steps", [(0,), RATINGS])
@pytest.mark.parametrize("make", DERIVED.values(), ids=DERIVED)
def test_a_column_made_from_the_items(steps, make):
    scores = answers(20, steps)
    data = table(np.column_stack([scores, make(scores)]))
    assert derived(data) == [("Q21",)]


def test_derived_columns_among_items_named_by_words():
    scores = np.where(chance(0.03, (N, 20)), np.nan, answers(20))
    made = [DERIVED[name](np.nan_to_num(scores)) for name in ("passed", "passed on a part")]
    words = {f"Q{j}": letter * 3 for j, letter in enumerate("abcdefghijklmnopqrst", 1)}
    sound = table(scores).rename(words)
    faulty = sound.insert_column(0, pl.Series("passed", 1 * made[0])).with_columns(reading=1 * made[1])
    assert_mended(faulty, faulty.drop("passed", "reading"), "passed, reading are made from other items")


@needs_shared
@pytest.mark.parametrize(("name", "items"), [("msatb", "^Item.*$"), ("anxiety", "^R.*$")])
def test_columns_made_from_real_items(name, items):
    scores = pl.read_csv(SHARED / "data" / f"{name}.csv").select(items).to_numpy()
    scores = np.resize(scores - scores.min(), (N, scores.shape[1]))[:, :20]
    made = [DERIVED[kind](scores) for kind in ("passed", "grade", "copy")]
    assert derived(table(np.column_stack([scores, *made]) * 1.0)) == [("Q21", "Q22", "Q23")]


def test_steep_or_rare_items_are_not_taken_for_derived_ones():
    ability = np.random.default_rng(3).normal(size=(N, 1))
    assert not derived(table(1.0 * (ability > np.linspace(-2, 2, 30))))
    scores = answers()
    scores[:, :2] = np.arange(N)[:, None] < 2
    assert not derived(table(scores))


@pytest.mark.parametrize("seed", range(4))
def test_items_that_are_asked_only_after_a_gate_question_are_not_derived(seed):
    rng = np.random.default_rng(seed)
    scores = 2 * (rng.normal(size=(N, 1)) - [1, 1, -1, 0, 0, 0.5, 0.5, 1, 1]) + rng.logistic(size=(N, 9)) > 0
    scores[:, 2:] &= scores[:, :2].any(1, keepdims=True)
    assert not derived(table(1.0 * scores))
    assert derived(table(1.0 * np.column_stack([scores, scores.any(1)]))) == [("Q10",)]
