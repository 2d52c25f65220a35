"""Tests that match examinees on latent ability, in a two-group item response model.

An observed score is a noisy match, so a gap in ability makes fair items look unfair as samples grow. The model
estimates the gap instead. The tests are Rao's score tests (Glas, 1998), Lord's (1980) Wald test, and on request
likelihood-ratio tests (Thissen, Steinberg and Wainer, 1988); the areas are Raju's (1988).
"""

import numpy as np

from difkit import progress
from difkit.arrays import Bools
from difkit.errors import InputError
from difkit.irt.fit import Fit
from difkit.irt.samples import paired_samples
from difkit.methods import classes
from difkit.methods.distributions import chi2_tail
from difkit.methods.latent_model import check_model, fit_comparison
from difkit.methods.latent_tests import Values, parameter_columns, score_columns, separate_columns
from difkit.methods.method import Columns, Method, PValues
from difkit.methods.status import FEWEST_EXAMINEES
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching

# Dorans and Holland's (1993) limits for a standardized difference in proportions.
MODERATE, LARGE = 0.05, 0.10

_COLUMNS = """
    uniform_chi2 uniform_p joint_chi2 joint_df joint_p shift difference wald_chi2 wald_p signed_area unsigned_area
    lrt_uniform_chi2 lrt_uniform_p lrt_joint_chi2 lrt_joint_p
    a_reference a_focal b_reference b_focal c focal_mean focal_sd loglik
"""


def latent_tests(matching: Matching, settings: MethodSettings) -> Columns:
    """Return the columns of every comparison, each from its own fit."""
    comparisons, shape = matching.comparisons, matching.anchors.shape
    if comparisons.responses.has_match:
        raise InputError("--methods irt matches on latent ability, not on --match. Leave out one of the two.")
    check_model(comparisons.responses, settings, "--methods irt")
    names = _COLUMNS.split()
    columns = {f"irt_{name}": np.full(shape, np.nan) for name in names}
    studied = (
        np.ones(shape[1], bool) if matching.studied is None else np.isin(range(shape[1]), matching.studied)
    )
    for index, samples in enumerate(paired_samples(comparisons)):
        if fit := fit_comparison(samples, matching.anchors[index], settings):
            fitted = fit.point.constraints.layout.columns
            enough = np.minimum(*(sample.moments.answered for sample in samples)) >= FEWEST_EXAMINEES
            for name, values in _statistics(
                fit, (enough & studied)[fitted], settings, matching.final
            ).items():
                columns[name][index, fitted] = values
        progress.advance("Fitting the latent model", index + 1, shape[0])
    for name in names:
        if name.endswith("_p"):
            degrees = 1 if "uniform" in name else columns["irt_joint_df"]
            columns[f"irt_{name}"] = chi2_tail(columns[f"irt_{name[:-2]}_chi2"], degrees)
    return columns


def _statistics(fit: Fit, tested: Bools, settings: MethodSettings, final: bool) -> Values:
    values = score_columns(fit, tested, final and settings.irt_lrt) | parameter_columns(fit)
    return values | separate_columns(fit, tested) if final else values


def classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    """Class B needs a significant joint test, and expected scores that differ by .05 of the item's range."""
    joint, size = p("irt_joint"), columns["irt_difference"]
    return {"irt_class": classes.graded((joint < settings.alpha) & (size >= MODERATE), size >= LARGE, joint)}


METHOD = Method(
    name="irt",
    title="the two-group item response model",
    from_responses=latent_tests,
    tests=("irt_uniform", "irt_joint", "irt_wald", "irt_lrt_uniform", "irt_lrt_joint"),
    classify=classify,
    classes=("irt_class",),
    significance="irt_joint",
    effect=("irt_class",),
    ordered=True,
)
