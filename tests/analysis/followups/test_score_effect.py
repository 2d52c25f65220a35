"""What flagged items do to the total score. The truth is the same examinees' answers without the DIF."""

from functools import partial

import numpy as np
import pytest
from scipy import optimize, stats

import difkit
from difkit.analysis.followups.selection import reach_below

import support
from support import exam

DIF = [0.9, 0.9, 0.9]
analysed = partial(support.analysed, reference="ref")


def effect(*data, **options):
    return analysed(*data, **options).score_effects.row(0, named=True)


@pytest.mark.parametrize(
    ("design", "cut"), [({}, 11), ({"gap": 1, "guessing": 0.2}, 13), ({"gap": 0.5, "categories": 4}, 29)]
)
def test_points_and_pass_rates_are_those_of_the_same_examinees_without_dif(design, cut):
    n = 30_000
    (scores, group), (fair, _) = exam(n, 24, harder=DIF, **design), exam(n, 24, **design)
    result = analysed(scores, group, cut_score=cut)
    row, flagged = result.score_effects.row(0, named=True), (result.items["severity"] != "A").to_numpy()
    totals, fair_totals = scores.sum(1), np.where(flagged, fair, scores).sum(1)[n:]
    truth = (fair_totals - totals[n:]).mean()
    assert row["n_flagged"] == flagged.sum() >= 2
    assert row["points_low"] < truth < row["points_high"] < row["points_low"] + 0.4 * truth
    assert (
        row["pass_rate_reference"]
        == row["fair_pass_rate_reference"]
        == pytest.approx((totals[:n] >= cut).mean())
    )
    assert row["pass_rate_focal"] == pytest.approx((totals[n:] >= cut).mean())
    rise = (fair_totals >= cut).mean() - row["pass_rate_focal"]
    assert row["fair_pass_rate_focal"] - row["pass_rate_focal"] == pytest.approx(rise, rel=0.15)


def test_a_fair_test_costs_nothing_and_has_no_curves():
    result = analysed(*exam(5000), cut_score=6)
    row = result.score_effects.row(0, named=True)
    assert (row["n_flagged"], row["points"], row["points_low"], row["points_high"]) == (0, 0, None, None)
    assert row["fair_pass_rate_focal"] == row["pass_rate_focal"]
    assert result.test_curves.is_empty()


def test_a_comparison_that_cannot_be_judged_has_no_effect():
    row = effect(*exam(10), cut_score=6)
    assert row["points"] is row["fair_pass_rate_focal"] is None
    assert row["pass_rate_focal"] is not None


def test_dif_in_the_focal_groups_favour_is_negative_and_opposite_dif_cancels():
    assert effect(*exam(5000, 20, harder=[-0.9]))["points_high"] < 0
    both = effect(*exam(5000, 20, harder=[-0.9, 0.9]))
    assert both["n_flagged"] == 2
    assert abs(both["points"]) < 0.1


def test_the_curves_follow_the_total_and_differ_by_the_points():
    scores, group = exam(10_000, 20, harder=DIF)
    # An item that everyone gets right has no fitted curve, and still counts.
    scores[:, -1] = 1
    result = analysed(scores, group)
    score, reference, focal = result.test_curves["score", "expected_reference", "expected_focal"].to_numpy().T
    matching, total = scores[10_000:, 3:].sum(1), scores[10_000:].sum(1)
    for x in (5, 9, 13):
        assert np.interp(x, score, focal) == pytest.approx(total[matching == x].mean(), abs=0.25)
    gap = np.interp(matching, score, reference - focal).mean()
    assert gap == pytest.approx(result.score_effects["points"][0], rel=0.05)


def test_cut_scores_and_curves_are_in_the_files_codes():
    scores, group = exam(2000, 10, harder=[0.8], categories=5)
    from_zero, from_one = analysed(scores, group, cut_score=20), analysed(scores + 1, group, cut_score=30)
    assert from_one.score_effects.drop("cut_score").equals(from_zero.score_effects.drop("cut_score"))
    expected = from_zero.test_curves["expected_focal"] + 10
    assert from_one.test_curves["expected_focal"].to_list() == pytest.approx(expected.to_list())
    for cut in (10, 51):
        with pytest.raises(difkit.InputError, match="totals run from 10 to 50"):
            analysed(scores + 1, group, cut_score=cut)


def test_totals_are_prorated_over_blanks():
    scores, group = exam(10_000, 20, harder=DIF)
    whole = effect(scores, group, cut_score=10)
    scores = np.where(np.random.default_rng(1).random(scores.shape) < 0.1, np.nan, scores)
    row = effect(scores, group, cut_score=10)
    assert row["points"] == pytest.approx(whole["points"], rel=0.06)
    assert row["pass_rate_focal"] == pytest.approx((np.nanmean(scores[10_000:], axis=1) >= 0.5).mean())
    rises = [r["fair_pass_rate_focal"] - r["pass_rate_focal"] for r in (row, whole)]
    assert rises[0] == pytest.approx(rises[1], rel=0.15)


def test_an_item_counts_only_for_the_form_that_has_it():
    scores, group = exam(10_000, 20, harder=[1])
    whole, form = effect(scores, group), np.arange(20_000) % 2
    scores = scores.astype(float)
    scores[form == 0, 0] = scores[form == 1, 1] = np.nan
    row = effect(scores, group, {"form": form}, form="form", cut_score=10)
    assert row["points"] == pytest.approx(whole["points"] / 2, rel=0.1)
    assert row["pass_rate_focal"] == pytest.approx((np.nansum(scores[10_000:], axis=1) >= 10).mean())


def test_weights_act_as_repeated_rows():
    scores, group = exam(3000, 20, harder=DIF)
    weight = 1 + 2 * (scores[:, 5:].sum(1) > 7)
    weighted = effect(scores, group, {"w": weight}, weights="w", cut_score=10)
    repeated = effect(scores.repeat(weight, 0), group.repeat(weight), cut_score=10)
    for name in ("points", "pass_rate_reference", "pass_rate_focal"):
        assert weighted[name] == pytest.approx(repeated[name], rel=1e-6)
    assert weighted["fair_pass_rate_focal"] == pytest.approx(repeated["fair_pass_rate_focal"], abs=0.003)
    assert weighted["points_low"] < repeated["points_low"]


def test_with_an_outside_score_pass_rates_are_still_of_the_total():
    scores, group = exam(5000, 40, harder=DIF)
    row = effect(scores[:, :10], group, {"x": scores[:, 10:].sum(1) / 7}, match="x", cut_score=5)
    assert row["pass_rate_focal"] == pytest.approx((scores[5000:, :10].sum(1) >= 5).mean())
    truth = (exam(5000, 40)[0][5000:, :10].sum(1) >= 5).mean()
    assert row["fair_pass_rate_focal"] == pytest.approx(truth, abs=0.015)


def test_items_flagged_by_chance_are_not_taken_for_a_real_cost():
    rows = [effect(*exam(200, 20, seed=seed)) for seed in range(150)]
    covered = [row["points_low"] <= 0 <= row["points_high"] for row in rows if row["n_flagged"]]
    assert len(covered) > 50
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize(("z", "threshold"), [(2.0, 1.96), (2.6, 1.96), (3.5, 1.96), (4.9, 4.0), (5.4, 4.0)])
def test_the_limit_is_that_of_the_truncated_normal(z, threshold):
    def beyond(mu):
        return stats.norm.sf(z, mu) / stats.foldnorm.sf(threshold, abs(mu)) - 0.025

    expected = min(z - optimize.brentq(beyond, -5, z), 3.7)
    assert reach_below(np.array([z]), np.array([threshold]))[0] == pytest.approx(expected, abs=0.01)


def test_groups_that_barely_overlap_never_lose_more_than_the_items_are_worth():
    rows = [effect(*exam(80, 8, harder=[3, -6], gap=4, seed=seed), as_is=True) for seed in range(30)]
    rows = [row for row in rows if row["points_low"] is not None]
    assert len(rows) > 5
    for row in rows:
        assert (
            -row["n_flagged"] <= row["points_low"] <= row["points"] <= row["points_high"] <= row["n_flagged"]
        )


def test_with_a_gap_the_interval_allows_for_carrying_the_curve():
    scores, group = exam(150_000, 20, gap=1.5, harder=[1.2])
    result = analysed(scores, group, reference="ref")
    row, item = result.score_effects.row(0, named=True), result.items.row(0, named=True)
    allowance = 0.1 * result.comparisons["gap"].item() * row["points"]
    reach = 1.96 * np.hypot(item["difference_se"], allowance)
    assert allowance > item["difference_se"]
    assert (row["points"] - row["points_low"], row["points_high"] - row["points"]) == pytest.approx(
        (reach, reach), rel=0.01
    )


def test_a_chance_flag_for_crossing_still_covers_the_truth():
    covered = []
    for seed in range(200):
        fair = difkit.simulate(items=30, model="3pl", gap=1, dif="none", seed=seed).responses
        result = difkit.analyze(fair, group="group", purify="none")
        if set(result.items["dif_type"]) == {"none", "nonuniform"}:
            covered.append(
                result.score_effects["points_low"].item() <= 0 <= result.score_effects["points_high"].item()
            )
    assert len(covered) > 10
    assert np.mean(covered) >= 0.9


def test_under_an_outside_score_an_item_counts_only_for_those_who_took_it():
    scores, group = exam(6000, 45, harder=[1.0])
    taken = np.where(np.arange(12_000)[:, None] % 3 != np.arange(15) % 3, scores[:, :15], np.nan)
    result = analysed(taken, group, {"x": scores[:, 15:].sum(1)}, match="x", reference="ref")
    assert result.score_effects["points"].item() == pytest.approx(result.items["difference"][0] * 2 / 3)


def test_examinees_who_took_different_few_items_have_no_score_effect():
    scores, group = exam(6000, 60, harder=[1.0])
    taken = np.where(np.random.default_rng(0).random((12_000, 30)) < 0.25, scores[:, :30], np.nan)
    result = analysed(taken, group, {"x": scores[:, 30:].sum(1)}, match="x", reference="ref")
    assert result.score_effects["n_flagged", "points", "points_low"].row(0)[1:] == (None, None)
    assert result.items["severity"][0] == "C"
