"""The table of tests that compare all of a column's groups at once."""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.purification import FEWEST_ANCHOR_ITEMS
from difkit.analysis.tabulate import GROUP, ITEM, frame
from difkit.arrays import Bools
from difkit.columns import Columns, ColumnSpec, Kind, chi2_columns
from difkit.data.responses import Responses
from difkit.methods.distributions import adjusted
from difkit.methods.many_groups import TESTS, omnibus_tests
from difkit.tables.counter import Counter
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

# An item stays in the matching score if the verdict's anchor has it in more than this share of the comparisons.
KEPT_SHARE = 0.75
# Groups times distinct values of an outside score. Beyond this the score is rounded.
MOST_CELLS = 200_000
_TITLES = dict(zip(TESTS, ("Joint", "Uniform", "GMH"), strict=True))


def columns(adjust: bool) -> list[ColumnSpec]:
    specs, adjusted_specs = [ColumnSpec("n_groups", Kind.INTEGER, "Groups")], []
    for test, title in _TITLES.items():
        chi2, p, df = chi2_columns(test, title, df=True)
        specs += [chi2, df, p]
        adjusted_specs.append(p.adjusted())
    return [*specs, *(adjusted_specs if adjust else ()), ColumnSpec("anchor", Kind.BOOLEAN, "In the anchor")]


def omnibus_notes(responses: Responses) -> tuple[str, ...]:
    """Return why there is no omnibus table, if the reader would expect one."""
    if responses.survey and any(len(grouping.focal) > 1 for grouping in responses.groupings):
        return ("The tests of all groups at once have no design-based form here, and were left out.",)
    return ()


def omnibus_table(outcome: Outcome) -> pl.DataFrame | None:
    """Return a row for each item, or None with only two groups or with a sampling design."""
    counter = outcome.job.start.counter
    responses = counter.comparisons.responses
    grouping = responses.groupings[counter.comparisons.grouping]
    if len(grouping.focal) < 2 or responses.survey:
        return None
    labels = sorted([grouping.reference, *grouping.focal], key=lambda label: -grouping.sizes[label])
    paired, anchor = _paired(counter, labels), _common_anchor(outcome)
    pairs = len(paired.comparisons)

    def kernel(table: CountTable) -> Columns:
        found = omnibus_tests(_side_by_side(table, pairs, len(labels)), outcome.job.settings.min_group)
        return {name: np.tile(values, pairs) for name, values in found.items()}

    matching = Matching(paired, np.arange(pairs), np.tile(anchor, (pairs, 1)), together=True)
    found = {name: values[0] for name, values in matching.compute(kernel).items()}
    if not found:
        return None
    found |= {"n_groups": found["n_groups"].clip(0), "anchor": anchor & responses.matched_on.from_items}
    if adjust := outcome.job.settings.adjust:
        found |= {f"{test}_p_adjusted": adjusted(found[f"{test}_p"], adjust) for test in TESTS}
    found |= {"item": np.array(responses.items, object), "group": np.full(len(anchor), grouping.name, object)}
    return frame([ITEM, GROUP, *columns(bool(adjust))], found)


def _common_anchor(outcome: Outcome) -> Bools:
    """With dozens of groups nearly every item leaves some comparison's anchor, so one departure is not enough."""
    common = np.logical_and.reduce(outcome.job.start.anchors)
    kept = common & (outcome.columns["anchor_verdict"].mean(0) > KEPT_SHARE)
    return kept if kept.sum() >= FEWEST_ANCHOR_ITEMS else common


def _paired(counter: Counter, labels: list[int]) -> Counter:
    """Return a counter whose comparisons list the groups two by two. An odd one out is listed twice."""
    pairs = np.array(labels + labels[-1:] * (len(labels) % 2)).reshape(-1, 2)
    comparisons = replace(counter.comparisons, pairs=pairs)
    if not comparisons.responses.matched_on.from_items:
        return Counter(comparisons, min(MOST_CELLS // len(labels), counter.grid.most_match_values))
    # The copy shares the tallies already counted.
    paired = copy(counter)
    paired.comparisons = comparisons
    return paired


def _side_by_side(table: CountTable, pairs: int, groups: int) -> CountTable:
    """Turn a row for each pair of groups and item into a row for each item, holding every group."""
    categories, rows, _, cells = table.counts.shape
    counts = table.counts.reshape(categories, pairs, -1, 2, cells).swapaxes(1, 2)
    first_pair = table.rows(np.arange(rows // pairs))
    return replace(first_pair, counts=counts.reshape(categories, -1, 2 * pairs, cells)[:, :, :groups])
