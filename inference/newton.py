"""Newton's method within bounds, for many small problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

MOST_STEPS = 300
MOST_BACKTRACKS = 40
# A search ends when it expects to gain less than this.
TOLERANCE = 1e-8
# One that rounding stops has still converged if it expected less than this.
ROUGH_TOLERANCE = 1e-3
# Past this many coordinates, a Hessian is kept for as long as it works.
COSTLY = 30
# No step changes a coordinate by more than this many times its size.
LONGEST_STEP = 4.0
# Relative to the diagonal, the least curvature that any direction is given.
LEAST_CURVATURE = 1e-8

# From [point, coordinate] and each point's problem, to the values and the gradients.
Function = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Modes(NamedTuple):
    """Each problem's highest point, the value there, and whether its search converged."""

    points: np.ndarray
    values: np.ndarray
    converged: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> "Modes":
        return Modes(*(part[rows] for part in self))

    def best(self) -> "Modes":
        return self.take([int(self.values.argmax())])


def one_by_one(density: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> Function:
    """A `Function`, from a density that takes one point."""

    def function(points: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = zip(*map(density, points), strict=True)
        return np.array([value.sum() for value in values]), np.array(gradients)

    return function


def information(
    function: Function, points: np.ndarray, gradients: np.ndarray, problems: np.ndarray
) -> np.ndarray:
    """The negative of each point's Hessian, from differences of the gradient."""
    count, size = points.shape
    steps = 1e-6 * np.maximum(np.abs(points), 1)[:, :, None]
    moved = (points[:, None] + steps * np.eye(size)).reshape(count * size, size)
    others = function(moved, problems.repeat(size))[1].reshape(count, size, size)
    matrices = (gradients[:, None] - others) / steps
    matrices[~np.isfinite(matrices)] = 0.0
    return (matrices + matrices.mT) / 2


def positive_inverse(matrices: np.ndarray) -> np.ndarray:
    """The inverses, after any direction that curves the wrong way has been turned over."""
    try:
        np.linalg.cholesky(matrices)
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        root = inverse_root(matrices)
        return root @ root.mT


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    """R such that R·R' is the `positive_inverse`."""
    size = np.sqrt(np.abs(matrices.diagonal(0, -2, -1)) + LEAST_CURVATURE)[..., None]
    values, vectors = np.linalg.eigh(matrices / size / size.mT)
    return vectors / size / np.sqrt(np.maximum(np.abs(values), LEAST_CURVATURE))[..., None, :]


class Newton:
    """Finds maxima. It keeps the Hessians from call to call, since a profile makes many calls."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._inverses, self._free = np.empty(0), np.empty(0)

    def maximise(self, starts: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Modes:
        """Search from [problem, coordinate] starts, within bounds that all problems share."""
        points, (count, size) = starts.clip(lower, upper), starts.shape
        if self._free.shape != starts.shape:
            self._inverses = np.full((count, size, size), np.nan)
            self._free = np.zeros((count, size), dtype=bool)
        values, gradients = self.function(points, np.arange(count))
        is_possible = np.isfinite(values + gradients.sum(axis=1))
        values = np.where(is_possible, values, -np.inf)
        gains, is_stuck = np.full(count, np.inf), np.zeros(count, dtype=bool)
        rows = np.flatnonzero(is_possible)
        for _ in range(MOST_STEPS):
            if not len(rows):
                break
            point, gradient = points[rows], gradients[rows]
            free = np.where(gradient > 0, point < upper, point > lower)
            enough = TOLERANCE + 1e-14 * np.abs(values[rows])
            step, gain = self._step(rows, gradient, free)
            # The last Hessian will do to see that a search is over, or while it gains quickly.
            will_do = (gain < enough) | ((size > COSTLY) & (gain < gains[rows] / 3))
            is_fresh = is_stuck[rows] | ~will_do
            if is_fresh.any():
                self._renew(rows[is_fresh], point[is_fresh], gradient[is_fresh], free[is_fresh])
                step, gain = self._step(rows, gradient, free)
            gains[rows], is_done = gain, gain < enough
            points[rows[is_done]] = (point + step).clip(lower, upper)[is_done]
            rows, step, is_fresh = rows[~is_done], step[~is_done], is_fresh[~is_done]
            is_stuck[rows] = self._advance(rows, step, (points, values, gradients), lower, upper)
            rows = rows[~(is_stuck[rows] & is_fresh)]  # Rounding hides whatever gain is left.
        return Modes(points, values, gains < ROUGH_TOLERANCE)

    def _renew(
        self, rows: np.ndarray, points: np.ndarray, gradients: np.ndarray, free: np.ndarray
    ) -> None:
        both = free[:, :, None] & free[:, None]
        matrices = information(self.function, points, gradients, rows)
        self._inverses[rows] = both * positive_inverse(
            np.where(both, matrices, np.eye(len(both[0])))
        )
        self._free[rows] = free

    def _step(
        self, rows: np.ndarray, gradients: np.ndarray, free: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Newton's steps and their expected gains; NaN if a Hessian is for other coordinates."""
        inverses = self._inverses if len(rows) == len(self._inverses) else self._inverses[rows]
        steps = (inverses @ gradients[:, :, None])[:, :, 0]
        steps[(self._free[rows] != free).any(axis=1)] = np.nan
        return steps, (steps * gradients).sum(axis=1)

    def _advance(
        self,
        rows: np.ndarray,
        steps: np.ndarray,
        state: tuple[np.ndarray, np.ndarray, np.ndarray],
        lower: np.ndarray,
        upper: np.ndarray,
    ) -> np.ndarray:
        """Move each problem to the first higher point on ever shorter steps; say which failed."""
        points, values, _ = state
        sizes = (np.abs(steps) / np.maximum(np.abs(points[rows]), 1)).max(axis=1, keepdims=True)
        lengths, waiting = np.minimum(1.0, LONGEST_STEP / sizes), np.ones(len(rows), dtype=bool)
        for _ in range(MOST_BACKTRACKS):
            if not waiting.any():
                break
            at, step, length = rows[waiting], steps[waiting], lengths[waiting]
            trial = (points[at] + length * step).clip(lower, upper)
            value, gradient = self.function(trial, at)
            is_higher = (value > values[at]) & np.isfinite(value + gradient.sum(axis=1))
            if not is_higher.all():  # One of the shorter steps ends on the nearest bound.
                with np.errstate(all="ignore"):
                    reach = np.maximum((lower - points[at]) / step, (upper - points[at]) / step)
                reach = np.where((length / 3 < reach) & (reach < length / 1.001), reach, np.inf)
                reach = reach.min(axis=1, keepdims=True) * (1 + 1e-12)
                lengths[waiting] = np.where(np.isinf(reach), length / 3, reach)
            for whole, part in zip(state, (trial, value, gradient), strict=True):
                whole[at[is_higher]] = part[is_higher]
            waiting[waiting] = ~is_higher
        return waiting
