"""Each remedy that a simulation, a study or a power analysis offers gets past its refusal."""

import sys
from functools import partial

import pytest

import difkit

SPEC = {"replications": 2, "data": {"items": 8, "group_size": 50}, "record": {"tests": ["mh"]}}
QUESTION = {"shift": 1, "group_size": 100, "items": 8, "replications": 20, "workers": 1}


def remedied(function, **options):
    with pytest.raises(difkit.InputError) as caught:
        function(**options)
    [remedy] = caught.value.remedies
    return function(**(options | remedy.settings))


@pytest.mark.parametrize("idle", [{"c": 0.3}, {"categories": 3}, {"shift": 1}, {"a_ratio": 2}, {"area": 1}])
def test_a_simulation_goes_on_without_an_idle_setting(idle):
    simulate = partial(difkit.simulate, dif="none", group_size=20)
    assert remedied(simulate, **idle).responses.equals(simulate().responses)


def test_no_keyword_is_offered_for_an_idle_setting_in_a_spec():
    with pytest.raises(difkit.InputError, match="'c' would have no effect") as caught:
        difkit.study(SPEC | {"data": {"c": 0.3}})
    assert not caught.value.remedies


@pytest.mark.parametrize("wrong", [{"test": "gmh"}, {"c": 0.3}])
def test_power_goes_on_with_the_default(wrong):
    assert remedied(difkit.power, **QUESTION, **wrong).curve.equals(difkit.power(**QUESTION).curve)


def test_a_study_starts_again_beside_a_checkpoint_that_it_cannot_use(tmp_path):
    (other := tmp_path / "thesis.txt").write_text("Chapter 1")
    assert remedied(partial(difkit.study, SPEC), checkpoint=other).rates.equals(difkit.study(SPEC).rates)
    assert other.read_text() == "Chapter 1"


def test_a_study_runs_here_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    found = remedied(partial(difkit.study, SPEC), scheduler="nonsense://")
    assert found.rates.equals(difkit.study(SPEC).rates)
