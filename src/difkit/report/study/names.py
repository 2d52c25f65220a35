"""A study's tests as people know them. Specs and tables of results keep the codes."""

from dataclasses import replace
from typing import Any

import polars as pl

from difkit.methods import registry
from difkit.report.declared import title
from difkit.stored import record_tables
from difkit.studies.record import StudyRecord
from difkit.studies.recorded import methods_of

_LOGISTIC = "logistic regression's"
# The name, and what it is. T1 to T6 are as in Fidalgo et al. (2014).
_TESTS = {
    "lrt_joint": ("Logistic joint LRT", f"{_LOGISTIC} likelihood-ratio test of any DIF, T1"),
    "lrt_uniform": ("Logistic uniform LRT", f"{_LOGISTIC} likelihood-ratio test of uniform DIF, T2"),
    "wald_uniform": ("Logistic uniform Wald", f"{_LOGISTIC} Wald test of uniform DIF, T3"),
    "wald_uniform_m3": ("Logistic full-model Wald", "the group term beside the interaction, T4; unsound"),
    "lrt_nonuniform": (
        "Logistic nonuniform LRT",
        f"{_LOGISTIC} likelihood-ratio test of nonuniform DIF, T5",
    ),
    "wald_nonuniform": ("Logistic nonuniform Wald", f"{_LOGISTIC} Wald test of nonuniform DIF, T6"),
    "wald_joint": ("Logistic joint Wald", f"{_LOGISTIC} Wald test of any DIF, with 2 df"),
    "mh": ("Mantel-Haenszel", "the Mantel-Haenszel chi-square"),
    "severity": ("difkit's verdict", "class B or C"),
    "effect": ("Verdict's uniform test", "the verdict's test of uniform DIF"),
    "crossing": ("Verdict's crossing test", "the verdict's test of crossing DIF"),
    "highest": ("Highest class", "class B or C by either ETS rule, or by Jodoin and Gierl's"),
}


def name_of(test: str) -> str:
    return _TESTS[test][0] if test in _TESTS else title(test)


def meaning_of(test: str) -> str:
    if test in _TESTS:
        return _TESTS[test][1]
    method = registry.method(methods_of(test)[0])
    return f"{'class B or C' if test in method.classes else 'a test'}, from {method.title}"


def names_of(record: StudyRecord) -> dict[str, str]:
    """Return each recorded test's name, by its code. Two that would share a name keep their codes beside it."""
    names = [name_of(test) for test in record.spec.record.tests]
    pairs = zip(record.spec.record.tests, names, strict=True)
    return {test: name if names.count(name) == 1 else f"{name} ({test})" for test, name in pairs}


def named(record: StudyRecord) -> StudyRecord:
    """Return the record with names in the place of codes in its tables."""
    names = pl.col("test").replace(names_of(record))
    tables: dict[str, Any] = {
        name: t.with_columns(names) for name, t in record_tables(record).items() if len(t)
    }
    return replace(record, **tables)
