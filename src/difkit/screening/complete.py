"""The complete, shuffled 0/1 responses that DIMTEST and DETECT work on."""

from dataclasses import dataclass

import numpy as np

from difkit.arrays import Array, Ints
from difkit.data.responses import BLANK, Responses
from difkit.screening.classical import Classical
from difkit.screening.passes import EVERYONE, slabs
from difkit.screening.unavailable import Unavailable

FEWEST_EXAMINEES = 100
# Beyond this a random sample is drawn, which bounds memory. DETECT's standard error is then about 0.01.
MOST_EXAMINEES = 100_000
# The conditional covariances take time as the cube of the number of items.
MOST_ITEMS = 500
ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class CompleteScores:
    """Complete cases in random order."""

    # (examinee, item): 0 or 1.
    scores: Array
    items: tuple[str, ...]
    form: str | None
    # How it differs from the data, in sentences for the user.
    notes: tuple[str, ...]


def complete_sample(responses: Responses, found: Classical, rng: np.random.Generator) -> CompleteScores:
    """Return the complete cases of the most taken booklet, on the scored items that vary among them."""
    form = int(found.takers.argmax())
    held = np.flatnonzero(found.offered[form] & (found.items[EVERYONE].n > 0) & responses.operational)
    if len(held) > MOST_ITEMS:
        raise Unavailable(
            f"There are {len(held):,} items, and the limit is {MOST_ITEMS}. Screen a part with --items."
        )
    scores, complete = _draw(responses, form, held, rng)
    takers = int(found.takers[form])
    booklet = f" of booklet '{responses.forms[form]}'" if responses.forms else ""
    if complete < FEWEST_EXAMINEES:
        reason = f"Only {complete} examinees answered every item{booklet}, and {FEWEST_EXAMINEES} are needed."
        if takers >= FEWEST_EXAMINEES:
            reason += " If a blank is a wrong answer, add --missing wrong."
        raise Unavailable(reason)
    ordered = scores.max(initial=0) > 1
    scores = _split_evenly(scores) if ordered else scores
    varies = scores.max(axis=0) > scores.min(axis=0)
    used = {
        f"the {len(held)} items{booklet}, the most taken": bool(booklet),
        f"the {complete:,} of {takers:,} examinees who answered every item": complete < takers,
        f"a random sample of {len(scores):,} examinees": len(scores) < complete,
        f"the {varies.sum()} items that vary": not varies.all(),
        "each ordered item cut in two at the step that splits the examinees most evenly": ordered,
        "no sampling weights": responses.survey is not None,
    }
    changes = "; ".join(text for text, applies in used.items() if applies)
    items = tuple(responses.items[i] for i in held[varies])
    return CompleteScores(
        _shuffled(scores.compress(varies, axis=1), items, rng),
        items,
        responses.forms[form] if responses.forms else None,
        (f"DIMTEST and DETECT use {changes}.",) if changes else (),
    )


def _draw(responses: Responses, form: int, items: Ints, rng: np.random.Generator) -> tuple[Array, int]:
    """Return at most MOST_EXAMINEES complete cases, and how many there are.

    Each draws a ticket and the lowest tickets stay, so the way the data come in chunks changes nothing.
    """
    rows, tickets = [np.empty((0, len(items)), np.int8)], [np.empty(0)]
    complete, limit = 0, 1.0
    for slab in slabs(responses):
        scores = slab.scores if slab.form is None else slab.scores[slab.form == form]
        scores = scores if len(items) == scores.shape[1] else scores.take(items, axis=1)
        scores = scores[(scores > BLANK).all(axis=1)] if responses.has_blanks else scores
        complete += len(scores)
        drawn = rng.random(len(scores))
        rows.append(scores[drawn < limit])
        tickets.append(drawn[drawn < limit])
        if sum(map(len, tickets)) > 2 * MOST_EXAMINEES:
            kept, drawn = _lowest(rows, tickets)
            rows, tickets, limit = [kept], [drawn], drawn[-1]
    return _lowest(rows, tickets)[0], complete


def _lowest(rows: list[Array], tickets: list[Array]) -> tuple[Array, Array]:
    drawn = np.concatenate(tickets)
    stay = np.argsort(drawn)[:MOST_EXAMINEES]
    return np.concatenate(rows)[stay], drawn[stay]


def _split_evenly(scores: Array) -> Array:
    """Return 0/1 scores. If one ability explains ordered items, it explains them however they are cut."""
    above = np.array([(scores > step).mean(axis=0) for step in range(scores.max())])
    return (scores > np.abs(above - 0.5).argmin(axis=0)).view(np.int8)


def _shuffled(scores: Array, items: tuple[str, ...], rng: np.random.Generator) -> Array:
    # Sorting by a hash of the answers first makes the result independent of the order of rows and columns.
    # The hash is a sum of whole numbers under 2^53, so floats hold it exactly.
    codes = rng.integers(2**43, size=len(items)).astype(np.float64)[np.argsort(items).argsort()]
    blocks = (scores[start : start + ROWS_AT_ONCE] for start in range(0, len(scores), ROWS_AT_ONCE))
    hashes = np.concatenate([block @ codes for block in blocks])
    return scores[rng.permutation(hashes.argsort())]
