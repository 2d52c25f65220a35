"""How far the tests, class rules and effect sizes agree: the comparisons of Fidalgo et al. (2014)."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import Any

import numpy as np
import polars as pl

from difkit.methods import registry
from difkit.methods.logistic import PAPER_TESTS
from difkit.methods.method import Method
from difkit.settings.methods import MethodSettings

KEYS = ("group", "reference", "focal")
# By method: the p-values of no effect and of a negligible one, the log odds ratio, and its class.
ETS_COLUMNS = {
    "Mantel-Haenszel": ("mh_z_p", "mh_min_effect_p", "mh_log_or", "ets_mh"),
    "Logistic regression": ("wald_uniform_p", "beta2_min_effect_p", "beta2", "ets_lr"),
}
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
# The summaries' other columns are counts.
_TYPES = {
    **dict.fromkeys((*KEYS, "rule", "first", "second"), pl.String),
    **dict.fromkeys(("kappa", "largest_p_difference", "spearman"), pl.Float64),
}
_Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Agreement:
    """Each table starts with `group`, `reference` and `focal`. docs/columns.md lists the other columns."""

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
    """
    adjusted = [name for name in items.columns if name.endswith("_p_adjusted")]
    items = items.with_columns(items[name].alias(name.removesuffix("_adjusted")) for name in adjusted)
    rules, alpha = _class_rules(items, settings), settings.alpha
    parts = items.partition_by(KEYS, as_dict=True)

    def table(summary: Callable[..., _Row], cases: Iterable[tuple[Any, ...]]) -> pl.DataFrame:
        rows = [
            dict(zip(KEYS, keys, strict=True)) | summary(part, *case)
            for (keys, part), case in product(parts.items(), cases)
        ]
        return pl.DataFrame(rows, {name: _TYPES.get(name, pl.Int64) for name in rows[0]})

    flags = np.array([flagged(items[rule]).to_numpy() for rule in rules], float)
    return Agreement(
        **_paper_tables(items, alpha),
        class_counts=table(_counts, zip(rules)),
        kappas=table(_between_rules, combinations(rules, 2)),
        disagreements=items[[*KEYS, "item", *rules]].filter((flags == 1).any(0) & (flags == 0).any(0)),
        wald_vs_lrt=table(_between_tests, ((*pair, alpha) for pair in _SAME_HYPOTHESIS)),
        correlations=table(_spearman, combinations(_EFFECT_SIZES, 2)),
    )


def methods_run(names: Sequence[str]) -> list[Method]:
    """Return logistic regression, Mantel-Haenszel, and those of the named methods that are registered."""
    asked = {"lr", "mh", *map(str.lower, names)}
    return [registry.method(name) for name in registry.MODULES if name in asked]


def _class_rules(items: pl.DataFrame, settings: MethodSettings) -> list[str]:
    """Return the verdict and each method's class rules, without rules that apply to no item here."""
    names = [name for method in methods_run(settings.methods) for name in method.classes]
    # Jodoin and Gierl's class for each part is no rule of its own.
    whole = [name for name in names if name in items.columns and not name.startswith("jodoin_gierl_")]
    return ["severity", *(name for name in whole if name == "ets_lr" or not items[name].is_null().all())]


def flagged(classes: pl.Series) -> pl.Series:
    """Return whether each class is a flag: B, C or true. Null where there is no class."""
    return classes if classes.dtype == pl.Boolean else classes != "A"


def _paper_tables(items: pl.DataFrame, alpha: float) -> dict[str, pl.DataFrame]:
    def significant(*tests: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(f"{test}_p") < alpha for test in tests).fill_null(False)

    uniform, nonuniform = (significant(f"lrt_{kind}", f"wald_{kind}") for kind in ("uniform", "nonuniform"))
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
    found = items.filter(uniform | nonuniform | significant("lrt_joint")).with_columns(pattern=pattern)
    return {
        "tests": found.select(*KEYS, "item", "pattern", *(f"{test}_p" for test in PAPER_TESTS)),
        "r2_classes": found.select(*KEYS, "item", "pattern", *_R2_COLUMNS),
        "ets_classes": items.filter(significant("mh_z", "wald_uniform")).select(
            *KEYS, "item", *chain(*ETS_COLUMNS.values())
        ),
    }


def _counts(items: pl.DataFrame, rule: str) -> _Row:
    classes = Counter(items[rule].drop_nulls())
    graded = {c.lower(): None if items[rule].dtype == pl.Boolean else classes[c] for c in "ABC"}
    return {"rule": rule, **graded, "flagged": flagged(items[rule]).sum(), "judged": classes.total()}


def _concordance(one: pl.Series, other: pl.Series) -> _Row:
    pairs = Counter(zip(one, other, strict=True))
    a, b, c, d = pairs[True, True], pairs[True, False], pairs[False, True], pairs[False, False]
    room = (a + b) * (b + d) + (a + c) * (c + d)
    kappa = 2 * (a * d - b * c) / room if room else None
    return {"both": a, "only_first": b, "only_second": c, "neither": d, "kappa": kappa}


def _between_rules(items: pl.DataFrame, first: str, second: str) -> _Row:
    return {"first": first, "second": second, **_concordance(flagged(items[first]), flagged(items[second]))}


def _between_tests(items: pl.DataFrame, wald: str, lrt: str, alpha: float) -> _Row:
    one, other = items[f"{wald}_p"], items[f"{lrt}_p"]
    counts = _concordance(one < alpha, other < alpha)
    return {"first": wald, "second": lrt, **counts, "largest_p_difference": (one - other).abs().max()}


def _spearman(items: pl.DataFrame, first: str, second: str) -> _Row:
    both = items[[first, second]].drop_nulls()
    x, y = (column.abs().rank().to_numpy() - (len(both) + 1) / 2 for column in both)
    scale = np.sqrt((x @ x) * (y @ y))
    return {"first": first, "second": second, "spearman": x @ y / scale if scale else None, "n": len(both)}
