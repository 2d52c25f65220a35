"""Raju's (1988) areas between two groups' item curves, and the parameter shift that gives a wanted area."""

import numpy as np

from difkit.arrays import Floats
from difkit.irt.curves import D, ItemParameters

# Newton's method from the right of a convex function's root needs about 6; the rest are for a root at 0.
_NEWTON_STEPS = 40


def signed_area(reference: ItemParameters, focal: ItemParameters) -> Floats:
    """Return the integral of the reference's minus the focal group's expected score: (1 - c)(b2 - b1).

    Positive favours the reference. Both groups must share c, or the area would be infinite.
    """
    return (_spans(reference) * _shifts(reference, focal)).sum(axis=1)


def unsigned_area(reference: ItemParameters, focal: ItemParameters) -> Floats:
    """Return the integral of the absolute difference between the curves, summed over an item's steps.

    Raju's (1 - c) |2 s ln(1 + exp((b2 - b1) / s)) - (b2 - b1)|, with s = (a2 - a1) / (D a1 a2), is even in
    both s and b2 - b1. Written for their sizes it cannot overflow, and tends to (1 - c) |b2 - b1|.
    """
    shift = np.abs(_shifts(reference, focal))
    return (_spans(reference) * _area(shift, _bend(reference.a, focal.a)[:, None])).sum(axis=1)


def a_for_area(items: ItemParameters, area: Floats) -> Floats:
    """Return the lower discrimination that, with b unchanged, puts this unsigned area between the curves."""
    return 1 / (1 / items.a + D * area / (_spans(items).sum(axis=1) * 2 * np.log(2)))


def shift_for_area(items: ItemParameters, focal_a: Floats, area: Floats) -> Floats:
    """Return how much harder every step must be, at discrimination `focal_a`, to give this unsigned area.

    It is NaN where the change in discrimination alone gives a larger area.
    """
    bend = _bend(items.a, focal_a)
    wanted = area / _spans(items).sum(axis=1)
    shift = np.where(wanted < _area(np.zeros_like(bend), bend) * (1 - 1e-12), np.nan, wanted)
    for _ in range(_NEWTON_STEPS):
        excess = _area(shift, bend) - wanted
        if not (unsolved := excess > 1e-13).any():
            break
        shift = shift - np.where(unsolved, excess, 0) / np.maximum(np.tanh(_ratio(shift, bend) / 2), 1e-12)
    return shift


def _area(shift: Floats, bend: Floats) -> Floats:
    return shift + 2 * bend * np.log1p(np.exp(-_ratio(shift, bend)))


def _ratio(shift: Floats, bend: Floats) -> Floats:
    return shift / np.maximum(bend, 1e-100)


def _bend(a1: Floats, a2: Floats) -> Floats:
    return np.abs(1 / a1 - 1 / a2) / D


def _shifts(reference: ItemParameters, focal: ItemParameters) -> Floats:
    present = reference.b < np.inf
    return np.subtract(focal.b, reference.b, out=np.zeros_like(reference.b), where=present)


def _spans(items: ItemParameters) -> Floats:
    """Return how far each step's curve rises, shaped (item, step)."""
    spans = (items.b < np.inf).astype(float)
    spans[:, 0] -= items.c
    return spans
