"""DIMTEST: the test that one ability explains the responses (Stout 1987; Stout, Froelich & Gao 2001)."""

import math
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
from scipy.special import ndtr

from difkit import progress
from difkit.arrays import Array, Bools, Ints
from difkit.screening.covariances import conditional_covariances
from difkit.screening.partitions import improve, tree_nodes
from difkit.screening.record import Dimtest
from difkit.screening.unavailable import Unavailable
from difkit.screening.unidimensional import UnidimensionalTest, item_curves

FEWEST_ITEMS = 15
FEWEST_ASSESSED = 4
SIMULATIONS = 100
# The smallest score group that each form uses.
SMALLEST_GROUP = {"classic": 20, "pooled": 2}
SMALL_GROUPS = (
    "Score groups of 20 hold under half the examinees, so the pooled form was used. It rejects too often"
    " when the named items are much easier than the rest and can be guessed."
)


def dimtest(
    scores: Array,
    items: Sequence[str],
    rng: np.random.Generator,
    named: Bools | None = None,
    form: str | None = None,
) -> Dimtest:
    """Return DIMTEST for complete 0/1 `scores` whose rows are in random order.

    A `named` assessment subtest is tested on everyone. Otherwise the first third of the rows choose it and
    the others test it. The form is classic for a named subtest and pooled for a chosen one, unless given.
    """
    if len(items) < FEWEST_ITEMS:
        raise Unavailable(f"It needs {FEWEST_ITEMS} items that vary, and there are {len(items)}.")
    choosing = len(scores) // 3 if named is None else 0
    assessed = choose_subtest(scores[:choosing]) if named is None else named
    if not FEWEST_ASSESSED <= assessed.sum() <= len(items) / 2:
        raise Unavailable(
            f"The assessment subtest needs {FEWEST_ASSESSED} to {len(items) // 2} of the {len(items)} items"
            f" that can be used, and has {assessed.sum()}."
        )
    answers = np.ascontiguousarray(scores[choosing:].T)
    grouped, sizes = group_by_other_items(answers, assessed)
    small_groups = named is not None and sizes[sizes >= SMALLEST_GROUP["classic"]].sum() < len(scores) / 2
    form = form or ("pooled" if named is None or small_groups else "classic")
    observed, kept = uncorrected_statistic(grouped, sizes, form)
    if not kept:
        raise Unavailable("No group of examinees with equal scores is large and varied enough.")
    bias, spread = _simulate(answers, assessed, form, rng)
    statistic = (observed - bias) / spread
    return Dimtest(
        p=float(ndtr(-statistic)),
        statistic=statistic,
        uncorrected=observed,
        bias=bias,
        form=form,
        assessment_subtest=tuple(compress(items, assessed)),
        named=named is not None,
        n=answers.shape[1],
        share_kept=kept / answers.shape[1],
        warning=SMALL_GROUPS if small_groups and form == "pooled" else None,
    )


def choose_subtest(scores: Array) -> Bools:
    """Return the items, at most half of them, that stand most apart from the others."""
    covariances = conditional_covariances(scores)
    n = len(covariances)
    covariances -= covariances.sum() / (n * (n - 1))
    np.fill_diagonal(covariances, 0)
    nodes = np.array([_smaller_side(node) for node in chain(*tree_nodes(covariances))])
    candidates = nodes[nodes.sum(axis=1) >= FEWEST_ASSESSED]
    signs = np.where(candidates, 1.0, -1.0)
    best = candidates[(signs @ covariances * signs).sum(axis=1).argmax()]
    improved = _smaller_side(improve(covariances, best.astype(np.intp), 2) == 1)
    return improved if improved.sum() >= FEWEST_ASSESSED else best


def _smaller_side(side: Bools) -> Bools:
    return side if side.sum() <= len(side) / 2 else ~side


def group_by_other_items(answers: Array, assessed: Bools) -> tuple[Array, Ints]:
    """Return the assessed items' answers in order of the other items' score, and how many have each score."""
    score = answers[~assessed].sum(axis=0, dtype=np.int16)
    return answers[assessed].take(np.argsort(score, kind="stable"), axis=1), np.bincount(score)


def uncorrected_statistic(grouped: Array, sizes: Ints, form: str) -> tuple[float, int]:
    """Return T_L and the number of examinees that it rests on; NaN and 0 if no group can be used.

    In a group of J examinees, E is the variance of their subtest score less the items' variances, and
    S its standard error. Classic: sum(E / S) / sqrt(groups). Pooled: sum(J E) / sqrt(sum(J^2 S^2)).
    """
    sizes = sizes[sizes > 0]
    starts = sizes.cumsum() - sizes
    right = np.add.reduceat(grouped, starts, axis=1, dtype=np.int32) / sizes
    squares = (grouped.sum(axis=0, dtype=np.int16) - right.sum(axis=0).repeat(sizes)) ** 2
    variance, fourth = (np.add.reduceat(power, starts) / sizes for power in (squares, squares**2))
    item_variances = right * (1 - right)
    excess = variance - item_variances.sum(axis=0)
    error = (fourth - variance**2 + (item_variances * (1 - 2 * right) ** 2).sum(axis=0)) / sizes
    kept = (sizes >= SMALLEST_GROUP[form]) & (error > 1e-12)
    if not kept.any():
        return math.nan, 0
    sizes, excess, error = sizes[kept], excess[kept], error[kept]
    weights = 1 / np.sqrt(error) if form == "classic" else sizes
    return float(weights @ excess / np.sqrt(weights**2 @ error)), int(sizes.sum())


def _simulate(answers: Array, assessed: Bools, form: str, rng: np.random.Generator) -> tuple[float, float]:
    """Return the mean T_L of unidimensional data like these, and the standard error of T_L less that mean."""
    test = UnidimensionalTest.from_curves(item_curves(answers, with_rest=form == "pooled"), assessed)
    values = []
    for done in range(SIMULATIONS):
        value, kept = uncorrected_statistic(*test.draw(answers.shape[1], rng), form)
        if kept:
            values.append(value)
        progress.advance("DIMTEST", done + 1, SIMULATIONS)
    spread = 1.0
    if form == "pooled":
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0
    if not values or spread < 1e-9:
        raise Unavailable("Too few examinees share a score to tell how large its statistic is by chance.")
    return float(np.mean(values)), spread * math.sqrt(1 + 1 / len(values))
