"""Empirical Bayes estimates of MH delta (Zwick, Thayer and Lewis, 1999), for small samples.

The true deltas of a comparison's items are taken as normal, with the mean of the estimates, and their variance
less their mean squared standard error. Each item's posterior is then normal, with

    mean = W delta + (1 - W) prior mean,    variance = W SE^2,    W = prior variance / (prior variance + SE^2).

As with MH delta, a negative value counts against the focal group.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from difkit.arrays import Floats
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.methods import classes
from difkit.methods.classes import DELTA_LARGE, DELTA_MODERATE
from difkit.methods.mantel_haenszel import mantel_haenszel
from difkit.methods.method import Method, PValues
from difkit.methods.status import OK, table_status
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching
from difkit.tables.table import CountTable

FEWEST_ITEMS = 5


def empirical_bayes(matching: Matching, settings: MethodSettings) -> Columns:
    """Shrink each 0/1 item's delta towards those of the others."""

    def deltas(table: CountTable) -> Columns:
        found = mantel_haenszel(table, settings)
        usable = (table_status(table, settings.min_group) == OK) & (len(table.counts) == 2)
        se = abs(classes.DELTA_PER_LOG_ODDS) * found["mh_log_or_se"]
        return {"delta": found["mh_delta"], "se": np.where(usable, se, np.nan)}

    # The prior needs every item, whichever are being studied.
    found = replace(matching, studied=None).compute(deltas, own_cells=True)
    nothing = np.full(matching.anchors.shape, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return posterior(found.get("delta", nothing), found.get("se", nothing))


def posterior(delta: Floats, se: Floats) -> Columns:
    """Return the posteriors of estimates shaped (comparison, item). Those without an error take no part."""
    known = np.isfinite(delta) & np.isfinite(se)
    items = known.sum(1, keepdims=True)

    def total(values: Floats) -> Floats:
        return np.where(known & (items >= FEWEST_ITEMS), values.sum(1, keepdims=True, where=known), np.nan)

    prior_mean = total(delta) / items
    prior_variance = np.maximum(total((delta - prior_mean) ** 2) / (items - 1) - total(se**2) / items, 0)
    weight = prior_variance / (prior_variance + se**2)
    mean, sd = prior_mean + weight * (delta - prior_mean), np.sqrt(weight) * se
    limits = DELTA_MODERATE, DELTA_LARGE
    moderate, large = (ndtr((mean - limit) / sd) + ndtr((-limit - mean) / sd) for limit in limits)
    return {
        "eb_delta": mean,
        "eb_delta_se": sd,
        "eb_prob_a": np.maximum(1 - moderate, 0),
        "eb_prob_b": moderate - large,
        "eb_prob_c": large,
        "eb_prior_mean": prior_mean,
        "eb_prior_sd": np.sqrt(prior_variance),
    }


def _classify(columns: Columns, _: PValues, __: MethodSettings) -> Columns:
    size = np.abs(columns["eb_delta"])
    return {"eb_class": classes.graded(size >= DELTA_MODERATE, size >= DELTA_LARGE, size)}


COLUMNS = (
    number("eb_delta", "EB delta"),
    number("eb_delta_se", "EB delta SE"),
    *(number(f"eb_prob_{letter.lower()}", f"Chance of {letter}") for letter in classes.LETTERS),
    number("eb_prior_mean", "Prior mean"),
    number("eb_prior_sd", "Prior SD"),
    ColumnSpec("eb_class", Kind.CLASS, "EB class"),
)
METHOD = Method(
    name="eb",
    title="empirical Bayes estimates of MH delta",
    citation=(
        "Zwick, R., Thayer, D. T., & Lewis, C. (1999). An empirical Bayes approach to Mantel-Haenszel DIF "
        "analysis. Journal of Educational Measurement, 36(1), 1-28."
    ),
    in_text="Zwick et al., 1999",
    columns=COLUMNS,
    from_responses=empirical_bayes,
    classify=_classify,
    weights=True,
)
