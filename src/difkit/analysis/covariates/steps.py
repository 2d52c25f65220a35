"""The steps that covariates add to a recorded procedure, and those that they take out."""

from difkit.analysis.covariates.variables import is_continuous
from difkit.data.responses import Responses

Steps = dict[str, tuple[str, ...]]

# The steps of the published methods, of which a continuous covariate has no results.
_PUBLISHED = (
    "tests",
    "design_effect",
    "ordered",
    "ordered_classes",
    "penalised",
    "classes",
    "matching_purified",
)


def with_covariate_steps(steps: Steps, responses: Responses) -> Steps:
    continuous = [is_continuous(responses, grouping.name) for grouping in responses.groupings]
    steps = {step: works for step, works in steps.items() if not (all(continuous) and step in _PUBLISHED)}
    steps["covariates"] = ()
    if responses.matched_on.from_items:
        steps["regression_calibration"] = ("Carroll et al., 2006",)
    if any(covariate.labels is None for covariate in responses.covariates):
        steps["continuous"] = ()
    return steps
