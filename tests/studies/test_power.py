"""`power` answers each of its three questions, and its answers hold up."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import difkit

from support import run

SMALL = {"items": 10, "test": "mh", "replications": 400, "workers": 1}


def test_the_sample_that_is_found_has_the_wanted_power():
    needed = difkit.power(shift=0.5, ratio=2, **SMALL)
    assert needed.low < needed.group_size < needed.high
    assert needed.focal_size == pytest.approx(needed.group_size / 2, abs=0.5)
    check = difkit.power(
        shift=0.5, group_size=needed.group_size, focal_size=needed.focal_size, seed=2, **SMALL
    )
    assert check.power == pytest.approx(0.8, abs=0.07)


def test_the_smallest_dif_that_is_found_has_the_wanted_power():
    smallest = difkit.power(group_size=300, power=0.6, **SMALL)
    assert (smallest.sought, smallest.unit) == ("shift", "shift")
    assert difkit.power(group_size=300, shift=smallest.size, seed=2, **SMALL).power == pytest.approx(
        0.6, abs=0.09
    )


def test_power_is_near_the_large_sample_formula():
    # In a long Rasch test the log odds ratio is 1.7 x shift, with variance 2 / (n E[P(1 - P)]).
    # Matching on a score that holds the item takes away 1 part in 40 of that information.
    chance = expit(1.7 * (stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000)) - 0.125))
    z = 1.7 * 0.25 / np.sqrt(2 / (400 * 39 / 40 * np.mean(chance * (1 - chance))))
    found = difkit.power(
        group_size=400,
        shift=0.25,
        model="1pl",
        items=40,
        test="wald_uniform",
        purify="none",
        replications=2000,
        workers=1,
    )
    assert found.power == pytest.approx(stats.norm.cdf(z - 1.96), abs=0.03)
    assert found.low < found.power < found.high


def test_an_item_files_own_dif_is_left_out(tmp_path):
    found = []
    for text in ("b\n" + "0\n" * 8, "b,focal_a\n" + "0,0.3\n0,1\n" * 4):
        (tmp_path / "items.csv").write_text(text)
        found.append(
            difkit.power(item_file=tmp_path / "items.csv", shift=-0.5, group_size=100, replications=20)
        )
    assert found[0].curve.equals(found[1].curve)


def test_the_verdict_never_finds_negligible_dif_and_says_why():
    result = difkit.power(shift=0.05, items=6, replications=20, workers=1)
    assert result.group_size is None
    assert "Nothing that was tried" in repr(result)
    assert "--test lrt_joint" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--shift"),
        (["--shift", 1, "--area", 1], "not both"),
        (["--shift", 1, "--dif-type", "nonuniform"], "--area"),
        (["--shift", 1, "--test", "mhh"], "Did you mean 'mh'?"),
        (["--shift", 1, "--focal-size", 50], "needs --group-size"),
    ],
)
def test_an_unclear_question_is_refused(capsys, arguments, words):
    status, _, error = run(capsys, "power", *arguments)
    assert status == 2
    assert words in error


@pytest.mark.parametrize("question", [{"shift": 0.5}, {"shift": 0.5, "group_size": 100}])
def test_a_test_that_these_items_never_get_is_refused_rather_than_given_no_power(question):
    with pytest.raises(difkit.InputError, match="gmh gives no result"):
        difkit.power(**question, items=8, test="GMH", replications=20, workers=1)
