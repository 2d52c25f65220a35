"""Join the records of parts into one, and take them out again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from difkit.analysis.parts.names import Failure, PartName, part_keys
from difkit.analysis.record import AnalysisRecord, Part
from difkit.cautions import Caution
from difkit.errors import InputError, listing
from difkit.settings.analysis import AnalyzeSettings
from difkit.stored import record_fields, record_tables

Named = tuple[PartName, AnalysisRecord]


def join(
    parts: Sequence[Named], settings: AnalyzeSettings, failures: Sequence[Failure] = ()
) -> AnalysisRecord:
    """Return one record for these plain ones. There must be at least one."""
    records = [record for _, record in parts]
    tables = stack([(name, _tables(record)) for name, record in parts])
    own = {name: tables.pop(name) for record in records for name in record.method_tables if name in tables}
    steps = {step: works for record in records for step, works in record.procedure.steps.items()}
    # The scales of a test have the same examinees.
    examinees: dict[object, int] = defaultdict(int)
    for name, record in parts:
        examinees[name.test, name.subset] = max(examinees[name.test, name.subset], record.n_examinees)
    fields: dict[str, Any] = tables
    return AnalysisRecord(
        **fields,
        method_tables=own,
        parts=tuple(
            Part(name, _with_tables(record, lambda _, table: table.clear())) for name, record in parts
        ),
        failures=tuple(failures),
        settings=settings,
        procedure=replace(records[0].procedure, steps=steps),
        source=tuple(dict.fromkeys(file for record in records for file in record.source)),
        n_examinees=sum(examinees.values()),
        notes=_notes(parts),
        cautions=_cautions(parts),
    )


def join_tests(outcomes: Mapping[str, AnalysisRecord | str]) -> AnalysisRecord:
    """Return one record for tests that have each a record, which may have parts, or the cause of their failure."""
    parts: list[Named] = []
    failures: list[Failure] = []
    for test, outcome in outcomes.items():
        if isinstance(outcome, str):
            failures.append(Failure(PartName(test), outcome))
        else:
            parts += [(replace(name, test=test), part) for name, part in split(outcome)]
            failures += [
                replace(failure, name=replace(failure.name, test=test)) for failure in outcome.failures
            ]
    if not parts:
        raise InputError("\n".join(failure.text for failure in failures))
    record = join(parts, parts[0][1].settings, failures)
    return replace(record, notes=(*_unlike_references(parts), *record.notes))


def _unlike_references(parts: Sequence[Named]) -> Iterator[str]:
    """Each test takes its own largest group unless one is named, and then the same sign means different things."""
    references: dict[str, dict[str | None, str]] = defaultdict(dict)
    for name, part in parts:
        for group, reference in part.comparisons["group", "reference"].rows():
            if not part.settings.pooled and group not in part.settings.covariate:
                references[group].setdefault(name.test, reference)
    for group, by_test in references.items():
        if len(labels := dict.fromkeys(by_test.values())) > 1:
            yield (
                f"The reference of '{group}' differs between the tests ({listing(labels)}), and with it the signs. "
                "For the same one in all, name it with --reference."
            )


def split(record: AnalysisRecord) -> list[Named]:
    """Return each part as the record that it would be alone. A record without parts is its own only one."""
    if not record.parts:
        return [(PartName(), record)]
    keys = part_keys(record.items.columns)
    pieces = {name: table.partition_by(keys, as_dict=True) for name, table in _tables(record).items()}

    def filled(part: Part) -> AnalysisRecord:
        values = tuple(getattr(part.name, key) for key in keys)
        return _with_tables(part.facts, lambda name, empty: pieces[name].get(values, empty)[empty.columns])

    return [(part.name, filled(part)) for part in record.parts]


def stack(parts: Sequence[tuple[PartName, Mapping[str, pl.DataFrame]]]) -> dict[str, pl.DataFrame]:
    """Join the parts' tables name by name, under leading columns. What a part lacks is null."""
    keys = part_keys({key for name, _ in parts for key in name.keys})
    pieces = defaultdict(list)
    for name, tables in parts:
        for title, table in tables.items():
            leading = (pl.Series(key, [name.keys.get(key)] * len(table), pl.String) for key in keys)
            pieces[title].append(pl.DataFrame([*leading, *table]))
    return {title: pl.concat(some, how="diagonal_relaxed", rechunk=True) for title, some in pieces.items()}


def _tables(record: AnalysisRecord) -> dict[str, pl.DataFrame]:
    return record_tables(record) | record.method_tables


def _with_tables(
    record: AnalysisRecord, change: Callable[[str, pl.DataFrame], pl.DataFrame]
) -> AnalysisRecord:
    tables = {name: change(name, table) for name, table in record_tables(record).items()}
    own = {name: change(name, table) for name, table in record.method_tables.items()}
    fields: dict[str, Any] = {**record_fields(record), **tables, "method_tables": own}
    return AnalysisRecord(**fields)


def _notes(parts: Sequence[Named]) -> tuple[str, ...]:
    """Return each note once, after the tests or parts that it is about unless it is about all."""
    about: dict[str, list[PartName]] = defaultdict(list)
    for name, record in parts:
        for note in dict.fromkeys(record.notes):
            about[note].append(name)
    in_test = Counter(name.test for name, _ in parts)

    def titled(note: str, names: list[PartName]) -> str:
        have_it = Counter(name.test for name in names)
        titles = (name.test if have_it[name.test] == in_test[name.test] else name.title for name in names)
        return f"{listing((f'({title})' for title in dict.fromkeys(titles)), 3)} {note}"

    return tuple(note if len(names) == len(parts) else titled(note, names) for note, names in about.items())


def _cautions(parts: Sequence[Named]) -> tuple[Caution, ...]:
    """Return each test's cautions once. They are about its whole file, so its parts all have the same."""
    once = {(name.test, caution.text): caution for name, record in parts for caution in record.cautions}
    return tuple(
        replace(caution, text=f"({test}) {text}") if test else caution
        for (test, text), caution in once.items()
    )
