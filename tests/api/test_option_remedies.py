"""Each remedy for options that do not go together gets past its refusal."""

import re
from functools import partial

import pytest

import difkit

from support import exam

SCORES, GROUP = exam(n=200)
analyze = partial(difkit.analyze, SCORES, group=GROUP)
power = partial(difkit.power, items=6, test="mh", replications=20, workers=1)


def refusal_of(function, **options):
    with pytest.raises(difkit.InputError) as refused:
        function(**options)
    return refused.value


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (analyze, {"item_cluster": "Q1:Q6"}),
        (analyze, {"irt_model": "rasch", "methods": "std"}),
        (analyze, {"calibrate_replications": 20}),
        (analyze, {"pooled": True, "reference": "ref"}),
        (power, {"shift": 1, "area": 1, "group_size": 100}),
        (power, {"shift": 1, "dif_type": "mixed", "group_size": 100}),
        (power, {"shift": 1, "focal_size": 100}),
        (power, {"shift": 1, "ratio": 2, "group_size": 100}),
    ],
)
def test_every_remedy_gets_past_its_refusal(function, options):
    refusal = refusal_of(function, **options)
    assert refusal.remedies
    assert not re.search(r"--\w", str(refusal))
    for remedy in refusal.remedies:
        assert function(**options | remedy.settings).summary()


def test_adding_the_irt_method_keeps_the_others():
    assert refusal_of(analyze, irt_lrt=True, methods="std").remedies[0].settings == {
        "methods": ["std", "irt"]
    }


def test_an_item_file_has_a_remedy_as_a_keyword_but_not_in_a_spec(tmp_path):
    difkit.simulate(items=8, group_size=5).save(tmp_path / "exam.csv")
    options = {"item_file": tmp_path / "exam.parameters.csv", "items": 12}
    (remedy,) = refusal_of(difkit.simulate, **options).remedies
    assert len(difkit.simulate(**options | remedy.settings).parameters) == 8
    in_spec = refusal_of(difkit.study, spec={"data": options})
    assert "item file fixes the items" in in_spec.cause
    assert in_spec.remedies == ()


def test_a_list_of_nothing_but_commas_is_empty():
    assert "at least 1 item" in refusal_of(difkit.study, spec={"record": {"tests": ","}}).cause
