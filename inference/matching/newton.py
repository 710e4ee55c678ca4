"""Newton's method within bounds, for a function that takes many points at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MOST_STEPS = 300
# A climb ends when it expects to gain less than this.
TOLERANCE = 1e-8
# Past this many coordinates, a curvature is kept for as long as it works.
COSTLY = 30

# From [point, coordinate] to the values and the gradients.
Function = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Summit(NamedTuple):
    point: np.ndarray
    height: float
    converged: bool


def nudges(point: np.ndarray, size: float = 1e-6) -> np.ndarray:
    """A small step along each coordinate, for finite differences."""
    return np.diag(size * np.maximum(np.abs(point), 1))


def curvature(function: Function, point: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The Hessian's negative, from differences of the gradient."""
    steps = nudges(point)
    matrix = (gradient - function(point + steps)[1]) / steps.diagonal()[:, None]
    matrix[~np.isfinite(matrix)] = 0.0
    return (matrix + matrix.T) / 2


def positive_inverse(matrix: np.ndarray) -> np.ndarray:
    """The inverse, after any direction that curves the wrong way has been turned over."""
    try:
        np.linalg.cholesky(matrix)
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        size = np.sqrt(np.abs(matrix.diagonal()) + 1e-8)
        values, vectors = np.linalg.eigh(matrix / size / size[:, None])
        vectors = vectors / size[:, None]
        return (vectors / np.maximum(np.abs(values), 1e-8)) @ vectors.T


@dataclass
class Climber:
    """Finds maxima of one function. It remembers the curvature, since a profile needs many."""

    function: Function
    _inverse: np.ndarray | None = None
    _free: bytes = b""

    def climb(self, start: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Summit:
        point = np.minimum(np.maximum(start, lower), upper)
        (height,), (gradient,) = self.function(point[None])
        if not np.isfinite(height + gradient.sum()):
            return Summit(point, -np.inf, False)
        expected, is_costly, is_stuck = np.inf, len(point) > COSTLY, False
        for _ in range(MOST_STEPS):
            free, before = np.where(gradient > 0, point < upper, point > lower), expected
            enough = TOLERANCE + 1e-14 * abs(height)
            step = self._step(gradient, free)
            expected = float(step @ gradient)
            # The last curvature will do to see that the climb is over, or while it gains quickly.
            is_fresh = is_stuck or not (expected < enough or (is_costly and expected < before / 3))
            if is_fresh:
                matrix = curvature(self.function, point, gradient)
                self._inverse, self._free = positive_inverse(matrix[free][:, free]), free.tobytes()
                step = self._step(gradient, free)
                expected = float(step @ gradient)
            if expected < enough:
                return Summit(np.minimum(np.maximum(point + step, lower), upper), height, True)
            found = self._search(point, height, step, lower, upper)
            is_stuck = found is None
            if found is not None:
                point, height, gradient = found
            elif is_fresh:  # Rounding hides whatever gain is left.
                break
        return Summit(point, height, expected < 1e-3)

    def _step(self, gradient: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Newton's step; NaN if the curvature at hand is for other coordinates."""
        if self._inverse is None or self._free != free.tobytes():
            return np.full(len(free), np.nan)
        step = np.zeros(len(free))
        step[free] = self._inverse @ gradient[free]
        return step

    def _search(
        self,
        point: np.ndarray,
        height: float,
        step: np.ndarray,
        lower: np.ndarray,
        upper: np.ndarray,
    ) -> tuple[np.ndarray, float, np.ndarray] | None:
        """The first higher point on ever shorter steps, one of which ends on the nearest bound."""
        length = min(1.0, 4 / np.max(np.abs(step) / np.maximum(np.abs(point), 1)))
        for _ in range(40):
            trial = np.minimum(np.maximum(point + length * step, lower), upper)
            (value,), (gradient,) = self.function(trial[None])
            if value > height and np.isfinite(value + gradient.sum()):
                return trial, value, gradient
            with np.errstate(all="ignore"):
                reach = np.maximum((lower - point) / step, (upper - point) / step) * (1 + 1e-12)
            length = min(reach[(length / 3 < reach) & (reach < length)], default=length / 3)
        return None
