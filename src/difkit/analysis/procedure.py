"""What an analysis decided, recorded so that a report states it and never works it out again."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from difkit.analysis.covariates.variables import is_continuous
from difkit.data.responses import Responses
from difkit.methods import classes
from difkit.methods.log_odds import CROSSING_SHARE_OF_ALPHA
from difkit.settings.analysis import AnalyzeSettings

# Each step that was taken, with the works that it rests on. report/analysis/wording.toml words both.
Steps = dict[str, tuple[str, ...]]

_WORKS: Steps = {
    "tests": ("Swaminathan & Rogers, 1990", "Fidalgo et al., 2014", "Holland & Thayer, 1988"),
    "design_effect": ("Rao & Scott, 1984",),
    "ordered": ("Mantel, 1963", "Liu & Agresti, 1996"),
    "bundles": ("Shealy & Stout, 1993",),
    "distractors": ("Dorans et al., 1992", "Penfield, 2008"),
    "penalised": ("Firth, 1993",),
    "adjust_holm": ("Holm, 1979",),
    "adjust_bh": ("Benjamini & Hochberg, 1995",),
    "equivalence": ("Schuirmann, 1987",),
}
# The steps of the published methods, of which a continuous covariate has no results.
_PUBLISHED = (
    "tests",
    "design_effect",
    "ordered",
    "ordered_classes",
    "penalised",
    "classes",
    "matching_purified",
)
_MATCHING = ("matching_given", "matching_none", "matching_purified")
_MODEL_WORKS = {"rasch": "Rasch, 1960", "pcm": "Masters, 1982", "gpcm": "Muraki, 1992"}


@dataclass(frozen=True, kw_only=True)
class Procedure:
    """How the items were judged."""

    # A `MatchingScore.kind`.
    matched_on: str
    # By rule, the sizes at which DIF is moderate and large.
    limits: dict[str, tuple[float, float]]
    crossing_share_of_alpha: float
    # The answers that each group needs for an item to be judged.
    fewest_examinees: int
    steps: Steps


def procedure_of(
    responses: Responses, settings: AnalyzeSettings, tables: Mapping[str, pl.DataFrame]
) -> Procedure:
    """Return the procedure of an analysis that made these tables."""
    steps = published_steps(settings, tables, responses.missing, responses.survey is not None)
    if settings.verdict == "corrected":
        steps |= _verdict_steps(responses, tables["comparisons"])
    if settings.covariate:
        steps = _with_covariate_steps(steps, responses)
    return Procedure(
        matched_on=responses.matched_on.kind,
        limits={
            "ets": (classes.ETS_MODERATE, classes.ETS_LARGE),
            "ets_delta": (classes.DELTA_MODERATE, classes.DELTA_LARGE),
            "ets_ordered": (classes.SMD_MODERATE, classes.SMD_LARGE),
            "jodoin_gierl": (classes.R2_MODERATE, classes.R2_LARGE),
            "zumbo_thomas": (classes.ZUMBO_MODERATE, classes.ZUMBO_LARGE),
            "mcfadden": (classes.MCFADDEN_CHANGE, classes.MCFADDEN_CHANGE),
        },
        crossing_share_of_alpha=CROSSING_SHARE_OF_ALPHA,
        fewest_examinees=settings.min_group,
        steps=_with_irt_steps(steps, responses, settings),
    )


def _verdict_steps(responses: Responses, comparisons: pl.DataFrame) -> Steps:
    steps: Steps = {"verdict_outside_score": ()}
    if responses.matched_on.from_items:
        steps = {"verdict_true_score": ("DeMars, 2009",), "attenuation": ("Zeger et al., 1988",)}
    if "linked" in comparisons["verdict_anchor"].to_list():
        steps["linking"] = ("Bechger & Maris, 2015", "Beaton & Tukey, 1974", "Halpin, 2024")
    if any(comparisons["withheld"].to_list()):
        steps["withheld"] = ()
    return steps | {"firm": ("Benjamini & Hochberg, 1995",)}


def published_steps(
    settings: AnalyzeSettings, tables: Mapping[str, pl.DataFrame], missing: str, survey: bool
) -> Steps:
    """Return every step but those of difkit's own verdict. Results saved by 0.1.0 get theirs here too."""
    items, comparisons = tables["items"], tables["comparisons"]
    blank_rates = comparisons["blank_rate_reference"].to_list() + comparisons["blank_rate_focal"].to_list()
    outcomes = set(tables["purification"]["outcome"].to_list())
    ordered = max(items["n_categories"].to_list()) > 2
    matching = next((way for way in ("outside", "given", "none") if way in outcomes), "purified")
    taken = {
        "weak_items": settings.min_discrimination is not None,
        "reversed": settings.reverse,
        f"blanks_{missing}": any(blank_rates) or missing != "match",
        "tests": True,
        "design_based": survey,
        "design_effect": survey,
        "ordered": ordered,
        "ordered_classes": ordered,
        "omnibus_design" if survey else "omnibus": "omnibus" in tables,
        "bundles": "bundles" in tables,
        "distractors": "distractors" in tables,
        "penalised": "separated" in items["status"].to_list(),
        f"matching_{matching}": True,
        "too_few_left": "too_few_left" in outcomes,
        "unsettled": outcomes & {"cycled", "limit"},
        "forms": settings.form,
        f"adjust_{settings.adjust or 'none'}": True,
        f"verdict_{settings.verdict}": settings.verdict != "corrected",
        "equivalence": {"ruled_out", "inconclusive"} & set(items["evidence"].to_list()),
        "calibration": "cutoffs" in tables,
    }
    steps = {step: _WORKS.get(step, ()) for step, applies in taken.items() if applies}
    crane = "Crane et al., 2004" if settings.crane == 10 else "Crane et al., 2006"
    steps["classes"] = ("Monahan et al., 2007", "Jodoin & Gierl, 2001", "Zumbo & Thomas, 1997", crane)
    return steps


def _with_covariate_steps(steps: Steps, responses: Responses) -> Steps:
    continuous = [is_continuous(responses, grouping.name) for grouping in responses.groupings]
    steps = {step: works for step, works in steps.items() if not (all(continuous) and step in _PUBLISHED)}
    steps["covariates"] = ()
    if responses.matched_on.from_items:
        steps["regression_calibration"] = ("Carroll et al., 2006",)
    if any(covariate.labels is None for covariate in responses.covariates):
        steps["continuous"] = ()
    return steps


def _with_irt_steps(steps: Steps, responses: Responses, settings: AnalyzeSettings) -> Steps:
    """Return the steps, with those of an IRT estimate in place of those of a total."""
    steps = dict(steps)
    if settings.runs_irt:
        steps |= _model_steps(responses, settings, "3pl", "latent") | {"latent_tests": ()}
        steps |= {"latent_priors": ()} if settings.irt_priors == "weak" else {}
    if not settings.match_irt:
        return steps
    steps |= _model_steps(responses, settings, "2pl", "trait") | {"trait": ("Choi et al., 2011",)}
    for step in _MATCHING:
        if steps.pop(step, None) is not None:
            steps[f"trait_{step}"] = ()
    if not responses.forms:
        steps.pop("forms", None)
    if not responses.matched_on.has_totals:
        steps["no_totals"] = ()
        steps.pop("blanks_match", None)
    if steps.pop("verdict_outside_score", None) is not None:
        steps["verdict_trait"] = ()
    return steps


def _model_steps(responses: Responses, settings: AnalyzeSettings, default: str, use: str) -> Steps:
    name = settings.irt_model or default
    if name in _MODEL_WORKS:
        return {f"{use}_{name}": (_MODEL_WORKS[name],)}
    steps: Steps = {}
    if responses.top.min() == 1:
        steps[f"{use}_{'3pl' if name == '3pl' else '2pl'}"] = ("Birnbaum, 1968",)
    if responses.top.max() > 1:
        steps[f"{use}_graded"] = ("Samejima, 1969",)
    return steps
