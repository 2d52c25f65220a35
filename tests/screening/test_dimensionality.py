"""DETECT and DIMTEST on complete 0/1 data."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp, norm

import difkit
from difkit.screening.covariances import conditional_covariances
from difkit.screening.detect import detect, indices, rating
from difkit.screening.dimtest import dimtest, group_by_other_items, uncorrected_statistic
from difkit.screening.partitions import best_partition, improve, signed_sum
from difkit.screening.unavailable import Unavailable
from difkit.screening.unidimensional import ABILITIES, UnidimensionalTest, item_curves

from support import as_frame, exam

P, I = np.ogrid[1:301, 1:13]  # noqa: E741
# Data that any language can make exactly. sirt gives the same DETECT on them with min_cell 1.
EXACT = (
    15 + 6 * (P % 7) + 30 * ((P % 2 == 1) == (I <= 6)) > (P * P * I + 31 * P * I * I + 17 * I) % 101
).astype(np.int8)


def two_abilities(n=1500, seed=0):
    """Q1 to Q12 measure one ability, and Q13 to Q20 another."""
    rng = np.random.default_rng(seed)
    ability = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n)[:, np.arange(20) // 12]
    return (rng.random((n, 20)) < expit(1.5 * (ability - rng.uniform(-1, 1, 20)))).astype(np.int8)


def names(first, last):
    return tuple(f"Q{j}" for j in range(first, last + 1))


def test_exact_detect():
    assert EXACT.sum() == 1656
    one, two = (indices(conditional_covariances(EXACT, m), np.arange(12) // 6, names(1, 12)) for m in (1, 2))
    found = [f"{value:.8f}" for value in (one.value, one.assi, one.ratio, two.value)]
    assert found == ["2.43853164", "0.84848485", "0.95661567", "2.43993093"]
    assert one.idn == pytest.approx(61 / 66)


def test_exact_dimtest():
    grouped = group_by_other_items(EXACT.T, np.arange(12) < 4)
    found = [f"{uncorrected_statistic(*grouped, form)[0]:.8f}" for form in ("classic", "pooled")]
    assert found == ["3.59973997", "4.35329559"]


@pytest.mark.parametrize("min_cell", [1, 2, 5])
def test_covariances_equal_their_definition_in_sparse_data(min_cell):
    scores = exam(15, 9, seed=min_cell)[0]
    total = scores.sum(axis=1)

    def given(score, i, j):
        groups = [scores[score == s] for s in set(score) if (score == s).sum() >= min_cell]
        covariances = [np.cov(group[:, i], group[:, j], ddof=0)[0, 1] for group in groups]
        return np.average(covariances, weights=list(map(len, groups))) if groups else 0

    found = conditional_covariances(scores, min_cell)
    for i, j in combinations(range(9), 2):
        expected = (given(total, i, j) + given(total - scores[:, i] - scores[:, j], i, j)) / 2
        assert found[i, j] == found[j, i] == pytest.approx(expected, abs=1e-14)


def test_the_search_finds_the_best_of_all_partitions():
    covariances = conditional_covariances(two_abilities(300)[:, 9:16])
    best = max(signed_sum(covariances, np.array((0, *c))) for c in product(range(4), repeat=6))
    assert signed_sum(covariances, best_partition(covariances)) == pytest.approx(best)


def test_no_single_move_improves_an_improved_partition():
    covariances = conditional_covariances(exam(100, 20)[0])
    found = improve(covariances, np.zeros(20, int), 5)
    moved = [np.where(np.arange(20) == item, to, found) for item in range(20) for to in range(5)]
    assert max(signed_sum(covariances, other) for other in moved) == signed_sum(covariances, found)


def test_two_abilities_are_found_with_their_items():
    found = difkit.screen(two_abilities(), item_cluster="Q1:Q12")
    assert found.detect.size == "strong"
    assert found.detect.exploratory.clusters == (names(1, 12), names(13, 20))
    assert found.detect.confirmatory == found.detect.exploratory
    assert found.detect.value == found.detect.cross_validated.value
    assert found.items["cluster"].to_list() == [1] * 12 + [2] * 8
    assert len({np.sign(found.detect.places[item][0]) for item in names(1, 12)}) == 1
    assert found.dimtest.p < 1e-10
    assert (found.dimtest.form, found.dimtest.n) == ("pooled", 1000)
    assert found.dimtest.assessment_subtest == names(13, 20)


def test_with_one_ability_dimtest_keeps_its_size_and_cross_validation_removes_detects_noise():
    rng = np.random.default_rng(0)
    tests = [exam(200, 25, seed=seed)[0] for seed in range(100)]
    statistics = np.array([dimtest(scores, names(1, 25), rng).statistic for scores in tests])
    assert (statistics > norm.isf(0.05)).mean() <= 0.11
    assert abs(statistics.mean()) < 0.35
    assert 0.7 < statistics.std() < 1.2
    found = [detect(scores, names(1, 25)) for scores in tests[:20]]
    assert abs(np.mean([one.value for one in found])) < 0.06
    assert np.mean([one.exploratory.value for one in found]) > 0.2


def test_ratings_follow_the_thresholds_except_where_a_short_test_explains_the_value():
    values = (-0.1, 0.2, 0.4, 1.0)
    assert [rating(v, 15) for v in values] == ["essentially unidimensional", "weak", "moderate", "strong"]
    assert [rating(v, 10) for v in values[1:]] == ["inconclusive", "inconclusive", "strong"]
    found = difkit.screen(exam(2500, 7, guessing=0.25)[0])
    assert found.detect.value > 0.2
    assert found.summary().startswith("The test is too short to tell")


def test_item_curves_equal_their_definition():
    scores = exam(60, 8)[0]
    total, n = scores.sum(axis=1), len(scores)

    def curve(item, by):
        ability = norm.ppf((by.argsort(kind="stable").argsort() + 1) / (n + 1))
        kernel = norm.pdf((ABILITIES[:, None] - ability) / (1.1 * n**-0.2))
        return kernel @ scores[:, item] / kernel.sum(axis=1)

    plain, rest = (np.array([curve(j, total - less * scores[:, j]) for j in range(8)]) for less in (0, 1))
    assert item_curves(scores.T, with_rest=False) == pytest.approx(plain)
    assert item_curves(scores.T, with_rest=True) == pytest.approx((plain + rest) / 2)


def test_drawing_the_other_items_as_a_sum_equals_drawing_each():
    rng, assessed = np.random.default_rng(0), np.arange(16) < 6
    curves = 0.15 + 0.85 * expit(1.5 * (ABILITIES - np.linspace(-1.5, 1.5, 16)[rng.permutation(16), None]))
    test = UnidimensionalTest.from_curves(curves, assessed)

    def plainly():
        ability = rng.normal(size=600)
        answers = rng.random((16, 600)) < [np.interp(ability, ABILITIES, curve) for curve in curves]
        return group_by_other_items(answers, assessed)

    quick = [uncorrected_statistic(*test.draw(600, rng), "pooled")[0] for _ in range(1000)]
    assert (
        ks_2samp(quick, [uncorrected_statistic(*plainly(), "pooled")[0] for _ in range(1000)]).pvalue > 0.01
    )


def test_a_named_subtest_is_tested_on_everyone_in_the_classic_form():
    found = difkit.screen(two_abilities(), assessment_subtest="Q13:Q18").dimtest
    assert (found.form, found.named, found.n, found.warning) == ("classic", True, 1500, None)
    assert found.statistic == pytest.approx((found.uncorrected - found.bias) / np.sqrt(1.01))
    assert 0 < found.p == pytest.approx(norm.sf(found.statistic), rel=1e-9, abs=0)


def test_a_named_subtest_with_small_score_groups_is_pooled_with_a_warning():
    found = difkit.screen(exam(150, 60)[0], assessment_subtest="Q1:Q10").dimtest
    assert found.form == "pooled"
    assert "under half" in found.warning


def test_without_a_usable_score_group_there_is_no_p_value():
    with pytest.raises(Unavailable, match="No group"):
        dimtest(exam(50, 60)[0], names(1, 60), np.random.default_rng(0), form="classic")


def test_a_perfect_scale_gives_reasons_and_no_number():
    found = difkit.screen((np.arange(420)[:, None] % 2 > np.zeros(20)).astype(int))
    assert (found.dimtest.p, found.detect.value, found.alpha) == (None, None, pytest.approx(1))
    assert found.dimtest.reason and found.detect.reason


def test_the_seed_decides_and_row_order_does_not():
    scores = exam(300, 20)[0]
    first, shuffled = difkit.screen(scores), difkit.screen(np.random.default_rng(0).permutation(scores))
    assert (first.dimtest, first.detect) == (shuffled.dimtest, shuffled.detect)
    other = difkit.screen(scores, seed=2)
    assert other.dimtest.p != first.dimtest.p
    assert other.detect.exploratory == first.detect.exploratory


def test_column_order_changes_nothing():
    data = as_frame(*exam(300, 20))
    first, turned = (difkit.screen(frame, group="group") for frame in (data, data.select(data.columns[::-1])))
    assert turned.detect.value == pytest.approx(first.detect.value)
    assert turned.dimtest.p == pytest.approx(first.dimtest.p)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assessment_subtest": "Q1:Q3"}, "at least 4"),
        ({"assessment_subtest": "Q1:Q11"}, "at most half"),
        ({"assessment_subtest": "Q1,Q2,Q3,Q44"}, "Did you mean"),
        ({"item_cluster": ["Q1:Q5", "Q5:Q9"]}, "Q5 twice"),
        ({"item_cluster": "Q*"}, "every item"),
    ],
)
def test_untestable_hypotheses_are_refused(options, message):
    with pytest.raises(difkit.InputError, match=message):
        difkit.screen(exam(60, 20)[0], **options)
