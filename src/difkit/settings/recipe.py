"""The format of a recipe. Nothing here looks at the disk: a recipe's paths are only text."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from difkit.errors import InputError, Remedy, respelled, suggestion
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.base import Settings, Text, Texts, listed
from difkit.settings.reporting import ReportSettings

RECIPE_VERSION = 1
MOST_TESTS = 10_000
# Keywords, as `analyze` and `save` take them.
Options = dict[str, Any]
# The options that name files, and those of them that are written.
FILE_OPTIONS = (*AnalyzeSettings.file_options(), *ReportSettings.file_options())
WRITTEN_OPTIONS = ("person_scores",)
_TABLE_OPTIONS = ("scale", "recode")


class _Top(Settings):
    version: int
    title: Text = None
    settings: dict[str, Any] = Field({})
    test: Annotated[list[dict[str, Any]], BeforeValidator(listed)] = Field(
        min_length=1, max_length=MOST_TESTS
    )


class _Test(AnalyzeSettings):
    """The keys of a [[test]]."""

    name: Text = None
    data: Texts = Field(min_length=1)


@dataclass(frozen=True)
class RecipeTest:
    """One analysis: `analyze(data, **options)`. The options include those that all tests share."""

    name: str
    data: tuple[str, ...]
    options: Options


@dataclass(frozen=True)
class Recipe:
    """Some tests, and the options of their one report."""

    tests: tuple[RecipeTest, ...]
    report: Options

    @classmethod
    def parse(cls, table: Mapping[str, Any]) -> Self:
        """Check the keys and values of a recipe, raising InputError with the place of a mistake."""
        if str(table.get("version", RECIPE_VERSION)) != str(RECIPE_VERSION):
            raise InputError(
                f"The recipe has version {table['version']!r}, but this difkit reads version {RECIPE_VERSION}. "
                "Upgrade difkit, or mend the key 'version'."
            )
        for key in sorted(table.keys() - _Top.model_fields.keys()):
            hint = (
                "Put it under [settings]."
                if key in _Test.model_fields
                else suggestion(key, _Top.model_fields)
            )
            raise InputError(f"At the top of a recipe there is no key '{key}'. {hint}")
        top = _Top.parse(table, "the recipe")
        _check_keys(
            top.settings, "[settings]", [*AnalyzeSettings.model_fields, *ReportSettings.model_fields, "data"]
        )
        report = {key: value for key, value in top.settings.items() if key in ReportSettings.model_fields}
        report |= {"title": top.title} if top.title else {}
        ReportSettings.parse(report, "[settings]")
        shared = {key: value for key, value in top.settings.items() if key in _Test.model_fields}
        tests = tuple(_test(shared, own, number) for number, own in enumerate(top.test, 1))
        name, times = Counter(test.name for test in tests).most_common(1)[0]
        if times > 1:
            raise InputError(f"{times} tests are called '{name}'. Give each its own 'name'.")
        return cls(tests, report)

    def with_paths(self, change: Callable[[str, str], str]) -> Self:
        """Return the recipe with `change(key, path)` in the place of each path."""

        def changed(options: Options) -> Options:
            return options | {key: change(key, str(options[key])) for key in FILE_OPTIONS if options.get(key)}

        tests = (
            RecipeTest(t.name, tuple(change("data", path) for path in t.data), changed(t.options))
            for t in self.tests
        )
        return replace(self, tests=tuple(tests), report=changed(self.report))

    def table(self) -> dict[str, Any]:
        """Return what `parse` takes. The options that all tests have alike, but for files, go in [settings]."""
        each = [_plain(test.options) for test in self.tests]
        shared = {
            key: value
            for key, value in each[0].items()
            if key not in FILE_OPTIONS and all(options.get(key) == value for options in each)
        }
        tests = [
            _plain({"name": test.name, "data": test.data})
            | {k: v for k, v in options.items() if k not in shared}
            for test, options in zip(self.tests, each, strict=True)
        ]
        report = _plain(self.report)
        title = {"title": report.pop("title")} if "title" in report else {}
        return {"version": RECIPE_VERSION, **title, "settings": shared | report, "test": tests}


def as_keys(cause: str) -> str:
    """Return a refusal's cause with its options spelt as a recipe's keys."""
    return respelled(cause, "'{}'".format)


def as_toml(table: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(table)


def remedy_keys(remedy: Remedy) -> str:
    """Return a remedy as the keys to set for the test. An empty text also takes a shared setting back."""
    defaults = {key: AnalyzeSettings.model_fields[key].default for key in remedy.settings}
    values = {key: "" if value in (None, defaults[key]) else value for key, value in remedy.settings.items()}
    lines = (" ".join(map(str.strip, as_toml({key: value}).splitlines())) for key, value in values.items())
    return " and ".join(lines)


def _check_keys(given: Options, where: str, known: Collection[str]) -> None:
    for key, value in given.items():
        if key not in known and key in ReportSettings.model_fields:
            raise InputError(f"In {where}, '{key}' is about the whole report. Move it to [settings].")
        if key not in known:
            raise InputError(f"In {where} there is no key '{key}'. {suggestion(key, known)}")
        if key in FILE_OPTIONS and isinstance(value, list):
            raise InputError(f"In {where}, '{key}' cannot be a list. Name one file.")
        # The others would take a table for the list of its keys.
        if isinstance(value, dict) and key not in _TABLE_OPTIONS:
            raise InputError(f"In {where}, '{key}' cannot be a table. Write it as on the command line.")


def _test(shared: Options, own: Options, number: int) -> RecipeTest:
    where = f"the test '{own['name']}'" if own.get("name") else f"[[test]] number {number}"
    _check_keys(own, where, _Test.model_fields)
    try:
        test = _parsed(shared | own, where)
    except InputError as error:
        if _mistake(shared, where) == error.cause:
            raise InputError(_mistake(shared, "[settings]")) from None
        raise
    if not test.group and not test.covariate:
        raise InputError(f"In {where}, 'group' is needed: the column that holds each examinee's group.")
    options = test.model_dump(exclude_unset=True, exclude={"name", "data"})
    return RecipeTest(test.name or PurePath(test.data[0]).stem, test.data, options)


def _parsed(given: Options, where: str) -> _Test:
    try:
        # TOML has no null, so an empty text takes a shared setting back.
        return _Test.parse({key: value for key, value in given.items() if value != ""}, where)
    except InputError as error:
        cause = error.cause if error.cause.startswith(f"In {where}") else f"In {where}, {error.cause}"
        raise InputError(as_keys(cause)) from None


def _mistake(shared: Options, where: str) -> str:
    """Return what is wrong with the shared settings by themselves."""
    try:
        _parsed(shared | {"data": "any"}, where)
    except InputError as error:
        return error.cause
    return ""


def _plain(options: Options) -> Options:
    """Return options as one would write them: none that is empty, and no list of one."""
    given = {key: value for key, value in options.items() if value is not None and value != ()}
    return {key: v[0] if isinstance(v, tuple) and len(v) == 1 else v for key, v in given.items()}
