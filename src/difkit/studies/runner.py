"""Cut a study into batches, and run them here, on all cores or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from itertools import islice

from difkit.errors import InputError
from difkit.settings.study import StudySpec, WorkerSettings
from difkit.studies.conditions import Condition
from difkit.studies.replicate import Batch, make_batch, run_batch
from difkit.studies.totals import RunningTotals, count_series
from difkit.workers import in_workers

# Responses and count-table cells in a batch. It bounds a worker's memory, and changes no result.
BATCH_CELLS = 8_000_000
# With fewer batches than this, starting other processes would take longer than the work.
WORTH_SHARING = 12
MOST_STATISTICS = 20_000_000


def replicate(
    spec: StudySpec,
    conditions: Sequence[Condition],
    tallies: Sequence[RunningTotals],
    settings: WorkerSettings,
) -> Iterator[int]:
    """Add the replications that the running totals still lack. After each batch, yield how many it held."""
    _refuse_too_many_statistics(spec, conditions)
    done = [tally.replications for tally in tallies]
    worth_sharing = len(list(islice(_batches(spec, conditions, done), WORTH_SHARING))) == WORTH_SHARING
    with in_workers(
        run_batch, _batches(spec, conditions, done), settings, worth_sharing=worth_sharing
    ) as results:
        for batch, result in zip(_batches(spec, conditions, done), results, strict=True):
            tallies[batch.condition.number].add(result.counts, result.statistics)
            yield len(batch.replications)


def _refuse_too_many_statistics(spec: StudySpec, conditions: Sequence[Condition]) -> None:
    kept = spec.replications * count_series(spec) * sum(len(condition.fair_kinds) for condition in conditions)
    if spec.record.distributions and kept > MOST_STATISTICS:
        raise InputError(
            f"'distributions' would keep {kept:,} statistics, and at most {MOST_STATISTICS:,} can be kept. "
            "Record fewer tests or stages, or run fewer replications."
        )


def _batches(spec: StudySpec, conditions: Sequence[Condition], done: Sequence[int]) -> Iterator[Batch]:
    for condition, first in zip(conditions, done, strict=True):
        examinees, length = sum(condition.blueprint.settings.sizes), condition.length
        categories = condition.blueprint.categories
        # A cell of the count table costs about as much memory as 10 responses.
        cells = length * (examinees + 10 * length * categories * (categories - 1))
        size = max(1, BATCH_CELLS // (cells * condition.variants))
        for start in range(first, spec.replications, size):
            yield make_batch(spec, condition, range(start, min(start + size, spec.replications)))
