"""The tables `comparisons` and `curves` against direct computation."""

import numpy as np
import polars as pl
import pytest
from references.persons import analyze, assert_row, fits, matched, with_blanks
from scipy.special import expit

from support import as_frame, exam

SIDES = {"reference": "ref", "focal": "foc"}


def sample(categories=2, items=10):
    scores, group = exam(500, items, seed=1, gap=0.5, harder=[0.8], categories=categories)
    return scores[:800], group[:800]


def moments(score, group):
    one, other = score[group == "ref"], score[group == "foc"]
    pooled = (one.var() * len(one) + other.var() * len(other)) / (len(one) + len(other) - 2)
    row = {"gap": (one.mean() - other.mean()) / pooled**0.5}
    for side, values in zip(SIDES, (one, other), strict=True):
        row |= {f"n_{side}": len(values), f"mean_{side}": values.mean(), f"sd_{side}": values.std(ddof=1)}
    return row


def alpha(scores):
    k = scores.shape[1]
    return k / (k - 1) * (1 - scores.var(0).sum() / scores.sum(1).var())


def described(scores, group, **options):
    return analyze(scores, group, **options).comparisons.row(0, named=True)


@pytest.mark.parametrize("categories", [2, 5])
def test_complete_data(categories):
    scores, group = sample(categories)
    expected = {"alpha": alpha(scores), "blank_rate_reference": 0.0, "blank_rate_focal": 0.0, "unlabelled": 0}
    assert_row(described(scores, group, purify="two-stage"), moments(scores.sum(1), group) | expected)


def test_scores_are_prorated_over_blanks():
    whole, group = sample()
    scores = with_blanks(whole, np.where(group == "foc", 0.2, 0.05)[:, None])
    rates = {f"blank_rate_{side}": np.isnan(scores[group == label]).mean() for side, label in SIDES.items()}
    found = described(scores, group)
    assert_row(found, moments(10 * np.nanmean(scores, 1), group) | rates)
    # Alpha is that of a test as long as the part answered: Spearman and Brown's formula, up to sampling error.
    share, full = 1 - np.isnan(scores).mean(), alpha(whole)
    assert found["alpha"] == pytest.approx(share * full / (1 + (share - 1) * full), abs=0.02)


def test_someone_who_answered_nothing_has_no_score():
    scores, group = sample()
    absent = np.arange(800) % 10 == 0
    found = described(np.where(absent[:, None], np.nan, scores), group)
    expected = moments(scores[~absent].sum(1), group[~absent]) | {"alpha": alpha(scores[~absent])}
    assert_row(found, expected)


def test_items_outside_a_form_are_not_blanks():
    scores, group = sample()
    scores, form = scores.astype(float), np.arange(800) % 2
    scores[form == 0, :3] = scores[form == 1, -3:] = np.nan
    mean_alpha = (alpha(scores[form == 0, 3:]) + alpha(scores[form == 1, :-3])) / 2
    expected = moments(np.nansum(scores, 1), group) | {"alpha": mean_alpha, "blank_rate_focal": 0.0}
    assert_row(described(scores, group, form=form), expected)


def test_an_outside_score_is_described_in_place_of_the_total():
    scores, group = sample()
    match = 500 + 30 * scores.sum(1) + np.random.default_rng(2).normal(0, 40, 800)
    assert_row(described(scores, group, match=match), moments(match, group) | {"alpha": alpha(scores)})


def test_an_item_bank_describes_its_examinees():
    scores, group = sample()
    match = np.random.default_rng(2).normal(size=800) + scores.sum(1)
    # Able examinees answer more items here, so a mean over responses would be too high.
    scores = with_blanks(scores, np.where(match > 5, 0.1, 0.7)[:, None])
    scores[:, 0] = np.nan_to_num(scores[:, 0])
    wide = as_frame(scores, group, theta=match, person=np.arange(800))
    long = wide.unpivot(index=["person", "group", "theta"]).drop_nulls()
    assert_row(described(long, "group", long="person,variable,value", match="theta"), moments(match, group))


@pytest.mark.parametrize("variant", ["complete", "long test", "blanks", "anchor"])
def test_curves(variant):
    scores, group = sample(items=40 if variant == "long test" else 10)
    scores = with_blanks(scores, 0.1 * (variant == "blanks"))
    anchor = np.arange(10) > 3 if variant == "anchor" else None
    curve = analyze(scores, group, anchor=() if anchor is None else "Q5:Q10").curves.filter(item="Q1")
    assert 6 <= len(curve) <= 12 and curve["score"].is_sorted()

    d = matched(scores, group, 0, anchor)
    model = fits(d)[2][0]
    base = model.model.exog[:, :-2] @ model.params[:-2]
    fitted = {"reference": expit(base + model.params[-2] + model.params[-1] * d.x), "focal": expit(base)}
    edges = (curve["n_reference"] + curve["n_focal"]).cum_sum().to_list()
    assert edges[-1] == len(d.y)
    for row, members in zip(curve.to_dicts(), np.split(d.x.argsort(), edges[:-1]), strict=True):
        expected = {"score": d.x[members].mean()}
        for side, code in (("reference", 1), ("focal", 0)):
            answers = d.y[members][d.reference[members] == code]
            expected[f"n_{side}"], expected[f"fitted_{side}"] = len(answers), fitted[side][members].mean()
            expected[f"observed_{side}"] = answers.mean() if len(answers) >= 5 else None
        assert_row(row, expected)


def test_curves_of_an_ordered_item_are_mean_scores_even_with_an_empty_category():
    scores, group = sample(5)
    scores[scores[:, 0] == 2, 0] = 3
    curve = analyze(as_frame(scores, group), "group", items="Q*").curves.filter(item="Q1")
    for side, label in SIDES.items():
        for kind, tolerance in (("observed", 1e-9), ("fitted", 0.05)):
            total = (curve[f"{kind}_{side}"] * curve[f"n_{side}"]).sum() / curve[f"n_{side}"].sum()
            assert total == pytest.approx(scores[group == label, 0].mean(), abs=tolerance)


def test_no_mean_of_fewer_than_five_examinees_is_kept():
    curves = analyze(*exam(30, 20, seed=3)).curves
    for side in SIDES:
        hidden = curves.select(pl.col(f"observed_{side}").is_null() == (pl.col(f"n_{side}") < 5))
        assert hidden.to_series().all()
