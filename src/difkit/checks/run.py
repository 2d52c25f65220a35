"""Every check of finished responses, in the order in which their faults should be mended."""

from dataclasses import replace

from difkit.cautions import Caution
from difkit.data.responses import Responses
from difkit.settings.reading import ReadSettings


def find_cautions(responses: Responses, settings: ReadSettings) -> tuple[Caution, ...]:
    """Return all that looks wrong, beginning with what the reading found. Nothing is raised."""
    return responses.cautions


def checked(responses: Responses, settings: ReadSettings) -> Responses:
    """Return the responses with their cautions."""
    return replace(responses, cautions=find_cautions(responses, settings))
