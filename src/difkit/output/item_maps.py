"""Write an item map, but never over work that somebody has put into an earlier one."""

import codecs
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from difkit.data.roles.item_map import HEADINGS, read_item_map
from difkit.errors import InputError
from difkit.output.exports import as_csv, as_parquet
from difkit.output.files import MAP_FORMATS, PathLike, check_outputs, replacing
from difkit.settings.reading import ReadSettings


def save_item_map(item_map: pl.DataFrame, paths: Sequence[PathLike], inputs: Iterable[PathLike]) -> None:
    """Write each path, in the format that its extension names."""
    check_outputs(paths, inputs, MAP_FORMATS)
    for path in paths:
        _keep_edits(item_map, Path(path).expanduser())
    contents = [_as_bytes(item_map, Path(path).suffix.lower()) for path in paths]
    for path, content in zip(paths, contents, strict=True):
        with replacing(path) as draft:
            draft.write_bytes(content)


def _as_bytes(item_map: pl.DataFrame, suffix: str) -> bytes:
    if suffix == ".csv":
        # Without the mark, Excel takes the wording for Windows-1252.
        return codecs.BOM_UTF8 + as_csv(item_map)
    if suffix == ".parquet":
        return as_parquet(item_map)
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        # As text, a recode such as -9=blank can be typed without being taken for a formula.
        formats = dict.fromkeys(HEADINGS, "@")
        item_map.write_excel(book, "Items", column_formats=formats, autofit=True, freeze_panes=(1, 1))  # type: ignore[arg-type]
    return buffer.getvalue()


def _keep_edits(item_map: pl.DataFrame, path: Path) -> None:
    try:
        earlier = read_item_map(ReadSettings(item_map=str(path)), None) if path.exists() else []
    except InputError:
        return
    rows = {row["item"]: row for row in item_map.iter_rows(named=True)}
    for entry in earlier:
        for heading in ("scale", "key", "recode", "reverse", "text"):
            if getattr(entry, heading) and not rows.get(entry.item, {}).get(heading):
                raise InputError(
                    f"Cannot write '{path}'. It is an item map that has a {heading} for '{entry.item}', which would "
                    "be lost. Choose another name, or delete it first."
                )
