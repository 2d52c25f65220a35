"""Tests that match examinees on latent ability, in a two-group item response model.

An observed score is a noisy match, so a gap in ability makes fair items look unfair as samples grow. The model
estimates the gap instead. The tests are Rao's score tests (Glas, 1998), Lord's (1980) Wald test, and on request
likelihood-ratio tests (Thissen, Steinberg and Wainer, 1988); the areas are Raju's (1988).
"""

from itertools import chain

import numpy as np

from difkit import progress
from difkit.arrays import Bools
from difkit.errors import InputError
from difkit.irt.groups import GroupResponses, paired_samples
from difkit.methods import classes
from difkit.methods.distributions import chi2_tail
from difkit.methods.latent.model import check_model, fit_comparison, item_status
from difkit.methods.latent.statistics import parameter_columns, score_columns, separate_columns
from difkit.methods.method import Columns, Method, PValues
from difkit.methods.standardization import LARGE, MODERATE
from difkit.methods.status import NO_OVERLAP, NOT_CONVERGED, OK
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.threads import one_blas_thread

_COLUMNS = """
    uniform_chi2 uniform_p joint_chi2 joint_df joint_p difference unsigned_difference
    wald_chi2 wald_p signed_area unsigned_area lrt_uniform_chi2 lrt_uniform_p lrt_joint_chi2 lrt_joint_p
    a_reference a_focal b_reference b_focal c focal_mean focal_sd loglik
"""


def latent_tests(matching: Matching, settings: MethodSettings) -> Columns:
    """Return the columns of every comparison, each from its own fit."""
    comparisons, shape = matching.comparisons, matching.anchors.shape
    if not comparisons.responses.matched_on.from_items:
        raise InputError("--methods irt matches on latent ability, not on --match. Leave out one of the two.")
    check_model(comparisons.responses, settings, "--methods irt")
    studied = np.isin(range(shape[1]), range(shape[1]) if matching.studied is None else matching.studied)
    found = []
    for samples, anchor in zip(paired_samples(comparisons), matching.anchors, strict=True):
        with one_blas_thread():
            found.append(_one_comparison(samples, anchor, studied, settings, matching.final))
        progress.advance("Fitting the latent model", len(found), shape[0])
    columns = {name: np.array([one[name] for one in found]) for name in found[0]}
    for test in METHOD.tests:
        degrees = 1 if test.endswith("uniform") else columns["irt_joint_df"]
        columns[f"{test}_p"] = chi2_tail(columns[f"{test}_chi2"], degrees)
    return columns | {"_irt_share": columns["irt_unsigned_difference"] / comparisons.responses.top}


def _one_comparison(
    samples: tuple[GroupResponses, GroupResponses],
    anchor: Bools,
    studied: Bools,
    settings: MethodSettings,
    final: bool,
) -> Columns:
    status = item_status(samples, anchor)
    tested = (status == OK) & studied
    columns = {f"irt_{name}": np.full(len(anchor), np.nan) for name in _COLUMNS.split()}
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
    joint, size = p("irt_joint"), columns["_irt_share"]
    return {"irt_class": classes.graded((joint < settings.alpha) & (size >= MODERATE), size >= LARGE, joint)}


METHOD = Method(
    name="irt",
    title="the two-group item response model",
    citation=(
        "Glas, C. A. W. (1998). Detection of differential item functioning using Lagrange multiplier tests. "
        "Statistica Sinica, 8(3), 647-667."
    ),
    in_text="Glas, 1998",
    from_responses=latent_tests,
    tests=("irt_uniform", "irt_joint", "irt_wald", "irt_lrt_uniform", "irt_lrt_joint"),
    classify=_classify,
    classes=("irt_class",),
    significance="irt_joint",
    effect=("irt_class",),
    ordered=True,
)
