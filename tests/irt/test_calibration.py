"""--calibrate: the simulated data are like the real ones, and the cut-offs and p-values mean what they say."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from difkit import progress
from difkit.analysis.engine import Job, run_job
from difkit.analysis.followups import enlarged, imitations
from difkit.analysis.followups.calibration import calibrate
from difkit.irt.groups import paired_samples
from difkit.methods.latent.model import fit_comparison
from difkit.settings.analysis import AnalyzeSettings

from support import exam


@pytest.fixture
def simulated(compare):
    def comparisons(*arguments, **options):
        scores, group = exam(*arguments, **options)
        return compare(scores, group == "foc")

    return comparisons


def calibrated(comparisons, replications=50, **options):
    """Return the first comparison's analysis, its calibrated p-values, and its rows of cut-offs by statistic."""
    settings = AnalyzeSettings(calibrate=True, calibrate_replications=replications, **options)
    outcome = run_job(Job.of(comparisons, settings, ()))
    final, (columns, rows) = outcome.columns, calibrate(outcome, settings)
    table = {name: {key: rows[key][0, i] for key in rows} for i, name in enumerate(rows["statistic"][0])}
    return final, columns["calibrated_p"][0], table


def drawn(comparisons, free, replications):
    """Return one chunk of so many imitations."""
    anchor = ~np.isin(range(len(comparisons.responses.items)), free)
    fit = fit_comparison(next(paired_samples(comparisons)), anchor, AnalyzeSettings())
    (batch,) = imitations.Imitations.of(comparisons, [fit], seed=1).batches(range(replications))
    (chunk,) = batch.responses.chunks()
    return chunk


def test_imitations_keep_the_gap_and_the_spread_but_lose_the_dif(compare):
    scores, group = exam(3000, 12, gap=0.8, harder=[1.0], categories=4)
    scores[:, 6:] = scores[:, 6:] >= 2
    scores[:, 5], scores[:, 4] = 1, np.maximum(scores[:, 4], 1)
    chunk = drawn(compare(scores, group == "foc"), [0], 10)
    fair, _ = exam(3000, 12, gap=0.8, categories=4)
    differences = []
    for side, label in enumerate(("ref", "foc")):
        real, new = scores[group == label], chunk.scores[chunk.groups[:, 0] % 2 == side]
        assert len(new) == 10 * len(real)
        assert_allclose(new[:, 1:].mean(axis=0), real[:, 1:].mean(axis=0), atol=0.05)
        assert new[:, 1:].sum(axis=1).std() == pytest.approx(real[:, 1:].sum(axis=1).std(), rel=0.02)
        differences.append(new[:, 0].mean() - fair[group == label, 0].mean())
    assert differences[0] - differences[1] == pytest.approx(0, abs=0.1)
    assert set(chunk.scores[:, 5]) == {1} and set(chunk.scores[:, 4]) == {1, 2, 3}


def test_imitations_keep_forms_their_blanks_and_their_abilities(compare):
    scores, group = exam(1000, 15)
    # The abler take form 1, which leaves out the first three items.
    form = (scores[:, 12:].sum(axis=1) >= 2).astype(np.int8)
    scores = scores[:, :12].copy()
    scores[form == 1, :3] = scores[form == 0, 3:6] = -1
    comparisons = compare(scores, group == "foc")
    real = replace(next(iter(comparisons.responses.chunks())), form=form)
    responses = replace(comparisons.responses, forms=("a", "b"), chunks=[real].copy)
    chunk = drawn(replace(comparisons, responses=responses), [], 10)
    assert chunk.form.sum() == 10 * form.sum()
    for taken in (0, 1):
        new, old = chunk.scores[chunk.form == taken], scores[form == taken]
        assert_array_equal((new < 0).mean(axis=0), (old < 0).mean(axis=0))
    gaps = [
        y[f == 1, 6:].mean() - y[f == 0, 6:].mean() for y, f in ((scores, form), (chunk.scores, chunk.form))
    ]
    # Posteriors shrink the forms' gap by about the reliability of nine items.
    assert 0.4 * gaps[0] < gaps[1] < 0.8 * gaps[0]


def test_cutoffs_and_p_values_hold_their_rate_where_the_plain_test_does_not(simulated):
    rates = []
    for seed in range(25):
        final, p, table = calibrated(simulated(2000, 10, seed=seed, gap=1, guessing=0.2), replications=39)
        beyond = np.abs(final["beta2"][0]) > table["beta2"]["cutoff"]
        rates.append([(final["lrt_joint_p"] < 0.05).mean(), (p <= 0.05).mean(), beyond.mean()])
    plain, calibrated_p, cutoff = np.mean(rates, axis=0)
    # 250 items: a true rate of .05 has a standard error of .014.
    assert plain > 0.12 and 0.015 < calibrated_p < 0.085 and 0.015 < cutoff < 0.085


def test_an_unfair_item_stands_out_and_the_flags_are_counted(simulated):
    final, p, table = calibrated(simulated(1000, 12, gap=0.5, harder=[0.8]), replications=99)
    assert p[0] == 0.01 and np.median(p[1:]) > 0.2
    assert table["severity"]["observed_flags"] == (final["severity"] > 0).sum() >= 1
    assert table["severity"]["chance_flags"] < 0.3 and np.isnan(table["severity"]["cutoff"])
    assert table["mh_delta"]["observed_flags"] == (np.abs(final["mh_delta"]) >= 1).sum()


def test_the_cutoff_for_beta2_is_about_two_standard_errors_without_a_gap(simulated):
    final, _, table = calibrated(simulated(500, 20), replications=100)
    assert table["beta2"]["cutoff"] == pytest.approx(1.96 * final["beta2_se"].mean(), rel=0.08)


def test_batches_change_nothing_and_the_seed_does(simulated, monkeypatch):
    comparisons = simulated(200, 8, categories=3)
    _, p, table = calibrated(comparisons, 20)
    assert not np.array_equal(p, calibrated(comparisons, 20, seed=2)[1])
    for responses in (10_000, 100):
        monkeypatch.setattr(imitations, "_BATCH_RESPONSES", responses)
        _, again, same = calibrated(comparisons, 20)
        assert_array_equal(p, again)
        assert same["smd_effect"]["cutoff"] == pytest.approx(table["smd_effect"]["cutoff"])


def test_a_large_group_is_imitated_at_its_full_size(simulated, monkeypatch):
    monkeypatch.setattr(imitations, "_MOST_COPIED", 300)
    assert np.bincount(drawn(simulated(1000, 8), [], 2).groups[:, 0]).tolist() == [1000] * 4


@pytest.mark.parametrize("blank", [0, 0.05])
def test_tables_enlarged_from_smaller_groups_give_the_same_cutoffs(compare, monkeypatch, blank):
    scores, group = exam(10_000, 8, gap=1, guessing=0.2)
    scores[np.random.default_rng(0).random(scores.shape) < blank] = -1
    monkeypatch.setattr(imitations, "_MOST_COPIED", 1000)
    comparisons, used = compare(scores, group == "foc"), []
    enlarge = enlarged._enlarged
    monkeypatch.setattr(enlarged, "_enlarged", lambda *given: used.append(given[1]) or enlarge(*given))
    _, p, table = calibrated(comparisons, 200)
    assert set(used) == {10}
    monkeypatch.setattr(enlarged, "_MOST_ANCHORS", 0)
    _, in_full, full = calibrated(comparisons, 200)
    for name in ("effect", "beta2", "mh_delta", "beta1_change_pct"):
        assert table[name]["cutoff"] == pytest.approx(full[name]["cutoff"], rel=0.12), name
    assert np.abs(p - in_full).mean() < 0.15


def test_what_cannot_be_judged_gets_no_values(compare, simulated):
    scores, group = exam(200, 8)
    scores[:, 0] = 0
    assert np.isnan(calibrated(compare(scores, group == "foc"), 20)[1]).tolist() == [True] + [False] * 7
    _, p, table = calibrated(simulated(10, 8), 20)
    assert (
        np.isnan(p).all() and np.isnan([[row["cutoff"], row["chance_flags"]] for row in table.values()]).all()
    )


def test_progress_counts_replications(simulated):
    heard = []
    token = progress.listener.set(lambda *told: heard.append(told))
    calibrated(simulated(100, 6), 20)
    progress.listener.reset(token)
    assert heard[-1] == ("Calibrating", 20, 20)
