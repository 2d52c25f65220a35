"""A whole analysis: responses and settings in, a record out."""

from typing import Any

from difkit.analysis.compatibility import check_compatible, ignored_settings
from difkit.analysis.covariates.run import adjusted_jobs
from difkit.analysis.covariates.suggestion import suggestions
from difkit.analysis.coverage import coverage_notes
from difkit.analysis.discretion import discreet
from difkit.analysis.engine import Job, run_job
from difkit.analysis.findings import tables_of
from difkit.analysis.followups.distractors import Answers
from difkit.analysis.followups.omnibus import omnibus_notes
from difkit.analysis.pooling import comparisons_of
from difkit.analysis.procedure import procedure_of
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.screened import screened_first
from difkit.analysis.tabulate import stacked
from difkit.analysis.verdict.shared_lean import shared_lean_notes
from difkit.checks.screened import with_screening
from difkit.data.responses import Responses
from difkit.settings.analysis import AnalyzeSettings
from difkit.threads import one_blas_thread


def analyze_responses(
    responses: Responses, settings: AnalyzeSettings, source: tuple[str, ...] = ()
) -> AnalysisRecord:
    """Analyse every comparison of every group column."""
    check_compatible(responses, settings)
    screened, responses = screened_first(responses, settings)
    notes = [*responses.notes, *ignored_settings(responses, settings), *omnibus_notes(responses)]
    answers, found = Answers.of(responses), []
    with one_blas_thread:
        every = (comparisons_of(responses, g, settings) for g in range(len(responses.groupings)))
        jobs = [Job.of(comparisons, settings, [*settings.methods, "steps"]) for comparisons in every]
        if settings.covariate:
            jobs, on_covariates = adjusted_jobs(jobs, settings)
            notes += on_covariates
        for outcome in map(run_job, jobs):
            notes += coverage_notes(outcome)
            if settings.verdict == "corrected":
                notes += shared_lean_notes(outcome.job.start.comparisons, outcome.columns)
            found.append(tables_of(outcome, settings, answers))
    people = tuple(tables.pop("people") for tables in found if "people" in tables)
    tables: dict[str, Any] = stacked(found)
    if not settings.covariate:
        notes += suggestions(responses, tables["items"])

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
        notes=tuple(notes),
    )
    return discreet(record, responses)
