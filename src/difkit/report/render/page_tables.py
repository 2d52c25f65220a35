"""A table for a web page, with its controls."""

from collections.abc import Iterator

from difkit.report.model.document import Column, Table, as_text, grade_of
from difkit.report.render.markup import Markup, tag
from difkit.report.render.page_text import Links, isolated

_FILTERS = {"": "All items", "BC": "Flagged (B or C)", "C": "Class C", "B": "Class B", "A": "Class A"}
# On a screen, a cell of up to so many letters stays on one line.
_LONGEST_UNBROKEN = 16


def render(table: Table, links: Links) -> Markup:
    columns = [list(_cells(table, column, links)) for column in table.columns]
    rows = Markup("".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True)))
    grid = tag("table", tag("thead", _head(table)), tag("tbody", rows), aria_label=table.caption or None)
    kinds = ["table", *(kind for kind in ("searchable", "upright") if getattr(table, kind))]
    return tag(
        "div",
        tag("p", isolated(table.caption), class_="title") if table.caption else "",
        _controls(table) if table.searchable else "",
        tag("div", grid, class_="scroll", tabindex=0),
        tag("p", isolated(table.note), class_="note") if table.note else "",
        class_=" ".join(kinds),
    )


def _head(table: Table) -> Iterator[Markup]:
    if spans := table.spans():
        overs = (tag("th" if over else "td", isolated(over), colspan=count) for over, count in spans)
        yield tag("tr", overs, class_="over")
    cells = []
    for column in table.columns:
        kind = "n" if table.is_numeric(column) else "grade" if column.format == "class" else None
        heading = tag("span", isolated(column.heading))
        if table.searchable:
            heading = tag("button", heading, type="button")
        cells.append(tag("th", heading, class_=kind, scope="col", data_column=column.name))
    yield tag("tr", cells)


def _cells(table: Table, column: Column, links: Links) -> Iterator[str]:
    """Yield a column's cells. There can be millions, so numbers are written as plain strings."""
    values = table.frame[column.name].to_list()
    if table.is_numeric(column):
        for value in values:
            # Sorting uses more digits than are shown.
            exact = f' data-v="{value:.4g}"' if table.searchable and isinstance(value, float) else ""
            yield f'<td class="n"{exact}>{as_text(value, column.format)}</td>'
    elif column.name == "item":
        for item, test in _items(table):
            yield tag("td", links.name(item, test), class_="item")
    elif column.format == "decision":
        for (item, test), value in zip(_items(table), values, strict=True):
            yield tag("td", value or "", data_decision=links.to(item, test))
    else:
        cells = {value: _text_cell(value, column) for value in set(values)}
        yield from map(cells.__getitem__, values)


def _items(table: Table) -> Iterator[tuple[str, str | None]]:
    frame = table.frame
    return zip(frame["item"], frame["test"] if "test" in frame.columns else [None] * len(frame), strict=True)


def _text_cell(value: object, column: Column) -> str:
    text = as_text(value, column.format)
    if grade := grade_of(value, column.format):
        return tag("td", tag("span", text, class_=f"badge {grade}"))
    kind = "wording" if column.name == "wording" else "long" if len(text) > _LONGEST_UNBROKEN else None
    return tag("td", isolated(text), class_=kind)


def _controls(table: Table) -> Markup:
    graded = any(column.format == "class" for column in table.columns)
    options = (tag("option", text, value=value) for value, text in _FILTERS.items())
    return tag(
        "div",
        Markup('<input type="search" placeholder="Search" aria-label="Search the table" autocomplete="off">'),
        tag("select", options, aria_label="Class", autocomplete="off") if graded else "",
        tag("output"),
        class_="controls",
        hidden="",
    )
