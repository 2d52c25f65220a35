"""Open a recipe without following any of its paths: the user is asked for each file that it names."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath

from difkit.app.steps import REPORT, Step
from difkit.data.arguments import names_a_row, spells_a_key
from difkit.settings.reading import ReadSettings
from difkit.settings.recipe import FILE_OPTIONS, WRITTEN_OPTIONS, Options, Recipe, RecipeTest


def names_no_file(name: str, value: object) -> bool:
    """Say whether a setting that may name a file holds something else: a key can be the answers, or a row."""
    return name == "key" and (spells_a_key(settings := ReadSettings(key=str(value))) or names_a_row(settings))


def lacking(step: Step) -> list[str]:
    """Return the recipe's paths for which no file has been given."""
    if step.recipe is None:
        return []
    paths = [path for test in step.recipe.tests for path in test.data]
    for options in (step.recipe.report, *(test.options for test in step.recipe.tests)):
        paths += _files_read(options).values()
    return [path for path in dict.fromkeys(paths) if path not in step.supplied]


def with_files(step: Step, files: Iterable[Path]) -> Step:
    """Return the step with each file in the place of the one path that ends in its name."""
    paths, found = lacking(step), dict[str, tuple[Path, ...]]()
    for file in files:
        fitting = [
            p for p in paths if (name := PureWindowsPath(p).name) == file.name or fnmatch(file.name, name)
        ]
        if len(fitting) == 1:
            found[fitting[0]] = tuple(sorted([*found.get(fitting[0], ()), file], key=lambda path: path.name))
    return replace(step, supplied={**step.supplied, **found})


def supplied(step: Step) -> Recipe:
    """Return the recipe with uploads in the place of its paths. It writes no file."""
    assert step.recipe

    def own(options: Options) -> Options:
        uploads = {name: str(step.supplied[path][0]) for name, path in _files_read(options).items()}
        return {name: value for name, value in options.items() if name not in WRITTEN_OPTIONS} | uploads

    tests = (
        RecipeTest(
            test.name, tuple(str(f) for path in test.data for f in step.supplied[path]), own(test.options)
        )
        for test in step.recipe.tests
    )
    return Recipe(tuple(tests), own(step.recipe.report))


def settled(step: Step) -> Step:
    """Return a recipe of one test, once it has its files, as if they had been opened and its settings chosen."""
    if step.recipe is None or lacking(step) or len(step.recipe.tests) > 1:
        return step
    recipe = supplied(step)
    test = recipe.tests[0]
    return Step(tuple(map(Path, test.data))).changed(REPORT, test.options | recipe.report)


def _files_read(options: Options) -> dict[str, str]:
    named = {name: str(options[name]) for name in FILE_OPTIONS if options.get(name)}
    return {n: path for n, path in named.items() if n not in WRITTEN_OPTIONS and not names_no_file(n, path)}
