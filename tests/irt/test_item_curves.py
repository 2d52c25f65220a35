"""Raju's areas and the response generator."""

import numpy as np
import pytest
from scipy import integrate, stats

from difkit.irt.areas import a_for_area, shift_for_area, signed_area, unsigned_area
from difkit.irt.curves import ItemParameters
from difkit.irt.generate import draw_responses, random_stream

MIXED_FORMATS = ItemParameters.of(
    [1.0, 0.5, 1.8], [[0.3, np.inf, np.inf], [-1, 0.5, np.inf], [-1.5, 0, 0.8]], [0.2, 0, 0]
)


def three_pl(theta, a, b, c):
    return c + (1 - c) * stats.logistic.cdf(1.7 * a * (theta - b))


def category_probabilities(items, ability):
    """Samejima's model, with the first step lifted to c."""
    reached = three_pl(ability, items.a[:, None], items.b, np.outer(items.c, [1, 0, 0]))
    return -np.diff(reached, prepend=1, append=0)


@pytest.mark.parametrize(
    ("a1", "b1", "a2", "b2", "c"),
    [
        (1, 0, 1, 0.5, 0.2),
        (1, 0, 0.5, 0, 0.2),
        (0.6, -1.5, 1.6, 0.3, 0),
        (1.6, 1, 0.7, -0.2, 0.25),
        # Raju's formula as printed overflows here.
        (1, 0, 1.0000001, 2, 0.1),
    ],
)
def test_rajus_areas_equal_numerical_integration(a1, b1, a2, b2, c):
    theta = np.linspace(-60, 60, 600_001)
    difference = three_pl(theta, a1, b1, c) - three_pl(theta, a2, b2, c)
    reference, focal = ItemParameters.of(a1, b1, c), ItemParameters.of(a2, b2, c)
    assert signed_area(reference, focal)[0] == pytest.approx(integrate.trapezoid(difference, theta), abs=1e-7)
    assert unsigned_area(reference, focal)[0] == pytest.approx(
        integrate.trapezoid(abs(difference), theta), abs=1e-7
    )


@pytest.mark.parametrize("crossing_share", [0, 0.5, 1])
def test_solved_parameters_give_the_wanted_area(crossing_share):
    area = np.array([0.2, 0.8, 0.5])
    a = a_for_area(MIXED_FORMATS, area * crossing_share)
    shift = shift_for_area(MIXED_FORMATS, a, area)
    focal = ItemParameters(a, MIXED_FORMATS.b + shift[:, None], MIXED_FORMATS.c)
    assert unsigned_area(MIXED_FORMATS, focal) == pytest.approx(area, abs=1e-10)


def test_an_area_that_the_slopes_already_exceed_has_no_shift():
    assert np.isnan(shift_for_area(ItemParameters.of(1, 0), np.array([0.3]), np.array([0.1]))).all()


@pytest.mark.parametrize("ability", [-1.0, 0.7])
def test_responses_have_the_models_probabilities_and_are_independent(ability):
    n = 200_001
    scores = draw_responses(MIXED_FORMATS, np.full(n, ability), random_stream(3))
    for column, chances in zip(scores.T, category_probabilities(MIXED_FORMATS, ability), strict=True):
        assert stats.chisquare(np.bincount(column), n * chances[chances > 0]).pvalue > 0.001
    neighbours = np.corrcoef(np.hstack([scores[1:], scores[:-1]]).T) - np.eye(6)
    assert abs(neighbours).max() < 4 / np.sqrt(n)


def test_extreme_items_do_not_overflow():
    scores = draw_responses(ItemParameters.of(20, [-20, 20]), np.zeros(1000), random_stream(1))
    assert scores.sum(axis=0).tolist() == [1000, 0]
