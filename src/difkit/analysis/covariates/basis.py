"""What describes a person in the model, and the comparisons as contrasts in it.

The basis is 1; an indicator for each pool of forms but the first; the share left blank; an indicator for each label
but its column's reference; and each continuous covariate in SDs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from difkit.analysis.covariates.variables import is_continuous
from difkit.arrays import Bools, Floats, Ints
from difkit.data.responses import Chunk, Comparisons, Responses
from difkit.tables.pools import pools_for_all_items


@dataclass(frozen=True)
class Variable:
    """A group column or covariate."""

    name: str
    # Its terms' places in the basis.
    terms: slice
    # Its column in `Chunk.groups`, and the label of each term; or in `Chunk.covariates`, and None.
    column: int
    labels: Ints | None

    def __len__(self) -> int:
        return int(self.terms.stop - self.terms.start)

    def values(self, chunk: Chunk) -> Floats:
        if self.labels is None:
            assert chunk.covariates is not None
            return chunk.covariates[None, :, self.column]
        return 1.0 * (chunk.groups[:, self.column] == self.labels[:, None])

    def at_label(self, label: int, mean: Floats) -> Floats:
        """Return its terms (row, term) for a label's people. A continuous one stands at 1 SD below or above its mean.

        `mean` is the basis's, and gives the make-up of the pooled labels, which follow the column's own.
        """
        own = mean[:, self.terms]
        if self.labels is None:
            return np.full(own.shape, 2.0 * label - 1)
        pooled, label = divmod(label, len(self.labels) + 1)
        this = self.labels == label
        if not pooled:
            return np.broadcast_to(1.0 * this, own.shape)
        share = own @ this if this.any() else 1 - own.sum(1)
        return own * ~this / np.maximum(1 - share, 1e-12)[:, None]


@dataclass(frozen=True)
class Basis:
    """The terms that all items share."""

    # (form,) Each form's pool.
    pools: Ints
    # The place of the share left blank, if it is a term.
    blank: int | None
    variables: tuple[Variable, ...]

    @classmethod
    def of(cls, responses: Responses, anchor: Bools) -> Self:
        pools = pools_for_all_items(responses, anchor)
        forms = int(pools.max()) + 1
        blank = forms if responses.has_blanks and responses.matched_on.from_items else None
        columns: list[tuple[str, int, Ints | None]] = [
            (grouping.name, g, np.delete(np.arange(len(grouping.labels)), grouping.reference))
            for g, grouping in enumerate(responses.groupings)
            if not is_continuous(responses, grouping.name)
        ]
        columns += [(own.name, c, None) for c, own in enumerate(responses.covariates) if own.labels is None]
        variables, start = [], forms + (blank is not None)
        for name, column, labels in columns:
            end = start + (1 if labels is None else len(labels))
            variables.append(Variable(name, slice(start, end), column, labels))
            start = end
        return cls(pools, blank, tuple(variables))

    @property
    def forms(self) -> int:
        return int(self.pools.max()) + 1

    def __len__(self) -> int:
        return self.variables[-1].terms.stop

    def values(self, chunk: Chunk, blank: Floats | float) -> Floats:
        """Return (term, person)."""
        values = np.ones((len(self), len(chunk)))
        if chunk.form is not None:
            values[1 : self.forms] = self.pools[chunk.form] == np.arange(1, self.forms)[:, None]
        if self.blank is not None:
            values[self.blank] = blank
        for variable in self.variables:
            values[variable.terms] = variable.values(chunk)
        return values

    def sides(self, every: Sequence[Comparisons], mean: Floats) -> Floats:
        """Return each comparison's two groups, with all other terms at their `mean`: (side, row, comparison, term)."""
        by_name = {variable.name: variable for variable in self.variables}
        pairs = [(by_name[some.column.name], pair) for some in every for pair in some.pairs.tolist()]
        sides = np.tile(mean[:, None], (2, 1, len(pairs), 1))
        for c, (variable, pair) in enumerate(pairs):
            sides[:, :, c, variable.terms] = [variable.at_label(label, mean) for label in pair]
        return sides
