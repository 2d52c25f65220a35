"""What a review committee decided about an item."""

from dataclasses import dataclass

CHOICES = ("keep", "revise", "drop")


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A row of a file of decisions."""

    test: str = ""
    item: str
    # One of CHOICES, or empty if there is only a remark so far.
    decision: str = ""
    reason: str = ""
    # The titles of the comparisons that flagged the item at the time. None if the file does not say.
    flagged_in: str | None = None
