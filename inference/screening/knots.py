"""Moving a spline's knots far, with its slopes following.

Near a fitted curve, the log-likelihood of another curve is nearly that of a weighted regression on
a grid of the attribute. That costs under a microsecond for any knots, so the search can try them
all, and the sampler can propose distant ones. The true likelihood then judges each move.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...models.screening.layout import ramps
from ...models.screening.likelihood import Problem
from ...models.screening.priors import Priors
from ...models.screening.tiles import inner, kernel

# The search keeps knots this share of their range apart: closer, the likelihood rewards a jump.
LEAST_GAP = 0.01
NEARBY = np.indices((7, 7)).reshape(2, -1).T / 3 - 1


@dataclass(frozen=True, eq=False)
class Spline:
    """One class's spline with free knots.

    Attributes:
        owner: Its class and stage.
        index: Its position in `Layout.splines`.
        at: The positions in theta of its stage's intercept, its first slope and its first knot,
            and its number of knots.
        grid: The standardised values of its attribute.
        prior: The rows of `Priors.table` for its slopes.
        span: The limits of its knots.
    """

    owner: tuple[int, int]
    index: int
    at: tuple[int, int, int, int]
    grid: np.ndarray
    prior: np.ndarray
    span: tuple[float, float]

    @property
    def slopes(self) -> slice:
        return slice(self.at[1], self.at[1] + self.at[3] + 1)

    @property
    def knots(self) -> slice:
        return slice(self.at[2], self.at[2] + self.at[3])

    def regression(self, theta: np.ndarray, grids: np.ndarray, caution: float = 0) -> np.ndarray:
        """The weight of each point of the grid, and its weighted response. These can be averaged.

        Where a curve rules out what did happen, the plain step is absurdly long. With a `caution`
        of 1 it is the log of observed over expected, and with more it is shorter still.
        """
        residuals, weights = grids[self.owner[0], self.index, : len(self.grid)].T
        curve = ramps(self.grid, theta[self.knots]) @ theta[self.slopes]
        weights = np.maximum(weights, 0) + 1e-12
        if caution:
            ratio = np.abs(residuals) / weights + 1e-9
            weights = caution * weights * ratio / np.log1p(ratio)
        curve -= curve @ weights / weights.sum()
        return np.stack([weights, weights * curve + residuals])

    def sums(self, regression: np.ndarray) -> np.ndarray:
        """The grid, beside the sums from each point upward that any regression on it needs."""
        (weights, responses), x = regression, self.grid
        responses = responses - weights * responses.sum() / weights.sum()
        terms = np.column_stack([weights, weights * x, weights * x * x, responses, responses * x])
        return np.column_stack([x, np.cumsum(terms[::-1], axis=0)[::-1]])

    def best_knots(self, sums: np.ndarray, knots: np.ndarray) -> np.ndarray:
        """The knots with the best regression: scans of one and two at a time, then a finer one."""
        low, high = self.span
        points = np.unique(self.grid.clip(low, high))
        coarse = points[np.linspace(0, len(points) - 1, min(len(points), 30)).astype(int)]
        pairs = coarse[np.argwhere(coarse[:, None] < coarse)]
        gap = min(LEAST_GAP * (high - low), np.diff(points).max()) * (1 - 1e-9)

        def best(changes: list[tuple[slice, np.ndarray]]) -> np.ndarray:
            candidates = [knots[None]]
            for which, values in changes:
                candidates.append(knots[None].repeat(len(values), axis=0))
                candidates[-1][:, which] = values
            table = np.sort(np.concatenate(candidates).clip(low, high), axis=1)
            return table[_heights(sums, self.prior, table, gap).argmax()]

        singles = [slice(j, j + 1) for j in range(len(knots))]
        doubles = [slice(j, j + 2) for j in range(len(knots) - 1)]
        knots = best([(which, pairs) for which in doubles])
        scan = np.union1d(points[:: 1 + len(points) // 100], np.linspace(low, high, 80))
        for which in singles:
            knots = best([(which, scan[:, None])])
        for reach in (high - low) * 0.04 / 3.0 ** np.arange(4):
            moves = [(which, knots[which] + reach * NEARBY) for which in doubles]
            knots = best(moves or [(singles[0], knots + reach * NEARBY[:7, 1:])])
        for which in singles:  # The likelihood has a kink, and often its peak, at a value.
            knots = best([(which, points[np.abs(points - knots[which]).argmin()].reshape(1, 1))])
        return knots


def splines_of(problem: Problem, priors: Priors) -> list[Spline]:
    """Every class's splines with free knots."""
    layout, splines = problem.layout, []
    for k in range(problem.classes):
        for index, attribute in enumerate(layout.splines):
            first = layout.blocks[attribute.stage + 1, 0], attribute.slopes[0], attribute.knots[0]
            intercept, slope, knot = (int(j + k * layout.width) for j in first)
            at = intercept, slope, knot, len(attribute.knots)
            grid = (attribute.grid - layout.units[0][first[2]]) / layout.units[1][first[2]]
            prior = priors.table[slope : slope + at[3] + 1].copy()
            span = float(priors.low[knot]), float(priors.high[knot])
            splines.append(Spline((k, attribute.stage), index, at, grid, prior, span))
    return splines


@inner
def _regress(
    sums: np.ndarray, prior: np.ndarray, knots: np.ndarray, fit: np.ndarray
) -> tuple[float, float]:
    """Regress on a line and a hinge per knot. Returns the log height and log volume of the peak.

    With n coefficients, the first n rows of `fit` get the Cholesky factor of their precision. The
    next get their values, and what each adds to the mean logit. The rest is room to work.
    """
    n = len(knots) + 1
    value, level = fit[n], fit[n + 1]
    pull, ridge, starts, gram = fit[n + 2], fit[n + 3], fit[n + 4], fit[n + 5 :]
    point = 0
    for i in range(n):
        starts[i], high = knots[i - 1] if i else sums[0, 0], len(sums) - 1
        while point < high:
            middle = (point + high) // 2
            point, high = (point, middle) if sums[middle, 0] > starts[i] else (middle + 1, high)
        weight, once, twice = sums[point, 1], sums[point, 2], sums[point, 3]
        level[i] = (once - starts[i] * weight) / sums[0, 1]
        pull[i] = sums[point, 5] - starts[i] * sums[point, 4]
        for j in range(i + 1):
            product = twice - (starts[i] + starts[j]) * once + starts[i] * starts[j] * weight
            gram[i, j] = product - level[i] * level[j] * sums[0, 1]
        ridge[i] = 0.1 / prior[i, 2] ** 2 + 1e-9
    # A t prior is a normal one whose width follows the slope, so a few passes settle it.
    for _ in range(3 if prior[0, 0] < 1e6 else 2):
        for i in range(n):
            width, value[i] = 0.0, pull[i]
            for j in range(i, n):
                width, value[i] = width + ridge[j], value[i] + ridge[j] * prior[j, 1]
            for j in range(i + 1):
                rest = gram[i, j] + width
                for m in range(j):
                    rest -= fit[i, m] * fit[j, m]
                fit[i, j] = rest / fit[j, j] if j < i else math.sqrt(max(rest, 1e-10))
            for j in range(i):
                value[i] -= fit[i, j] * value[j]
            value[i] /= fit[i, i]
        for i in range(n - 1, -1, -1):
            for j in range(i + 1, n):
                value[i] -= fit[j, i] * value[j]
            value[i] /= fit[i, i]
        slope = 0.0
        for i in range(n):
            slope += value[i]
            spread = prior[i, 0] * prior[i, 2] ** 2 + (slope - prior[i, 1]) ** 2
            ridge[i] = (prior[i, 0] + 1) / spread + 1e-9
    height, volume, slope = 0.0, 1.0, 0.0
    for i in range(n):
        slope += value[i]
        strain = (slope - prior[i, 1]) ** 2 / (prior[i, 0] * prior[i, 2] ** 2)
        height += value[i] * (pull[i] - gram[i, i] * value[i] / 2)
        height -= (prior[i, 0] + 1) / 2 * math.log1p(strain)
        for j in range(i):
            height -= gram[i, j] * value[i] * value[j]
        volume /= fit[i, i]
        level[i] -= max(-starts[i], 0.0)
    return height, math.log(volume)


@kernel
def _heights(sums: np.ndarray, prior: np.ndarray, knots: np.ndarray, gap: float) -> np.ndarray:
    heights, fit = np.empty(len(knots)), np.empty((2 * len(prior) + 5, len(prior)))
    for row in range(len(knots)):
        heights[row] = _regress(sums, prior, knots[row], fit)[0]
        for j in range(1, knots.shape[1]):
            if knots[row, j] - knots[row, j - 1] < gap:
                heights[row] = -np.inf
    return heights


@kernel
def frame(
    sums: np.ndarray, prior: np.ndarray, knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """The coordinates in which slopes are nearly standard normal, whatever the knots.

    Returns:
        The best slopes; the matrix that takes the coordinates to departures from them, and its
        inverse; what each slope adds to the mean logit; and the log height of the regression.
    """
    n = len(prior)
    fit, best, levels = np.empty((2 * n + 5, n)), np.empty(n), np.empty(n)
    forward, inverse = np.zeros((n, n)), np.zeros((n, n))
    height = _regress(sums, prior, knots, fit)[0]
    for i in range(n):
        best[i] = fit[n, i] + (best[i - 1] if i else 0.0)
        levels[i] = fit[n + 1, i] - (fit[n + 1, i + 1] if i + 1 < n else 0.0)
        for j in range(i, -1, -1):
            rest = 1.0 if j == i else 0.0
            for m in range(j + 1, i + 1):
                rest -= fit[m, j] * forward[m, i]
            forward[j, i] = rest / fit[j, j]
            inverse[j, i] += fit[i, j]
            if i:
                inverse[j, i - 1] -= fit[i, j]
        for j in range(1, n):
            forward[j, i] += forward[j - 1, i]
    return best, forward, inverse, levels, height


@kernel
def wander(
    sums: np.ndarray,
    prior: np.ndarray,
    knots: np.ndarray,
    span: tuple[float, float],
    power: float,
    uniforms: np.ndarray,
) -> float:
    """Move `knots` by Metropolis steps on the regression's marginal likelihood to a `power`.

    Each step takes a row of four `uniforms`. Returns what the true Metropolis ratio must add for
    these steps, and for the change in volume when the slopes keep their place in the `frame`.
    """
    fit, trial = np.empty((2 * len(prior) + 5, len(prior))), np.empty(len(knots))
    (low, high), count = span, len(knots)
    first_height, first_volume = height, volume = _regress(sums, prior, knots, fit)
    for step in range(len(uniforms)):
        which, kind, size = int(uniforms[step, 0] * count), uniforms[step, 1], uniforms[step, 2]
        # Moves of every scale, since a knot may be known to a hair or not at all.
        shift = (2 * size - 1) * (high - low) * 0.4 * 200.0 ** (-(kind % 0.2) * 5)
        for j in range(count):
            trial[j] = knots[j] + (shift if kind > 0.8 or j == which else 0.0)
        if kind < 0.4:
            trial[which] = low + size * (high - low)
        for j in range(1, count):
            for m in range(j, 0, -1):
                if trial[m] < trial[m - 1]:
                    trial[m], trial[m - 1] = trial[m - 1], trial[m]
        if low <= trial[0] and trial[-1] <= high:
            new_height, new_volume = _regress(sums, prior, trial, fit)
            if math.log(uniforms[step, 3]) < power * (new_height + new_volume - height - volume):
                height, volume = new_height, new_volume
                for j in range(count):
                    knots[j] = trial[j]
    return volume - first_volume - power * (height + volume - first_height - first_volume)
