"""What looks wrong in the data, and the one place where that stops an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass

from difkit.errors import InputError, Remedy

GO_ON = Remedy("If the data are right as they stand, go on", {"as_is": True})


@dataclass(frozen=True)
class Caution:
    """Something that looks wrong. `text` is worded like an InputError's cause, and reads well in a report too."""

    text: str
    # The items that it is about, if any.
    items: tuple[str, ...] = ()
    # Best first, without the one that goes on regardless.
    remedies: tuple[Remedy, ...] = ()
    # Whether an analysis stops at it, unless --as-is is given.
    stops: bool = False


def stop_at(cautions: Iterable[Caution], *, as_is: bool) -> None:
    """Refuse the data at the first caution that stops an analysis."""
    for caution in cautions:
        if caution.stops and not as_is:
            raise InputError(caution.text, *caution.remedies, GO_ON)
