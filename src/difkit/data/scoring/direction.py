"""Name the rating items that run against the rest, and so seem to need --reverse."""

from itertools import compress

import numpy as np

from difkit.data.responses import Responses
from difkit.errors import listing
from difkit.settings.reading import ReadSettings

_SAMPLED_ROWS = 1_000
_SAMPLED_CELLS = 500_000
_ITERATIONS = 20
# An item is named if its correlation with the others is below both -0.2 and this many standard errors.
_WEAKEST, _ERRORS = 0.2, 3


def direction_notes(responses: Responses, settings: ReadSettings) -> tuple[str, ...]:
    """Return a note on ordered items that correlate negatively with the first principal component of the others.

    The plain total would not do: where half the items are reverse-worded, it measures nothing.
    """
    if responses.top.max() < 2 or not responses.matched_on.has_totals or len(responses.items) < 3:
        return ()
    scores = next((chunk.scores for chunk in responses.chunks() if len(chunk)), None)
    if scores is None:
        return ()
    scores = scores[:: len(scores) // min(_SAMPLED_ROWS, _SAMPLED_CELLS // scores.shape[1]) + 1]
    answered = scores >= 0
    counts = np.maximum(answered.sum(0), 1)
    centred = (scores - (scores * answered).sum(0) / counts) * answered
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    loadings = np.linspace(2, 1, unit.shape[1])
    for _ in range(_ITERATIONS):
        loadings = unit.T @ (unit @ loadings)
        loadings /= np.abs(loadings).max() or 1
    rest = ((unit @ loadings)[:, None] - unit * loadings) * answered
    correlation = (unit * rest).sum(0) / np.maximum(np.linalg.norm(rest, axis=0), 1e-9)
    sides = np.sign(correlation) * (np.abs(correlation) > np.maximum(_WEAKEST, _ERRORS / np.sqrt(counts)))
    # The majority sets the direction, or in a tie the first item that has one.
    against = sides * np.sign(sides.sum() or sides[np.abs(sides).argmax()]) < 0
    if not (names := list(compress(responses.items, against))):
        return ()
    remedy = "check --reverse" if settings.reverse else "name them with --reverse"
    return (
        f"Scores on {listing(names, 40)} fall as the other items' rise, which spoils the total and these findings. "
        f"If the wording is reversed, {remedy}.",
    )
