"""The columns of the verdict's MODEL, for every comparison at once and each adjusted for the others.

Arrays are (row, comparison, ...) until they are returned.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from difkit.analysis.covariates.basis import Basis
from difkit.analysis.covariates.calibration import Moments, TrueScore
from difkit.analysis.covariates.people import Block, People
from difkit.analysis.covariates.regression import Regression, overwritten
from difkit.analysis.covariates.sampling import design_covariance
from difkit.analysis.verdict.lines import FocalSums, Lines, line_columns, step_gains
from difkit.analysis.verdict.model import MODEL
from difkit.arrays import Array, Bools, Floats, Ints
from difkit.columns import Columns, empty, erased, place
from difkit.data.responses import BankScore, Comparisons, Responses
from difkit.methods.fitting.newton import Maximum, with_ridge
from difkit.methods.fitting.regression import EXPLODED_VARIANCE
from difkit.tables.table import FOCAL, REFERENCE


class _Fitted(NamedTuple):
    lines: Lines
    coefficients: Floats
    # (row, comparison) Whether the line is determined; (row,) whether it needed the prior for that.
    known: Bools
    separated: Bools


def adjusted_model(
    responses: Responses, basis: Basis, every: Sequence[Comparisons], anchor: Bools, fewest: int
) -> Columns:
    """Return MODEL's columns but `df`, and `separated`: (comparison, item), over `every` grouping in turn."""
    size = len(responses.items)
    shape = size, sum(map(len, every))
    columns = {column.name: empty(shape, column.dtype) for column in MODEL.columns if column.name != "df"}
    columns["separated"] = np.zeros(shape, bool)
    for items, people in _panels(responses, basis, anchor):
        moments = Moments.of(people)
        true_score, categories = TrueScore.of(people, moments), moments.occurs.sum(1)
        for count in np.unique(categories[categories > 1]):
            alike = np.flatnonzero(categories == count)
            regression = Regression.of(people, true_score, alike, moments, fewest)
            place(columns, _effects(regression, moments, every, fewest), items[alike], size)
    return {name: values.T for name, values in columns.items()}


def _panels(responses: Responses, basis: Basis, anchor: Bools) -> Iterator[tuple[Ints, People]]:
    """Yield all the items at once; or in a bank each item, with those who answered it."""
    items = np.arange(len(responses.items))
    if not isinstance(responses.matched_on, BankScore):
        yield items, People.of(responses, basis, anchor)
        return
    for item in items:
        if len(chunk := responses.matched_on.takers(int(item))):
            one = items[[item]]
            own = replace(responses.select(one).holding([chunk]), n_examinees=len(chunk))
            yield one, People.of(own, Basis.of(own, anchor[one]), anchor[one])


def _effects(regression: Regression, moments: Moments, every: Sequence[Comparisons], fewest: int) -> Columns:
    people, items, true_score = regression.people, regression.items, regression.true_score
    sides = people.basis.sides(every, moments.mean[items])
    apart, middle = sides[REFERENCE] - sides[FOCAL], sides.mean(0)
    fitted = _fitted(regression, moments, apart, _can_be_judged(moments, items, apart, fewest))
    b, c = fitted.coefficients[:, regression.tilts], fitted.coefficients[:, -1:]
    slope = np.matvec(middle, b) + 2 * c * fitted.lines.best_known
    sd, unreliable = true_score.sd[items, None], 1 - true_score.reliability[items, None]
    focal, points_per_logit = _focal_sums(regression, fitted, every)
    # Each item's rest score has its own mean and SD, but an outside score is the same for all.
    origin, unit = (0, 1) if people.responses.matched_on.from_items else (true_score.mean[items, None], sd)
    columns = line_columns(
        fitted.lines,
        focal,
        slope=slope,
        blur=slope**2 * unreliable * true_score.true[items, None] / sd**2,
        points_per_logit=points_per_logit,
        origin=origin,
        unit=np.full(slope.shape, unit, float),
        more_blanks=-np.matvec(apart, _blank_slopes(people.basis, moments)[items]),
    )
    columns["correction"] = unreliable * np.abs(np.matvec(apart, true_score.ability[items])) / sd
    columns["separated"] = fitted.known & fitted.separated[:, None]
    return erased(columns, ~fitted.known, kept=())


def _can_be_judged(moments: Moments, items: Ints, apart: Floats, fewest: int) -> Bools:
    """Return the contrasts that the other terms do not account for, and that rest on enough answers."""
    seen = apart @ moments.inverse()[items] @ moments.squares[items]
    involved = np.where(apart != 0, moments.heads[items, None], 0).sum(-1)
    return np.asarray((np.abs(seen - apart).max(-1) < 1e-4) & (involved >= fewest))


def _fitted(regression: Regression, moments: Moments, apart: Floats, wanted: Bools) -> _Fitted:
    rows, comparisons, _ = apart.shape
    contrast = np.zeros((rows, comparisons, 2, len(regression.slopes)))
    contrast[..., 0, regression.heights] = contrast[..., 1, regression.tilts] = apart

    def read(fit: Maximum) -> tuple[Floats, Floats, Bools]:
        directions = contrast @ np.linalg.inv(with_ridge(fit.information))[:, None]
        of_fit = directions @ contrast.mT
        finite = (of_fit.diagonal(axis1=2, axis2=3) < EXPLODED_VARIANCE).all(-1) & fit.converged[:, None]
        return directions, of_fit, finite

    fit = regression.fit(moments)
    directions, of_fit, finite = read(fit)
    separated = np.asarray((wanted & ~finite).any(1))
    if len(again := np.flatnonzero(separated)):
        refitted = regression.restraining(separated).rows(again).fit(moments)
        directions, of_fit, finite = read(fit := overwritten(fit, again, refitted))
    of_design = of_fit
    if regression.people.responses.survey:
        whole = design_covariance(regression, fit.coefficients, directions.reshape(rows, 2 * comparisons, -1))
        of_design = np.einsum("rcicj->rcij", whole.reshape(rows, comparisons, 2, comparisons, 2))
        # A group in which everyone agrees has no residuals, so a sandwich would call its estimate exact.
        kish = (moments.weights / moments.size)[regression.items, None, None, None]
        of_design = np.where(separated[:, None, None, None], of_fit * kish, of_design)
    height, tilt = np.moveaxis(np.matvec(contrast, fit.coefficients[:, None]), -1, 0)
    return _Fitted(Lines(height, tilt, of_fit, of_design), fit.coefficients, wanted & finite, separated)


def _focal_sums(
    regression: Regression, fitted: _Fitted, every: Sequence[Comparisons]
) -> tuple[FocalSums, Floats]:
    """Return each focal group's sums, and everyone's mean points for each logit."""
    focal = [(some.grouping, label) for some in every for label in some.pairs[:, FOCAL].tolist()]
    points, lines = np.diff(regression.scores).T[..., None], fitted.lines

    def over_steps(values: Floats) -> Floats:
        return (points * values).sum(0)

    def sums(block: Block) -> list[Array]:
        above = regression.on(block).probabilities(fitted.coefficients)
        u = regression.true_score.at(block, regression.items)
        weight, found = np.broadcast_to(block.weight, u.shape), np.zeros((4, len(u), len(focal)))
        for c, (grouping, label) in enumerate(focal):
            among = np.flatnonzero(block.chunk.groups[:, grouping] == label)
            own, own_u, counts = (values.take(among, -1) for values in (above, u, weight))
            gain, rate = map(over_steps, step_gains(own, lines.height[:, [c]] + lines.tilt[:, [c]] * own_u))
            rate *= counts
            found[..., c] = counts.sum(1), np.vecdot(counts, gain), rate.sum(1), np.vecdot(rate, own_u)
        return [found, np.vecdot(weight, over_steps(above * (1 - above))), weight.sum(1)]

    found, spread, everyone = regression.people.subsample.total(sums, regression.items, regression.steps)
    return FocalSums(*found), (spread / everyone)[:, None]


def _blank_slopes(basis: Basis, moments: Moments) -> Floats:
    """Return the regression (item, term) of the share left blank on the other terms."""
    if basis.blank is None:
        return np.zeros(moments.mean.shape)
    return np.matvec(moments.inverse(without=basis.blank), moments.squares[:, basis.blank])
