"""Two-group marginal maximum likelihood (Bock & Aitkin, 1981; Bock & Zimowski, 1997).

An E-step gives the exact gradient. Plain EM would then take hundreds of steps, so each step is scaled by the
information instead, and corrected by limited-memory BFGS: about 15 E-steps reach the maximum.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.irt.constraints import TIED, Constraints, Parameters
from difkit.irt.design import gradient_covariance
from difkit.irt.groups import Samples
from difkit.irt.layout import Layout
from difkit.irt.marginal import Expectation, Group
from difkit.irt.start import starting_values

# On the Newton decrement, which is about twice the log-likelihood still to be gained.
_TOLERANCE = 1e-5
# Tests from a refit allow for the gradient that is left, so it can stop sooner.
_REFIT_TOLERANCE = 2e-3
# Steps between fresh measures of the information. The short first round is for a start that has no measure.
_ROUNDS = (4, *[15] * 20)
_HALVINGS = 12
_LONGEST_STEP = 1.5
# A slope or intercept of this size is on its way to infinity.
_DIVERGED = 60
# A group over three times this size is first fitted on a part of this size.
_PILOT = 8000

Groups = tuple[Group, Group]
Kept = tuple[Floats, Floats]


@dataclass(frozen=True)
class Point:
    """The two groups' E-steps at some estimates."""

    constraints: Constraints
    estimates: Floats
    parameters: Parameters
    reference: Expectation
    focal: Expectation

    @property
    def groups(self) -> Groups:
        return self.reference.group, self.focal.group

    @property
    def loglik(self) -> float:
        return self.reference.loglik + self.focal.loglik

    @property
    def objective(self) -> float:
        return self.loglik + self.reference.log_prior + self.focal.log_prior

    @cached_property
    def jacobians(self) -> tuple[Floats, Floats]:
        return self.constraints.jacobians(self.parameters)

    @cached_property
    def gradient(self) -> Floats:
        return self.reference.gradient @ self.jacobians[0] + self.focal.gradient @ self.jacobians[1]

    def kept(self, rough: bool = False) -> Kept:
        return self.reference.kept(rough), self.focal.kept(rough)

    def covariance(self, kept: Kept, damped: bool = False) -> Floats:
        """Return the inverse information of the estimates; zero for those that are held.

        Guessing trades off against slope and intercept along a curved ridge, which a full step overshoots.
        `damped` shortens its steps, by an amount that vanishes at the maximum.
        """
        held = ~self.constraints.estimated
        information = np.diag(held.astype(float))
        guesses = self.constraints.base[self.constraints.layout.guesses]
        information[guesses, guesses] = np.abs(self.gradient[guesses]) if damped else 0
        for group, jacobian, shares in zip((self.reference, self.focal), self.jacobians, kept, strict=True):
            scaled = group.complete_root.T @ jacobian
            information += scaled.T @ shares @ scaled
        return np.linalg.inv(information) - np.diag(held)


@dataclass(frozen=True)
class LatentFit:
    """A point at the maximum, or close enough to extrapolate, and the shares of information to use there."""

    point: Point
    kept: Kept
    # The log-likelihood with the priors, at the top of the quadratic through the point.
    maximum: float

    @cached_property
    def covariance(self) -> Floats:
        return self.point.covariance(self.kept)

    @cached_property
    def gradient_covariance(self) -> Floats | None:
        """Under a sampling design, that of the gradient by both groups' own parameters."""
        survey = self.point.focal.group.sample.survey
        return gradient_covariance(survey, (self.point.reference, self.point.focal)) if survey else None

    @cached_property
    def sampling_covariance(self) -> Floats:
        """The covariance of the estimates: design-based where there is a design."""
        if self.gradient_covariance is None:
            return self.covariance
        influence = np.vstack(self.point.jacobians) @ self.covariance
        return influence.T @ self.gradient_covariance @ influence

    def refit(self, freedom: Ints) -> "LatentFit | None":
        """Return the fit of a nearby model, on the same grid and with the same shares of information."""
        old, start = self.point.constraints, self.point
        constraints = Constraints(old.layout, freedom, old.rasch)
        estimates = _estimates(start.groups, constraints, start.parameters)
        # A wider model holds this very point, whose E-steps are known.
        wider = ((freedom == old.freedom) | (old.freedom == TIED)).all()
        known = replace(start, constraints=constraints, estimates=estimates) if wider else None
        found = _maximize(known or _evaluate(start.groups, constraints, estimates), self.kept, first=False)
        return LatentFit(found[0], self.kept, found[1]) if found else None


def fit_groups(
    samples: Samples, layout: Layout, freedom: Ints, *, rasch: bool, priors: bool
) -> LatentFit | None:
    """Return the fit in which the reference's ability is N(0, 1), or None if no maximum is found."""
    groups = Group(samples[0], layout, priors), Group(samples[1], layout, priors)
    constraints = Constraints(layout, freedom, rasch)
    start = starting_values(layout, samples[0].moments, samples[1].moments, rasch)
    estimates, kept = _estimates(groups, constraints, start), None
    if max(sample.size for sample in samples) > 3 * _PILOT:
        reference, focal = (Group(sample.thinned(_PILOT), layout, priors=True) for sample in samples)
        if pilot := _maximize(_evaluate((reference, focal), constraints, estimates), None, first=True):
            estimates, kept = pilot[0].estimates, pilot[0].kept()
            reference, focal = pilot[0].groups
            groups = replace(groups[0], n_nodes=reference.n_nodes), replace(groups[1], n_nodes=focal.n_nodes)
    found = _maximize(_evaluate(groups, constraints, estimates), kept, first=True)
    return LatentFit(found[0], found[0].kept(), found[1]) if found else None


def _estimates(groups: Groups, constraints: Constraints, near: Parameters) -> Floats:
    return constraints.estimates(near, groups[1].sample.size / sum(group.sample.size for group in groups))


def _maximize(point: Point | None, kept: Kept | None, first: bool) -> tuple[Point, float] | None:
    """Return where the climb ends, and the maximum. Only a `first` fit may refine the grid that refits share."""
    tolerance, decrement = _TOLERANCE if first else _REFIT_TOLERANCE, np.inf
    for steps in _ROUNDS if kept is None else _ROUNDS[1:]:
        if point and first and (finer := _finer(point)):
            point, decrement = _evaluate(finer, point.constraints, point.estimates), np.inf
        if point is None or np.abs(point.estimates).max() > _DIVERGED:
            return None
        if decrement < tolerance:
            return point, point.objective + decrement / 2
        before = point
        try:
            point, decrement = _climb(point, kept or point.kept(rough=True), steps, tolerance)
        except np.linalg.LinAlgError:
            return None
        if point is before and decrement >= tolerance and kept is None:
            return None
        kept = None
    return None


def _finer(point: Point) -> Groups | None:
    """Return the groups on finer grids, if either needs one."""
    needed = [group.nodes_needed() for group in (point.reference, point.focal)]
    if all(nodes <= group.n_nodes for nodes, group in zip(needed, point.groups, strict=True)):
        return None
    reference, focal = (
        replace(group, n_nodes=max(group.n_nodes, round(1.1 * nodes)))
        for nodes, group in zip(needed, point.groups, strict=True)
    )
    return reference, focal


def _evaluate(groups: Groups, constraints: Constraints, estimates: Floats) -> Point | None:
    at = constraints.parameters(estimates)
    reference = groups[0].expect(at.reference)
    focal = reference and groups[1].expect(constraints.standardized(at.focal, at))
    return Point(constraints, estimates, at, reference, focal) if reference and focal else None


def _climb(point: Point, kept: Kept, steps: int, tolerance: float) -> tuple[Point, float]:
    """Return the point after at most this many quasi-Newton steps, and its Newton decrement."""
    history: list[tuple[Floats, Floats]] = []
    decrement = np.inf
    for taken in range(steps + 1):
        # Within two standard errors of the maximum, the information no longer changes enough to matter.
        if decrement > 4:
            covariance = point.covariance(kept, damped=True)
        direction = _direction(point.gradient, covariance, history)
        if not (decrement := float(direction @ point.gradient)) >= 0:
            return point, np.inf
        if decrement < tolerance or taken == steps or not (better := _line_search(point, direction)):
            break
        moved, bent = better.estimates - point.estimates, point.gradient - better.gradient
        if moved @ bent > 1e-12:
            history.append((moved, bent))
        point = better
    return point, decrement


def _direction(gradient: Floats, covariance: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """Return the L-BFGS direction (Nocedal, 1980), starting from the inverse information."""
    if not history:
        return covariance @ gradient
    moved, bent = history[-1]
    share = moved @ gradient / (moved @ bent)
    direction = _direction(gradient - share * bent, covariance, history[:-1])
    return direction + (share - bent @ direction / (moved @ bent)) * moved


def _line_search(point: Point, direction: Floats) -> Point | None:
    step = direction * min(1, _LONGEST_STEP / np.abs(direction).max())
    rounding = 1e-13 * abs(point.objective)
    for _ in range(_HALVINGS):
        trial = _evaluate(point.groups, point.constraints, point.estimates + step)
        if trial and trial.objective - point.objective >= 1e-4 * (step @ point.gradient) - rounding:
            return trial
        step = step / 3
    return None
