"""A report as its committee reads it."""

from difkit.report.analysis import report
from difkit.report.model.document import Beside, Card, Folded, Technical
from difkit.report.render import terminal
from difkit.settings.reporting import ReportSettings


def blocks_of(result):
    return report.document(result, ReportSettings()).blocks


def flat(blocks):
    """Yield the blocks of the committee's copy, and of any card."""
    for block in blocks:
        if isinstance(block, Card | Folded):
            yield from flat(block.blocks)
        elif not isinstance(block, Technical):
            yield from block.words if isinstance(block, Beside) else [block]


def text_of(blocks):
    return " ".join(terminal.render(flat(blocks)).split())


def card(result, item):
    return text_of([block for block in blocks_of(result) if isinstance(block, Card) and block.item == item])
