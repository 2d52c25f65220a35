"""From what a page sends to the next step. A page sends only the fields that the user changed.

set.NAME            a setting's text          file.NAME    an upload for a setting
remedy              settings, as JSON         rows         further response files
group               the one group column      for.PATH     an upload for a recipe's path
FIELD.COLUMN        a cell of the columns     any          uploads for a recipe, by their names
range.*             one edit of many columns  name.CODE    a group's name
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from werkzeug.datastructures import MultiDict

from difkit.api.inspection import Inspection
from difkit.app import columns, groups, recipes
from difkit.app.steps import DATA, SETTINGS, Step, keeper
from difkit.app.tasks import latest, task_of
from difkit.app.workspace import Workspace
from difkit.errors import InputError
from difkit.settings.base import listed
from difkit.settings.describing import label, takes_several
from difkit.settings.recipe import Options

Form = MultiDict[str, str]
Uploads = Mapping[str, list[Path]]


def next_step(workspace: Workspace, step: Step, page: str, form: Form, uploads: Uploads) -> Step:
    """Return the step that the changes lead to, which is `step` itself if there are none."""
    if page == DATA and any(field.partition(".")[0] in (*columns.FIELDS, "range") for field in form):
        # An edit builds on this step's own table, which the page may not have waited for.
        task = task_of(workspace, step, DATA)
        assert task
        workspace.forget_cancelled(task.key)
        workspace.start(task.key, task.work).wait(None)
    _, found = latest(workspace, step, DATA)
    new = step
    if found and (edits := _group_edits(workspace, step, found, form) | _edits(found, form)):
        new = new.changed(DATA, columns.edited(workspace, found, new.of(DATA), edits))
    if typed := _typed(page, form) | _remedy(form):
        new = new.changed(page, _checked(page, typed))
    if found and (names := _prefixed(form, "name.")):
        new = new.changed(DATA, groups.renamed(found, new.of(DATA), {c: form[f] for c, f in names.items()}))
    if uploads:
        new = _with_uploads(new, page, uploads)
    if new is step:
        return step
    return recipes.settled(replace(new, before=step))


def _prefixed(fields: Mapping[str, object], prefix: str) -> dict[str, str]:
    """Return the fields that begin so, by the rest of their names."""
    return {field.removeprefix(prefix): field for field in fields if field.startswith(prefix)}


def _group_edits(
    workspace: Workspace, step: Step, found: Inspection, form: Form
) -> dict[str, dict[str, str]]:
    """The column that was the group is left out, unless it was taken as an item when the file was opened."""
    if not (group := form.get("group")):
        return {}
    _, at_first = latest(workspace, list(step.history())[-1], DATA)
    known = {column.name for column in found.columns}
    former = known.intersection(listed(step.of(DATA).get("group", []))) - set((at_first or found).items)
    return {name: {"role": "skip"} for name in former} | (
        {group: {"role": "group"}} if group in known else {}
    )


def _edits(found: Inspection, form: Form) -> dict[str, dict[str, str]]:
    edits: dict[str, dict[str, str]] = {}
    for field in columns.FIELDS:
        for name, sent in _prefixed(form, f"{field}.").items():
            edits.setdefault(name, {})[field] = form[sent].strip()
    if field := form.get("range.field", ""):
        names = [row.name for row in columns.rows(found)]
        ends = [place for place, name in enumerate(names) if name in form.getlist("range.end")]
        for name in names[ends[0] : ends[-1] + 1] if ends else ():
            edits.setdefault(name, {})[field] = form.get(f"range.{field}", "").strip()
    return edits


def _typed(page: str, form: Form) -> Options:
    typed: Options = {"group": [form["group"]], "reference": None, "focal": None} if form.get("group") else {}
    for name, field in _prefixed(form, "set.").items():
        lines = [line.strip() for text in form.getlist(field) for line in text.splitlines() if line.strip()]
        typed[name] = (
            lines if takes_several(SETTINGS[_keeper(name, page)].model_fields[name]) else " ".join(lines)
        )
    return typed


def _remedy(form: Form) -> Options:
    try:
        return dict(json.loads(form.get("remedy", "{}")))
    except (ValueError, TypeError, RecursionError):
        raise InputError("That remedy cannot be read. Reload the page.") from None


def _keeper(name: str, page: str) -> str:
    if own := keeper(name, page):
        return own
    raise InputError(f"The app has no setting '{name}'.")


def _checked(page: str, changes: Options) -> Options:
    """Refuse a path, and any value but the words and numbers that a command line could give."""
    for name, value in changes.items():
        if value is None:
            continue
        names_file = name in SETTINGS[_keeper(name, page)].file_options() and value != ""
        if names_file and not (isinstance(value, str) and recipes.names_no_file(name, value)):
            raise InputError(
                f"“{label(name)}” takes a file. Choose it with the button, and do not type its name."
            )
        if not all(isinstance(part, str | int | float) for part in listed(value)):
            raise InputError(f"“{label(name)}” takes words or numbers.")
    return changes


def _with_uploads(step: Step, page: str, uploads: Uploads) -> Step:
    for name, field in _prefixed(uploads, "file.").items():
        if name not in SETTINGS[_keeper(name, page)].file_options():
            raise InputError(f"“{label(name)}” takes no file.")
        step = step.changed(page, {name: str(uploads[field][0])})
    supplied = {path: tuple(uploads[field]) for path, field in _prefixed(uploads, "for.").items()}
    step = replace(
        step, files=(*step.files, *uploads.get("rows", ())), supplied={**step.supplied, **supplied}
    )
    lacking, step = recipes.lacking(step), recipes.with_files(step, uploads.get("any", ()))
    if "any" in uploads and recipes.lacking(step) == lacking:
        raise InputError(
            "That name fits no one file of the recipe. Choose it beside the file that it stands for."
        )
    return step
