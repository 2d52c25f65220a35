"""A multistage test stops the default verdict, and its remedies leave the first items unbiased."""

import numpy as np
import pytest

import difkit

from remedies import assert_remedied, refused
from support import as_frame, exam

FIRST, MODULE = 6, 12
OPTIONS = {"group": "group", "reference": "ref", "form": "route"}


def two_stage(route_of, n=6000):
    """Return a fair test with a gap of 1 SD, in which `route_of(first items, unused items)` picks the module."""
    scores, group = exam(n, FIRST + 3 * MODULE + 10, gap=1, seed=3)
    scores, unused = scores[:, :-10].astype(float), scores[:, -10:]
    route = route_of(scores[:, :FIRST], unused)
    scores[:, FIRST:][np.arange(3).repeat(MODULE) != route[:, None]] = np.nan
    return as_frame(scores, group, route=route)


def by_total(first, _):
    return np.digitize(first.sum(1), [1.5, 3.5])


def by_weighted_total(first, _):
    return np.digitize(first @ np.linspace(0.7, 1.3, FIRST), [1.6, 3.6])


def lean(result, column="effect"):
    return result.items[column][:FIRST].mean()


def test_each_remedy_removes_the_lean_of_the_first_items():
    data = two_stage(by_total)
    assert lean(difkit.analyze(data, **OPTIONS, as_is=True)) > 0.1
    assert abs(lean(assert_remedied(data, **OPTIONS))) < 0.05
    published = difkit.analyze(data, **OPTIONS | refused(data, **OPTIONS).remedies[1].settings)
    assert abs(lean(published, "mh_log_or")) < 0.05


def test_routing_need_not_follow_the_plain_total():
    assert (
        "Q1, Q2, Q3, Q4 and 2 more decides the form" in refused(two_stage(by_weighted_total), **OPTIONS).cause
    )


@pytest.mark.parametrize(
    "route_of",
    [lambda first, _: np.arange(len(first)) % 3, lambda _, other: np.digitize(other.sum(1), [3.5, 6.5])],
    ids=["rotated", "tiers from another test"],
)
def test_forms_that_these_answers_did_not_decide_go_on(route_of):
    result = difkit.analyze(two_stage(route_of), **OPTIONS)
    assert not result.cautions
    assert abs(lean(result)) < 0.05


def test_subsets_count_blanks_wrong_by_form_and_are_then_matched_without_forms():
    data = two_stage(by_total).with_columns(year=np.arange(12_000) % 2)
    result = difkit.analyze(data, **OPTIONS, match_irt=True, by="year", missing="wrong")
    assert result.items.equals(
        difkit.analyze(data, **OPTIONS, match_irt=True, by="year", missing="match").items
    )
    assert abs(lean(result)) < 0.05
    assert "forms" not in result.part(subset=0).procedure.steps
