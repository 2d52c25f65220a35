"""The call of the library that each page of a step shows, and the latest one that gave a result."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import difkit
from difkit.api.analysis import Analysis
from difkit.api.programme import Programme, run_programme
from difkit.api.screening import Screening
from difkit.app import recipes
from difkit.app.steps import DATA, REPORT, SAMPLE_SIZE, SCREENING, Step
from difkit.app.workspace import Workspace
from difkit.data.names import fold
from difkit.data.opened import OpenedTable
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.base import listed
from difkit.settings.reading import ReadSettings
from difkit.settings.recipe import Options
from difkit.settings.reporting import ReportSettings
from difkit.settings.study import WorkerSettings


@dataclass(frozen=True)
class Task:
    """Tasks with the same `key` give the same result."""

    key: Hashable
    work: Callable[[], Any]


def task_of(workspace: Workspace, step: Step, page: str) -> Task | None:
    """Return what the page needs to have done, or None while there is nothing to do."""
    if page == SAMPLE_SIZE:
        asked = step.of(page)
        has_question = asked.keys() & {"shift", "area", "group_size", "focal_size"}
        return Task((page, _frozen(asked)), lambda: difkit.power(**asked)) if has_question else None
    if page == REPORT and (saved := step.saved):
        return Task(saved, lambda: difkit.load(saved))
    if page == REPORT and step.recipe and not recipes.lacking(step):
        programme = Programme(recipes.supplied(step), step.recipe_file, ())
        return Task(repr(programme), lambda: _run(workspace, programme))
    if not step.files or page not in (DATA, REPORT, SCREENING):
        return None
    function: Any = {DATA: difkit.inspect, REPORT: difkit.analyze, SCREENING: _screen}[page]
    options = keywords(step, page)
    if page == REPORT and not options.keys() & {"group", "covariate"}:
        return None
    return Task(
        (page, step.files, _frozen(options)), lambda: function(workspace.table(step.files), **options)
    )


def keywords(step: Step, page: str) -> Options:
    """Return what the page's function is given beside the files."""
    options = step.of(DATA) | step.of(page)
    return {name: value for name, value in options.items() if name in AnalyzeSettings.model_fields}


def report_options(step: Step, page: str) -> Options:
    """Return what a result's `save` is given."""
    own = step.of(REPORT) if page == REPORT else {}
    return {name: value for name, value in own.items() if name in ReportSettings.model_fields}


def latest(workspace: Workspace, step: Step | None, page: str) -> tuple[Step, Any] | tuple[None, None]:
    """Return the nearest step, from this one back, that has a result for the page, and that result."""
    for earlier in step.history() if step else ():
        task = task_of(workspace, earlier, page)
        if task and (job := workspace.job(task.key)) and job.result is not None:
            return earlier, job.result
    return None, None


def _screen(table: OpenedTable, **options: Any) -> Screening:
    """A screening is of everyone, and has no covariates. Their columns are still no items."""
    roles = ("by", "covariate")
    if options.keys().isdisjoint(roles):
        return difkit.screen(table, **options)
    reading = {name: value for name, value in options.items() if name in ReadSettings.model_fields}
    unused = [column.name for column in difkit.inspect(table, **reading).columns if column.role in roles]
    own = {name: value for name, value in options.items() if name not in roles}
    own["exclude"] = [*listed(own.get("exclude", [])), *unused]
    for name, mark in (("bands", "="), ("labels", ":")):
        starts = tuple(fold(column) + mark for column in unused)
        own[name] = [text for text in listed(own.get(name, [])) if not fold(text).startswith(starts)]
    return difkit.screen(table, **own)


def _run(workspace: Workspace, programme: Programme) -> Analysis:
    """A test's failure names its file, and goes into reports that are passed on."""
    result = run_programme(programme, WorkerSettings())
    failures = tuple(replace(f, cause=workspace.without_folders(f.cause)) for f in result.failures)
    return replace(result, failures=failures)._made_by(programme.recipe)


def _frozen(options: Options) -> str:
    return repr(sorted(options.items()))
