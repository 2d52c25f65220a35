"""The words of an exam's report or of a questionnaire's. phrases.toml has both."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from difkit.analysis.record import AnalysisRecord
from difkit.errors import respelled

_USUAL = {"ordered": "exam", "reversed": "questionnaire", "yes_no": "questionnaire"}


@cache
def read(name: str) -> dict[str, Any]:
    """Return one of the TOML files beside this module."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def wording_of(record: AnalysisRecord) -> str:
    """Return the wording that was asked for, or "questionnaire" if every item is on one rating scale."""
    categories = record.items["n_categories"].drop_nulls().unique().to_list()
    one_scale = len(categories) == 1 and categories[0] > 2
    return record.settings.wording or ("questionnaire" if one_scale else "exam")


def say(wording: str, phrase: str, **fields: object) -> str:
    ways = read("phrases")[phrase]
    return (ways.get(wording) or ways[_USUAL[wording]]).format(**fields)


def swapped(wording: str, template: str) -> str:
    """Return text of our own that was written for an exam, in this wording."""
    if wording == "exam":
        return template
    swaps = read("phrases")["swaps"]
    return re.sub(rf"(?<![\w.])({'|'.join(swaps)})", lambda found: swaps[found[0]], template)


def without_options(text: str) -> str:
    """Return the sentences of `text` that name no option, which would mean nothing to a committee."""
    sentences = re.split(r"(?<=[.?])\s+", text)
    return " ".join(sentence for sentence in sentences if respelled(sentence, str.upper) == sentence)
