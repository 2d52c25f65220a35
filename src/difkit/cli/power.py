"""`difkit power`: the sample size needed, or the DIF that a sample can find."""

from typing import Any

from difkit.cli.command import Command, add_out, with_written
from difkit.output.files import check_outputs
from difkit.settings.power import PowerSettings


def _run(options: dict[str, Any]) -> str:
    from difkit.api.power import power

    outputs = options.pop("out")
    check_outputs(outputs, [options.get("item_file")])
    result = power(**options)
    result.save(*outputs)
    return with_written(result.summary(), outputs)


COMMAND = Command(_run, PowerSettings, add_out, "difkit power --shift 0.5 --items 40")
