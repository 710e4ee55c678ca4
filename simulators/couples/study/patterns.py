"""The finer patterns that set choice apart from what happens after it.

Choice makes partners alike mostly where people differ most, since those traits decide mate value.
Drift and halo close the same share of every gap. So likeness is measured apart in the directions of
wide and of narrow variation, and the narrow ones show how much each couple's ratings have moved.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

# How many directions count as those of wide variation.
WIDEST = 3


@dataclass(frozen=True, eq=False)
class Directions:
    """The principal components of a sample's ratings.

    Attributes:
        axes: [component, trait] Each gives scores with a variance near one, the widest first.
        bands: [band, component] Weights that average components of like variance.
    """

    axes: np.ndarray
    bands: np.ndarray

    @staticmethod
    def of(ratings: np.ndarray) -> "Directions":
        """From [block, trait, couple] centred ratings."""
        covariance = (ratings @ ratings.transpose(0, 2, 1)).mean(axis=0) / ratings.shape[2]
        variances, axes = np.linalg.eigh(covariance)
        floor, count = 1e-3 * variances.mean() + 1e-12, len(variances)
        edges = sorted({0, 1, min(WIDEST, count), max(count // 2, min(WIDEST, count)), count})
        bands = np.zeros((len(edges) - 1, count))
        for band, (first, last) in zip(bands, pairwise(edges), strict=True):
            band[first:last] = 1 / (last - first)
        return Directions((axes / np.sqrt(variances.clip(floor))).T[::-1].copy(), bands)

    def scores(self, ratings: np.ndarray) -> np.ndarray:
        """[block, component, couple] from [block, trait, couple]."""
        return self.axes @ ratings


def likeness(scores: np.ndarray, directions: Directions) -> np.ndarray:
    """In each band, the correlations and regressions between partners' ideals and traits."""
    by_component = scores.transpose(1, 0, 2)
    products = by_component @ by_component.transpose(0, 2, 1) / scores.shape[2]
    moments = np.tensordot(directions.bands, products, 1) + 1e-3 * np.eye(4)
    sds = np.sqrt(moments.diagonal(axis1=1, axis2=2))
    her, him = slice(2), slice(2, 4)
    found = [
        moments[:, her, him] / sds[:, her, None] / sds[:, None, him],
        np.linalg.solve(moments[:, her, her], moments[:, her, him]),
        np.linalg.solve(moments[:, him, him], moments[:, him, her]),
    ]
    return np.ravel(found)


def assortment(
    scores: np.ndarray,
    directions: Directions,
    ranks: np.ndarray,
    appeal: np.ndarray,
    leniency: np.ndarray,
    surplus: np.ndarray,
) -> np.ndarray:
    """How partners' standing goes together, overall and by how much their ratings have moved.

    The last four arguments are [sex, couple]. Normal scores stand in for their values, so that a
    few extreme raters, whom the simulated population lacks, do not sway the result.
    """
    narrow = scores[:, WIDEST:] if len(directions.axes) > WIDEST else scores
    # Her ideals against his traits, his against hers, and their traits against each other.
    gaps = np.log(((narrow[[0, 2, 1]] - narrow[[3, 1, 3]]) ** 2).mean(axis=1) + 0.02)
    measures = np.vstack([appeal, leniency, gaps[0] + gaps[1], gaps[2], surplus.sum(axis=0)])
    hers, his, she_gives, he_gives, unmoved, unlike, fit = _normal_scores(measures)
    she_likes, he_likes = -ndtri(ranks)
    her_ease, his_ease = (hers + she_gives) / 2, (his + he_gives) / 2
    general = scores[:, 0]
    patterns = np.array(
        [
            hers * his,
            abs(hers - his),
            hers * his * (hers + his),
            her_ease * his_ease,
            abs(her_ease - his_ease),
            she_gives * he_gives,
            hers * he_gives + his * she_gives,
            general[0] * general[3] + general[1] * general[2],
            general[1] * general[3],
            she_likes * hers,
            he_likes * his,
            she_likes * his,
            he_likes * hers,
            she_likes * he_likes,
        ]
    )
    contexts = np.array([np.ones(len(fit)), unmoved, unlike, fit, unmoved**2 - 1])
    together = correlation(
        np.array([gaps[0], unmoved, unmoved, unlike]), np.array([gaps[1], unlike, fit, fit])
    )
    return np.append(patterns @ contexts.T / len(fit), together)


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's, over the last axis. It is zero for what does not vary."""
    first, second = (side - side.mean(axis=-1, keepdims=True) for side in (first, second))
    squares = np.vecdot(first, first) * np.vecdot(second, second)
    return np.vecdot(first, second) / np.sqrt(squares + 1e-18)


def _normal_scores(rows: np.ndarray) -> np.ndarray:
    scores = np.empty(rows.shape)
    np.put_along_axis(scores, rows.argsort(axis=1), _order_statistics(rows.shape[1]), axis=1)
    return scores


@cache
def _order_statistics(count: int) -> np.ndarray:
    return ndtri((np.arange(count)[None] + 0.5) / count)
