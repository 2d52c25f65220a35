"""Split strings of responses, as scanners write them, into items."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.limits import check_items
from difkit.data.names import fold
from difkit.data.people.named import named_columns
from difkit.data.values import as_texts, plain
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings


def split_strings(table: CellTable, settings: ReadSettings) -> CellTable:
    """Where one column holds all of an examinee's responses ("ABDCA..."), make a column of each character."""
    if len(table.names) > 12 or isinstance(table.head.columns, np.ndarray) or settings.long or settings.fixed:
        return table
    if (found := _find_strings(table, settings)) is None:
        return table
    length, at = found
    check_items(length)
    items = [f"Q{j + 1}" for j in range(length)]
    if set(items) & set(table.names):
        return table

    def split(batch: RowBatch) -> RowBatch:
        texts = as_texts(batch.columns[at])
        if (uneven := ~texts.str.len_chars().fill_null(0).is_in([0, length])).any():
            row = uneven.arg_true()[0]
            raise InputError(
                f"'{table.names[at]}' has {len(texts[row]):,} responses in {batch.place(row)}, where others have "
                f"{length:,}. Write a full stop for each blank, or give the positions with --fixed."
            )
        letters = texts.to_frame().select(pl.first().str.slice(j, 1).alias(items[j]) for j in range(length))
        return replace(batch, columns=[*batch.columns[:at], *batch.columns[at + 1 :], *letters.get_columns()])

    source = replace(table, batches=lambda scores, others: table.batches([], range(len(table.names))))
    moved = {i: i - 1 if i > at else i for i in range(len(table.names)) if i != at}
    note = f"Each character of '{table.names[at]}' was read as an item, Q1 to Q{length}."
    return replace(
        source.changed(split),
        names=[*table.names[:at], *table.names[at + 1 :], *items],
        value_labels={moved[i]: labels for i, labels in table.value_labels.items() if i != at},
        wording={moved[i]: text for i, text in table.wording.items() if i != at},
        notes=(*table.notes, note),
    )


def _find_strings(table: CellTable, settings: ReadSettings) -> tuple[int, int] | None:
    """Return the (length, column) of equally long strings of few letters, where no other columns could be items."""
    excluded = {fold(name) for text in settings.exclude for name in (text, *text.split(","))}
    taken = named_columns(settings) | excluded
    free = [i for i, name in enumerate(table.names) if fold(name) not in taken]
    samples = {i: [value for value in table.head.sample(i) if value not in (None, "")] for i in free}
    lengths = {
        i: Counter(map(len, sample)).most_common(1)[0]
        for i, sample in samples.items()
        if sample
        and all(isinstance(value, str) for value in sample)
        and len(set("".join(sample).upper())) < 13
        # Examinees' strings differ, where an answer such as "Not at all" stands again and again.
        and len(set(sample)) > min(len(sample) / 4, 7)
    }
    strings = [(length, i) for i, (length, count) in lengths.items() if count > 0.8 * len(samples[i])]
    short = [i for i, sample in samples.items() if all(len(plain(value)) < 3 for value in sample)]
    return max(strings) if strings and max(strings)[0] >= 6 and len(short) <= 2 else None
