"""Read the items' wording, for their cards."""

from collections.abc import Sequence
from pathlib import Path

from difkit.data.formats.files import read_cells
from difkit.data.names import fold, tidy
from difkit.errors import InputError, listing

_ITEM_HEADINGS = ("item",)
_TEXT_HEADINGS = ("text", "wording", "stem", "question")


def read_item_texts(path: str, items: Sequence[str]) -> dict[str, str]:
    """Return the wording of each item that the file names. Other rows, such as a title, are ignored."""
    rows = [
        row
        for row in read_cells(Path(path).expanduser(), None)
        if sum(bool(cell.strip()) for cell in row) > 1
    ]
    name_at, text_at = _columns(rows, path)
    known = {fold(item): item for item in items} | {item: item for item in items}
    texts: dict[str, str] = {}
    for row in rows:
        cells = dict(enumerate(row))
        name, text = tidy(cells.get(name_at, "")), tidy(cells.get(text_at, ""))
        item = known.get(name) or known.get(fold(name))
        if item and texts.setdefault(item, text) != text:
            raise InputError(f"'{path}' gives the wording of '{item}' twice. Keep one row for each item.")
    if not texts:
        raise InputError(
            f"'{path}' names none of the items. Its first column should hold {listing(items, 3)}."
        )
    return texts


def _columns(rows: list[list[str]], path: str) -> tuple[int, int]:
    """Return where the names and the wording are: as the header says, or else in the only two columns."""
    for row in rows[:5]:
        headings = list(map(fold, row))
        names, texts = (
            [headings.index(h) for h in wanted if h in headings]
            for wanted in (_ITEM_HEADINGS, _TEXT_HEADINGS)
        )
        if names and texts:
            return names[0], texts[0]
    filled = sorted({place for row in rows for place, cell in enumerate(row) if cell.strip()})
    if len(filled) != 2:
        raise InputError(
            f"--item-texts needs two columns in '{path}': each item's name, then its wording. "
            "If there are more, head those two 'item' and 'text'."
        )
    return filled[0], filled[1]
