"""What columns are called in a report, and what its terms mean."""

import polars as pl

from difkit.methods.logistic import PAPER_TESTS
from difkit.report.model.document import Column

NAMES = {
    **{test: f"T{number}" for number, test in enumerate(PAPER_TESTS, 1)},
    "wald_joint": "2-df Wald",
    "severity": "Verdict",
    "ets_lr": "ETS (logistic)",
    "ets_mh": "ETS (MH)",
    "jodoin_gierl": "Jodoin-Gierl",
    "jodoin_gierl_uniform": "Jodoin-Gierl uniform",
    "jodoin_gierl_nonuniform": "Jodoin-Gierl nonuniform",
    "delta_mcfadden_total": "McFadden ΔR² total",
    "zumbo_thomas": "Zumbo-Thomas",
    "crane": "Crane",
    "std_class": "P-DIF class",
    "std_p_dif": "P-DIF",
    "effect": "Effect",
    "beta2": "β2",
    "beta3": "β3",
    "mh_log_or": "MH log odds ratio",
    "mh_delta": "MH delta",
    "smd_effect": "SMD / SD",
    "delta_r2_uniform": "ΔR² uniform",
    "delta_r2_nonuniform": "ΔR² nonuniform",
    "delta_r2_total": "ΔR² total",
    "beta1_change_pct": "% change in β1",
}
_CAPITALS = {"mh", "gmh", "irt", "lrt", "se", "sd", "smd", "eb", "bd", "ets", "sibtest", "or"}


def title(name: str) -> str:
    """Return a heading for any column, including a new method's."""
    if name in NAMES:
        return NAMES[name]
    stem, _, word = name.rpartition("_")
    word = word.upper() if word in _CAPITALS else {"chi2": "χ²", "wald": "Wald"}.get(word, word)
    return f"{title(stem)} {word}" if stem else word


def described(column: pl.Series, prefix: str = "") -> Column:
    """Return how to show a column, judging by its name and values. `prefix` is left off its heading."""
    form = ""
    if column.dtype == pl.String and column.is_in(["A", "B", "C"]).all():
        form = "class"
    elif column.name.endswith(("_p", "_p_adjusted")) or column.name == "p":
        form = "p"
    elif column.name.endswith(("_chi2", "_pct", "_loglik")):
        form = ".2f"
    elif column.name.endswith("_df"):
        form = "g"
    return Column(
        column.name,
        title(column.name if column.name.startswith(tuple(NAMES)) else column.name.removeprefix(prefix)),
        form,
    )
