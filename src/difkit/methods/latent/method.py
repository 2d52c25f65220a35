"""Tests that match examinees on latent ability, in a two-group item response model.

An observed score is a noisy match, so a gap in ability makes fair items look unfair as samples grow. The model
estimates the gap instead. The tests are Rao's score tests (Glas, 1998), Lord's (1980) Wald test, and on request
likelihood-ratio tests (Thissen, Steinberg and Wainer, 1988); the areas are Raju's (1988).
"""

from functools import partial
from itertools import chain

import numpy as np

from difkit import progress
from difkit.arrays import Bools
from difkit.columns import (
    FLOAT_KINDS,
    Columns,
    ColumnSpec,
    Kind,
    chi2_columns,
    number,
    p_value,
)
from difkit.irt.groups import GroupResponses, paired_samples
from difkit.methods import classes
from difkit.methods.distributions import chi2_tail
from difkit.methods.latent.model import check_model, fit_comparison, item_status
from difkit.methods.latent.statistics import parameter_columns, score_columns, separate_columns
from difkit.methods.method import Method, PValues
from difkit.methods.standardization import LARGE, MODERATE
from difkit.methods.status import NO_OVERLAP, NOT_CONVERGED, OK, STATUSES
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.threads import one_blas_thread


def latent_tests(matching: Matching, settings: MethodSettings) -> Columns:
    """Return the columns of every comparison, each from its own fit."""
    comparisons, shape = matching.comparisons, matching.anchors.shape
    studied = np.isin(range(shape[1]), range(shape[1]) if matching.studied is None else matching.studied)
    found = []
    for samples, anchor in zip(paired_samples(comparisons), matching.anchors, strict=True):
        with one_blas_thread:
            found.append(_one_comparison(samples, anchor, studied, settings, matching.final))
        progress.advance("Fitting the latent model", len(found), shape[0])
    columns = {name: np.array([one[name] for one in found]) for name in found[0]}
    for test in METHOD.tests:
        degrees = 1 if test.endswith("uniform") else columns["irt_joint_df"]
        columns[f"{test}_p"] = chi2_tail(columns[f"{test}_chi2"], degrees)
    return columns | {"irt_share": columns["irt_unsigned_difference"] / comparisons.responses.top}


def _one_comparison(
    samples: tuple[GroupResponses, GroupResponses],
    anchor: Bools,
    studied: Bools,
    settings: MethodSettings,
    final: bool,
) -> Columns:
    status = item_status(samples, anchor)
    tested = (status == OK) & studied
    columns = {spec.name: np.full(len(anchor), np.nan) for spec in COLUMNS if spec.kind in FLOAT_KINDS}
    if fit := fit_comparison(samples, anchor, settings):
        fitted = fit.point.constraints.layout.columns
        parts = [score_columns(fit, tested[fitted], final and settings.irt_lrt), parameter_columns(fit)]
        if final:
            parts.append(separate_columns(fit, np.isfinite(parts[0]["irt_joint_chi2"])))
        # Differences from the separate estimates replace the score tests' one-step ones.
        for name, values in chain.from_iterable(part.items() for part in parts):
            columns[name][fitted[~np.isnan(values)]] = values[~np.isnan(values)]
    untested = tested & np.isnan(columns["irt_joint_chi2"])
    # An anchor item of a converged fit goes untested only if no other item links the groups.
    status[untested] = np.where(anchor[untested] & (fit is not None), NO_OVERLAP, NOT_CONVERGED)
    return {"irt_status": status} | columns


def _classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    """Class B needs a significant joint test, and expected scores that differ by .05 of the item's range."""
    joint, size = p("irt_joint"), columns["irt_share"]
    return {"irt_class": classes.graded((joint < settings.alpha) & (size >= MODERATE), size >= LARGE, joint)}


COLUMNS = (
    ColumnSpec("irt_status", Kind.WORD, "IRT status", words=STATUSES),
    *chi2_columns("irt_uniform", "IRT uniform"),
    ColumnSpec("irt_joint_chi2", Kind.STATISTIC, "IRT joint χ²"),
    ColumnSpec("irt_joint_df", Kind.DEGREES, "IRT joint df"),
    p_value("irt_joint", "IRT joint"),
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
    number("irt_share", "Difference / range", internal=True),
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
    from_responses=latent_tests,
    tests=("irt_uniform", "irt_joint", "irt_wald", "irt_lrt_uniform", "irt_lrt_joint"),
    classify=_classify,
    significance="irt_joint",
    effect=("irt_class",),
    ordered=True,
    outside_score=False,
    check=partial(check_model, asker="The method irt"),
)
