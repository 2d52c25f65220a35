"""What an analysis decided, recorded so that a report states it and never works it out again."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from difkit.data.responses import Responses
from difkit.settings.analysis import AnalyzeSettings


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """How the items were judged."""

    # A `MatchingScore.kind`.
    matched_on: str = "total"


def procedure_of(
    responses: Responses, settings: AnalyzeSettings, tables: Mapping[str, pl.DataFrame]
) -> Procedure:
    """Return the procedure of an analysis that made these tables."""
    return Procedure(matched_on=responses.matched_on.kind)
