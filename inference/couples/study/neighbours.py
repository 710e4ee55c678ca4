"""What the simulated studies nearest to a real one say about it.

Studies from one pool share their people and some parameters. So a simulated study is never judged
against its own pool: a real one has none.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

NEIGHBOURS = 5
MOST_JUDGED = 2000
MOST_COVERAGE_TRIALS = 500
COVERAGE_LEVEL = 0.9
# A posterior's draws are this share of the simulations, but are never too few for an interval.
ACCEPTED_SHARE = 0.08
LEAST_ACCEPTED = 100
MOST_DISTANCES = 4_000_000


def fit_p(simulated: np.ndarray, pools: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """For each observed study, the share of simulated ones that lie further from the others."""
    judged = _spread_out(len(pools), MOST_JUDGED)
    centre, spread = simulated.mean(axis=0), simulated.std(axis=0) + 1e-6
    standard = (simulated - centre) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    # Without the floor, a direction in which simulations hardly vary would decide everything.
    whiten = axes / np.sqrt(variances.clip(0) + 0.01)
    points = standard @ whiten
    usual = np.sort(_remoteness(points[judged], pools[judged], points, pools))
    queries = (observed - centre) / spread @ whiten
    found = _remoteness(queries, np.full(len(queries), -1), points, pools)
    return 1 - np.searchsorted(usual, found) / len(usual)


@dataclass(frozen=True, eq=False)
class Reference:
    """One rule's simulations, for regression-adjusted rejection.

    Parameters are handled as normal scores of their priors, so no draw leaves a prior's range.

    Attributes:
        parameters: [study, parameter] The true values.
        scores: Those as normal scores.
        estimates: The scores as estimated by networks that had not seen the study's pool.
        pools: Each study's pool.
    """

    parameters: np.ndarray
    scores: np.ndarray
    estimates: np.ndarray
    pools: np.ndarray

    def accepted(self, estimate: np.ndarray, pool: int = -1) -> np.ndarray:
        """The studies whose estimates are nearest to this one."""
        others = np.flatnonzero(self.pools != pool)
        count = max(LEAST_ACCEPTED, round(ACCEPTED_SHARE * len(self.pools)))
        if not len(estimate) or count >= len(others):
            return others
        distances = ((self.estimates[others] - estimate) ** 2).sum(axis=1)
        return others[np.sort(np.argpartition(distances, count)[:count])]

    def posterior_scores(self, estimate: np.ndarray, pool: int = -1) -> np.ndarray:
        """[draw, parameter] The estimate, plus the errors made on the studies nearest to it."""
        near = self.accepted(estimate, pool)
        return self._within(estimate) + self.scores[near] - self.estimates[near]

    def values(self, scores: np.ndarray) -> np.ndarray:
        """Normal scores in the parameters' own units."""
        values = np.empty(scores.shape)
        for index, prior in enumerate(self.parameters.T):
            values[:, index] = np.quantile(prior, ndtr(scores[:, index]))
        return values

    def predictive(self, estimate: np.ndarray, summaries: np.ndarray) -> np.ndarray:
        """The summaries of the nearest studies, moved to where they would be with this estimate."""
        near = self.accepted(estimate)
        nearby = self.estimates[near]
        centred = nearby - nearby.mean(axis=0)
        slopes = np.linalg.lstsq(centred, summaries[near] - summaries[near].mean(axis=0), 0.01)[0]
        # Extrapolating would explain away the very misses that are looked for.
        estimate = estimate.clip(nearby.min(axis=0), nearby.max(axis=0))
        return summaries[near] + (estimate - nearby) @ slopes

    def coverage(self) -> np.ndarray:
        """For each parameter, how often its interval holds the truth in held-out studies."""
        hits = []
        for study in _spread_out(len(self.pools), MOST_COVERAGE_TRIALS):
            draws = self.posterior_scores(self.estimates[study], int(self.pools[study]))
            below = (draws < self.scores[study]).mean(axis=0)
            hits.append(abs(below - 0.5) <= COVERAGE_LEVEL / 2)
        return np.mean(hits, axis=0)

    def _within(self, estimate: np.ndarray) -> np.ndarray:
        return estimate.clip(self.estimates.min(axis=0), self.estimates.max(axis=0))


def normal_scores(parameters: np.ndarray) -> np.ndarray:
    """[study, parameter] draws from priors, as standard normal values of the same rank."""
    return ndtri((rankdata(parameters, axis=0) - 0.5) / len(parameters))


def _spread_out(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _remoteness(
    queries: np.ndarray, own: np.ndarray, points: np.ndarray, pools: np.ndarray
) -> np.ndarray:
    """Each query's mean squared distance to the nearest points outside its `own` pool."""
    lengths = (points**2).sum(axis=1)
    found = []
    for rows in np.array_split(np.arange(len(own)), len(own) * len(pools) // MOST_DISTANCES + 1):
        squares = lengths - 2 * queries[rows] @ points.T
        squares[own[rows, None] == pools] = np.inf
        nearest = np.partition(squares, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        found.append(nearest.mean(axis=1) + (queries[rows] ** 2).sum(axis=1))
    return np.concatenate(found)
