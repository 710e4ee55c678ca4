"""Simulated ratings with the margins, correlations and missing cells of real ones."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from .moments import Moments, toward

# Margins are tables over normal scores, since a lookup is far quicker than a quantile function.
STEPS = 4096
REACH = 4.0
MOST_LEVELS = 41
TRIAL_PEOPLE = 20_000
# So are normal draws, in 65,536 equally likely values.
NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
# Cells looked up at once, few enough to stay in the processor's cache.
BLOCK = 32_000


@dataclass(frozen=True, eq=False)
class Copula:
    """One sex, as a Gaussian copula over its variables.

    Attributes:
        quantiles: [variable, step] The value at each normal score from −REACH to REACH.
        factor: Turns independent normal draws into correlated scores.
        nearest: [variable, step] The answer that can be given for each point of the scale, or NaN
            where a variable is continuous.
        spacing: The usual distance between a variable's answers, or zero if it is continuous.
        missing: [person, variable] The cells that the sample lacks.
        scale: The lowest and highest possible rating.
        shift: The mean of the scores.
    """

    quantiles: np.ndarray
    factor: np.ndarray
    nearest: np.ndarray
    spacing: np.ndarray
    missing: np.ndarray
    scale: tuple[float, float]
    shift: np.ndarray | None = None

    @staticmethod
    def like(values: np.ndarray, scale: tuple[float, float]) -> "Copula":
        """People who resemble the rows of `values`, in whatever order those come."""
        values = values[np.lexsort(values.T)]
        margins = [_margin(column[~np.isnan(column)], scale) for column in values.T]
        quantiles, nearest = np.array(margins, dtype=np.float32).transpose(1, 0, 2).copy()
        wanted = _correlation(pd.DataFrame(values).corr().to_numpy())
        # Skew and coarse scales weaken correlations, so the scores need stronger ones.
        normal = _normal(TRIAL_PEOPLE, len(wanted), np.random.default_rng(0))
        latent = wanted
        for _ in range(3):
            drawn = _look_up(quantiles, normal @ _factor(latent), -REACH, REACH)
            with np.errstate(invalid="ignore", divide="ignore"):
                latent = latent + wanted - _correlation(np.corrcoef(drawn.T))
            latent = latent.clip(-1, 1)
        jumps = [row[row > 0] for row in np.diff(nearest)]
        spacing = np.array([np.median(row) if len(row) else 0.0 for row in jumps])
        return Copula(quantiles, _factor(latent), nearest, spacing, np.isnan(values), scale)

    def scores(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The [person, variable] normal scores of new people."""
        scores = _normal(count, len(self.factor), rng) @ self.factor
        return scores if self.shift is None else np.add(scores, self.shift, out=scores)

    def values(self, scores: np.ndarray) -> np.ndarray:
        """Their values, with none missing."""
        return _look_up(self.quantiles, scores, -REACH, REACH)

    def before_selection(self, scores: np.ndarray, chosen: np.ndarray) -> "Copula":
        """People of whom such a choice would leave ones like these, to first order."""
        everyone, selected = Moments.of(scores), Moments.of(scores[chosen])
        stretch = toward(everyone.covariance, selected.covariance, len(chosen))
        factor, shift = self.factor @ stretch.T, everyone.mean - stretch @ selected.mean
        return replace(self, factor=factor.astype(np.float32), shift=shift.astype(np.float32))

    def blur(self, covariance: np.ndarray) -> np.ndarray:
        """The variance that rounding at random adds to ratings, as far as theirs can spare it."""
        spare = max(np.linalg.eigvalsh(covariance)[0] / 2, 0)
        return np.minimum(self.spacing[: len(covariance)] ** 2 / 6, spare)

    def as_rated(
        self, opinions: np.ndarray, blur: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Opinions as answers that the scale allows, with `blur` added to their variances.

        Opinions start from whole answers, so plain rounding would undo every small change. They
        are rounded at random instead. And where most ratings are near the top, merely cutting them
        off would weaken correlations.
        """
        dither = rng.uniform(-0.5, 0.5, opinions.shape) * self.spacing[: opinions.shape[1]]
        wanted, ratings = Moments.of(opinions), self._on_scale(opinions + dither)
        for _ in range(2):
            reached, centre = Moments.of(ratings), opinions.mean(axis=0)
            stretch = toward(wanted.covariance + np.diag(blur), reached.covariance, len(opinions))
            opinions = centre + wanted.mean - reached.mean + (opinions - centre) @ stretch.T
            ratings = self._on_scale(opinions + dither)
        return ratings

    def _on_scale(self, opinions: np.ndarray) -> np.ndarray:
        opinions = opinions.clip(*self.scale)
        points = _look_up(self.nearest, opinions, *self.scale)
        return np.where(np.isnan(points), opinions, points)

    def with_gaps(self, ratings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Ratings in which each person lacks the cells that someone in the sample lacks."""
        if not self.missing.any():
            return ratings
        donors = np.resize(rng.permutation(len(self.missing)), len(ratings))
        return np.where(self.missing[donors, : ratings.shape[1]], np.nan, ratings)


def _margin(values: np.ndarray, scale: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """One variable's rows of `Copula.quantiles` and `Copula.nearest`."""
    values = values if len(values) else np.array([np.mean(scale)])
    shares = ndtr(np.linspace(-REACH, REACH, STEPS))
    levels = np.unique(values)
    if len(levels) > min(MOST_LEVELS, 0.8 * len(values)):
        return np.quantile(values, shares, method="hazen"), np.full(STEPS, np.nan)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, np.linspace(*scale, STEPS))
    return np.quantile(values, shares, method="inverted_cdf"), levels[nearest]


def _look_up(table: np.ndarray, points: np.ndarray, low: float, high: float) -> np.ndarray:
    """For each column of `points`, the entries of that row of `table`, which spans low to high."""
    found, starts = np.empty(points.shape, table.dtype), np.arange(points.shape[1]) * STEPS
    rows = BLOCK // len(starts) + 1
    for first in range(0, len(points), rows):
        steps = (points[first : first + rows] - low) * ((STEPS - 1) / (high - low)) + 0.5
        index = steps.clip(0, STEPS - 1, out=steps).astype(np.intp)
        found[first : first + rows] = table.ravel().take(index + starts)
    return found


def _normal(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    words = np.asarray(rng.bit_generator.random_raw(rows * columns // 4 + 1))
    return NORMAL.take(words.view(np.uint16)[: rows * columns]).reshape(rows, columns)


def _correlation(matrix: np.ndarray) -> np.ndarray:
    """A correlation matrix in which what does not vary is uncorrelated with the rest."""
    return np.where(np.eye(len(matrix), dtype=bool), 1.0, np.nan_to_num(matrix))


def _factor(correlation: np.ndarray) -> np.ndarray:
    """The square root of the nearest valid correlation matrix."""
    variances, axes = np.linalg.eigh(correlation)
    root = axes * np.sqrt(variances.clip(1e-6)) @ axes.T
    return (root / np.linalg.norm(root, axis=0)).astype(np.float32)
