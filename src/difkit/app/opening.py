"""The first step for files that were dropped or chosen, or for the demo."""

from collections.abc import Sequence
from pathlib import Path

from difkit.api.demo import GROUP, REFERENCE, demo_exam
from difkit.app import recipes
from difkit.app.steps import DATA, OPEN, REPORT, Step
from difkit.app.workspace import Workspace
from difkit.errors import InputError
from difkit.output.recipes import read_recipe


def opened(files: Sequence[Path]) -> Step:
    """Several response files are one data set. A recipe may come with the files that it names."""
    written, saved = ([file for file in files if file.suffix.lower() == end] for end in (".toml", ".json"))
    if len(written) > 1 or (saved and len(files) > 1):
        raise InputError("Open one saved result, or one recipe, at a time.")
    if saved:
        return Step(saved=saved[0])
    if written:
        step = Step(recipe=read_recipe(written[0]), recipe_file=written[0])
        return recipes.settled(recipes.with_files(step, files))
    return Step(tuple(sorted(files, key=lambda file: file.name)))


def named(workspace: Workspace, files: Sequence[str]) -> Step:
    """Open copies of the files that the command line named, as if they had been dropped."""
    copies = []
    for path in (Path(file).expanduser() for file in files):
        try:
            with path.open("rb") as content:
                copies.append(workspace.store(path.name, content))
        except OSError as error:
            raise InputError(f"Cannot read '{path}': {error.strerror}. Check its name and folder.") from None
    try:
        return opened(copies)
    except InputError as error:
        raise InputError(workspace.without_folders(error.cause)) from None


def demo(workspace: Workspace) -> Step:
    demo_exam()[1].write_csv(file := workspace.place("demo.csv"))
    return Step((file,)).changed(DATA, {"group": [GROUP], "reference": [REFERENCE]})


def first_page(step: Step) -> str:
    """Return where to go once something is opened."""
    return OPEN if recipes.lacking(step) else DATA if step.files else REPORT
