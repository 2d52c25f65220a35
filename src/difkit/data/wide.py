"""Read a table with a row for each examinee and a column for each item."""

import re
from collections import Counter
from typing import Any

import numpy as np

from difkit.data.assembly import Coded, assemble
from difkit.data.formats.table import CellTable, RowBatch, no_rows
from difkit.data.limits import check_items
from difkit.data.names import fold
from difkit.data.remedies import as_blank, as_scores
from difkit.data.responses import Responses
from difkit.data.roles import choosing
from difkit.data.roles.examinees import Examinees
from difkit.data.scoring.cells import Codes, Marks
from difkit.data.scoring.encoding import encode
from difkit.data.scoring.keys import Key, read_key
from difkit.data.spool import Spool
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

_NO_ANSWER = re.compile(
    r"do(n.?t| not) know|dk|n/?a|(not|in) ?applicable|does not apply|refused|missing|omitted|skipped|"
    r"no (answer|response)|not (answered|reached|administered)|prefer not to \w+"
)


def read_wide(
    table: CellTable, settings: ReadSettings, key: Key | None, given_key: Any, keep_answers: bool
) -> Responses:
    """Choose the items from the table's head, then code every row in one pass."""
    if not len(table.head):
        raise no_rows(table)
    examinees = Examinees(table, settings)
    if key is None and settings.key is not None:
        key = read_key(settings, given_key, table.names)
    proposal = choosing.propose_roles(table, examinees.taken, settings, key)
    if proposal.doubts:
        raise proposal.doubts[0].refusal()
    columns, notes = proposal.columns("item"), proposal.notes()
    check_items(len(columns))
    items = [table.names[i] for i in columns]
    seen: Counter[str] = Counter()
    if key or settings.correct is not None:
        for column in columns:
            seen.update(table.head.profile(column))
    scorer = Marks(key, items, seen, settings, keep_answers) if key else Codes(settings, seen)
    if key and (absent := key.by_name.keys() - set(map(fold, table.names))):
        notes.append(f"In the key but not in the data: {listing(sorted(absent))}.")
    places: list[RowBatch] = []

    def locate(name: str, code: int) -> str:
        item = coded.items.index(name)
        masks = (part["scores"][:, item] == code for part in parts)
        return next(
            rows.place(int(mask.argmax())) for rows, mask in zip(places, masks, strict=True) if mask.any()
        )

    parts = Spool(bounded=bool(table.head.source))
    coded = Coded(items, parts, scorer, locate, notes=[*table.notes, *notes])
    for batch in filter(len, table.batches(columns, sorted(examinees.taken))):
        described = examinees.read(batch)
        arrays, highest, has_blanks = encode(batch, columns, items, scorer)
        parts.add(arrays | described)
        places.append(RowBatch([], batch.numbers, batch.source))
        coded.rows += len(batch)
        coded.highest, coded.has_blanks = max(coded.highest, highest), coded.has_blanks or has_blanks
    responses = assemble(coded, examinees, settings)
    if coded.has_blanks and not (settings.items or key or isinstance(table.head.columns, np.ndarray)):
        # A column that was empty in the head has not had its name checked.
        kept = set(responses.items)
        if doubt := choosing.odd_columns(
            [i for i in columns if table.names[i] in kept], table.names, settings, {}
        ):
            raise doubt.refusal()
    if table.value_labels and isinstance(scorer, Codes) and not scorer.pair and settings.max_score is None:
        _refuse_non_answers(table, responses, settings)
    return responses


def _refuse_non_answers(table: CellTable, responses: Responses, settings: ReadSettings) -> None:
    """Stop at a code on the scale that an SPSS or Stata file labels "Don't know" or the like."""
    tops = dict(zip(responses.items, responses.top.tolist(), strict=True))
    for column, labels in table.value_labels.items():
        if (top := tops.get(table.names[column], 0)) < 2:
            continue
        ends = responses.lowest_code, responses.lowest_code + top
        for code in map(str, ends):
            if code not in settings.missing_codes and _NO_ANSWER.fullmatch(fold(labels.get(code, ""))):
                raise InputError(
                    f"Code {code} of '{table.names[column]}' is labelled '{labels[code]}', but would count as an end "
                    "of the scale.",
                    *as_blank([code], settings),
                    as_scores(*ends),
                )
