"""The few facts about responses that decide which methods can take them."""

from typing import NamedTuple, Self

from difkit.data.responses import Responses


class Traits(NamedTuple):
    survey: bool
    # Whether every item has more than two categories.
    ordered: bool
    # These two are the matching score's.
    has_anchor: bool
    has_totals: bool

    @classmethod
    def of(cls, responses: Responses) -> Self:
        score = responses.matched_on
        return cls(bool(responses.survey), bool(responses.top.min() > 1), score.has_anchor, score.has_totals)
