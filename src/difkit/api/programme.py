"""`difkit.run`: the tests of a recipe, as one result."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from difkit import progress
from difkit.api import signatures
from difkit.errors import InputError
from difkit.output.files import PathLike, check_outputs
from difkit.output.recipes import files_read, read_recipe, resolved
from difkit.settings.recipe import WRITTEN_OPTIONS, Recipe, RecipeTest, as_keys, remedy_keys
from difkit.settings.study import WorkerSettings
from difkit.workers import in_workers

if TYPE_CHECKING:
    from difkit.api.analysis import Analysis

# A test's result, or the cause of its failure.
_Outcome: TypeAlias = "Analysis | str"
# With less work than this, starting other processes would take longer. A test costs as much as a megabyte.
_BYTES_WORTH_SHARING, _BYTES_A_TEST = 40_000_000, 1_000_000
_SLOW_OPTIONS = ("calibrate", "match_irt", "irt_model", "irt_lrt", "screen")
_NO_MEMORY = "There was not enough memory for it. Run fewer tests at a time, with fewer workers."


@dataclass(frozen=True)
class Programme:
    """A recipe that is ready to run."""

    recipe: Recipe
    file: Path | None
    inputs: tuple[PathLike, ...]


@signatures.run
def run(recipe: PathLike | Mapping[str, Any], **options: Any) -> "Analysis":
    """Run a recipe: a TOML file, or a mapping with the same keys. Its tests make one result.

    A test that fails does not stop the others. It is listed in `failures`, and in every report.

    >>> difkit.simulate(items=10).save("maths.csv")
    >>> tests = [{"name": "Maths", "data": "maths.csv"}, {"name": "Reading", "data": "reading.csv"}]
    >>> result = difkit.run({"version": 1, "settings": {"group": "group"}, "test": tests})
    >>> result.items["test"].unique().to_list(), [failure.name.test for failure in result.failures]
    (['Maths'], ['Reading'])
    """
    return run_programme(make_programme(recipe), WorkerSettings.parse(options))


def make_programme(source: PathLike | Mapping[str, Any]) -> Programme:
    """Read and check the recipe, and find its files."""
    if isinstance(source, Mapping):
        file, recipe = None, resolved(Recipe.parse(source), Path())
    elif isinstance(source, str | os.PathLike):
        file = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        recipe = resolved(read_recipe(file), file.parent)
    else:
        raise InputError(f"A recipe is a path or a mapping, not {type(source).__name__}.")
    inputs: list[PathLike] = [*files_read(recipe), *([file] if file else [])]
    for key in WRITTEN_OPTIONS:
        written = [os.path.realpath(test.options[key]) for test in recipe.tests if key in test.options]
        if len(set(written)) < len(written):
            raise InputError(f"Two tests would write their '{key}' to one file. Give each test its own.")
        check_outputs(written, inputs)
        inputs += written
    return Programme(recipe, file, tuple(inputs))


def run_programme(programme: Programme, settings: WorkerSettings) -> "Analysis":
    outcomes = _outcomes(programme.recipe.tests, settings)

    from difkit.analysis.parts.joining import join_tests
    from difkit.api.analysis import Analysis

    file = programme.file
    # A report is passed on, and should not show where the analyst keeps the files.
    folder = os.path.join((file.parent if file else Path()).absolute(), "")  # noqa: PTH118
    by_name = {
        test.name: outcome.replace(folder, "") if isinstance(outcome, str) else outcome
        for test, outcome in zip(programme.recipe.tests, outcomes, strict=True)
    }
    title, recipe = programme.recipe.report.get("title"), file.name if file else None
    record = replace(join_tests(by_name), title=title, recipe=recipe)
    return Analysis.of(record, programme.inputs)._made_by(programme.recipe)


def _outcomes(tests: Sequence[RecipeTest], settings: WorkerSettings) -> list[_Outcome]:
    outcomes: list[_Outcome] = []

    def run_next(count: int, worth_sharing: bool) -> bool:
        """Return False if the system ended a worker, as it does for memory. That stops them all."""
        some = tests[len(outcomes) :][:count]
        with (
            suppress(BrokenExecutor),
            in_workers(_outcome, some, settings, worth_sharing=worth_sharing) as results,
        ):
            # Loaded now, while the workers start, rather than before them.
            import_module("difkit.api.analysis")
            for outcome in results:
                outcomes.append(outcome)
                progress.advance("Tests", len(outcomes), len(tests))
            return True
        return False

    while len(outcomes) < len(tests):
        # After a break, the first test without a result is tried alone, to see whether it was the cause.
        if not run_next(len(tests), _worth_sharing(tests)) and not run_next(1, worth_sharing=True):
            outcomes.append("Its process was ended, most likely for lack of memory.")
    return outcomes


def _worth_sharing(tests: Sequence[RecipeTest]) -> bool:
    files = {Path(name) for name in files_read(Recipe(tuple(tests), {})) if os.path.isfile(name)}  # noqa: PTH113
    size = sum(file.stat().st_size for file in files) + _BYTES_A_TEST * len(tests)
    slow = any(t.options.get(key) for t in tests for key in _SLOW_OPTIONS)
    slow = slow or any("irt" in str(t.options.get("methods")).lower() for t in tests)
    return len(tests) > 1 and (slow or size > _BYTES_WORTH_SHARING)


def _outcome(test: RecipeTest) -> _Outcome:
    from difkit.api.analysis import analyze

    try:
        with progress.heard_by(None):
            return analyze(list(test.data), **test.options)
    except InputError as error:
        return " ".join([as_keys(error.cause), *(f"{r.label}: {remedy_keys(r)}." for r in error.remedies)])
    except MemoryError:
        return _NO_MEMORY
    except Exception as error:
        return f"difkit itself failed, which is worth reporting: {error!r}."
