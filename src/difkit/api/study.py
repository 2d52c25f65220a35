"""`difkit.study`: run a Monte Carlo study."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from difkit import progress
from difkit.api import signatures
from difkit.api.result import Result
from difkit.api.simulation import Simulation
from difkit.errors import InputError
from difkit.output.files import check_outputs, replacing
from difkit.settings.study import StudySettings
from difkit.studies.checkpoint import Progress, as_checkpoint, fresh_progress, resume
from difkit.studies.conditions import cross_factors
from difkit.studies.plan import Plan, item_reader, make_plan
from difkit.studies.record import StudyRecord
from difkit.studies.replicate import make_batch
from difkit.studies.runner import replicate
from difkit.studies.spec import SpecSource

SECONDS_BETWEEN_CHECKPOINTS = 1.0


class Study(Result, StudyRecord):
    """The result of `study`. `rates` is its main table."""

    kind = "study"

    def replication(self, condition: int = 0, replication: int = 0) -> Simulation:
        """Return one replication's data again. Both count from 0, conditions in the order of `rates`.

        Items that were studied one at a time are all there, as the last columns.
        """
        if not (0 <= condition < self.n_conditions and 0 <= replication < self.spec.replications):
            raise InputError(
                f"The study has conditions 0 to {self.n_conditions - 1} and replications 0 to "
                f"{self.spec.replications - 1}. Choose from those."
            )
        folder = self._inputs[0].parent if self.source and self._inputs else Path()
        chosen = cross_factors(self.spec, item_reader(folder, []))[condition]
        batch = make_batch(self.spec, chosen, range(0))
        return Simulation.of(batch.sample(replication), chosen.blueprint.settings)


@signatures.study
def study(spec: SpecSource, **options: Any) -> Study:
    """Run a study: a built-in one by name, a TOML file, or a mapping with the same keys.

    The result depends on the spec and the seed alone, never on the workers or on whether the run was resumed.

    >>> result = study({"factors": {"gap": [0, 1]}, "record": {"tests": ["mh"]}}, replications=20)
    >>> result.rates.columns
    ['gap', 'dif_type', 'test', 'stage', 'rate', 'se', 'n', 'failures']
    """
    settings = StudySettings.parse(options)
    return run_plan(make_plan(spec, settings), settings)[0]


def run_plan(plan: Plan, settings: StudySettings) -> tuple[Study, Path | None]:
    """Run what the checkpoint, if there is one, does not hold yet. Also return the checkpoint's file."""
    state = fresh_progress(plan.spec, plan.conditions)
    checkpoint, notes = None, []
    if settings.checkpoint is not None:
        named = Path(settings.checkpoint).expanduser()
        check_outputs([named], plan.inputs, [named.suffix.lower()])
        if (checkpoint := resume(state, named)) != named:
            notes.append(
                f"The checkpoint '{named.name}' holds results that this release of difkit works out differently. "
                "It was kept as it is, and the study started afresh."
            )
    done = sum(tally.replications for tally in state.tallies)
    total = plan.spec.replications * len(plan.conditions)
    due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    for finished in replicate(plan.spec, plan.conditions, state.tallies, settings):
        done += finished
        if checkpoint and (time.monotonic() >= due or done == total):
            due = _keep(state, checkpoint)
        progress.advance("Replications", done, total)
    result = Study.of(replace(plan.summarize(state.tallies), notes=tuple(notes)), plan.inputs)
    return result, checkpoint


def _keep(state: Progress, path: Path) -> float:
    """Write the checkpoint, and return when the next is due: later, if writing is slow."""
    started = time.monotonic()
    with replacing(path) as draft:
        draft.write_bytes(as_checkpoint(state))
    now = time.monotonic()
    return now + max(SECONDS_BETWEEN_CHECKPOINTS, 50 * (now - started))
