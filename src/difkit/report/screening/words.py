"""What a screening means for the DIF analysis, in plain words."""

from collections.abc import Iterator

import polars as pl

from difkit.report.model.document import as_text, counted, in_words, p_in_words
from difkit.screening.record import Detect, Dimtest, ScreeningRecord

LEVEL = 0.05
# Customary limits: of a corrected item-total correlation, of alpha, and of a small Cohen's d.
WEAK, LOW_ALPHA, SMALL_GAP = 0.2, 0.7, 0.2
# Below this, DIMTEST and cross-validated DETECT often miss a second ability.
FEW_EXAMINEES = 1000
SMALLEST_GROUP = 20


def is_ordered(record: ScreeningRecord) -> bool:
    return bool((record.items["top"] > 1).any())


def is_adaptive(record: ScreeningRecord) -> bool:
    return record.reliability["n_items"][0] is None


def total_codes(record: ScreeningRecord) -> int:
    """Return what the file's own codes add to a total. Booklets differ in that, so theirs are counted from 0."""
    if is_adaptive(record) or record.settings.form:
        return 0
    return record.lowest_code * int(record.reliability["n_items"][0])


def has_clusters(detect: Detect) -> bool:
    """Return whether DETECT's clusters are more than the noise that it can always sort items by."""
    return detect.size in ("weak", "moderate", "strong")


def finding(record: ScreeningRecord) -> str:
    """Return whether the total score deserves to be matched on."""
    size, p = record.detect.size, record.dimtest.p
    if size is None:
        verdict = "Whether the items measure one ability could not be checked."
    elif size == "inconclusive":
        verdict = "The test is too short to tell whether the items measure one ability."
    elif not has_clusters(record.detect):
        sure = record.detect.n >= FEW_EXAMINEES
        verdict = f"The items {'' if sure else 'seem to '}measure essentially one ability"
        usable = record.alpha is not None and record.alpha >= LOW_ALPHA
        verdict += ", so the total score can be used to match examinees." if usable else "."
    elif p is not None and p >= LEVEL:
        verdict = "The evidence on whether the items measure one ability is mixed."
    elif size == "weak":
        verdict = "The items measure mainly one ability, with weak signs of others."
    else:
        verdict = "The items measure more than one ability, so matching on the total score can mislead."
    if size and record.detect.form:
        verdict += f" This rests on booklet '{record.detect.form}' alone."
    if record.alpha is not None:
        low = "low" if record.alpha < LOW_ALPHA else "adequate" if record.alpha < 0.8 else "good"
        verdict += f" Reliability is {low} (alpha {as_text(record.alpha, '.2f')})."
    if suspects := record.items.filter(pl.col("suspect_key") & ~pl.col("dropped")).height:
        verdict += f" First check the scoring of {counted(suspects, 'item')}."
    return verdict


def about_items(record: ScreeningRecord) -> Iterator[str]:
    """Yield a sentence for each kind of trouble that some items have."""
    correlation = pl.col("correlation")
    items, rest = record.items, "the outside score" if is_adaptive(record) else "the rest of the test"
    fault = "reversed wording (see --reverse)" if is_ordered(record) else "a wrong key"
    if suspects := _names(items.filter("suspect_key").sort("correlation")):
        yield f"Negative correlation with {rest}, which suggests {fault}: {in_words(suspects, 20)}."
    if suspects and record.options is not None:
        yield from _likelier_keys(record.options, suspects[:8])
    if unrated := _names(items.filter(correlation.is_null())):
        yield f"No correlation, because the item or {rest} does not vary: {in_words(unrated)}."
    minimum = record.settings.min_discrimination
    weak = _names(items.filter(correlation.is_between(0, WEAK, "left"), ~pl.col("dropped")))
    if minimum is not None and record.dropped:
        change = f"{as_text(record.alpha_before, '.3f')} to {as_text(record.alpha, '.3f')}"
        alphas = "" if record.alpha is None else f" Alpha went from {change}."
        yield (
            f"Dropped {counted(len(record.dropped), 'item')} with a correlation under {minimum:g}: "
            f"{in_words(list(record.dropped), 30)}. What follows is about the other "
            f"{items.height - len(record.dropped):,}.{alphas}"
        )
    if weak and not is_adaptive(record):
        yield (
            f"Correlation under {WEAK}, too weak to add much to the score: {in_words(weak)}. "
            f"--min-discrimination {WEAK} drops such items."
        )
    if not record.dropped and (items["correlation"] >= WEAK).all(ignore_nulls=False):
        yield f"Every item has a correlation of at least {WEAK} with {rest}."


def _likelier_keys(options: pl.DataFrame, suspects: list[str]) -> Iterator[str]:
    lead = pl.col("share_high") - pl.col("share_low")
    for item in suspects:
        best = options.filter(pl.col("item") == item, lead > 0).top_k(1, by=lead).filter(~pl.col("keyed"))
        for option, high, low in best.select("option", "share_high", "share_low").rows():
            yield f"The key of {item} may be {option}: {high:.0%} of high scorers chose it, and {low:.0%} of low."


def about_reliability(record: ScreeningRecord) -> str:
    row = record.reliability.row(0, named=True)
    if record.alpha is None:
        return "Cronbach's alpha is not available for these data."
    alpha, low, high = (as_text(row[name]) for name in ("alpha", "alpha_low", "alpha_high"))
    sem, sd = (as_text(row[name], ".2f") for name in ("sem", "sd"))
    mean = as_text(None if row["mean"] is None else row["mean"] + total_codes(record), ".2f")
    interval = "" if row["alpha_low"] is None else f" (95% interval {low} to {high})"
    text = f"Cronbach's alpha is {alpha}{interval}. The total has a mean of {mean} and an SD of {sd}, "
    text += f"and its standard error of measurement is {sem} points."
    if record.alpha < LOW_ALPHA:
        text += " Examinees of equal score may then differ much in ability, which makes DIF harder to judge."
    return text


def about_impact(record: ScreeningRecord) -> str:
    rated = record.impact.drop_nulls("cohen_d")
    if rated.is_empty():
        return "The groups' scores cannot be compared: there are too few, or they do not vary."
    # A handful of examinees would often have the largest gap by chance.
    sizeable = pl.min_horizontal("n_reference", "n_focal") >= SMALLEST_GROUP
    row = rated.sort(sizeable, pl.col("cohen_d").abs()).row(-1, named=True)
    size = abs(row["cohen_d"])
    higher, lower = (
        (row["reference"], row["focal"]) if row["cohen_d"] >= 0 else (row["focal"], row["reference"])
    )
    where = f"{row['group']}, booklet '{row['form']}'" if row["form"] else row["group"]
    text = f"The largest gap ({where}): " if rated.filter(sizeable).height > 1 else "The group "
    text += f"'{higher}' scores {size:.2f} SD above '{lower}' ({p_in_words(row['p'])}), "
    text += f"which explains {as_text(row['r2'], '.1%')} of the variance in scores. "
    if size < SMALL_GAP:
        return text + "A gap is not DIF, and one this small hardly affects DIF tests."
    return text + "A gap is not DIF, but it can make fair items significant, above all on a short test."


def about_dimtest(dimtest: Dimtest) -> str:
    if dimtest.p is None:
        return f"DIMTEST was not run. {dimtest.reason}"
    numbers = f"T = {as_text(dimtest.statistic, '.2f')}, {p_in_words(dimtest.p)}"
    subtest = in_words(dimtest.assessment_subtest, 12)
    if dimtest.p < LEVEL:
        return (
            f"DIMTEST finds more than one ability ({numbers}): {subtest} share something that the other items"
            " lack. With many examinees even a trivial departure is significant, so judge its size by DETECT."
            " If these items show DIF together, what they share may be the cause."
        )
    caution = " With so few examinees it can miss one." if dimtest.n < FEW_EXAMINEES else ""
    where = f" in {subtest}" if dimtest.named else ""
    return f"DIMTEST finds no second ability{where} ({numbers}).{caution}"


def about_detect(record: ScreeningRecord) -> str:
    detect = record.detect
    if detect.value is None:
        return f"DETECT was not run. {detect.reason}"
    advice = {
        "inconclusive": "On so short a test, one ability alone can give such a value.",
        "weak": "The total can still be matched on, but see whether flagged items gather in one cluster.",
        **dict.fromkeys(
            ("moderate", "strong"),
            "Groups that differ on one of the abilities will seem to show DIF on its items. If the test is"
            " meant to measure them all, also analyse each cluster by itself, with --items.",
        ),
    }.get(detect.size or "", "Any other ability has too little effect to spoil matching on the total.")
    if has_clusters(detect) and (record.dimtest.p or 0) >= LEVEL:
        advice = (
            "DIMTEST does not confirm it, so it may be chance. See whether flagged items share a cluster."
        )
    size = f"{detect.size} multidimensionality" if has_clusters(detect) else detect.size
    text = f"DETECT, cross-validated, is {as_text(detect.value, '.2f')}: {size}. {advice}"
    if detect.confirmatory:
        text += f" For the clusters that were named, it is {as_text(detect.confirmatory.value, '.2f')}."
    return text


def _names(items: pl.DataFrame) -> list[str]:
    return items["item"].to_list()
