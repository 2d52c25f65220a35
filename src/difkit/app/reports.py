"""A result as the report's own renderer shows it, but for a reader who has buttons and no command line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from markupsafe import Markup

from difkit.cautions import Caution
from difkit.report.analysis import cautions
from difkit.report.analysis.comparison import FLAGS, comparisons
from difkit.report.model.document import (
    Block,
    Bullets,
    Facts,
    Folded,
    Later,
    Paragraph,
    Review,
    Table,
    Technical,
    in_words,
)
from difkit.report.render import page
from difkit.settings.recipe import Options

# Users' text is escaped, so this is always the renderer's own markup.
_CAUTION = re.compile(r'<p class="caution">.*?</p>')
_MOST_NAMED = 12


def report_html(
    result: Any, options: Options, key: str, plain: Callable[[str], str], doubt_html: Callable[[Caution], str]
) -> Markup:
    """Return the report, with `doubt_html` for each caution under its headline.

    The browser keeps the committee's decisions under `key`, so that they outlast a change of settings.
    """
    document = result._document(options)
    body = page.body(replace(document, blocks=list(_reworded(plain, key, document.blocks))))
    shown = map(doubt_html, _doubts(result))
    return Markup(_CAUTION.sub(lambda found: next(shown, found[0]), body))


def _doubts(result: Any) -> Iterable[Caution]:
    """Return the cautions that a report begins with, in its order."""
    return (
        cautions.doubts(comparisons(result)) if result.kind == "analysis" else getattr(result, "cautions", ())
    )


def _reworded(plain: Callable[[str], str], key: str, blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Paragraph(text, "code"):
                # Any but the command that repeats the run is a remedy to paste.
                yield from [block] if text.startswith("difkit") else []
            case Paragraph(text, "plain" | "lead" | "caution" | "warning" | "note"):
                yield replace(block, text=plain(text))
            case Bullets(lines):
                yield Bullets(list(map(plain, lines)))
            case Facts(pairs):
                yield replace(block, pairs=[(plain(term).strip("“”"), text) for term, text in pairs])
            case Table():
                yield replace(block, note=plain(block.note))
            case Folded():
                yield replace(block, blocks=Later(partial(_reworded, plain, key, block.blocks)))
            case Technical():
                yield Technical(list(_reworded(plain, key, block.blocks)))
            case Review():
                yield replace(block, key=key)
            case _:
                yield block


def flag_changes(before: Any, now: Any) -> str:
    """Say which flags came and went between two analyses."""
    old, new = _flags(before), _flags(now)
    changes: dict[str, Sequence[str]] = {
        "Newly flagged": [item for item in new if item not in old],
        "No longer flagged": [item for item in old if item not in new],
        "In another class": [f"{i} ({old[i]} to {new[i]})" for i in new if old.get(i, new[i]) != new[i]],
    }
    said = [f"{what}: {in_words(items, _MOST_NAMED)}." for what, items in changes.items() if items]
    return " ".join(said) or ("The same items are flagged." if new else "Still no item is flagged.")


def _flags(result: Any) -> dict[str, str]:
    """Return each flagged item's highest class."""
    flagged = result.items.filter(pl.col("severity").is_in(FLAGS))
    return dict(flagged.group_by("item", maintain_order=True).agg(pl.col("severity").max()).iter_rows())
