"""What was planted in a simulated data set, in words."""

import polars as pl

from difkit.report.model.document import Block, Column, Paragraph, Table, counted
from difkit.settings.simulation import DataSettings, PopulationSettings


def describe_population(settings: PopulationSettings) -> str:
    """Return a sentence about the test and one about the groups' ability."""
    model = "graded-response" if settings.model == "graded" else settings.model.upper()
    items = (
        "The items are those of the item file."
        if settings.item_file
        else f"The test has {settings.items} {model} items."
    )
    if not settings.gap:
        return f"{items} The groups have the same mean ability."
    side = "lower" if settings.gap > 0 else "higher"
    return f"{items} The focal group's mean ability is {abs(settings.gap):g} SD {side}."


def planted(parameters: pl.DataFrame, reference: str = "reference", focal: str = "focal") -> pl.DataFrame:
    """Return the items with DIF, and a column `truth` that says in words what was done to each."""
    shift = pl.mean_horizontal(r"^focal_b\d*$") - pl.mean_horizontal(r"^b\d*$")
    harder, flatter = (
        pl.when(against_focal).then(pl.lit(focal)).otherwise(pl.lit(reference))
        for against_focal in (shift > 0, pl.col("focal_a") < pl.col("a"))
    )
    truth = (
        pl.when(dif_type="uniform")
        .then(pl.format("harder for {}", harder))
        .when(dif_type="nonuniform")
        .then(pl.format("flatter for {}", flatter))
        .when(harder == flatter)
        .then(pl.format("harder and flatter for {}", harder))
        .otherwise(pl.format("harder and steeper for {}", harder))
    )
    return parameters.filter(pl.col("dif_type") != "none").with_columns(shift=shift, truth=truth)


def summary(parameters: pl.DataFrame, settings: DataSettings) -> list[Block]:
    """Return the data set's size, and its DIF."""
    dif = planted(parameters)
    sizes = "Simulated {:,} reference and {:,} focal examinees.".format(*settings.sizes)
    found = f"DIF was planted in {counted(len(dif), 'item')}:" if len(dif) else "No item has DIF."
    columns = [
        Column("item", "Item"),
        Column("dif_type", "DIF"),
        Column("truth", "The item is"),
        Column("shift", "Shift in b", "+.2f"),
        Column("area", "Area", ".2f"),
    ]
    lead = Paragraph(f"{sizes} {describe_population(settings)} {found}")
    return [lead, Table(dif, columns)] if len(dif) else [lead]
