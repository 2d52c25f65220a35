"""The letters that testing programmes report, and the fewest answers that they ask for."""

import numpy as np
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

from support import analysed, exam


def by_hand(right, total, focal):
    """Apply the rule to statsmodels' statistics."""
    cells = [[(right == y) & (focal == f) for y in (1, 0)] for f in (False, True)]
    tables = [(cells & (total == score)).sum(-1) for score in np.unique(total) if (total == score).sum() > 1]
    strata = StratifiedTable(tables)
    delta, se = -2.35 * strata.logodds_pooled, 2.35 * strata.logodds_pooled_se
    if strata.test_null_odds(correction=True).pvalue >= 0.05 or abs(delta) < 1:
        return "A"
    return "BC"[int(abs(delta) >= 1.5 and (abs(delta) - 1) / se > 1.6449)] + "-+"[int(delta > 0)]


def test_labels_follow_the_rule_on_statsmodels_statistics():
    seen, differing = set(), 0
    for seed, n in enumerate([100] * 6 + [2000]):
        scores, group = exam(n, 30, seed=seed, harder=np.linspace(-1.2, 1.2, 30))
        items = analysed(scores, group, reference="ref", purify="none", verdict="ets").items
        expected = [by_hand(right, scores.sum(1), group == "foc") for right in scores.T]
        assert items["ets_label"].to_list() == expected
        assert items["severity"].to_list() == [label[0] for label in expected]
        seen, differing = seen | set(expected), differing + (items["ets"] != items["ets_mh"]).sum()
    assert seen == {"A", "B+", "B-", "C+", "C-"}
    assert differing


def test_ordered_items_have_doubled_letters():
    items = analysed(*exam(1000, harder=[0.8, -0.8], categories=4), reference="ref").items
    assert items["ets_label"].to_list() == ["CC-", "CC+"] + ["AA"] * 10


@pytest.mark.parametrize(("fewest", "judged"), [(10, 12), (100, 12), (101, 11), (151, 0)])
def test_min_group_applies_item_by_item(fewest, judged):
    scores, group = exam(150)
    scores = scores.astype(float)
    scores[250:, 0] = np.nan
    result = analysed(scores, group, min_group=fewest)
    assert result.items["ets_label"].count() == (result.items["status"] == "ok").sum() == judged
    assert result.procedure.fewest_examinees == fewest
