import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.report.analysis import comparison, group_names, sample, write_up
from difkit.report.render.terminal import width

from support import as_frame, exam, run


def words(result, **options):
    return " ".join(result.summary(**options).split())


def test_the_finding_comes_first_and_says_who_is_favoured(result):
    text = words(result)
    assert text.startswith("2 of 14 items show")
    assert "Q1 is harder for the foc group than for the ref group" in text
    assert "Q2 is harder for the ref group than for the foc group" in text
    assert "Matched on the total score." in text
    assert "The published methods all items but Q1 and Q2." in words(result, all_items=True)
    assert repr(result) == result.summary()


def test_directions_do_not_depend_on_which_group_is_the_reference(frame):
    assert "Q1 is harder for the foc group than for the ref group" in words(
        difkit.analyze(frame, group="group", reference="foc")
    )


def test_all_lists_every_item_worst_first(result):
    assert re.findall(r"^(Q\d+) +[ABC] ", result.summary(), re.M) == ["Q1", "Q2"]
    listed = re.findall(r"^(Q\d+) +[ABC] ", result.summary(all_items=True), re.M)
    assert listed[:2] == ["Q1", "Q2"] and sorted(listed) == sorted(result.items["item"])


def test_summaries_fit_80_columns(result, rich, awkward):
    for each in (result, rich, awkward[0]):
        assert max(map(width, each.summary(all_items=True).splitlines())) <= 80


@pytest.mark.parametrize(
    ("n", "phrase"), [(60, "the data are too thin to tell"), (6000, "ruled out for all 12 items")]
)
def test_no_flags_is_not_the_same_as_fair(n, phrase):
    text = words(difkit.analyze(as_frame(*exam(n, seed=0)), group="group"))
    assert text.startswith("None of the 12 items shows" if n > 200 else "The data cannot tell whether")
    assert phrase in text
    assert ("power is low" in text) == (n < 200)


def test_an_item_that_cannot_be_judged_is_not_counted_as_fair(frame):
    text = words(difkit.analyze(frame.drop("Q1", "Q2").with_columns(Q3=1), group="group"))
    assert text.startswith("None of the 11 items that could be judged")
    assert "Q3 could not be judged" in text


def test_those_left_out_are_counted(frame):
    row = pl.int_range(pl.len())
    data = frame.with_columns(
        pl.when(row >= 3).then("group"), pl.when(row != 9).then(pl.exclude("group")).name.keep()
    )
    text = words(difkit.analyze(data, group="group"))
    assert "Left out 1 with nothing answered; 3 with no label in 'group'." in text


def test_blank_rates_are_shown_by_group(frame):
    skipped = (pl.col("group") == "foc") & (pl.int_range(pl.len()) % 5 == 0)
    text = words(
        difkit.analyze(frame.with_columns(pl.when(~skipped).then("Q14")), group="group", reference="ref")
    )
    assert "Blanks 1.4% of the foc group's answers and 0.0% of the ref group's." in text


def test_every_format_copes_when_nothing_can_be_judged(frame, tmp_path):
    result = difkit.analyze(frame.head(910), group="group")
    assert result.summary().startswith("No item could be judged.")
    result.save(*(tmp_path / f"r.{kind}" for kind in ("html", "xlsx", "png")))
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("ends", "phrase"),
    [
        ((0.3, 0.1, 0.5), "cost the foc group 0.30 points on the total score (95% interval 0.10 to 0.50)"),
        (
            (-0.3, -0.5, 0.1),
            "give the foc group 0.30 extra points on the total score (95% interval -0.10 to 0.50)",
        ),
    ],
)
def test_the_score_effect_keeps_its_direction(result, ends, phrase):
    columns = dict(zip(("points", "points_low", "points_high"), ends, strict=True))
    assert phrase in words(replace(result, score_effects=result.score_effects.with_columns(**columns)))


def test_crossing_curves_are_described_on_the_right_sides(tmp_path):
    data = difkit.simulate(
        items=20, group_size=3000, dif="nonuniform,item=Q1,b=0,a=1.5,a_ratio=0.3"
    ).responses
    difkit.analyze(data, group="group", reference="reference").save(tmp_path / "r.html")
    # The focal group's curve is the flatter one.
    assert "Below it the item favours the focal group, and above it the reference group" in (
        tmp_path / "r.html"
    ).read_text("utf-8")


def test_codes_and_shared_labels_are_named_with_their_column(result):
    keys = [("sex", "1", "F"), ("sex", "1", "女"), ("home", "city", "other"), ("language", "Hindi", "other")]
    record = replace(result, comparisons=pl.DataFrame(keys, ["group", "reference", "focal"], orient="row"))
    assert list(group_names.comparison_titles(record).values()) == [
        "sex F against sex 1",
        "女 against sex 1",
        "home other against city",
        "language other against Hindi",
    ]


def test_the_command_reproduces_the_run(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.with_columns(pl.col("group").replace({"ref": "-it's"})).write_csv("my exam.csv")
    options = {
        "items": "Q*",
        "exclude": ["Q5", "Q6"],
        "missing_codes": "9,99",
        "purify": "iterative",
        "alpha": 0.01,
    }
    result = difkit.analyze("my exam.csv", group="group", reference="-it's", **options)
    assert run(capsys, *shlex.split(write_up.command(result))[1:], "--out", "again.json")[0] == 0
    again = difkit.load("again.json")
    assert again.settings.model_dump() == result.settings.model_dump() and again.items.equals(result.items)


def test_the_summary_shows_which_columns_were_items(result):
    assert "Items Q1, Q2, Q3, ..., Q12, Q13, Q14." in words(result)


def test_an_unreliable_total_gets_a_caution_even_in_a_result_that_was_not_checked(result):
    noisy = replace(result, comparisons=result.comparisons.with_columns(alpha=0.3))
    assert "Raw answers need --key" in words(noisy) and "--key" not in words(result)


def test_the_groups_means_say_what_they_are_of(frame, rich):
    means = sample.groups(comparison.comparisons(rich)).frame["mean_focal"]
    assert means.to_list() == pytest.approx((rich.comparisons["mean_focal"] + 8).to_list())
    outside = difkit.analyze(frame, group="group", match=np.arange(frame.height) % 9, as_is=True)
    assert "of the outside score" in sample.groups(comparison.comparisons(outside)).note
