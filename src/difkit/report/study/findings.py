"""What a study found, in words. The record's tests already have their names."""

from collections.abc import Iterator, Sequence

import polars as pl

from difkit.methods.distributions import Z
from difkit.report.model.document import Block, Bullets, Paragraph, counted, in_words
from difkit.report.study.figures import TITLES, final_stage, shared_alpha
from difkit.studies.record import StudyRecord

# Bradley's (1978) liberal criterion: false positives may reach this multiple of the level.
_TOO_MANY = 1.5
# Tests whose power is this near the best or the worst are named with it.
_ALIKE = 0.02
# Beyond our Monte Carlo error, we differ from a paper by this much, or by half of a small rate.
_DIFFERENT = 0.05
_MOST_NAMED, _MOST_DIFFERENCES = 4, 5


def findings(record: StudyRecord) -> list[Block]:
    """Return the false positives as the lead, then the power, and where we differ from the paper."""
    overall = final_stage(record.means).filter(pl.col("factor").is_null()).drop_nulls("rate")
    kinds = overall.partition_by("dif_type", as_dict=True)
    sentences = [*_false_positives(record, kinds.pop(("none",)))] if ("none",) in kinds else []
    sentences += [_power(dif_type, rows) for (dif_type,), rows in kinds.items()]
    if not sentences:
        return [Paragraph("No fit succeeded, so there are no rates.", "lead")]
    lead, *rest = [*sentences, *_distributions(record)]
    return [Paragraph(lead, "lead"), *([Bullets(rest)] if rest else []), *_beside_the_paper(record)]


def _tests(names: Sequence[str]) -> str:
    return in_words(names) if len(names) <= _MOST_NAMED else f"{len(names)} of the tests"


def _span(rates: pl.Series, form: str) -> str:
    low, high = format(rates.min(), form), format(rates.max(), form)
    return low if low == high else f"{low} to {high}"


def _false_positives(record: StudyRecord, fair: pl.DataFrame) -> Iterator[str]:
    who = fair["test"][0] if len(fair) == 1 else "The tests"
    average = " on average" if record.n_conditions > 1 else ""
    flagged = f"{who} flagged {_span(fair['rate'], '.1%')} of fair items{average}"
    if (alpha := shared_alpha(record)) is None:
        yield f"{flagged}."
        return
    too_many = pl.col("rate") - Z * pl.col("se").fill_null(1) > _TOO_MANY * alpha
    liberal = fair.filter(too_many)["test"].to_list()
    named = "" if len(liberal) == len(fair) else f" ({_tests(liberal)})"
    level = f"a level of {100 * alpha:g}%"
    yield f"{flagged}: too many for {level}{named}." if liberal else f"{flagged}, at {level}."
    cases = final_stage(record.rates).filter(too_many, dif_type="none").sort("rate", descending=True)
    if record.factors and len(cases):
        worst = cases.row(0, named=True)
        where = ", ".join(
            f"{factor} {worst[factor]}" for factor in record.factors if worst[factor] is not None
        )
        yield f"At worst, {worst['rate']:.0%} of fair items were flagged ({worst['test']}), with {where}."


def _power(dif_type: str, rows: pl.DataFrame) -> str:
    rate, found = pl.col("rate"), f"{TITLES[dif_type]} was found"
    best, worst = rows.filter(rate >= rate.max() - _ALIKE), rows.filter(rate <= rate.min() + _ALIKE)
    if len(best) == len(rows):
        return f"{found} {_span(rows['rate'], '.0%')} of the time{' by every test' if len(rows) > 1 else ''}."
    worst = worst.filter(~pl.col("test").is_in(best["test"].to_list()))
    return (
        f"{found} {_span(best['rate'], '.0%')} of the time at best ({_tests(best['test'].to_list())}), "
        f"and {_span(worst['rate'], '.0%')} at worst ({_tests(worst['test'].to_list())})."
    )


def _distributions(record: StudyRecord) -> Iterator[str]:
    if record.distributions is None or record.distributions.is_empty():
        return
    for (test,), rows in final_stage(record.distributions).group_by("test", maintain_order=True):
        misfits, cases = (rows["ks_p"] < 0.05).sum(), counted(len(rows), "case")
        yield f"{test} departed from its chi-square on fair items in {misfits} of {cases} (p < .05)."


def _beside_the_paper(record: StudyRecord) -> list[Block]:
    if record.published is None or record.published.is_empty():
        return []
    if (rows := record.published.drop_nulls(["published", "ours"])).is_empty():
        return []
    gap = (pl.col("ours") - pl.col("published")).abs()
    allowed = (pl.col("published").abs() / 2).clip(upper_bound=_DIFFERENT) + Z * pl.col("se").fill_null(0)
    different = rows.filter(gap > allowed).sort(gap, descending=True, maintain_order=True)
    agreeing = f"We come close to {len(rows) - len(different)} of the paper's {counted(len(rows), 'figure')}."
    meaning = (
        f"Close is within our Monte Carlo interval plus {100 * _DIFFERENT:g} points, or half of a small rate."
    )
    if different.is_empty():
        return [Paragraph(agreeing), Paragraph(meaning, "note")]
    alike = different.group_by("what", "published", pl.col("ours").round(2), maintain_order=True).agg("test")
    lines = [
        f"{what} ({_tests(tests)}): {ours:.0%} here, {published:.0%} in the paper."
        for what, published, ours, tests in alike.head(_MOST_DIFFERENCES).rows()
    ]
    return [
        Paragraph(f"{agreeing} We differ{' most' if len(alike) > len(lines) else ''} in:"),
        Bullets(lines),
        Paragraph(meaning, "note"),
    ]
