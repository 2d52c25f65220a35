"""The methods paragraph, its references and the command, written from the settings that were really used."""

import shlex
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis.comparison import Comparison, further_methods, has_blanks, has_ordered
from difkit.report.model.document import counted, in_words
from difkit.screening.record import ScreeningRecord
from difkit.settings.base import flag

_VERDICTS = {
    "highest": "the highest of its two ETS classes and its Jodoin-Gierl class",
    "ets_lr": "its ETS class from logistic regression",
    "ets_mh": "its ETS class from the Mantel-Haenszel procedure",
    "jodoin_gierl": "its Jodoin-Gierl class",
    "zumbo_thomas": "its Zumbo-Thomas class",
    "crane": "Crane's criterion",
}
_BLANKS = {
    "match": (
        "An examinee who left an item blank was left out of that item's analysis only, and examinees were "
        "also matched on how many items they answered."
    ),
    "wrong": "Any blank was scored as wrong.",
    "drop": "Examinees with any blank were left out.",
}


def methods_paragraph(record: AnalysisRecord, views: Sequence[Comparison]) -> str:
    parts = (
        _sample(record, views),
        _tests(record),
        _matching(record),
        _decisions(record),
        _follow_ups(record),
    )
    return " ".join(sentence for part in parts for sentence in part)


def references(record: AnalysisRecord, text: str) -> list[str]:
    """Return the works that `text` cites, in alphabetical order."""
    works = tomllib.loads(Path(__file__).with_name("references.toml").read_text(encoding="utf-8"))
    works |= {method.in_text: method.citation for method in further_methods(record) if method.in_text}
    return sorted((entry for citation, entry in works.items() if citation in text), key=str.casefold)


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


def _sample(record: AnalysisRecord, views: Sequence[Comparison]) -> Iterator[str]:
    pairs = [
        f"{view.focal} (focal, n = {view.about['n_focal']:,}) with {view.reference} "
        f"(reference, n = {view.about['n_reference']:,})"
        for view in views
    ]
    yield (
        f"We examined {counted(record.items['item'].n_unique(), 'item')} for differential item functioning "
        f"(DIF) with difkit {record.version}, comparing {in_words(pairs)}."
    )
    if record.settings.min_discrimination is not None:
        yield (
            f"Items with a corrected item-total correlation below {record.settings.min_discrimination:g} "
            f"were removed first ({counted(len(record.dropped), 'item')})."
        )
    if record.settings.reverse:
        yield f"Reverse-worded items ({', '.join(record.settings.reverse)}) were recoded."
    if has_blanks(record) or record.missing != "match":
        yield _BLANKS[record.missing]
    if record.survey:
        yield f"Estimates and standard errors were design-based: {record.survey.rstrip('.')}."


def _tests(record: AnalysisRecord) -> Iterator[str]:
    yield (
        "Each item was tested by logistic regression (Swaminathan & Rogers, 1990), with nested models that "
        "add the group and then its interaction with the matching score, compared by likelihood-ratio and "
        "Wald tests (Fidalgo et al., 2014), and by the Mantel-Haenszel procedure (Holland & Thayer, 1988)."
    )
    if record.survey:
        yield "Likelihood ratios were divided by their mean design effect (Rao & Scott, 1984)."
    if has_ordered(record):
        yield (
            "Ordered items were analysed with cumulative-logit models, Mantel's test (Mantel, 1963), the "
            "cumulative common odds ratio (Liu & Agresti, 1996) and the standardized mean difference."
        )
    others = [m.title + (f" ({m.in_text})" if m.in_text else "") for m in further_methods(record)]
    if others:
        yield f"We also used {', '.join(others[:-1]) + ', and ' * (len(others) > 1)}{others[-1]}."
    if record.omnibus is not None:
        yield (
            "All groups were also compared at once, by logistic regression and the generalized "
            "Mantel-Haenszel test."
        )
    if record.bundles is not None:
        yield "Named bundles of items were tested with SIBTEST (Shealy & Stout, 1993)."
    if separated := record.items.filter(status="separated")["item"].n_unique():
        yield f"Penalised estimates (Firth, 1993) were used for {counted(separated, 'item')} with separation."


def _matching(record: AnalysisRecord) -> Iterator[str]:
    settings, outcomes = record.settings, set(record.purification["outcome"])
    if outcomes == {"outside"}:
        yield f"Examinees were matched on an external score ({settings.match})."
    elif "given" in outcomes:
        yield (
            "Examinees were matched on their score on items chosen beforehand as fair, plus the studied item."
        )
    elif settings.purify == "none":
        yield "Examinees were matched on the total score, without purification."
    else:
        how = "in two stages" if settings.purify == "two-stage" else "iteratively"
        removed = "in class B or C" if settings.purify_on == "effect" else "with significant DIF"
        yield (
            f"Examinees were matched on the total score, purified {how} for each method by removing items "
            f"{removed}; the studied item always stayed in its own matching score."
        )
    if "too_few_left" in outcomes:
        yield "Where purification would have left too few items, the previous stage was kept."
    if (record.items["anchor_verdict"] != record.items["anchor_lr"]).any():
        yield "The verdict was then matched on the half of the items whose effects lay nearest the median."
    if outcomes & {"cycled", "limit"}:
        yield "Purification did not always settle."
    if settings.form:
        yield "Matching took account of the test form."


def _decisions(record: AnalysisRecord) -> Iterator[str]:
    settings = record.settings
    adjusted = {
        None: "with no adjustment for the number of items",
        "holm": "with p-values adjusted for the number of items (Holm, 1979)",
        "bh": "with p-values adjusted to control the false discovery rate (Benjamini & Hochberg, 1995)",
    }
    yield (
        f"The significance level was {format(settings.alpha, 'g').removeprefix('0')}, "
        f"{adjusted[settings.adjust]}."
    )
    yield (
        "Effect sizes were classified by the ETS rules (log odds ratios of 0.426 and 0.638; Monahan et "
        "al., 2007), by the change in Nagelkerke's R² (Jodoin & Gierl, 2001; Zumbo & Thomas, 1997), and by "
        f"a change of more than {settings.crane:g}% in the matching score's coefficient (Crane et al., "
        f"{2004 if settings.crane == 10 else 2006})."
    )
    if has_ordered(record):
        yield "For ordered items, the Mantel-Haenszel class came from the standardized mean difference."
    yield f"An item was flagged if its DIF was moderate (B) or large (C) by {_verdict(record)}."
    if record.items["evidence"].is_in(["ruled_out", "inconclusive"]).any():
        yield (
            "For the other items, two one-sided tests (Schuirmann, 1987) showed whether moderate DIF could "
            "be ruled out."
        )


def _verdict(record: AnalysisRecord) -> str:
    if record.settings.verdict in _VERDICTS:
        return _VERDICTS[record.settings.verdict]
    score = "estimated true scores, which allows for error in the matching score (cf. DeMars, 2009)"
    return (
        "the ETS rule applied to a logistic regression on "
        f"{'the external score' if record.settings.match else score}; the rule was applied both to the "
        "group effect and, at a tenth of the significance level, to its change over one SD of ability"
    )


def _follow_ups(record: AnalysisRecord) -> Iterator[str]:
    settings = record.settings
    if record.cutoffs is not None:
        yield (
            f"Cut-offs were calibrated on {settings.calibrate_replications:,} DIF-free data sets simulated "
            f"to resemble the data (seed {settings.seed})."
        )
    if record.screening and record.screening.dimtest.p is not None:
        yield "Unidimensionality was tested with DIMTEST (Stout, 1987)."
    if record.screening and record.screening.detect.value is not None:
        yield "The departure from one dimension was measured with DETECT (Zhang & Stout, 1999)."
