"""The methods paragraph, references, glossary and command, from the decisions that the record holds."""

import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path

from difkit.analysis.procedure import Steps
from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis.comparison import Comparison, further_methods
from difkit.report.model.document import counted, in_words
from difkit.screening.record import ScreeningRecord
from difkit.settings.base import flag


def methods_paragraph(record: AnalysisRecord, views: Sequence[Comparison]) -> str:
    steps, facts, sentences = _steps(record), _facts(record, views), _wording("steps")
    in_order = sorted(steps, key=list(sentences).index)
    return " ".join(sentences[step].format(*steps[step], **facts) for step in in_order)


def references(record: AnalysisRecord) -> list[str]:
    """Return the works that the methods paragraph cites, in alphabetical order."""
    works = _wording("works") | {method.in_text: method.citation for method in further_methods(record)}
    return sorted({works[key] for keys in _steps(record).values() for key in keys}, key=str.casefold)


def glossary(record: AnalysisRecord) -> list[tuple[str, str]]:
    return [(term, text.format(**record.procedure.limits)) for term, text in _wording("glossary").items()]


def command(record: AnalysisRecord | ScreeningRecord, subcommand: str = "analyze") -> str:
    """Return the command that repeats the run, or the call if the data were in memory."""
    changed = record.settings.changed()
    if not record.source:
        keywords = (
            f"{k}={v[0] if isinstance(v, tuple) and len(v) == 1 else v!r}" for k, v in changed.items()
        )
        return f"difkit.{subcommand}({', '.join(['data', *keywords])})"
    words = ["difkit", subcommand, *record.source]
    for name, value in changed.items():
        values = value if isinstance(value, tuple) else (value,)
        if name == "methods" or "," in (type(record.settings).model_fields[name].title or ""):
            values = (",".join(values),)
        for one in values:
            text = typed(one)
            if one is True:
                words.append(flag(name))
            else:
                words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return shlex.join(words)


def typed(value: object) -> str:
    """Return a setting's value as one would type it."""
    if isinstance(value, tuple):
        return ", ".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _wording(part: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))[part]


def _steps(record: AnalysisRecord) -> Steps:
    """Return the procedure's steps, and those of the further methods and the screening."""
    steps = {"sample": (), **record.procedure.steps}
    if methods := further_methods(record):
        steps["further_methods"] = tuple(method.in_text for method in methods if method.in_text)
    if record.screening and record.screening.dimtest.p is not None:
        steps["dimtest"] = ("Stout, 1987",)
    if record.screening and record.screening.detect.value is not None:
        steps["detect"] = ("Zhang & Stout, 1999",)
    return steps


def _facts(record: AnalysisRecord, views: Sequence[Comparison]) -> dict[str, object]:
    """Return what the sentences' named fields stand for."""
    settings, share = record.settings, record.procedure.crossing_share_of_alpha
    pairs = [
        f"{view.focal} (focal, n = {view.about['n_focal']:,}) with {view.reference} "
        f"(reference, n = {view.about['n_reference']:,})"
        for view in views
    ]
    methods = [f"{m.title} ({m.in_text})" if m.in_text else m.title for m in further_methods(record)]
    if len(methods) > 1:
        methods[-1] = f"and {methods[-1]}"
    return {
        "record": record,
        "settings": settings,
        "limits": record.procedure.limits,
        "items": counted(record.items["item"].n_unique(), "item"),
        "groups": in_words(pairs),
        "dropped": counted(len(record.dropped), "item"),
        "reversed": ", ".join(settings.reverse),
        "survey": (record.survey or "").rstrip("."),
        "further_methods": ", ".join(methods),
        "separated": counted(record.items.filter(status="separated")["item"].n_unique(), "item"),
        "how": "in two stages" if settings.purify == "two-stage" else "iteratively",
        "removed": "in class B or C" if settings.purify_on == "effect" else "with significant DIF",
        "alpha": format(settings.alpha, "g").removeprefix("0"),
        "flagged_by": "An item was flagged if its DIF was moderate (B) or large (C) by",
        "crossing_share": "a tenth of" if share == 0.1 else f"{share:g} times",
    }
