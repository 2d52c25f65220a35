"""The table of tests that compare all of a column's groups at once."""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome
from difkit.analysis.purification import FEWEST_ANCHOR_ITEMS
from difkit.analysis.tabulate import GROUP, ITEM, frame
from difkit.arrays import Bools, Ints
from difkit.columns import ColumnSpec, Kind, chi2_columns, number
from difkit.data.responses import Responses
from difkit.methods.distributions import adjusted
from difkit.methods.many_groups import TESTS, omnibus_tests
from difkit.methods.status import judged
from difkit.tables.counter import Counter
from difkit.tables.matching import Matching

# An item stays in the matching score if the verdict's anchor has it in more than this share of the comparisons.
KEPT_SHARE = 0.75
# Groups times distinct values of an outside score. Beyond this the score is rounded.
MOST_CELLS = 200_000
# A design's covariance of the groups' terms grows with the square of their number.
MOST_DESIGN_GROUPS = 100
_TITLES = dict(zip(TESTS, ("Joint", "Uniform", "GMH"), strict=True))


def columns(adjust: bool) -> list[ColumnSpec]:
    specs, adjusted_specs = [ColumnSpec("n_groups", Kind.INTEGER, "Groups")], []
    for test, title in _TITLES.items():
        chi2, p, df = chi2_columns(test, title, df=True)
        specs += [chi2, df, p]
        adjusted_specs.append(p.adjusted())
    specs += [number("delta_r2_uniform", "ΔR² uniform"), number("delta_r2_total", "ΔR² total")]
    return [*specs, *(adjusted_specs if adjust else ()), ColumnSpec("anchor", Kind.BOOLEAN, "In the anchor")]


def omnibus_notes(responses: Responses) -> tuple[str, ...]:
    """Return why there is no omnibus table, if the reader would expect one."""
    if responses.survey and any(
        len(grouping.focal) >= MOST_DESIGN_GROUPS for grouping in responses.groupings
    ):
        return (f"With a sampling design, at most {MOST_DESIGN_GROUPS} groups are tested all at once.",)
    return ()


def omnibus_table(outcome: Outcome) -> pl.DataFrame | None:
    """Return a row for each item, or None with only two groups, or no items that all were given."""
    counter, settings = outcome.job.start.counter, outcome.job.settings
    responses, grouping = counter.comparisons.responses, counter.comparisons.column
    if len(counter.comparisons) < 2:
        return None
    labels = np.intersect1d(counter.comparisons.pairs, range(len(counter.comparisons.own_labels)))
    if len(labels) < 3 or (responses.survey and len(labels) > MOST_DESIGN_GROUPS):
        return None
    anchor = _common_anchor(outcome)
    if anchor.sum() < 2 and responses.matched_on.has_anchor:
        return None
    matching = Matching(_all_at_once(counter, labels), np.arange(1), anchor[None])
    if responses.matched_on.estimated:
        from difkit.analysis.trait.matching import on_trait

        matching = on_trait(matching, settings)
    found = matching.compute(lambda table: omnibus_tests(table, settings.min_group))
    found = {name: values[0] for name, values in found.items()}
    if not found:
        return None
    found |= {"n_groups": found["n_groups"].clip(0), "anchor": anchor & responses.matched_on.has_anchor}
    if adjust := settings.adjust:
        found |= {f"{test}_p_adjusted": adjusted(found[f"{test}_p"], adjust) for test in TESTS}
    found |= {"item": np.array(responses.items, object), "group": np.full(len(anchor), grouping.name, object)}
    return frame([ITEM, GROUP, *columns(bool(adjust))], found)


def _common_anchor(outcome: Outcome) -> Bools:
    """With dozens of groups nearly every item leaves some comparison's anchor, so one departure is not enough."""
    # A group too small to be judged is in no test, and has no say in the anchor.
    counting = judged(outcome.columns["status"]).any(1)
    counting |= not counting.any()
    common = np.logical_and.reduce(outcome.job.start.anchors[counting])
    kept = common & (outcome.columns["anchor_verdict"][counting].mean(0) > KEPT_SHARE)
    purified = outcome.job.modes["lr"] in ("two-stage", "iterative")
    return kept if purified and kept.sum() >= FEWEST_ANCHOR_ITEMS else common


def _all_at_once(counter: Counter, labels: Ints) -> Counter:
    """Return a counter whose one comparison holds all these groups."""
    comparisons = replace(counter.comparisons, pairs=labels[None])
    if not comparisons.responses.matched_on.from_items:
        return Counter(comparisons, min(MOST_CELLS // len(labels), counter.grid.most_match_values))
    # The copy shares the tallies already counted.
    shared = copy(counter)
    shared.comparisons = comparisons
    return shared
