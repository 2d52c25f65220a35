"""A whole analysis: responses and settings in, a record out."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from difkit.analysis.catalog import CALIBRATED_P, item_columns
from difkit.analysis.compatibility import check_compatible, ignored_settings
from difkit.analysis.covariates.run import OF_THE_VERDICT, adjusted_jobs, unpublished
from difkit.analysis.covariates.suggestion import suggestions
from difkit.analysis.covariates.variables import is_continuous
from difkit.analysis.coverage import coverage_notes
from difkit.analysis.discretion import discreet
from difkit.analysis.engine import Job, Outcome, run_job
from difkit.analysis.followups.bundles import bundle_table, named_bundles
from difkit.analysis.followups.distractors import Answers, distractor_table
from difkit.analysis.followups.groups import GROUP_COLUMNS, describe_groups
from difkit.analysis.followups.omnibus import omnibus_notes, omnibus_table
from difkit.analysis.followups.total_scores import total_score_tables
from difkit.analysis.pooling import comparisons_of
from difkit.analysis.procedure import procedure_of
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.tabulate import by_comparison, by_item, own_table, stacked
from difkit.analysis.verdict.rule import chance_flags
from difkit.checks.screened import with_screening
from difkit.columns import ColumnSpec, Kind, number
from difkit.data.names import select
from difkit.data.responses import Comparisons, Responses
from difkit.errors import InputError, listing
from difkit.settings.analysis import AnalyzeSettings
from difkit.threads import one_blas_thread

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


def analyze_responses(
    responses: Responses, settings: AnalyzeSettings, source: tuple[str, ...] = ()
) -> AnalysisRecord:
    """Analyse every comparison of every group column."""
    if settings.match_irt and (responses.scales or settings.by):
        from difkit.analysis.trait.estimates import with_trait_score

        # A part has a trait of its own.
        responses = with_trait_score(responses, settings)
    check_compatible(responses, settings)
    screened, responses = _screen(responses, settings)
    notes: list[str] = []
    answers = Answers.of(responses)
    with one_blas_thread:
        every = (comparisons_of(responses, g, settings) for g in range(len(responses.groupings)))
        jobs = [Job.of(comparisons, settings, [*settings.methods, "steps"]) for comparisons in every]
        if settings.covariate:
            jobs = adjusted_jobs(jobs, settings, notes)
        parts = [_analyze_grouping(job, settings, answers, notes) for job in jobs]
    people = tuple(part.pop("people") for part in parts if "people" in part)
    tables: dict[str, Any] = stacked(parts)
    notes += [] if settings.covariate else suggestions(responses, tables["items"])
    fields = AnalysisRecord.__dataclass_fields__
    record = AnalysisRecord(
        **{name: table for name, table in tables.items() if name in fields},
        method_tables={name: table for name, table in tables.items() if name not in fields},
        **screened,
        people=people,
        settings=settings,
        procedure=procedure_of(responses, settings, tables),
        source=source,
        n_examinees=responses.n_examinees,
        lowest_code=responses.lowest_code,
        texts=responses.texts,
        reversed_items=responses.turned,
        missing=responses.missing,
        survey=responses.survey.description if responses.survey else None,
        left_out=responses.left_out,
        cautions=with_screening(responses.cautions, screened.get("screening"), screened.get("dropped", ())),
        notes=responses.notes
        + ignored_settings(responses, settings)
        + omnibus_notes(responses)
        + tuple(notes),
    )
    return discreet(record, responses)


def _screen(responses: Responses, settings: AnalyzeSettings) -> tuple[dict[str, Any], Responses]:
    """Return the record's fields about screening, and the responses to the items that are kept."""
    if not settings.screen and settings.min_discrimination is None:
        return {}, responses
    from difkit.screening.run import screen_responses
    from difkit.screening.weak_items import after_screening, drop_weak_items

    # The cautions stand under the analysis's own headline.
    screening = screen_responses(replace(responses, cautions=()), settings) if settings.screen else None
    if settings.min_discrimination is None:
        return {"screening": screening}, responses
    if screening:
        left = after_screening(responses, screening)
    else:
        left = drop_weak_items(responses, settings.min_discrimination)
    _refuse_dropped(settings, responses.items, left.responses.items)
    check_compatible(left.responses, settings)
    alphas = {"alpha_before": left.alpha_before, "alpha_after": left.alpha_after}
    return {"screening": screening, "dropped": left.dropped, **alphas}, left.responses


def _refuse_dropped(settings: AnalyzeSettings, before: tuple[str, ...], after: tuple[str, ...]) -> None:
    """Say why an item that an option names is gone. A range or a pattern may lose items within it."""
    bundles = tuple(filter(None, (text.partition("=")[2].strip() for text in settings.bundle)))
    for option, spec in (("--anchor", settings.anchor), ("--bundle", bundles)):
        named = select(spec, before, option)
        try:
            select(spec, after, option)
        except InputError:
            gone = listing(before[i] for i in named if before[i] not in after)
            raise InputError(
                f"{option} names {gone}, which --min-discrimination dropped. Name only the items that are kept."
            ) from None


def _analyze_grouping(
    job: Job, settings: AnalyzeSettings, answers: Answers | None, notes: list[str]
) -> dict[str, Any]:
    """Return one group column's tables, and add to `notes`."""
    comparisons, responses = job.start.comparisons, job.start.responses
    outcome = run_job(job)
    notes += coverage_notes(outcome)

    groups = describe_groups(job.start.counter)
    specs, items = item_columns(job.methods, bool(settings.adjust)), outcome.columns.copy()
    items["n_categories"] = np.broadcast_to(responses.top + 1, items["status"].shape)
    items["field_test"] = np.broadcast_to(~job.start.counter.operational, items["status"].shape)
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
    columns = {
        "method": np.tile(list(outcome.purified), (len(comparisons), 1)),
        "outcome": np.stack([result.outcome for result in results], 1),
        "stages": np.stack([result.stages for result in results], 1),
        "n_anchor": np.stack([outcome.columns[f"anchor_{name}"].sum(1) for name in outcome.purified], 1),
    }
    return by_comparison(comparisons, _PURIFICATION_COLUMNS, columns)
