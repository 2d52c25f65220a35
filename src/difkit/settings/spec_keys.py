"""Check a table of a study spec against a group of settings, with errors that name the key."""

from typing import TypeVar

from difkit.settings.base import Settings
from difkit.settings.base import allowed as allowed

Checked = TypeVar("Checked", bound=Settings)


def checked(model: type[Checked], table: object, where: str) -> Checked:
    return model.parse(table, where)
