"""Settings of the files that --out writes."""

from difkit.settings.base import File, Settings, Text, option


class ReportSettings(Settings):
    """Reports"""

    title: Text = option(None, "TEXT", "The title of an HTML or Word report.")
    item_texts: File = option(
        None, "FILE", "A table of item names and their wording, which the report puts on the items' cards."
    )
    plot: Text = option(
        None, "NAME", "What a .png, .svg or .pdf shows, such as an item's name. Default: the overview."
    )
