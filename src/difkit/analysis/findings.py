"""From what a job found for one group column, through its follow-ups, to that column's tables."""

from typing import Any

import numpy as np
import polars as pl

from difkit.analysis.catalog import CALIBRATED_P, item_columns
from difkit.analysis.covariates.run import OF_THE_VERDICT, unpublished
from difkit.analysis.covariates.variables import is_continuous
from difkit.analysis.engine import Outcome
from difkit.analysis.followups.bundles import bundle_table, named_bundles
from difkit.analysis.followups.distractors import Answers, distractor_table
from difkit.analysis.followups.groups import GROUP_COLUMNS, describe_groups
from difkit.analysis.followups.omnibus import omnibus_table
from difkit.analysis.followups.total_scores import total_score_tables
from difkit.analysis.tabulate import by_comparison, by_item, own_table
from difkit.analysis.verdict.rule import chance_flags
from difkit.columns import ColumnSpec, Kind, number
from difkit.data.responses import Comparisons
from difkit.settings.analysis import AnalyzeSettings

_COMPARISON_COLUMNS = (
    *GROUP_COLUMNS,
    number("chance_flags", "Flags by chance"),
    ColumnSpec("verdict_anchor", Kind.TEXT, "The verdict's anchor"),
    ColumnSpec("withheld", Kind.BOOLEAN, "Withheld"),
)
_PURIFICATION_COLUMNS = (
    ColumnSpec("method", Kind.TEXT, "Method"),
    ColumnSpec("outcome", Kind.TEXT, "Outcome"),
    ColumnSpec("stages", Kind.INTEGER, "Stages"),
    ColumnSpec("n_anchor", Kind.INTEGER, "Anchor items"),
)


def tables_of(outcome: Outcome, settings: AnalyzeSettings, answers: Answers | None) -> dict[str, Any]:
    """Run the follow-ups, and return the record's tables by name; None for one that does not apply."""
    job = outcome.job
    comparisons, responses = job.start.comparisons, job.start.responses
    groups = describe_groups(job.start.counter)
    specs, items = item_columns(job.methods, bool(settings.adjust)), outcome.columns.copy()
    items["n_categories"] = (responses.top + 1)[None].repeat(len(comparisons), 0)
    items["field_test"] = ~job.start.counter.operational[None].repeat(len(comparisons), 0)
    tables: dict[str, Any] = {
        "omnibus": omnibus_table(outcome),
        "bundles": bundle_table(outcome, named_bundles(responses, settings)),
        "distractors": distractor_table(outcome, answers),
        **total_score_tables(outcome, groups, settings.cut_score),
    }
    if settings.match_irt:
        from difkit.analysis.trait.people import person_effects

        tables |= person_effects(outcome, settings)
    if settings.calibrate:
        from difkit.analysis.followups.calibration import CUTOFF_COLUMNS, calibrate

        calibrated, cutoffs = calibrate(outcome, settings)
        specs, items = [*specs, CALIBRATED_P], items | calibrated
        tables["cutoffs"] = by_comparison(comparisons, CUTOFF_COLUMNS, cutoffs)

    groups["verdict_anchor"] = np.where(items["linked"].any(1), "linked", "unlinked")
    groups["withheld"] = items["agreeing_set"].max(1) > 0
    groups["chance_flags"] = chance_flags(items, settings)
    if continuous := is_continuous(responses, comparisons.column.name):
        items |= unpublished(job, items)
    tables |= {
        "items": by_item(comparisons, specs, items),
        "comparisons": by_comparison(comparisons, _COMPARISON_COLUMNS, groups),
        "purification": _purification(outcome, comparisons),
        **{t.name: own_table(comparisons, t, items[t.name]) for method in job.methods for t in method.tables},
    }
    return {name: tables[name] for name in OF_THE_VERDICT} if continuous else tables


def _purification(outcome: Outcome, comparisons: Comparisons) -> pl.DataFrame:
    results = outcome.purified.values()
    by_method = {
        "method": [[name] * len(comparisons) for name in outcome.purified],
        "outcome": [result.outcome for result in results],
        "stages": [result.stages for result in results],
        "n_anchor": [outcome.columns[f"anchor_{name}"].sum(1) for name in outcome.purified],
    }
    columns = {name: np.array(values).T for name, values in by_method.items()}
    return by_comparison(comparisons, _PURIFICATION_COLUMNS, columns)
