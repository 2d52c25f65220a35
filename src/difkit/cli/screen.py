"""`difkit screen`: item statistics, reliability, impact and dimensionality."""

from difkit.cli.command import on_responses
from difkit.settings.screening import ScreenCommandSettings

EXAMPLE = "difkit screen exam.csv --group gender --out screening.html"
COMMAND = on_responses("screen", ScreenCommandSettings, EXAMPLE)
