"""Wald's tests of several coefficients at once, and their correction for rows that cluster."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

# With fewer draws for each, the covariance of some coefficients is too rough to test them together.
DRAWS_PER_COEFFICIENT = 5
# Directions whose SD is below this share of the largest only repeat the others.
RANK_TOLERANCE = 1e-6
# Clusters are allowed for when they inflate a variance by more than chance does this often.
CLUSTER_LEVEL = 0.05


@dataclass(frozen=True)
class DesignEffect:
    """The factor by which clusters inflate a variance, and its degrees of freedom."""

    factor: float = 1.0
    df: float = math.inf

    def p_value(self, statistic: float, rank: int) -> float:
        """The p-value of a statistic that would be χ² were the rows independent."""
        if math.isinf(self.df):
            return float(chdtrc(rank, statistic / self.factor))
        return float(fdtrc(rank, self.df, statistic / rank / self.factor)) if self.df >= 1 else 1.0

    @property
    def widening(self) -> float:
        """The factor by which a 95% interval grows."""
        if self.df < 1:
            return math.inf
        quantile = 1.0 if math.isinf(self.df) else stdtrit(self.df, 0.975) / ndtri(0.975)
        return math.sqrt(self.factor) * float(quantile)

    def if_evident(self) -> "DesignEffect":
        """Itself if the clusters clearly matter. Otherwise the model's own variance is better."""
        is_evident = self.df >= 1 and chdtrc(self.df, self.df * self.factor) < CLUSTER_LEVEL
        return self if is_evident else DesignEffect()


def wald(mean: np.ndarray, root: np.ndarray) -> tuple[float, int]:
    """The χ² statistic that some values are all zero, and its rank.

    Their covariance is `root.T @ root`, where `root` has a column for each.
    """
    sds = np.linalg.norm(root, axis=0)
    varies = sds > 0
    if not varies.any():
        return 0.0, 1
    _, spreads, axes = np.linalg.svd(root[:, varies] / sds[varies], full_matrices=False)
    kept = spreads > RANK_TOLERANCE * spreads[0]
    scores = axes[kept] @ (mean[varies] / sds[varies]) / spreads[kept]
    return float(scores @ scores), int(kept.sum())


def wald_of_draws(draws: np.ndarray) -> tuple[float, int]:
    """As `wald`, from [draw, value] draws. Too few for so many values test nothing."""
    mean = draws.mean(axis=0)
    statistic, rank = wald(mean, (draws - mean) / math.sqrt(len(draws) - 1))
    return (statistic if rank == 1 or rank * DRAWS_PER_COEFFICIENT < len(draws) else 0.0), rank


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted model as weighted least squares on rows that it takes to be independent.

    Attributes:
        matrix: The [row, column] predictors, with the intercept.
        residuals: Each row's outcome, less its expectation.
        variances: Each residual's variance under the model.
    """

    matrix: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray

    def design_effect(self, columns: np.ndarray, clusters: np.ndarray) -> DesignEffect:
        """The sandwich variance of some columns' coefficients over the model's, on average.

        This is Rao and Scott's first-order correction. It never narrows an interval.
        """
        inverse, scales = self._inverse
        inverse = inverse[:, columns]
        values, axes = np.linalg.eigh(inverse[columns])
        kept = values > 1e-12 * values.max()
        # Each row's influence on the coefficients, in directions of unit variance.
        influence = self.matrix @ (inverse / scales[:, None] @ axes[:, kept] / values[kept] ** 0.5)
        sums = np.array([np.bincount(clusters, own * self.residuals) for own in influence.T])
        shares = np.bincount(clusters, (influence**2).mean(axis=1) * self.variances)
        count = np.count_nonzero(np.bincount(clusters))
        # Each column that is the same throughout a cluster uses up one of them.
        spare = count - max(int(is_constant_within(self.matrix, clusters).sum()), 1)
        factor = (sums**2).sum(axis=1).mean() * count / max(spare, 1)
        return DesignEffect(max(float(factor), 1.0), min(float(spare), 1 / float(shares @ shares)))

    def confounding(self, groups: np.ndarray, clusters: np.ndarray) -> float:
        """The p-value that the predictors' means in each group add nothing: Mundlak's test.

        It finds groups that a predictor stands in for, which leave little trace in the residuals.
        It is a score test, and the rows of a cluster need not be independent.
        """
        totals = np.maximum(np.bincount(groups, self.variances), np.finfo(float).tiny)
        weighted, (inverse, scales) = self.matrix * self.variances[:, None], self._inverse
        means = np.array([np.bincount(groups, own) / totals for own in weighted.T]).T[groups]
        means -= (self.matrix / scales) @ (inverse @ ((weighted / scales).T @ means))
        adds = np.sqrt(self.variances @ means**2) > RANK_TOLERANCE * scales
        if not adds.any():
            return 1.0
        scores = np.array([np.bincount(clusters, own * self.residuals) for own in means.T[adds]]).T
        return DesignEffect().p_value(*wald(scores.sum(axis=0), scores))

    @cached_property
    def _inverse(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the information, were the columns divided by some scales, and those."""
        gram = self.matrix.T @ (self.matrix * self.variances[:, None])
        scales = np.sqrt(np.diag(gram)) + np.finfo(float).tiny
        return np.linalg.pinv(gram / np.outer(scales, scales), 1e-14, hermitian=True), scales


def is_constant_within(matrix: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Whether each column has one value in every group of rows."""
    example = np.zeros(groups.max() + 1, dtype=int)
    example[groups] = np.arange(len(groups))
    return np.array([(column == column[example][groups]).all() for column in matrix.T], dtype=bool)
