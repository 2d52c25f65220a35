"""SIBTEST for bundles (Douglas, Roussos and Stout, 1996): the sum of some items is tested as one ordered item."""

from dataclasses import replace

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.purification import FEWEST_ANCHOR_ITEMS
from difkit.analysis.stage import COMPARED, run_stage
from difkit.analysis.tabulate import by_comparison
from difkit.arrays import Ints
from difkit.columns import Columns, ColumnSpec, Kind
from difkit.data.limits import MOST_CATEGORIES
from difkit.data.names import name_and_spec, select
from difkit.data.responses import BLANK, Chunk, Responses
from difkit.errors import InputError
from difkit.methods import sibtest
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching

_STATISTICS = ("beta", "beta_se", "p", "crossing_beta", "crossing_p", "class")
COLUMNS = (
    ColumnSpec("bundle", Kind.TEXT, "Bundle"),
    ColumnSpec("items", Kind.TEXT, "Items"),
    *COMPARED[:2],
    *(
        replace(spec, name=name)
        for name in _STATISTICS
        for spec in sibtest.COLUMNS
        if spec.name == f"sibtest_{name}"
    ),
)


def named_bundles(responses: Responses, settings: MethodSettings) -> dict[str, Ints]:
    """Return each bundle's items, refusing any bundle that cannot be tested."""
    bundles = {}
    for text in settings.bundle:
        name, spec = name_and_spec(text)
        if not name or not spec:
            raise InputError(f"The --bundle '{text}' needs a name and items, as in algebra=Q1:Q5.")
        if name in bundles:
            raise InputError(f"Two bundles are named '{name}'. Give each its own name.")
        bundles[name] = items = np.array(select([spec], responses.items, "bundle"))
        if (points := responses.top[items].sum()) >= MOST_CATEGORIES:
            raise InputError(
                f"The bundle '{name}' has {points} points, and the limit is {MOST_CATEGORIES - 1}. Split it."
            )
        anchor = select(settings.anchor, responses.items, "anchor") or range(len(responses.items))
        left = responses.operational[np.setdiff1d(anchor, items)].sum()
        if responses.matched_on.from_items and left < FEWEST_ANCHOR_ITEMS:
            raise InputError(
                f"The bundle '{name}' leaves fewer than {FEWEST_ANCHOR_ITEMS} items to match on. "
                "Make it smaller, or give --match."
            )
    return bundles


def bundle_table(outcome: Outcome, bundles: dict[str, Ints]) -> pl.DataFrame | None:
    """Return a row for each comparison and bundle."""
    if not bundles:
        return None
    comparisons = outcome.job.start.comparisons
    found = [_test(outcome, items) for items in bundles.values()]
    listed = [", ".join(comparisons.responses.items[i] for i in items) for items in bundles.values()]
    return by_comparison(
        comparisons,
        COLUMNS,
        {
            "bundle": np.tile(list(bundles), (len(comparisons), 1)),
            "items": np.tile(listed, (len(comparisons), 1)),
            **{name: np.stack([columns[name] for columns in found], 1) for name in found[0]},
        },
    )


def _test(outcome: Outcome, items: Ints) -> Columns:
    """Match on the purified anchor without the bundle: SIBTEST's own if it ran, or else Mantel-Haenszel's."""
    comparisons = outcome.job.start.comparisons
    others = np.setdiff1d(np.arange(len(comparisons.responses.items)), items)
    anchors = outcome.purified.get("sibtest", outcome.purified["mh"]).anchors[:, others]
    too_few = anchors.sum(1, keepdims=True) < FEWEST_ANCHOR_ITEMS
    anchors = np.pad(np.where(too_few, outcome.job.start.anchors[:, others], anchors), ((0, 0), (0, 1)))
    merged = replace(comparisons, responses=_merged(comparisons.responses, others, items))
    matching = replace(Matching.of(merged, anchors), studied=np.array([len(others)]))
    columns = run_stage([sibtest.METHOD], matching, outcome.job.settings)["sibtest"]
    sizes = {name: columns[name][:, -1] for name in ("n_reference", "n_focal")}
    return sizes | {name: columns[f"sibtest_{name}"][:, -1] for name in _STATISTICS}


def _merged(responses: Responses, others: Ints, items: Ints) -> Responses:
    """Return the other items, and last the bundle's sum. It is blank if any of its items is."""

    def merge(chunk: Chunk) -> Chunk:
        scores, own = chunk.scores.take([*others, 0], axis=1), chunk.scores.take(items, axis=1)
        scores[:, -1] = np.where((own == BLANK).any(1), BLANK, own.sum(1))
        return replace(chunk, scores=scores, answers=None)

    return replace(
        responses,
        items=(*(responses.items[i] for i in others), "bundle"),
        top=np.append(responses.top[others], responses.top[items].sum()),
        chunks=lambda: map(merge, responses.chunks()),
    )
