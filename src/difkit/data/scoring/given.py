"""Which items a group was not given, judged by how much more often another group answered them."""

import numpy as np

from difkit.arrays import Array, Bools

# A group that answered an item at most this often, beside another group on the same form, was not given it.
HARDLY = 0.1
# An item that fewer of a form's takers answered is a slip in the data rather than part of that form.
GIVEN_SHARE = 0.05
# The answers that must be missing for that to be more than chance: in all, or on one of several forms.
FEWEST_MISSED, FEWEST_MISSED_ON_FORM = 5, 20


def withheld(answered: Array, takers: Array) -> Bools:
    """Return (..., group, form, item): where a group was not given an item that its form has.

    `answered` has that shape, and `takers` is (..., group, form).
    """
    takers = takers[..., None]
    rates = np.where(answered >= FEWEST_MISSED, answered / np.maximum(takers, 1), 0)
    expected = takers * rates.max(-3, keepdims=True)
    on_form = (answered <= HARDLY * expected) & (expected >= FEWEST_MISSED_ON_FORM)
    answered, expected = answered.sum(-2, keepdims=True), expected.sum(-2, keepdims=True)
    return np.asarray(on_form | (answered <= HARDLY * expected) & (expected >= FEWEST_MISSED))


def lacking(answered: Array, takers: Array) -> Bools:
    """Return (..., group, item): the items that a group never answered, or was not given on some form."""
    never = ~answered.any(-2) & (takers.sum(-1, keepdims=True) >= FEWEST_MISSED)
    return np.asarray(never | withheld(answered, takers).any(-2))
