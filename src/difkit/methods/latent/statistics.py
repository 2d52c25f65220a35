"""The latent-variable statistics of one comparison, as columns with a value for each item of the fit."""

import numpy as np

from difkit import progress
from difkit.arrays import Bools, Floats, Ints
from difkit.columns import Columns
from difkit.irt.areas import signed_area, unsigned_area
from difkit.irt.constraints import FREE, SHIFTED, TIED
from difkit.irt.curves import expected_scores
from difkit.irt.fit import LatentFit
from difkit.irt.inference import score_tests, testable, wald_tests


def score_columns(fit: LatentFit, tested: Bools, likelihood_ratios: bool) -> Columns:
    """Test each item where it is tied: an anchor in the fit itself, any other after tying it as well."""
    constraints = fit.point.constraints
    tied = constraints.freedom == TIED
    found = score_tests(fit, np.flatnonzero(tested & tied))
    ratios = np.full((2, len(tied)), np.nan)
    refitted = np.flatnonzero(tested & (~tied | likelihood_ratios)).tolist()
    for done, item in enumerate(refitted, 1):
        if (null := _with(fit, item, TIED)) is not None:
            if not tied[item]:
                found[:, item] = score_tests(null, np.array([item]))[:, item]
            if likelihood_ratios:
                ratios[:, item] = _likelihood_ratios(fit, null, item)
                progress.advance("Refitting items", done, len(refitted))
    # Where the score test finds the departure not identified, a ratio would be a meaningless zero.
    ratios[np.isnan(found[:2])] = np.nan
    degrees = np.bincount(constraints.layout.owner, testable(constraints))
    return {
        "irt_uniform_chi2": found[0],
        "irt_joint_chi2": found[1],
        "irt_joint_df": np.where(tested, degrees, np.nan),
        "irt_difference": found[2],
        "irt_unsigned_difference": found[3],
        "irt_lrt_uniform_chi2": ratios[0],
        "irt_lrt_joint_chi2": ratios[1],
    }


def parameter_columns(fit: LatentFit) -> Columns:
    """Return the item parameters, on the scale where the reference's ability is N(0, 1), and the focal ability."""
    layout, at = fit.point.constraints.layout, fit.point.parameters
    values = {"irt_focal_mean": at.mean, "irt_focal_sd": at.sd, "irt_loglik": fit.point.loglik}
    columns = {name: np.full(layout.n_items, value) for name, value in values.items()}
    groups = zip(("reference", "focal"), (at.reference, at.focal), _spanned(fit), strict=True)
    for name, parameters, spanned in groups:
        items = layout.items(parameters)
        # A group's own estimates rest on the priors alone if it never gave the item's lowest or highest score.
        known = spanned | (fit.point.constraints.freedom == TIED)
        columns[f"irt_a_{name}"] = np.where(known, items.a, np.nan)
        columns[f"irt_b_{name}"] = np.where(known, items.b.mean(axis=1, where=items.b < np.inf), np.nan)
    return columns | {"irt_c": items.c}


def separate_columns(fit: LatentFit, tested: Bools) -> Columns:
    """Return Lord's test, Raju's areas and the differences, from an item's separate estimates in each group.

    Items outside the anchor have those already. For the anchor, one more fit frees every item, and keeps the
    groups on the scale that the anchor gave.
    """
    tied = fit.point.constraints.freedom == TIED
    varies = np.all([group.sample.moments.varies for group in fit.point.groups], axis=0)
    varies = varies[fit.point.constraints.layout.columns]
    found = np.where(tied, np.nan, _separately(fit, np.flatnonzero(~tied & varies), linking=False))
    if (tested & tied).any() and (freed := fit.refit(np.full(len(tied), FREE))):
        found = np.where(tied, _separately(freed, np.flatnonzero(tied & varies), linking=True), found)
    found[1:3, ~np.all(_spanned(fit), axis=0)] = np.nan
    found[:, ~tested] = np.nan
    names = "wald_chi2", "signed_area", "unsigned_area", "difference", "unsigned_difference"
    return {f"irt_{name}": values for name, values in zip(names, found, strict=True)}


def _with(fit: LatentFit, item: int, freedom: int) -> LatentFit | None:
    """Return the fit with one item's freedom changed."""
    wanted = fit.point.constraints.freedom.copy()
    if wanted[item] == freedom:
        return fit
    wanted[item] = freedom
    return fit.refit(wanted)


def _likelihood_ratios(fit: LatentFit, null: LatentFit, item: int) -> list[float]:
    shifted = _with(null, item, SHIFTED)
    # Under the Rasch model a free item can do nothing but shift.
    free = shifted if fit.point.constraints.rasch else _with(fit, item, FREE)
    return [max(2 * (wider.maximum - null.maximum), 0) if wider else np.nan for wider in (shifted, free)]


def _separately(fit: LatentFit, items: Ints, linking: bool) -> Floats:
    layout, at, group = fit.point.constraints.layout, fit.point.parameters, fit.point.focal.group
    reference, focal = layout.items(at.reference), layout.items(at.focal)
    found = np.full((5, layout.n_items), np.nan)
    found[0] = wald_tests(fit, items, linking)
    # Between a rising and a falling curve the area is infinite.
    rising = (reference.a > 0) & (focal.a > 0)
    pair = reference.take(rising), focal.take(rising)
    found[1:3, rising] = signed_area(*pair), unsigned_area(*pair)
    ability = at.mean + at.sd * group.nodes
    lost = expected_scores(reference, ability) - expected_scores(focal, ability)
    found[3:] = group.density @ lost, group.density @ np.abs(lost)
    return found


def _spanned(fit: LatentFit) -> list[Bools]:
    """Return, for each group, the items on which it gave both the lowest and the highest score."""
    layout = fit.point.constraints.layout
    counts = [group.sample.moments.counts for group in fit.point.groups]
    return [(n[layout.columns, layout.lowest] > 0) & (n[layout.columns, layout.highest] > 0) for n in counts]
