"""A whole analysis: responses and settings in, a record out."""

from typing import Any

import numpy as np
import polars as pl

from difkit.analysis.engine import Outcome, choose_methods, run_methods
from difkit.analysis.followups.bundles import bundle_table, named_bundles
from difkit.analysis.followups.groups import describe_groups
from difkit.analysis.followups.omnibus import omnibus_notes, omnibus_table
from difkit.analysis.followups.total_scores import check_cut_score, total_score_tables
from difkit.analysis.procedure import procedure_of
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.tabulate import by_comparison, by_item, stacked
from difkit.analysis.verdict.rule import chance_flags
from difkit.data.names import select
from difkit.data.responses import Comparisons, Responses
from difkit.errors import InputError, listing
from difkit.methods import steps
from difkit.methods.fitting import score_bins
from difkit.settings.analysis import AnalyzeSettings

# These lead the table of items; the others follow method by method.
_LEADING = ("n_reference", "n_focal", "status", "severity", "dif_type", "favors", "evidence")


def analyze_responses(
    responses: Responses, settings: AnalyzeSettings, source: tuple[str, ...] = ()
) -> AnalysisRecord:
    """Analyse every comparison of every group column."""
    if len(responses.items) < 2 and responses.matched_on.from_items:
        raise InputError("One item cannot be matched on the others. Name more with --items, or give --match.")
    choose_methods(settings.methods, responses)
    if settings.calibrate:
        from difkit.analysis.followups.calibration import check_calibration

        check_calibration(responses, settings)
    screened, responses = _screen(responses, settings)
    tables: dict[str, Any] = stacked(
        [_analyze_grouping(responses, g, settings) for g in range(len(responses.groupings))]
    )
    return AnalysisRecord(
        **tables,
        **screened,
        settings=settings,
        procedure=procedure_of(responses, settings, tables),
        source=source,
        n_examinees=responses.n_examinees,
        lowest_code=responses.lowest_code,
        missing=responses.missing,
        survey=responses.survey.description if responses.survey else None,
        left_out=responses.left_out,
        notes=responses.notes + omnibus_notes(responses),
    )


def _screen(responses: Responses, settings: AnalyzeSettings) -> tuple[dict[str, Any], Responses]:
    """Return the record's fields about screening, and the responses to the items that are kept."""
    if not settings.screen and settings.min_discrimination is None:
        return {}, responses
    from difkit.screening.run import screen_responses
    from difkit.screening.weak_items import after_screening, drop_weak_items

    screening = screen_responses(responses, settings) if settings.screen else None
    if settings.min_discrimination is None:
        return {"screening": screening}, responses
    if screening:
        left = after_screening(responses, screening)
    else:
        left = drop_weak_items(responses, settings.min_discrimination)
    _refuse_dropped(settings, responses.items, left.responses.items)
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
    responses: Responses, index: int, settings: AnalyzeSettings
) -> dict[str, pl.DataFrame | None]:
    comparisons = Comparisons.of(responses, index)
    bundles = named_bundles(responses, settings)
    check_cut_score(responses, settings.cut_score)
    outcome = run_methods(comparisons, settings, [*settings.methods, "steps"])
    final = outcome.final
    items = {name: final[name] for name in (*_LEADING, *final) if not name.startswith("_")}
    items["n_categories"] = np.broadcast_to(responses.top.astype(np.int64) + 1, items["status"].shape)
    tables: dict[str, pl.DataFrame | None] = {}
    if settings.calibrate:
        from difkit.analysis.followups.calibration import calibrate

        calibrated, cutoffs = calibrate(comparisons, settings, final)
        items |= calibrated
        tables["cutoffs"] = by_comparison(comparisons, cutoffs)
    groups = describe_groups(outcome.start.counter)
    return tables | {
        "items": by_item(comparisons, items),
        "comparisons": by_comparison(comparisons, groups | {"chance_flags": chance_flags(final, settings)}),
        "purification": _purification(outcome, comparisons),
        "curves": _curves(outcome, comparisons),
        "steps": _steps(outcome, comparisons),
        "omnibus": omnibus_table(outcome),
        "bundles": bundle_table(outcome, bundles),
        **total_score_tables(outcome, groups, settings.cut_score),
    }


def _purification(outcome: Outcome, comparisons: Comparisons) -> pl.DataFrame:
    results = outcome.purified.values()
    return by_comparison(
        comparisons,
        {
            "method": np.tile(list(outcome.purified), (len(comparisons), 1)),
            "outcome": np.stack([result.outcome for result in results], 1),
            "stages": np.stack([result.stages for result in results], 1),
            "n_anchor": np.stack([outcome.final[f"anchor_{name}"].sum(1) for name in outcome.purified], 1),
        },
    )


def _curves(outcome: Outcome, comparisons: Comparisons) -> pl.DataFrame:
    curves = dict(zip(score_bins.FIELDS, np.moveaxis(outcome.final["_curves"], 2, 0), strict=True))
    for name in ("n_reference", "n_focal"):
        curves[name] = np.fmax(curves[name], 0).round().astype(np.int64)
    return by_item(comparisons, curves, ~np.isnan(curves["score"]))


def _steps(outcome: Outcome, comparisons: Comparisons) -> pl.DataFrame | None:
    if "_steps" not in outcome.final:
        return None
    columns = dict(zip(steps.FIELDS, np.moveaxis(outcome.final["_steps"], 2, 0), strict=True))
    step, top = np.indices(columns["p"].shape)[2] + 1, comparisons.responses.top[:, None]
    return by_item(comparisons, {"step": step, **columns}, (step <= top) & (top > 1))
