"""Turn a group of settings into command-line options."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any

from pydantic.fields import FieldInfo

from difkit.settings.base import Settings, flag
from difkit.settings.describing import choices, sections, takes_several


def add_settings(parser: ArgumentParser, settings: type[Settings]) -> None:
    """Add an option for each field. Values stay text: the settings validate them, as they do Python's keywords."""
    for title, fields in sections(settings):
        section = parser.add_argument_group(title)
        for name, field in fields.items():
            section.add_argument(flag(name), default=SUPPRESS, **_behaviour(field))


def value_name(field: FieldInfo) -> str:
    """Return what follows the option: a placeholder, its choices, or nothing for a switch."""
    return "" if field.annotation is bool else field.title or "|".join(choices(field.annotation))


def explanation(field: FieldInfo) -> str:
    """Return the description, with the default where there is one to show."""
    shown = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
    return f"{field.description} Default: {field.default}." if shown else str(field.description)


def _behaviour(field: FieldInfo) -> dict[str, Any]:
    text = explanation(field).replace("%", "%%")
    if field.annotation is bool:
        return {"action": "store_true", "help": text}
    action = "append" if takes_several(field) else "store"
    return {"action": action, "metavar": value_name(field), "help": text}
