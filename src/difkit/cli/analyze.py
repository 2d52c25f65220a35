"""`difkit analyze`."""

from difkit.cli.command import on_responses
from difkit.output.files import ANALYSIS_FORMATS
from difkit.settings.analysis import AnalyzeSettings

COMMAND = on_responses(
    "analyze", AnalyzeSettings, "difkit analyze exam.csv --group gender --out report.html", ANALYSIS_FORMATS
)
