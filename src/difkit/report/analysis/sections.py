"""What the summary and the whole report share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from difkit.analysis.record import AnalysisRecord
from difkit.report.analysis import findings, people, tables
from difkit.report.analysis.comparison import Comparison, by_part
from difkit.report.analysis.decisions import Decided
from difkit.report.analysis.phrases import without_options
from difkit.report.model.document import Block, Bullets, Heading, Paragraph
from difkit.report.screening import report as screening

# Further sections. Each is given one part's record and whether to be brief, and starts with its Heading.
SECTIONS: tuple[Callable[[AnalysisRecord, bool], Iterable[Block]], ...] = (
    people.section,
    tables.bundles,
    tables.cutoffs,
)


def prose(*parts: Iterable[str]) -> list[Block]:
    text = " ".join(sentence for part in parts for sentence in part)
    return [Paragraph(text)] if text else []


def standing(views: Sequence[Comparison], decided: Decided) -> list[Block]:
    """Return how far the flags can be believed, what is known of the other items, and what was reviewed."""
    evidence = findings.evidence(views[0]) if len(views) == 1 else ()
    said = prose(findings.rule(views), findings.belief(views), evidence, findings.unjudged(views))
    return said + prose(decided.sentences())


def screened(record: AnalysisRecord, brief: bool, all_items: bool = False) -> Iterator[Block]:
    if record.screening is None:
        return
    yield Heading("Screening")
    for block in (
        screening.summary(record.screening, all_items) if brief else screening.sections(record.screening)
    ):
        if isinstance(block, Bullets) and not brief:
            block = Bullets([without_options(line.replace(" (see --reverse)", "")) for line in block.lines])
        yield block


def each_section(
    views: Sequence[Comparison],
    sections: Iterable[Callable[[AnalysisRecord, bool], Iterable[Block]]],
    brief: bool,
) -> Iterator[Block]:
    for section in sections:
        yield from each_part(views, lambda part: section(part[0].record, brief))  # noqa: B023


def each_part(
    views: Sequence[Comparison], section: Callable[[list[Comparison]], Iterable[Block]]
) -> Iterator[Block]:
    """Yield a section's heading once, and under it what it says of each part."""
    headed = False
    for part in by_part(views):
        if blocks := list(section(part)):
            if not headed:
                yield blocks[0]
            if title := part[0].part_name.title:
                yield Heading(title, 2)
            yield from blocks[1:]
            headed = True
