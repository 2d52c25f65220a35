"""Tests that match examinees on latent ability, in a two-group item response model.

An observed score is a noisy match, so a gap in ability makes fair items look unfair as samples grow. The model
estimates the gap instead. The tests are Rao's score tests (Glas, 1998), Lord's (1980) Wald test, and on request
likelihood-ratio tests (Thissen, Steinberg and Wainer, 1988); the areas are Raju's (1988).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from difkit import progress
from difkit.arrays import Array, Bools, Floats
from difkit.columns import (
    FLOAT_KINDS,
    Columns,
    ColumnSpec,
    Kind,
    chi2_columns,
    empty,
    estimate_columns,
    in_detail,
    number,
    p_value,
)
from difkit.irt.constraints import FREE, TIED
from difkit.irt.fit import LatentFit
from difkit.irt.groups import Samples, only_items, paired_samples
from difkit.methods.distributions import chi2_test
from difkit.methods.latent.model import FEWEST_ITEMS, check_model, fit_comparison, item_status
from difkit.methods.latent.statistics import parameter_columns, score_columns, separate_columns
from difkit.methods.latent.thresholds import THRESHOLDS, threshold_table
from difkit.methods.log_odds import effect_columns, uniform_and_crossing
from difkit.methods.method import Method, PValues
from difkit.methods.status import NO_OVERLAP, NOT_CONVERGED, OK, STATUSES, TOO_FEW
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.threads import one_blas_thread

# So many of a group show an effect to about .02, which is enough to choose the next anchor by.
_ENOUGH_FOR_AN_ANCHOR = 30_000


def latent_tests(matching: Matching, settings: MethodSettings) -> Columns:
    """Return the columns of every comparison, each from its own fit."""
    comparisons, items = matching.anchors.shape
    studied = np.ones(items, bool) if matching.studied is None else np.isin(range(items), matching.studied)
    design_df = matching.design_df() if matching.responses.survey else None
    rough = not matching.final and settings.purify_on == "effect" and design_df is None
    found = []
    for at, samples in enumerate(paired_samples(matching.comparisons)):
        if rough:
            samples = samples[0].thinned(_ENOUGH_FOR_AN_ANCHOR), samples[1].thinned(_ENOUGH_FOR_AN_ANCHOR)
        df = None if design_df is None else design_df[at]
        test = partial(_one_fit, anchor=matching.anchors[at], df=df, settings=settings, final=matching.final)
        with one_blas_thread:
            found.append(_every_item(test, samples, matching.counter.scored[matching.which[at]], studied))
        progress.advance("Fitting the latent model", at + 1, comparisons)
    return {name: np.array([one[name] for one in found]) for name in found[0]}


def _every_item(
    test: Callable[[Samples, Bools], Columns], samples: Samples, scored: Bools, studied: Bools
) -> Columns:
    """An item outside the total is fitted with the scored ones, and informs no other's results."""
    columns = test(only_items(samples, scored), studied)
    for item in np.flatnonzero(~scored):
        alone = np.arange(len(scored)) == item
        for name, values in test(only_items(samples, scored | alone), studied & alone).items():
            columns[name][item] = values[item]
    return columns


def _one_fit(
    samples: Samples, studied: Bools, anchor: Bools, df: Floats | None, settings: MethodSettings, final: bool
) -> Columns:
    status = item_status(samples, anchor, settings.min_group)
    if df is not None:
        status[~(df >= 1)] = TOO_FEW
    tested = (status == OK) & studied
    columns = {spec.name: np.full(len(anchor), np.nan) for spec in COLUMNS if spec.kind in FLOAT_KINDS}
    thresholds = empty((len(anchor), samples[0].top.max()), THRESHOLDS.dtype)
    fit = fit_comparison(samples, anchor, settings) if tested.any() else None
    if fit:
        fitted, at = fit.point.constraints.layout.columns, fit.point.parameters
        whole = {"irt_focal_mean": at.mean, "irt_focal_sd": at.sd, "irt_loglik": fit.point.loglik}
        found = {name: np.full(len(fitted), value) for name, value in whole.items()}
        found |= score_columns(fit, tested[fitted], final and settings.irt_lrt) | parameter_columns(fit)
        if final:
            separate, table = _separately(fit, found, None if df is None else df[fitted], settings.alpha)
            found |= separate
            thresholds[fitted, : table.shape[1]] = table
        for name, values in found.items():
            columns[name][fitted] = values
    untested = tested & np.isnan(columns["irt_joint_chi2"])
    # An anchor item of a converged fit goes untested only if no other item links the groups.
    status[untested] = np.where(anchor[untested] & (fit is not None), NO_OVERLAP, NOT_CONVERGED)
    return {"irt_status": status, **columns, **_tests(columns, df), THRESHOLDS.name: thresholds}


def _separately(fit: LatentFit, scored: Columns, df: Floats | None, alpha: float) -> tuple[Columns, Array]:
    """Return the columns, and the thresholds, that need an item's own estimates in each group."""
    tested, tied = np.isfinite(scored["irt_joint_chi2"]), fit.point.constraints.freedom == TIED
    freed = fit.refit(np.full(len(tied), FREE)) if (tested & tied).any() else None
    columns = separate_columns(fit, freed, tested)
    for name in columns.keys() & scored.keys():
        # Where there are none, the score test's one-step estimates stand.
        columns[name] = np.where(np.isnan(columns[name]), scored[name], columns[name])
    differs = tied & (_test(scored, "irt_joint", df)["irt_joint_p"] < alpha)
    if not differs.any():
        return columns, threshold_table(fit)
    # Anchor items that differ are shown with each group's own parameters.
    enough = (tied & ~differs).sum() >= FEWEST_ITEMS
    wider = fit.refit(np.where(differs, FREE, fit.point.constraints.freedom)) if enough else freed
    shown = wider or fit
    for name, own in parameter_columns(shown).items():
        columns[name] = np.where(differs, own, scored[name])
    return columns, threshold_table(shown)


def _test(columns: Columns, stem: str, df: Floats | None) -> Columns:
    kind = "uniform" if stem.endswith("uniform") else "joint"
    chi2 = columns[f"{stem}_chi2"] / columns[f"irt_{kind}_deff"]
    return chi2_test(stem, chi2, 1 if kind == "uniform" else columns["irt_joint_df"], df)


def _tests(columns: Columns, df: Floats | None) -> Columns:
    found: Columns = {}
    for stem in METHOD.tests:
        found |= _test(columns, stem, df)
    for name, stem in (("irt_effect", "irt_effect"), ("irt_crossing_effect", "irt_crossing")):
        se = columns[f"{name}_se"]
        found |= effect_columns(name, stem, np.where(se > 0, columns[name], np.nan), se, df)
    return found


def _classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    return {"irt_class": np.maximum(*uniform_and_crossing(columns, p, settings.alpha, "irt_"))}


COLUMNS = (
    ColumnSpec("irt_status", Kind.WORD, "IRT status", words=STATUSES),
    *chi2_columns("irt_uniform", "IRT uniform"),
    ColumnSpec("irt_joint_chi2", Kind.STATISTIC, "IRT joint χ²"),
    ColumnSpec("irt_joint_df", Kind.DEGREES, "IRT joint df"),
    p_value("irt_joint", "IRT joint"),
    *in_detail(estimate_columns("irt_effect", "IRT effect"), "effect", "_se"),
    p_value("irt_effect", "IRT effect", detail=True),
    *in_detail(estimate_columns("irt_crossing_effect", "IRT crossing effect"), "effect", "_se"),
    p_value("irt_crossing", "IRT crossing", detail=True),
    *(p_value(f"irt_{name}_min", "Minimum effect", internal=True) for name in ("effect", "crossing")),
    number("irt_difference", "Difference"),
    number("irt_unsigned_difference", "Unsigned difference"),
    *chi2_columns("irt_wald", "IRT Wald"),
    number("irt_signed_area", "Signed area"),
    number("irt_unsigned_area", "Unsigned area"),
    *chi2_columns("irt_lrt_uniform", "IRT LRT uniform"),
    *chi2_columns("irt_lrt_joint", "IRT LRT joint"),
    *(number(f"irt_{name}_{side}", f"{name} ({side})") for name in "ab" for side in ("reference", "focal")),
    number("irt_c", "c"),
    number("irt_focal_mean", "Focal mean"),
    number("irt_focal_sd", "Focal SD"),
    ColumnSpec("irt_loglik", Kind.STATISTIC, "Log-likelihood"),
    *(number(f"irt_{test}_deff", "Design effect", internal=True) for test in ("uniform", "joint")),
    ColumnSpec("irt_class", Kind.CLASS, "IRT class"),
)
METHOD = Method(
    name="irt",
    title="the two-group item response model",
    citation=(
        "Glas, C. A. W. (1998). Detection of differential item functioning using Lagrange multiplier tests. "
        "Statistica Sinica, 8(3), 647-667."
    ),
    in_text="Glas, 1998",
    columns=COLUMNS,
    tables=(THRESHOLDS,),
    from_responses=latent_tests,
    tests=("irt_uniform", "irt_joint", "irt_wald", "irt_lrt_uniform", "irt_lrt_joint"),
    classify=_classify,
    significance="irt_joint",
    effect=("irt_class",),
    weights=True,
    ordered=True,
    outside_score=False,
    check=partial(check_model, asker="The method irt"),
)
