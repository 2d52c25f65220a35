"""Check a table of a study spec against a group of settings, with errors that name the key."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import ValidationError

from difkit.errors import InputError, suggestion
from difkit.settings.base import Settings

Checked = TypeVar("Checked", bound=Settings)


def checked(model: type[Checked], table: object, where: str) -> Checked:
    """Return `table` as `model`. `where` names the table in messages, as in "[data]"."""
    if not isinstance(table, Mapping | model):
        raise InputError(f"In {where}, {table!r} should be a table of keys and values.")
    try:
        return model.model_validate(table)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
    if isinstance(inner := problem.get("ctx", {}).get("error"), InputError):
        raise inner
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".")
    if not problem["loc"]:
        raise InputError(f"In {where}: {reason}.")
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        raise InputError(f"In {where} there is no key '{key}'. {allowed(key, list(model.model_fields))}")
    if problem["type"] == "missing":
        raise InputError(f"In {where}, '{key}' is needed.")
    raise InputError(f"In {where}, '{key}' cannot be {problem['input']!r}. {reason}.")


def allowed(name: str, choices: list[str]) -> str:
    """Return the choice nearest to `name`, if one is near, and then all of them."""
    nearest = suggestion(name, choices)
    return (f"{nearest} " if nearest.endswith("?") else "") + f"Choose from: {', '.join(choices)}."
