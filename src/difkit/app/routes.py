"""The addresses. A page's is /STEP/PAGE: a GET shows it, and a POST leads to the step that a change makes."""

from typing import Any
from urllib.parse import quote

from flask import Blueprint, Flask, abort, current_app, redirect, request, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from difkit.app import downloads, opening, recipes
from difkit.app.changes import next_step
from difkit.app.jobs import Job, as_refusal
from difkit.app.messages import plain
from difkit.app.steps import OPEN, Step
from difkit.app.tasks import latest, task_of
from difkit.app.views import View, is_available
from difkit.app.workspace import Workspace
from difkit.report.render import page as report_page

# Work that ends within this time is shown without a word about its progress.
_QUIET_SECONDS = 0.8
_SECONDS_BETWEEN_REPORTS = 0.3

routes = Blueprint("app", __name__)


def create_app(workspace: Workspace, first: Step) -> Flask:
    app = Flask(__name__)
    app.config.update(
        WORKSPACE=workspace, FIRST_STEP=first, MAX_FORM_MEMORY_SIZE=20_000_000, MAX_FORM_PARTS=20_000
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.register_blueprint(routes)
    return app


def _workspace() -> Workspace:
    return current_app.config["WORKSPACE"]


def _step(number: int, page: str) -> Step:
    steps = _workspace().steps
    return steps[number] if number < len(steps) and is_available(steps[number], page) else abort(404)


def _job(step: Step, page: str) -> Job | None:
    task = task_of(_workspace(), step, page)
    return _workspace().start(task.key, task.work) if task else None


def _to(step: Step, page: str) -> Response:
    """Lead to a page, on which work that was cancelled is tried again."""
    page = page if is_available(step, page) else OPEN
    if task := task_of(_workspace(), step, page):
        _workspace().forget_cancelled(task.key)
    sheet = request.args.get("sheet", type=int)
    return redirect(url_for(".show", number=_workspace().number(step), page=page, sheet=sheet), 303)


@routes.get("/")
def start() -> Response:
    first = current_app.config["FIRST_STEP"]
    return _to(first, opening.first_page(first))


@routes.get("/<int:number>/<page>")
def show(number: int, page: str) -> str:
    step = _step(number, page)
    if job := _job(step, page):
        job.wait(_QUIET_SECONDS)
    return View(_workspace(), step, page, job).html(request.args.get("sheet", 0, type=int))


@routes.post("/<int:number>/<page>")
def change(number: int, page: str) -> Response:
    workspace, step = _workspace(), _step(number, page)
    uploads = {
        field: [workspace.store(file.filename or "", file.stream) for file in files]
        for field, files in request.files.lists()
    }
    if "open" in uploads or "demo" in request.form:
        new = opening.opened(uploads["open"]) if "open" in uploads else opening.demo(workspace)
        return _to(new, opening.first_page(new))
    new = next_step(workspace, step, page, request.form, uploads)
    old_task, new_task = (task_of(workspace, own, page) for own in (step, new))
    if (
        old_task
        and (not new_task or new_task.key != old_task.key)
        and (overtaken := workspace.job(old_task.key))
    ):
        overtaken.cancel()
    return _to(new, request.form.get("go") or (opening.first_page(new) if recipes.lacking(step) else page))


@routes.get("/<int:number>/<page>/progress")
def progress(number: int, page: str) -> dict[str, Any]:
    job = _job(_step(number, page), page)
    if job is None or job.wait(_SECONDS_BETWEEN_REPORTS):
        return {"ended": True}
    return {"task": _workspace().without_folders(job.task), "share": job.share}


@routes.post("/<int:number>/<page>/cancel")
def cancel(number: int, page: str) -> str:
    if job := _job(_step(number, page), page):
        job.cancel()
    return ""


@routes.post("/<int:number>/<page>/download")
def download(number: int, page: str) -> Response:
    step, result = latest(_workspace(), _step(number, page), page)
    if step is None or not hasattr(result, "kind"):
        abort(404)
    asked = (request.form.get(field, "") for field in ("what", "plot", "decisions"))
    name, content = downloads.download(_workspace(), step, page, result, *asked)
    return Response(content, headers={"File-Name": quote(name)}, mimetype="application/octet-stream")


@routes.get("/alive")
def alive() -> str:
    return ""


@routes.get("/report.css")
def report_style() -> Response:
    return Response(report_page.style(), mimetype="text/css")


@routes.get("/report.js")
def report_script() -> Response:
    return Response(report_page.script(), mimetype="text/javascript")


@routes.app_errorhandler(Exception)
def refuse(error: Exception) -> Response:
    """Answer in plain text, which the page shows above what it already holds."""
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    return Response(plain(_workspace(), as_refusal(error).cause), 400, mimetype="text/plain")
