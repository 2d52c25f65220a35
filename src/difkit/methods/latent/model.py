"""From settings and an anchor to a two-group fit, which the latent tests and calibration both start from."""

import numpy as np

from difkit.arrays import Array, Bools
from difkit.data.responses import Responses
from difkit.errors import InputError, Remedy, listing
from difkit.irt.constraints import FREE, TIED
from difkit.irt.fit import LatentFit, fit_groups
from difkit.irt.groups import GroupResponses
from difkit.irt.layout import Layout
from difkit.methods.status import FEWEST_EXAMINEES, NO_OVERLAP, NO_VARIATION, OK, TOO_FEW
from difkit.settings.methods import MethodSettings

# The information is a dense matrix, so memory grows with the square of this number and time with its cube.
MOST_PARAMETERS = 1200
# With fewer, an item's slope and the spread of ability cannot be told apart.
FEWEST_ITEMS = 3


def check_model(responses: Responses, settings: MethodSettings, asker: str) -> None:
    """Refuse data that the model cannot be fitted to. `asker` is what asked for it."""
    ordered = responses.top > 1
    if settings.irt_model == "rasch" and ordered.any():
        names = listing(responses.items[item] for item in np.flatnonzero(ordered))
        raise InputError(
            f"The Rasch model takes 0/1 items only, and these have more scores: {names}.",
            Remedy("Use the graded model", {"irt_model": "graded"}),
        )
    parameters = int((1 + responses.top + _guessing(responses.top == 1, settings)).sum())
    if parameters > MOST_PARAMETERS:
        raise InputError(
            f"{asker} fits at most {MOST_PARAMETERS:,} item parameters (400 items under the 3PL), and these "
            f"{len(responses.items):,} items have {parameters:,}. Choose fewer with --items, or leave it out."
        )


def item_status(samples: tuple[GroupResponses, GroupResponses], anchor: Bools) -> Array:
    """Return each item's status as far as it is known before fitting."""
    reference, focal = (sample.moments for sample in samples)
    varies = (reference.counts + focal.counts > 0).sum(axis=1) > 1
    linked = (anchor & reference.varies & focal.varies).any()
    status = np.full(len(anchor), OK if linked else NO_OVERLAP, np.int8)
    if varies.sum() < FEWEST_ITEMS:
        status[:] = TOO_FEW
    status[~varies] = NO_VARIATION
    status[np.minimum(reference.answered, focal.answered) < FEWEST_EXAMINEES] = TOO_FEW
    return status


def fit_comparison(
    samples: tuple[GroupResponses, GroupResponses], anchor: Bools, settings: MethodSettings
) -> LatentFit | None:
    """Return the fit with the anchor's items tied across the groups, or None if the data allow none."""
    if not (item_status(samples, anchor) == OK).any():
        return None
    reference, focal = (sample.moments for sample in samples)
    layout = Layout(reference.counts + focal.counts > 0, _guessing(samples[0].top == 1, settings))
    # An item that only one group saw has nothing to differ from.
    freedom = np.where(anchor | (reference.answered * focal.answered == 0), TIED, FREE)[layout.columns]
    rasch, priors = settings.irt_model == "rasch", settings.irt_priors == "weak"
    return fit_groups(samples, layout, freedom, rasch=rasch, priors=priors)


def _guessing(binary: Bools, settings: MethodSettings) -> Bools:
    return binary & (settings.irt_model in (None, "3pl"))
