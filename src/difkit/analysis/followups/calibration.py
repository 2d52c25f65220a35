"""Cut-offs and p-values for one particular test, from a parametric bootstrap without DIF.

Published cut-offs ignore sample size, test length and the gap in ability. Here the latent model is fitted to the
data, and the same analysis is run on many data sets drawn from it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from difkit import progress
from difkit.analysis.engine import Job, Outcome, run_job
from difkit.analysis.followups.enlarged import TooManyAnchorsError
from difkit.analysis.followups.imitations import Imitations
from difkit.arrays import Array, Bools, Floats
from difkit.columns import Columns, ColumnSpec, Kind, number
from difkit.data.responses import Comparisons, Responses
from difkit.errors import InputError
from difkit.irt.fit import LatentFit
from difkit.irt.groups import Samples, only_items, paired_samples
from difkit.methods.classes import DELTA_MODERATE, ETS_MODERATE, MCFADDEN_CHANGE, R2_MODERATE, SMD_MODERATE, B
from difkit.methods.latent.model import FEWEST_ITEMS, check_model, fit_comparison
from difkit.settings.analysis import AnalyzeSettings
from difkit.tables.counter import Counter
from difkit.threads import one_blas_thread

RULES = ("severity", "ets_lr", "ets_mh", "jodoin_gierl", "zumbo_thomas", "crane", "mcfadden")
CUTOFF_COLUMNS = (
    ColumnSpec("statistic", Kind.TEXT, "Statistic"),
    number("cutoff", "Calibrated"),
    number("published_cutoff", "Published"),
    number("chance_flags", "By chance"),
    ColumnSpec("observed_flags", Kind.INTEGER, "Observed"),
)
# The parts of `_statistics`.
_SIZES_AND_FLAGS, _ROOTS = slice(-2), slice(-2, None)
# An item's p-value needs at least this many simulated data sets in which it could be estimated.
_FEWEST_REPLICATIONS = 10
# The model is fitted to about this many of a larger group. Fewer still are copied, so more would gain nothing.
_MOST_FITTED = 60_000


def published_cutoffs(settings: AnalyzeSettings) -> dict[str, float]:
    """Return the size at which each effect stops being negligible, by the published rules."""
    return {
        "effect": ETS_MODERATE,
        "beta2": ETS_MODERATE,
        "mh_delta": DELTA_MODERATE,
        **dict.fromkeys(("delta_r2_uniform", "delta_r2_nonuniform", "delta_r2_total"), R2_MODERATE),
        **{f"delta_mcfadden_{part}": MCFADDEN_CHANGE for part in ("uniform", "nonuniform", "total")},
        "beta1_change_pct": settings.crane,
        "smd_effect": SMD_MODERATE,
    }


def check_calibration(responses: Responses, settings: AnalyzeSettings) -> None:
    """Refuse data that cannot be imitated soundly."""
    if responses.operational.sum() < FEWEST_ITEMS:
        raise InputError(f"--calibrate needs at least {FEWEST_ITEMS} scored items. Leave it out.")
    check_model(responses, settings, "--calibrate")


def calibrate(outcome: Outcome, settings: AnalyzeSettings) -> tuple[Columns, Columns]:
    """Return `calibrated_p`, shaped (comparison, item), and the cut-offs, shaped (comparison, statistic).

    `outcome` is the analysis of the real data. A comparison to which no model can be fitted gets no values.
    """
    comparisons, scored = outcome.job.start.comparisons, outcome.job.start.counter.scored
    published = published_cutoffs(settings)
    p, rows = [], []
    for index, samples in enumerate(paired_samples(comparisons)):
        real = {name: values[index] for name, values in outcome.columns.items()}
        observed = _statistics(real, published)
        simulated = np.empty((0, *observed.shape), np.float32)
        with one_blas_thread:
            if fits := _fits(samples, scored[index], _fair_items(real), settings):
                alone = replace(comparisons, pairs=comparisons.pairs[index : index + 1])
                comparison = alone.merged(0) if alone.pooled else alone
                imitations = Imitations.of(comparison, fits, settings.seed)
                simulated = _simulate(imitations, settings, index, len(comparisons))
        # An item that could not be judged in the real data must not count in the simulated ones either.
        simulated[:, np.isnan(observed)] = np.nan
        p.append(_p_values(observed[:, _ROOTS], simulated[..., _ROOTS]))
        sizes = observed[:, _SIZES_AND_FLAGS], simulated[..., _SIZES_AND_FLAGS]
        rows.append(_cutoffs(*sizes, scored[index], published, settings.alpha))
    return {"calibrated_p": np.array(p)}, {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _fits(samples: Samples, scored: Bools, anchor: Bools, settings: AnalyzeSettings) -> list[LatentFit]:
    """Return the fit of the scored items, and then, only for the curves of any others, that of all items."""
    samples = samples[0].thinned(_MOST_FITTED), samples[1].thinned(_MOST_FITTED)
    if not (fit := fit_comparison(only_items(samples, scored), anchor, settings)):
        return []
    wider = None if scored.all() else fit_comparison(samples, anchor, settings)
    return [fit, wider] if wider else [fit]


def _fair_items(real: Columns) -> Bools:
    """Return the items from which the gap in ability is estimated."""
    unflagged = real["anchor_lr"] & (real["severity"] < B)
    return unflagged if unflagged.sum() >= FEWEST_ITEMS else real["anchor_lr"]


def _statistics(columns: Columns, published: dict[str, float]) -> Array:
    """Return, along a new last axis: the effects' sizes, whether each rule flags, and signed roots of T2 and T5."""
    absent = np.full(columns["severity"].shape, np.nan)
    sizes = [np.abs(columns.get(name, absent)) for name in published]
    flags = [
        np.where(columns[rule] < 0, np.nan, columns[rule] >= B) if rule in columns else absent
        for rule in RULES
    ]
    roots = [
        np.sign(columns.get(beta, absent)) * np.sqrt(columns.get(f"{test}_chi2", absent))
        for beta, test in (("beta2", "lrt_uniform"), ("beta3", "lrt_nonuniform"))
    ]
    return np.stack([*sizes, *flags, *roots], axis=-1)


def _simulate(imitations: Imitations, settings: AnalyzeSettings, index: int, comparisons: int) -> Array:
    """Return the statistics of the data sets without DIF, shaped (replication, item, statistic)."""
    wanted, published = settings.calibrate_replications, published_cutoffs(settings)
    found, done = [], 0
    for pool in imitations.pools(wanted):
        for columns in _analysed(imitations, pool, settings):
            found.append(_statistics(columns, published).astype(np.float32))
            done += len(found[-1])
            progress.advance("Calibrating", index * wanted + done, comparisons * wanted)
    return np.concatenate(found)


def _analysed(imitations: Imitations, pool: range, settings: AnalyzeSettings) -> Iterator[Columns]:
    def run(batch: Comparisons, counter: Counter | None = None) -> Columns:
        # The listener hears of replications, and not of the stages within each batch.
        with progress.heard_by(None):
            job = Job.of(batch, settings, ())
            if counter:
                job = replace(job, start=replace(job.start, counter=counter))
            return run_job(job).columns

    if counter := imitations.enlarged(pool):
        with suppress(TooManyAnchorsError):
            yield run(counter.comparisons, counter)
            return
    yield from map(run, imitations.batches(pool))


def _p_values(observed: Floats, simulated: Array) -> Floats:
    """Return the share of data sets, the real one included, in which an item lies as far from its usual place.

    Its place is its pair of signed roots. A gap in ability moves that pair away from zero, by an amount that
    depends on the item, so distance is measured from the item's own mean, in its own SDs.
    """
    p = np.full(len(observed), np.nan)
    for item in np.flatnonzero(np.isfinite(observed).all(axis=1)):
        roots = np.vstack([observed[item], simulated[:, item]])
        roots = roots[np.isfinite(roots).all(axis=1)]
        if len(roots) > _FEWEST_REPLICATIONS:
            distance = (((roots - roots.mean(axis=0)) / (roots.std(axis=0) + 1e-12)) ** 2).sum(axis=1)
            p[item] = np.mean(distance >= distance[0])
    return p


def _cutoffs(
    observed: Floats, simulated: Array, scored: Bools, published: dict[str, float], alpha: float
) -> Columns:
    """Return a row for each effect size and each rule. A rule's flags are 0 or 1, so its limit is a half."""
    limits = np.array([*published.values(), *[0.5] * len(RULES)])
    cutoff, chance = np.full((2, len(limits)), np.nan)
    for row, limit in enumerate(limits):
        values = simulated[..., row]
        if (known := ~np.isnan(values)).any():
            chance[row] = ((values >= limit).sum(axis=0) / np.maximum(known.sum(axis=0), 1)).sum()
            if row < len(published) and (known & scored).any():
                cutoff[row] = np.quantile(values[known & scored], 1 - alpha, method="higher")
    return {
        "statistic": np.array([*published, *RULES]),
        "cutoff": cutoff,
        "published_cutoff": np.array([*published.values(), *[np.nan] * len(RULES)]),
        "chance_flags": chance,
        "observed_flags": np.where(np.isnan(observed).all(axis=0), -1, (observed >= limits).sum(axis=0)),
    }
