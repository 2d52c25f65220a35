"""Draw responses from abilities and item parameters."""

import numpy as np
from numpy.typing import NDArray

from difkit.arrays import Floats
from difkit.irt.curves import D, ItemParameters

# Responses made at a time, so that the float32 work arrays stay in the processor's cache.
_BLOCK = 1 << 16


def random_stream(seed: int, *key: int) -> np.random.Generator:
    """Return the stream for a seed and a place, such as (condition, replication). Streams are independent."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def draw_responses(
    items: ItemParameters, ability: Floats, rng: np.random.Generator, out: NDArray[np.int8] | None = None
) -> NDArray[np.int8]:
    """Return scores shaped (examinee, item), written into `out` if it is given.

    One uniform number u for each response is set against every step: the score is the number of steps with
    u < P(score >= k). `rng` must give 64 bits at a time, as `random_stream` and NumPy's default do.
    """
    scores = np.empty((len(ability), len(items)), np.int8) if out is None else out
    # P = c + (1 - c)(1 + tanh(z / 2)) / 2, which cannot overflow. It is put on the scale of a random int32.
    slope = (D / 2 * items.a[:, None]).astype(np.float32)
    present = items.b < np.inf
    offset = np.where(present, slope * np.where(present, items.b, 0), np.inf).astype(np.float32)
    floor = np.zeros_like(items.b)
    floor[:, 0] = items.c
    middle, reach = (floor * 2**31).astype(np.float32), ((1 - floor) * 2**31).astype(np.float32)
    theta = ability.astype(np.float32)
    examinees = max(1, _BLOCK // len(items))
    for start in range(0, len(theta), examinees):
        # Shaped (item, examinee), because NumPy is quick only along a long last axis.
        scaled = slope * theta[start : start + examinees]
        bits = rng.bit_generator.random_raw((scaled.size + 1) // 2).view(np.int32)
        chance = bits[: scaled.size].reshape(scaled.shape).astype(np.float32)
        total = np.zeros(scaled.shape, np.int8)
        for step in range(items.b.shape[1]):
            limit = scaled - offset[:, step, None]
            np.tanh(limit, out=limit)
            limit *= reach[:, step, None]
            limit += middle[:, step, None]
            total += (chance < limit).view(np.int8)
        scores[start : start + examinees] = total.T
    return scores
