"""The report states the decisions that the record holds."""

import re
from dataclasses import replace
from typing import get_args

import pytest

import difkit
from difkit.report.analysis import comparison, overview, write_up
from difkit.report.model.figure import Boxes
from difkit.settings.methods import VerdictRule


def paragraph(result):
    return " ".join(write_up.methods_paragraphs(comparison.comparisons(result)))


def references(result):
    return write_up.references(comparison.comparisons(result))


def test_the_methods_paragraph_follows_the_settings(result, frame):
    assert "purified in two stages" in paragraph(result) and "Holm" not in paragraph(result)
    options = {"purify": "none", "adjust": "holm", "alpha": 0.01, "crane": 10, "verdict": "ets_mh"}
    text = paragraph(difkit.analyze(frame, group="group", **options))
    for phrase in ("without purification", "Holm, 1979", "was .01", "10%", "Crane et al., 2004"):
        assert phrase in text
    assert "by its ETS class from the Mantel" in text


@pytest.mark.parametrize("rule", get_args(get_args(VerdictRule)[0]))
def test_every_rule_has_its_sentence(frame, rule):
    assert paragraph(difkit.analyze(frame, group="group", verdict=rule)).count("An item was flagged if") == 1


def test_every_citation_has_its_reference(result, rich):
    for each in (result, rich):
        cited = set(re.findall(r"[A-Z][\w&. ]+, \d{4}", paragraph(each)))
        assert len(references(each)) == len(cited) > 5


def test_a_group_named_like_a_citation_cites_nothing(frame, result):
    named = difkit.analyze(
        frame.with_columns(frame["group"].replace({"foc": "Holm, 1979 {0}"})), group="group"
    )
    assert "Holm, 1979 {0}" in paragraph(named)
    assert references(named) == references(result)


def test_limits_come_from_the_record(result, tmp_path):
    limits = {"ets": (0.311, 0.722), "ets_delta": (0.7, 1.7), "jodoin_gierl": (0.011, 0.022)}
    other = replace(result, procedure=replace(result.procedure, limits=limits, crossing_share_of_alpha=0.2))
    other.save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for phrase in (
        "log odds ratios of 0.311 and 0.722",
        "starts at 0.31 and large at 0.72",
        "0.7 is moderate and 1.7 large",
        "B from .011 and C above .022",
        "p (0.311)",
        "at 0.2 times the significance level",
    ):
        assert phrase in page
    marks = overview.figure(comparison.comparisons(other)).plots[0].marks
    assert next(mark for mark in marks if isinstance(mark, Boxes)).boxes[0][:2] == (0.311, 0.722)


def test_each_step_of_the_verdict_is_cited(result):
    assert all(work in paragraph(result) for work in ("DeMars", "Zeger", "Bechger", "Tukey", "Halpin"))
    assert "nearest the median" not in paragraph(result)
