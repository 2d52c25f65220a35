"""Run methods on comparisons, each with its own purification, and reach the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from difkit.analysis.purification import FEWEST_ANCHOR_ITEMS, Purified, purify, replaced
from difkit.analysis.stage import SHARED_COLUMNS, p_column, run_stage
from difkit.analysis.verdict import model as true_score
from difkit.analysis.verdict.rule import verdict_anchors, verdict_columns
from difkit.arrays import Bools, Ints
from difkit.data.names import select
from difkit.data.responses import Comparisons, Responses
from difkit.errors import InputError
from difkit.methods import registry
from difkit.methods.classes import A
from difkit.methods.method import Columns, Method
from difkit.methods.status import NO_OVERLAP, NO_VARIATION, TOO_FEW
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching, erased

_VERDICT = true_score.METHOD


@dataclass(frozen=True)
class Outcome:
    """The results of `run_methods`, as columns shaped (comparison, item)."""

    settings: MethodSettings
    # The matching that every method started from.
    start: Matching
    # By method, for those with an anchor of their own.
    first_stage: dict[str, Purified]
    purified: dict[str, Purified]
    # Methods matched on Mantel-Haenszel's anchor.
    followers: tuple[Method, ...]
    verdict: bool
    # The verdict's regression, if it was run with the first stage.
    corrected: Columns | None

    @cached_property
    def first(self) -> Columns:
        """The results before purification."""
        return self._columns(self.first_stage)

    @cached_property
    def final(self) -> Columns:
        return self._columns(self.purified)

    def _columns(self, results: dict[str, Purified]) -> Columns:
        found = [result.columns for result in results.values()]
        if self.followers:
            matching = replace(self.start, anchors=results["mh"].anchors)
            found += run_stage(self.followers, matching, self.settings).values()
        columns = {name: values for part in found for name, values in part.items()}
        # The first method's status and sizes are the item's.
        columns |= {name: found[0][name] for name in SHARED_COLUMNS if name in found[0]}
        anchors = {name: result.anchors for name, result in results.items()}
        if self.verdict:
            anchors[_VERDICT.name] = verdict_anchors(results["lr"])
            matching = replace(self.start, anchors=anchors[_VERDICT.name])
            corrected = self.corrected or run_stage([_VERDICT], matching, self.settings)[_VERDICT.name]
            columns |= verdict_columns(columns, corrected, self.settings)
        if "status" in columns and (columns["status"] >= NO_VARIATION).any():
            hopeless = np.isin(columns["status"], (NO_VARIATION, NO_OVERLAP, TOO_FEW))
            columns = erased(columns, hopeless, kept=SHARED_COLUMNS)
        outside = not self.start.comparisons.responses.matched_on.from_items
        return columns | {f"anchor_{name}": anchor & (not outside) for name, anchor in anchors.items()}


def run_methods(
    comparisons: Comparisons,
    settings: MethodSettings,
    methods: Sequence[str],
    *,
    purify: Mapping[str, str] | None = None,
    studied: Ints | None = None,
    verdict: bool = True,
) -> Outcome:
    """Run the named methods on every comparison.

    `purify` overrides the settings' purification for single methods. With `studied`, other items are computed
    only where purification or adjustment needs them. The verdict brings lr and mh with it.
    """
    responses = comparisons.responses
    chosen = choose_methods(["lr", "mh", *methods] if verdict else methods, responses)
    studied = None if settings.adjust else studied
    start = replace(Matching.of(comparisons, _given_anchor(responses, settings)), studied=studied)
    fixed = "outside" if not responses.matched_on.from_items else "given" if settings.anchor else None
    own = [method for method in chosen if method.significance]
    modes = {method.name: fixed or (purify or {}).get(method.name, settings.purify) for method in own}
    to_purify = [method for method in own if modes[method.name] in ("two-stage", "iterative")]
    trial = replace(start, final=False, studied=None)
    once = [method for method in own if method not in to_purify]
    if verdict and not responses.matched_on.from_items:
        # On an outside score the verdict reads the same tables, which are too large to keep for later.
        once.append(_VERDICT)
    first = run_stage(to_purify, trial, settings) | run_stage(once, start, settings)
    first_stage = {m.name: Purified.at_first_stage(first[m.name], start, fixed or "none") for m in own}
    purified = first_stage | {
        method.name: _purified(method, trial, first[method.name], settings, modes[method.name], studied)
        for method in to_purify
    }
    followers = tuple(method for method in chosen if not method.significance)
    return Outcome(settings, start, first_stage, purified, followers, verdict, first.get(_VERDICT.name))


def choose_methods(names: Sequence[str], responses: Responses) -> list[Method]:
    """Return the named methods and those that they need, refusing any that cannot handle these responses."""
    chosen = {method.name: method for method in map(registry.method, names)}
    for method in list(chosen.values()):
        if responses.survey and not method.weights:
            raise InputError(
                f"The method {method.name} ({method.title}) has no design-based form. "
                "Take it out of --methods, or run it without weights and clusters."
            )
        if not method.ordered and responses.top.min() > 1:
            raise InputError(
                f"The method {method.name} ({method.title}) is for items scored 0 or 1, and these have more "
                "categories. Take it out of --methods."
            )
        if not method.significance:
            chosen.setdefault("mh", registry.method("mh"))
    return list(chosen.values())


def _given_anchor(responses: Responses, settings: MethodSettings) -> Bools | None:
    if not settings.anchor:
        return None
    if not responses.matched_on.from_items:
        raise InputError("--anchor and --match each say what to match on. Give only one of them.")
    anchor = np.zeros(len(responses.items), bool)
    anchor[select(settings.anchor, responses.items, "--anchor")] = True
    if anchor.sum() < FEWEST_ANCHOR_ITEMS:
        raise InputError(
            f"--anchor needs at least {FEWEST_ANCHOR_ITEMS} items: fewer cannot match examinees on ability. "
            "Name more, or give an outside score with --match."
        )
    return anchor


def _purified(
    method: Method, start: Matching, first: Columns, settings: MethodSettings, mode: str, studied: Ints | None
) -> Purified:
    def stage(matching: Matching) -> Columns:
        return run_stage([method], matching, settings)[method.name]

    def leaves(columns: Columns) -> Bools:
        if settings.purify_on == "effect" and method.effect:
            return np.any([columns[name] > A for name in method.effect], axis=0)
        return columns[p_column(str(method.significance), settings)] < settings.alpha

    result = purify(stage, leaves, start, first, iterative=mode == "iterative", studied=studied)
    # A method that reads responses may skip work until it is told that a stage is the last.
    unfinished = (result.stages == 1) | (mode == "iterative")
    if method.from_responses and unfinished.any():
        last = Matching(start.counter, start.which[unfinished], result.anchors[unfinished], studied)
        result = replace(result, columns=replaced(result.columns, stage(last), unfinished))
    return result
