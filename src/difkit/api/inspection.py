"""`difkit.inspect`: what difkit makes of each column, and its doubts."""

from pathlib import Path
from typing import Any, Self

from difkit.api import signatures
from difkit.checks import find_cautions
from difkit.data import input_paths, split_columns
from difkit.data.inspection.record import InspectionRecord
from difkit.data.inspection.run import inspect_table
from difkit.data.opened import OpenedTable
from difkit.output.files import PathLike, pinned
from difkit.output.item_maps import save_item_map
from difkit.settings.reading import ReadSettings

__all__ = ["Inspection", "OpenedTable", "inspect"]


class Inspection(InspectionRecord):
    """What `inspect` found: `n_rows`, `columns`, `first_rows`, `items`, `doubts`, `notes` and `item_map`."""

    _inputs: tuple[Path, ...] = ()

    @classmethod
    def of(cls, record: InspectionRecord, inputs: list[Path]) -> Self:
        result = cls(**vars(record))
        object.__setattr__(result, "_inputs", tuple(map(pinned, inputs)))
        return result

    def summary(self, all_columns: bool = False, *, in_python: bool = True) -> str:
        """Return it as text in 80 columns. `all_columns` gives each column a line, even where many are alike.

        Remedies are spelled as keywords, or unless `in_python` as options of the command line.
        """
        from difkit.report.inspection.report import summary
        from difkit.report.render import terminal

        return terminal.render(summary(self, all_columns, in_python))

    def save(self, *paths: PathLike) -> None:
        """Write the item map as .csv, .xlsx or .parquet, to edit and then give as `item_map`."""
        save_item_map(self.item_map, paths, self._inputs)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from difkit.report.inspection.report import summary
        from difkit.report.render import page

        return page.fragment(summary(self, all_columns=False, in_python=True))


@signatures.inspect
def inspect(data: Any, **options: Any) -> Inspection:
    """Show what difkit makes of each column, and what would stop an analysis.

    `data` and the keywords are those of `analyze`, and none is required. Whatever `analyze` would refuse in a
    readable table is returned as a doubt, with its `columns` and `remedies`.

    >>> found = difkit.inspect(difkit.simulate(items=20).responses, group="group")
    >>> len(found.items), found.doubts
    (20, ())

    `found.save("items.csv")` writes an item map, in which to give each item its key, recoding, scale and wording.
    """
    named, columns = split_columns(options)
    settings = ReadSettings.parse(named)
    return Inspection.of(inspect_table(data, settings, columns, find_cautions), input_paths(data, settings))
