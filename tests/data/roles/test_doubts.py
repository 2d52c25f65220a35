"""What looks wrong in the columns that describe examinees, and the sound data that look somewhat like it."""

import numpy as np
import polars as pl
import pytest
from references.r_results import GROUP, TESTS, design

import difkit

from remedies import assert_remedied, refused
from support import as_frame, exam

SCORES, SEX = exam(300, 12)
ROW, TOTAL = np.arange(600), SCORES.sum(1, dtype=int)
RNG = np.random.default_rng(0)
SAT = 400 + 10 * (TOTAL * 9 + RNG.integers(0, 12, 600))
CLEAN = as_frame(SCORES, SEX)


@pytest.mark.parametrize(
    ("role", "values", "codes"),
    [
        ("match", SAT, [9998]),
        ("match", SAT, [-9]),
        ("match", SAT, [0]),
        ("match", SAT, [9997, 9999]),
        ("match", TOTAL * 3, [-1]),
        ("match", TOTAL * 5, [99]),
        ("match", TOTAL / 2 - 3.1, [-9]),
        ("match", TOTAL / 2 - 3.1, [9]),
        ("match", TOTAL / 2 - 3.1, [999.99]),
        ("weights", RNG.uniform(0.5, 2, 600), [9999]),
        ("weights", RNG.uniform(20, 300, 600), [9998]),
    ],
)
def test_a_code_among_numbers_is_remedied(role, values, codes):
    coded = np.where(ROW < 12, np.resize(codes, 600), values)
    result = assert_remedied(CLEAN.with_columns(x=coded), group="group", **{role: "x"})
    assert result.items.equals(
        difkit.analyze(CLEAN.with_columns(x=values)[12:], group="group", **{role: "x"}).items
    )


def test_going_on_keeps_the_caution():
    result = difkit.analyze(SCORES, group=SEX, weights=np.where(ROW, 1, 9999), as_is=True)
    assert "holds 9999" in result.cautions[0].text


@pytest.mark.parametrize("n", [100, 600])
def test_sound_numbers_stop_nothing(n, read):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=n)
        columns = [
            z,
            (50 + 17 * z).round().clip(0, 100),
            rng.poisson(np.exp(z)),
            (500 + 130 * z).round(),
            (3 * z).round(),
        ]
        for match in columns:
            read(SCORES[:n], group=ROW[:n] % 2, match=match, weights=np.exp(4 + z).round(seed % 4))


@pytest.mark.parametrize("as_text", [True, False])
def test_a_point_that_separates_thousands_is_no_decimal_point(as_text):
    written = pl.Series([f"{value:,}".replace(",", ".") for value in SAT])
    data = CLEAN.with_columns(sat=written if as_text else written.cast(float))
    assert "separate thousands" in refused(data, group="group", match="sat").cause


@pytest.mark.parametrize("copied", [slice(None), slice(560, None)])
@pytest.mark.parametrize("options", [{}, {"items": "Q*"}, {"id": "pupil_id"}])
def test_rows_that_repeat_with_their_identifier(copied, options, refusal, save, small_blocks, monkeypatch):
    monkeypatch.setattr("difkit.data.roles.repeats._MOST_ROWS", 500)
    data = CLEAN.with_columns(pupil_id=ROW)
    assert "'pupil_id'" in refusal(save(pl.concat([data, data[copied]])), group="group", **options)


def test_a_named_identifier_that_repeats_is_pointed_out(read):
    twice = CLEAN.with_columns(pupil=ROW % 300)
    assert "same people twice" in read(twice, group="group", id="pupil").cautions[0].text
    assert not read(twice, group="group", id="pupil", cluster="pupil").cautions


def test_equal_answers_or_equal_identifiers_alone_are_no_repeats(read):
    floor = as_frame(SCORES[:, :4], SEX)
    for other in (ROW, np.random.default_rng(0).permutation(ROW // 2), SAT, TOTAL / 7):
        assert not read(floor.with_columns(other=other), group="group", items="Q*").cautions


def test_two_occasions_are_pointed_out_though_nobody_named_the_identifier(read):
    first = CLEAN.with_columns(pupil=ROW)
    second = first.with_columns(pl.col("^Q.*$").reverse())
    (caution,) = read(pl.concat([first, second]), group="group", items="Q*").cautions
    assert "same people twice" in caution.text
    assert not caution.stops


def test_a_dozen_ages_are_no_groups():
    assert "bands" in refused(CLEAN.with_columns(group=15 + ROW % 12), group="group").remedies[0].settings


@pytest.mark.parametrize("values", [18 + ROW % 57, 1950 + ROW % 25, ROW % 25 / 4, 18 + RNG.poisson(4, 600)])
def test_a_group_that_is_a_measurement(values):
    result = assert_remedied(CLEAN.with_columns(group=values), group="group")
    assert 0.3 < result.items["n_focal"][0] / 600 <= 0.5
    assert "bands" in refused(CLEAN.with_columns(x=values), group="group+x").remedies[0].settings


@pytest.mark.parametrize(
    "values", [1 + ROW % 26, 101 + ROW % 26, ROW % 26 * 32 + 8, 2005 + ROW % 15, 3 + ROW % 6]
)
def test_numbered_schools_countries_and_years_are_groups(values, read):
    assert not read(SCORES, group=values).cautions


def test_labels_that_head_their_groups(refusal):
    assert "merged cells" in refusal(SCORES, group=np.where(ROW % 300, "", SEX))


@pytest.mark.parametrize("name", ["SDMVSTRA", "area"])
def test_clusters_that_are_numbered_within_strata(name):
    data = CLEAN.with_columns(pl.Series(name, ROW % 15), psu=ROW // 15 % 2, sex=ROW % 2)
    options = {"group": "group", "items": "Q*"}
    assert assert_remedied(data, cluster="psu", **options).survey == "equal weights, 30 clusters in 15 strata"
    assert len(refused(data.drop(name), cluster="psu", **options).remedies) == 1


def test_many_clusters_that_are_numbered_within_strata(read):
    data, options = CLEAN.with_columns(stratum=ROW % 5), {"group": "group", "items": "Q*", "cluster": "psu"}
    afresh = data.with_columns(psu=ROW // 5 % 12)
    (caution,) = read(afresh, **options).cautions
    nested = read(afresh, **options, **caution.remedies[0].settings)
    assert (nested.survey.clusters, nested.cautions) == (60, ())
    assert not read(data.with_columns(psu=ROW % 60), **options).cautions
    assert not read(afresh.rename({"stratum": "strategy"}), **options).cautions


@pytest.mark.parametrize("wording", ["Q{}", "Q{}, a"])
def test_a_numbered_column_that_is_named_unlike_the_rest_may_be_an_item(wording, offered, read):
    names = [wording.format(j) for j in range(1, 37)]
    data = pl.DataFrame(np.tile(SCORES, 3), names)
    data = data.with_columns(group=SEX, major=ROW % 2, CR1=SCORES[:, 0], sum2=SCORES[:, 1])
    leaving, naming = offered(data, group="group")
    assert read(data, group="group", **leaving).items == tuple(names)
    assert read(data, group="group", **naming).items == (*names, "CR1")


def test_strata_and_clusters_the_wrong_way_round():
    data = CLEAN.with_columns(region=ROW % 10, school=ROW % 30)
    assert (
        "30 clusters in 10 strata"
        in assert_remedied(data, group="group", cluster="region", strata="school").survey
    )


@pytest.mark.parametrize("made", ["fay", "brr", "jk1", "jk2", "jk2-full"])
@pytest.mark.parametrize("named", ["fay", "brr", "jk1", "jk2", "jk2-full"])
def test_replicates_must_fit_their_method(made, named, read, offered):
    options = {"group": GROUP, **design(made), "replicate_method": named}
    # These two have nearly the same factor.
    if made == named or {made, named} == {"jk1", "jk2"}:
        assert not read(TESTS["binary"], **options).cautions
    else:
        assert offered(TESTS["binary"], **options)[0]["replicate_method"] == made


def test_fays_factor_and_the_replicates_scale(offered, refusal):
    options = {"group": GROUP, **design("fay")}
    assert offered(TESTS["binary"], fay=0.3, **options)[0] == {"replicate_method": "fay", "fay": 0.5}
    assert "on the scale" in refusal(TESTS["binary"], **options | {"weights": options["weights"] * 10})


@pytest.mark.parametrize("extreme", [-40, 250_300, 870_450])
def test_points_for_thousands_are_found_whatever_the_extremes(extreme):
    scores = [f"{score:,}".replace(",", ".") for score in [extreme, *(SAT + ROW % 7)[1:].tolist()]]
    assert (
        "separate thousands"
        in refused(CLEAN.with_columns(sat=pl.Series(scores)), group="group", match="sat").cause
    )
