"""A study's figures: rates by test, power curves, and null distributions against the chi-square."""

from collections.abc import Callable, Collection
from functools import partial

import polars as pl

from difkit.methods.distributions import Z
from difkit.report.model.figure import (
    FAINT,
    REFERENCE,
    Axis,
    Figure,
    Line,
    Mark,
    Plot,
    Points,
    Rule,
    Values,
    intervals,
    series_style,
    shortened,
)
from difkit.report.study.names import names_of
from difkit.studies.record import StudyRecord

MOST_PANELS = 24
TITLES = {
    "none": "Fair items",
    "uniform": "Uniform DIF",
    "nonuniform": "Nonuniform DIF",
    "mixed": "Mixed DIF",
}


def final_stage(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the final stage, or of the first if only that was recorded."""
    final = table.filter(stage="final")
    return table if final.is_empty() else final


def by_name(record: StudyRecord) -> dict[str, Callable[[], Figure]]:
    """Return a way to draw each figure, by name: "rates", each factor that varies, and "null-TEST"."""
    found: dict[str, Callable[[], Figure]] = {}
    for factor in record.factors:
        if record.rates[factor].drop_nulls().n_unique() > 1:
            found[factor] = partial(_along_factor, record, factor)
    if record.quantiles is not None:
        codes = {name: test for test, name in names_of(record).items()}
        for (test,), rows in final_stage(record.quantiles).partition_by("test", as_dict=True).items():
            found[f"null-{codes[test]}"] = partial(_against_chi_square, rows, record.factors)
    return {**found, "rates": partial(_rates, record)}


def chief(names: Collection[str]) -> str:
    """Return the name of the figure that says most about the study."""
    preferred = [*(name for name in names if name.startswith("null-")), "area", "shift", "group_size"]
    return next((name for name in preferred if name in names), "rates")


def _rate_axis(dif_type: str, rows: pl.DataFrame, *, upright: bool) -> Axis:
    highest = rows.select((pl.col("rate") + 2 * pl.col("se").fill_null(0)).max()).item() or 0
    top = max(0.1, 1.1 * highest) if dif_type == "none" else 1
    # Few ticks, because a panel may be narrow.
    ticks = None if dif_type == "none" or upright else [(share, f"{share:.0%}") for share in (0, 0.5, 1)]
    return Axis("", (-0.03 * top, 1.03 * top), ticks, ".0%", grid=True)


def _columns(plots: list[Plot]) -> int:
    """Return how many panels, one for each kind of DIF, share a row."""
    long_labels = any(len(text) > 10 for plot in plots for _, text in plot.y.ticks or ())
    return min(2, len(plots)) if len(plots) == 4 or long_labels else len(plots)


def shared_alpha(record: StudyRecord) -> float | None:
    """Return the significance level, if all conditions share one."""
    factors = record.spec.factors
    named = (
        changes for levels in factors.values() if isinstance(levels, dict) for changes in levels.values()
    )
    varies = "alpha" in factors or any("alpha" in changes for changes in named)
    return None if varies else float(record.spec.analysis.get("alpha", 0.05))


def _level(record: StudyRecord, dif_type: str, *, upright: bool) -> list[Mark]:
    """Return the significance level for a panel of fair items."""
    if dif_type != "none" or (alpha := shared_alpha(record)) is None:
        return []
    label = "Significance level"
    return [Rule(y=alpha, label=label) if upright else Rule(x=alpha, label=label)]


def _rates(record: StudyRecord) -> Figure:
    plots = []
    overall = final_stage(record.means).filter(pl.col("factor").is_null())
    for (dif_type,), rows in overall.partition_by("dif_type", as_dict=True).items():
        places = list(range(len(rows)))
        marks = [
            *_level(record, dif_type, upright=False),
            share_intervals(places, rows["rate"], rows["se"], REFERENCE, upright=False),
            Points(rows["rate"].to_list(), places, REFERENCE),
        ]
        tests = Axis("", (len(rows) - 0.5, -0.5), list(enumerate(rows["test"])))
        rate = _rate_axis(dif_type, rows, upright=False)
        plots.append(Plot(marks, rate, tests, TITLES[dif_type], 60 + 22 * len(rows)))
    caption = "Over all conditions, with 95% Monte Carlo intervals."
    return Figure(plots, "Share of items flagged", caption, _columns(plots))


def _along_factor(record: StudyRecord, factor: str) -> Figure:
    """Rates against a numeric factor are curves. Other factors' levels lie down the side, unjoined."""
    numeric = record.rates[factor].dtype.is_numeric()
    plots = []
    at_levels = final_stage(record.means).filter(factor=factor)
    for (dif_type,), rows in at_levels.partition_by("dif_type", as_dict=True).items():
        levels = rows["level"].unique(maintain_order=True).to_list()
        place = {level: float(level) if numeric else k for k, level in enumerate(levels)}
        marks = _level(record, dif_type, upright=numeric)
        places = pl.col("level").replace_strict(place, return_dtype=pl.Float64)
        rows = rows.with_columns(place=places).sort("place")
        tests = names_of(record).values()
        for k, test in enumerate(tests):
            nudge = 0 if numeric else 0.6 * ((k + 0.5) / len(tests) - 0.5)
            marks += _series(rows.filter(test=test), k, test, nudge, curve=numeric)
        rate = _rate_axis(dif_type, rows, upright=numeric)
        if numeric:
            ticks = [(value, f"{value:,g}") for value in place.values()] if len(place) == 2 else None
            plots.append(Plot(marks, Axis(factor, ticks=ticks), rate, TITLES[dif_type]))
        else:
            side = Axis("", (len(levels) - 0.5, -0.5), list(enumerate(map(shortened, levels))))
            plots.append(Plot(marks, rate, side, TITLES[dif_type], 70 + len(levels) * (16 + 7 * len(tests))))
    caption = "Averaged over any other factors, with 95% Monte Carlo intervals."
    return Figure(plots, f"Share of items flagged, by {factor}", caption, _columns(plots))


def share_intervals(at: Values, share: pl.Series, se: pl.Series, color: str, *, upright: bool) -> Line:
    """Return 95% Monte Carlo intervals."""
    low, high = (share - Z * se).clip(0), (share + Z * se).clip(0, 1)
    return intervals(at, low.to_list(), high.to_list(), color, upright=upright)


def _series(rows: pl.DataFrame, index: int, label: str, nudge: float, *, curve: bool) -> list[Mark]:
    color, shape, dash = series_style(index)
    at, rate = (rows["place"] + nudge).to_list(), rows["rate"].to_list()
    bars = share_intervals(at, rows["rate"], rows["se"], color, upright=curve)
    if curve:
        return [bars, Line(at, rate, color, label, dash), Points(at, rate, color, label, shape)]
    return [bars, Points(rate, at, color, label, shape)]


def _against_chi_square(quantiles: pl.DataFrame, factors: list[str]) -> Figure:
    """A panel for each studied item, with a line for each condition; or else a panel for each condition."""
    conditions = [name for name in factors if name not in ("item_type", "area")]
    by_item = "item_type" in factors and quantiles.select("test", *conditions).n_unique() <= 8
    panel_keys, line_keys = (["item_type"], conditions) if by_item else (factors, [])
    panels = quantiles.partition_by("test", *panel_keys)
    reach = 1.05 * quantiles.select(pl.max_horizontal("expected", "observed").max()).item()
    end = quantiles.select(pl.max("expected")).item()
    plots = []
    for panel in panels[:MOST_PANELS]:
        marks: list[Mark] = [Line([0, end], [0, end], FAINT, "Perfect fit", width=1)]
        for k, rows in enumerate(panel.partition_by("test", *line_keys)):
            color, shape, dash = series_style(k)
            x, y, label = rows["expected"].to_list(), rows["observed"].to_list(), _naming(rows, line_keys)
            marks += [Line(x, y, color, label, dash, 1.25), Points(x, y, color, label, shape, 5)]
        axes = Axis("Chi-square quantile"), Axis("Observed", (0, reach), grid=True)
        plots.append(Plot(marks, *axes, _naming(panel, panel_keys), 190))
    caption = (
        "Quantiles from the 10th to the 99th percentile. Points above the line mean too many false positives."
    )
    if len(panels) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(panels)} panels are shown."
    return Figure(
        plots, f"{quantiles['test'][0]} on fair items, against the chi-square", caption, min(3, len(plots))
    )


def _naming(rows: pl.DataFrame, keys: list[str]) -> str:
    values = [(key, rows[key][0]) for key in keys if rows[key][0] is not None]
    return ", ".join(value if isinstance(value, str) else f"{key} {value}" for key, value in values)
