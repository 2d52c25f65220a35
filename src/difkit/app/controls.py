"""A form's control for each setting, made from the setting's own definition."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

from pydantic.fields import FieldInfo

from difkit.analysis.compatibility import obstacles
from difkit.api.inspection import Inspection
from difkit.app.steps import REPORT, SAMPLE_SIZE, SETTINGS, Step, keeper
from difkit.app.tasks import keywords
from difkit.errors import InputError
from difkit.methods import registry
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.base import listed
from difkit.settings.describing import choices, label, sections, takes_several
from difkit.settings.power import PowerSettings
from difkit.settings.spelling import typed

_REPEATED = "May be repeated"
_EXAMPLES = {"SPEC": "Q1, Q5:Q9, T*", "NAME=SPEC": "name=Q1:Q8"}
# The methods that run whether or not they are asked for.
_ALWAYS = ("lr", "mh", "steps")


@dataclass(frozen=True)
class Choice:
    value: str
    text: str
    # Why it does not apply, if it does not.
    obstacle: str = ""


@dataclass(frozen=True)
class Control:
    """`kind` is switch, file, choice, parts (a choice of column for each), ticks, lines or text."""

    name: str
    label: str
    about: str
    kind: str
    values: list[str]
    changed: bool
    example: str = ""
    choices: Sequence[Choice] = ()
    parts: Sequence[str] = ()
    obstacle: str = ""


class Controls:
    """The controls of one page of a step. `found` is the latest inspection of its data, if any."""

    def __init__(self, step: Step, page: str, found: Inspection | None) -> None:
        self.step, self.page = step, page
        self.columns = [column.name for column in found.columns] if found else []
        self.traits = found.traits if found and page == REPORT else None

    def sections(self) -> Iterator[tuple[str, list[Control]]]:
        """Yield the settings that this page keeps, under their headings."""
        for title, fields in sections(SETTINGS[self.page]):
            if own := [self.named(name) for name in fields if keeper(name, self.page) == self.page]:
                yield title, own

    def named(self, name: str) -> Control:
        own = keeper(name, self.page)
        assert own
        field, given = SETTINGS[own].model_fields[name], self.step.of(own)
        value = given.get(name, field.default)
        values = [] if value is None or value is False else list(map(typed, listed(value)))
        about = str(field.description).replace(_REPEATED, "One on each line (Shift+Enter)")
        control = self._shaped(Control(name, label(name), about, "text", values, name in given), field)
        if control.changed or control.kind == "ticks":
            return control
        return replace(control, obstacle=self._obstacle(name, _another_value(field)))

    def _shaped(self, control: Control, field: FieldInfo) -> Control:
        takes = field.title or ""
        if field.annotation is bool:
            return replace(control, kind="switch")
        if takes == "FILE":
            return replace(control, kind="file", values=[PurePath(path).name for path in control.values])
        if control.name == "methods":
            return self._methods(control)
        if fixed := choices(field.annotation):
            unset = [Choice("", "default")] if field.default is None else []
            return replace(control, kind="choice", choices=unset + [Choice(text, text) for text in fixed])
        if self.columns and takes == "COL" and not takes_several(field):
            return replace(control, kind="choice", choices=self._columns(control.values))
        if self.columns and re.fullmatch(r"[A-Z]+(,[A-Z]+)+", takes):
            values = control.values[0].split(",") if len(control.values) == 1 else control.values
            parts = takes.title().split(",")
            return replace(control, kind="parts", parts=parts, choices=self._columns(values), values=values)
        lines = _REPEATED in str(field.description) or takes.startswith("COL") or len(control.values) > 1
        return replace(control, kind="lines" if lines else "text", example=_EXAMPLES.get(takes, ""))

    def _columns(self, chosen: Sequence[str]) -> list[Choice]:
        return [Choice("", "none"), *(Choice(name, name) for name in dict.fromkeys([*self.columns, *chosen]))]

    def _methods(self, control: Control) -> Control:
        chosen = [name.strip().lower() for text in control.values for name in text.split(",")]
        offered = []
        for name in (name for name in registry.MODULES if name not in _ALWAYS):
            obstacle = "" if name in chosen else self._obstacle("methods", [*chosen, name])
            offered.append(Choice(name, registry.method(name).title.removeprefix("the "), obstacle))
        about = "Logistic regression and Mantel-Haenszel always run."
        return replace(control, kind="ticks", about=about, values=chosen, choices=offered)

    def _obstacle(self, name: str, value: Any) -> str:
        """Return what the library would say against setting this, and does not say already."""
        if self.page not in (REPORT, SAMPLE_SIZE):
            return ""
        return next(
            (cause for cause in self._objections({name: value}) if cause not in self._objections_now), ""
        )

    @cached_property
    def _objections_now(self) -> list[str]:
        return self._objections({})

    def _objections(self, change: dict[str, Any]) -> list[str]:
        try:
            if self.page == SAMPLE_SIZE:
                PowerSettings.parse(self.step.of(self.page) | change)
                return []
            settings = AnalyzeSettings.parse(keywords(self.step, self.page) | change)
            return obstacles(self.traits, settings) if self.traits else []
        except InputError as error:
            # A switch that only needs another setting taken back stays usable, and then offers that.
            withdrawing = [r for r in error.remedies if not any(r.settings.values())]
            is_rival = True in change.values() and any(
                change.keys().isdisjoint(r.settings) for r in withdrawing
            )
            # A refusal without a remedy is about the value that was tried, and not about the setting.
            return [error.cause] if error.remedies and not is_rival else []


def _another_value(field: FieldInfo) -> Any:
    """Return a value that is not the default, with which to ask whether a setting applies."""
    if field.annotation is bool:
        return True
    if isinstance(field.default, int | float):
        return field.default + 1
    return next((choice for choice in choices(field.annotation) if choice != field.default), "20")
