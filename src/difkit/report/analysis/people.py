"""What DIF does to people's estimates of the trait. Only groups and bands of ten or more are shown."""

from collections.abc import Iterator, Sequence

from difkit.analysis.record import AnalysisRecord
from difkit.columns import SIDES
from difkit.report.analysis.comparison import Comparison, comparisons
from difkit.report.analysis.curves import group_labels
from difkit.report.analysis.tables import keyed
from difkit.report.model.document import Block, Column, Heading, Paragraph, Table, as_text, counted
from difkit.report.model.figure import Axis, Figure, Line, Mark, Plot, Points, Rule, series_style

# With more comparisons than this, a table takes the place of sentences.
_MOST_IN_WORDS = 3
_MOST_PLOTS = 12
# The plot reaches at least this far, so that a trifling change looks it.
_LEAST_REACH = 0.25
_COLUMNS = (
    Column("n_adjusted", "Items adjusted"),
    Column("difference", "before", "+.2f", "Reference's lead"),
    Column("difference_adjusted", "after", "+.2f", "Reference's lead"),
    Column("moved_reference", "reference", over="Moved"),
    Column("moved_focal", "focal", over="Moved"),
)


def section(record: AnalysisRecord, brief: bool) -> Iterator[Block]:
    if record.person_effects is None:
        return
    views = comparisons(record)
    yield Heading("What DIF does to people")
    if len(views) <= _MOST_IN_WORDS:
        yield from (Paragraph(_in_words(view)) for view in views)
    else:
        note = "Leads are in SDs of the IRT scale. Those who moved did so by more than their standard error."
        yield keyed(record, Table(record.person_effects, _COLUMNS, note=note))
    if not brief and (plots := figure(views)):
        yield plots


def _in_words(view: Comparison) -> str:
    (row,) = view.rows("person_effects")
    title = f"{view.pair}: " if view.record.comparisons.height > 1 else ""
    if row["difference"] is None:
        return f"{title}A group is too small for its IRT estimates to be described."
    # The lead is told from the side of the group that had it.
    sign = 1 if row["difference"] >= 0 else -1
    ahead = view.the(view.about["reference" if sign > 0 else "focal"])
    before = f"{title}On the IRT estimate, {ahead} is higher by {abs(row['difference']):.2f} SD."
    if row["difference_adjusted"] is None:
        return f"{before} It is not adjusted, because the data cannot say which items are fair."
    if not row["n_adjusted"]:
        return f"{before} No item is adjusted for in this comparison."
    people = counted(view.about["n_reference"] + view.about["n_focal"], view.say("person"))
    return (
        f"{before} With each group's own parameters for {counted(row['n_adjusted'], 'item')}, that becomes "
        f"{as_text(sign * row['difference_adjusted'], '.2f')}. Of {people}, "
        f"{row['moved_reference'] + row['moved_focal']:,} moved by more than their standard error."
    )


def figure(views: Sequence[Comparison]) -> Figure | None:
    """Return the mean change along the trait, for the comparisons in which anything was adjusted."""
    adjusted = [view for view in views if any(row["n_adjusted"] for row in view.rows("person_effects"))]
    if not adjusted:
        return None
    return Figure(
        [_plot(view, len(views) > 1) for view in adjusted[:_MOST_PLOTS]],
        "How the estimates change once DIF is allowed for",
        "Each point is the mean of a tenth of a group, or of ten people or more. Above zero, the unfair items had "
        "made the estimates too low.",
        columns=min(len(adjusted), 2),
    )


def _plot(view: Comparison, titled: bool) -> Plot:
    bands = view.rows("person_bands")
    marks: list[Mark] = [Rule(y=0)]
    reach = _LEAST_REACH
    for index, side in enumerate(SIDES):
        x, y = ([band[f"{name}_{side}"] for band in bands] for name in ("theta", "change"))
        (color, shape, dash), label = series_style(index), "" if titled else view.name(view.about[side])
        marks += [Line(x, y, color, label, dash), Points(x, y, color, label, shape)]
        reach = max(reach, *(1.1 * abs(change or 0) for change in y))
    if titled:
        marks += group_labels(view)
    change = Axis("Change (SD)", (-reach, reach), grid=True)
    return Plot(marks, Axis("IRT estimate before (SD)"), change, view.title if titled else "")
