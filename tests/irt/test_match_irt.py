"""--match-irt, and what DIF does to people."""

import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import difkit
from difkit.analysis.trait import estimates

from support import SHARED, as_frame, exam, needs_shared, run

AS_LORDIF = {"alpha": 0.01, "purify": "iterative", "purify_on": "significance"}
SCORES, GROUP = exam(500, 10, gap=0.5, harder=[1.0], categories=4)


def analysed(data=None, **options):
    data = as_frame(SCORES, GROUP) if data is None else data
    return difkit.analyze(data, **{"group": "group", "reference": "ref", "match_irt": True} | options)


@needs_shared
def test_anxiety_by_age_agrees_with_lordif():
    result = analysed(SHARED / "data" / "anxiety.csv", group="age", reference=0, items="R*", **AS_LORDIF)
    items, scores = (pl.read_csv(SHARED / "lordif" / f"{name}.csv") for name in ("items", "scores"))
    assert (~result.items["anchor_lr"]).to_list() == items["flag"].to_list()
    for ours, theirs in (("uniform", "chi12"), ("joint", "chi13"), ("nonuniform", "chi23")):
        # lordif prints four decimals, and its fit has no gap between the groups.
        assert_allclose(result.items[f"lrt_{ours}_p"], items[theirs], atol=1e-4, rtol=0.2)
    for name in ("theta", "theta_adjusted"):
        assert np.corrcoef(result.person_scores[name], scores[name])[0, 1] > 0.9999
        assert_allclose(result.person_scores[name], scores[name], atol=0.03)


def test_the_tests_are_those_of_matching_on_the_adjusted_estimates():
    result = analysed()
    assert result.items["anchor_lr"].to_list() == [False] + [True] * 9
    outside = analysed(match_irt=False, match=result.person_scores["theta_adjusted"].round(4))
    for name in ("lrt_joint_chi2", "beta2", "delta_mcfadden_total"):
        assert_allclose(result.items[name], outside.items[name], atol=1e-3)


def test_a_rare_score_is_merged_for_the_logistic_tests_alone():
    rare = SCORES.copy()
    rare[np.flatnonzero(rare[:, 5] == 3)[:4], 5] = 4
    plain, merged = analysed(), analysed(as_frame(rare, GROUP), max_score=4, as_is=True)
    assert_allclose(merged.items["lrt_joint_chi2"], plain.items["lrt_joint_chi2"], atol=1e-3)
    assert merged.items["smd"][5] != pytest.approx(plain.items["smd"][5], abs=1e-3)
    bins = merged.curves.filter(item="Q6")
    assert (bins["n_reference"] * bins["observed_reference"]).sum() == pytest.approx(rare[:500, 5].sum())


def test_the_verdict_keeps_to_totals():
    for name in ("effect", "effect_se", "crossing_effect"):
        assert_allclose(analysed().items[name], analysed(match_irt=False).items[name])


def test_mcfadden_flags_a_change_of_two_hundredths():
    items = analysed(verdict="mcfadden").items
    assert (items["severity"] == "B").to_list() == (items["delta_mcfadden_total"] >= 0.02).to_list()
    assert items["severity"].to_list() == ["B"] + ["A"] * 9


@pytest.mark.parametrize("model", [None, "pcm", "gpcm"])
def test_adjusting_gives_back_the_gap_of_the_fair_test(model):
    unfair, fair = (
        analysed(
            as_frame(*exam(3000, 10, gap=0.5, harder=harder, categories=4)), irt_model=model
        ).person_effects
        for harder in ([1.0, 1.0], [])
    )
    assert unfair["n_adjusted"][0] == 2 and unfair["difference"][0] > fair["difference"][0] + 0.1
    assert unfair["difference_adjusted"][0] == pytest.approx(fair["difference"][0], abs=0.03)
    assert fair["difference_adjusted"][0] == fair["difference"][0] and fair["moved_focal"][0] == 0


def test_the_summary_is_of_the_person_scores():
    result = analysed(as_frame(*exam(500, 10, harder=[2.5] * 3, categories=4)), anchor="Q4:Q10")
    people = result.person_scores.with_columns(change=pl.col("theta_adjusted") - pl.col("theta"))
    reference, focal = (people.filter(label == GROUP) for label in ("ref", "foc"))
    summary = result.person_effects.row(0, named=True)
    assert summary["moved_focal"] == (focal["change"].abs() > focal["theta_se"]).sum() > 0
    assert summary["difference"] == pytest.approx(reference["theta"].mean() - focal["theta"].mean())
    assert result.person_bands["change_focal"].mean() == pytest.approx(focal["change"].mean())


def test_order_changes_nothing_and_a_weight_of_two_is_a_repeated_row():
    rng = np.random.default_rng(0)
    order, weights = rng.permutation(len(GROUP)), rng.integers(1, 3, len(GROUP))
    shuffled = analysed(as_frame(SCORES[order], GROUP[order]))
    assert_allclose(shuffled.person_scores, analysed().person_scores[order], atol=1e-3)
    rows = np.arange(len(GROUP)).repeat(weights)
    repeated, weighted = analysed(as_frame(SCORES[rows], GROUP[rows])), analysed(weights=weights)
    assert_allclose(repeated.person_scores, weighted.person_scores[rows], atol=0.01)


def test_fitting_to_a_part_of_a_large_group_changes_little(monkeypatch):
    data = as_frame(*exam(5000, 10, gap=1, harder=[1.0]))
    whole = analysed(data)
    monkeypatch.setattr(estimates, "_MOST_FOR_AN_ITEM", 2500)
    assert_allclose(analysed(data).person_scores, whole.person_scores, atol=0.1)


@pytest.mark.parametrize("pooled", [False, True])
def test_several_groups(pooled):
    scores, group = exam(1200, 10, gap=0.5, harder=[1.0], categories=3)
    group = np.where((group == "ref") & (np.arange(2400) % 3 == 0), "third", group)
    result = analysed(as_frame(scores, group), pooled=pooled, reference=None if pooled else "ref")
    assert result.items.filter(focal="foc")["anchor_lr"].to_list() == [False] + [True] * 9
    assert result.omnibus["lrt_joint_p"][0] < 1e-10 and result.omnibus["lrt_joint_p"][1:].min() > 1e-3
    assert result.person_effects.filter(focal="foc")["n_adjusted"][0] == 1


def bank(adaptive, n=4000, items=60, length=15):
    """Return long data. Item 30 is harder for the focal group, whose ability is lower too."""
    rng, focal, people = np.random.default_rng(0), np.arange(n) % 2, np.arange(n)
    ability, b = rng.normal(-0.7 * focal), np.linspace(-2, 2, items)
    guess, seen, rows = np.zeros(n), np.zeros((n, items)), []
    for taken in range(length):
        item = (adaptive * np.abs(b - guess[:, None]) + 1.5 * rng.random((n, items)) + 99 * seen).argmin(
            axis=1
        )
        right = rng.random(n) < expit(1.3 * (ability - b[item] - focal * (item == 30)))
        seen[people, item], guess = 1, guess + (2 * right - 1) * 2 / (taken + 3)
        rows.append(
            pl.DataFrame(
                {"id": people, "group": np.array(["ref", "foc"])[focal], "item": item, "y": right * 1}
            )
        )
    return pl.concat(rows), ability


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_bank_is_refused_until_it_is_matched_on_the_trait(adaptive):
    data, ability = bank(adaptive, items=120)
    options = {"group": "group", "reference": "ref", "long": "id,item,y"}
    with pytest.raises(difkit.InputError) as refusal:
        difkit.analyze(data if adaptive else bank(False, items=400)[0], **options)
    result = difkit.analyze(data, **options | refusal.value.remedies[0].settings)
    flagged = result.items.filter(pl.col("severity") > "A")["item"]
    assert "30" in flagged and len(flagged) <= 10
    assert np.corrcoef(result.person_scores["theta"], ability)[0, 1] > 0.85
    wide = analysed(
        data.pivot("item", index=["id", "group"], values="y", aggregate_function="first").drop("id")
    )
    assert_allclose(wide.person_scores["theta_adjusted"], result.person_scores["theta_adjusted"], atol=0.01)


def test_calibration_gives_cut_offs_for_mcfaddens_r2():
    cutoffs = analysed(calibrate=True, calibrate_replications=20).cutoffs
    row = cutoffs.filter(statistic="delta_mcfadden_total").row(0, named=True)
    # Twice the change in log-likelihood is about chi-square on 2 df.
    counts = np.array([np.bincount(column) for column in SCORES.T])
    assert row["cutoff"] == pytest.approx(5.99 / (-2 * counts * np.log(counts / 1000)).sum(1).mean(), rel=0.3)
    assert row["published_cutoff"] == 0.02 and row["observed_flags"] == 1


def test_person_scores_go_to_their_file_alone(tmp_path, capsys):
    data = as_frame(SCORES, GROUP, pupil=[f"=pupil{n}" for n in range(len(GROUP))], wave=[2] + [1] * 999)
    data.write_csv(source := tmp_path / "in.csv")
    command = "analyze", source, "--group", "group", "--id", "pupil", "--where", "wave=1", "--match-irt"
    outputs = [tmp_path / f"out.{extension}" for extension in ("json", "html", "csv", "xlsx", "docx")]
    asked = [word for path in outputs for word in ("--out", path)]
    status, printed, _ = run(capsys, *command, "--person-scores", tmp_path / "people.csv", *asked)
    people = pl.read_csv(tmp_path / "people.csv")
    assert status == 0 and people.columns == ["pupil", "theta", "theta_se", "theta_adjusted"]
    assert people.row(0) == ("'=pupil0", None, None, None) and people["theta"].count() == 999
    for path in outputs:
        parts = (
            map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist())
            if path.suffix[-1] == "x"
            else []
        )
        text = b"".join([path.read_bytes(), printed.encode(), *parts])
        assert b"pupil7" not in text and str(people["theta"][7])[:10].encode() not in text
    assert difkit.load(outputs[0]).person_scores is None
    for clash in ([source], [outputs[2], "--out", outputs[2]], [tmp_path / "people.json"]):
        assert run(capsys, *command, "--person-scores", *clash)[0] == 2
    assert pl.read_csv(source).equals(data)


def test_scales_subsets_and_further_group_columns_share_the_rows():
    data = as_frame(SCORES, GROUP, site=np.arange(1000) % 2, age=np.arange(1000) % 4 // 2)
    result = analysed(data, group=["group", "age"], by="site", scale={"a": "Q1:Q5", "b": "Q6:Q10"})
    names = ("theta", "theta_se", "theta_adjusted", "theta_adjusted_age")
    assert result.person_scores.columns == [f"{name}_{scale}" for scale in "ab" for name in names]
    alone = analysed(data.filter(site=1), items="Q1:Q5").person_scores
    assert_allclose(result.person_scores["theta_adjusted_a"][1::2], alone["theta_adjusted"], atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"match": "Q10"}, {"match_irt": False, "person_scores": "p.csv"}, {"irt_model": "rasch"}]
)
def test_each_remedy_gets_past_its_refusal(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(difkit.InputError) as refusal:
        analysed(**options)
    assert len(refusal.value.remedies) == 2
    for remedy in refusal.value.remedies:
        assert len(analysed(**options | remedy.settings).items) >= 9


def test_a_tiny_group_cannot_be_had_by_subtraction():
    result = analysed(as_frame(np.vstack([SCORES, np.full((2, 10), 3)]), [*GROUP, "few", "few"]))
    hidden, shown = (result.person_bands.filter(focal=label) for label in ("few", "foc"))
    assert hidden["theta_reference"].count() == hidden["theta_focal"].count() == 0
    # What is shown adds up to zero, whatever the two scored.
    total = 500 * shown["theta_reference"].mean() + 500 * shown["theta_focal"].mean()
    assert abs(total) < 1e-9 and abs(result.person_scores["theta"][-2:].sum()) > 3


def test_answers_that_never_vary_give_no_tests():
    items = analysed(as_frame(np.ones((1000, 5), int), GROUP), as_is=True).items
    assert set(items["status"]) == {"no_variation"}


def test_the_report_names_the_model_and_plots_the_change():
    result = analysed(verdict="mcfadden", irt_model="gpcm")
    assert "With each group's own parameters for 1 item" in " ".join(result.summary().split())
    assert result.procedure.steps["trait_gpcm"] == ("Muraki, 1992",)
    assert result.plot("people").axes[0].get_ylabel() == "Change (SD)"
