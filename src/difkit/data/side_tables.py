"""Read the small tables that accompany data, such as item parameters or item texts."""

import polars as pl

from difkit.data.arguments import data_paths
from difkit.data.formats.files import read_cells
from difkit.data.table import column_names
from difkit.errors import InputError


def read_side_table(path: object, encoding: str | None = None) -> pl.DataFrame:
    """Return delimited text or a workbook's first sheet as text columns, named by the first full row.

    Cells are stripped, and empty ones are null. `difkit.data.values.as_number` reads either decimal mark.
    """
    rows = [[cell.strip() for cell in row] for row in read_cells(data_paths(path)[0], encoding)]
    rows = [row for row in rows if any(row)]
    if not rows:
        raise InputError(f"'{path}' is empty. It needs a row of column names, and then a row for each item.")
    filled = [sum(map(bool, row)) for row in rows]
    at = next(i for i, count in enumerate(filled) if count > max(filled) / 2)
    names = column_names(rows[at])
    for row in rows[at + 1 :]:
        if any(row[len(names) :]):
            raise InputError(
                f"The row of '{path}' that begins '{row[0][:40]}' has more cells than there are column names. "
                "Put quotation marks around a cell that holds the separator."
            )
    cells = {name: [row[i : i + 1] for row in rows[at + 1 :]] for i, name in enumerate(names) if name}
    return pl.DataFrame(
        [pl.Series(n, ["".join(cell) or None for cell in c], pl.String) for n, c in cells.items()]
    )
