"""`difkit power`: the sample size needed, or the DIF that a sample can find."""

from typing import Any

from difkit.cli.command import Command, add_out
from difkit.report.files import RESULT_FORMATS_HELP, check_outputs
from difkit.settings.power import PowerSettings


def _run(options: dict[str, Any]) -> str:
    from difkit.api.power import power

    outputs = options.pop("out")
    check_outputs(outputs, [options.get("item_file")])
    result = power(**options)
    result.save(*outputs)
    return "\n".join([result.summary(), *(f"Wrote {path}" for path in outputs)])


COMMAND = Command(
    _run,
    PowerSettings,
    lambda parser: add_out(parser, RESULT_FORMATS_HELP),
    "difkit power --shift 0.5 --items 40",
)
