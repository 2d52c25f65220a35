"""The screening's plots: the item map, DETECT's clusters, and an item's options."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from difkit.report.model.document import as_text
from difkit.report.model.figure import (
    CLASS_COLORS,
    CLASS_TINTS,
    FAINT,
    FOCAL,
    INK,
    REFERENCE,
    Axis,
    Boxes,
    Figure,
    Label,
    Mark,
    Plot,
    Points,
    Rule,
    series_style,
    shortened,
)
from difkit.report.screening.words import WEAK, has_clusters, is_adaptive, is_ordered
from difkit.screening.record import ScreeningRecord

MOST_POINTS = 2000
MOST_LABELS = 30
MOST_CLUSTERS = 5


def item_map(record: ScreeningRecord, marked: str | None = None) -> Figure:
    """Return each item's correlation against its proportion, naming the weak items or the `marked` one."""
    items = record.items.drop_nulls("correlation").sort("correlation", maintain_order=True)
    asked = record.settings.min_discrimination
    limit, correlation = WEAK if asked is None else asked, pl.col("correlation")
    named = items.filter(correlation < max(limit, 0) if marked is None else pl.col("item") == marked)
    step = math.ceil(items.height / MOST_POINTS) or 1
    drawn = pl.concat([named.head(MOST_LABELS), items.gather_every(step)]).unique("item", maintain_order=True)
    low, high = min([0, limit, *items["correlation"]]) - 0.06, max([0.5, limit, *items["correlation"]]) + 0.06
    marks: list[Mark] = [Boxes([(-math.inf, math.inf, -math.inf, 0)], CLASS_TINTS["C"]), Rule(y=limit)]
    weak = f"{'Correlation under' if asked is None else 'Dropped: under'} {limit:g}"
    for rows, color, label, shape in (
        (drawn.filter(correlation >= max(limit, 0)), REFERENCE, "Item", "circle"),
        (drawn.filter(correlation.is_between(0, limit, "left")), CLASS_COLORS["B"], weak, "diamond"),
        (drawn.filter(correlation < 0), CLASS_COLORS["C"], "Negative: check the scoring", "square"),
    ):
        x, y = rows["proportion"].to_list(), rows["correlation"].to_list()
        tips = [f"{n}: {a:.0%}, r = {as_text(b, '.2f')}" for n, a, b in zip(rows["item"], x, y, strict=True)]
        if x:
            marks.append(Points(x, y, color, label, shape, 7 if items.height < 200 else 5, tips))  # type: ignore[arg-type]
    marks += _labels(named.select("item", "proportion", "correlation").rows(), 1, high - low, MOST_LABELS)
    across = "Mean score, as a share of the top score" if is_ordered(record) else "Proportion correct"
    up = "Correlation with the outside score" if is_adaptive(record) else "Corrected item-total correlation"
    axes = Axis(across, (-0.02, 1.02), format=".0%"), Axis(up, (low, high), grid=True)
    caption = "Items further right are easier, and items higher up separate high from low scorers better."
    if step > 1:
        caption += f" One item in {step} is drawn."
    return Figure([Plot(marks, *axes, height=300)], "Item map", caption)


def cluster_map(record: ScreeningRecord) -> Figure:
    """Return the items placed by their conditional covariances, and marked by DETECT's clusters."""
    detect = record.detect
    assert detect.exploratory
    clusters = detect.exploratory.clusters
    series = [(f"Cluster {i + 1}", members, *series_style(i)[:2]) for i, members in enumerate(clusters)]
    if others := sum(clusters[MOST_CLUSTERS:], ()):
        series[MOST_CLUSTERS:] = [("Smaller clusters", others, FAINT, "circle")]
    # The axes never shrink to fit, so that noise stays a small cloud in the middle.
    across, up = (1.15 * max(1, *map(abs, side)) for side in zip(*detect.places.values(), strict=True))
    marks: list[Mark] = [Rule(x=0, dash="dotted"), Rule(y=0, dash="dotted")]
    for label, members, color, shape in series:
        x, y = zip(*(detect.places[item] for item in members), strict=True)
        marks.append(Points(x, y, color, label, shape, 7 if len(detect.places) < 200 else 5, members))
    farthest = sorted(detect.places.items(), key=lambda entry: -math.hypot(*entry[1]))
    marks += _labels([(item, *place) for item, place in farthest], 2 * across, 2 * up, 12)
    x_axis, y_axis = Axis("First contrast", (-across, across)), Axis("Second contrast", (-up, up))
    caution = "" if has_clusters(detect) else " Here the clusters are weak, and may be chance."
    return Figure(
        [Plot(marks, x_axis, y_axis, height=320)],
        "DETECT's clusters",
        "Items in the same direction from the centre go together among examinees of equal score. One ability"
        " gives one cloud at the centre." + caution,
    )


def option_bars(options: pl.DataFrame, item: str) -> Figure:
    """Return how often low and high scorers chose each of an item's options."""
    rows = options.filter(pl.col("item") == item).fill_null(0)
    # Position as well as colour tells the two apart.
    marks = [
        Boxes([(i + left, i + left + 0.34, 0, share) for i, share in enumerate(rows[name])], color, label)
        for name, left, color, label in (
            ("share_low", -0.36, FOCAL, "Low scorers (left)"),
            ("share_high", 0.02, REFERENCE, "High scorers (right)"),
        )
    ]
    options_keyed = zip((shortened(option, 14) for option in rows["option"]), rows["keyed"], strict=True)
    names = [f"{option} (key)" if keyed else option for option, keyed in options_keyed]
    across = Axis("Option", (-0.6, len(names) - 0.4), list(enumerate(names)))
    return Figure(
        [Plot(marks, across, Axis("Share who chose it", (0, 1), format=".0%", grid=True))],
        f"Options of {shortened(item, 60)}",
        "High scorers should choose the key more often than low scorers do, and the other options less.",
    )


def item_figure(record: ScreeningRecord, item: str) -> Figure:
    """Return an item's options, or without raw answers its place on the item map."""
    if record.options is not None:
        return option_bars(record.options, item)
    return replace(item_map(record, item), title=f"{shortened(item, 60)} on the item map")


def _labels(
    places: Sequence[tuple[str, float, float]], width: float, height: float, most: int
) -> Iterator[Label]:
    """Name the first `most` points, skipping those whose name would lie on another name or on a point."""
    taken: list[tuple[float, float, float]] = []
    for item, x, y in places[:most]:
        text = shortened(item, 16)
        # In shares of the plot's width and height.
        across, up, reach = x / width, y / height, 0.007 * len(text) + 0.004
        hits_name = any(abs(across - a) < reach + r and abs(up - b) < 0.05 for a, b, r in taken)
        hits_point = any(abs(x - a) < reach * width and 0.01 < (b - y) / height < 0.065 for _, a, b in places)
        if not hits_name and not hits_point:
            taken.append((across, up, reach))
            yield Label(x, y, text, INK, shift=(0, 10))
