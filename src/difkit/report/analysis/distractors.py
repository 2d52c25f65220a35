"""Which wrong option draws a group: on an item's card in words and a picture, and in the summary."""

import math
from collections.abc import Iterator, Sequence

from difkit.analysis.followups.distractors import OMITTED
from difkit.report.analysis.comparison import FLAGS, Comparison
from difkit.report.analysis.rows import Row
from difkit.report.model.document import Beside, Block, Bullets, Folded, Paragraph, as_text
from difkit.report.model.figure import (
    FOCAL,
    MUTED,
    REFERENCE,
    Axis,
    Boxes,
    Figure,
    Label,
    Mark,
    Plot,
    shortened,
)
from difkit.screening.options import OTHER

_MOST_IN_BRIEF = 6
_SUBJECTS = {OMITTED: "leaving it blank", OTHER: "giving a rarer answer"}


def on_card(view: Comparison, row: Row) -> Iterator[Block]:
    """Yield the options of an item that is flagged, or that has a flagged option."""
    options = view.options[row["item"]]
    drawing = [option for option in options if option["flagged"]]
    if not options or options[0]["share_focal"] is None or not (drawing or row["severity"] in FLAGS):
        return
    words: list[Block] = [Paragraph(f"{_finding(view, option)} {_odds(option)}") for option in drawing]
    if drawing and row["severity"] not in FLAGS:
        words.append(Paragraph("Among so many options, this may be chance.", "note"))
    elif not drawing and any(option["flagged"] is not None for option in options):
        words.append(Paragraph("No one wrong option clearly draws either group more than the others do."))
    elif not drawing:
        words.append(Paragraph("There are too few wrong answers to say whether one option draws a group."))
    figure = Figure([_plot(view, options)])
    if drawing:
        yield Beside(words, figure)
    else:
        yield from words
        yield Folded("The options that each group chose", [figure], screen_only=True)


def in_brief(views: Sequence[Comparison]) -> Iterator[Block]:
    """Yield the flagged options of flagged items."""
    lines = [
        f"{view.titled(row['item'])}: {_finding(view, option)}"
        for view in views
        for row in view.flagged
        for option in view.options[row["item"]]
        if option["flagged"]
    ]
    if len(lines) > _MOST_IN_BRIEF:
        lines[_MOST_IN_BRIEF:] = [f"The report's cards have {len(lines) - _MOST_IN_BRIEF} more such options."]
    if lines:
        yield Bullets(lines)


def _finding(view: Comparison, option: Row) -> str:
    drawn, other = ("focal", "reference") if option["log_or"] > 0 else ("reference", "focal")
    subject = _SUBJECTS.get(option["option"], f"option {shortened(option['option'], 40)}")
    return (
        f"Among wrong answers, {subject} draws {view.the(option[drawn])}. At equal score it is the choice of "
        f"{as_text(option[f'share_{drawn}'], '.0%')} of them, and of {as_text(option[f'share_{other}'], '.0%')} of "
        f"{view.the(option[other])}."
    )


def _odds(option: Row) -> str:
    if option["log_or_se"] is None:
        return "The odds ratio is too extreme to estimate."
    ratio = math.exp(abs(option["log_or"]))
    return f"When they are wrong, their odds of it are {ratio:.1f} times as high."


def _plot(view: Comparison, options: Sequence[Row]) -> Plot:
    marks: list[Mark] = []
    # Position as well as colour tells the groups apart.
    for side, left, color, name in (
        ("reference", -0.38, REFERENCE, f"{view.reference} (left)"),
        ("focal", 0.02, FOCAL, f"{view.focal} (right)"),
    ):
        shares = list(enumerate(option[f"share_{side}"] for option in options))
        marks.append(Boxes([(i + left, i + left + 0.36, 0, share) for i, share in shares], color, name))
        if len(options) <= 6:
            marks += [
                Label(i + left + 0.18, share, f"{100 * share:.0f}", MUTED, shift=(0, 7))
                for i, share in shares
            ]
    ticks = [(i, _name(option, 45 // len(options))) for i, option in enumerate(options)]
    highest = max(option[f"share_{side}"] for option in options for side in ("reference", "focal"))
    return Plot(
        marks,
        Axis("Option", (-0.6, len(options) - 0.4), ticks),
        Axis("Share at equal score", (0, highest * 1.15), format=".0%", grid=True),
        height=170,
    )


def _name(option: Row, room: int) -> str:
    name = {OMITTED: "blank", OTHER: "other"}.get(option["option"]) or shortened(option["option"], room)
    return f"{name} (key)" if option["keyed"] else name
