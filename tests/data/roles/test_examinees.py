"""Outside scores, weights, and who is left out."""

import numpy as np

FORM = np.tile(["A", "B"], 60)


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


def test_a_code_for_a_blank_is_no_outside_score_or_weight(read, offered, scores, group):
    values = np.append(999, np.linspace(1, 40, 119))
    assert {"missing_codes": "999"} in offered(scores, group=group, match=values)
    assert read(scores, group=group, weights=values, missing_codes=999).left_out == {"no weight": 1}
    assert read(scores, group=group, match=np.arange(120) % 100).left_out == {}
