"""`difkit.power`: the sample size needed, or the DIF that a sample can find."""

from typing import Any

from difkit.api.result import Result
from difkit.settings.power import PowerSettings
from difkit.studies.power import find_power
from difkit.studies.record import PowerRecord


class Power(Result, PowerRecord):
    """The answer of `power`, with the curve that it was read from."""

    kind = "power"


def power(**options: Any) -> Power:
    """Find by simulation what the options leave open: the sample size, the size of the DIF, or the power.

    The keywords are the options of `difkit power`. Each simulated test has one DIF item, and is analysed as
    `analyze` would analyse it.

    >>> power(shift=0.5).group_size  # doctest: +SKIP
    >>> power(group_size=300).size  # doctest: +SKIP
    >>> power(group_size=300, shift=0.5, test="mh").power  # doctest: +SKIP
    """
    settings = PowerSettings.parse(options)
    return Power.of(find_power(settings), [settings.item_file])
