"""Run methods on comparisons: purify, run the further methods, and reach the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from difkit.analysis.purification import Purified, check_anchor, purify, replaced
from difkit.analysis.stage import SHARED_COLUMNS, p_column, run_stage, skips_work
from difkit.analysis.verdict.model import MODEL
from difkit.analysis.verdict.rule import verdict_columns
from difkit.arrays import Bools, Ints
from difkit.columns import Columns, erased
from difkit.data.names import select
from difkit.data.responses import Comparisons
from difkit.methods import registry
from difkit.methods.classes import A
from difkit.methods.method import Method
from difkit.methods.status import NO_OVERLAP, NO_VARIATION, TOO_FEW
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching


@dataclass(frozen=True)
class Job:
    """What is to be run, and on what."""

    settings: MethodSettings
    # The matching that every method starts from.
    start: Matching
    # Those with an anchor of their own come first.
    methods: tuple[Method, ...]
    # How each of those gets its anchor: outside, given, none, two-stage or iterative.
    modes: dict[str, str]
    verdict: bool
    # With covariates: the columns of the verdict's model, which was fitted to all groupings at once.
    model: Columns | None = None

    @classmethod
    def of(
        cls,
        comparisons: Comparisons,
        settings: MethodSettings,
        methods: Sequence[str],
        *,
        purify: Mapping[str, str] | None = None,
        studied: Ints | None = None,
        verdict: bool = True,
    ) -> Self:
        """`purify` overrides the settings' purification for single methods. The verdict brings lr and mh.

        With `studied`, other items are computed only where purification, adjustment or the verdict needs them.
        """
        responses, anchor, fixed = comparisons.responses, None, None
        if settings.anchor:
            named = select(settings.anchor, responses.items, "anchor")
            anchor, fixed = np.isin(range(len(responses.items)), named), "given"
        if not responses.matched_on.has_anchor:
            fixed = "outside"
        start = replace(
            Matching.of(comparisons, anchor), studied=None if settings.adjust or verdict else studied
        )
        if anchor is not None:
            check_anchor(start, anchor)
        if responses.matched_on.estimated:
            from difkit.analysis.trait.matching import on_trait

            start = on_trait(start, settings)
        chosen = registry.chosen(["lr", "mh", *methods] if verdict else methods)
        modes = {
            m.name: fixed or (purify or {}).get(m.name, settings.purify) for m in chosen if m.significance
        }
        return cls(settings, start, chosen, modes, verdict)


@dataclass(frozen=True)
class Outcome:
    """What a job found."""

    job: Job
    # By method, for those with an anchor of their own.
    purified: dict[str, Purified]
    # Every method's columns and tables, and the verdict's, shaped (comparison, item).
    columns: Columns


def run_job(job: Job) -> Outcome:
    return conclude(job, purify_all(job, first_stage(job)))


def first_stage(job: Job) -> dict[str, Purified]:
    """Return the results, before purification, of the methods that are purified."""
    methods = [m for m in job.methods if job.modes.get(m.name) in ("two-stage", "iterative")]
    found = run_stage(methods, _trial(job), job.settings)
    return {m.name: Purified.at_first_stage(found[m.name], job.start, "none") for m in methods}


def purify_all(job: Job, first: dict[str, Purified]) -> dict[str, Purified]:
    return {name: _purified(job, registry.method(name), result.columns) for name, result in first.items()}


def conclude(job: Job, purified: dict[str, Purified]) -> Outcome:
    """Run the methods that have no results yet, each on its anchor, and reach the verdict."""
    anchors = {name: purified[name].anchors if name in purified else job.start.anchors for name in job.modes}
    further = [method for method in job.methods if method.name not in purified]
    if job.verdict and not job.model:
        further.append(MODEL)
        anchors[MODEL.name] = job.start.anchors
    found = {name: result.columns for name, result in purified.items()} | _run_on(job, further, anchors)

    columns: Columns = {}
    for method in reversed(job.methods):
        # The first method's status and sizes are the item's.
        columns |= found[method.name]
    if job.verdict:
        columns |= verdict_columns(columns, job.model or found[MODEL.name], job.start, job.settings)
        anchors[MODEL.name] = columns["anchor_verdict"]
    if "status" in columns and (columns["status"] >= NO_VARIATION).any():
        hopeless = np.isin(columns["status"], (NO_VARIATION, NO_OVERLAP, TOO_FEW))
        columns = erased(columns, hopeless, kept=SHARED_COLUMNS)
    has_anchor = job.start.responses.matched_on.has_anchor
    columns |= {f"anchor_{name}": anchor & has_anchor for name, anchor in anchors.items()}
    every = {
        name: purified.get(name) or Purified.at_first_stage(found[name], job.start, mode)
        for name, mode in job.modes.items()
    }
    return Outcome(job, every, columns)


def _run_on(job: Job, methods: Sequence[Method], anchors: dict[str, Bools]) -> dict[str, Columns]:
    """Methods with the same anchors share their tables. One without its own takes Mantel-Haenszel's."""
    alike: dict[bytes, tuple[Bools, list[Method]]] = {}
    for method in methods:
        anchor = anchors[method.name if method.name in anchors else "mh"]
        alike.setdefault(anchor.tobytes(), (anchor, []))[1].append(method)
    found: dict[str, Columns] = {}
    for anchor, sharing in alike.values():
        found |= run_stage(sharing, replace(job.start, anchors=anchor), job.settings)
    return found


def _trial(job: Job) -> Matching:
    return replace(job.start, final=False, studied=None)


def _purified(job: Job, method: Method, first: Columns) -> Purified:
    settings, start, iterative = job.settings, job.start, job.modes[method.name] == "iterative"

    def stage(matching: Matching) -> Columns:
        return run_stage([method], matching, settings)[method.name]

    def leaves(columns: Columns) -> Bools:
        if settings.purify_on == "effect" and method.effect:
            return np.any([columns[name] > A for name in method.effect], axis=0)
        tests = method.anchor_tests(start.responses.matched_on)
        return np.any([columns[p_column(test, settings)] < settings.alpha for test in tests], axis=0)

    result = purify(stage, leaves, _trial(job), first, iterative=iterative, studied=start.studied)
    # A method may skip work until it is told that a stage is the last.
    unfinished = (result.stages == 1) | iterative
    if skips_work(method, start, settings) and unfinished.any():
        last = replace(start, which=start.which[unfinished], anchors=result.anchors[unfinished])
        result = replace(result, columns=replaced(result.columns, stage(last), unfinished))
    return result
