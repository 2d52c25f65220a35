"""`screen`: check that a test's total score deserves to be matched on."""

from dataclasses import replace
from typing import Any

from difkit.api import signatures
from difkit.api.result import Result
from difkit.checks import checked
from difkit.data import input_paths, load_responses, source_names, split_columns
from difkit.errors import InputError, Remedy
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
    if settings.by:
        cause = "A screening is of one set of examinees. To screen each value of --by, analyse with --screen."
        raise InputError(cause, Remedy("Screen them all together", {"by": None}))
    if settings.covariate:
        raise InputError("A screening has no use for --covariate.", Remedy("Do without", {"covariate": None}))
    responses = load_responses(data, settings, columns, keep_answers=True)
    if len(responses.scales) > 1:
        note = "The scales were screened together. To screen each, analyse them with --screen."
        responses = replace(responses, notes=(*responses.notes, note))
    record = screen_responses(checked(responses, settings), settings.without_folders(), source_names(data))
    return Screening.of(record, input_paths(data, settings))
