"""`screen`: check that a test's total score deserves to be matched on."""

from typing import Any

from difkit.api import signatures
from difkit.api.result import Result
from difkit.checks import checked
from difkit.data import input_paths, load_responses, source_names, split_columns
from difkit.screening.record import ScreeningRecord
from difkit.screening.run import screen_responses
from difkit.settings.screening import ScreenCommandSettings


class Screening(Result, ScreeningRecord):
    """What `screen` found: `alpha`, `items`, `items_by_group`, `reliability`, `impact`, `options`, `dimtest`
    and `detect`. It prints as a summary, and can `save` and `plot` itself.
    """

    kind = "screening"


@signatures.screen
def screen(data: Any, **options: Any) -> Screening:
    """Return item statistics, reliability, impact, DIMTEST and DETECT.

    `data` is whatever `analyze` takes: a path, a pandas or polars frame, or an array. No keyword is required.
    A part that the data cannot give is None, with a reason, and the rest is still worked out.

    >>> found = difkit.screen(difkit.simulate().responses, group="group")
    >>> found.detect.value < 0.2
    True

    A DETECT value under 0.2 means that the items measure essentially one ability.
    """
    named, columns = split_columns(options)
    settings = ScreenCommandSettings.parse(named)
    responses = load_responses(data, settings, columns, keep_answers=True)
    record = screen_responses(checked(responses, settings), settings, source_names(data))
    return Screening.of(record, input_paths(data, settings))
