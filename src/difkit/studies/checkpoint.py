"""A study's progress as bytes, and back."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from difkit.errors import InputError, Remedy
from difkit.settings.study import StudySpec
from difkit.studies.conditions import Condition
from difkit.studies.recorded import unchanged_since
from difkit.studies.totals import RunningTotals, count_series

CHECKPOINT_VERSION = 2
# Version 1's fingerprint also held NumPy's version, which must be guessed to recognise it.
_NUMPY_VERSIONS = [f"2.{minor}.{patch}" for minor in range(2, 10) for patch in range(12)]


@dataclass
class Progress:
    """Replications are finished in order, condition by condition, so the running totals also say where to go on."""

    # All of the spec that decides the results, and the parameters in any item file.
    design: dict[str, Any]
    items: bytes
    # The release since which what the study records has been worked out as it is now.
    unchanged_since: str
    tallies: list[RunningTotals]

    def fingerprint(self, *versions: str) -> str:
        return hashlib.sha256(json.dumps([*versions, self.design]).encode() + self.items).hexdigest()


def fresh_progress(spec: StudySpec, conditions: Sequence[Condition]) -> Progress:
    """Return the progress of a study that has not begun."""
    # Words and published figures may change without changing any result. Mappings keep their order,
    # because the order of factors numbers the conditions.
    design = spec.model_dump(mode="json", exclude={"title", "description", "published"})
    given = filter(None, (condition.blueprint.given for condition in conditions))
    groups = [items for test in given for items in (test.reference, test.focal)]
    parameters = b"".join(items.a.tobytes() + items.b.tobytes() + items.c.tobytes() for items in groups)
    since = max(unchanged_since(test, c.analysis) for test in spec.record.tests for c in conditions)
    totals = [RunningTotals.empty(count_series(spec), len(c.kinds)) for c in conditions]
    return Progress(design, parameters, since, totals)


def as_checkpoint(progress: Progress) -> bytes:
    """Return a NumPy archive of the running totals."""
    arrays = {
        "difkit_checkpoint": np.array(CHECKPOINT_VERSION),
        "fingerprint": np.array(progress.fingerprint()),
        "unchanged_since": np.array(progress.unchanged_since),
    }
    for number, tally in enumerate(progress.tallies):
        if tally.replications:
            arrays[f"products{number}"] = tally.products
        if tally.statistics:
            arrays[f"statistics{number}"] = np.concatenate(tally.statistics, axis=1)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def resume(progress: Progress, path: Path) -> Path:
    """Put the checkpoint's totals, if there are any, into the fresh `progress`, and return where to save from now.

    A checkpoint whose results this release would work out differently is left as it is, and the study starts
    afresh in a file beside it.
    """
    if not path.exists():
        return path

    def refusal(problem: str) -> InputError:
        cause = f"'{path}' {problem}. Delete it to start again, or name another file with --checkpoint."
        return InputError(cause, Remedy("Start again, beside this file", {"checkpoint": f"{path}.new"}))

    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            saved = dict(archive)
        version, fingerprint = saved["difkit_checkpoint"].item(), saved["fingerprint"].item()
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        raise refusal("is not a checkpoint, or is damaged") from None
    if version == 1:
        same = any(
            fingerprint == progress.fingerprint("0.1.0", v) for v in [np.__version__, *_NUMPY_VERSIONS]
        )
        since = "0.1.0" if same else None
    elif version != CHECKPOINT_VERSION:
        raise refusal(f"is a checkpoint of version {version}, which this difkit cannot read")
    elif fingerprint != progress.fingerprint():
        raise refusal("was made by a different spec, seed or number of replications")
    else:
        since = str(saved.get("unchanged_since"))
    if since != progress.unchanged_since:
        return resume(progress, path.with_name(f"{path.name}.new"))
    for number, tally in enumerate(progress.tallies):
        tally.products = saved.get(f"products{number}", tally.products)
        if (key := f"statistics{number}") in saved:
            tally.statistics = [saved[key]]
    return path
