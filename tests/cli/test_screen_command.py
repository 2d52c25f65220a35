"""`difkit screen`, its words and its reports."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import difkit
from difkit.report.screening.words import finding
from difkit.screening.record import Detect, Dimtest

from support import SHARED, as_frame, exam, needs_shared, run

HOSTILE = "<b>x</b> & $5 \\or $6"


@pytest.fixture
def exam_file(tmp_path):
    scores, group = exam(300, 16, gap=0.6)
    scores[:, 4] = 1 - scores[:, 4]
    as_frame(scores, group).write_csv(tmp_path / "exam.csv")
    return tmp_path / "exam.csv"


def test_the_summary_names_the_wrong_key_and_the_higher_group(capsys, exam_file):
    status, out, _ = run(capsys, "screen", exam_file, "--group", "group")
    text = " ".join(out.split())
    assert status == 0
    assert "suggests a wrong key: Q5." in text
    assert "'ref' scores 0." in text
    assert max(map(len, out.splitlines())) <= 80
    assert out == run(capsys, "screen", exam_file, "--group", "group")[1]
    assert "Q16" in run(capsys, "screen", exam_file, "--group", "group", "--all")[1].split("Reliability\n")[0]


def test_outputs_hold_the_result(capsys, exam_file, tmp_path):
    outs = [part for kind in ("json", "csv", "html", "xlsx") for part in ("--out", tmp_path / f"s.{kind}")]
    assert run(capsys, "screen", exam_file, "--group", "group", "--min-discrimination", "0.1", *outs)[0] == 0
    found, saved = (
        difkit.screen(exam_file, group="group", min_discrimination=0.1),
        difkit.load(tmp_path / "s.json"),
    )
    assert (saved.alpha, saved.dimtest, saved.detect) == (found.alpha, found.dimtest, found.detect)
    assert saved.summary(True) == found.summary(True)
    assert pl.read_csv(tmp_path / "s.csv")["correlation"].equals(found.items["correlation"])
    page = (tmp_path / "s.html").read_text()
    assert page.count("<svg") >= 2
    assert "difkit screen exam.csv --group group --min-discrimination 0.1" in page
    assert f"{found.alpha:.3f}" in page


def test_the_input_is_never_written_over(capsys, exam_file):
    before = exam_file.read_bytes()
    assert run(capsys, "screen", exam_file, "--group", "group", "--out", exam_file)[0] == 2
    assert exam_file.read_bytes() == before


def test_plots_and_names_that_look_like_markup(tmp_path):
    scores, group = exam(100, 16)
    scores[:, 0] = 1 - scores[:, 0]
    found = difkit.screen(
        as_frame(scores, group).rename({"Q1": HOSTILE}), group="group", items=[HOSTILE, "Q*"]
    )
    found.save(tmp_path / "s.html")
    assert "<b>x" not in (tmp_path / "s.html").read_text()
    for name in (None, "clusters", HOSTILE):
        assert found.plot(name).axes
    with pytest.raises(difkit.InputError, match="Did you mean 'clusters'"):
        found.plot("cluster")


@pytest.mark.parametrize("shape", [(2, 2), (3, 20), (150, 2), (150, 7)])
@pytest.mark.parametrize("blank", [0, 0.3])
def test_tiny_data_give_a_report_or_a_refusal(shape, blank, tmp_path):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        scores = np.where(rng.random(shape) < blank, np.nan, rng.integers(2, size=shape))
        try:
            found = difkit.screen(scores, group=np.arange(shape[0]) % 2)
        except difkit.InputError:
            continue
        found.save(tmp_path / "s.html", tmp_path / "s.json")
        assert "nan" not in found.summary(True).split()
        assert found.alpha is None or found.alpha <= 1


@pytest.mark.parametrize(
    ("size", "p", "alpha", "expected", "absent"),
    [
        ("essentially unidimensional", 0.001, 0.9, "can be used to match", "seem"),
        ("essentially unidimensional", 0.5, 0.5, "Reliability is low", "can be used"),
        ("weak", 0.01, 0.9, "mainly one ability", "mislead"),
        ("moderate", 0.4, 0.9, "mixed", "can be used"),
        ("strong", None, 0.9, "more than one ability", "can be used"),
        (None, None, 0.9, "could not be checked", "can be used"),
    ],
)
def test_the_finding_follows_detect_dimtest_and_alpha(size, p, alpha, expected, absent):
    record = replace(
        difkit.screen(exam(30)[0]), detect=Detect(size=size, n=5000), dimtest=Dimtest(p=p), alpha=alpha
    )
    assert expected in finding(record)
    assert absent not in finding(record)


@needs_shared
def test_raw_answers_screen_as_their_scores_do():
    data, options = SHARED / "data", {"group": "gender"}
    raw = difkit.screen(data / "msatb_answers.csv", key=data / "msatb_key.csv", **options)
    scored = difkit.screen(data / "msatb.csv", **options)
    assert (raw.alpha, raw.dimtest, raw.detect) == (scored.alpha, scored.dimtest, scored.detect)
    assert raw.options.filter("keyed")["n"].to_list() == (scored.items["mean"] * 1407).round().to_list()


@needs_shared
def test_the_2014_papers_whole_analysis_is_one_command(capsys, tmp_path):
    options = "--group gender --reference male --screen --min-discrimination 0.2 --purify-on significance"
    out = tmp_path / "result.json"
    assert run(capsys, "analyze", SHARED / "data" / "medical.csv", *options.split(), "--out", out)[0] == 0
    result = difkit.load(out)
    screening = result.screening
    kept = screening.items.filter(pl.col("correlation") >= 0.2)["item"].to_list()
    assert result.items["item"].to_list() == kept
    assert len(kept) == 100 - len(result.dropped) < 100
    assert screening.dimtest.p is not None
    assert screening.impact["n_reference"].to_list() == [750]
    assert result.items.select(
        "lrt_joint_p", "mh_p", "ets_lr", "jodoin_gierl", "crane"
    ).drop_nulls().height == len(kept)
