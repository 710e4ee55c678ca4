"""Moving a spline's knots far, with its slopes following.

Near a fitted curve, the log-likelihood of another curve is nearly that of a weighted regression on
a grid of the attribute. That costs under a microsecond for any knots, so the search can try them
all, and the sampler can propose distant ones. The true likelihood then judges each move.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ...models.screening.attributes import ramps
from ...models.screening.likelihood import Problem
from ...models.screening.priors import Priors
from .regression import log_densities

# The search keeps knots this share of their range apart: closer, the likelihood rewards a jump.
LEAST_GAP = 0.01
# The places that a scan tries for one knot, and for each of a pair.
SCAN_POINTS, PAIR_POINTS = 80, 30
# The finer scans reach these shares of the range, with so many places for each knot.
FINE_REACHES, FINE_POINTS = 0.04 / 3.0 ** np.arange(4), np.linspace(-1, 1, 7)
FINE_PAIRS = np.array(list(product(FINE_POINTS, repeat=2)))


@dataclass(frozen=True, eq=False)
class Spline:
    """One class's spline with free knots.

    Attributes:
        owner: Its class and stage.
        index: Its position in `Layout.splines`.
        intercept: The position in theta of its stage's intercept.
        slopes: Those of its slopes.
        knots: Those of its knots.
        grid: The standardised values of its attribute.
        prior: The rows of `Priors.table` for its slopes.
        limits: The lower and the upper limit of each of its knots.
    """

    owner: tuple[int, int]
    index: int
    intercept: int
    slopes: slice
    knots: slice
    grid: np.ndarray
    prior: np.ndarray
    limits: tuple[np.ndarray, np.ndarray]

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.limits[0].min()), float(self.limits[1].max())

    @property
    def n_knots(self) -> int:
        return self.knots.stop - self.knots.start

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
        coarse = points[np.linspace(0, len(points) - 1, min(len(points), PAIR_POINTS)).astype(int)]
        pairs = coarse[np.argwhere(coarse[:, None] < coarse)]
        gap = min(LEAST_GAP * (high - low), np.diff(points).max()) * (1 - 1e-9)

        def best(changes: list[tuple[slice, np.ndarray]]) -> np.ndarray:
            candidates = [knots[None]]
            for which, values in changes:
                candidates.append(knots[None].repeat(len(values), axis=0))
                candidates[-1][:, which] = values
            table = np.sort(np.concatenate(candidates), axis=1).clip(*self.limits)
            return table[log_densities(sums, self.prior, table, gap).argmax()]

        singles = [slice(j, j + 1) for j in range(len(knots))]
        doubles = [slice(j, j + 2) for j in range(len(knots) - 1)]
        knots = best([(which, pairs) for which in doubles])
        scan = np.union1d(points[:: 1 + len(points) // 100], np.linspace(low, high, SCAN_POINTS))
        for which in singles:
            knots = best([(which, scan[:, None])])
        for reach in (high - low) * FINE_REACHES:
            moves = [(which, knots[which] + reach * FINE_PAIRS) for which in doubles]
            knots = best(moves or [(singles[0], knots + reach * FINE_POINTS[:, None])])
        for which in singles:  # The likelihood has a kink, and often its peak, at a value.
            knots = best([(which, points[np.abs(points - knots[which]).argmin()].reshape(1, 1))])
        return knots

    def has_rival(self, sums: np.ndarray, knots: np.ndarray, j: int, within: float) -> bool:
        """Whether a knot has another place, beyond a valley, `within` so many nats of its own."""
        places = np.union1d(np.linspace(*self.span, SCAN_POINTS), knots[j])
        table = knots[None].repeat(len(places), axis=0)
        table[:, j] = places
        densities = log_densities(sums, self.prior, np.sort(table, axis=1), 0.0)
        kept = np.flatnonzero(densities >= densities[places == knots[j]] - within)
        return bool((np.diff(kept) > 1).any())


def splines_of(problem: Problem, priors: Priors) -> list[Spline]:
    """Every class's splines with free knots."""
    layout, splines = problem.layout, []
    for k in range(problem.classes):
        for index, attribute in enumerate(layout.splines):
            owner, start = (k, attribute.stage), k * layout.width
            intercept = start + int(layout.blocks[attribute.stage + 1, 0])
            slopes, knots = (
                slice(start + int(at[0]), start + int(at[-1]) + 1)
                for at in (attribute.slopes, attribute.knots)
            )
            grid, prior = layout.standard_grid(attribute), priors.table[slopes].copy()
            limits = priors.low[knots], priors.high[knots]
            splines.append(Spline(owner, index, intercept, slopes, knots, grid, prior, limits))
    return splines
