"""Turn a group of settings into command-line options."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from difkit.settings.base import Settings, flag


def add_settings(parser: ArgumentParser, settings: type[Settings]) -> None:
    """Add an option for each field. Values stay text: the settings validate them, as they do Python's keywords."""
    for title, fields in sections(settings):
        section = parser.add_argument_group(title)
        for name, field in fields.items():
            section.add_argument(flag(name), default=SUPPRESS, **_behaviour(field))


def sections(settings: type[Settings]) -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    """Yield the fields under the docstring of the class that first declares them."""
    remaining = dict(settings.model_fields)
    for declaring in reversed(settings.__mro__):
        declared = getattr(declaring, "model_fields", {})
        if fields := {name: remaining.pop(name) for name in declared if name in remaining}:
            yield str(declaring.__doc__), fields


def value_name(field: FieldInfo) -> str:
    """Return what follows the option: a placeholder, its choices, or nothing for a switch."""
    return "" if field.annotation is bool else field.title or "|".join(_choices(field.annotation))


def explanation(field: FieldInfo) -> str:
    """Return the description, with the default where there is one to show."""
    shown = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
    return f"{field.description} Default: {field.default}." if shown else str(field.description)


def _behaviour(field: FieldInfo) -> dict[str, Any]:
    text = explanation(field).replace("%", "%%")
    if field.annotation is bool:
        return {"action": "store_true", "help": text}
    action = "append" if get_origin(field.annotation) is tuple else "store"
    return {"action": action, "metavar": value_name(field), "help": text}


def _choices(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return [str(choice) for choice in get_args(annotation)]
    parts = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return [choice for part in parts for choice in _choices(part)]
