"""Notice when a plain analysis may have blamed one group column for another's DIF."""

from itertools import combinations

import numpy as np
import polars as pl

from difkit.data.responses import Responses
from difkit.errors import listing
from difkit.methods.distributions import chi2_test
from difkit.settings.spelling import quoted

# Two columns go together if Cramér's V is at least this, Cohen's small effect, and significant at this level.
ASSOCIATED, LEVEL = 0.1, 0.01


def suggestions(responses: Responses, items: pl.DataFrame) -> list[str]:
    """Return a note for each two associated group columns that both have a flag on the same item."""
    if len(responses.groupings) < 2:
        return []
    flags = items.filter(evidence="flagged")
    flagged = set(zip(flags["group"], flags["item"], strict=True))
    notes = []
    for (g, one), (h, other) in combinations(enumerate(responses.groupings), 2):
        both = [item for item in responses.items if {(one.name, item), (other.name, item)} <= flagged]
        if both and _go_together(responses, g, h):
            notes.append(
                f"Flagged for both '{one.name}' and '{other.name}': {listing(both)}. These two go together here, "
                "so one may be blamed for the other's DIF. To adjust each for the other, add "
                f"--covariate {quoted(other.name)}."
            )
    return notes


def _go_together(responses: Responses, g: int, h: int) -> bool:
    shape = len(responses.groupings[g].labels), len(responses.groupings[h].labels)
    counts = np.zeros(shape)
    for chunk in responses.people():
        labels = chunk.groups[:, [g, h]]
        cells = np.ravel_multi_index(tuple(labels[(labels >= 0).all(1)].T), shape)
        counts += np.bincount(cells, minlength=counts.size).reshape(shape)
    counts = counts[counts.any(1)][:, counts.any(0)]
    if min(counts.shape) < 2:
        return False
    phi_squared = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    p = chi2_test("association", np.array([counts.sum() * phi_squared]), df, None)["association_p"]
    return bool(phi_squared >= ASSOCIATED**2 * (min(counts.shape) - 1) and p[0] < LEVEL)
