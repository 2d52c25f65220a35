"""What can be taken away from a result: the files that the command line writes, and how to repeat the run."""

import shutil
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import difkit
from difkit.app.steps import DATA, REPORT, Step
from difkit.app.tasks import keywords, report_options
from difkit.app.workspace import Workspace
from difkit.errors import InputError
from difkit.output.people import write_person_scores
from difkit.output.recipes import recipe_bytes, recipe_of
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.recipe import Options
from difkit.settings.spelling import command_line, python_call

_OF_ANY_RESULT = {
    "report.html": "Web page",
    "report.docx": "Word",
    "report.xlsx": "Excel",
    "table.csv": "CSV",
    "result.json": "JSON",
}
PLOTS = {"plot.png": "PNG", "plot.svg": "SVG", "plot.pdf": "PDF"}
_RECIPE, _ITEM_MAP, _PEOPLE = "recipe.toml", "items.csv", "people.csv"
_FUNCTIONS = {"analysis": "analyze", "screening": "screen", "power": "power"}


def offered(step: Step, result: Any) -> dict[str, str]:
    """Return the title of each file but the plots."""
    files = dict(_OF_ANY_RESULT)
    if step.files and result.kind == "analysis":
        files |= {_RECIPE: "Recipe", _ITEM_MAP: "Item map"}
        files |= {_PEOPLE: "Each person's scores"} if result.settings.match_irt else {}
    return files


def repeating(step: Step, result: Any) -> list[str]:
    """Return the command and the Python call that give the result again, in the folder of its files."""
    if result.kind != "power" and not step.files:
        return []
    function, settings = _FUNCTIONS[result.kind], result.settings.without_folders()
    names = [] if result.kind == "power" else [file.name for file in step.files]
    data = [repr(names[0] if len(names) == 1 else names)] if names else []
    return [command_line(["difkit", function, *names], settings), python_call(function, data, settings)]


def download(
    workspace: Workspace, step: Step, page: str, result: Any, what: str, plot: str, decisions: str
) -> tuple[str, bytes]:
    """Return the name and content of a file. `decisions` are the committee's, as the page has them."""
    if what not in offered(step, result) | PLOTS:
        raise InputError("This result has no such file.")
    if what == _ITEM_MAP and (used := step.of(DATA).get("item_map")):
        return Path(used).name, Path(used).read_bytes()
    source = step.source if result.kind != "power" else None
    words = [
        PurePath(source.name.removesuffix(".gz")).stem if source else "",
        "" if page == REPORT else page,
        plot if what in PLOTS else "",
    ]
    path = workspace.place("-".join([*filter(None, words), what]))
    options = report_options(step, page)
    try:
        if what == _RECIPE:
            path.write_bytes(_recipe(step, page, options))
        elif what == _ITEM_MAP:
            difkit.inspect(workspace.table(step.files), **step.of(DATA)).save(path)
        elif what == _PEOPLE:
            write_person_scores(result.person_scores, str(path))
        else:
            if decisions:
                options["decisions"] = path.with_name(".decisions.csv")
                options["decisions"].write_bytes(decisions.encode())
            result.save(path, **options, **({"plot": plot} if plot and what in PLOTS else {}))
        return path.name, path.read_bytes()
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


def _recipe(step: Step, page: str, report: Options) -> bytes:
    """Return the recipe for a folder that holds all of its files."""
    recipe = recipe_of(step.files, AnalyzeSettings.parse(keywords(step, page)))
    assert recipe
    return recipe_bytes(
        replace(recipe, report=report).with_paths(lambda _, path: PurePath(path).name), Path()
    )
