"""Conditions, joins, bands, labels, crossings, files as groups, subsets and covariates."""

import datetime

import numpy as np
import polars as pl
import pyreadstat
import pytest

import difkit
from difkit.data import load_responses
from difkit.settings.analysis import AnalyzeSettings

from remedies import assert_remedied
from support import as_frame, exam

ROW = np.arange(120)
AGE = 18 + ROW * 7 % 60


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age=18,25", np.isin(AGE, [18, 25])),
        ("AGE != 18", AGE != 18),
        ("age<40", AGE < 40),
        ("age<=40", AGE <= 40),
        ("age>40", AGE > 40),
        (["age>=40", "town=oslo"], (AGE >= 40) & (ROW % 3 == 0)),
        ("town=Bonn, West", ROW % 3 == 1),
        ("town!=Oslo", ROW % 3 > 0),
        ("town!=", ROW % 3 < 2),
        ("town=", ROW % 3 == 2),
        ("day>2026-01-05", ROW % 10 > 4),
    ],
)
@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_where_keeps_those_rows(where, kept, kind, read, save, small_blocks, scores, group, tmp_path):
    days = [datetime.date(2026, 1, 1 + row % 10) for row in range(120)]
    data = as_frame(scores, group, age=AGE, town=["Oslo", "Bonn, West", None] * 40, day=days)
    data.write_parquet(tmp_path / "exam.parquet")
    data = {"frame": data, "csv": save(data), "parquet": tmp_path / "exam.parquet"}[kind]
    found = read(data, group="group", items="Q*", where=where)
    found.holds(scores[kept], group[kept])
    assert f"the {kept.sum()} of 120 rows" in found.notes


def test_where_on_rows_beyond_the_head_and_beside_arrays(read, save, small_blocks, frame, scores, group):
    both = pl.concat([frame.with_columns(wave=1).reverse(), frame.with_columns(wave=2)])
    read(save(both), group="group", where="wave=2").holds(scores, group)
    kept = group[scores[:, 0] == 1]
    read(scores, group=group, where="Q1=1").holds(scores[scores[:, 0] == 1, 1:], kept)


def test_where_takes_a_code_or_its_label(read, frame, tmp_path):
    path = tmp_path / "exam.sav"
    pyreadstat.write_sav(
        frame.with_columns(sex=ROW % 2), path, variable_value_labels={"sex": {0: "Boy", 1: "Girl"}}
    )
    for options in ({"where": "sex=1"}, {"where": "sex=girl"}, {"where": "sex=f", "labels": "sex:Girl=f"}):
        assert read(path, group="group", **options).n_examinees == 60


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "age"}, "Write one condition"),
        ({"where": "age>18,town=Oslo"}, "Write one condition"),
        ({"where": "age>18 and age<30"}, "Write one condition"),
        ({"where": "agge=1"}, "Did you mean 'age'"),
        ({"where": "town!=Hamburh"}, "Did you mean 'Hamburg'"),
        ({"where": "age=5"}, "never holds"),
        ({"where": "age>200"}, "No row has"),
        ({"where": "age>old"}, "takes a number"),
        ({"where": "town>3"}, "'Oslo' in row 1"),
        ({"where": "town>2026-01-01"}, "year first"),
        ({"group": "age", "bands": "age=65,40"}, "from low to high"),
        ({"group": "town", "bands": "town=3"}, "not a plain number"),
        ({"bands": "age=40"}, "which no --group"),
        ({"labels": "group=ref"}, "a name for each code"),
        ({"labels": "town:Oslo=north"}, "which no --group"),
        ({"by": "group"}, "within a subset"),
    ],
)
def test_options_that_are_refused(options, cause, refusal, frame):
    data = frame.with_columns(age=AGE, town=pl.Series(["Oslo", "Hamburg"] * 60))
    assert cause in refusal(data, **{"group": "group", "items": "Q*"} | options)


def test_where_in_long_data(read, refusal, frame, scores, group):
    long = frame.with_columns(id=ROW, age=AGE).unpivot(index=["id", "group", "age"])
    options = {"group": "group", "long": "id,variable,value", "where": "age<40"}
    read(long, **options).holds(scores[AGE < 40], group[AGE < 40])
    assert "only one of an examinee's rows" in refusal(
        long.with_columns(pl.when(variable="Q1").then("age")), **options
    )


def test_join_matches_in_any_order_and_counts_the_rest(read, save, small_blocks, frame, scores, group):
    people = pl.DataFrame(
        {"ID": [*ROW[5:], 999], "group": [*group[5:], "ref"], "town": "Oslo", "Q1": 7}
    ).reverse()
    data = save(frame.drop("group").with_columns(id=pl.Series([f"{row:04}" for row in ROW])))
    for join in (save(pl.concat([people, people[:3]]), "people.csv"), people, people.cast({"ID": float})):
        found = read(data, group="group", join=join, id="id")
        found.holds(scores, [""] * 5 + list(group[5:]))
        assert "5 examinees have no match" in found.notes
        assert "taken from the data: Q1" in found.notes


def test_join_tells_apart_identifiers_that_differ_in_zeros(read, frame, scores, group):
    ids = [f"{row % 60:0{1 if row < 60 else 3}}" for row in ROW]
    people = pl.DataFrame({"id": ids, "sex": group})
    read(frame.drop("group").with_columns(id=pl.Series(ids)), group="sex", join=people, id="id").holds(
        scores, group
    )


def test_joined_columns_serve_every_role_in_long_data(read, frame, scores, group):
    long = frame.drop("group").with_columns(id=ROW).unpivot(index="id")
    people = pl.DataFrame({"id": ROW, "group": group, "age": AGE, "w": 1 + ROW % 3})[:-2]
    found = read(long, long="id,variable,value", group="group", join=people, weights="w", where="age!=18")
    kept = (AGE != 18) & (ROW < 118)
    found.holds(scores[kept], group[kept])
    assert found.weight.tolist() == (1 + ROW % 3)[kept].tolist()
    assert "2 examinees have no match" in found.notes


@pytest.mark.parametrize(
    ("people", "cause"),
    [
        ({"id": [*ROW, 7], "sex": [*ROW % 2, 0]}, "'7' has several rows"),
        ({"id": [f"S{row}" for row in ROW], "sex": ROW % 2}, "Write them alike"),
        ({"id": [None] * 120, "sex": ROW % 2}, "no row with an identifier"),
        ({"pupil": ROW, "sex": ROW % 2}, "same name in both"),
    ],
)
def test_joins_that_are_refused(people, cause, refusal, frame):
    assert cause in refusal(frame.with_columns(id=ROW), group="sex", items="Q*", join=people, id="id")


def test_a_fault_in_a_joined_column_names_that_file(refusal, save, frame):
    people = save(pl.DataFrame({"id": ROW, "w": ["1"] * 119 + ["heavy"]}), "people.csv")
    assert "people.csv', for the examinee in row 120" in refusal(
        frame.with_columns(id=ROW), group="group", join=people, id="id", weights="w"
    )


def test_bands_keep_their_order_and_a_cut_belongs_above(read, save, small_blocks, frame):
    found = read(save(frame.drop("group").with_columns(age=AGE)), group="age", bands="age=40,65")
    names = ("under 40", "40 to under 65", "65 or over")
    assert found.groupings[0].labels == names
    assert found.labels() == [names[int(age >= 40) + int(age >= 65)] for age in AGE]


def test_a_code_for_a_blank_falls_in_no_band(read, offered, scores):
    options = {"group": {"age": np.where(ROW < 4, 999, AGE)}, "bands": "age=40"}
    assert offered(scores, **options)[0] == {"missing_codes": "999"}
    assert read(scores, missing_codes="18,999", **options).groupings[0].unlabelled == 4


def test_labels_name_merge_and_blank_codes(read, scores):
    found = read(
        scores, group={"sex": ROW % 4 + 1.0}, labels="sex:1=male,2=other, or none,3=male,4=", reference=2
    )
    assert found.labels() == ["male", "other, or none", "male", ""] * 30
    assert found.groupings[0].labels[found.groupings[0].reference] == "other, or none"


def test_a_crossing_equals_the_column_made_by_hand(scores, group):
    data = as_frame(scores, group, age=np.where(ROW == 0, np.nan, AGE))
    crossed = difkit.analyze(data, group="group+age", bands="age=45", reference="ref + under 45")
    band = np.where(AGE < 45, "+under 45", "+45 or over")
    by_hand = difkit.analyze(
        scores, group={"group+age": np.where(ROW == 0, "", group + band)}, reference="ref+under 45"
    )
    assert crossed.items.sort("focal", "item").equals(by_hand.items.sort("focal", "item"))


def test_each_file_is_a_group_and_they_are_compared_on_the_items_they_share(save, small_blocks, tmp_path):
    scores, group = exam(300, 12)
    data = as_frame(scores, group)
    first = save(data[:300].drop("group", "Q1", "Q2"), "ref.csv")
    data[300:].drop("group", "Q12").rename(str.lower).write_parquet(second := tmp_path / "foc.parquet")
    found = difkit.analyze([first, second], group="file", reference="ref").items.filter(status="ok")
    shared = difkit.analyze(data, group="group", reference="ref", items="Q3:Q11").items
    assert found["item"].to_list() == shared["item"].to_list()
    np.testing.assert_allclose(found["effect", "mh_chi2"], shared["effect", "mh_chi2"], rtol=1e-6)


def test_a_column_named_file_goes_first(read, save, frame, scores, group):
    paths = [
        save(half.rename({"group": "File"}), f"{i}.csv") for i, half in enumerate([frame[:30], frame[30:]])
    ]
    read(paths, group="file").holds(scores, group)


def test_a_screening_takes_no_covariate(frame):
    result = assert_remedied(
        frame.with_columns(age=AGE), "screen", group="group", items="Q*", covariate="age"
    )
    assert len(result.items)


def test_subsets(read, scores, group):
    found = read(scores, group=group, by=["b", "", "A"] * 40)
    assert (found.subsets, found.subset.tolist(), found.left_out) == (
        ("A", "b"),
        [1, 0] * 40,
        {"no subset": 40},
    )


def test_covariates_are_continuous_or_categorical(save, small_blocks, frame):
    columns = {
        # Its first rows look like codes.
        "age": np.where(ROW == 119, np.nan, np.sort(AGE)),
        "code": ROW % 4 * 10,
        "dose": ROW % 3 / 2,
        "town": pl.Series(["Oslo", None, "Bonn"] * 40),
        "years": AGE,
    }
    settings = AnalyzeSettings(
        items="Q*", covariate=list(columns), bands="years=40", labels="code:0=none", reference="Oslo"
    )
    found = load_responses(save(frame.with_columns(**columns)), settings)
    assert [covariate.labels for covariate in found.covariates] == [
        None,
        ("none", "10", "20", "30"),
        None,
        ("Bonn", "Oslo"),
        ("under 40", "40 or over"),
    ]
    assert found.covariates[3].grouping.reference == 1
    expected = [columns["age"], ROW % 4, columns["dose"], [1, np.nan, 0] * 40, AGE >= 40]
    np.testing.assert_array_equal(np.vstack([chunk.covariates for chunk in found.chunks()]).T, expected)


@pytest.mark.parametrize("long", [False, True])
def test_rows_are_numbered_before_anybody_is_left_out(long, save, small_blocks, frame):
    data = frame.with_columns(id=ROW + 1000, w=ROW % 5, age=AGE)
    options = {"long": "id,variable,value"} if long else {"id": "id", "where": "age>30", "exclude": "age"}
    data = data.unpivot(index=["id", "w", "age", "group"]) if long else data
    settings = AnalyzeSettings(group="group", weights="w", match_irt=True, **options)
    found = load_responses(save(data), settings)
    assert (found.n_rows, found.ids.to_list()) == (120, [str(row + 1000) for row in ROW])
    kept = (ROW % 5 > 0) & (long | (AGE > 30))
    assert np.concatenate([chunk.row for chunk in found.chunks()]).tolist() == ROW[kept].tolist()
