"""Starting values from proportions and correlations, as if ability were the normal score on the test."""

import numpy as np
from scipy.special import logit, ndtri

from difkit.arrays import Floats
from difkit.irt.constraints import Parameters
from difkit.irt.curves import D
from difkit.irt.groups import Moments
from difkit.irt.layout import Layout, PartialCreditLayout

_GUESS = 0.15


def starting_values(layout: Layout, reference: Moments, focal: Moments, rasch: bool) -> Parameters:
    """Return rough parameters, the same in both groups, by Lord and Novick's (1968) normal-ogive relations."""
    counts = (reference.counts + focal.counts)[layout.cell_column, layout.cell_code]
    answered = np.bincount(layout.cell_item, counts)
    below = np.cumsum(counts) - counts - (np.cumsum(answered) - answered)[layout.cell_item]
    reached = 1 - below[layout.step_cell] / answered[layout.step_item]
    loading = _loadings(layout, reference, focal, reached)
    floor = np.zeros(len(reached))
    guessed = np.isin(layout.step_item, layout.guess_item)
    floor[guessed] = np.minimum(_GUESS, reached[guessed] / 2)
    loading[layout.guess_item] *= 1.15
    loading = np.clip(np.full_like(loading, np.abs(loading.mean())) if rasch else loading, -0.7, 0.85)
    unique = np.sqrt(1 - loading**2)
    slope = D * loading / unique
    intercept = logit((reached - floor) / (1 - floor)) / unique[layout.step_item]

    # So far ability is standard in both groups together.
    means, sds = zip(*(_level(moments) for moments in (reference, focal)), strict=True)
    share = focal.answered.sum() / (reference.answered.sum() + focal.answered.sum())
    gap = float(np.clip(1.1 * (means[1] - means[0]) / np.hypot(*sds) * np.sqrt(2), -3, 3))
    slope /= np.sqrt(1 + share * (1 - share) * gap**2)
    intercept -= share * gap * slope[layout.step_item]
    if isinstance(layout, PartialCreditLayout):
        # Adjacent scores differ less than the scores on either side of a step.
        steps = np.bincount(layout.step_item)
        slope /= np.sqrt(steps.mean() if rasch else steps)
        intercept /= np.sqrt(steps)[layout.step_item]
    values = np.concatenate([slope, intercept, logit(floor[guessed])])
    return Parameters(values, values, gap, 1.0)


def _level(moments: Moments) -> tuple[float, float]:
    answered = moments.answered.sum()
    mean = moments.level.sum() / answered
    return mean, np.sqrt(max(moments.level_squared.sum() / answered - mean**2, 1e-4))


def _loadings(layout: Layout, reference: Moments, focal: Moments, reached: Floats) -> Floats:
    """Return each item's polyserial correlation with the level, less its own part in that level."""
    counts = (reference.counts + focal.counts)[layout.columns]
    answered, scores = counts.sum(axis=1), np.arange(counts.shape[1])
    level, squared, cross = (
        (getattr(reference, name) + getattr(focal, name))[layout.columns] / answered
        for name in ("level", "level_squared", "cross")
    )
    mean = counts @ scores / answered
    variance = counts @ scores**2 / answered - mean**2
    length = max(reference.most_answered, focal.most_answered) * np.bincount(layout.step_item).mean()
    covariance = cross - mean * level - variance / length
    ordinates = np.bincount(layout.step_item, np.exp(-(ndtri(reached) ** 2) / 2) / np.sqrt(2 * np.pi))
    reliable = np.sqrt(np.maximum(squared - level**2, 1e-4) * layout.n_items / (layout.n_items + 6))
    return covariance / ordinates / reliable
