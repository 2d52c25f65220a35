"""More blanks in the focal group must not look like DIF."""

import pytest
from references.blank_patterns import PATTERNS, not_reached, p_values


@pytest.mark.parametrize("pattern", PATTERNS)
def test_fair_items_are_rejected_about_as_often_as_alpha_says(pattern):
    assert ((p_values(pattern, 25) < 0.05).mean((1, 2)) <= 0.08).all()


def test_counting_blanks_wrong_would_not_do():
    assert ((p_values(not_reached, 3, missing="wrong") < 0.05).mean((1, 2)) > 0.2).all()
