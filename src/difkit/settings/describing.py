"""What a front end needs to offer the settings: their sections, their choices, and their names in plain words."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from difkit.settings.base import Settings
from difkit.settings.reading import ReadSettings

# The headings of the commands that read responses. Most runs need only the first.
_TOPICS = {
    "Main options": "group reference items exclude key missing",
    "Who is compared": "focal pooled covariate by where bands labels id join",
    "Items and scales": "item_map scale field_test form",
    "Scoring": "missing_codes correct recode levels reverse max_score as_is",
    "File layout": "long fixed sheet no_header encoding",
    "Sampling design": "weights cluster strata replicate_weights replicate_method fay jackknife_zones",
    "Matching": "anchor purify purify_on match match_irt person_scores",
    "Methods and rules": "methods verdict alpha adjust min_group crane bundle",
    "IRT models": "irt_model irt_priors irt_lrt",
    "Further analyses": "cut_score calibrate calibrate_replications seed",
    "Screening": "screen min_discrimination assessment_subtest item_cluster",
    "Reports": "wording title item_texts decisions technical plot",
}
# The settings whose keywords would not read well on a form.
_LABELS = {
    "a": "Discriminations",
    "adjust": "Adjust p-values",
    "alpha": "Significance level",
    "anchor": "Anchor items",
    "as_is": "Go on regardless",
    "b": "Difficulties",
    "by": "Separate analyses",
    "c": "Guessing",
    "calibrate_replications": "Calibration runs",
    "correct": "Right answer's code",
    "crane": "Crane's limit",
    "cut_score": "Pass mark",
    "dif_type": "Kind of DIF",
    "exclude": "Left out",
    "fay": "Fay's factor",
    "field_test": "Field-test items",
    "fixed": "Fixed positions",
    "floor": "Symptom scale",
    "focal": "Focal group",
    "form": "Booklet",
    "gap": "Ability gap",
    "id": "Identifier",
    "irt_lrt": "IRT likelihood-ratio tests",
    "irt_model": "IRT model",
    "irt_priors": "IRT priors",
    "item_a": "Item's discrimination",
    "item_b": "Item's difficulty",
    "item_texts": "Items' wording",
    "join": "Further columns",
    "key": "Answer key",
    "labels": "Names for codes",
    "levels": "Answers in order",
    "long": "Long data",
    "match": "Outside score",
    "match_irt": "IRT matching",
    "max_score": "Highest score",
    "min_discrimination": "Lowest discrimination",
    "min_group": "Smallest group",
    "missing": "Meaning of a blank",
    "missing_codes": "Codes for blanks",
    "pooled": "Against all others",
    "purify": "Purification",
    "ratio": "Ratio of sizes",
    "recode": "Scores of codes",
    "reference": "Reference group",
    "reverse": "Reversed items",
    "scale": "Scales",
    "screen": "Screening",
    "technical": "Technical tables",
    "test": "Test that must find it",
    "where": "Rows to keep",
}


def label(name: str) -> str:
    """Return a setting's name in plain words."""
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def sections(settings: type[Settings]) -> Iterator[tuple[str, dict[str, FieldInfo]]]:
    """Yield the fields by topic. One that has none stands under the docstring of the class that first declares it."""
    remaining = dict(settings.model_fields)
    headings = [
        (title, names.split()) for title, names in _TOPICS.items() if issubclass(settings, ReadSettings)
    ]
    headings += [
        (str(c.__doc__), list(c.model_fields)) for c in reversed(settings.__mro__) if issubclass(c, Settings)
    ]
    for title, names in headings:
        if fields := {name: remaining.pop(name) for name in names if name in remaining}:
            yield title, fields


def choices(annotation: object) -> list[str]:
    """Return the values that a setting of this type may take, if they are a fixed few."""
    if get_origin(annotation) is Literal:
        return [str(choice) for choice in get_args(annotation)]
    parts = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return [choice for part in parts for choice in choices(part)]


def takes_several(field: FieldInfo) -> bool:
    """Say whether a setting holds a list of values."""
    return get_origin(field.annotation) is tuple
