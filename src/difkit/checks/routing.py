"""Find a multistage test, in which the first items decide who takes which form.

Within a form those items no longer rise with the rest, so the verdict corrects them too little for a gap in ability.
"""

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.cautions import Caution
from difkit.checks.case import Case
from difkit.data.responses import Chunk
from difkit.errors import Remedy, listing
from difkit.settings.analysis import AnalyzeSettings

# An item comes before the routing if this share answered it on every form. Smaller forms than this say nothing.
_ANSWERED, _FEWEST = 0.8, 15
# The share of the most that forms of their sizes could explain of those items' total. Tiers 2 SD apart explain 0.6.
_DECIDED = 0.8


def routing_items(people: Chunk) -> Ints:
    """Return the items that all forms share, if their total all but decides the form. Otherwise none."""
    none = np.zeros(0, np.intp)
    if people.form is None:
        return none
    sizes = np.bincount(people.form)
    large = np.flatnonzero(sizes >= _FEWEST)
    members = people.form == large[:, None]
    answered = members.astype(np.float32) @ (people.scores >= 0) >= _ANSWERED * sizes[large, None]
    shared = np.flatnonzero(answered.all(0))
    if len(large) < 2 or not 1 < len(shared) < answered.any(0).sum():
        return none
    total = people.scores[:, shared].clip(0).sum(1, dtype=float)
    sums, sizes = members @ total, sizes[large]
    # The same totals, dealt out in order to the forms from the weakest up.
    ranked = sizes[(sums / sizes).argsort()]
    dealt = np.add.reduceat(np.sort(total[members.any(0)]), ranked.cumsum() - ranked)
    return shared if _between(sums, sizes) > _DECIDED * _between(dealt, ranked) else none


def routed_forms(case: Case) -> Caution | None:
    """Describe routed forms, if the default verdict is to be reached on their totals."""
    settings = case.settings
    if not (isinstance(settings, AnalyzeSettings) and settings.matches_on_totals):
        return None
    if settings.verdict != "corrected" or not len(first := routing_items(case.people)):
        return None
    names = case.names(first)
    text = (
        f"The score on {listing(names, 4)} decides the form, as in a multistage test. Within forms, the default "
        "verdict would lean against the lower group on those items. An ability estimate can be given with --match."
    )
    remedies = (
        Remedy("To match on an IRT estimate", {"match_irt": True}),
        Remedy("To judge by the ETS rule, which routing does not bias", {"verdict": "ets"}),
    )
    return Caution(text, names, () if settings.covariate else remedies, stops=True)


def _between(sums: Floats, sizes: Ints) -> float:
    """Return the sum of squares between groups."""
    return float(sizes @ (sums / sizes - sums.sum() / sizes.sum()) ** 2)
