"""`difkit.analyze` and its result."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from difkit.analysis.record import AnalysisRecord
from difkit.analysis.run import analyze_responses
from difkit.api import signatures
from difkit.api.result import Result
from difkit.cautions import stop_at
from difkit.checks import checked
from difkit.data import input_paths, load_responses, source_names, split_columns
from difkit.errors import InputError
from difkit.settings.analysis import AnalyzeSettings

if TYPE_CHECKING:
    from difkit.analysis.followups.agreement import Agreement


class Analysis(Result, AnalysisRecord):
    """The result of `analyze`. `items` has a row for each comparison and item."""

    kind = "analysis"

    @cached_property
    def agreement(self) -> "Agreement":
        """How the tests and class systems agree: Tables 2 to 4 of Fidalgo et al. (2014), for these data."""
        from difkit.analysis.followups.agreement import agreement

        return agreement(self.items, self.settings)


@signatures.analyze
def analyze(data: Any, **options: Any) -> Analysis:
    """Find the items that work differently for groups of equal ability.

    Each focal group is compared with the reference, by logistic regression (Swaminathan and Rogers, 1990)
    and Mantel-Haenszel (Holland and Thayer, 1988). A positive effect counts against the focal group.

    `data` is a path, a list or glob of paths, a pandas or polars frame, or an array of examinees by items in
    which NaN is a blank. `group` is needed: a column's name, or one label for each examinee. Bad input
    raises `difkit.InputError`.

    >>> exam = difkit.simulate(items=20, dif="uniform,item=Q7,shift=0.8")
    >>> result = difkit.analyze(exam.responses, group="group", reference="reference")
    >>> result.items.filter(item="Q7")["severity", "favors"].row(0)
    ('C', 'reference')

    An item of severity B or C is flagged, and should be reviewed. `result.save("report.html")` writes the
    report for those who review it.
    """
    named, columns = split_columns(options)
    settings = AnalyzeSettings.parse(named)
    if not settings.group:
        raise InputError("Name the column that holds each examinee's group with --group.")
    responses = load_responses(data, settings, columns, keep_answers=settings.screen)
    responses = checked(responses, settings)
    stop_at(responses.cautions, as_is=settings.as_is)
    record = analyze_responses(responses, settings, source_names(data))
    return Analysis.of(record, input_paths(data, settings))
