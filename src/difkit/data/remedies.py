"""The remedies that several refusals share."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from difkit.errors import Remedy, listing
from difkit.settings.reading import ReadSettings

# A fraction is likelier a part mark than a blank. The others cannot stand in a list of missing codes.
_NO_MISSING_CODE = re.compile(r"\.\d|,|^-?inf$|^.{40}")


def as_spec(names: Sequence[str]) -> str | list[str]:
    """Return the value of a SPEC setting that picks these names."""
    return list(names) if any("," in name for name in names) else ",".join(names)


def as_ranges(columns: Sequence[int], names: Sequence[str]) -> str | list[str]:
    """Return a short SPEC for the columns at these ascending places.

    >>> as_ranges([0, 1, 2, 4], ["Q1", "Q2", "Q3", "sex", "CR1"])
    'Q1:Q3,CR1'
    """
    parts = []
    for _, neighbours in groupby(enumerate(columns), key=lambda pair: pair[1] - pair[0]):
        run = [names[i] for _, i in neighbours]
        ends = f"{run[0]}:{run[-1]}"
        parts += [ends] if len(run) > 2 and "," not in ends else run
    return as_spec(parts)


def leaving_out(names: Sequence[str], settings: ReadSettings, label: str = "") -> Remedy:
    """Return the remedy that excludes these columns too."""
    are = "is not an item, leave it" if len(names) == 1 else "are not items, leave them"
    label = label or f"If {listing(names)} {are} out"
    return Remedy(label, {"exclude": as_spec([*settings.exclude, *names])})


def as_blank(codes: Sequence[object], settings: ReadSettings) -> list[Remedy]:
    """Return the remedy that makes these codes blanks too, unless they cannot well be."""
    texts = list(map(str, codes))
    if any(map(_NO_MISSING_CODE.search, texts)):
        return []
    label = f"If {' or '.join(texts)} stands for a blank, read it as one"
    return [Remedy(label, {"missing_codes": ",".join([*settings.missing_codes, *texts])})]


def without_rows(column: str, codes: Sequence[str], settings: ReadSettings) -> Remedy:
    """Return the remedy that leaves out the rows with these codes, and does not touch the items."""
    where = [*settings.where, f"{column}!={','.join(codes)}"]
    return Remedy(f"If {' or '.join(codes)} stands for a blank, leave out those rows", {"where": where})


def as_right(codes: Sequence[str], seen: Mapping[str, int]) -> list[Remedy]:
    """Return a choice for each code that may be the right one of the two that `seen` counts."""
    total = sum(seen.values())
    return [
        Remedy(
            f"If {code} is the right answer or the yes, given {seen[code] / total:.0%} of the time",
            {"correct": code},
        )
        for code in codes
    ]


def as_scores(lowest: int, highest: int) -> Remedy:
    """Return the remedy that vouches for a whole scale."""
    return Remedy(
        f"If all codes from {lowest} to {highest} are real scores, keep them", {"max_score": highest}
    )
