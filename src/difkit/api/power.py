"""`difkit.power`: the sample size needed, or the DIF that a sample can find."""

from typing import Any

from difkit.api import signatures
from difkit.api.result import Result
from difkit.settings.power import PowerSettings
from difkit.studies.power import find_power
from difkit.studies.record import PowerRecord


class Power(Result, PowerRecord):
    """The answer of `power`, with the curve that it was read from."""

    kind = "power"


@signatures.power
def power(**options: Any) -> Power:
    """Find by simulation what the options leave open: the sample size, the size of the DIF, or the power.

    Each simulated test has one DIF item, and is analysed as `analyze` would analyse it. Give the DIF and read
    `group_size`, give the sample and read `size`, or give both and read `power`.

    >>> difkit.power(group_size=500, shift=0.8, test="mh", replications=20, workers=1).power
    1.0
    """
    settings = PowerSettings.parse(options)
    return Power.of(find_power(settings), [settings.item_file])
