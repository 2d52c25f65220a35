"""The detail for specialists: each method's results, and the comparisons of Fidalgo et al. (2014)."""

from collections.abc import Iterator, Sequence

import polars as pl

from difkit.analysis.followups.agreement import ETS_COLUMNS, KEYS, Agreement, agreement, flagged, methods_run
from difkit.analysis.record import AnalysisRecord
from difkit.methods.logistic import PAPER_TESTS
from difkit.methods.method import Method
from difkit.report.analysis import reviewers
from difkit.report.analysis.comparison import Comparison, by_part, further_methods
from difkit.report.analysis.tables import ITEM, keyed
from difkit.report.declared import shown, title
from difkit.report.model.document import (
    Block,
    Bullets,
    Column,
    Folded,
    Heading,
    Paragraph,
    Table,
    evenly,
    in_words,
)

_MOST_COLUMNS = 9
# Items times comparisons.
_MOST_ROWS = 2000
_CELLS = {"both": "both", "only_first": "first only", "only_second": "second only", "neither": "neither"}
_TESTS_NOTE = (
    "Model 1 has the matching score, Model 2 adds the group (β2) and Model 3 their interaction (β3). "
    "T1, T2 and T5 compare Models 3 and 1, 2 and 1, and 3 and 2. T3 is Wald's test of β2 in Model 2, and "
    "T4 and T6 of β2 and β3 in Model 3. T4 misses uniform DIF, and decides nothing."
)


def detail(views: Sequence[Comparison]) -> Iterator[Block]:
    """Yield the tables that compare the methods, and each method's results, part by part."""
    if views[0].whole.items.height > _MOST_ROWS:
        yield Paragraph(
            "Each method's results for every item are too many for a report. The Excel workbook has them."
        )
        return
    for part in by_part(views):
        record, name = part[0].record, part[0].part_name.title
        blocks = [*reviewers.for_exams(part), *paper_comparisons(record), *method_results(record)]
        yield from [Folded(name, blocks)] if name else blocks


def method_findings(
    views: Sequence[Comparison], all_items: bool = False, *, terminal: bool = False
) -> Iterator[Block]:
    """Yield what each further method found. One that neither tests nor classes items has only its values."""
    record = views[0].record
    methods, tested = further_methods(record), [view for view in views if not view.continuous]
    if not methods or not tested:
        return
    only_values = [method for method in methods if not method.tests and not method.classes]
    lines = [_finding(view, method) for view in tested for method in methods if method not in only_values]
    where = "--all lists its values" if terminal else "its values are in the technical tables"
    yield Heading(f"Other methods{views[0].unadjusted}")
    yield Bullets([*lines, *(f"{_capitalised(method.title)}: {where}." for method in only_values)])
    for method in only_values if all_items else ():
        yield from _method_tables(record, method)


def _finding(view: Comparison, method: Method) -> str:
    items, name = view.part(view.record.items), _capitalised(method.title)
    if view.record.comparisons.height > 1:
        name += f" ({view.pair})"
    stem = method.significance or next(iter(method.tests), "")
    found = {}
    if p_values := _present(items, [f"{stem}_p_adjusted", f"{stem}_p"]):
        found["significant"] = items[p_values[0]] < view.record.settings.alpha
    if rules := _present(items, method.classes):
        found["class B or C"] = flagged(items[rules[0]])
    names = {word: in_words(items.filter(rule)["item"].to_list()) for word, rule in found.items()}
    text = "; ".join(f"{word} for {some or 'no item'}" for word, some in names.items())
    if method.name == "steps" and "significant" in names:
        some = names["significant"]
        text = (
            f"the steps differ from each other on {some}"
            if some
            else "the steps do not differ from each other on any item"
        )
    return f"{name}: {text or 'no item has a result'}."


def method_results(record: AnalysisRecord) -> Iterator[Block]:
    """Yield every method's tests, classes and estimates for every item, and any tables of its own."""
    further = further_methods(record)
    for method in (*methods_run(()), *further):
        tables: list[Block] = [*_method_tables(record, method)] or [Paragraph("No item has a result.")]
        yield Folded(f"{_capitalised(method.title)}: every item", tables, screen_only=method not in further)


def _method_tables(record: AnalysisRecord, method: Method) -> Iterator[Table]:
    for kind, names in _by_kind(record, method).items():
        for part, chosen in enumerate(evenly(names, _MOST_COLUMNS)):
            caption = f"{_capitalised(method.title)}: {kind}" + (", continued" if part else "")
            yield keyed(record, Table(record.items, [ITEM, *map(shown, chosen)], caption, searchable=True))
    for own in method.tables:
        if (frame := record.method_tables.get(own.name)) is not None:
            columns = [ITEM, *(shown(name, own.name) for name in frame.drop(*KEYS, "item").columns)]
            yield keyed(record, Table(frame, columns, own.title, searchable=True))


def _by_kind(record: AnalysisRecord, method: Method) -> dict[str, list[str]]:
    """Return the method's columns that have values, together as far as they fit a page."""
    tests = _present(record.items, [f"{stem}_{end}" for stem in method.tests for end in ("p", "p_adjusted")])
    classes = _present(record.items, method.classes)
    declared = _present(record.items, [column.name for column in method.columns if not column.detail])
    estimates = [name for name in declared if name not in tests + classes]
    if len(classes + tests + estimates) <= _MOST_COLUMNS:
        return {"results": classes + tests + estimates}
    if len(classes + tests) <= _MOST_COLUMNS:
        return {"classes and tests": classes + tests, "estimates": estimates}
    return {"tests": tests, "classes": classes, "estimates": estimates}


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _present(items: pl.DataFrame, names: Sequence[str]) -> list[str]:
    return [name for name in names if name in items.columns and items[name].null_count() < items.height]


def paper_comparisons(record: AnalysisRecord) -> Iterator[Block]:
    found = agreement(record.items, record.settings)
    yield Folded("Significance tests and published classes", list(_paper_tables(record, found)))
    yield Folded("How far the methods agree", list(_agreement_tables(record, found)))


def _table(
    record: AnalysisRecord, frame: pl.DataFrame, columns: list[Column], caption: str, note: str = ""
) -> Block:
    if frame.is_empty():
        return Paragraph(f"{caption}: there are none.")
    rules = [name for name in ("rule", "first", "second") if name in frame.columns]
    named = [pl.Series(name, list(map(title, frame[name]))) for name in rules]
    return keyed(record, Table(frame.with_columns(named), columns, caption, note))


def _paper_tables(record: AnalysisRecord, found: Agreement) -> Iterator[Block]:
    adjusted = " The p-values are adjusted for the number of items." if record.settings.adjust else ""
    design = " Likelihood ratios are corrected for the sampling design." if record.survey else ""
    pattern = Column("pattern", "Significant")
    yield Paragraph(
        "These are Tables 2, 3 and 4 of Fidalgo et al. (2014), for your data. They list significant items, "
        f"flagged or not.{adjusted}{design}"
    )
    columns = [ITEM, pattern, *(Column(f"{test}_p", title(test), "p", "p-value") for test in PAPER_TESTS)]
    yield _table(
        record, found.tests, columns, "Items with significant DIF in logistic regression", _TESTS_NOTE
    )
    changes = ("nonuniform", "uniform", "total")
    columns = [
        ITEM,
        *(Column(f"delta_r2_{part}", part, ".3f", "Nagelkerke ΔR²") for part in changes),
        shown("jodoin_gierl"),
        Column("beta1_change_pct", title("beta1_change_pct"), ".1f"),
        shown("crane"),
    ]
    b, c = (f"{limit:.3f}".removeprefix("0") for limit in record.procedure.limits["jodoin_gierl"])
    note = (
        f"Jodoin-Gierl: B from {b} and C above {c}. Crane: a change of more than {record.settings.crane:g}%."
    )
    yield _table(record, found.r2_classes, columns, "Effect sizes of the significant items", note)
    moderate, _ = record.procedure.limits["ets"]
    parts = [("p (0)", "p"), (f"p ({moderate})", "p"), ("Log OR", "+.3f"), ("ETS", "class")]
    columns = [ITEM]
    for over, names in ETS_COLUMNS.items():
        columns += [Column(name, *part, over) for name, part in zip(names, parts, strict=True)]
    note = f"p (0) tests that the log odds ratio is zero, and p ({moderate}) that its size is at most {moderate}."
    yield _table(
        record, found.ets_classes, columns, "ETS classes of the items with significant uniform DIF", note
    )


def _agreement_tables(record: AnalysisRecord, found: Agreement) -> Iterator[Block]:
    counts = [Column(name, name.capitalize()) for name in ("rule", "a", "b", "c", "flagged", "judged")]
    yield _table(record, found.class_counts, counts, "Items in each class, by rule")
    columns = [ITEM, *map(shown, found.disagreements.drop(*KEYS, "item").columns)]
    yield _table(record, found.disagreements, columns, "Items that some rules flag and others do not")

    def pairs(first: str, second: str, over: str) -> list[Column]:
        counted = (Column(name, text, over=over) for name, text in _CELLS.items())
        return [Column("first", first), Column("second", second), *counted, Column("kappa", "Kappa", ".2f")]

    note = (
        "Cohen's kappa is 1 for full agreement and 0 for no more than chance. It is undefined if neither "
        "rule flags."
    )
    columns = pairs("First rule", "Second rule", "Items flagged by")
    yield _table(record, found.kappas, columns, "Agreement between the class rules", note)
    columns = [
        *pairs("Wald", "Likelihood ratio", "Significant by"),
        Column("largest_p_difference", "Largest gap in p"),
    ]
    yield _table(record, found.wald_vs_lrt, columns, "Wald against likelihood-ratio tests")
    columns = [
        Column("first", "Effect size"),
        Column("second", "With"),
        Column("spearman", "Spearman", ".2f"),
    ]
    note = "Rank correlations over the items, between absolute sizes."
    yield _table(record, found.correlations, columns, "Correlations between the effect sizes", note)
