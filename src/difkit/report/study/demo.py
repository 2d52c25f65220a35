"""What the demo says before and after its analysis."""

import polars as pl

from difkit.report.model.document import Block, Column, Heading, Paragraph, Table, counted, in_words
from difkit.report.study.simulation import planted
from difkit.settings.simulation import DataSettings


def opening(settings: DataSettings, reference: str, focal: str) -> list[Block]:
    text = (
        f"A simulated English exam: {settings.items} multiple-choice items, taken by {settings.sizes[0]} "
        f"{reference} and {settings.sizes[1]} {focal} students. difkit was not told which items are unfair. "
        "This is what it found:"
    )
    return [Paragraph(text)]


def closing(parameters: pl.DataFrame, items: pl.DataFrame, reference: str, focal: str) -> list[Block]:
    """Return the planted DIF beside the verdicts, and the command for one's own file."""
    truth = planted(parameters, reference, focal).join(
        items.select("item", "severity"), "item", maintain_order="left"
    )
    flagged = items.filter(pl.col("severity").is_in(["B", "C"]))["item"]
    by_chance = [name for name in flagged if name not in truth["item"]]
    fair = counted(len(items) - len(truth), "fair item")
    chance = (
        f"It also flagged {len(by_chance)} of the {fair} ({in_words(by_chance)}), as chance will have it "
        "in a sample this small. A flag is a reason to read an item, not proof."
        if by_chance
        else f"None of the {fair} was flagged."
    )
    columns = [
        Column("item", "Item"),
        Column("dif_type", "DIF"),
        Column("truth", "The item was made"),
        Column("severity", "Verdict", "class"),
    ]
    return [
        Heading("What was planted"),
        Table(truth, columns),
        Paragraph(f"difkit flagged {len(flagged) - len(by_chance)} of these {len(truth)}. {chance}"),
        Heading("Now with your own file"),
        Paragraph("It needs a row for each examinee, a column for each item, and one for the group:"),
        Paragraph("difkit analyze my_exam.csv --group gender --out report.html", "code"),
    ]
