"""The methods paragraph, references, glossary and command, from the decisions that the record holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from difkit.analysis.procedure import Steps
from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis import phrases, sample
from difkit.report.analysis.comparison import Comparison, by_part, further_methods
from difkit.report.analysis.items import items_of
from difkit.report.model.document import Block, Facts, Folded, Heading, Paragraph, as_text, counted, in_words
from difkit.screening.record import ScreeningRecord
from difkit.settings.base import flag
from difkit.settings.spelling import command_line, python_call, quoted, typed

_SAMPLE_STEPS = ("sample", "scales", "left_out")


def section(views: Sequence[Comparison]) -> Iterator[Block]:
    yield Heading("Methods")
    yield from map(Paragraph, methods_paragraphs(views))
    yield Folded("References", [Paragraph(entry, "citation") for entry in references(views)])
    yield Folded("Glossary", [Facts(glossary(views[0]))])


def for_analyst(views: Sequence[Comparison], remarks: Sequence[Block]) -> Iterator[Block]:
    """Yield all that speaks of options."""
    record = views[0].whole
    given = [
        (flag(name), "yes" if value is True else typed(value))
        for name, value in record.settings.model_dump().items()
        if value is not None and value is not False and value != ()
    ]
    repeating = [Paragraph("To repeat the analysis:"), Paragraph(command(record), "code")]
    yield Folded("The command, its settings and notes", [*repeating, *remarks, Facts(given)])


def methods_paragraphs(views: Sequence[Comparison]) -> list[str]:
    """Return one paragraph, or one for each set of tests that were analysed alike."""
    tests = defaultdict(list)
    samples: dict[str, list[str]] = defaultdict(list)
    for view in views:
        tests[view.part_name.test].append(view)
    templates = phrases.read("wording")["steps"]
    for some in tests.values():
        steps, facts = _all_steps(some), _facts(some)
        sentences = {
            step: phrases.swapped(views[0].wording, templates[step]).format(*steps[step], **facts)
            for step in sorted(steps, key=list(templates).index)
        }
        who = [sentences.pop(step) for step in _SAMPLE_STEPS if step in sentences]
        samples[" ".join(sentences.values())] += who
    return [" ".join([*who, how]) for how, who in samples.items()]


def references(views: Sequence[Comparison]) -> list[str]:
    """Return the works that the methods paragraph cites, in alphabetical order."""
    further = {m.in_text: m.citation for view, *_ in by_part(views) for m in further_methods(view.record)}
    works = phrases.read("wording")["works"] | further
    return sorted({works[key] for keys in _all_steps(views).values() for key in keys}, key=str.casefold)


def glossary(view: Comparison) -> list[tuple[str, str]]:
    terms, limits = phrases.read("wording")["glossary"], view.record.procedure.limits
    return [
        (term, phrases.swapped(view.wording, text).format(**limits))
        for term, text in terms.items()
        if "firm" in view.record.items.columns or not term.startswith("Firm")
    ]


def command(record: AnalysisRecord | ScreeningRecord, subcommand: str = "analyze") -> str:
    """Return the command that repeats the run, or the call if the data were in memory."""
    if isinstance(record, AnalysisRecord) and record.recipe:
        return f"difkit run {quoted(record.recipe)}"
    if record.source:
        return command_line(["difkit", subcommand, *record.source], record.settings)
    return python_call(subcommand, ["data"], record.settings)


def _all_steps(views: Sequence[Comparison]) -> Steps:
    steps: Steps = {"scales": ()} if views[0].part_name.scale else {}
    for view, *_ in by_part(views):
        for step, works in _steps(view.record).items():
            steps[step] = tuple(dict.fromkeys([*steps.get(step, ()), *works]))
    return steps


def _steps(record: AnalysisRecord) -> Steps:
    """Return the procedure's steps, and those of the further methods and the screening."""
    steps = {"sample": (), **record.procedure.steps}
    if sample.left_out(record):
        steps["left_out"] = ()
    # The sentence on matching is about the published methods, which this verdict does not follow.
    if {"verdict_true_score", "linking"} <= steps.keys() and not record.settings.anchor:
        steps["verdict_total"] = ()
    if "field_test" in record.items.columns and record.items["field_test"].any():
        steps["field_test"] = ()
    if methods := further_methods(record):
        steps["further_methods"] = tuple(method.in_text for method in methods if method.in_text)
    if record.screening and record.screening.dimtest.p is not None:
        steps["dimtest"] = ("Stout, 1987",)
    if record.screening and record.screening.detect.value is not None:
        steps["detect"] = ("Zhang & Stout, 1999",)
    return steps


def _groups(views: Sequence[Comparison]) -> str:
    """Name every group and its size, and each reference once."""
    if views[0].pooled:
        sizes = {
            f"{view.focal} (n = {as_text(view.about['n_focal'])}{view.subset and ' in ' + view.subset})": None
            for view in views
        }
        return f"each of {in_words(list(sizes), len(sizes))} with all the others together"
    focals: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    continuous = {
        f"lower with higher values of {view.about['group']}, as a continuous variable": None
        for view in views
        if view.continuous
    }
    for view in (view for view in views if not view.continuous):
        reference = f"{view.reference} (reference, n = {as_text(view.about['n_reference'])})"
        # The scales of a test can differ by a few people. The first stands for them all.
        if view.part_name.scale == views[0].part_name.scale:
            focals[view.subset, reference][f"{view.focal} (focal, n = {as_text(view.about['n_focal'])})"] = (
                None
            )
    compared = (
        f"{in_words(list(names), len(names))} with {reference}" + (f" in {subset}" if subset else "")
        for (subset, reference), names in focals.items()
    )
    return "; ".join([*compared, *continuous])


def _left_out(views: Sequence[Comparison]) -> str:
    by_subset = {view.subset: sample.left_out(view.record) for view in reversed(views)}
    if len(set(by_subset.values())) == 1:
        return by_subset[views[0].subset]
    return "; ".join(f"{who} ({subset})" for subset, who in reversed(by_subset.items()) if who)


def _facts(views: Sequence[Comparison]) -> dict[str, object]:
    """Return what the sentences' named fields stand for, in one test."""
    record, test, items = views[0].record, views[0].part_name.test, items_of(views)
    settings, share = record.settings, record.procedure.crossing_share_of_alpha
    scales = list(dict.fromkeys(view.part_name.scale or "" for view in views))
    separated = sum(any(row["status"] == "separated" for _, row in item.findings) for item in items)
    methods = [f"{m.title} ({m.in_text})" if m.in_text else m.title for m in further_methods(record)]
    if len(methods) > 1:
        methods[-1] = f"and {methods[-1]}"
    return {
        "record": record,
        "settings": settings,
        "variables": in_words(list(dict.fromkeys(view.about["group"] for view in views)), len(views)),
        "limits": record.procedure.limits,
        "items": counted(len(items), "item") + (f" of {test}" if test else ""),
        "groups": _groups(views),
        "scales": in_words(scales, len(scales)),
        "left_out": _left_out(views),
        "crane_source": "" if settings.crane in (5, 10) else "our own limit; cf. ",
        "dropped": counted(len({item for view in views for item in view.record.dropped}), "item"),
        "reversed": ", ".join(
            dict.fromkeys(name for view in views for name in view.record.reversed_items) or settings.reverse
        ),
        "field_test": sum(not view.is_scored(row) for item in items for view, row in item.findings[:1]),
        "survey": (record.survey or "").rstrip("."),
        "further_methods": ", ".join(methods),
        "separated": counted(separated, "item"),
        "how": "in two stages" if settings.purify == "two-stage" else "iteratively",
        "removed": "in class B or C" if settings.purify_on == "effect" else "with significant DIF",
        "alpha": format(settings.alpha, "g").removeprefix("0"),
        "flagged_by": "An item was flagged if its DIF was moderate (B) or large (C) by",
        "crossing_share": "a tenth of" if share == 0.1 else f"{share:g} times",
    }
