"""Logistic regression DIF (Swaminathan and Rogers, 1990), with the tests T1 to T6 of Fidalgo et al. (2014).

Model 1: logit = b0 + b1 X.  Model 2 adds b2 G.  Model 3 adds b3 X G.
X is the matching score and G is 1 for the reference group, so a positive b2 counts against the focal group.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import xlogy

from difkit.arrays import Bools, Floats, Ints
from difkit.columns import (
    Columns,
    ColumnSpec,
    Kind,
    chi2_columns,
    estimate_columns,
    in_detail,
    number,
    p_value,
)
from difkit.methods import classes
from difkit.methods.distributions import chi2_test, estimate
from difkit.methods.fitting.likelihood import CumulativeLogit
from difkit.methods.fitting.regression import (
    Observed,
    RegressionFit,
    Standardized,
    Terms,
    by_observed_categories,
    first_guess,
    matching_design,
    nagelkerke,
)
from difkit.methods.fitting.replicates import replicate_changes
from difkit.methods.fitting.score_bins import CURVES, binned_curves
from difkit.methods.method import Method, PValues
from difkit.methods.status import NOT_CONVERGED, SEPARATED
from difkit.settings.methods import MethodSettings
from difkit.tables.table import CountTable

_TESTS = {
    "lrt_joint": ("T1", "T1: likelihood ratio, Model 3 against 1; 2 df"),
    "lrt_uniform": ("T2", "T2: likelihood ratio, Model 2 against 1"),
    "wald_uniform": ("T3", "T3: Wald, b2 in Model 2"),
    "wald_uniform_m3": ("T4", "T4: Wald, b2 in Model 3"),
    "lrt_nonuniform": ("T5", "T5: likelihood ratio, Model 3 against 2"),
    "wald_nonuniform": ("T6", "T6: Wald, b3 in Model 3"),
    "wald_joint": ("2-df Wald", "Wald, b2 and b3 in Model 3 (Swaminathan and Rogers, 1990); 2 df"),
}
# T1 to T6.
PAPER_TESTS = tuple(_TESTS)[:6]


def logistic(table: CountTable, _: MethodSettings) -> Columns:
    """Fit the three models to every row."""
    return by_observed_categories(table, _three_models)


def for_anchor(table: CountTable, _: MethodSettings) -> Columns:
    """Do the same, but find errors only where the effect is large enough for a class above A."""
    return by_observed_categories(table, partial(_three_models, classes_only=True))


def _three_models(observed: Observed, classes_only: bool = False) -> Columns:
    table, scale = observed.table, Standardized.of(observed.table)
    x, reference = scale.in_both_groups(table)
    design = matching_design(table, x, reference, reference * x)
    fits = _nested_fits(CumulativeLogit.of(design, observed.close_up(table.counts)))

    status = np.zeros(len(table), np.int8)
    separated = (fits[1].exploded(1) | fits[2].exploded(2)).nonzero()[0]
    if len(separated):
        fits = [fit.with_firth(separated) for fit in fits]
        status[separated] = SEPARATED
    status[~(fits[0].converged & fits[1].converged & fits[2].converged) | fits[2].exploded(2)] = NOT_CONVERGED

    raw = _raw_scale(observed, fits[2], scale)
    contrasts = [raw[:, :size, : fit.coefficients.shape[1]] for size, fit in enumerate(fits, start=2)]
    betas, model_based = [], []
    for contrast, fit in zip(contrasts, fits, strict=True):
        betas.append((contrast @ fit.coefficients[..., None])[..., 0])
        model_based.append(contrast @ fit.covariance @ contrast.swapaxes(1, 2))
    sizes, covariances = _effect_sizes(table, fits, betas), model_based
    if table.sampling is not None:
        wanted = np.ones((len(fits), len(table)), bool)
        if classes_only:
            wanted[0], wanted[2] = False, sizes["delta_r2_total"] >= classes.R2_MODERATE
            wanted[1] = wanted[2] | (np.abs(betas[1][:, 2]) >= classes.ETS_MODERATE)
        covariances = _under_design(observed, fits, contrasts, separated, wanted)
    fitted = observed.expected_score(fits[2].likelihood.probabilities(fits[2].coefficients))
    return {
        "status": status,
        **_tests(fits, betas, covariances, model_based, table.df),
        **_coefficients(betas, covariances, table.df),
        **sizes,
        "curves": binned_curves(table, fitted.reshape(table.totals.shape)),
    }


def _nested_fits(full: CumulativeLogit) -> list[RegressionFit]:
    """Fit Models 1, 2 and 3, each starting from the one before."""
    likelihood = full.first(len(full.design) - 2)
    fits = [RegressionFit.of(likelihood, first_guess(likelihood))]
    for likelihood in (full.first(len(full.design) - 1), full):
        fits.append(RegressionFit.of(likelihood, fits[-1].start_for(likelihood)))
    return fits


def _raw_scale(observed: Observed, full: RegressionFit, scale: Standardized) -> Floats:
    """Return the matrices (row, 4, p) that turn the solver's coefficients into b0 to b3.

    With forms, b0 and b1 are the examinees' means. An ordered item's b0 is its first threshold.
    """
    table, at = observed.table, Terms.of(observed)
    contrasts = np.zeros((len(table), 4, full.coefficients.shape[1]))
    for beta, term in enumerate((0, at.score, at.group, at.interaction)):
        contrasts[:, beta, term] = 1
    if table.form[-1]:
        # A form whose own terms diverge has no slope to average.
        sizes = table.by_form(table.totals.sum(1)) * full.has_slope(at)
        shares = sizes[:, 1:] / np.maximum(sizes.sum(1, keepdims=True), 1e-100)
        contrasts[:, 0, at.form_intercepts] = contrasts[:, 1, at.form_slopes] = shares
    contrasts[:, 1::2] /= scale.spread
    contrasts[:, 0::2] -= scale.centre * contrasts[:, 1::2]
    return contrasts


def _under_design(
    observed: Observed, fits: list[RegressionFit], contrasts: list[Floats], separated: Ints, wanted: Bools
) -> list[Floats]:
    """Return each model's covariance of the contrasts under the sampling design, where `wanted` (model, row).

    It is the spread of any replicates' estimates, as long as all are finite, and is otherwise linearized.
    """
    covariances = [np.full((*contrast.shape[:2], contrast.shape[1]), np.nan) for contrast in contrasts]
    sampling = observed.table.sampling
    rows = np.setdiff1d(np.flatnonzero(wanted.any(0)), separated)
    models = np.flatnonzero(wanted.any(1)).tolist()
    if sampling and sampling.replicates is not None and len(rows):
        changes = replicate_changes(observed, [(fits[model], min(2, model + 1)) for model in models], rows)
        for model, change in zip(models, changes, strict=True):
            moves = contrasts[model][rows] @ change.swapaxes(1, 2)
            covariances[model][rows] = sampling.factor * moves @ moves.swapaxes(1, 2)
    for fit, contrast, covariance, needed in zip(fits, contrasts, covariances, wanted, strict=True):
        if (lacking := needed & np.isnan(covariance).any((1, 2))).any():
            covariance[lacking] = fit.design_covariance(observed, contrast, separated)[lacking]
    return covariances


def _tests(
    fits: list[RegressionFit],
    betas: list[Floats],
    covariances: list[Floats],
    model_based: list[Floats],
    df: Floats | None,
) -> Columns:
    """Return T1 to T6 and the 2-df Wald test.

    Under a sampling design each likelihood ratio is divided by its mean design effect (Rao and Scott, 1984).
    """
    first, second, third = (2 * fit.log_likelihood for fit in fits)
    (b2, b3), both = betas[2][:, 2:].T, covariances[2][:, 2:, 2:]
    v2, v23, v3, uniform = both[:, 0, 0], both[:, 0, 1], both[:, 1, 1], covariances[1][:, 2, 2]
    joint_effect = uniform_effect = nonuniform_effect = np.ones(1)
    if df is not None:
        m2, m23, m3 = (model_based[2][:, i, j] for i, j in ((2, 2), (2, 3), (3, 3)))
        joint_effect = (v2 * m3 - 2 * v23 * m23 + v3 * m2) / (m2 * m3 - m23**2) / 2
        uniform_effect, nonuniform_effect = uniform / model_based[1][:, 2, 2], v3 / m3
    wald_joint = (b2**2 * v3 - 2 * b2 * b3 * v23 + b3**2 * v2) / (v2 * v3 - v23**2)
    return {
        **chi2_test("lrt_joint", (third - first) / joint_effect, 2, df),
        **chi2_test("lrt_uniform", (second - first) / uniform_effect, 1, df),
        **chi2_test("wald_uniform", betas[1][:, 2] ** 2 / uniform, 1, df),
        **chi2_test("wald_uniform_m3", b2**2 / v2, 1, df),
        **chi2_test("lrt_nonuniform", (third - second) / nonuniform_effect, 1, df),
        **chi2_test("wald_nonuniform", b3**2 / v3, 1, df),
        **chi2_test("wald_joint", wald_joint, 2, df),
    }


def _coefficients(betas: list[Floats], covariances: list[Floats], df: Floats | None) -> Columns:
    errors = [np.sqrt(covariance.diagonal(axis1=1, axis2=2)) for covariance in covariances]
    columns = {
        **estimate("beta2", betas[1][:, 2], errors[1][:, 2], df),
        "beta2_min_effect_p": classes.min_effect_p(betas[1][:, 2], errors[1][:, 2], df),
        **estimate("beta3", betas[2][:, 3], errors[2][:, 3], df),
    }
    for model, (beta, se) in enumerate(zip(betas, errors, strict=True), start=1):
        for k in range(model + 1):
            columns[f"m{model}_beta{k}"], columns[f"m{model}_beta{k}_se"] = beta[:, k], se[:, k]
    return columns


def _effect_sizes(table: CountTable, fits: list[RegressionFit], betas: list[Floats]) -> Columns:
    in_category = table.margins.sum(-1)
    examinees = in_category.sum(0)
    null = xlogy(in_category, in_category / examinees).sum(0)
    fitted = np.array([fit.log_likelihood for fit in fits])
    explained = nagelkerke(fitted, null, examinees)
    columns = {f"r2_model{model}": r2 for model, r2 in enumerate(explained, start=1)}
    for name, r2 in (("r2", explained), ("mcfadden", 1 - fitted / null)):
        changes = np.maximum(r2[[1, 2, 2]] - r2[[0, 1, 0]], 0)
        for part, change in zip(("uniform", "nonuniform", "total"), changes, strict=True):
            columns[f"delta_{name}_{part}"] = change
    return columns | {"beta1_change_pct": 100 * np.abs(betas[1][:, 1] / betas[0][:, 1] - 1)}


def _classify(columns: Columns, p: PValues, settings: MethodSettings) -> Columns:
    alpha, uniform, nonuniform = settings.alpha, p("lrt_uniform"), p("lrt_nonuniform")
    return {
        "ets_lr": classes.ets(columns["beta2"], p("wald_uniform"), p("beta2_min_effect"), alpha),
        "jodoin_gierl": classes.jodoin_gierl(
            columns["delta_r2_total"], np.minimum(uniform, nonuniform), alpha
        ),
        "jodoin_gierl_uniform": classes.jodoin_gierl(columns["delta_r2_uniform"], uniform, alpha),
        "jodoin_gierl_nonuniform": classes.jodoin_gierl(columns["delta_r2_nonuniform"], nonuniform, alpha),
        "zumbo_thomas": classes.zumbo_thomas(columns["delta_r2_total"], p("lrt_joint")),
        "crane": classes.crane(columns["beta1_change_pct"], settings.crane),
        "mcfadden": classes.mcfadden(columns["delta_mcfadden_total"]),
    }


def _coefficient_columns() -> Iterator[ColumnSpec]:
    meaning = "Every model's coefficients. With forms, b0 and b1 are the examinees' means"
    for model in (1, 2, 3):
        for k in range(model + 1):
            name, title = f"m{model}_beta{k}", f"Model {model} β{k}"
            yield number(name, title, meaning if name == "m1_beta0" else "", detail=True)
            yield number(f"{name}_se", f"{title} SE", detail=True)


COLUMNS = (
    *(column for stem, test in _TESTS.items() for column in in_detail(chi2_columns(stem, *test), "_p")),
    *in_detail(
        estimate_columns("beta2", "β2", "b2 of Model 2: the log odds ratio at equal observed score"),
        "2",
        "_se",
    ),
    p_value(
        "beta2_min_effect",
        "β2 minimum effect",
        "One-sided p of (|b2| - 0.426) / SE: is the effect more than negligible?",
        detail=True,
    ),
    *in_detail(estimate_columns("beta3", "β3", "b3 of Model 3"), "3", "_se"),
    *_coefficient_columns(),
    number(
        "r2_model1",
        "R² of Model 1",
        "Nagelkerke's R2: (1 - exp(2 (L0 - L) / N)) / (1 - exp(2 L0 / N)), for log-likelihood L, and L0 without "
        "predictors",
        detail=True,
    ),
    number("r2_model2", "R² of Model 2", detail=True),
    number("r2_model3", "R² of Model 3", detail=True),
    number(
        "delta_r2_uniform", "ΔR² uniform", "Its change from Model 1 to 2, 2 to 3, and 1 to 3", detail=True
    ),
    number("delta_r2_nonuniform", "ΔR² nonuniform", detail=True),
    number("delta_r2_total", "ΔR² total"),
    number(
        "delta_mcfadden_uniform",
        "McFadden ΔR² uniform",
        "The same for McFadden's R2, 1 - L / L0",
        detail=True,
    ),
    number("delta_mcfadden_nonuniform", "McFadden ΔR² nonuniform", detail=True),
    number("delta_mcfadden_total", "McFadden ΔR² total"),
    ColumnSpec(
        "beta1_change_pct", Kind.STATISTIC, "% change in β1", "100 |b1 of Model 2 / b1 of Model 1 - 1|"
    ),
    ColumnSpec("ets_lr", Kind.CLASS, "ETS (logistic)"),
    ColumnSpec("jodoin_gierl", Kind.CLASS, "Jodoin-Gierl"),
    ColumnSpec("jodoin_gierl_uniform", Kind.CLASS, "Jodoin-Gierl uniform"),
    ColumnSpec("jodoin_gierl_nonuniform", Kind.CLASS, "Jodoin-Gierl nonuniform"),
    ColumnSpec("zumbo_thomas", Kind.CLASS, "Zumbo-Thomas"),
    ColumnSpec("crane", Kind.FLAG, "Crane"),
    ColumnSpec("mcfadden", Kind.FLAG, "McFadden"),
)
METHOD = Method(
    name="lr",
    title="logistic regression",
    columns=COLUMNS,
    tables=(CURVES,),
    from_tables=logistic,
    for_anchor=for_anchor,
    tests=tuple(_TESTS),
    classify=_classify,
    significance="lrt_joint",
    # As in lordif (Choi, Gibbons and Crane, 2011).
    significance_on_trait=("lrt_joint", "lrt_uniform", "lrt_nonuniform"),
    effect=("ets_lr", "jodoin_gierl"),
    own_cells=True,
    weights=True,
    ordered=True,
)
