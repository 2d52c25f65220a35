"""Each refusal's remedies get past it, and the first gives the result of the data as they were meant."""

import numpy as np
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

import difkit
import difkit.data
from difkit.data.roles.proposal import Doubt

from remedies import assert_remedied, every_remedy_is_met, refused
from support import as_frame, exam

SCORES, GROUP = exam(60, 12)
RATINGS = exam(60, 12, categories=4)[0]
CLEAN, RATED = as_frame(SCORES, GROUP), as_frame(RATINGS, GROUP)
DRAW = np.random.default_rng(1).random(SCORES.shape)
ROW = np.arange(len(GROUP))
KEY = {f"Q{j + 1}": "A" for j in range(12)}
LETTERS = pl.DataFrame(np.where(SCORES, "A", "B"), list(KEY)).with_columns(group=GROUP)
ODD_NAME = 'it\'s $HOME, "or" `so`!'


def with_code(code, share=0.05):
    return as_frame(np.where(share > DRAW, code, SCORES), GROUP)


def booklets(**columns):
    scores = SCORES.astype(float)
    scores[::2, :4] = scores[1::2, 8:] = np.nan
    return as_frame(scores, GROUP, **columns)


def key_file(folder, key):
    (folder / "key.csv").write_text("item,key\n" + "".join(f"{item},{key[item]}\n" for item in key))
    return folder / "key.csv"


def labelled_file(folder):
    pyreadstat.write_sav(RATED, folder / "s.sav", variable_value_labels={"Q2": {3: "Don't know"}})
    return folder / "s.sav"


def two_sheets(folder):
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        CLEAN.write_excel(book, "First wave")
        RATED.write_excel(book, "Second wave")
    return folder / "book.xlsx"


def cases(folder):
    """Yield (refused data, its options, the data as they were meant, their options)."""
    gappy, without_last = with_code(np.nan), CLEAN.drop("Q12")
    # Which columns are items.
    yield CLEAN.with_columns(a=1, total=ROW % 13), {"exclude": "a"}, CLEAN, {}
    yield CLEAN.with_columns(pl.Series(ODD_NAME, ROW % 2), a=1), {"exclude": "a"}, CLEAN, {}
    yield CLEAN.with_columns(Q_total=ROW % 4), {"items": "Q*"}, CLEAN, {}
    yield booklets(booklet=ROW % 2, age=ROW % 30), {}, booklets(form=ROW % 2), {"form": "form"}
    yield two_sheets(folder), {}, CLEAN, {}
    # Codes and scales.
    yield as_frame(SCORES + 1, GROUP), {}, CLEAN, {}
    yield LETTERS.with_columns(pl.col("^Q.*$").replace({"A": "right", "B": "wrong"})), {}, CLEAN, {}
    yield with_code(-9), {"missing_codes": 8}, gappy, {}
    yield with_code(9), {}, gappy, {}
    yield CLEAN.with_columns(Q12=RATINGS[:, 0]), {}, without_last, {}
    yield labelled_file(folder), {}, as_frame(np.where(RATINGS == 3, np.nan, RATINGS), GROUP), {}
    # Keys.
    yield LETTERS, {"key": key_file(folder, KEY | {"Q12": "C"})}, without_last, {}
    yield LETTERS, {"key": key_file(folder, dict.fromkeys(list(KEY)[:-1], "A"))}, without_last, {}
    keyed, blank = {"key": key_file(folder, KEY), "missing": "match"}, pl.col("Q1").cum_count() == 5
    meant = CLEAN.with_columns(pl.when(~blank).then("Q1"))
    yield LETTERS.with_columns(Q1=pl.when(blank).then(pl.lit("9")).otherwise("Q1")), keyed, meant, {}
    # Blanks.
    many = with_code(np.nan, 0.3)
    yield many, {"key": key_file(folder, dict.fromkeys(KEY, 1))}, many, {}
    yield as_frame(np.where(SCORES | (ROW[:12] == 0), 1, np.nan), GROUP), {}, CLEAN.with_columns(Q1=1), {}
    outside = {"match": "theta", "as_is": True}
    yield booklets(theta=ROW % 7), outside | {"missing": "wrong"}, booklets(theta=ROW % 7), outside
    one_each = as_frame(np.where(ROW[:, None] % 12 == ROW[:12], np.nan, SCORES), GROUP)
    yield one_each, {"missing": "drop"}, one_each, {}
    # The other columns.
    theta, outside = np.where(ROW == 3, np.nan, SCORES.sum(1)), {"match": "theta"}
    yield (
        as_frame(SCORES, GROUP, theta=np.nan_to_num(theta, nan=999)),
        outside,
        CLEAN.with_columns(theta=theta),
        outside,
    )
    yield CLEAN, {"fay": 0.3}, CLEAN, {}
    yield from cases_of_people(folder)


def cases_of_people(folder):
    weights = np.where(ROW == 3, np.nan, 1 + ROW % 3)
    yield (
        CLEAN.with_columns(w=np.nan_to_num(weights, nan=-9)),
        {"weights": "w"},
        CLEAN.with_columns(w=weights),
        {"weights": "w"},
    )
    for rows in (120, 1200):
        timed = as_frame(exam(rows // 2, 12)[0], np.arange(rows) + 0.5)
        yield timed, {}, timed, {"bands": f"group={rows // 2 + 0.5}"}
    CLEAN.select("group", id=ROW).write_csv(folder / "people.csv")
    yield CLEAN.drop("group").with_columns(id=ROW), {"join": folder / "people.csv"}, CLEAN, {}
    waves = pl.concat(data.with_columns(id=ROW, wave=wave) for wave, data in enumerate([CLEAN, RATED]))
    long = waves.unpivot(index=["id", "group", "wave"], variable_name="item")
    yield long, {"long": "id,item,value"}, CLEAN, {}
    yield (
        long.with_columns(group=pl.when(wave=0).then("group").otherwise(pl.lit("x"))),
        {"long": "id,item,value"},
        CLEAN,
        {},
    )
    russian = CLEAN.with_columns(pl.col("group").replace({"ref": "юноши", "foc": "девушки"}))
    (folder / "russian.csv").write_bytes(russian.write_csv().encode("cp1251"))
    yield folder / "russian.csv", {}, russian, {}
    zoned = CLEAN.with_columns(w=1, zone=ROW % 20, half=ROW // 20 % 2)
    design = {"weights": "w", "jackknife_zones": "zone,half", "replicate_method": "jk2"}
    yield zoned, design | {"strata": "zone"}, zoned, design


def test_every_refusal_with_a_remedy_is_got_past_rightly(tmp_path):
    with every_remedy_is_met(difkit.data, [difkit.InputError, Doubt]):
        for data, options, meant, meant_options in cases(tmp_path):
            result = assert_remedied(data, group="group", **options)
            assert result.items.equals(difkit.analyze(meant, group="group", **meant_options).items)


@pytest.mark.parametrize(
    ("data", "options", "keyword"),
    [
        (CLEAN.with_columns(Q1=np.where(ROW == 3, 0.5, SCORES[:, 0])), {}, "missing_codes"),
        (CLEAN.cast(pl.String).with_columns(Q1=np.where(ROW == 3, "a,b", "1")), {}, "missing_codes"),
        (as_frame(np.array([10, 11, 70, 79])[RATINGS], GROUP), {}, "max_score"),
        (LETTERS, {"key": [*"A" * 11, "C"]}, "exclude"),
        (LETTERS, {"key": dict.fromkeys(KEY, "C")}, "exclude"),
    ],
)
def test_a_remedy_that_would_mislead_or_fail_is_not_offered(data, options, keyword):
    assert not any(keyword in remedy.settings for remedy in refused(data, group="group", **options).remedies)
