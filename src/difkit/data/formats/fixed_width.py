"""Read the fixed-width lines that scanners and older testing programs write."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from difkit.data.formats.table import CellTable, RowBatch, column_names, empty_file, filled_rows
from difkit.data.limits import LONGEST_ROW_BYTES, check_items
from difkit.errors import InputError

_FIELD = re.compile(r"(.+?)\s*[=:]\s*([1-9]\d{0,6})(-(\d{0,7}))?")
_RESPONSES = ("responses", "answers", "items")
_EXAMPLE = "'id=1-4,group=6,responses=8-47'"


def read_fixed_width(blocks: Iterator[bytes], fields: Sequence[str], source: str) -> CellTable:
    """Cut each line at the positions in `fields`. Each character of `responses` is an item: Q1, Q2, ..."""
    first = next(blocks, b"")
    longest = max(len(line.rstrip()) for line in first.decode().split("\n"))
    if not longest:
        raise empty_file(source)
    names, spans = _spans(fields, longest)
    cuts = [pl.first().str.slice(start, length).alias(str(i)) for i, (start, length) in enumerate(spans)]

    def parsed() -> Iterator[RowBatch]:
        number = 1
        for block in chain([first], blocks):
            lines = pl.Series([block.decode().removesuffix("\n")]).str.split("\n").explode()
            # Editors trim the spaces that stand for last blanks, so only an unfinished last line is suspect.
            if not block.endswith(b"\n") and 0 < len(lines[-1].strip("\x1a")) < max(map(sum, spans)):
                raise InputError(
                    f"The last line of '{source}' is short and unfinished, so the file may have been cut off. "
                    "If it is whole, end it with a line break."
                )
            yield filled_rows(lines.to_frame().select(cuts), number, source)
            number += len(lines)

    batches = parsed()
    head = next(batches)
    return CellTable(names, head, lambda scores, others: chain([head], batches))


def _spans(fields: Sequence[str], longest: int) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the names, and each one's (start from 0, length)."""
    names, spans, items = list[str](), list[tuple[int, int]](), 0
    taken: set[int] = set()
    for field in fields:
        if not (parts := _FIELD.fullmatch(field)):
            raise InputError(f"--fixed cannot hold '{field}'. Write NAME=FROM-TO, as in {_EXAMPLE}.")
        name, start = parts[1], int(parts[2]) - 1
        end = int(parts[4] or longest) if parts[3] else start + 1
        if is_items := name.lower() in _RESPONSES:
            check_items(items + end - start)
        if (
            not start < min(end, longest)
            or end > LONGEST_ROW_BYTES
            or not taken.isdisjoint(range(start, end))
        ):
            raise InputError(
                f"--fixed has '{field}', which is empty or overlaps another field. "
                f"Positions count from 1, and the longest line has {longest:,} characters."
            )
        taken.update(range(start, end))
        if is_items:
            names += [f"Q{items + j + 1}" for j in range(end - start)]
            spans += [(at, 1) for at in range(start, end)]
            items += end - start
        else:
            names.append(name)
            spans.append((start, end - start))
    if not items:
        raise InputError(f"--fixed needs a field named responses, as in {_EXAMPLE}.")
    return column_names(names), spans
