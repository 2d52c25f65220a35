"""Say so when linking takes a moderate lean out of every item, which an outside score may have been chosen to show."""

from collections.abc import Iterator

import numpy as np

from difkit.analysis.verdict.linking import median_among
from difkit.columns import Columns
from difkit.data.responses import Comparisons
from difkit.methods.classes import ETS_MODERATE


def shared_lean_notes(comparisons: Comparisons, columns: Columns) -> Iterator[str]:
    """Yield a note for each comparison whose items, matched on an outside score, lean one way together."""
    if comparisons.responses.matched_on.from_items:
        return
    removed = columns["unlinked_effect"] - columns["effect"]
    lean = median_among(columns["linked"] & np.isfinite(removed))(removed)[:, 0]
    for comparison in np.flatnonzero(np.abs(lean) >= ETS_MODERATE):
        reference, focal = (comparisons.column.labels[label] for label in comparisons.pairs[comparison])
        lower, higher = (focal, reference) if lean[comparison] > 0 else (reference, focal)
        yield (
            f"At an equal outside score, {lower} scores lower than {higher} ({comparisons.column.name}) on the "
            f"items as a whole, by a log odds ratio of {abs(lean[comparison]):.2f}. Error in that score does "
            "this, and so would DIF that runs through the whole test. The verdict judges each item only against "
            "the others."
        )
