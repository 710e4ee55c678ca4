"""From the mean of those who were measured, paired or not, to the mean of their population."""

from collections.abc import Sequence

from ...data.matching.measured import SEXES
from ..graph import Tensor
from .builder import Builder


def single_variance(g: Builder, sds: Sequence[Tensor], shares: str) -> Tensor:
    """V, with each sex's variance weighted by its share of singles.

    `shares` names the inputs that give the share paired: "paired", or "pull", which is 0 for a
    population's mean that the user gave.
    """
    parts = [(1 - g.data[f"{sex}_{shares}"]) * sd**2 for sex, sd in zip(SEXES, sds, strict=True)]
    return g.judged(*parts, power=2)


def population_means(
    g: Builder,
    measured: Sequence[Tensor],
    sds: Sequence[Tensor],
    covariances: Sequence[Tensor],
    rule: Sequence[Tensor],
    shares: str,
) -> list[Tensor]:
    """Preference moves the paired by their covariance times the slope of log f. This undoes it."""
    alpha, offset, slope = rule
    gradient = slope - 2 * alpha * (g.judged(*measured) - offset)
    gradient /= 1 + 2 * alpha * single_variance(g, sds, shares)
    return [
        mean - g.data[f"{sex}_{shares}"] * g.data[f"{sex}_weight"] * g.algebra.apply(own, gradient)
        for sex, mean, own in zip(SEXES, measured, covariances, strict=True)
    ]
