"""`difkit study`: run a Monte Carlo study."""

from argparse import ArgumentParser
from typing import Any

from difkit.cli.command import Command, add_out, finish
from difkit.errors import InputError
from difkit.output.files import check_outputs
from difkit.settings.study import StudySettings
from difkit.studies.spec import BUILT_IN, read_spec, spec_path, spec_text


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", nargs="?", metavar="NAME|SPEC.toml", help="A built-in study, or a spec file.")
    add_out(parser)
    parser.add_argument("--list", action="store_true", help="Name the built-in studies.")
    parser.add_argument(
        "--print", action="store_true", help="Print the study's spec, to start your own from."
    )
    parser.add_argument("--all", action="store_true", help="Show every condition in the terminal.")


def _listing() -> str:
    room = max(map(len, BUILT_IN))
    lines = [f"{name:<{room}}  {read_spec(name)[0].title}" for name in BUILT_IN]
    return "\n".join([*lines, "", "Run one with 'difkit study NAME'. Add --print to see its spec."])


def _run(options: dict[str, Any]) -> str:
    name, outputs = options.pop("spec"), options.pop("out")
    listed, printed, every = (options.pop(key) for key in ("list", "print", "all"))
    if (listed or printed) and outputs:
        raise InputError(
            "--list and --print write no file. To keep a spec: difkit study NAME --print > my.toml"
        )
    if listed:
        return _listing()
    if name is None:
        raise InputError(f"Name a spec file, or one of the built-in studies: {', '.join(BUILT_IN)}.")
    if printed:
        read_spec(name)
        return spec_text(spec_path(name)).rstrip()

    from difkit.api.study import run_plan
    from difkit.studies.plan import make_plan

    # So that rerunning an interrupted command goes on where it stopped.
    own_checkpoint = f"{outputs[0]}.checkpoint" if outputs and "checkpoint" not in options else None
    settings = StudySettings.parse({"checkpoint": own_checkpoint, **options})
    plan = make_plan(name, settings)
    check_outputs(outputs, [*plan.inputs, settings.checkpoint])
    result, checkpoint = run_plan(plan, settings)
    text = finish(result, result.summary(every), outputs)
    if own_checkpoint and checkpoint:
        checkpoint.unlink(missing_ok=True)
    return text


COMMAND = Command(
    _run, StudySettings, _arguments, "difkit study fidalgo-2014 --replications 500 --out table5.html"
)
