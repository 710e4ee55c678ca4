"""The likelihood, for the graph and for NumPy alike.

Everyone is a draw from their sex's normal population, and a pair gains the factor f(u)/Z. Each of
these three log densities is quadratic: coefficients times the powers of the data. So one row, the
sums of a group's rows and a mixture of classes all take the same coefficients.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .algebra import Array, Scalars


class Quadratic(NamedTuple):
    """The coefficients of 1, z and z·z'; or the sums of those powers over some rows."""

    constant: Array
    linear: Array
    square: Array


def normal(algebra: Scalars, mean: Array, covariance: Array) -> Quadratic:
    """The coefficients of a normal log density."""
    precision, log_determinant = algebra.invert(covariance)
    linear = algebra.apply(precision, mean)
    constant = -(log_determinant + algebra.sum(linear * mean + math.log(2 * math.pi))) / 2
    return Quadratic(constant, linear, -precision / 2)


def coefficients(
    algebra: Scalars,
    weights: Sequence[Array],
    means: Sequence[Array],
    covariances: Sequence[Array],
    alpha: Array,
    slope: Array,
) -> list[Quadratic]:
    """Those of a female, of a male, and of u in a pair, where log f = Σ −α·u² + slope·u."""
    (a, b), identity = weights, algebra.identity(alpha)
    # In random encounters u is normal, and Z is the mean of f.
    mean, covariance = a * means[0] + b * means[1], a**2 * covariances[0] + b**2 * covariances[1]
    inverse, log_determinant = algebra.invert(identity + algebra.scale_rows(2 * alpha, covariance))
    gradient = slope - 2 * alpha * mean
    gain = gradient * algebra.apply(covariance, algebra.apply(inverse, gradient))
    log_z = algebra.sum((slope - alpha * mean) * mean + gain / 2) - log_determinant / 2
    sexes = [normal(algebra, *sex) for sex in zip(means, covariances, strict=True)]
    return [*sexes, Quadratic(-log_z, slope, algebra.scale_rows(-alpha, identity))]


def powers(algebra: Scalars, is_present: Array, values: Array) -> Quadratic:
    """Of each row's values; zero where there are none."""
    values = algebra.xp.where(algebra.over_traits(is_present), values, 0.0)
    return Quadratic(is_present * 1.0, values, algebra.outer(values, values))


def row_powers(
    algebra: Scalars, weights: Sequence[Array], female: Array, male: Array
) -> list[Quadratic]:
    """Of the female, the male and u in each row. A single's partner is NaN."""
    she, he = (~algebra.xp.isnan(algebra.sum(values)) for values in (female, male))
    u = weights[0] * female + weights[1] * male
    return [powers(algebra, she, female), powers(algebra, he, male), powers(algebra, she & he, u)]


def log_density(algebra: Scalars, terms: Sequence[Quadratic], sums: Sequence[Quadratic]) -> Array:
    """Of the rows whose powers were summed."""
    return sum(
        term.constant * total.constant
        + algebra.sum(term.linear * total.linear)
        + algebra.inner(term.square, total.square)
        for term, total in zip(terms, sums, strict=True)
    )


def flattened(algebra: Scalars, parts: Sequence[Quadratic]) -> Array:
    """Matrices' coefficients or powers as one vector, so that `log_density` is a dot product."""
    xp, ones = algebra.xp, algebra.xp.ones_like(sum(part.constant for part in parts))[..., None]
    blocks = [
        block * ones
        for constant, linear, square in parts
        for block in (
            constant[..., None],
            linear,
            square.reshape((*tuple(square.shape)[:-2], square.shape[-1] ** 2)),
        )
    ]
    return xp.concatenate(blocks, axis=-1)


def log_acceptance(algebra: Scalars, u: Array, alpha: Array, offset: Array, gamma: Array) -> Array:
    """The log probability that a trial ends in mating."""
    return algebra.xp.log(gamma) - algebra.sum(alpha * (u - offset) ** 2)
