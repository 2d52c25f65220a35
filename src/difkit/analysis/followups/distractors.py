"""The table of distractors: how each group answered the items that were marked against a key."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.tabulate import by_item
from difkit.arrays import Array, Ints
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.data.responses import BLANK, Chunk, Responses
from difkit.methods.distractors import RIGHT, distractors
from difkit.methods.status import judged
from difkit.screening.options import OTHER, shown_options
from difkit.tables.counter import Counter
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

OMITTED = "(omitted)"
# Of an item that is answered in one's own words or figures, only the commonest wrong answers are told apart.
_MOST_WRONG = 8
# Up to this many responses, the categories are worked out once for all group columns.
_HELD_CELLS = 50_000_000
COLUMNS = (
    ColumnSpec("option", Kind.TEXT, "Option"),
    ColumnSpec("keyed", Kind.BOOLEAN, "Key"),
    number("share_reference", "Share (reference)"),
    number("share_focal", "Share (focal)"),
    number("log_or", "Log odds ratio"),
    number("log_or_se", "SE"),
    ColumnSpec("p", Kind.P_VALUE, "p"),
    ColumnSpec("flagged", Kind.FLAG, "Flagged"),
)


class Answers(NamedTuple):
    """The keyed items' answers as categories, of which the first is the right answer."""

    # Indices into `Responses.items`.
    items: Ints
    # (keyed item, category); None past an item's last.
    labels: Array
    # The responses with a further column for each keyed item, which holds its category. They are counted like items.
    widened: Responses

    @classmethod
    def of(cls, responses: Responses) -> "Answers | None":
        """Count the answers, or return None if there are no raw answers."""
        items = np.flatnonzero([any(keyed) for keyed in responses.keyed])
        if not len(items) or not responses.matched_on.has_totals:
            return None
        heads = np.zeros((len(items), 1 + max(map(len, responses.options))), np.int64)
        for chunk in responses.chunks():
            assert chunk.answers is not None
            for counts, item in zip(heads, items.tolist(), strict=True):
                counts += np.bincount(chunk.answers[:, item] + np.intp(1), minlength=len(counts))
        labels, categories = np.full((len(items), _MOST_WRONG + 3), None), np.zeros(heads.shape, np.int8)
        for row, item in enumerate(items.tolist()):
            for category, (label, places) in enumerate(_categories(responses, item, heads[row])):
                labels[row, category], categories[row, np.array(places) + 1] = label, category
        top = max(categories.max(), 1)
        widened = replace(
            responses.changed(partial(_beside_scores, items, categories)),
            items=responses.items + tuple(responses.items[item] for item in items),
            top=np.append(responses.top, np.full(len(items), top)),
        )
        if responses.n_examinees * len(widened.items) < _HELD_CELLS and not responses.survey:
            widened = widened.holding(widened.chunks())
        return cls(items, labels[:, : top + 1], replace(widened, options=(), keyed=(), lowest_codes=None))


def _beside_scores(items: Ints, categories: Array, chunk: Chunk) -> Chunk:
    """`categories` is (keyed item, 1 + place in `Responses.options`), so that an omission comes first."""
    assert chunk.answers is not None
    starts = np.arange(1, categories.size, categories.shape[1], dtype=np.int32)
    added = categories.take(chunk.answers.take(items, axis=1) + starts)
    added[chunk.scores.take(items, axis=1) == BLANK] = BLANK
    return replace(chunk, scores=np.hstack([chunk.scores, added]), answers=None)


def _categories(responses: Responses, item: int, heads: Ints) -> list[tuple[str, list[int]]]:
    """Return each category's label and places in `Responses.options`. `heads` counts omissions first."""
    shown = shown_options(responses, item, heads[1:])
    right = [(label, places) for label, keyed, places in shown if keyed]
    wrong = {label: places for label, keyed, places in shown if not keyed}
    others = wrong.pop(OTHER, [])
    for label in sorted(wrong, key=lambda label: -heads[1 + wrong[label][0]])[_MOST_WRONG:]:
        others += wrong.pop(label)
    key = "|".join(label for label, _ in right), [places[0] for _, places in right]
    categories = [key, *wrong.items()]
    if others:
        categories.append((OTHER, others))
    if heads[0]:
        categories.append((OMITTED, [BLANK]))
    return categories


def distractor_table(outcome: Outcome, answers: Answers | None) -> pl.DataFrame | None:
    """Return a row for each comparison, judged item and option, matched on Mantel-Haenszel's anchor."""
    if answers is None:
        return None
    comparisons, anchors = outcome.job.start.comparisons, outcome.purified["mh"].anchors
    responses, n_items = comparisons.responses, len(comparisons.responses.items)
    matching = Matching(
        Counter(replace(comparisons, responses=answers.widened)),
        np.arange(len(comparisons)),
        np.pad(anchors, ((0, 0), (0, len(answers.items)))),
        studied=np.arange(n_items, len(answers.widened.items)),
    )
    outside_anchor = ~anchors[:, answers.items] & responses.matched_on.from_items

    def kernel(table: CountTable) -> Columns:
        return distractors(
            table, outside_anchor[table.comparison, table.item - n_items], outcome.job.settings
        )

    # The further columns are no part of any score.
    found = {name: values[:, n_items:] for name, values in matching.compute(kernel, rest=True).items()}
    if not found:
        return None
    shape = found["p"].shape
    found["option"] = np.broadcast_to(answers.labels, shape)
    found["keyed"] = np.broadcast_to(np.arange(shape[2]) == RIGHT, shape)
    chosen = (found["share_reference"] + found["share_focal"] > 0) | found["keyed"]
    keep = chosen & judged(outcome.columns["status"])[:, answers.items, None]
    return by_item(replace(comparisons, responses=responses.select(answers.items)), COLUMNS, found, keep)
