"""Blanks and booklets."""

import numpy as np

from difkit.data.scoring.blanks import column_counts

from support import as_frame

FORM = np.tile(["A", "B"], 60)


def test_column_counts_do_not_overflow():
    mask = np.random.default_rng(0).random((1_000, 7)) < np.linspace(0, 1, 7)
    np.testing.assert_array_equal(column_counts(mask), mask.sum(axis=0))


def test_rules_for_blanks(small_blocks, read, save, gappy, group):
    path, complete = save(as_frame(gappy, group)), ~np.isnan(gappy).any(axis=1)
    read(path, group="group", missing="wrong").holds(np.nan_to_num(gappy), group)
    dropped = read(path, group="group", missing="drop")
    dropped.holds(gappy[complete], group[complete])
    assert dropped.left_out == {"a blank response": (~complete).sum()}
    assert sum(dropped.groupings[0].sizes) == complete.sum()


def test_the_rules_concern_only_what_the_form_gave(read, booklets, gappy, group):
    given = np.ones(gappy.shape, bool)
    given[FORM == "A", :3] = given[FORM == "B", 9:] = False
    wrong = read(booklets, group=group, form=FORM, missing="wrong")
    wrong.holds(np.where(given, np.nan_to_num(gappy), np.nan), group)
    assert np.array(wrong.forms)[wrong.form].tolist() == FORM.tolist()
    complete = ~(np.isnan(gappy) & given).any(axis=1)
    read(booklets, group=group, form=FORM, missing="drop").holds(booklets[complete], group[complete])


def test_undeclared_booklets_are_refused(read, offered, refusal, booklets, group):
    assert "both Q1 and Q10" in (message := refusal(booklets, group=group))
    assert "--form" in message
    assert offered(as_frame(booklets, group, booklet=FORM), group="group")[0] == {"form": "booklet"}
    read(booklets, group=group, match=np.arange(120)).holds(booklets, group)
    assert "never given" in refusal(booklets, group=group, match=np.arange(120), missing="wrong")


def test_many_blanks_are_not_counted_wrong_unasked(offered, scores, group):
    answers = np.where(np.random.default_rng(0).random(scores.shape) < 0.4, np.nan, scores)
    assert offered(answers, group=group, key=[1] * 12) == [{"missing": "match"}, {"missing": "wrong"}]


def test_ticks_and_blanks_ask_what_a_blank_means(read, offered, scores, group):
    scores[:, 0] = 1
    ticks = as_frame(np.where(scores == 1, 1, np.nan), group)
    assert {"missing": "wrong"} in offered(ticks, group="group")
    read(ticks, group="group", missing="wrong").holds(scores, group)
