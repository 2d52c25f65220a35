"""Power by simulation: climb a ladder of sample sizes or DIF sizes, and read the answer off the curve."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtri

from difkit import progress
from difkit.arrays import Floats
from difkit.errors import InputError, Remedy
from difkit.methods.distributions import Z
from difkit.settings.power import PowerSettings
from difkit.settings.simulation import PopulationSettings
from difkit.settings.study import StudySpec
from difkit.stored import or_none
from difkit.studies.blueprint import TrueItems, refuse_idle_settings
from difkit.studies.conditions import ItemReader, cross_factors
from difkit.studies.item_table import read_items
from difkit.studies.record import PowerRecord
from difkit.studies.recorded import methods_of
from difkit.studies.runner import replicate
from difkit.studies.totals import RunningTotals

# Of the smaller group.
GROUP_SIZES = (20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 1500, 2000, 3000, 5000, 10_000, 20_000)
DIF_SIZES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0)
# The answer is interpolated between two points whose power differs by no more than this.
_WIDEST_STEP = 0.25


class Rung(NamedTuple):
    group_size: int
    focal_size: int
    size: float
    power: float
    se: float
    false_positives: float


def find_power(settings: PowerSettings) -> PowerRecord:
    """Answer the question that the settings leave open."""
    methods_of(settings.test, "--test")
    size = settings.area if settings.shift is None else settings.shift
    unit = "shift" if settings.area is None and settings.dif_type == "uniform" else "area"
    simulate = partial(_simulate, settings, unit, cache(_fair_items))
    if settings.group_size is None:
        assert size is not None
        sought = "group_size"
        curve = _climb(lambda n: simulate(_sizes(n, settings), size), GROUP_SIZES, settings)
        # Power's normal quantile is nearly linear in the root of the sample size, and in the size of the DIF.
        along = np.sqrt([point.group_size for point in curve])
    else:
        sizes = settings.group_size, settings.focal_size or settings.group_size
        if size is not None:
            return _at_one_point(_with_results(simulate(sizes, size), settings), unit, settings)
        sought = unit
        curve = _climb(partial(simulate, sizes), DIF_SIZES, settings)
        along = np.array([point.size for point in curve])
    return _from_curve(curve, along, sought, unit, settings)


def _fair_items(path: str) -> TrueItems:
    """Return an item file's items without any DIF that it holds, so that the planted item is the only one."""
    items = read_items(path)
    return replace(items, focal=items.reference)


def _sizes(smaller: float, settings: PowerSettings) -> tuple[int, int]:
    ratio = settings.ratio or 1
    return round(smaller * max(ratio, 1)), round(smaller / min(ratio, 1))


def _simulate(
    settings: PowerSettings, unit: str, reader: ItemReader, sizes: tuple[int, int], size: float
) -> Rung:
    """Run a study of tests with one DIF item each. An item that cannot be fitted counts as not found."""
    item = {"type": settings.dif_type, "a": settings.item_a, "b": settings.item_b, unit: size}
    data = {name: getattr(settings, name) for name in PopulationSettings.model_fields}
    table: dict[str, Any] = {
        "replications": settings.replications,
        "seed": settings.seed,
        "data": {**data, "group_size": sizes[0], "focal_size": sizes[1], "dif": [item]},
        "analysis": {"alpha": settings.alpha, "purify": settings.purify},
        "record": {"tests": [settings.test], "stages": ["final"]},
    }
    spec = StudySpec.model_validate(table)
    [condition] = cross_factors(spec, reader)
    refuse_idle_settings([condition.blueprint])
    tally = RunningTotals.empty(1, len(condition.kinds))
    task = f"{sizes[0]:,} and {sizes[1]:,} examinees, {unit} {size:g}"
    for _ in replicate(spec, [condition], [tally], settings):
        progress.advance(task, tally.replications, spec.replications)
    fair = np.array([[kind.dif_type == "none" for kind in condition.kinds]])
    false_positives, _ = tally.sums(fair).rate_and_error()
    power = tally.sums(~fair).flagged.item() / spec.replications
    se = np.sqrt(power * (1 - power) / spec.replications)
    return Rung(*sizes, size, power, se, false_positives.item())


def _with_results(point: Rung, settings: PowerSettings) -> Rung:
    """Refuse a test that judged no fair item and found nothing: it does not apply, rather than lacking power."""
    if np.isnan(point.false_positives) and not point.power:
        verdict = Remedy("Use the verdict's class", {"test": "severity"})
        raise InputError(
            f"The test {settings.test} gives no result for these items with {point.group_size:,} and "
            f"{point.focal_size:,} examinees. Choose another --test or another --model.",
            *([] if settings.test == "severity" else [verdict]),
        )
    return point


def _climb(simulate: Callable[[float], Rung], ladder: Sequence[float], settings: PowerSettings) -> list[Rung]:
    """Return points from well below the wanted power to well above it, or to the ladder's ends."""
    wanted = settings.power
    middle = len(ladder) // 2 - 1
    points = {ladder[middle]: _with_results(simulate(ladder[middle]), settings)}
    for rung in ladder[middle - 1 :: -1]:
        if points[min(points)].power <= wanted / 2:
            break
        points[rung] = simulate(rung)
    for rung in ladder[middle + 1 :]:
        if points[max(points)].power >= (1 + wanted) / 2:
            break
        points[rung] = simulate(rung)
    for _ in range(5):
        rungs = sorted(points)
        above = next((k for k, rung in enumerate(rungs) if points[rung].power >= wanted), 0)
        if not above or points[rungs[above]].power - points[rungs[above - 1]].power <= _WIDEST_STEP:
            break
        between = (rungs[above - 1] + rungs[above]) / 2
        points[between] = simulate(between)
    return [points[rung] for rung in sorted(points)]


def _crossing(along: Floats, power: Floats, settings: PowerSettings) -> float | None:
    """Return where the curve first reaches the wanted power."""
    if not (reached := power >= settings.power).any():
        return None
    if not (above := int(reached.argmax())):
        return float(along[0])
    edge = min(0.5 / settings.replications, (1 - settings.power) / 2)
    around = slice(above - 1, above + 1)
    return float(np.interp(ndtri(settings.power), ndtri(power[around].clip(edge, 1 - edge)), along[around]))


def _from_curve(
    curve: list[Rung], along: Floats, sought: str, unit: str, settings: PowerSettings
) -> PowerRecord:
    table = _table(curve)
    power, margin = table["power"].to_numpy(), Z * table["se"].to_numpy()
    answer, low, high = (_crossing(along, power + side * margin, settings) for side in (0, 1, -1))
    false_positives = None if answer is None else np.interp(answer, along, [p.false_positives for p in curve])
    group_size: int | None
    focal_size: int | None
    group_size, focal_size, size = curve[0].group_size, curve[0].focal_size, answer
    if sought == "group_size":
        answer, low, high = (root and float(np.ceil(root**2 - 1e-9)) for root in (answer, low, high))
        size, group_size = curve[0].size, None if answer is None else int(answer)
        focal_size = None if answer is None else int(np.ceil(answer / (settings.ratio or 1)))
    return PowerRecord(
        group_size=group_size,
        focal_size=focal_size,
        size=size,
        sought=sought,
        unit=unit,
        power=settings.power,
        low=low,
        high=high,
        false_positives=or_none(false_positives),
        curve=table,
        settings=settings,
    )


def _at_one_point(point: Rung, unit: str, settings: PowerSettings) -> PowerRecord:
    # Wilson's interval, which keeps a width when every replication agrees.
    pull = Z**2 / settings.replications
    centre, margin = point.power + pull / 2, np.hypot(Z * point.se, pull / 2)
    return PowerRecord(
        sought="power",
        group_size=point.group_size,
        focal_size=point.focal_size,
        size=point.size,
        unit=unit,
        power=float(point.power),
        low=max(float((centre - margin) / (1 + pull)), 0),
        high=min(float((centre + margin) / (1 + pull)), 1),
        false_positives=or_none(point.false_positives),
        curve=_table([point]),
        settings=settings,
    )


def _table(curve: list[Rung]) -> pl.DataFrame:
    return pl.DataFrame(list(map(tuple, curve)), Rung.__annotations__, orient="row").fill_nan(None)
