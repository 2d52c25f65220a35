"""The 0/1 methods done the slow way: statsmodels on one row for each examinee, one item at a time."""

from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from scipy import stats

import difkit


class Matched(NamedTuple):
    """The examinees who answered one item."""

    y: np.ndarray
    reference: np.ndarray
    x: np.ndarray
    blank: np.ndarray
    form: np.ndarray
    stratum: np.ndarray


def analyze(scores, group, **options):
    """Return difkit's analysis with "ref" as the reference, unpurified unless asked."""
    return difkit.analyze(
        scores, **{"group": group, "reference": "ref", "purify": "none", "as_is": True, **options}
    )


def with_blanks(scores, rate, seed=0):
    """Return the scores as floats, each one NaN with probability `rate`."""
    return np.where(np.random.default_rng(seed).random(scores.shape) < rate, np.nan, scores)


def matched(scores, group, item, anchor=None, form=None, match=None):
    """Match on the anchor with the item put in, or on an outside score."""
    form = np.zeros(len(scores), int) if form is None else np.unique(form, return_inverse=True)[1]
    used = np.ones(scores.shape[1], bool) if anchor is None else np.array(anchor)
    used[item] = True
    part = scores[:, used].astype(float)
    seen = ~np.isnan(part)
    given = np.array([seen[form == f].any(0).sum() for f in range(form.max() + 1)])[form]
    keep = ~np.isnan(scores[:, item].astype(float))
    answered, total, form = seen.sum(1)[keep], np.nansum(part, 1)[keep], form[keep]
    x, blank, cell = total * used.sum() / answered, 1 - answered / given[keep], [form, answered, total]
    if match is not None:
        x, blank, cell = match[keep], 0 * blank, [form, match[keep]]
    stratum = np.unique(cell, axis=1, return_inverse=True)[1].ravel()
    return Matched(scores[keep, item].astype(float), 1.0 * (group[keep] == "ref"), x, blank, form, stratum)


def fits(d):
    """Return Models 1 to 3, each with the matrix that turns its coefficients into b0, b1, ..."""
    forms = (d.form == np.unique(d.form)[:, None]) * 1.0
    base = [*forms, *(forms * d.x), *([d.blank] if np.ptp(d.blank) > 0 else [])]
    found = []
    for extra in range(3):
        terms = np.column_stack(base + [d.reference, d.reference * d.x][:extra])
        contrast = np.zeros((2 + extra, terms.shape[1]))
        contrast[:2, : 2 * len(forms)] = np.kron(np.eye(2), forms.mean(1))
        contrast[2:, len(base) :] = np.eye(extra)
        found.append((sm.Logit(d.y, terms).fit(disp=False, tol=1e-11, maxiter=60), contrast))
    return found


def ets(log_or, se):
    if 2 * stats.norm.sf(abs(log_or) / se) >= 0.05 or abs(log_or) < 0.426:
        return "A"
    return "C" if abs(log_or) >= 0.638 and stats.norm.sf((abs(log_or) - 0.426) / se) < 0.05 else "B"


def jodoin_gierl(change, p):
    return "A" if p >= 0.05 or change < 0.035 else "B" if change <= 0.07 else "C"


def logistic(d):
    models, n = fits(d), len(d.y)
    beta = [contrast @ fit.params for fit, contrast in models]
    cov = [contrast @ fit.cov_params() @ contrast.T for fit, contrast in models]
    l1, l2, l3 = loglik = np.array([fit.llf for fit, _ in models])
    null = stats.bernoulli.logpmf(d.y, d.y.mean()).sum()
    row = {"status": "ok", "n_reference": int(d.reference.sum()), "n_focal": int(n - d.reference.sum())}
    for stem, chi2, df in (
        ("lrt_joint", 2 * (l3 - l1), 2),
        ("lrt_uniform", 2 * (l2 - l1), 1),
        ("wald_uniform", beta[1][2] ** 2 / cov[1][2, 2], 1),
        ("wald_uniform_m3", beta[2][2] ** 2 / cov[2][2, 2], 1),
        ("lrt_nonuniform", 2 * (l3 - l2), 1),
        ("wald_nonuniform", beta[2][3] ** 2 / cov[2][3, 3], 1),
        ("wald_joint", beta[2][2:] @ np.linalg.solve(cov[2][2:, 2:], beta[2][2:]), 2),
    ):
        row |= {f"{stem}_chi2": chi2, f"{stem}_p": stats.chi2.sf(chi2, df)}
    for m, (b, v) in enumerate(zip(beta, cov, strict=True), 1):
        for k in range(m + 1):
            row |= {f"m{m}_beta{k}": b[k], f"m{m}_beta{k}_se": v[k, k] ** 0.5}
    for name, (fit, _) in (("beta2", models[1]), ("beta3", models[2])):
        low, high = fit.conf_int()[-1]
        row |= {name: fit.params[-1], f"{name}_se": fit.bse[-1], f"{name}_low": low, f"{name}_high": high}
    nagelkerke = (1 - np.exp(2 * (null - loglik) / n)) / (1 - np.exp(2 * null / n))
    row |= {f"r2_model{m}": r2 for m, r2 in enumerate(nagelkerke, 1)}
    for name, (r1, r2, r3) in (("r2", nagelkerke), ("mcfadden", 1 - loglik / null)):
        parts = {"uniform": r2 - r1, "nonuniform": r3 - r2, "total": r3 - r1}
        row |= {f"delta_{name}_{part}": change for part, change in parts.items()}
    row["beta1_change_pct"] = 100 * abs(beta[1][1] / beta[0][1] - 1)
    row["beta2_min_effect_p"] = stats.norm.sf(abs(row["beta2"]), 0.426, row["beta2_se"])
    return row | logistic_classes(row)


def logistic_classes(row):
    total, uniform, nonuniform = row["delta_r2_total"], row["lrt_uniform_p"], row["lrt_nonuniform_p"]
    return {
        "ets_lr": ets(row["beta2"], row["beta2_se"]),
        "jodoin_gierl": jodoin_gierl(total, min(uniform, nonuniform)),
        "jodoin_gierl_uniform": jodoin_gierl(row["delta_r2_uniform"], uniform),
        "jodoin_gierl_nonuniform": jodoin_gierl(row["delta_r2_nonuniform"], nonuniform),
        "zumbo_thomas": "A" if row["lrt_joint_p"] >= 0.01 or total < 0.13 else "B" if total <= 0.26 else "C",
        "crane": bool(row["beta1_change_pct"] > 5),
    }


def mantel_haenszel(d):
    counts = np.zeros((2, 2, d.stratum.max() + 1))
    np.add.at(counts, (1 - d.reference.astype(int), 1 - d.y.astype(int), d.stratum), 1)
    counts = counts[..., counts.sum((0, 1)) > 1]
    table = sm.stats.StratifiedTable(counts)
    excess = (counts[0, 0] - counts[0].sum(0) * counts[:, 0].sum(0) / counts.sum((0, 1))).sum()
    chi2 = table.test_null_odds(correction=abs(excess) >= 0.5).statistic
    log_or, se = table.logodds_pooled, table.logodds_pooled_se
    low, high = table.logodds_pooled_confint()
    return {
        "mh_chi2": chi2,
        "mh_p": stats.chi2.sf(chi2, 1),
        "mh_log_or": log_or,
        "mh_log_or_se": se,
        "mh_log_or_low": low,
        "mh_log_or_high": high,
        "mh_delta": -2.35 * log_or,
        "mh_z": log_or / se,
        "mh_z_p": 2 * stats.norm.sf(abs(log_or) / se),
        "mh_min_effect_p": stats.norm.sf(abs(log_or), 0.426, se),
        "ets_mh": ets(log_or, se),
    }


def assert_row(found, expected, tolerance=1e-6):
    """Words and counts agree exactly. Numbers agree relatively, or absolutely below 1; small p-values in logs."""
    assert expected
    for name, value in expected.items():
        got, message = found[name], f"{found.get('item')} {name}: {found[name]}, expected {value}"
        if not isinstance(value, float) or got is None or np.isinf(value):
            assert got == value, message
            continue
        if name.endswith("_p") and 0 < value < 0.01:
            got, value = np.log(got), np.log(value)
        # A chi-square near 0 has the error of a log-likelihood, and its p-value the square root of that.
        room = tolerance * (10 if name.endswith("_p") and value > 0.99 else max(1, abs(value)))
        assert abs(got - value) <= room, message


def assert_agrees(items, scores, group, only=None, methods=(logistic, mantel_haenszel), **matching):
    """Check difkit's rows, or those at the indices `only`, against statsmodels."""
    assert len(items) == scores.shape[1]
    for item in range(len(items)) if only is None else only:
        d = matched(scores, group, item, **matching)
        for method in methods:
            assert_row(items.row(item, named=True), method(d))


def assert_same(found, expected, tolerance=1e-6, ignore=()):
    """Check that two of difkit's tables hold the same results."""
    assert found.schema == expected.schema
    for one, other in zip(found.to_dicts(), expected.drop(ignore).to_dicts(), strict=True):
        assert_row(one, other, tolerance)
