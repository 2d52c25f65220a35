"""Which groups an analysis compares: each with a reference, or each with all the others together."""

import numpy as np

from difkit.data.responses import Comparisons, Responses
from difkit.settings.analysis import AnalyzeSettings


def comparisons_of(responses: Responses, grouping: int, settings: AnalyzeSettings) -> Comparisons:
    """Return one group column's comparisons. Two groups make one comparison, pooled or not."""
    column = responses.groupings[grouping]
    labels = len(column.labels)
    if not settings.pooled or labels < 3:
        return Comparisons.of(responses, grouping)
    # With several columns, --focal may be meant for another.
    named = settings.focal and (len(responses.groupings) == 1 or len(column.focal) < labels - 1)
    focal = np.array(column.focal) if named else np.arange(labels)
    return Comparisons(responses, np.column_stack([labels + focal, focal]), grouping, pooled=True)
