"""How far the tests, class rules and effect sizes agree: the comparisons of Fidalgo et al. (2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from difkit.methods import registry
from difkit.methods.method import Method
from difkit.settings.methods import MethodSettings

KEYS = ("group", "reference", "focal")
# T1 to T6.
PAPER_TESTS = (
    "lrt_joint",
    "lrt_uniform",
    "wald_uniform",
    "wald_uniform_m3",
    "lrt_nonuniform",
    "wald_nonuniform",
)
# (Wald, likelihood ratio) for the same hypothesis.
_SAME_HYPOTHESIS = (
    ("wald_uniform", "lrt_uniform"),
    ("wald_nonuniform", "lrt_nonuniform"),
    ("wald_joint", "lrt_joint"),
)
_EFFECT_SIZES = ("effect", "beta2", "mh_log_or", "delta_r2_uniform", "beta1_change_pct")
_R2_COLUMNS = (
    "delta_r2_nonuniform",
    "delta_r2_uniform",
    "delta_r2_total",
    "jodoin_gierl",
    "beta1_change_pct",
    "crane",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Agreement:
    """Each table starts with `group`, `reference` and `focal`. docs/reports.md lists the other columns."""

    # The paper's Tables 2, 3 and 4.
    tests: pl.DataFrame
    r2_classes: pl.DataFrame
    ets_classes: pl.DataFrame
    class_counts: pl.DataFrame
    kappas: pl.DataFrame
    disagreements: pl.DataFrame
    wald_vs_lrt: pl.DataFrame
    correlations: pl.DataFrame


def agreement(items: pl.DataFrame, settings: MethodSettings) -> Agreement:
    """Compare the methods on an analysis's `items`, within each comparison of groups.

    Kappa is Cohen's (1960): (observed - chance agreement) / (1 - chance agreement) on flagged against
    unflagged, over the items that both rules judged. It is null where both flag nothing, or everything.
    Correlations are Spearman's, between absolute sizes. Adjusted p-values take the place of raw ones.

    >>> agreement(result.items, result.settings).kappas  # doctest: +SKIP
    """
    adjusted = [name for name in items.columns if name.endswith("_p_adjusted")]
    frame = items.lazy().with_columns(pl.col(name).alias(name.removesuffix("_adjusted")) for name in adjusted)
    rules = _class_rules(items, settings)
    flags = {rule: flagged(items, rule) for rule in rules}
    significant = {name[:-2]: pl.col(name) < settings.alpha for name in items.columns if name.endswith("_p")}
    tables = {
        **_paper_tables(frame, significant),
        "class_counts": _per_comparison(frame, [_counts(items, rule) for rule in rules]),
        "kappas": _per_comparison(frame, [_concordance(flags, *pair) for pair in combinations(rules, 2)]),
        "disagreements": frame.filter(
            pl.any_horizontal(flags.values()) & ~pl.all_horizontal(flags.values())
        ).select(*KEYS, "item", *rules),
        "wald_vs_lrt": _per_comparison(
            frame, [_wald_vs_lrt(significant, *pair) for pair in _SAME_HYPOTHESIS]
        ),
        "correlations": _per_comparison(frame, [_spearman(*pair) for pair in combinations(_EFFECT_SIZES, 2)]),
    }
    return Agreement(**dict(zip(tables, pl.collect_all(tables.values()), strict=True)))


def methods_run(names: Sequence[str]) -> list[Method]:
    """Return logistic regression, Mantel-Haenszel, and those of the named methods that are registered."""
    asked = {"lr", "mh", *map(str.lower, names)}
    return [registry.method(name) for name in registry.MODULES if name in asked]


def _class_rules(items: pl.DataFrame, settings: MethodSettings) -> list[str]:
    """Return the verdict and each method's class rules, without rules that apply to no item here."""
    names = [
        name for method in methods_run(settings.methods) for name in method.classes if name in items.columns
    ]
    # Jodoin and Gierl's class for each part is no rule of its own.
    whole = [name for name in dict.fromkeys(names) if not name.startswith("jodoin_gierl_")]
    return ["severity", *(name for name in whole if name == "ets_lr" or not items[name].is_null().all())]


def flagged(items: pl.DataFrame, rule: str) -> pl.Expr:
    """Return whether the class column `rule` flags each item: B, C or true. Null where it has no class."""
    return pl.col(rule) if items.schema[rule] == pl.Boolean else pl.col(rule) != "A"


def _paper_tables(frame: pl.LazyFrame, significant: dict[str, pl.Expr]) -> dict[str, pl.LazyFrame]:
    uniform = (significant["lrt_uniform"] | significant["wald_uniform"]).fill_null(False)
    nonuniform = (significant["lrt_nonuniform"] | significant["wald_nonuniform"]).fill_null(False)
    pattern = (
        pl.when(uniform & nonuniform)
        .then(pl.lit("mixed"))
        .when(uniform)
        .then(pl.lit("uniform"))
        .when(nonuniform)
        .then(pl.lit("nonuniform"))
        .otherwise(pl.lit("joint"))
    )
    # T4 decides nothing, not even who is listed.
    found = frame.filter(uniform | nonuniform | significant["lrt_joint"]).with_columns(pattern=pattern)
    mantel_haenszel = ("mh_z_p", "mh_min_effect_p", "mh_log_or", "ets_mh")
    logistic = ("wald_uniform_p", "beta2_min_effect_p", "beta2", "ets_lr")
    return {
        "tests": found.select(*KEYS, "item", "pattern", *(f"{test}_p" for test in PAPER_TESTS)),
        "r2_classes": found.select(*KEYS, "item", "pattern", *_R2_COLUMNS),
        "ets_classes": frame.filter(significant["mh_z"] | significant["wald_uniform"]).select(
            *KEYS, "item", *mantel_haenszel, *logistic
        ),
    }


def _per_comparison(frame: pl.LazyFrame, rows: Sequence[dict[str, pl.Expr]]) -> pl.LazyFrame:
    """Return, for each comparison, a row for each set of summaries."""
    packed = {
        str(number): pl.struct(value.alias(name) for name, value in row.items())
        for number, row in enumerate(rows)
    }
    summaries = frame.group_by(KEYS, maintain_order=True).agg(**packed)
    return summaries.select(*KEYS, row=pl.concat_list(list(packed))).explode("row").unnest("row")


def _count(condition: pl.Expr) -> pl.Expr:
    return condition.sum().cast(pl.Int64)


def _counts(items: pl.DataFrame, rule: str) -> dict[str, pl.Expr]:
    graded = items.schema[rule] != pl.Boolean
    return {
        "rule": pl.lit(rule),
        **{c.lower(): _count(pl.col(rule) == c) if graded else pl.lit(None, pl.Int64) for c in "ABC"},
        "flagged": _count(flagged(items, rule)),
        "judged": _count(pl.col(rule).is_not_null()),
    }


def _concordance(flags: dict[str, pl.Expr], first: str, second: str) -> dict[str, pl.Expr]:
    judged = flags[first].is_not_null() & flags[second].is_not_null()
    one, other = flags[first].filter(judged), flags[second].filter(judged)
    a, b, c, d = map(_count, (one & other, one & ~other, ~one & other, ~one & ~other))
    kappa = 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
    names = {"first": pl.lit(first), "second": pl.lit(second)}
    return {
        **names,
        "both": a,
        "only_first": b,
        "only_second": c,
        "neither": d,
        "kappa": kappa.fill_nan(None),
    }


def _wald_vs_lrt(significant: dict[str, pl.Expr], wald: str, lrt: str) -> dict[str, pl.Expr]:
    largest = (pl.col(f"{wald}_p") - pl.col(f"{lrt}_p")).abs().max()
    return {**_concordance(significant, wald, lrt), "largest_p_difference": largest}


def _spearman(first: str, second: str) -> dict[str, pl.Expr]:
    both = pl.col(first).is_not_null() & pl.col(second).is_not_null()
    ranks = (pl.col(name).filter(both).abs().rank() for name in (first, second))
    rho = pl.corr(*ranks).fill_nan(None)
    return {"first": pl.lit(first), "second": pl.lit(second), "spearman": rho, "n": _count(both)}
