"""Empirical Bayes, pooled Breslow-Day and the test of equal steps, against tests/references/pooled_methods.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import analysed

R = json.loads((Path(__file__).parents[1] / "references" / "pooled_methods.json").read_text())


@pytest.fixture(scope="module")
def binary():
    scores = np.array([list(map(int, column)) for column in R["binary"]]).T
    return analysed(
        scores, np.repeat(["ref", "foc"], 800), reference="ref", methods="eb,bd", purify="none"
    ).items


@pytest.mark.parametrize("name", ["eb_prior_mean", "eb_prior_sd", "eb_delta", "eb_delta_se"])
def test_empirical_bayes_equals_metafor(binary, name):
    assert_allclose(binary[name], np.broadcast_to(R[name], 12), atol=1e-6)


def test_pooled_breslow_day_is_close_to_its_form_with_exact_moments(binary):
    assert binary["bd_df"].to_list() == R["bd_df"]
    assert_allclose(binary["bd_chi2"], R["bd_chi2"], rtol=2e-3)


def test_equal_steps_is_close_to_walds_test_with_a_jackknife():
    level, focal, score = np.indices((4, 2, 4)).reshape(3, -1)
    scores = np.array([score.repeat(counts) for counts in np.reshape(R["ordered"], (6, -1))]).T
    columns = {"level": level[::4].repeat(8000)}
    items = analysed(scores, focal[::4].repeat(8000), columns, match="level", as_is=True).items
    assert items["steps_df"].to_list() == [2] * 6
    assert_allclose(items["steps_chi2"], R["steps_chi2"], rtol=0.01)
