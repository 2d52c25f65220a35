"""Read a table with a row for each examinee and a column for each item."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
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
from difkit.data.roles.item_map import Entry
from difkit.data.roles.plan import Plan
from difkit.data.scoring.cells import Scorer
from difkit.data.scoring.encoding import encode
from difkit.data.scoring.keys import Key, read_key
from difkit.data.scoring.labelled import NO_ANSWER
from difkit.data.scoring.rules import find_rules
from difkit.data.scoring.sample import Sample
from difkit.data.spool import Spool
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings


def read_wide(
    table: CellTable,
    settings: ReadSettings,
    key: Key | None,
    given_key: Any,
    entries: Sequence[Entry],
    keep_answers: bool,
) -> Responses:
    """Choose the items from the table's head, then code every row in one pass."""
    if not len(table.head):
        raise no_rows(table)
    examinees = Examinees(table, settings)
    if key is None and settings.key is not None:
        key = read_key(settings, given_key, table.names)
    plan = Plan(table.names, settings, entries)
    proposal = choosing.propose_roles(table, examinees.taken, plan, key)
    if proposal.doubts:
        raise proposal.doubts[0].refusal()
    columns, notes = proposal.columns("item"), proposal.notes()
    check_items(len(columns))
    items = [table.names[i] for i in columns]
    sample = cache(lambda: Sample.of_columns(table.head, columns))
    labels = {table.names[i]: own for i, own in table.value_labels.items()}
    scorer = Scorer(
        items, find_rules(items, plan.entries, key, labels, sample, settings), sample, settings, keep_answers
    )
    if key and (absent := key.by_name.keys() - set(map(fold, table.names))):
        notes.append(f"In the key but not in the data: {listing(sorted(absent))}.")
    coded = _code_rows(table, columns, examinees, scorer, plan, [*table.notes, *notes])
    responses = assemble(coded, examinees, settings)
    if coded.has_blanks and not (plan.complete or key or isinstance(table.head.columns, np.ndarray)):
        # A column that was empty in the head has not had its name checked.
        kept = set(responses.items) - plan.chosen
        if doubt := choosing.odd_columns(
            [i for i in columns if table.names[i] in kept], table.names, settings, {}
        ):
            raise doubt.refusal()
    if labels and settings.max_score is None:
        _refuse_non_answers(labels, responses, scorer)
    return responses


def _code_rows(
    table: CellTable,
    columns: Sequence[int],
    examinees: Examinees,
    scorer: Scorer,
    plan: Plan,
    notes: Sequence[str],
) -> Coded:
    places: list[RowBatch] = []

    def locate(items: Sequence[str], name: str, code: int) -> str:
        item = items.index(name)
        masks = (part["scores"][:, item] == code for part in parts)
        return next(
            rows.place(int(mask.argmax())) for rows, mask in zip(places, masks, strict=True) if mask.any()
        )

    parts = Spool(bounded=bool(table.head.source))
    coded = Coded(scorer.items, parts, scorer, plan, locate, notes=list(notes))
    coded.wording = {table.names[i]: text for i, text in table.wording.items()}
    for batch in filter(len, table.batches(columns, examinees.beside(columns))):
        arrays, highest, has_blanks = scorer.run(partial(encode, batch, columns, scorer), first=not places)
        parts.add(arrays | examinees.beside_scores(batch, arrays["scores"]))
        places.append(RowBatch([], batch.numbers, batch.source))
        coded.rows += len(batch)
        coded.highest, coded.has_blanks = max(coded.highest, highest), coded.has_blanks or has_blanks
    return coded


def _refuse_non_answers(
    labels: Mapping[str, Mapping[str, str]], responses: Responses, scorer: Scorer
) -> None:
    """Stop at a code on the scale that an SPSS or Stata file labels "Don't know" or the like."""
    rules = dict(zip(scorer.items, scorer.rules.of_item, strict=True))
    for j, item in enumerate(responses.items):
        lowest = responses.lowest_code if responses.lowest_codes is None else int(responses.lowest_codes[j])
        ends, rule = (lowest, lowest + int(responses.top[j])), rules[item]
        for code in map(str, ends if responses.top[j] > 1 and item in labels and not rule.closed else ()):
            is_score = code not in rule.listed and code not in scorer.blanks
            if is_score and NO_ANSWER.fullmatch(fold(label := labels[item].get(code, ""))):
                raise InputError(
                    f"Code {code} of '{item}' is labelled '{label}', but would count as an end of the scale.",
                    *as_blank([code], scorer.settings),
                    as_scores(*ends),
                )
