"""From coordinates to trait distributions, and gradients back.

`raw` holds each value as its link gave it. Each `_back` function turns the gradient for the values
into that for `raw`, and returns the log Jacobian of its step with any prior that belongs to it.
"""

import numpy as np

from .arrays import CONCENTRATION, Problem, Values, Work, invert, kernel


@kernel
def covariances(raw: np.ndarray, sd: np.ndarray, correlation: np.ndarray, work: Work) -> None:
    """Row i of the correlation's Cholesky factor is (raw[i, :i], 1), scaled to length 1."""
    for cell in range(len(sd)):
        for sex in range(2):
            factor = work.factor[cell, sex]
            for i in range(len(factor)):
                square = 1.0
                for j in range(i):
                    square += raw[cell, sex, i, j] ** 2
                factor[i, i] = 1 / np.sqrt(square)
                for j in range(i):
                    factor[i, j] = raw[cell, sex, i, j] * factor[i, i]
                for j in range(i + 1):
                    r = 0.0
                    for k in range(j + 1):
                        r += factor[i, k] * factor[j, k]
                    correlation[cell, sex, i, j] = correlation[cell, sex, j, i] = r
                    r *= sd[cell, sex, i] * sd[cell, sex, j]
                    work.covariance[cell, sex, i, j] = work.covariance[cell, sex, j, i] = r


@kernel
def covariances_back(p: Problem, v: Values, d: Values, work: Work) -> float:
    """The prior is uniform over correlation matrices. Latent classes have one between them."""
    traits, total, row = v.sd.shape[2], 0.0, work.matrix[0]
    for cell in range(len(v.sd)):
        power = traits + 1.0 if p.with_prior and (cell == 0 or p.classes == 1) else 0.0
        for sex in range(2):
            factor, given, sd = (
                work.factor[cell, sex],
                work.d_covariance[cell, sex],
                v.sd[cell, sex],
            )
            for i in range(traits):
                along = 0.0
                for k in range(i + 1):
                    row[k] = 0.0
                for j in range(traits):
                    both = (given[i, j] + given[j, i]) * sd[j]
                    d.sd[cell, sex, i] += both * v.correlation[cell, sex, i, j]
                    for k in range(i + 1):
                        row[k] += both * sd[i] * factor[j, k]
                for k in range(i + 1):
                    along += row[k] * factor[i, k]
                for k in range(i):
                    across = row[k] - (along + power) * factor[i, k]
                    d.correlation[cell, sex, i, k] = across * factor[i, i]
                if i:
                    total += power * np.log(factor[i, i])
    return total


@kernel
def shares(values: np.ndarray) -> None:
    for kind in range(2):
        total = 0.0
        for k in range(values.shape[1]):
            values[kind, k] = np.exp(values[kind, k])
            total += values[kind, k]
        for k in range(values.shape[1]):
            values[kind, k] /= total


@kernel
def shares_back(values: np.ndarray, d: np.ndarray, with_prior: bool) -> float:
    total, weight = 0.0, CONCENTRATION * with_prior
    for kind in range(2):
        count = 0.0
        for k in range(values.shape[1]):
            total += weight * np.log(values[kind, k])
            count += d[kind, k] + weight
        for k in range(values.shape[1]):
            d[kind, k] += weight - count * values[kind, k]
    return total


@kernel
def means(p: Problem, raw: np.ndarray, v: Values, work: Work) -> None:
    """The raw mean is nearly that of the individuals measured, which the data fix for any rule.

    Preference has moved the paired ones away from their population's mean. This moves it back.
    """
    w, traits = p.weights, raw.shape[2]
    for cell in range(len(raw)):
        unit = min(cell, len(work.slope) - 1)
        for j in range(traits):
            u = w[0] * raw[cell, 0, j] + w[1] * raw[cell, 1, j]
            slope = work.slope[unit, j] - 2 * v.preference[unit, j, 0] * u
            for sex in range(2):
                for i in range(traits):
                    moved = w[sex] * work.covariance[cell, sex, i, j] * slope
                    v.mean[cell, sex, i] -= p.pull[cell, sex, i] * moved


@kernel
def means_back(p: Problem, raw: np.ndarray, v: Values, d: Values, work: Work) -> float:
    w, traits, total = p.weights, raw.shape[2], 0.0
    jacobian, pulled = work.matrix[:traits], work.matrix[traits:]
    for cell in range(len(raw)):
        unit, covariance = min(cell, len(work.slope) - 1), work.covariance[cell]
        for i in range(traits):
            for j in range(traits):
                jacobian[i, j] = i == j
            for sex in range(2):
                pulled[sex, i] = d.mean[cell, sex, i] * p.pull[cell, sex, i] * w[sex]
                reach = 2 * v.preference[unit, i, 0] * w[sex] ** 2 * p.pull[cell, sex, i]
                for j in range(traits):
                    jacobian[i, j] += reach * covariance[sex, i, j]
        if p.with_prior:
            total += invert(jacobian)
        for j in range(traits):
            alpha, u = v.preference[unit, j, 0], w[0] * raw[cell, 0, j] + w[1] * raw[cell, 1, j]
            slope, d_slope = work.slope[unit, j] - 2 * alpha * u, 0.0
            for sex in range(2):
                reach = 2 * w[sex] ** 2 * p.pull[cell, sex, j] * p.with_prior
                for i in range(traits):
                    d_slope -= pulled[sex, i] * covariance[sex, i, j]
                    work.d_covariance[cell, sex, i, j] -= pulled[sex, i] * slope
                    work.d_covariance[cell, sex, j, i] += reach * jacobian[i, j] * alpha
                    d.preference[unit, j, 0] += reach * jacobian[i, j] * covariance[sex, j, i]
            work.d_slope[unit, j] += d_slope
            d.preference[unit, j, 0] -= 2 * u * d_slope
            for sex in range(2):
                d.mean[cell, sex, j] -= 2 * alpha * w[sex] * d_slope
    return total
