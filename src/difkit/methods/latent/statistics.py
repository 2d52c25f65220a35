"""The latent-variable statistics of one comparison, as columns with a value for each item of the fit."""

import numpy as np

from difkit import progress
from difkit.arrays import Bools, Floats
from difkit.columns import SIDES, Columns
from difkit.irt.areas import signed_area, unsigned_area
from difkit.irt.constraints import FREE, SHIFTED, TIED
from difkit.irt.effects import separate_effects
from difkit.irt.fit import LatentFit
from difkit.irt.inference import SCORE_FIELDS, score_tests, testable, wald_tests
from difkit.irt.layout import PartialCreditLayout

# Partial credit curves have no formula for their areas, which are summed over these.
_ABILITIES = np.sinh(np.linspace(-5, 5, 401))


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
                found[item] = score_tests(null, np.array([item]))[item]
            if likelihood_ratios:
                ratios[:, item] = _likelihood_ratios(fit, null, item)
                progress.advance("Refitting items", done, len(refitted))
    # Where the score test finds the departure not identified, a ratio would be a meaningless zero.
    ratios[np.isnan([found["uniform_chi2"], found["joint_chi2"]])] = np.nan
    if constraints.rasch:
        # Curves with one slope cannot cross.
        found["crossing_effect_se"] = np.nan
    degrees = np.bincount(constraints.layout.owner, testable(constraints))
    return {
        **{f"irt_{name}": found[name] for name in SCORE_FIELDS.names or ()},
        "irt_joint_df": np.where(tested, degrees, np.nan),
        "irt_lrt_uniform_chi2": ratios[0],
        "irt_lrt_joint_chi2": ratios[1],
    }


def parameter_columns(fit: LatentFit) -> Columns:
    """Return the item parameters, on the scale where the reference's ability is N(0, 1)."""
    layout, at, columns = fit.point.constraints.layout, fit.point.parameters, {}
    for name, parameters, spanned in zip(SIDES, (at.reference, at.focal), _spanned(fit), strict=True):
        items = layout.items(parameters)
        # A group's own estimates rest on the priors alone if it never gave the item's lowest or highest score.
        known = spanned | (fit.point.constraints.freedom == TIED)
        columns[f"irt_a_{name}"] = np.where(known, items.a, np.nan)
        columns[f"irt_b_{name}"] = np.where(known, items.b.mean(axis=1, where=items.b < np.inf), np.nan)
    return columns | {"irt_c": items.c}


def separate_columns(fit: LatentFit, freed: LatentFit | None, tested: Bools) -> Columns:
    """Return Lord's test, Raju's areas, the effects and the differences, from separate estimates in each group.

    Items outside the anchor have those already. The anchor's come from `freed`, the fit that frees every item and
    keeps the groups on the scale that the anchor gave.
    """
    tied = fit.point.constraints.freedom == TIED
    varies = np.all([group.sample.moments.varies for group in fit.point.groups], axis=0)
    varies = varies[fit.point.constraints.layout.columns]
    columns = {name: np.where(tied, np.nan, own) for name, own in _separately(fit, ~tied & varies).items()}
    if freed:
        for name, own in _separately(freed, tied & varies, linking=True).items():
            columns[name][tied] = own[tied]
    spanned = np.all(_spanned(fit), axis=0)
    for name, values in columns.items():
        values[~(tested & spanned if name.endswith("_area") else tested)] = np.nan
    return columns


def _with(fit: LatentFit, item: int, freedom: int) -> LatentFit | None:
    """Return the fit with one item's freedom changed."""
    wanted = fit.point.constraints.freedom.copy()
    if wanted[item] == freedom:
        return fit
    wanted[item] = freedom
    return fit.refit(wanted)


def _likelihood_ratios(fit: LatentFit, null: LatentFit, item: int) -> list[float]:
    shifted = _with(null, item, SHIFTED)
    # Under the Rasch model a free 0/1 item can do nothing but shift.
    constraints = fit.point.constraints
    only_shifts = testable(constraints)[constraints.layout.owner == item].sum() == 1
    free = shifted if only_shifts else _with(fit, item, FREE)
    return [max(2 * (wider.maximum - null.maximum), 0) if wider else np.nan for wider in (shifted, free)]


def _separately(fit: LatentFit, items: Bools, linking: bool = False) -> Columns:
    signed, unsigned = _areas(fit)
    found = {
        "wald_chi2": wald_tests(fit, np.flatnonzero(items), linking),
        "signed_area": signed,
        "unsigned_area": unsigned,
        **separate_effects(fit.point),
    }
    return {f"irt_{name}": values for name, values in found.items()}


def _areas(fit: LatentFit) -> Floats:
    """Return each item's signed and unsigned area: (2, item)."""
    layout, at = fit.point.constraints.layout, fit.point.parameters
    reference, focal = layout.items(at.reference), layout.items(at.focal)
    areas = np.full((2, layout.n_items), np.nan)
    # Between a rising and a falling curve the area is infinite.
    rising = (reference.a > 0) & (focal.a > 0)
    if isinstance(layout, PartialCreditLayout):
        gaps = layout.reached(at.reference, _ABILITIES) - layout.reached(at.focal, _ABILITIES)
        by_ability = np.array([layout.over_steps(gaps), layout.over_steps(np.abs(gaps))])
        areas[:, rising] = np.trapezoid(by_ability[:, rising], _ABILITIES)
    else:
        pair = reference.take(rising), focal.take(rising)
        areas[:, rising] = signed_area(*pair), unsigned_area(*pair)
    return areas


def _spanned(fit: LatentFit) -> list[Bools]:
    """Return, for each group, the items on which it gave both the lowest and the highest score."""
    layout = fit.point.constraints.layout
    counts = [group.sample.moments.counts for group in fit.point.groups]
    return [(n[layout.columns, layout.lowest] > 0) & (n[layout.columns, layout.highest] > 0) for n in counts]
