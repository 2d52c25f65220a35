"""Settings of the files that --out writes."""

from typing import Annotated, Literal

from difkit.settings.base import AnyCase, File, Settings, Text, option


class WordingSettings(Settings):
    """Wording"""

    wording: Annotated[Literal["exam", "questionnaire"] | None, AnyCase] = option(
        None,
        None,
        "The words of the reports. Default: questionnaire where every item is on one rating scale.",
    )


class ReportSettings(WordingSettings):
    """Reports"""

    title: Text = option(None, "TEXT", "The title of an HTML or Word report.")
    item_texts: File = option(
        None, "FILE", "A table of item names and their wording, which the report puts on the items' cards."
    )
    decisions: File = option(
        None, "FILE", "A committee's decisions, as an HTML report downloads them, to show again."
    )
    technical: bool = option(
        False, None, "Add the technical tables to a Word report, and to a printed HTML one."
    )
    plot: Text = option(
        None, "NAME", "What a .png, .svg or .pdf shows, such as an item's name. Default: the overview."
    )
