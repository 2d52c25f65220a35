"""A study's progress as bytes, and back."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from difkit.errors import InputError, Remedy
from difkit.settings.study import StudySpec
from difkit.studies.conditions import Condition
from difkit.studies.totals import RunningTotals, count_series

CHECKPOINT_VERSION = 1
# The release since which a spec and a seed have given the same replications. Later ones resume its checkpoints.
SAME_RESULTS_SINCE = "0.1.0"


@dataclass
class Progress:
    """Replications are finished in order, condition by condition, so the running totals also say where to go on."""

    # Of everything that decides the results.
    fingerprint: str
    tallies: list[RunningTotals]


def fresh_progress(spec: StudySpec, conditions: Sequence[Condition]) -> Progress:
    """Return the progress of a study that has not begun."""
    # Words and published figures may change without changing any result. Mappings keep their order,
    # because the order of factors numbers the conditions.
    decisive = spec.model_dump(mode="json", exclude={"title", "description", "published"})
    digest = hashlib.sha256(json.dumps([SAME_RESULTS_SINCE, np.__version__, decisive]).encode())
    for given in filter(None, (condition.blueprint.given for condition in conditions)):
        for items in (given.reference, given.focal):
            digest.update(items.a.tobytes() + items.b.tobytes() + items.c.tobytes())
    return Progress(
        digest.hexdigest(), [RunningTotals.empty(count_series(spec), len(c.kinds)) for c in conditions]
    )


def as_checkpoint(progress: Progress) -> bytes:
    """Return a NumPy archive of the running totals."""
    arrays = {
        "difkit_checkpoint": np.array(CHECKPOINT_VERSION),
        "fingerprint": np.array(progress.fingerprint),
    }
    for number, tally in enumerate(progress.tallies):
        if tally.replications:
            arrays[f"products{number}"] = tally.products
        if tally.statistics:
            arrays[f"statistics{number}"] = np.concatenate(tally.statistics, axis=1)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def resume(progress: Progress, path: Path) -> None:
    """Put the checkpoint's totals into the fresh `progress` of the same study."""

    def refusal(problem: str) -> InputError:
        cause = f"'{path}' {problem}. Delete it to start again, or name another file with --checkpoint."
        return InputError(cause, Remedy("Start again, beside this file", {"checkpoint": f"{path}.new"}))

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            saved = dict(archive)
        version, fingerprint = saved["difkit_checkpoint"].item(), saved["fingerprint"].item()
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        raise refusal("is not a checkpoint, or is damaged") from None
    if version != CHECKPOINT_VERSION:
        raise refusal(f"is a checkpoint of version {version}, which this difkit cannot read")
    if fingerprint != progress.fingerprint:
        raise refusal(
            "was made by a different spec, seed or number of replications, or another version of NumPy"
        )
    for number, tally in enumerate(progress.tallies):
        tally.products = saved.get(f"products{number}", tally.products)
        if (key := f"statistics{number}") in saved:
            tally.statistics = [saved[key]]
