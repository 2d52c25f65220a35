"""One simulated data set: a test, two groups' abilities, and their responses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Floats
from difkit.irt.generate import draw_responses, random_stream
from difkit.settings.simulation import DataSettings
from difkit.studies.blueprint import Blueprint, TrueItems


@dataclass(frozen=True)
class SimulatedData:
    """The reference group's examinees come first."""

    items: TrueItems
    ability: Floats
    # (examinee, item)
    scores: NDArray[np.int8]


def draw_sample(
    blueprint: Blueprint, seed: int, condition: int = 0, replication: int = 0, *, fixed_items: bool = False
) -> SimulatedData:
    """Return the data set that a seed, a condition and a replication stand for, wherever it is drawn."""
    rng = random_stream(seed, condition, replication)
    items = blueprint.draw(random_stream(seed) if fixed_items else rng)
    ability = _abilities(blueprint.settings, rng)
    scores = np.empty((len(ability), len(items.names)), np.int8)
    split = blueprint.settings.group_size
    draw_responses(items.reference, ability[:split], rng, scores[:split])
    draw_responses(items.focal, ability[split:], rng, scores[split:])
    return SimulatedData(items, ability, scores)


def _abilities(settings: DataSettings, rng: np.random.Generator) -> Floats:
    count = sum(settings.sizes)
    if abs(settings.skew) < 1e-6:
        ability = rng.standard_normal(count)
    else:
        # A gamma variable of this shape has the wanted skewness; it is then given mean 0 and SD 1.
        shape = 4 / settings.skew**2
        ability = (rng.standard_gamma(shape, count) - shape) * settings.skew / 2
    ability[settings.group_size :] = ability[settings.group_size :] * settings.spread - settings.gap
    return ability
