"""Settings that say what a file holds."""

from typing import Annotated, Literal

from difkit.settings.base import AnyCase, CommaList, Settings, Text, Texts, option


class ReadSettings(Settings):
    """Reading the data"""

    group: Texts = option((), "COL", "The column that holds each examinee's group. May be repeated.")
    reference: Texts = option(
        (), "LABEL", "The group that the others are compared with. Default: the largest."
    )
    focal: Texts = option((), "LABEL", "Compare only this group with the reference. May be repeated.")
    items: Texts = option((), "SPEC", "The item columns: names, globs (Q*) and ranges (Q1:Q40).")
    exclude: Texts = option((), "SPEC", "Columns that are not items.")
    match: Text = option(None, "COL", "Match on this outside score instead of the test's own.")
    form: Text = option(None, "COL", "The column that says which booklet each examinee took.")
    missing: Annotated[Literal["match", "wrong", "drop"] | None, AnyCase] = option(
        None, None, "What a blank means. Default: match, or wrong where answers are marked against a key."
    )
    missing_codes: CommaList = option((), "9,99", "Values that stand for a blank.")
    key: Text = option(None, "FILE", "Mark raw answers against this key.")
    weights: Text = option(None, "COL", "Sampling weights. Standard errors become design-based.")
    cluster: Text = option(None, "COL", "The primary sampling unit, such as the school.")
    replicate_weights: Texts = option((), "SPEC", "Columns of replicate weights.")
