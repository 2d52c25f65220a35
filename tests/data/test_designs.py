"""Blanks, booklets, long data and surveys."""

import numpy as np
import polars as pl
import pytest

from difkit.data.scoring.blanks import column_counts

from support import as_frame

FORM = np.tile(["A", "B"], 60)


@pytest.fixture
def booklets(gappy):
    scores = gappy.copy()
    scores[FORM == "A", :3] = scores[FORM == "B", 9:] = np.nan
    return scores


def test_column_counts_do_not_overflow():
    mask = np.random.default_rng(0).random((1_000, 7)) < np.linspace(0, 1, 7)
    np.testing.assert_array_equal(column_counts(mask), mask.sum(axis=0))


def test_rules_for_blanks(small_blocks, read, save, gappy, group):
    path, complete = save(as_frame(gappy, group)), ~np.isnan(gappy).any(axis=1)
    read(path, group="group", missing="wrong").holds(np.nan_to_num(gappy), group)
    dropped = read(path, group="group", missing="drop")
    dropped.holds(gappy[complete], group[complete])
    assert dropped.left_out == {"a blank response": (~complete).sum()}
    assert sum(dropped.groupings[0].sizes) == complete.sum()


def test_the_rules_concern_only_what_the_form_gave(read, booklets, gappy, group):
    given = np.ones(gappy.shape, bool)
    given[FORM == "A", :3] = given[FORM == "B", 9:] = False
    wrong = read(booklets, group=group, form=FORM, missing="wrong")
    wrong.holds(np.where(given, np.nan_to_num(gappy), np.nan), group)
    assert np.array(wrong.forms)[wrong.form].tolist() == FORM.tolist()
    complete = ~(np.isnan(gappy) & given).any(axis=1)
    read(booklets, group=group, form=FORM, missing="drop").holds(booklets[complete], group[complete])


def test_undeclared_booklets_are_refused(read, refusal, booklets, group):
    assert "both Q1 and Q10" in (message := refusal(booklets, group=group))
    assert "--form" in message
    assert "--form booklet" in refusal(as_frame(booklets, group, booklet=FORM), group="group")
    read(booklets, group=group, match=np.arange(120)).holds(booklets, group)
    assert "never given" in refusal(booklets, group=group, match=np.arange(120), missing="wrong")


def test_many_blanks_are_not_counted_wrong_unasked(refusal, scores, group):
    answers = np.where(np.random.default_rng(0).random(scores.shape) < 0.4, np.nan, scores)
    assert "--missing wrong or --missing match" in refusal(answers, group=group, key=[1] * 12)


def test_examinees_who_cannot_be_analysed_are_counted_once(read, gappy, group):
    form, match, weights = FORM.copy(), np.arange(120.0), np.ones(120)
    gappy[0], form[[0, 1]], match[[2, 3]], weights[[3, 4, 5]] = np.nan, "", [np.nan, 999], [0, 0, np.nan]
    found = read(gappy, group=group, form=form, match=match, weights=weights, missing_codes="9,999")
    found.holds(gappy[6:], group[6:])
    assert found.match.tolist() == list(range(6, 120))
    reasons = {
        "nothing answered": 1,
        "no form": 1,
        "no matching score": 2,
        "a weight of zero": 1,
        "no weight": 1,
    }
    assert found.left_out == reasons


def test_numbers_with_decimal_commas(read, refusal, save, frame):
    weights = np.linspace(0.5, 30, 120)
    path = save(frame.with_columns(w=weights).write_csv(separator=";", decimal_comma=True))
    np.testing.assert_array_equal(read(path, group="group", weights="w").weight, weights)
    for unclear in ("1,234", "12 kg", "1.234,5"):
        assert f"'{unclear}' in row 2" in refusal(frame, group="group", weights=["987", unclear] * 60)
    assert "not negative" in refusal(frame, group="group", weights=weights - 1)


def test_clusters_alone_have_weights_of_one(read, scores, group):
    found = read(scores, group=group, cluster=np.tile(["1.1", "1.10", "7", ""], 30))
    assert (found.survey.clusters, found.left_out) == (3, {"no cluster": 30})
    assert found.cluster.tolist() == [0, 1, 2] * 30
    assert found.weight.tolist() == [1] * 90


@pytest.mark.parametrize(
    ("options", "low", "factor"),
    [
        ({"replicate_method": "fay"}, 0.5, 1 / 20),
        ({"replicate_method": "fay", "fay": 0.3}, 0.3, 1 / 39.2),
        ({"replicate_method": "BRR"}, 0, 1 / 80),
        ({"replicate_method": "jk1"}, 0, 79 / 80),
        ({"replicate_method": "jk2"}, 0, 1),
        ({"replicate_method": "jk2-full"}, 0, 1 / 2),
    ],
)
def test_replicate_factors(options, low, factor, read, frame):
    replicates = np.random.default_rng(0).choice([low, 2.0 - low], (120, 80))
    frame = frame.with_columns(*pl.DataFrame(replicates, [f"W{r}" for r in range(80)]), W=1.0)
    found = read(frame, group="group", weights="W", replicate_weights="W*", **options)
    np.testing.assert_array_equal(found.replicate_weights, replicates)
    assert (found.survey.replicates, found.survey.replicate_factor) == (80, pytest.approx(factor))


@pytest.mark.parametrize("method", ["jk2", "jk2-full"])
def test_jackknife_zones_give_the_textbook_variance_of_a_total(method, read, scores, group):
    zone, half, weights = np.arange(120) % 10 + 1, np.arange(120) // 10 % 2, np.linspace(1, 3, 120)
    frame = as_frame(scores, group, w=weights, JKZONE=zone, JKREP=half)
    found = read(frame, group="group", weights="w", jackknife_zones="JKZONE,JKREP", replicate_method=method)
    deviations = scores[:, 0] @ (found.replicate_weights - found.weight[:, None])
    # With two units a stratum, it is the sum of the squared differences between their totals.
    differences = np.bincount(zone, scores[:, 0] * weights * (2 * half - 1))
    assert found.survey.replicate_factor * (deviations**2).sum() == pytest.approx((differences**2).sum())
    assert found.survey.replicates == found.replicate_weights.shape[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"replicate_method": None}, "--replicate-method: fay (PISA)"),
        ({"replicate_weights": ()}, "needs --replicate-weights"),
        ({"weights": None}, "--weights"),
        ({"cluster": FORM}, "only one of"),
        ({"replicate_method": "brr"}, "does not fit"),
        ({"replicate_method": "jk1", "fay": 0.2}, "--fay belongs"),
        ({"replicate_weights": np.full((120, 4), np.nan)}, "is blank"),
    ],
)
def test_designs_that_are_refused(options, cause, refusal, scores, group):
    design = {"weights": np.ones(120), "replicate_weights": np.ones((120, 4)), "replicate_method": "fay"}
    assert cause in refusal(scores, group=group, **design | options)


LONG = {"long": "id,item,value", "group": "group"}


def as_long(scores, group, **columns):
    wide = as_frame(scores, group, **columns).with_row_index("id")
    return wide.unpivot(index=["id", "group", *columns], variable_name="item").sort("id", maintain_order=True)


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_long_data_equal_wide_data(missing, small_blocks, read, save, booklets, group):
    options = {"form": "form", "weights": "w", "missing": missing, "exclude": "Q5", "reverse": "Q6"}
    columns = {"form": FORM, "w": np.arange(120.0)}
    wide = read(as_frame(booklets, group, **columns), group="group", **options)
    found = read(save(as_long(booklets, group, **columns).drop_nulls()), **LONG, **options)
    found.holds(wide.scores, wide.labels())
    assert (found.items, found.left_out, found.weight.tolist()) == (
        wide.items,
        wide.left_out,
        wide.weight.tolist(),
    )


def test_a_group_may_stand_on_one_row_only(read, scores, group):
    rows = as_long(scores, group).with_columns(pl.when(pl.col("item") == "Q4").then("group"))
    read(rows, **LONG).holds(scores, group)


def test_long_raw_answers(read, gappy, group):
    key = {f"Q{j + 1}": 1 + j % 2 for j in range(12)}
    answers = np.where(gappy == 1, list(key.values()), gappy + 3)
    found = read(as_long(answers, group), keep_answers=True, key=key, **LONG)
    found.holds(np.nan_to_num(gappy), group)
    assert found.options[:2] == (("1", "3"), ("2", "3"))


@pytest.mark.parametrize("missing", ["match", "wrong", "drop"])
def test_an_item_bank_stays_sparse(missing, monkeypatch, read, gappy, group):
    monkeypatch.setattr("difkit.data.long._DENSE_CELLS", 300)
    met = (np.arange(120)[:, None] + np.arange(12)) % 12 < 4
    theta = np.where(np.arange(120) == 7, np.nan, np.linspace(-2, 2, 120))
    rows = as_long(np.where(met, gappy, 9), group, theta=theta).filter(pl.col("value").ne_missing(9))
    found = read(rows, match="theta", missing=missing, **LONG)
    kept = ~np.isnan(theta) & ~((np.isnan(gappy) & met).any(axis=1) & (missing == "drop"))
    expected = np.where(met, np.nan_to_num(gappy) if missing == "wrong" else gappy, np.nan)[kept]
    found.holds(expected, group[kept])
    assert max(map(len, found.chunks)) == 25
    answered, one = ~np.isnan(expected[:, 4]), found.responses.select(np.array([4])).matched_on.takers(0)
    np.testing.assert_array_equal(one.scores, expected[answered, 4:5])
    np.testing.assert_array_equal(one.match, theta[kept][answered])
    np.testing.assert_array_equal(one.groups, found.groups[answered])


def test_faults_in_long_data(refusal, scores, group):
    rows = as_long(scores, group)

    def changed(column, value):
        copy = rows.clone()
        copy[25, column] = value
        return refusal(copy, **LONG)

    assert "--long PERSON,item,SCORE" in refusal(rows, group="group")
    assert "three columns" in refusal(rows, long="id,item")
    assert "second response to 'Q1' in row 26" in changed("item", "Q1")
    assert "Examinee '2' has more than one value of 'group'" in changed("group", "foc")
    assert "'id' is blank in row 26" in changed("id", None)
    assert "'item' is blank in row 26" in changed("item", None)
    assert "'Q2' holds 9 in row 26" in changed("value", 9)
    assert "'Q2' holds '-3' in row 26" in changed("value", -3)


def test_a_code_for_a_blank_is_no_outside_score_or_weight(read, refusal, scores, group):
    values = np.append(999, np.linspace(1, 40, 119))
    assert "--missing-codes 999" in refusal(scores, group=group, match=values)
    assert read(scores, group=group, weights=values, missing_codes=999).left_out == {"no weight": 1}
    assert read(scores, group=group, match=np.arange(120) % 100).left_out == {}
