"""Simulate and analyse a batch of replications, as one data set with two groups for each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from difkit import progress
from difkit.analysis.compatibility import check_methods
from difkit.analysis.engine import Job, conclude, first_stage, purify_all
from difkit.analysis.purification import Purified
from difkit.analysis.stage import run_stage
from difkit.analysis.verdict.linking import link
from difkit.analysis.verdict.model import MODEL
from difkit.analysis.verdict.rule import corrected_ruling, judgement, linked_effects
from difkit.arrays import Floats, Ints, reuse_freed_memory
from difkit.columns import Columns
from difkit.data.responses import Chunk, Comparisons, Grouping, Responses
from difkit.methods.status import judged
from difkit.settings.study import Recording, StudySpec
from difkit.studies.conditions import Condition
from difkit.studies.recorded import decisions, needs_verdict, only_the_verdict, statistics
from difkit.studies.sample import SimulatedData, draw_sample

# The share of examinees whose totals lie within both groups' ranges.
_LEAST_OVERLAP = 0.25


@dataclass(frozen=True)
class Batch:
    """Some replications of one condition: all that a worker is sent."""

    condition: Condition
    replications: range
    seed: int
    fixed_items: bool
    record: Recording

    def sample(self, replication: int) -> SimulatedData:
        condition = self.condition
        return draw_sample(
            condition.blueprint, self.seed, condition.number, replication, fixed_items=self.fixed_items
        )


@dataclass(frozen=True)
class BatchResult:
    """A series is a stage and a test; the test changes fastest."""

    # (series, replication, 2 x kind): each kind's items that were flagged, then those that could be judged.
    counts: Ints
    # (series, replication, fair kind, 2): the chi-square and p-value of one item, if distributions are kept.
    statistics: Floats


def make_batch(spec: StudySpec, condition: Condition, replications: range) -> Batch:
    return Batch(condition, replications, spec.seed, spec.fixed_items, spec.record)


def run_batch(batch: Batch) -> BatchResult:
    """Return what each replication's analysis found."""
    reuse_freed_memory()
    with progress.heard_by(None):
        return _analyze(batch)


def _analyze(batch: Batch) -> BatchResult:
    condition, record = batch.condition, batch.record
    last = np.arange(condition.length - 1, condition.length)
    recorded = last if condition.variants > 1 else condition.recorded
    comparisons = _comparisons(batch)
    check_methods(comparisons.responses, condition.analysis, condition.methods)
    job = Job.of(
        comparisons,
        condition.analysis,
        condition.methods,
        purify=condition.purify,
        studied=recorded if len(recorded) < condition.length else None,
        verdict=needs_verdict(record.tests),
    )
    replications, membership = len(batch.replications), condition.membership.astype(np.int32)
    # One item of a kind from each replication, so that the values are independent.
    followed = condition.membership.argmax(axis=0)[condition.fair_kinds if record.distributions else []]
    counts, values = [], []
    for columns in _stages(job, record):
        for test in record.tests:
            flags = decisions(columns, test, condition.analysis)[:, recorded].reshape(replications, -1)
            counts.append(np.hstack([(flags > 0) @ membership, (flags >= 0) @ membership]))
            pairs = [part[:, recorded].reshape(replications, -1) for part in statistics(columns, test)]
            values.append(np.stack([part[:, followed] for part in pairs], axis=-1))
    return BatchResult(np.array(counts), np.array(values))


def _stages(job: Job, record: Recording) -> Iterator[Columns]:
    """Yield the results of each recorded stage."""
    if only_the_verdict(record.tests, job.settings) and _groups_overlap(job.start.comparisons):
        # It takes no notice of purification.
        yield from [_verdict_alone(job)] * len(record.stages)
        return
    first = first_stage(job)
    earlier: dict[str, Purified] = {}
    for stage in record.stages:
        # A method that is not purified has the same results at both stages.
        outcome = conclude(job, earlier | (first if stage == "first" else purify_all(job, first)))
        earlier = outcome.purified
        yield outcome.columns


def _groups_overlap(comparisons: Comparisons) -> bool:
    """Say whether every pair's totals overlap so far that no other method could find its items `no_overlap`."""
    (chunk,) = comparisons.responses.chunks()
    totals = chunk.scores.sum(axis=1, dtype=np.int32).reshape(len(comparisons), -1)
    groups = np.split(totals, comparisons.column.sizes[:1], axis=1)
    low, high = np.maximum(*(g.min(axis=1) for g in groups)), np.minimum(*(g.max(axis=1) for g in groups))
    shared = (totals >= low[:, None]) & (totals <= high[:, None])
    return bool((high > low).all() and shared.mean(axis=1).min() >= _LEAST_OVERLAP)


def _verdict_alone(job: Job) -> Columns:
    model = run_stage([MODEL], job.start, job.settings)[MODEL.name]
    linked = link(model, job.start.anchors & judged(model["status"]), in_score=True)
    own = linked_effects(model, linked, job.settings)
    ruling = corrected_ruling(own, job.settings)
    return own | judgement(ruling, linked, model["steepness"], model["status"], job.settings)


def _comparisons(batch: Batch) -> Comparisons:
    condition = batch.condition
    sizes, length = condition.blueprint.settings.sizes, condition.length
    scores = np.empty((len(batch.replications), condition.variants, sum(sizes), length), np.int8)
    for tests, replication in zip(scores, batch.replications, strict=True):
        sample = batch.sample(replication)
        # Items that are studied one at a time take turns in the last place, beside the same other responses.
        tests[:] = np.ascontiguousarray(sample.scores[:, :length])
        tests[:, :, -1] = sample.scores[:, length - 1 :].T
    analyses = len(batch.replications) * condition.variants
    labels = np.arange(2 * analyses, dtype=np.int32)
    chunk = Chunk(scores.reshape(-1, length), np.repeat(labels, sizes * analyses)[:, None])
    grouping = Grouping.of_replications(sizes, analyses)
    names, top = sample.items.names[:length], sample.items.reference.top[:length]
    responses = Responses(names, top, (grouping,), len(chunk), [chunk].copy)
    return Comparisons(responses, labels.reshape(-1, 2))
