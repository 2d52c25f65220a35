"""The table of columns: what each row shows, and the settings that an edit of it comes to."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from difkit.api.inspection import Inspection
from difkit.app.workspace import Workspace
from difkit.data.inspection.columns import in_brief
from difkit.data.inspection.record import InspectedColumn
from difkit.data.names import fold, select
from difkit.data.remedies import as_ranges
from difkit.data.roles.item_map import Entry, read_item_map
from difkit.errors import InputError
from difkit.output.item_maps import save_item_map
from difkit.settings.base import listed
from difkit.settings.describing import label
from difkit.settings.reading import ReadSettings
from difkit.settings.recipe import Options

# The roles that the item map has.
ITEM_ROLES = {"scored": "Item", "field-test": "Field-test item", "skip": "Left out"}
# The other roles are settings that name one column, or several.
_SINGLE = ("id", "form", "by", "match", "weights", "cluster", "strata")
_SEVERAL = ("group", "covariate", "replicate_weights")
ROLES = ITEM_ROLES | {name: label(name) for name in (*_SEVERAL[:2], *_SINGLE, *_SEVERAL[2:])}
FIELDS = {"role": "Role", "key": "Key", "recode": "Scores of codes", "reverse": "Reversed", "scale": "Scale"}
# Roles that are only shown, since they are set together with other columns'.
_SHOWN = {
    "person": "Examinee",
    "item name": "Item's name",
    "response": "Response",
    "zone": "Zone",
    "half": "Half",
}
_WHY_LEFT_OUT = {
    "identifier": "an identifier or text",
    "unkeyed": "not in the key",
    "words": "words, not scores",
}
# The settings that say what an item map also says.
_IN_THE_MAP = ("items", "exclude", "scale", "field_test", "reverse")
_MOST_VALUES = 8

# By column, the new text of some of FIELDS.
Edits = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Row:
    """A column, or in long data an item. `cells` are its row of the item map."""

    name: str
    role: str
    roles: Mapping[str, str]
    values: str
    cells: Mapping[str, str]
    blank_share: float | None = None
    remark: str = ""

    @property
    def is_item(self) -> bool:
        return self.role in ("scored", "field-test")

    @property
    def is_undecided(self) -> bool:
        return self.role == "excluded"


def rows(found: Inspection) -> list[Row]:
    mapped = {row["item"]: row for row in found.item_map.fill_null("").iter_rows(named=True)}
    doubted = {name for doubt in found.doubts if doubt.stops for name in doubt.columns}
    columns = [_row(column, mapped.pop(column.name, {}), column.name in doubted) for column in found.columns]
    return columns + [Row(name, own["role"], ITEM_ROLES, own["values"], own) for name, own in mapped.items()]


def _row(column: InspectedColumn, cells: Mapping[str, str], is_doubted: bool) -> Row:
    roles = ROLES
    role = {"item": cells.get("role", "scored"), "replicate": "replicate_weights"}.get(
        column.role, column.role
    )
    if role in _SHOWN:
        roles = {role: _SHOWN[role]}
    elif role == "excluded" and is_doubted:
        roles = {role: "Undecided"} | ROLES
    remark, values = _WHY_LEFT_OUT.get(role, column.wording), in_brief(column, _MOST_VALUES)
    return Row(
        column.name, role if role in roles else "skip", roles, values, cells, column.blank_share, remark
    )


def edited(workspace: Workspace, found: Inspection, options: Options, edits: Edits) -> Options:
    """Return the settings that change. What only an item map can say is written in a new one."""
    known = {row.name: row for row in rows(found)}
    if not all(name in known and own.keys() <= FIELDS.keys() for name, own in edits.items()):
        raise InputError("The file has no such column. Reload the page.")
    # To say how a column scores is to say that it is an item.
    edits = {
        name: {"role": "scored", **own} if known[name].is_undecided else own for name, own in edits.items()
    }
    roles = {name: own["role"] for name, own in edits.items() if own.get("role") in ROLES}
    changes = _named_roles(options, roles, list(known))
    adds_items = not {"scored", "field-test"}.isdisjoint(roles.values())
    if (adds_items and "item_map" in options) or any(own.keys() - {"role"} for own in edits.values()):
        path = workspace.place("items.csv")
        save_item_map(_edited_map(found.item_map, options, edits), [path], ())
        return changes | dict.fromkeys(_IN_THE_MAP) | {"item_map": str(path)}
    return changes | _item_roles(found.item_map["item"].to_list(), known, options, roles)


def _named_roles(options: Options, roles: Mapping[str, str], names: Sequence[str]) -> Options:
    changes: Options = {}
    for setting in (*_SINGLE, *_SEVERAL):
        before = [name for text in listed(options.get(setting, [])) for name in _picked([text], names)]
        crossed = ([name] if name in names else name.split("+") for name in before)
        kept = ("+".join(name for name in some if name not in roles) for some in crossed)
        new = [name for name, role in roles.items() if role == setting]
        if setting in _SINGLE and len(new) > 1:
            raise InputError(f"Only one column can have the role “{label(setting)}”.")
        if (after := [*filter(None, kept), *new]) != before:
            changes[setting] = after if setting in _SEVERAL else next(reversed(after), None)
    return changes | ({"reference": None, "focal": None} if "group" in changes else {})


def _item_roles(
    names: Sequence[str], shown: Mapping[str, Row], options: Options, roles: Mapping[str, str]
) -> Options:
    def having(setting: str, role: str) -> set[str]:
        before = _picked(listed(options.get(setting, [])), names)
        return {*(name for name in before if name not in roles), *(n for n in roles if roles[n] == role)}

    # A column that gives up a role which only one can have does not become an item.
    displaced = {name for name, row in shown.items() if row.role in _SINGLE and row.role in roles.values()}
    chosen = {"exclude": having("exclude", "skip") | (displaced - {*roles})}
    chosen["field_test"] = having("field_test", "field-test")
    if "scored" in roles.values():
        chosen["items"] = {name for name, row in shown.items() if roles.get(name, row.role) == "scored"}
    return {
        setting: as_ranges([place for place, name in enumerate(names) if name in own], names)
        for setting, own in chosen.items()
    }


def _picked(spec: Iterable[str], names: Sequence[str]) -> list[str]:
    with suppress(InputError):
        return [names[i] for i in select(list(spec), names, "")]
    return list(spec)


def _edited_map(shown: pl.DataFrame, options: Options, edits: Edits) -> pl.DataFrame:
    """Keys and codes that are shown but come from other settings stay out, or they would overrule a later key."""
    settings = ReadSettings(item_map=options.get("item_map"), encoding=options.get("encoding"))
    earlier = {fold(entry.item): entry for entry in read_item_map(settings, None)}

    def edited_row(row: dict[str, str]) -> dict[str, str]:
        entry, own = earlier.get(fold(row["item"]), Entry("")), dict(edits.get(row["item"], {}))
        if "role" in own and own["role"] not in ITEM_ROLES:
            own["role"] = "skip"
        return row | {"key": entry.key, "recode": entry.recode} | own

    return pl.DataFrame(list(map(edited_row, shown.iter_rows(named=True))), shown.schema).drop("doubt")
