"""Each fault of a score is found, its first remedy gives the result of the sound data, and sound data pass."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scoring_faults import GROUP, RATINGS, N, answers, assert_mended, cautions, chance, table, turned

import difkit
from difkit.checks import find_cautions
from difkit.checks.sample import spread
from difkit.data import load_responses
from difkit.settings.reading import ReadSettings

from remedies import assert_remedied, refused
from support import SHARED, needs_shared


@pytest.mark.parametrize(
    ("scores", "code"),
    [(answers(steps=RATINGS) + 1, 0), (answers(steps=RATINGS) + 1, 6), (answers(), 2)],
    ids=["0 beside 1-5", "6 beside 1-5", "2 beside 0-1"],
)
@pytest.mark.parametrize("by_a_few", [False, True])
def test_a_code_for_a_blank(scores, code, by_a_few):
    skipped = chance(np.where(np.arange(N)[:, None] % 5, 0.01, 0.5) if by_a_few else 0.12)
    faulty, sound = (table(np.where(skipped, value, scores)) for value in (code, np.nan))
    assert_mended(faulty, sound, f"{code} is out of order")


def test_two_codes_for_blanks():
    scores, skipped = answers(steps=RATINGS) + 1, chance(0.12)
    faulty = table(np.where(skipped, 6 + chance(0.06), scores))
    assert_mended(faulty, table(np.where(skipped, np.nan, scores)), "6 or 7 is out of order")


def test_a_code_is_found_whether_or_not_reversed_items_are_turned():
    scores, skipped = turned(answers(steps=RATINGS) + 1, [0, 3, 5, 7, 9], 6), chance(0.08)
    faulty, sound = (table(np.where(skipped, value, scores)) for value in (0, np.nan))
    assert refused(faulty, group="group").remedies[0].settings == {"missing_codes": "0"}
    assert_mended(faulty, sound, "0 is out of order", reverse="Q1,Q4,Q6,Q8,Q10")


def test_a_level_for_a_blank():
    levels = ["never", "sometimes", "often", "always", "unsure"]
    data = table(np.where(chance(0.1), 4, answers(steps=(-1, 0, 1))))
    data = data.with_columns(pl.exclude("group").replace_strict(dict(enumerate(levels))))
    result = assert_remedied(data, group="group", levels=levels)
    assert result.settings.levels == tuple(levels[:4])


def test_a_code_that_other_items_score_is_not_blanked():
    scores = np.where(chance(0.1, (N, 16)), 2, answers(16))
    scores[:, 12:] = answers(16, (-1, 0, 1))[:, 12:]
    error = refused(table(scores), group="group", items="Q*")
    assert "--item-map" in error.cause
    assert [remedy.settings for remedy in error.remedies] == [{"as_is": True}]


@pytest.mark.parametrize(
    "codes", [(0, 1, 3, 2, 4), (3, 5, 2, 4, 1), (4, 2, 3, 1, 5), (1, 2, 4, 3), (1, 3, 2)]
)
def test_real_answers_in_another_order_are_not_blanked(codes):
    scores = answers(steps=np.linspace(-1.2, 1.2, len(codes) - 1))
    faulty = table(np.array(codes, float)[scores.astype(int)])
    *remedies, _ = refused(faulty, group="group").remedies
    mended = [difkit.analyze(faulty, group="group", **remedy.settings).items for remedy in remedies]
    assert len(mended) == 2
    assert any(difkit.analyze(table(scores), group="group").items.equals(items) for items in mended)


@pytest.mark.parametrize("right", [1, 4])
def test_one_right_code_at_the_end_of_the_wrong_ones(right):
    wrong = np.random.default_rng(1).choice([code for code in range(1, 5) if code != right], (N, 12))
    assert_mended(
        table(np.where(answers(), right, 1.0 * wrong)), table(answers()), f"only {right} stands apart"
    )


@pytest.mark.parametrize("steps", [(0,), (-1, 1), RATINGS])
@pytest.mark.parametrize("slope", [1, 2])
def test_a_code_that_the_weak_give_for_omitting(steps, slope):
    ability = np.random.default_rng(3).normal(size=N)
    scores, omitted = answers(steps=steps, ability=ability), chance(expit(-1.5 - slope * ability[:, None]))
    faulty, sound = (table(np.where(omitted, value, scores)) for value in (len(steps) + 1, np.nan))
    assert_mended(faulty, sound, f"{len(steps) + 1} is out of order")


@pytest.mark.parametrize("ends", [("1 - never", "5 - always"), ("never", "always"), ("1", "5 or more")])
def test_words_at_the_ends_of_a_numbered_scale_are_not_blanked(ends):
    sound = table(answers(steps=RATINGS) + 1)
    faulty = sound.with_columns(pl.col("^Q.*$").cast(pl.String).replace(["1", "5"], ends))
    assert_mended(faulty, sound, "but a score is a whole number")


def test_a_zero_for_no_outside_score_close_to_the_real_ones():
    ability = np.random.default_rng(3).normal(size=N)
    data, unknown = table(answers(ability=ability), mark=(50 + 15 * ability).clip(1).round()), chance(0.05, N)
    faulty = data.with_columns(mark=data["mark"] * ~unknown)
    assert_mended(faulty, data.filter(~unknown), "0 is out of order", match="mark")


def test_one_item_that_a_whole_group_has_0_on_is_named():
    scores = answers()
    scores[GROUP == 1, 3] = 0
    assert cautions(table(scores))[0].text.startswith("Q4 is 0 for everyone in the group '1'")


@pytest.mark.parametrize("steps", [(0,), RATINGS])
def test_one_group_coded_from_1_and_the_other_from_0(steps):
    assert "coded differently" in refused(table(answers(steps=steps) + GROUP[:, None]), group="group").cause


def test_a_code_for_not_reached_that_the_first_items_lack():
    reached = np.where(chance(0.2, N), np.random.default_rng(1).integers(3, 12, N), 12)
    faulty, sound = (
        table(np.where(np.arange(12) < reached[:, None], answers(), code)) for code in (2, np.nan)
    )
    assert_mended(faulty, sound, "where most items run from 0 to 2")


@pytest.mark.parametrize(("right", "wrong", "key"), [("B.", "C.", "B"), ("Б", "Г", "Б")])
def test_options_with_a_full_stop_or_in_another_alphabet(right, wrong, key):
    sound = table(answers())
    raw = sound.with_columns(pl.col("^Q.*$").replace_strict({1: right, 0: wrong}))
    marked = difkit.analyze(raw, group="group", key=key * 12)
    assert marked.items.equals(difkit.analyze(sound, group="group").items)


@pytest.mark.parametrize(
    ("wrong", "right"), [("0%", "100%"), ("0.00 / 1", "1.00 / 1"), ("-0.25", "1"), ("non", "oui")]
)
def test_the_first_of_two_choices_does_not_turn_the_findings_round(wrong, right):
    sound = table(answers())
    faulty = sound.with_columns(pl.col("^Q.*$").replace_strict({1: right, 0: wrong}))
    assert_mended(faulty, sound, "whole number")


def test_a_slider_may_run_from_0_to_100():
    rng = np.random.default_rng(0)
    scores = (50 + 25 * rng.normal(size=(N, 1)) + 15 * rng.normal(size=(N, 6))).round().clip(0, 100)
    assert difkit.analyze(table(scores), group="group").items["effect"].abs().max() < 0.4


@pytest.mark.parametrize(("steps", "places"), [((0,), [1, 4, 7]), (RATINGS, [1, 3, 5, 7, 9, 11])])
def test_items_against_the_rest(steps, places):
    scores = answers(steps=steps)
    assert_mended(table(turned(scores, places, len(steps))), table(scores), "fall as the other items' rise")


def test_the_remedy_corrects_a_wrong_list_of_reversed_items():
    error = refused(table(turned(answers(), [1, 4, 7], 1)), group="group", reverse="Q1,Q2")
    assert error.remedies[0].settings == {"reverse": "Q2,Q5,Q8"}


def test_items_that_are_about_to_be_dropped_stop_nothing():
    data = table(turned(answers(20), [1, 4, 7], 1))
    assert not cautions(data, min_discrimination=0.1)


def test_numbered_answers():
    right, key = answers(16), np.arange(16) * 3 % 4
    wrong = (key + np.random.default_rng(1).integers(1, 4, right.shape)) % 4
    raw = table(np.where(right, key, wrong) + 1.0)
    assert "raw answers" in refused(raw, group="group").cause
    marked = difkit.analyze(raw, group="group", key=list(key + 1))
    assert marked.items.equals(difkit.analyze(table(right), group="group").items)


def test_noise_stops_an_analysis_unless_taken_as_it_is(tmp_path):
    noise = table(chance(0.5) * 1.0)
    result = assert_remedied(noise, group="group")
    assert "hardly correlate" in result.cautions[0].text
    assert difkit.screen(noise, group="group").cautions == result.cautions


def test_cautions_are_saved(tmp_path):
    result = difkit.analyze(table(turned(answers(), [1, 4, 7], 1)), group="group", as_is=True)
    result.save(tmp_path / "result.json")
    assert difkit.load(tmp_path / "result.json").cautions == result.cautions != ()


def test_an_outside_score_must_go_with_the_items():
    scores = answers()
    related = scores.sum(1) + np.random.default_rng(1).normal(0, 3, N)
    assert not cautions(table(scores, sat=related), match="sat", items="Q*")
    unrelated = table(scores, sat=np.sort(related))
    assert "'sat' is unrelated" in refused(unrelated, group="group", match="sat").cause
    assert_remedied(unrelated, group="group", match="sat", items="Q*")


def test_an_outside_score_in_an_item_bank():
    ability = np.random.default_rng(5).normal(size=N)
    scores = np.where(chance(0.2, (N, 60)), answers(60, ability=ability), np.nan)
    options = {"group": "group", "match": "sat", "long": "index,variable,value"}

    def long(outside):
        wide = table(scores, sat=outside).with_row_index()
        return wide.unpivot(index=["index", "group", "sat"]).drop_nulls()

    assert not any(caution.stops for caution in difkit.analyze(long(ability), **options).cautions)
    assert "unrelated" in refused(long(np.sort(ability)), **options).cause


@pytest.mark.parametrize("who", [np.arange(N) % 3 == 0, GROUP == 1], ids=["some people", "a group"])
@pytest.mark.parametrize("block", [range(6, 12), range(14, 20), range(0, 18, 3)])
def test_zeros_for_items_not_given(who, block):
    scores = answers(20)
    filled = scores * ~(who[:, None] & np.isin(np.arange(20), block))
    assert_mended(table(filled), table(scores).drop(f"Q{j + 1}" for j in block), "not given")


def test_zeros_for_ratings_not_given():
    scores, missed = answers(steps=RATINGS) + 1, (np.arange(N)[:, None] % 3 == 0) & (np.arange(12) > 7)
    faulty, sound = (
        table(np.where(missed | np.roll(missed, (1, 4), (0, 1)), v, scores)) for v in (0, np.nan)
    )
    assert_mended(faulty, sound, "not given", items="Q*")


def test_running_out_of_time_is_no_fault():
    reached = np.where(GROUP, np.random.default_rng(1).integers(15, 36, N), 30)
    assert not any(c.stops for c in cautions(table(answers(30) * (np.arange(30) < reached[:, None]))))


def test_a_copy_of_the_group():
    scores = answers()
    assert_mended(table(np.column_stack([scores, 1 - GROUP])), table(scores), "Q13 only tells the groups")


@pytest.mark.parametrize("column", [1 - answers()[:, 4], chance(0.3, N)], ids=["wrong key", "no item"])
def test_a_single_item_is_named_without_stopping(column):
    scores = answers()
    scores[:, 4] = column
    (caution,) = cautions(table(scores))
    assert caution.items == ("Q5",)
    assert not any(cautions(table(scores), **remedy.settings) for remedy in caution.remedies)


def two_scales(rho):
    first, other = np.random.default_rng(7).normal(size=(2, N))
    second = rho * first + (1 - rho**2) ** 0.5 * other
    return np.column_stack([answers(8, RATINGS, 1, first), answers(8, RATINGS, 2, second)])


@pytest.mark.parametrize("rho", [0.4, -0.3])
def test_separate_scales_are_named(rho):
    data = table(two_scales(rho)).rename({f"Q{j}": f"QR{j}" for j in range(9, 17)})
    (caution,) = cautions(data, items="Q*")
    expected = ["Q=" + ",".join(data.columns[:8]), "QR=" + ",".join(data.columns[8:16])]
    assert caution.remedies[0].settings == {"scale": expected}
    assert not cautions(data, scale=expected)


def test_each_scale_is_checked_by_itself():
    scores, scale = two_scales(-0.8), ["a=Q1:Q8", "b=Q9:Q16"]
    faulty = table(turned(scores, [1, 2, 10, 12], 4))
    assert_mended(faulty, table(scores), "Q2, Q3, Q11, Q13 fall", scale=scale)


def test_field_test_items_stop_nothing():
    (caution,) = cautions(table(turned(answers(), [9, 10, 11], 1)), field_test="Q10:Q12")
    assert (caution.items, caution.stops) == (("Q10", "Q11", "Q12"), False)


def test_the_screening_adds_only_what_is_not_yet_said():
    assert len(cautions(table(turned(answers(), [4], 1)), screen=True)) == 1
    scores = answers(20)
    scores[:, 4] = scores.sum(1) == np.where(np.arange(N) < 60, 6, -1)
    assert [c.items for c in cautions(table(scores), screen=True)] == [("Q5",)]


def test_row_order_changes_nothing():
    data = table(turned(two_scales(0.3), [1, 2, 10], 4))
    assert cautions(data, as_is=True) == cautions(data.sample(N, shuffle=True, seed=1), as_is=True)


@pytest.mark.parametrize("period", [2, 3, 10, 100])
def test_the_sample_follows_no_rotation(period):
    rows = spread(100_000, 1_000)
    assert len(set(rows)) == 1_000
    assert np.bincount(rows % period, minlength=period).min() > 500 / period


def test_several_wrong_keys():
    scores = turned(answers(), [1, 4, 7], 1)
    raw, key = table(np.where(scores, 1.0, 2 + chance(0.5))), "1" * 12
    assert "Check their key" in refused(raw, group="group", key=key).cause
    found = assert_remedied(raw, group="group", key=key).items.filter(~pl.col("field_test"))
    without = difkit.analyze(table(scores).drop("Q2", "Q5", "Q8"), group="group").items
    assert found["mh_p"].to_list() == pytest.approx(without["mh_p"].to_list())


def test_items_that_the_map_wrongly_reverses():
    item_map = pl.DataFrame({"item": [f"Q{j}" for j in range(1, 13)], "reverse": ["yes"] * 3 + [""] * 9})
    error = refused(table(answers(steps=RATINGS)), group="group", item_map=item_map)
    assert "whether Q1, Q2, Q3 should have been reversed" in error.cause
    assert len(error.remedies) == 1


def test_a_screening_shows_what_would_stop_an_analysis():
    assert (
        "--reverse Q2,Q5,Q8" in difkit.screen(table(turned(answers(), [1, 4, 7], 1)), group="group").summary()
    )


def real_cautions(name, **options):
    settings = ReadSettings(**options)
    return find_cautions(load_responses(SHARED / "data" / f"{name}.csv", settings), settings)


@needs_shared
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("msatb", {"items": "Item*"}),
        ("medical", {"items": "X*"}),
        ("verbal", {"items": "S*"}),
        ("anxiety", {"items": "R*"}),
        ("phq9", {"items": "DPQ*", "missing_codes": "7,9"}),
        ("pisa_countries", {"items": "R*", "form": "BOOKID", "group": "cnt"}),
        ("bfi2", {"scale": [f"s{s}=" + ",".join(f"i{j}" for j in range(s, 61, 5)) for s in range(1, 6)]}),
    ],
)
def test_real_data_pass(name, options):
    assert not real_cautions(name, **options)


@needs_shared
def test_the_big_five_are_found():
    (caution,) = real_cautions("bfi2", items="i*")
    scales = [spec.partition("=")[2].split(",") for spec in caution.remedies[0].settings["scale"]]
    assert not caution.stops
    assert len(scales) == 5
    assert sum(np.bincount([int(item[1:]) % 5 for item in scale]).max() for scale in scales) >= 58


@needs_shared
def test_five_scales_in_a_small_sample_are_not_taken_for_reversed_items():
    data = pl.read_csv(SHARED / "data/bfi2.csv").select("^i.*$", group="Gender")
    raw = data.with_columns(-pl.col(f"i{j}") + 6 for j in range(1, 61) if j // 5 % 2)
    settings = ReadSettings(group="group")

    def stops(frame, seed):
        return any(
            c.stops for c in find_cautions(load_responses(frame.sample(100, seed=seed), settings), settings)
        )

    assert not any(stops(data, seed) for seed in range(40))
    assert all(stops(raw, seed) for seed in range(10))


def test_a_scale_that_runs_against_another_is_not_turned():
    first, second, other = np.random.default_rng(7).normal(size=(3, N))
    abilities = first, second, 0.8 * other - 0.6 * first
    scores = np.column_stack([answers(6, RATINGS, seed, one) for seed, one in enumerate(abilities)])
    found = cautions(table(scores))
    assert "or measure something else" in found[0].text
    assert not any(caution.remedies for caution in found)
    assert not cautions(table(scores), scale=["a=Q1:Q6", "b=Q7:Q12", "c=Q13:Q18"])


def test_zeros_at_the_end_of_a_range_of_large_dif_stop_nothing():
    scores = answers(30)
    scores[GROUP == 1, :8] *= chance(np.array([0, 0, 0, 0.02, 0.05, 0.05, 0.1, 0.1]), (N // 2, 8))
    result = difkit.analyze(table(scores), group="group")
    assert "Q1, Q2, Q3 are all 0" in result.cautions[0].text
    assert not result.items[8:]["severity"].is_in(["C"]).any()


@pytest.mark.parametrize("steps", [(0,), RATINGS])
@pytest.mark.parametrize("slope", [0.9, 2.5])
def test_a_code_that_the_able_give_for_omitting(steps, slope):
    ability = np.random.default_rng(3).normal(size=N)
    scores, omitted = (
        answers(20, steps, ability=ability),
        chance(expit(slope * ability[:, None] - 3), (N, 20)),
    )
    faulty, sound = (table(np.where(omitted, value, scores)) for value in (len(steps) + 1, np.nan))
    (caution,) = cautions(faulty, as_is=True)
    assert f"{len(steps) + 1} does not behave like a top score" in caution.text
    assert caution.stops == (slope < 1)
    mended = difkit.analyze(faulty, group="group", **caution.remedies[0].settings)
    assert mended.items.equals(difkit.analyze(sound, group="group").items)


def test_reversed_wording_that_has_a_factor_of_its_own():
    scores = two_scales(0.72)
    assert_mended(table(turned(scores, range(8, 16), 4)), table(scores), "fall as")


def test_two_scales_that_run_against_each_other_are_first_offered_as_scales():
    result = assert_remedied(table(two_scales(-0.6)), group="group")
    assert result.items["scale"].to_list() == ["scale1"] * 8 + ["scale2"] * 8


def test_large_dif_makes_no_scale_of_its_own():
    scores = answers(15)
    scores[GROUP == 1, :4] *= chance(0.1, (N // 2, 4))
    result = difkit.analyze(table(scores), group="group")
    assert not result.cautions
    assert result.items["severity"].to_list()[:4] == ["C"] * 4


@pytest.mark.parametrize("rows", [2, 5, 16, 400])
def test_labels_only_at_the_head_of_each_class(rows):
    labels = [str(i // rows % 2) if i % rows == 0 else None for i in range(N)]
    assert "merged cells" in refused(table(answers(), group=labels), group="group").cause


def test_labels_that_most_lack_by_chance_stop_nothing():
    known = chance(0.2, N) | (np.arange(N) == 0)
    assert not cautions(
        table(answers(), group=[g if k else None for g, k in zip("ab" * 400, known, strict=True)])
    )


def test_a_doubted_top_code_hides_no_other_fault():
    ability = np.random.default_rng(3).normal(size=N)
    scores = turned(answers(20, ability=ability), [1, 4, 7, 10], 1)
    omitted = chance(expit(3 * ability[:, None] - 6), (N, 20))
    first, second = cautions(table(np.where(omitted, 2, scores)), max_score=2, as_is=True)[:2]
    assert ("top score" in first.text, first.stops) == (True, False)
    assert second.items == ("Q2", "Q5", "Q8", "Q11")


def test_the_lowest_rating_of_raters_who_agree_closely_is_no_blank():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        ratings = (3.3 + rng.normal(size=(N, 1)) + rng.normal(0, 0.25, (N, 5))).round().clip(1, 6)
        assert not cautions(table(ratings))
