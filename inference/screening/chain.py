"""One Markov chain: NUTS with the knots held still, in turn with jumps of the knots.

With its knots still, the posterior is smooth and nearly normal. The knots' own posterior has kinks,
narrow ridges and separate peaks, which jumps cross and gradients do not.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count as counting
from typing import Any

import numpy as np

from ...models.screening.likelihood import EVERYTHING, NO_GRADIENT, Likelihood, Problem
from ..settings import Sampling
from .graph_priors import GraphPriors
from .knots import splines_of
from .metric import Metric
from .slice_sampling import slice_sweep
from .trajectory import MOST_DOUBLINGS, StepSize, Trajectory

# Past this `Problem.work`, a trajectory skips the classes that a chooser is almost surely not in.
SKIPPING_WORK = 20_000
# The shares of the warm-up at which the metric is renewed, if there are so many draws by then.
RENEWALS, FEWEST_DRAWS = (0.15, 0.4, 0.75), 12
# In the warm-up, the splines' regressions are kept at every so many draws.
REGRESSION_EVERY = 4
# Chains start this many posterior SDs from the mode, and each step size varies by these factors.
START_SPREAD, JITTER = 0.7, (0.8, 1.2)
# Each knot is offered this many jumps in a transition.
SWEEPS = 2
# A class is skipped for a chooser if its membership is below the first of these at the mode, and
# never above the second in the warm-up.
SKIPPED_AT_MODE, SKIPPED_IN_WARM_UP = 1e-6, 1e-4


@dataclass(frozen=True, eq=False)
class Trace:
    """Draws of theta and of any hyperparameters, watched choosers' memberships, and statistics."""

    draws: np.ndarray
    others: np.ndarray
    members: np.ndarray
    statistics: dict[str, np.ndarray]


class Chain:
    """A chain from a mode, on the choosers that are `included` (by default, all).

    Unless it `is_alone`, another sampler moves the graph's other variables, and sets them here.
    """

    def __init__(
        self,
        problem: Problem,
        priors: GraphPriors,
        mode: np.ndarray,
        rng: np.random.Generator,
        included: np.ndarray | None = None,
        is_alone: bool = True,
    ) -> None:
        self.priors, self.rng, approximate = priors.exact, rng, priors.approximate
        self.widths = priors.widths if is_alone else np.empty(0)
        self.whole = self.likelihood = Likelihood(problem, exact=False)
        if included is not None:
            self.whole.active &= included[:, None]
        self.metric = Metric.at_mode(
            self.whole, approximate, splines_of(problem, approximate), mode
        )
        if is_alone and problem.classes > 1 and problem.work > SKIPPING_WORK:
            self.likelihood = Likelihood(problem, exact=False)
            self.likelihood.active = self.whole.members > SKIPPED_AT_MODE
        limits = np.concatenate(
            [approximate.low[self.metric.moving], approximate.high[self.metric.moving]]
        )
        signs, finite = np.repeat([1, -1], len(self.metric.moving)), np.isfinite(limits)
        self.walls = np.tile(self.metric.moving, 2)[finite], limits[finite], signs[finite]
        start = mode + self.metric.factor(mode) @ rng.normal(
            0, START_SPREAD, len(self.metric.moving)
        )
        self.theta = np.where((approximate.low < start) & (start < approximate.high), start, mode)
        self.gradient, self.step = np.zeros(problem.size), len(self.metric.moving) ** -0.25

    def draw(self, count: int, watched: np.ndarray, advance: Callable[[], None]) -> Trace:
        """The next draws. `advance` is called after each."""
        draws = np.empty((count, len(self.theta)))
        members = np.empty((count, len(watched), self.whole.problem.classes), np.float32)
        others, rows, left_out = np.empty((count, len(self.priors.others))), [], self._left_out()
        for draw in range(count):
            self._move_others()
            before, kept = self.theta, self.whole.members[watched]
            path, log_density = self.transition(self.step)
            # Skipping classes changes the density a little. One Metropolis test undoes that.
            now = self._left_out(log_density)
            if now >= left_out or self.rng.random() < math.exp(now - left_out):
                left_out, kept = now, self.whole.members[watched]
            else:
                self.theta, log_density = before, self._density(before)
                self.whole.value(before)
            draws[draw], others[draw], members[draw] = self.theta, self.priors.others, kept
            rows.append(statistics(path, log_density + left_out))
            advance()
        columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        return Trace(draws, others, members, columns)

    def warm_up(self, sampling: Sampling, advance: Callable[[], None]) -> None:
        """Tune the step size, the metric and the classes to skip."""
        tuning = self.tuning(sampling.tune, sampling.target_accept)
        for _ in range(sampling.tune):
            next(tuning)
            advance()

    def tuning(self, length: int, target_accept: float) -> Iterator[tuple[Trajectory, float]]:
        """Endless transitions that tune the chain, planned for a warm-up of this `length`."""
        tuner = StepSize(target_accept, self.step)
        renewals = {int(share * length) for share in RENEWALS}
        draws, gradients, regressions, splines = [], [], [], self.metric.splines
        for count in counting(1):
            self._move_others()
            path, log_density = self.transition(tuner.current, jumps_first=True)
            tuner.update(path.accepted / path.steps)
            draws.append(self.theta)
            gradients.append(self.gradient)
            if self.likelihood is not self.whole:
                self.whole.value(self.theta)
                self.likelihood.active |= self.whole.members > SKIPPED_IN_WARM_UP
            if splines and count % REGRESSION_EVERY == 0:
                self.likelihood.value(self.theta)
                grids = self.likelihood.curvature(self.theta, grids=True).grids
                regressions.append([spline.regression(self.theta, grids) for spline in splines])
            if count in renewals and count >= FEWEST_DRAWS:
                means = [_late(own).mean(axis=0) for own in zip(*regressions, strict=True)]
                self.metric = self.metric.adapted(means, _late(draws), _late(gradients))
                tuner = StepSize(target_accept, tuner.settled)
            self.step = tuner.settled
            yield path, log_density

    def _move_others(self) -> None:
        """Draw the hyperparameters given theta. The likelihood has no part in that."""
        remainder = self.priors.remainder
        if remainder is not None and len(self.widths):
            others = slice_sweep(
                lambda x: remainder(self.theta, x)[0], self.priors.others, self.widths, self.rng
            )
            self.priors = replace(self.priors, others=others)

    def _density(
        self,
        theta: np.ndarray,
        gradient: np.ndarray = NO_GRADIENT,
        changed: tuple[int, int] = EVERYTHING,
    ) -> float:
        prior = self.priors.log_density(theta, gradient)
        return prior + self.likelihood.value(theta, gradient, changed) if prior > -np.inf else prior

    def _left_out(self, log_density: float | None = None) -> float:
        """What skipped classes add to the log density. Brings the memberships up to date."""
        if self.likelihood is self.whole:
            if self.whole.problem.classes > 1 or log_density is None:
                self.whole.value(self.theta)
            return 0.0
        log_density = self._density(self.theta) if log_density is None else log_density
        whole = self.whole.value(self.theta) + self.priors.log_density(self.theta, NO_GRADIENT)
        return whole - log_density

    def transition(self, step: float, jumps_first: bool = False) -> tuple[Trajectory, float]:
        """Move theta. Returns the trajectory and the new log density."""
        # A random order makes the whole transition reversible, as the test above needs.
        jumps_first = jumps_first or self.rng.random() < 0.5
        if jumps_first and self.metric.splines:
            self._jump()
        factor, step = self.metric.factor(self.theta), step * self.rng.uniform(*JITTER)
        path = Trajectory(self._density, factor, self.walls, step, self.rng)
        self.theta, _, _, log_density, self.gradient = path.run(self.theta)
        return path, self._jump() if self.metric.splines and not jumps_first else log_density

    def _jump(self) -> float:
        splines, parts = self.metric.splines, self.likelihood.parts
        log_density = self._density(self.theta)
        for index in self.rng.permutation(SWEEPS * len(splines)) % len(splines):
            proposal = self.metric.jump(index, self.theta, self.rng)
            if proposal is None:
                continue
            (trial, correction), (k, stage) = proposal, splines[index].owner
            before = parts[:, k, stage].copy()
            new = self._density(trial, changed=(k, stage))
            if self.rng.exponential() > log_density - new - correction:
                self.theta, log_density = trial, new
            else:
                parts[:, k, stage] = before
        return log_density


def _late(values: Sequence[np.ndarray]) -> np.ndarray:
    """The warm-up's values without the first quarter, in which a chain is still settling."""
    return np.array(values[len(values) // 4 :])


def statistics(path: Trajectory, log_density: float) -> dict[str, Any]:
    """A transition's statistics, under ArviZ's names."""
    return {
        "diverging": path.diverged,
        "energy": path.energy,
        "lp": log_density,
        "tree_depth": path.depth,
        "n_steps": path.steps,
        "step_size": path.step,
        "acceptance_rate": path.accepted / path.steps,
        "reached_max_treedepth": path.depth == MOST_DOUBLINGS,
    }
