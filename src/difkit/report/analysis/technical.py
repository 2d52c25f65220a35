"""The detail for specialists: each method's results, and the comparisons of Fidalgo et al. (2014)."""

import math
from collections.abc import Iterator

import polars as pl

from difkit.analysis.followups.agreement import KEYS, Agreement, agreement, flagged, methods_run
from difkit.analysis.record import AnalysisRecord
from difkit.methods.logistic import PAPER_TESTS
from difkit.methods.method import Method
from difkit.report.analysis.comparison import Comparison, further_methods
from difkit.report.analysis.tables import ITEM, keyed
from difkit.report.analysis.vocabulary import described, title
from difkit.report.model.document import Block, Column, Folded, Paragraph, Table, in_words

_MOST_COLUMNS = 9
# A method's estimates are the columns that start with its name, and these.
_ESTIMATES = {
    "lr": (
        "beta2",
        "beta2_se",
        "beta3",
        "beta3_se",
        "delta_r2_total",
        "delta_mcfadden_total",
        "beta1_change_pct",
    ),
    "mh": ("smd", "smd_effect"),
}
_TESTS_NOTE = (
    "Model 1 has the matching score, Model 2 adds the group (β2) and Model 3 their interaction (β3). "
    "T1, T2 and T5 compare Models 3 and 1, 2 and 1, and 3 and 2. T3 is Wald's test of β2 in Model 2, and "
    "T4 and T6 of β2 and β3 in Model 3. T4 misses uniform DIF, and decides nothing."
)


def method_lines(view: Comparison) -> Iterator[str]:
    """Yield what each method that was asked for found, in a line."""
    items = view.part(view.record.items)
    for method in further_methods(view.record):
        stem = method.significance or next(iter(method.tests), "")
        p = next(iter(_present(items, [f"{stem}_p_adjusted", f"{stem}_p"])), None)
        found = {"significant": items[p] < view.record.settings.alpha} if p else {}
        if rules := _present(items, list(method.classes)):
            found["class B or C"] = flagged(items[rules[0]])
        names = {word: in_words(items.filter(rule)["item"].to_list()) for word, rule in found.items()}
        text = "; ".join(f"{word} for {some or 'no item'}" for word, some in names.items())
        yield f"{view.titled(_capitalised(method.title))}: {text or 'no item has a result'}."


def method_results(record: AnalysisRecord) -> Iterator[Block]:
    """Yield every registered method's tests, classes and estimates, for every item."""
    items = record.items
    for method in (*methods_run(()), *further_methods(record)):
        tests = _present(items, [f"{stem}_{end}" for stem in method.tests for end in ("p", "p_adjusted")])
        own = [
            name
            for name in items.columns
            if name.startswith(f"{method.name}_") and not name.endswith("_adjusted")
        ]
        classes = _present(items, list(method.classes))
        estimates = _present(items, [*own, *_ESTIMATES.get(method.name, ())])
        kinds = {
            "tests": tests,
            "classes": classes,
            "estimates": [n for n in estimates if n not in tests + classes],
        }
        if len(tests + classes) <= _MOST_COLUMNS:
            kinds = {"classes and tests": classes + tests, "estimates": kinds["estimates"]}
        if sum(map(len, kinds.values())) <= _MOST_COLUMNS:
            kinds = {"results": [name for names in kinds.values() for name in names]}
        tables = [table for kind, names in kinds.items() for table in _split(record, method, kind, names)]
        heading = f"{_capitalised(method.title)}: every item"
        yield Folded(
            heading, tables or [Paragraph("No item has a result.")], screen_only=method.name in _ESTIMATES
        )


def _split(record: AnalysisRecord, method: Method, kind: str, names: list[str]) -> Iterator[Table]:
    """Yield the columns in tables of about equal width, each narrow enough for a page."""
    parts = math.ceil(len(names) / _MOST_COLUMNS)
    for part in range(parts):
        chosen = names[part * len(names) // parts : (part + 1) * len(names) // parts]
        columns = [ITEM, *(described(record.items[name], f"{method.name}_") for name in chosen)]
        caption = f"{_capitalised(method.title)}: {kind}" + (", continued" if part else "")
        yield keyed(record, Table(record.items, columns, caption, searchable=True))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _present(items: pl.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if name in items.columns and items[name].null_count() < items.height]


def paper_comparisons(record: AnalysisRecord) -> Iterator[Block]:
    found = agreement(record.items, record.settings)
    yield Folded("Significance tests and published classes", list(_paper_tables(record, found)))
    yield Folded("How far the methods agree", list(_agreement_tables(record, found)))


def _table(
    record: AnalysisRecord, frame: pl.DataFrame, columns: list[Column], caption: str, note: str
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
    columns = [
        ITEM,
        *(
            Column(f"delta_r2_{part}", part, ".3f", "Nagelkerke ΔR²")
            for part in ("nonuniform", "uniform", "total")
        ),
        Column("jodoin_gierl", "Jodoin-Gierl", "class"),
        Column("beta1_change_pct", "% change in β1", ".1f"),
        Column("crane", "Crane"),
    ]
    b, c = (f"{limit:.3f}".removeprefix("0") for limit in record.procedure.limits["jodoin_gierl"])
    note = (
        f"Jodoin-Gierl: B from {b} and C above {c}. Crane: a change of more than {record.settings.crane:g}%."
    )
    yield _table(record, found.r2_classes, columns, "Effect sizes of the significant items", note)
    moderate, _ = record.procedure.limits["ets"]
    overs = ["Mantel-Haenszel"] * 4 + ["Logistic regression"] * 4
    parts = [("p (0)", "p"), (f"p ({moderate})", "p"), ("Log OR", "+.3f"), ("ETS", "class")] * 2
    names = found.ets_classes.columns[len(KEYS) + 1 :]
    columns = [
        ITEM,
        *(Column(name, *part, over) for name, part, over in zip(names, parts, overs, strict=True)),
    ]
    note = f"p (0) tests that the log odds ratio is zero, and p ({moderate}) that its size is at most {moderate}."
    yield _table(
        record, found.ets_classes, columns, "ETS classes of the items with significant uniform DIF", note
    )


def _agreement_tables(record: AnalysisRecord, found: Agreement) -> Iterator[Block]:
    counts = [Column(name, name.capitalize()) for name in ("rule", "a", "b", "c", "flagged", "judged")]
    yield _table(record, found.class_counts, counts, "Items in each class, by rule", "")
    rules = found.disagreements.drop(*KEYS, "item")
    columns = [ITEM, *(described(rule) for rule in rules)]
    yield _table(record, found.disagreements, columns, "Items that some rules flag and others do not", "")

    def pairs(first: str, second: str, over: str) -> list[Column]:
        cells = {
            "both": "both",
            "only_first": "first only",
            "only_second": "second only",
            "neither": "neither",
        }
        counted = (Column(name, text, over=over) for name, text in cells.items())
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
    yield _table(record, found.wald_vs_lrt, columns, "Wald against likelihood-ratio tests", "")
    columns = [
        Column("first", "Effect size"),
        Column("second", "With"),
        Column("spearman", "Spearman", ".2f"),
    ]
    note = "Rank correlations over the items, between absolute sizes."
    yield _table(record, found.correlations, columns, "Correlations between the effect sizes", note)
