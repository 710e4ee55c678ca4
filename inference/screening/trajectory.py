"""One transition of the No-U-Turn sampler (Hoffman and Gelman, 2014; Betancourt, 2017).

The libraries' samplers own the whole chain. This one can alternate with jumps of the knots, and
takes a metric that changes with them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

MOST_DOUBLINGS = 9
DIVERGENT = 1000.0
MOST_BOUNCES = 50
# Dual averaging's t0, gamma and kappa. Gamma is larger than usual, for short warm-ups.
DELAY, SHRINKAGE, FORGETTING = 10, 0.2, 0.75


class Point(NamedTuple):
    theta: np.ndarray
    momentum: np.ndarray
    whitened_gradient: np.ndarray
    log_density: float
    gradient: np.ndarray


class Tree(NamedTuple):
    near: Point
    far: Point
    chosen: Point
    momentum: np.ndarray
    log_weight: float


@dataclass
class Trajectory:
    """A trajectory, and its statistics once it has `run`.

    Attributes:
        density: Gives the log density, and adds its gradient to the second argument.
        factor: The matrix that takes standard normal coordinates to changes in theta.
        walls: The position, limit and inward sign of each limit on theta. A path bounces off them.
        step: The step size.
        rng: The source of randomness.
    """

    density: Callable[[np.ndarray, np.ndarray], float]
    factor: np.ndarray
    walls: tuple[np.ndarray, np.ndarray, np.ndarray]
    step: float
    rng: np.random.Generator
    energy: float = field(init=False)
    steps: int = field(init=False, default=0)
    accepted: float = field(init=False, default=0.0)
    depth: int = field(init=False, default=0)
    diverged: bool = field(init=False, default=False)

    def run(self, theta: np.ndarray) -> Point:
        """The next point of the chain."""
        start = self._point(theta, self.rng.standard_normal(self.factor.shape[1]), 0.0)
        self.energy = float(start.momentum @ start.momentum) / 2 - start.log_density
        whole, heading = Tree(start, start, start, start.momentum, 0.0), 1
        while self.depth < MOST_DOUBLINGS:
            if self.rng.random() < 0.5:
                whole, heading = whole._replace(near=whole.far, far=whole.near), -heading
            new = self._grow(whole.far, self.depth, heading * self.step)
            if new is None:
                break
            self.depth += 1
            whole, turned = self._join(whole, new, whole.log_weight)
            if turned:
                break
        return whole.chosen

    def _grow(self, point: Point, depth: int, step: float) -> Tree | None:
        """A tree of 2**depth steps past a point; None if it turns back or diverges."""
        if depth == 0:
            momentum = point.momentum + step / 2 * point.whitened_gradient
            new = self._point(*self._drift(point.theta, momentum, step), step)
            gain = self.energy + new.log_density - float(new.momentum @ new.momentum) / 2
            self.steps += 1
            if not gain > -DIVERGENT:
                self.diverged = True
                return None
            self.accepted += math.exp(min(gain, 0))
            return Tree(new, new, new, new.momentum, gain)
        first = self._grow(point, depth - 1, step)
        second = first and self._grow(first.far, depth - 1, step)
        if first is None or second is None:
            return None
        tree, turned = self._join(first, second, None)
        return None if turned else tree

    def _join(self, old: Tree, new: Tree, rival: float | None) -> tuple[Tree, bool]:
        """Two trees as one, and whether it turns back. The new one wins against `rival` or both."""
        high, low = max(old.log_weight, new.log_weight), min(old.log_weight, new.log_weight)
        weight = high + math.log1p(math.exp(low - high))
        odds = math.exp(min(new.log_weight - (weight if rival is None else rival), 0))
        chosen = new.chosen if self.rng.random() < odds else old.chosen
        momentum = old.momentum + new.momentum
        turned = _turns(momentum, old.near, new.far)
        if not turned and old.near is not old.far:
            turned = _turns(old.momentum + new.near.momentum, old.near, new.near) or _turns(
                new.momentum + old.far.momentum, old.far, new.far
            )
        return Tree(old.near, new.far, chosen, momentum, weight), turned

    def _point(self, theta: np.ndarray, momentum: np.ndarray, step: float) -> Point:
        gradient = np.zeros(len(theta))
        log_density = self.density(theta, gradient)
        whitened_gradient = gradient @ self.factor
        return Point(
            theta, momentum + step / 2 * whitened_gradient, whitened_gradient, log_density, gradient
        )

    def _drift(
        self, theta: np.ndarray, momentum: np.ndarray, time: float
    ) -> tuple[np.ndarray, np.ndarray]:
        at, limits, signs = self.walls
        for _ in range(MOST_BOUNCES):
            move = self.factor @ (momentum * time)
            end = theta + move
            crossed = (end[at] - limits) * signs < 0 if len(at) else None
            if crossed is None or not crossed.any():
                return end, momentum
            shares = (limits - theta[at])[crossed] / move[at][crossed]
            share, normal = shares.min(), self.factor[at[crossed][shares.argmin()]]
            theta, time = theta + share * move, time * (1 - share)
            momentum = momentum - 2 * (momentum @ normal) / (normal @ normal) * normal
        return theta * np.nan, momentum


def _turns(momentum: np.ndarray, one: Point, other: Point) -> bool:
    return bool(momentum @ one.momentum <= 0 or momentum @ other.momentum <= 0)


@dataclass
class StepSize:
    """Tunes the step size to a target acceptance rate, by dual averaging."""

    target: float
    current: float
    count: int = 0
    shortfall: float = 0.0

    def __post_init__(self) -> None:
        self.anchor = self.log_mean = math.log(self.current)

    @property
    def settled(self) -> float:
        return math.exp(self.log_mean)

    def update(self, acceptance: float) -> None:
        self.count += 1
        self.shortfall += (self.target - acceptance - self.shortfall) / (self.count + DELAY)
        log_step = self.anchor - math.sqrt(self.count) / SHRINKAGE * self.shortfall
        self.log_mean += (log_step - self.log_mean) * self.count**-FORGETTING
        self.current = math.exp(log_step)
