"""Settings that say what a file holds."""

from pathlib import Path
from typing import Annotated, Literal

from difkit.settings.base import AnyCase, CommaList, Pairs, Phrases, Settings, Takes, Text, Texts, option

STANDARD_INPUT = Path("-")
# In Python, a column's values may stand in place of its name.
Column = Annotated[Text, Takes("str | Array | None")]
Columns = Annotated[Texts, Takes("str | Array | Mapping[str, Array] | None")]
Table = Annotated[Text, Takes("PathLike | Array | Mapping[Any, Any] | None")]


class _People(Settings):
    """Who is compared"""

    group: Columns = option(
        (),
        "COL",
        "Each examinee's group: a column, a+b to cross two, or file for a group a file. May be repeated.",
    )
    reference: Texts = option(
        (), "LABEL", "The group that the others are compared with. Default: the largest."
    )
    focal: Texts = option((), "LABEL", "Compare only this group with the reference. May be repeated.")
    covariate: Columns = option(
        (),
        "COL",
        "Test this column too, with every group and covariate adjusted for the others. May be repeated.",
    )
    by: Column = option(None, "COL", "Make a separate analysis for each value of this column.")
    where: Texts = option(
        (), "COL=VALUE", "Keep these rows. Also !=, <, <=, > and >=, and a,b for either. May be repeated."
    )
    bands: Texts = option(
        (), "COL=CUTS", "Cut a column into bands: age=40,65 is under 40, 40 to under 65, and 65 or over."
    )
    labels: Texts = option((), "COL:CODE=NAME", "Names for a column's codes, such as sex:1=male,2=female.")
    id: Column = option(None, "COL", "The column that identifies each examinee.")
    join: Table = option(None, "FILE", "Take further columns from this file, by --id.")


class _Items(_People):
    """The items"""

    items: Texts = option((), "SPEC", "The item columns: names, globs (Q*) and ranges (Q1:Q40).")
    exclude: Texts = option((), "SPEC", "Columns that are not items.")
    item_map: Annotated[Text, Takes("PathLike | Array | None")] = option(
        None, "FILE", "A table with a row for each item: its role, scale, key, recode, reverse and text."
    )
    scale: Pairs = option((), "NAME=SPEC", "A subscale, matched on its own items. May be repeated.")
    field_test: Texts = option((), "SPEC", "Items that are studied, and do not count in the score.")
    match: Column = option(None, "COL", "Match on this outside score instead of the test's own.")
    form: Column = option(None, "COL", "The column that says which booklet each examinee took.")


class _Scores(_Items):
    """Scores and blanks"""

    missing: Annotated[Literal["match", "wrong", "drop"] | None, AnyCase] = option(
        None, None, "What a blank means. Default: match, or wrong where answers are marked against a key."
    )
    missing_codes: CommaList = option((), "9,99", "Values that stand for a blank.")
    key: Table = option(
        None,
        "FILE",
        "Mark raw answers against a key: a file, a string such as ACBD, or KEY for a row so labelled.",
    )
    correct: Text = option(None, "CODE", "The code for a right answer, such as Y. The other codes are wrong.")
    recode: Pairs = option((), "CODE=SCORE,...", "What codes score, such as 10=1,70=0,96=blank.")
    levels: Phrases = option(
        (), "ANSWERS", "A rating scale's answers from lowest to highest, such as never,sometimes,often."
    )
    max_score: int | None = option(
        None, "N", "The scale's highest code. Vouches for rare or unused codes up to it.", ge=1, le=127
    )
    reverse: Texts = option((), "SPEC", "Reverse-worded items, whose scale is turned round.")
    as_is: bool = option(
        False, None, "Go on although the scores look wrong. The output still says what looked wrong."
    )


class _Design(_Scores):
    """The sampling design"""

    weights: Column = option(None, "COL", "Sampling weights. Standard errors become design-based.")
    cluster: Column = option(None, "COL", "The primary sampling unit, such as the school.")
    strata: Column = option(None, "COL", "The sampling strata. Clusters are nested in them.")
    replicate_weights: Columns = option((), "SPEC", "Columns of replicate weights.")
    replicate_method: Annotated[Literal["fay", "brr", "jk1", "jk2", "jk2-full"] | None, AnyCase] = option(
        None,
        None,
        "How the replicates were made: fay in PISA, jk2-full in TIMSS since 2015, jk2 in TIMSS before.",
    )
    fay: float = option(0.5, "K", "Fay's factor, for --replicate-method fay.", ge=0, lt=1)
    jackknife_zones: CommaList = option(
        (), "ZONE,HALF", "Build the replicate weights from these two columns: JKZONE,JKREP in TIMSS."
    )


class ReadSettings(_Design):
    """Reading the file"""

    long: CommaList = option(
        (), "PERSON,ITEM,SCORE", "The three columns of long data, which have a row for each response."
    )
    fixed: CommaList = option(
        (), "NAME=FROM-TO,...", "Positions in a fixed-width file, such as id=1-4,sex=6,responses=8-47."
    )
    sheet: Text = option(None, "NAME", "The workbook's sheet, by name or by number from 1.")
    no_header: bool = option(False, None, "The first row holds data. Columns are named V1, V2 and so on.")
    encoding: Text = option(None, "NAME", "The text's encoding, if not UTF-8, UTF-16 or Windows-1252.")

    @property
    def screens(self) -> bool:
        """Whether a screening follows, which needs each examinee's answers side by side."""
        return False

    @property
    def makes_parts(self) -> bool:
        """Whether subsets and scales are taken one at a time."""
        return False

    @property
    def matches_on_totals(self) -> bool:
        """Whether examinees are matched on sums of their answers, which must then be comparable."""
        return self.match is None

    @property
    def keeps_rows(self) -> bool:
        """Whether each examinee's place in the data is needed."""
        return False
