"""What each column is taken to be, and what is in doubt. A front end may show this without raising."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from difkit.errors import InputError, Remedy, listing

NamedRole = Literal[
    "group",
    "covariate",
    "by",
    "id",
    "form",
    "match",
    "weights",
    "cluster",
    "strata",
    "zone",
    "half",
    "replicate",
    "aside",
]
Role = Literal["item", "excluded", "identifier", "unkeyed", "words"] | NamedRole

_SKIPPED: dict[Role, str] = {
    "identifier": "Skipped as an identifier or free text",
    "unkeyed": "Skipped, as not in the key",
    "words": "Skipped, as words rather than scores",
}


@dataclass(frozen=True)
class Doubt:
    """What only the user can settle. It concerns the `columns` at these places, or with none the whole table."""

    cause: str
    remedies: Sequence[Remedy] = ()
    columns: Sequence[int] = field(kw_only=True)

    def refusal(self) -> InputError:
        return InputError(self.cause, *self.remedies)


@dataclass(frozen=True)
class Proposal:
    """A role for each of a table's columns, and the doubts in the order in which to settle them."""

    names: Sequence[str]
    roles: Sequence[Role]
    doubts: Sequence[Doubt]

    def columns(self, role: Role) -> list[int]:
        """Return the places of the columns that have a role."""
        return [i for i, own in enumerate(self.roles) if own == role]

    def notes(self) -> list[str]:
        """Return a note on each kind of column that is skipped unasked."""
        return [
            f"{why}: {listing(self.names[i] or f'column {i + 1}' for i in self.columns(role))}."
            for role, why in _SKIPPED.items()
            if role in self.roles
        ]
