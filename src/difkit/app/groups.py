"""The choice of the group and its reference, and the groups' names."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from difkit.api.inspection import Inspection
from difkit.data.inspection.columns import in_brief
from difkit.data.inspection.record import InspectedColumn, Value
from difkit.data.people.named import FILE, code_names
from difkit.data.roles.labels import label_key
from difkit.errors import InputError
from difkit.settings.base import listed
from difkit.settings.reading import ReadSettings
from difkit.settings.recipe import Options

_MOST_CANDIDATES, _MOST_VALUES = 8, 3


@dataclass(frozen=True)
class Comparing:
    """What the panel shows."""

    chosen: list[str]
    # The likely columns, each with what it holds, and the rest.
    likely: dict[str, str]
    others: list[str]
    # If one column is chosen: its groups' sizes, the reference, and its codes with the names given to them.
    sizes: dict[str, int]
    reference: str
    codes: list[Value]


def comparing(found: Inspection, options: Options, applied: str = "") -> Comparing:
    """`applied` is the reference group of a result with these options, which `found` may be older than."""
    chosen = listed(options.get("group", []))
    likely = {c.name: in_brief(c, _MOST_VALUES) for c in found.columns if c.could_be_group}
    likely = dict(list(likely.items())[:_MOST_CANDIDATES])
    if len(found.sources) > 1:
        likely.setdefault(FILE, "a group in each file")
    likely |= {name: "" for name in chosen if name not in likely}
    others = [column.name for column in found.columns if column.name not in likely]
    column = next((column for column in found.columns if [column.name] == chosen), None)
    codes = _codes(column, options) if column and column.could_be_group else []
    counted = next((grouping for grouping in found.groupings if [grouping.name] == chosen), None)
    sizes = dict(zip(counted.labels, counted.sizes, strict=True)) if counted else _sizes(codes)
    names = {label_key(code.text): code.label for code in codes if code.label}
    wanted = [label_key(names.get(label_key(text), text)) for text in listed(options.get("reference", []))]
    # Only the library can say which group it takes by default.
    default = applied or (counted.labels[counted.reference] if counted else "")
    reference = next((name for name in sizes if label_key(name) in wanted), default)
    return Comparing(chosen, likely, others, sizes, reference, codes)


def renamed(found: Inspection, options: Options, names: Mapping[str, str]) -> Options:
    """Return the settings under which these codes of the group column have these names."""
    now = comparing(found, options)
    if not now.codes or any("=" in name for name in names.values()):
        raise InputError("Only the groups of one column can be named, and a name cannot hold an equals sign.")
    given = _names(options)
    given[now.chosen[0]] = given.get(now.chosen[0], {}) | {code: name.strip() for code, name in names.items()}
    pairs = {
        column: ",".join(f"{c}={name}" for c, name in own.items() if name) for column, own in given.items()
    }
    # The reference and the focal groups stay the same people.
    codes = {code.label: code.text for code in now.codes if code.text in names}
    kept = {s: [codes.get(text, text) for text in listed(options.get(s, []))] for s in ("reference", "focal")}
    return kept | {"labels": [f"{column}:{own}" for column, own in pairs.items() if own]}


def _names(options: Options) -> dict[str, dict[str, str]]:
    with suppress(InputError):
        return code_names(ReadSettings(labels=options.get("labels", ())))
    return {}


def _codes(column: InspectedColumn, options: Options) -> list[Value]:
    given = _names(options).get(column.name, {})
    return [Value(value.text, value.count, given.get(value.text, value.label)) for value in column.values]


def _sizes(codes: list[Value]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for code in codes:
        sizes[code.label or code.text] = sizes.get(code.label or code.text, 0) + code.count
    return sizes
