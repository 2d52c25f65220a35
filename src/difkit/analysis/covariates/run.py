"""What an analysis with covariates does beside a plain one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from difkit.analysis.covariates.basis import Basis
from difkit.analysis.covariates.calibration import REDUNDANT
from difkit.analysis.covariates.model import adjusted_model
from difkit.analysis.covariates.variables import doing_without, unadjusted
from difkit.analysis.engine import Job
from difkit.arrays import Bools
from difkit.columns import Columns, empty
from difkit.data.responses import Responses
from difkit.errors import InputError, listing
from difkit.settings.analysis import AnalyzeSettings
from difkit.tables.tally import blocks

# Each term of the basis brings two coefficients, and the work grows with their square.
MOST_TERMS = 120
_BLOCK = 20_000
# The tables that a continuous covariate has rows in.
OF_THE_VERDICT = ("items", "comparisons", "purification", "curves", "score_effects", "test_curves")


def adjusted_jobs(jobs: Sequence[Job], settings: AnalyzeSettings) -> tuple[list[Job], list[str]]:
    """Return each grouping's job with its verdict's model adjusted for all the others, and notes on that."""
    responses, every = jobs[0].start.responses, [job.start.comparisons for job in jobs]
    # One score serves every comparison, so it holds only what all the groups were given.
    anchors = np.vstack([job.start.anchors for job in jobs])
    smaller = np.concatenate([np.array(some.column.sizes)[some.pairs].min(1) for some in every])
    anchor = np.asarray(anchors[smaller >= settings.min_group].all(0) & anchors.any(0))
    basis = Basis.of(responses, anchor)
    _check_basis(basis, responses, settings)
    if anchor.sum() < 2 and responses.matched_on.from_items:
        raise InputError(
            "With --covariate, all groups are matched on the same items, and fewer than two were given to all.",
            unadjusted(settings),
        )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        model = adjusted_model(responses, basis, every, anchor, settings.min_group)
    notes = _notes(
        basis, responses, np.asarray(anchors.any(0) & ~anchor), np.asarray(model.pop("separated").any(0))
    )
    grouping = np.arange(len(jobs)).repeat([len(some) for some in every])
    adjusted = []
    for g, job in enumerate(jobs):
        own = {name: values[grouping == g] for name, values in model.items()}
        adjusted.append(replace(job, model=own | {"df": job.start.design_df()}))
    return adjusted, notes


def unpublished(job: Job, columns: Columns) -> Columns:
    """Return no value for each column of the published methods, which saw only a continuous covariate's halves."""
    declared = [column for method in job.methods for column in method.declared(bool(job.settings.adjust))]
    shape = columns["status"].shape
    nothing = {column.name: empty(shape, column.dtype) for column in declared}
    return nothing | {"highest": empty(shape, columns["highest"].dtype)}


def _notes(basis: Basis, responses: Responses, partial: Bools, separated: Bools) -> list[str]:
    names, notes = [variable.name for variable in basis.variables], []
    if len(names) > 1:
        notes.append(
            f"Each verdict is adjusted for the other variables ({listing(names, 20)}). The curves and the published "
            "methods take one at a time, and so may show DIF that belongs to another."
        )
    if partial.any() and responses.matched_on.from_items:
        items = listing(compress(responses.items, partial), 20)
        notes.append(f"Not given to every group, and so in nobody's score for the verdict: {items}.")
    if separated.any():
        notes.append(
            f"The groups or covariates predict some answers to {listing(compress(responses.items, separated), 20)} "
            "perfectly. A log-F(1, 1) prior (Greenland & Mansournia, 2015) kept those effects finite."
        )
    return notes


def _check_basis(basis: Basis, responses: Responses, settings: AnalyzeSettings) -> None:
    """Refuse too many labels, and columns that follow from each other."""
    if len(basis) > MOST_TERMS:
        largest = max(basis.variables, key=len)
        raise InputError(
            f"With --covariate, the groups, covariates and forms may have {MOST_TERMS} labels in all, and they have "
            f"{len(basis):,}.",
            *doing_without([largest.name] if len(basis) - len(largest) <= MOST_TERMS else [], settings),
            unadjusted(settings),
        )
    squares = np.zeros((len(basis), len(basis)))
    for chunk in blocks(replace(responses, chunks=responses.people), _BLOCK):
        values = basis.values(chunk, 0.0)
        squares += values @ values.T
    sizes, directions = np.linalg.eigh(squares)
    redundant = (directions[:, sizes < REDUNDANT * sizes[-1]] ** 2).sum(1) > 1e-8
    # A label too rare to be judged may follow from the others, and so may a covariate that no longer varies.
    redundant &= squares.diagonal() >= settings.min_group
    compared = {grouping.name for grouping in responses.groupings}
    names = [variable.name for variable in basis.variables if redundant[variable.terms].any()]
    if compared.intersection(names):
        columns = [
            *(f"'{name}'" for name in names),
            *(["the form"] if redundant[1 : basis.forms].any() else []),
        ]
        raise InputError(
            f"{' and '.join(columns)} follow from each other, wholly or for some labels, so their effects cannot be "
            "told apart.",
            *doing_without(names, settings),
        )
