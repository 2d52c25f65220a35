"""What the options say about the columns that describe examinees, before any file is opened."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from difkit.data.names import fold
from difkit.data.values import as_number
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

# With several files and no column of this name, it says which file a row came from.
FILE = "file"
_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==|=|<|>)(.*)", re.DOTALL)
_COMMA_BEFORE_CODE = re.compile(r",(?=[^,=]*=)")


@dataclass(frozen=True)
class Condition:
    """One --where."""

    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{self.value}"


def conditions(settings: ReadSettings) -> list[Condition]:
    """Return what --where asks of a row."""
    found = []
    for text in settings.where:
        parts = _CONDITION.fullmatch(text)
        if not parts or re.match(r"[<>=]|.*(,|&|\band\b|\bor\b).*\w\s*!?[<>=]", parts[3]):
            raise InputError(
                f"--where cannot be '{text}'. Write one condition, such as 'wave=1', 'age>=18' or 'grade!=7,8', "
                "and repeat the option for each other one. Put quotes around it in a shell."
            )
        found.append(Condition(parts[1].strip(), parts[2].replace("==", "="), parts[3].strip()))
    return found


def bands(settings: ReadSettings) -> dict[str, list[float]]:
    """Return the cuts of each column in --bands."""
    found = {}
    for text in settings.bands:
        name, _, listed = text.rpartition("=")
        numbers = [as_number(cut.strip()) for cut in listed.split(",")]
        cuts = [number for number in numbers if number is not None]
        if not name.strip() or len(cuts) < len(numbers) or any(a >= b for a, b in pairwise(cuts)):
            raise InputError(
                f"--bands cannot be '{text}'. Write the column and its cuts, from low to high, as in 'age=40,65'."
            )
        found[name.strip()] = cuts
    return found


def code_names(settings: ReadSettings) -> dict[str, dict[str, str]]:
    """Return, for each column in --labels, the name of each code."""
    found: dict[str, dict[str, str]] = {}
    for text in settings.labels:
        column = text.partition("=")[0].rpartition(":")[0]
        pairs = [part.partition("=") for part in _COMMA_BEFORE_CODE.split(text[len(column) + 1 :])]
        if not column.strip() or not all(code.strip() and equals for code, equals, _ in pairs):
            raise InputError(
                f"--labels cannot be '{text}'. Write the column and a name for each code, as in 'sex:1=male,2=female'."
            )
        found.setdefault(column.strip(), {}).update({code.strip(): name.strip() for code, _, name in pairs})
    return found


def _spelled_out(texts: Iterable[str | None]) -> set[str]:
    """Return each text folded, and its parts if it may be a list or a crossing."""
    return {fold(name) for text in texts if text for name in (text, *re.split("[,+]", text))}


def named_columns(settings: ReadSettings) -> set[str]:
    """Return the folded names of the columns to which an option gives a role other than that of an item."""
    single = [
        settings.by,
        settings.form,
        settings.match,
        settings.weights,
        settings.cluster,
        settings.strata,
        settings.id,
    ]
    chosen_by = [condition.column for condition in conditions(settings)]
    return _spelled_out([*settings.group, *single, *settings.covariate, *chosen_by])


def landmarks(settings: ReadSettings) -> set[str]:
    """Return the folded names of columns that the file itself should hold, by which its header can be found."""
    if settings.join is not None:
        return set(map(fold, settings.long or filter(None, [settings.id])))
    groups = {fold(name) for text in settings.group or settings.covariate for name in text.split("+")}
    return (groups - {FILE}) | set(map(fold, settings.long))
