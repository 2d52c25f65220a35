"""What columns are called in a report, and what its terms mean."""

import polars as pl

from difkit.analysis.procedure import Procedure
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

_GLOSSARY = (
    (
        "DIF",
        "Differential item functioning: people of equal ability have different chances on an item, "
        "depending on their group. A difference between the groups' average scores is not DIF.",
    ),
    ("Focal, reference", "The group whose treatment is in question, and the group it is compared with."),
    (
        "Matching score",
        "What stands for ability: usually the total score. Purifying it means leaving out the items that "
        "show DIF.",
    ),
    ("A, B, C", "Negligible, moderate and large DIF. Items in class B or C are flagged for review."),
    (
        "Effect",
        "The size of the DIF, as a log odds ratio. 0 is none, moderate starts at {ets[0]:.2f} and large at "
        "{ets[1]:.2f}. A positive effect favours the reference group.",
    ),
    ("Interval", "The range of true values that fit the data. More examinees make it narrower."),
    (
        "Uniform, nonuniform, mixed",
        "The advantage is the same at every level of ability; it changes with ability, so that the curves "
        "can cross; or there is some of each.",
    ),
    (
        "Cleared, cannot tell",
        "An item that is not flagged is cleared only if the data show that its effect is less than moderate. "
        "Otherwise more examinees are needed.",
    ),
    (
        "p-value",
        "How often chance alone would give a result this extreme on a fair item. Alone, it flags nothing.",
    ),
    (
        "MH delta",
        "The Mantel-Haenszel effect on the ETS scale: {ets_delta[0]:g} is moderate and {ets_delta[1]:g} large. "
        "Its sign is the effect's opposite: a negative delta favours the reference group.",
    ),
)


def glossary(procedure: Procedure) -> list[tuple[str, str]]:
    return [(term, meaning.format(**procedure.limits)) for term, meaning in _GLOSSARY]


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
