"""What a part is called, and what a result says of a part that could not be analysed."""

from collections.abc import Container
from dataclasses import dataclass

# The leading columns of a result's tables, where they apply.
PART_KEYS = ("test", "subset", "scale")


def part_keys(names: Container[str]) -> list[str]:
    """Return the leading columns that are among these."""
    return [key for key in PART_KEYS if key in names]


@dataclass(frozen=True)
class PartName:
    """The values of a part's leading columns. `by` is the column that `subset` is a value of."""

    test: str | None = None
    subset: str | None = None
    scale: str | None = None
    by: str | None = None

    @property
    def keys(self) -> dict[str, str]:
        return {key: value for key in PART_KEYS if (value := getattr(self, key)) is not None}

    @property
    def title(self) -> str:
        """As in "Maths, grade 5, algebra". It is empty for a result that has no parts."""
        subset = None if self.subset is None else f"{self.by} {self.subset}"
        return ", ".join(filter(None, [self.test, subset, self.scale]))


@dataclass(frozen=True)
class Failure:
    """A test or subset that has no results, and why."""

    name: PartName
    cause: str
    # False if nothing needs mending: the subset has no two groups to compare.
    fault: bool = True

    @property
    def text(self) -> str:
        return f"{self.name.title} was not analysed. {self.cause}"
