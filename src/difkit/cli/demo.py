"""`difkit demo`: the whole job on a simulated exam."""

from typing import Any

from difkit.cli.command import Command, add_outputs, finish
from difkit.output.files import check_outputs
from difkit.settings.reporting import ReportSettings

# The English exam of Fidalgo, Alavi and Amirian (2014) had 75 multiple-choice items, a reliability of .90,
# and 200 candidates from each of two fields, about 0.2 SD apart.
REFERENCE, FOCAL = "science", "humanities"
EXAM: dict[str, Any] = {
    "items": 75,
    "group_size": 200,
    "model": "3pl",
    "a": "lognormal(-0.35,0.2)",
    "b": "normal(0,0.8)",
    "gap": 0.2,
    "dif": [
        "uniform,item=Q6,a=1.2,b=-0.6,shift=1",
        "nonuniform,item=Q24,a=1.8,b=0,a_ratio=0.15",
        "uniform,item=Q40,a=1,b=-0.3,shift=0.7",
        "uniform,item=Q55,a=1.1,b=0.4,shift=0.9,favors=focal",
        "mixed,item=Q69,a=1.5,b=-0.7,shift=0.9,a_ratio=0.4",
    ],
}


def _run(options: dict[str, Any]) -> str:
    outputs, all_items = options.pop("out"), options.pop("all")
    check_outputs(outputs, [options.get("item_texts")])

    import polars as pl

    import difkit
    from difkit.report.render import terminal
    from difkit.report.study import demo as study_demo

    exam = difkit.simulate(**EXAM)
    field = pl.col("group").replace({"reference": REFERENCE, "focal": FOCAL})
    result = difkit.analyze(
        exam.responses.select(field.alias("field"), pl.exclude("group")), group="field", reference=REFERENCE
    )
    parts = [
        terminal.render(study_demo.opening(exam.settings, REFERENCE, FOCAL)),
        result.summary(all_items),
        terminal.render(study_demo.closing(exam.parameters, result.items, REFERENCE, FOCAL)),
    ]
    return finish(result, "\n\n".join(parts), outputs, **{"title": "A simulated English exam", **options})


COMMAND = Command(_run, ReportSettings, add_outputs, "difkit demo --out demo.html")
