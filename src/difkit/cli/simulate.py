"""`difkit simulate`: write a data set with known DIF."""

from typing import Any

from difkit.cli.command import Command, add_out
from difkit.errors import InputError
from difkit.settings.simulation import SimulateSettings
from difkit.settings.spelling import quoted


def _run(options: dict[str, Any]) -> str:
    outputs = options.pop("out")
    if not outputs:
        raise InputError("Say where the data should go, as in: difkit simulate --out exam.csv")

    from difkit.api.simulation import check_data_outputs, parameters_path, simulate

    check_data_outputs(outputs, options.get("item_file"))
    exam = simulate(**options)
    exam.save(*outputs)
    written = [f"Wrote {path}, and its true parameters to {parameters_path(path)}" for path in outputs]
    command = f"difkit analyze {quoted(outputs[0])} --group group --reference reference"
    return "\n".join([repr(exam), "", *written, "To analyse it:", f"  {command}"])


COMMAND = Command(
    _run,
    SimulateSettings,
    lambda parser: add_out(parser, "the responses (.csv, .parquet), with NAME.parameters.csv beside them"),
    "difkit simulate --items 40 --model 3pl --gap 0.5 --dif uniform,count=4,area=0.4 --out exam.csv",
)
