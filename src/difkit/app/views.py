"""Gather what each page shows, for the template of its name."""

from dataclasses import replace
from functools import partial
from typing import Any

from flask import get_template_attribute, render_template

from difkit.app import columns, downloads, groups, recipes
from difkit.app.controls import Controls
from difkit.app.jobs import Job
from difkit.app.messages import message, plain
from difkit.app.reports import flag_changes, report_html
from difkit.app.steps import DATA, OPEN, PAGES, REPORT, SAMPLE_SIZE, SCREENING, Step
from difkit.app.tasks import latest, report_options
from difkit.app.workspace import MOST_UPLOAD_BYTES, Workspace
from difkit.cautions import Caution
from difkit.errors import InputError, listing
from difkit.settings.reporting import ReportSettings

_COLUMNS_A_SHEET = 200


class View:
    """One page of one step. `job` is the work for it, which may still run."""

    def __init__(self, workspace: Workspace, step: Step, page: str, job: Job | None) -> None:
        self.workspace, self.step, self.page, self.job = workspace, step, page, job
        self.busy = bool(job and not job.wait(0))
        self.refusal = job.refusal if job and not self.busy and not job.cancelled else None
        self.found = latest(workspace, step, DATA)[1]
        self.controls = Controls(step, page, self.found)
        self.plain = partial(plain, workspace)
        self.message = partial(message, workspace, self.controls)

    def html(self, sheet: int) -> str:
        """Return the page. `sheet` is which part of a very wide table's columns it lists, from 0."""
        step, page = self.step, self.page
        if page == OPEN:
            template, own = "open.html", {"lacking": recipes.lacking(step)}
        elif page == DATA:
            template, own = "data.html", self._data(sheet)
        else:
            template, own = "result.html", self._result()
        return render_template(
            template,
            view=self,
            step=step,
            page=page,
            pages=PAGES,
            available=[name for name in PAGES if is_available(step, name)],
            number=self.workspace.number,
            plain=self.plain,
            most_bytes=MOST_UPLOAD_BYTES,
            failure=self.refusal and self.message(self.refusal.cause, self.refusal.remedies),
            comparing=self._comparing(),
            **own,
        )

    def _comparing(self) -> groups.Comparing | None:
        if self.found is None:
            return None
        result = self.job.result if self.job and self.page == REPORT else None
        applied = result.comparisons["reference"][0] if result else ""
        return groups.comparing(self.found, self.step.of(DATA), applied)

    def _data(self, sheet: int) -> dict[str, Any]:
        rows = columns.rows(self.found) if self.found else []
        by_name = {row.name: row for row in rows}
        doubts = self.job.result.doubts if self.job and self.job.result else ()
        messages = [
            replace(
                self.message(doubt.text, doubt.remedies),
                rows=[by_name[name] for name in doubt.columns if name in by_name],
                stops=doubt.stops,
            )
            for doubt in sorted(doubts, key=lambda doubt: not doubt.stops)
        ]
        sheets = [rows[start : start + _COLUMNS_A_SHEET] for start in range(0, len(rows), _COLUMNS_A_SHEET)]
        sheet = max(min(sheet, len(sheets) - 1), 0)
        return {
            "found": self.found,
            "rows": by_name,
            "left_out": listing((row.name for row in rows if row.role == "skip"), 6),
            "sheets": sheets,
            "sheet": sheet,
            "doubts": messages,
            "doubted": {name for doubt in doubts for name in doubt.columns},
            "fields": columns.FIELDS,
            "roles": columns.ROLES,
        }

    def _result(self) -> dict[str, Any]:
        sections = list(self.controls.sections())
        if self.page == REPORT and not self.step.files:
            # Without the responses, only the report's own settings can be changed.
            sections = [(title, own) for title, own in sections if own[0].name in ReportSettings.model_fields]
        at, result = latest(self.workspace, self.step, self.page)
        for _ in range(2):
            try:
                return {"sections": sections} | (self._shown(at, result) if at else {})
            except InputError as error:
                # Such as a file of decisions that is another test's.
                self.refusal = self.refusal or error
                at, result = latest(self.workspace, at and at.before, self.page)
        return {"sections": sections}

    def _shown(self, at: Step, result: Any) -> dict[str, Any]:
        def doubt_html(caution: Caution) -> str:
            doubt = replace(self.message(caution.text, caution.remedies), stops=False)
            if at is not self.step or not at.files:
                doubt = replace(doubt, buttons=[], controls=[])
            macro = get_template_attribute("parts.html", "message")
            return str(macro(doubt, f"caution{hash(caution.text)}", self.plain))

        key = f"difkit-decisions-{at.source.parent.name if at.source else ''}"
        options, is_analysis = report_options(at, self.page), result.kind == "analysis"
        before = latest(self.workspace, at.before, self.page)[1]
        is_news = is_analysis and at is self.step and before is not None and before is not result
        has_items = result.kind in ("analysis", "screening")
        return {
            "shown": at,
            "report": report_html(result, options, key, self.plain, doubt_html),
            "changes": flag_changes(before, result) if is_news else "",
            "downloads": downloads.offered(at, result),
            "plots": downloads.PLOTS,
            "plotted": result.items["item"].unique(maintain_order=True).to_list() if has_items else [],
            "repeating": downloads.repeating(at, result),
        }


def is_available(step: Step, page: str) -> bool:
    if page == REPORT:
        return step.source is not None and not recipes.lacking(step)
    return page in (OPEN, SAMPLE_SIZE) or (page in (DATA, SCREENING) and bool(step.files))
