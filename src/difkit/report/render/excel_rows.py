"""The rows of long sheets, put into a finished workbook. xlsxwriter takes seconds for each million cells.

It is given only each column's `samples`. Every cell is then written as its sample was, by polars.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
from xlsxwriter.utility import xl_col_to_name

# A cell's column, and what follows its address.
_CELL = re.compile(r'<c r="([A-Z]+)\d+(".*?</c>)')
_CELLS_AT_A_TIME = 200_000
_QUICK_COMPRESSION = 2


def samples(column: pl.Series) -> list[Any]:
    """Return the column's distinct values, to write under its heading. One zero stands for all finite numbers."""
    if not column.dtype.is_numeric():
        return column.drop_nulls().unique().sort().to_list()
    return [0, *column.filter(~column.is_finite()).unique().sort()]


def filled(workbook: bytes, frames: Mapping[int, pl.DataFrame]) -> bytes:
    """Return the workbook with these frames, by their sheets' numbers from 1, in the place of their samples."""
    by_name = {f"xl/worksheets/sheet{number}.xml": frame for number, frame in frames.items()}
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as draft,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=_QUICK_COMPRESSION) as whole,
    ):
        for name in draft.namelist():
            if name not in by_name:
                whole.writestr(name, draft.read(name))
                continue
            # Past 2 GB a part needs the larger form of the archive, which must be chosen beforehand.
            large = math.prod(by_name[name].shape) > 30_000_000
            with whole.open(name, "w", force_zip64=large) as part:
                for text in _sheet(draft.read(name).decode(), by_name[name]):
                    part.write(text.encode())
    return buffer.getvalue()


def _sheet(draft: str, frame: pl.DataFrame) -> Iterator[str]:
    head, _, rest = draft.partition("</row>")
    body, _, foot = rest.partition("</sheetData>")
    letters = [xl_col_to_name(place) for place in range(frame.width)]
    written: dict[str, list[str]] = {letter: [] for letter in letters}
    for letter, cell in _CELL.findall(body):
        written[letter].append(cell)
    extent = f'<dimension ref="A1:{letters[-1]}{frame.height + 1}"/>'
    yield re.sub("<dimension [^>]*>", extent, head) + "</row>"
    lettered = pl.DataFrame(dict(zip(letters, frame, strict=True)))
    cells = [_cells(column, written[column.name]) for column in lettered if column.count()]
    row = pl.concat_str(pl.format('<row r="{}">', "row"), *cells, pl.lit("</row>"), ignore_nulls=True)
    numbered = lettered.with_row_index("row", 2).cast({"row": pl.String})
    for some in numbered.iter_slices(max(1, _CELLS_AT_A_TIME // frame.width)):
        yield some.select(row.str.join()).item()
    yield "</sheetData>" + foot


def _cells(column: pl.Series, written: list[str]) -> pl.Expr:
    """Return each cell's XML, or null where it has no value."""
    value, values = pl.col(column.name), samples(column)
    start = pl.lit(f'<c r="{column.name}'), pl.col("row")
    if not column.dtype.is_numeric():
        return pl.concat_str(*start, value.replace_strict(values, written, return_dtype=pl.String))
    before, after = written[0].split("<v>0</v>")
    number = pl.concat_str(*start, pl.lit(f"{before}<v>"), value, pl.lit(f"</v>{after}"))
    if len(values) == 1:
        return number
    word = value.replace_strict(values[1:], written[1:], default=None, return_dtype=pl.String)
    return pl.coalesce(pl.concat_str(*start, word), number)
