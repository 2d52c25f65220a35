"""`difkit power`: the sample size needed, or the DIF that a sample can find."""

from typing import Any

import difkit
from difkit.cli.command import Command, add_out, finish
from difkit.output.files import check_outputs
from difkit.settings.power import PowerSettings


def _run(options: dict[str, Any]) -> str:
    outputs = options.pop("out")
    check_outputs(outputs, [options.get("item_file")])
    result = difkit.power(**options)
    return finish(result, result.summary(), outputs)


COMMAND = Command(_run, PowerSettings, add_out, "difkit power --shift 0.5 --items 40")
