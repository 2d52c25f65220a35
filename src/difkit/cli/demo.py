"""`difkit demo`: the whole job on a simulated exam."""

from typing import Any

from difkit.cli.command import Command, add_outputs, finish
from difkit.output.files import check_outputs
from difkit.settings.reporting import ReportSettings


def _run(options: dict[str, Any]) -> str:
    outputs, all_items = options.pop("out"), options.pop("all")
    check_outputs(outputs, ReportSettings.parse(options).files())

    import difkit
    from difkit.api.demo import FOCAL, GROUP, REFERENCE, demo_exam
    from difkit.report.render import terminal
    from difkit.report.study import demo as study_demo

    exam, responses = demo_exam()
    result = difkit.analyze(responses, group=GROUP, reference=REFERENCE)
    parts = [
        terminal.render(study_demo.opening(exam.settings, REFERENCE, FOCAL)),
        result.summary(all_items, **options),
        terminal.render(study_demo.closing(exam.parameters, result.items, REFERENCE, FOCAL)),
    ]
    return finish(result, "\n\n".join(parts), outputs, **{"title": "A simulated English exam", **options})


COMMAND = Command(_run, ReportSettings, add_outputs, "difkit demo --out demo.html")
