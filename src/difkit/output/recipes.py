"""Recipes as files. A file's paths start from its folder; in memory they are absolute."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from difkit.errors import InputError
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.reading import STANDARD_INPUT
from difkit.settings.recipe import FILE_OPTIONS, WRITTEN_OPTIONS, Recipe, RecipeTest, as_toml

_EXAMPLE = "For one to start from, save an analysis under a name that ends in .toml."


def read_recipe(path: Path) -> Recipe:
    """Return the recipe as it is written. None of the files that it names is looked at."""
    import tomllib

    from difkit.studies.spec import spec_text

    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a recipe, which is a .toml file. {_EXAMPLE}")
    try:
        return Recipe.parse(tomllib.loads(spec_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"'{path}' is not valid TOML: {error}. Text needs quotation marks, and paths forward slashes."
        ) from None


def recipe_of(data: object, settings: AnalyzeSettings) -> Recipe | None:
    """Return the resolved recipe of an analysis with the options that were given, if its data are files."""
    from difkit.data.arguments import data_paths

    paths = data_paths(data)
    if not paths or STANDARD_INPUT in paths:
        return None
    test = RecipeTest(paths[0].stem, tuple(map(str, paths)), settings.model_dump(exclude_unset=True))
    return resolved(Recipe((test,), {}), Path())


def resolved(recipe: Recipe, folder: Path) -> Recipe:
    """Return the recipe with its paths found from `folder`."""
    folder = folder.absolute()

    def absolute(key: str, name: str) -> str:
        path = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        if os.path.exists(folder / path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return str(folder / path)
        # A key may also be the answers themselves, or the label of a row.
        if key == "key" and not Path(name).suffix and len(Path(name).parts) == 1:
            return name
        # A bracket in the folder's own name is no part of a pattern.
        return str(Path(glob.escape(str(folder)) if glob.escape(path) != path else folder, path))

    return recipe.with_paths(absolute)


def files_read(recipe: Recipe) -> Iterator[str]:
    """Yield every file that a resolved recipe reads, also for a test that will fail."""
    names = [name for test in recipe.tests for name in test.data]
    for options in (recipe.report, *(test.options for test in recipe.tests)):
        names += [options[key] for key in FILE_OPTIONS if key not in WRITTEN_OPTIONS and options.get(key)]
    for name in dict.fromkeys(names):
        yield from (name, *glob.glob(name))  # noqa: PTH207


def recipe_bytes(recipe: Recipe, folder: Path) -> bytes:
    """Return the recipe as a file for `folder`."""

    def relative(_: str, name: str) -> str:
        path = Path(name)
        # No path leads from one drive to another.
        if not path.is_absolute() or path.drive != folder.absolute().drive:
            return path.as_posix()
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()

    table = resolved(recipe, Path()).with_paths(relative).table()
    # Left to itself, the library writes short tests inline, where they are awkward to add to.
    tests = [f"[[test]]\n{as_toml(test)}" for test in table.pop("test")]
    return "\n".join([as_toml(table), *tests]).encode()
