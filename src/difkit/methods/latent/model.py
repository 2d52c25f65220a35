"""From settings and an anchor to a two-group fit, which the latent tests and calibration both start from."""

from itertools import compress

import numpy as np

from difkit.arrays import Array, Bools
from difkit.data.responses import Responses
from difkit.errors import InputError, Remedy, listing
from difkit.irt.constraints import FREE, TIED
from difkit.irt.fit import LatentFit, fit_groups
from difkit.irt.groups import Samples
from difkit.irt.model import MODELS, Model
from difkit.methods.status import NO_OVERLAP, NO_VARIATION, OK, TOO_FEW
from difkit.settings.methods import MethodSettings

# The information is a dense matrix, so memory grows with the square of this number and time with its cube.
MOST_PARAMETERS = 1200
# Under partial credit, the work on an item grows with the cube of its scores.
MOST_PARTIAL_CREDIT_SCORES = 16
# With fewer, an item's slope and the spread of ability cannot be told apart.
FEWEST_ITEMS = 3


def check_choice(responses: Responses, settings: MethodSettings) -> None:
    """Refuse a model that does not take these items."""
    graded = Remedy("Use the graded model", {"irt_model": "graded"})
    if settings.irt_model == "rasch" and (ordered := responses.top > 1).any():
        names = listing(compress(responses.items, ordered))
        partial_credit = Remedy("Use its form for ordered items, partial credit", {"irt_model": "pcm"})
        raise InputError(
            f"The Rasch model takes 0/1 items only, and these have more scores: {names}.",
            *([partial_credit] if responses.top.max() < MOST_PARTIAL_CREDIT_SCORES else []),
            graded,
        )
    if _model(settings).partial_credit and (wide := responses.top >= MOST_PARTIAL_CREDIT_SCORES).any():
        raise InputError(
            f"The partial credit models take at most {MOST_PARTIAL_CREDIT_SCORES} scores an item, and these have "
            f"more: {listing(compress(responses.items, wide))}.",
            graded,
        )


def check_model(responses: Responses, settings: MethodSettings, asker: str) -> None:
    """Refuse data that the two-group model cannot be fitted to. `asker` is what asked for it."""
    check_choice(responses, settings)
    parameters = int((1 + responses.top + (responses.top == 1) * _model(settings).guessing).sum())
    if parameters > MOST_PARAMETERS:
        raise InputError(
            f"{asker} fits at most {MOST_PARAMETERS:,} item parameters (400 items under the 3PL), and these "
            f"{len(responses.items):,} items have {parameters:,}. Choose fewer with --items, or leave it out."
        )


def item_status(samples: Samples, anchor: Bools, fewest: int) -> Array:
    """Return each item's status as far as it is known before fitting."""
    reference, focal = (sample.moments for sample in samples)
    varies = (reference.counts + focal.counts > 0).sum(axis=1) > 1
    linked = (anchor & reference.varies & focal.varies).any()
    status = np.full(len(anchor), OK if linked else NO_OVERLAP, np.int8)
    if varies.sum() < FEWEST_ITEMS:
        status[:] = TOO_FEW
    status[~varies] = NO_VARIATION
    status[np.minimum(reference.answered, focal.answered).round() < fewest] = TOO_FEW
    return status


def fit_comparison(samples: Samples, anchor: Bools, settings: MethodSettings) -> LatentFit | None:
    """Return the fit with the anchor's items tied across the groups, or None if the data allow none."""
    if not (item_status(samples, anchor, settings.min_group) == OK).any():
        return None
    reference, focal = (sample.moments for sample in samples)
    model = _model(settings)
    layout = model.layout(reference.counts + focal.counts > 0, samples[0].top == 1)
    # An item that only one group saw has nothing to differ from.
    freedom = np.where(anchor | (reference.answered * focal.answered == 0), TIED, FREE)[layout.columns]
    return fit_groups(samples, layout, freedom, rasch=model.one_slope, priors=settings.irt_priors == "weak")


def _model(settings: MethodSettings) -> Model:
    return MODELS[settings.irt_model or "3pl"]
