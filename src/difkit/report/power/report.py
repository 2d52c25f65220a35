"""The report of a power analysis."""

import polars as pl

from difkit.errors import InputError
from difkit.irt.curves import D
from difkit.report.model.document import Block, Column, Document, Paragraph, Table
from difkit.report.model.figure import FOCAL, REFERENCE, Axis, Figure, Line, Mark, Plot, Points, Rule
from difkit.report.study.figures import share_intervals
from difkit.report.study.names import name_of
from difkit.report.study.simulation import describe_population
from difkit.settings.reporting import ReportSettings
from difkit.studies.record import PowerRecord


def main_table(record: PowerRecord) -> pl.DataFrame:
    return record.curve


def summary(record: PowerRecord, all_items: bool) -> list[Block]:
    settings = record.settings
    columns = [
        Column("group_size", "Reference"),
        Column("focal_size", "Focal"),
        Column("size", record.unit.capitalize(), ".3g"),
        Column("power", "Power", ".2f"),
        Column("se", "SE", ".3f"),
        Column("false_positives", "Fair items flagged", ".3f"),
    ]
    rule = "difkit's verdict (severity B or C)" if settings.test == "severity" else name_of(settings.test)
    assumptions = (
        f"{describe_population(settings)} One item has DIF, with a = {settings.item_a:g} and "
        f"b = {settings.item_b:g} in the reference group, and counts as found when {rule} flags it at alpha "
        f"{settings.alpha:g}. A flatter, very easy or very hard item needs more examinees: see --item-a and "
        f"--item-b. Each row is {settings.replications:,} simulated tests."
    )
    return [
        Paragraph(_finding(record), "lead"),
        *_in_logits(record),
        *_cautions(record),
        Table(record.curve, columns),
        Paragraph(assumptions, "note"),
    ]


def document(record: PowerRecord, settings: ReportSettings) -> Document:
    *findings, table, note = summary(record, False)
    blocks = [*findings, figure(record, None), table, note]
    return Document("Power to find DIF", blocks, f"difkit {record.version}")


def figure(record: PowerRecord, name: str | None) -> Figure:
    if name is not None:
        raise InputError(
            f"A power analysis has one plot, so there is none named '{name}'. Leave the name out."
        )
    by_sample = record.sought == "group_size"
    x = record.curve["group_size" if by_sample else "size"].to_list()
    power, fair = record.curve["power"], record.curve["false_positives"].to_list()
    marks: list[Mark] = [
        Rule(y=record.settings.power, label="Wanted power"),
        share_intervals(x, power, record.curve["se"], REFERENCE, upright=True),
        Line(x, power.to_list(), REFERENCE, "DIF item found"),
        Points(x, power.to_list(), REFERENCE, "DIF item found"),
        Line(x, fair, FOCAL, "Fair items flagged", "dashed"),
        Points(x, fair, FOCAL, "Fair items flagged", "triangle"),
    ]
    label = "Examinees in the reference group" if by_sample else f"Size of the DIF ({record.unit})"
    plot = Plot(marks, Axis(label), Axis("Share", (-0.02, 1.02), format=".0%", grid=True), height=300)
    return Figure([plot], "Power curve", "Bars are 95% Monte Carlo intervals.")


def _finding(record: PowerRecord) -> str:
    wanted, last = f"{record.settings.power:.0%} power", record.curve.row(-1, named=True)
    sample = _sample(record.group_size or last["group_size"], record.focal_size or last["focal_size"])
    dif = _dif(record, last["size"] if record.size is None else record.size)
    if record.sought == "power":
        return f"With {sample}, {dif} is found {record.power:.0%} of the time{_interval(record, '.0%')}."
    if record.group_size is None or record.size is None:
        best = f"with {sample}, {dif} is found {last['power']:.0%} of the time"
        return f"Nothing that was tried reaches {wanted}: {best}."
    if record.curve["power"][0] >= record.settings.power:
        return f"Even the least that was tried gives {wanted}: {sample}, and {dif}."
    if record.sought == "group_size":
        return f"To find {dif} with {wanted}, you need about {sample}{_interval(record, ',.0f')}."
    return f"With {sample}, the least DIF found with {wanted} is {dif}{_interval(record, '.2g')}."


def _sample(reference: int, focal: int) -> str:
    return (
        f"{reference:,} examinees a group"
        if reference == focal
        else f"{reference:,} reference and {focal:,} focal examinees"
    )


def _dif(record: PowerRecord, size: float) -> str:
    if record.unit == "shift":
        return f"a shift of {round(size, 3):g} in difficulty"
    return f"an area of {round(size, 3):g} ({record.settings.dif_type} DIF)"


def _in_logits(record: PowerRecord) -> list[Block]:
    """Whoever takes a shift for logits plans a sample that is far too small."""
    if record.unit != "shift" or record.size is None:
        return []
    logits = D * record.settings.item_a * record.size
    text = f"A shift is in SDs of ability. On this item it is {logits:.2f} logits, the unit of a Rasch DIF contrast."
    return [Paragraph(text)]


def _interval(record: PowerRecord, form: str) -> str:
    if record.low is None or record.high is None:
        return ""
    return f" (Monte Carlo interval {record.low:{form}} to {record.high:{form}})"


def _cautions(record: PowerRecord) -> list[Block]:
    cautions = []
    if record.group_size is None and record.settings.test == "severity":
        cautions.append(
            "The verdict flags DIF only when it is at least moderate, however large the sample. "
            "To find DIF of any size, use a test: --test lrt_joint."
        )
    if (record.false_positives or 0) > 2 * record.settings.alpha:
        cautions.append(
            f"This rule also flags {record.false_positives:.0%} of fair items there, so a flag says little."
        )
    return [Paragraph(text, "warning") for text in cautions]
