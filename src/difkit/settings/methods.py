"""Settings that choose the methods and their rules. Study specs use the same ones."""

from typing import Annotated, Literal

from difkit.settings.base import AnyCase, CommaList, Settings, Texts, option

Purify = Annotated[Literal["two-stage", "iterative", "none"], AnyCase]
VerdictRule = Annotated[
    Literal[
        "corrected", "highest", "ets", "ets_lr", "ets_mh", "jodoin_gierl", "zumbo_thomas", "crane", "mcfadden"
    ],
    AnyCase,
]


class MethodSettings(Settings):
    """Methods and rules"""

    methods: CommaList = option(
        ("lr", "mh"), "NAMES", "Methods to run beside lr and mh: std, bd, sibtest, exact, eb, delta, irt."
    )
    purify: Purify = option("two-stage", None, "How items with DIF are taken out of the matching score.")
    purify_on: Annotated[Literal["effect", "significance"], AnyCase] = option(
        "effect",
        None,
        "An item leaves the matching score when it is class B or C, or when it is significant.",
    )
    anchor: Texts = option(
        (), "SPEC", "Items known to be fair. They form the matching score, unpurified, and link the groups."
    )
    alpha: float = option(0.05, "A", "The significance level.", gt=0, lt=0.5)
    adjust: Annotated[Literal["holm", "bh"] | None, AnyCase] = option(
        None, None, "Adjust p-values for the number of items. The classes then use the adjusted ones."
    )
    verdict: VerdictRule = option("corrected", None, "The class rule that gives each item's severity.")
    min_group: int = option(20, "N", "The fewest answers in each group for an item to be judged.", ge=5)
    crane: float = option(
        5, "PCT", "Crane's limit on the change in b1, in percent: 5 (2006) or 10 (2004).", gt=0
    )
    bundle: Texts = option((), "NAME=SPEC", "Test these items together with SIBTEST. May be repeated.")
    irt_model: Annotated[Literal["rasch", "2pl", "3pl", "graded", "pcm", "gpcm"] | None, AnyCase] = option(
        None,
        None,
        "The IRT model. Default: graded for ordered items; for 0/1 items 3pl, or 2pl in --match-irt.",
    )
    irt_priors: Annotated[Literal["weak", "none"], AnyCase] = option(
        "weak",
        None,
        "Weak priors keep small samples' item parameters finite; none is plain maximum likelihood.",
    )
    irt_lrt: bool = option(False, None, "Add likelihood-ratio tests to --methods irt. Each item is refitted.")

    @property
    def runs_irt(self) -> bool:
        """Whether the IRT method is among the methods."""
        return "irt" in map(str.lower, self.methods)
