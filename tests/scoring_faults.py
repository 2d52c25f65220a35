"""Small simulated tests to bend out of shape, for the tests of the checks."""

import numpy as np
import polars as pl
from scipy.special import expit

import difkit

from remedies import assert_remedied, refused

N, RATINGS = 800, (-1.5, -0.5, 0.5, 1.5)
GROUP = np.arange(N) % 2


def answers(k=12, steps=(0,), seed=0, ability=None):
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=N) if ability is None else ability
    distance, luck = ability[:, None] - rng.normal(-0.2, 0.5, k), rng.random((N, k))
    return sum(luck < expit(1.5 * (distance - step)) for step in steps).astype(float)


def table(scores, **columns):
    items = [pl.Series(f"Q{j}", c, nan_to_null=True).cast(pl.Int64) for j, c in enumerate(scores.T, 1)]
    return pl.DataFrame(items).with_columns(pl.DataFrame({"group": GROUP, **columns}))


def chance(share, shape=(N, 12)):
    return np.random.default_rng(9).random(shape) < share


def turned(scores, places, ends):
    return np.where(np.isin(np.arange(scores.shape[1]), places), ends - scores, scores)


def assert_mended(faulty, sound, words, **options):
    assert words in refused(faulty, group="group", **options).cause
    result = assert_remedied(faulty, group="group", **options)
    assert not result.cautions
    assert result.items.equals(difkit.analyze(sound, group="group", **options).items)


def cautions(data, **options):
    return difkit.analyze(data, group="group", **options).cautions
