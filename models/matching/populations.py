"""Populations, rules, and how preference moves those who were measured from their population."""

from typing import Literal, NamedTuple

from ...data.matching.measured import SEXES
from ..graph import Tensor, pt
from .builder import Builder
from .defaults import OFFSET_SD

# The inputs that give each sex's share in pairs. A "pull" is 0 for a mean that the user gave.
Shares = Literal["paired", "pull"]


class Population(NamedTuple):
    """For each sex: the expected mean of those measured, the SDs and the covariance."""

    measured: list[Tensor]
    sds: list[Tensor]
    covariances: list[Tensor]


class Rule(NamedTuple):
    """Each cell's α, offset and slope; then the α that has a prior of its own, and its V."""

    alpha: Tensor
    offset: Tensor
    slope: Tensor
    leading_alpha: Tensor
    variance: Tensor


def population_means(
    g: Builder, population: Population, rule: Rule, shares: Shares
) -> list[Tensor]:
    """Preference moves the paired by their covariance times the slope of log f. This undoes it."""
    gradient = rule.slope - 2 * rule.alpha * (g.judged(*population.measured) - rule.offset)
    gradient /= 1 + 2 * rule.alpha * _single_variance(g, population, shares)
    return [
        mean - g.data[f"{sex}_{shares}"] * g.data[f"{sex}_weight"] * g.algebra.apply(own, gradient)
        for sex, mean, own in zip(SEXES, population.measured, population.covariances, strict=True)
    ]


def offset_sd(
    g: Builder, population: Population, alpha: Tensor, variance: Tensor, shares: Shares
) -> Tensor:
    """Of δ about the measured mean u, if it is normal about the populations' by default."""
    single = g.average(_single_variance(g, population, shares))
    return OFFSET_SD * pt.sqrt(variance) * (1 + 2 * alpha * single) / (1 + 2 * alpha * variance)


def _single_variance(g: Builder, population: Population, shares: Shares) -> Tensor:
    """V, with each sex's variance weighted by its share of singles."""
    sexes = zip(SEXES, population.sds, strict=True)
    return g.judged(*((1 - g.data[f"{sex}_{shares}"]) * sd**2 for sex, sd in sexes), power=2)
