"""Pools of small forms that are about as long and as hard, which a regression takes as one form.

An intercept and a slope for each of many small forms inflate every other coefficient and its test, however large the
whole sample (Neyman and Scott, 1948): by a tenth with 20 examinees a form, and by two fifths with 10.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.data.responses import Responses
from difkit.tables.sums import count_categories, run_lengths, run_starts, runs

# A form is small if fewer answered the item on it than this, and than so many times the number of forms.
FEWEST_ALONE, FEWEST_FOR_EACH_FORM = 100, 4
# On forms of one item, the span of a pool's mean shares of the top score. It shrinks as a score's standard error
# does, and is about a third of that.
EASE_SPAN = 0.15


@dataclass(frozen=True)
class Pools:
    """The pools of a table's forms."""

    # (form,) Numbered from 0. A form that is large enough is a pool by itself.
    of_form: Ints
    # (row, group, pool) As the table's is by form.
    item_variance: Floats | None

    def rows(self, which: Ints) -> Self:
        return self if self.item_variance is None else replace(self, item_variance=self.item_variance[which])


@dataclass(frozen=True)
class Merger:
    """Makes one of the places that agree in some keys, and sorts them by those keys."""

    # The old places in order, and where each new one starts among them.
    order: Ints
    starts: Ints

    @classmethod
    def of(cls, *keys: Array) -> Self:
        order = np.lexsort(keys[::-1])
        return cls(order, np.unique(np.concatenate([run_starts(key[order]) for key in keys])))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def first(self) -> Ints:
        """(new place,) One of its old places."""
        return self.order[self.starts]

    @property
    def new(self) -> Ints:
        """(old place,) Its new place."""
        new = np.empty_like(self.order)
        new[self.order] = np.arange(len(self)).repeat(run_lengths(self.starts, len(new)))
        return new

    def add(self, values: Floats, axis: int = -1) -> Floats:
        return np.add.reduceat(values.take(self.order, axis), self.starts, axis)


def pool_codes(heads: Floats, anchor: Bools, top: Ints) -> Ints:
    """Return (form, item): a code that the forms of one pool share, or -1 where a form lacks the item.

    `heads` (form, category, item) are the examinees of all groups, unweighted.
    """
    answers = heads.sum(1)
    offered, forms = answers > 0, np.arange(len(heads))[:, None]
    small = offered & (answers < min(FEWEST_ALONE, FEWEST_FOR_EACH_FORM * offered.any(1).sum()))
    if small.sum(0).max() < 2:
        return np.where(offered, forms, -1)
    points = offered * (anchor * top)
    shares = np.arange(heads.shape[1]) @ heads / np.maximum(top, 1)
    ease = points @ _item_ease(answers, shares) / np.maximum(points.sum(1), 1)
    # Lengths within a factor of two count as alike.
    length = np.log2(np.maximum((points > 0).sum(1), 1)).round()
    kind = Merger.of(length, (ease * 2 ** (length / 2) / EASE_SPAN).round()).new
    return np.where(small, len(forms) + kind[:, None], np.where(offered, forms, -1))


def pools_for_all_items(responses: Responses, anchor: Bools) -> Ints:
    """Return each form's pool, for a model whose terms the items share. A form must be small for all its items."""
    if len(responses.forms) < 2:
        return np.zeros(1, int)
    categories = range(int(responses.top.max()) + 1)
    heads = np.zeros((len(responses.forms), len(categories), len(responses.items)))
    for chunk in filter(len, responses.chunks()):
        assert chunk.form is not None
        order, starts = runs(chunk.form)
        heads[chunk.form[order[starts]]] += count_categories(chunk.scores, order, starts, categories)
    codes = pool_codes(heads, anchor, responses.top)
    return Merger.of(np.where(codes < 0, codes.max(), codes).min(1)).new


def _item_ease(answers: Floats, shares: Floats) -> Floats:
    """Fit each share of the top score as its item's ease plus its form's level. Both are sums, (form, item).

    An item's plain mean would not do where abler examinees are given harder forms.
    """
    if answers.shape[1] > len(answers):
        # Solving for the fewer is quicker.
        levels = _item_ease(answers.T, shares.T)
        ease = (shares.sum(0) - levels @ answers) / np.maximum(answers.sum(0), 1)
    else:
        within = answers / np.maximum(answers.sum(1, keepdims=True), 1)
        # Only differences are determined, so the matrix needs a ridge.
        information = np.diag(answers.sum(0) + 1e-3) - within.T @ answers
        ease = np.linalg.solve(information, shares.sum(0) - shares.sum(1) @ within)
    return np.asarray(ease - np.average(ease, weights=answers.sum(0)), float)
