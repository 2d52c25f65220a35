"""The steps of the methods paragraph that rest on an IRT model, with their works."""

from difkit.data.responses import Responses
from difkit.settings.analysis import AnalyzeSettings

_MATCHING = ("matching_given", "matching_none", "matching_purified")
_MODEL_WORKS = {"rasch": "Rasch, 1960", "pcm": "Masters, 1982", "gpcm": "Muraki, 1992"}


def with_irt_steps(
    steps: dict[str, tuple[str, ...]], responses: Responses, settings: AnalyzeSettings
) -> dict[str, tuple[str, ...]]:
    """Return the steps, with those of an IRT estimate in place of those of a total."""
    steps = dict(steps)
    if "irt" in map(str.lower, settings.methods):
        steps |= _model(responses, settings, "3pl", "latent") | {"latent_tests": ()}
        steps |= {"latent_priors": ()} if settings.irt_priors == "weak" else {}
    if not settings.match_irt:
        return steps
    steps |= _model(responses, settings, "2pl", "trait") | {"trait": ("Choi et al., 2011",)}
    for step in _MATCHING:
        if steps.pop(step, None) is not None:
            steps[f"trait_{step}"] = ()
    if not responses.matched_on.has_totals:
        steps["no_totals"] = ()
        steps.pop("blanks_match", None)
    if steps.pop("verdict_outside_score", None) is not None:
        steps["verdict_trait"] = ()
    return steps


def _model(
    responses: Responses, settings: AnalyzeSettings, default: str, use: str
) -> dict[str, tuple[str, ...]]:
    name = settings.irt_model or default
    if name in _MODEL_WORKS:
        return {f"{use}_{name}": (_MODEL_WORKS[name],)}
    steps: dict[str, tuple[str, ...]] = {}
    if responses.top.min() == 1:
        steps[f"{use}_{'3pl' if name == '3pl' else '2pl'}"] = ("Birnbaum, 1968",)
    if responses.top.max() > 1:
        steps[f"{use}_graded"] = ("Samejima, 1969",)
    return steps
