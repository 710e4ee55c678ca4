"""The likelihood. Each function returns its terms and adds their gradient to `d` and `work`.

Everyone is a draw from their sex's normal population. A pair gains the factor f(u)/Z, where
log f = −u'Au + slope·u, A = diag(α), and Z is the mean of f over random encounters.
"""

import numpy as np

from .arrays import Problem, Values, Work, invert, kernel

LOG_TWO_PI = float(np.log(2 * np.pi))


@kernel
def log_likelihood(p: Problem, v: Values, d: Values, work: Work) -> float:
    if p.trials:
        return _trials(p.rows, v.preference, v.gamma, d.preference, d.gamma)
    for cell in range(len(v.mean)):
        _normalise(p.weights, v.preference, v.mean, work, cell)
    if p.classes == 1:
        return _from_moments(p.moments, p.weights, v, d, work)
    return _share_out(p, v.shares, d.shares, work) + _from_moments(
        work.moments, p.weights, v, d, work
    )


@kernel
def _normalise(
    w: np.ndarray, preference: np.ndarray, mean: np.ndarray, work: Work, cell: int
) -> None:
    """Fill in a cell's `inverse`, `linear` and `constant`."""
    traits, unit = mean.shape[2], min(cell, len(work.slope) - 1)
    inverse, linear, covariance = work.inverse[cell], work.linear[cell], work.covariance[cell]
    spread, gradient = work.matrix, work.matrix[traits]
    for i in range(traits):
        for j in range(traits):
            inverse[0, i, j], inverse[1, i, j] = covariance[0, i, j], covariance[1, i, j]
            spread[i, j] = w[0] ** 2 * covariance[0, i, j] + w[1] ** 2 * covariance[1, i, j]
            inverse[2, i, j] = 2 * preference[unit, i, 0] * spread[i, j] + (i == j)
    for sex in range(2):
        total = traits * LOG_TWO_PI + invert(inverse[sex])
        for i in range(traits):
            for j in range(traits):
                linear[sex, i] += inverse[sex, i, j] * mean[cell, sex, j]
            total += linear[sex, i] * mean[cell, sex, i]
        work.constant[cell, sex] = total / 2
    log_z = -invert(inverse[2]) / 2
    for i in range(traits):
        alpha, slope = preference[unit, i, 0], work.slope[unit, i]
        linear[2, i] = u = w[0] * mean[cell, 0, i] + w[1] * mean[cell, 1, i]
        gradient[i] = slope - 2 * alpha * u
    for i in range(traits):
        for j in range(traits):
            linear[3, i] += inverse[2, i, j] * gradient[j]
    for i in range(traits):
        for j in range(traits):
            shift = spread[i, j] * linear[3, j]
            linear[2, i] += shift
            log_z -= linear[3, i] * shift / 2
        log_z += (work.slope[unit, i] - preference[unit, i, 0] * linear[2, i]) * linear[2, i]
    work.constant[cell, 2] = log_z


@kernel
def _from_moments(moments: np.ndarray, w: np.ndarray, v: Values, d: Values, work: Work) -> float:
    traits, total, product = v.mean.shape[2], 0.0, work.matrix
    for cell in range(len(moments)):
        unit = min(cell, len(work.slope) - 1)
        m, inverse, linear = moments[cell], work.inverse[cell], work.linear[cell]
        pairs, d_covariance = m[2, 0, 0], work.d_covariance[cell]
        for sex in range(2):
            count, natural, first = m[sex, 0, 0], linear[sex], product[traits]
            total -= count * work.constant[cell, sex]
            for i in range(traits):
                first[i] = 0.0
                for j in range(traits):
                    first[i] += inverse[sex, i, j] * m[sex, 0, j + 1]
                    product[i, j] = 0.0
                    for k in range(traits):
                        product[i, j] += inverse[sex, i, k] * m[sex, k + 1, j + 1]
                total += natural[i] * m[sex, 0, i + 1] - product[i, i] / 2
                d.mean[cell, sex, i] += (
                    first[i] - count * natural[i] - pairs * w[sex] * linear[3, i]
                )
            for i in range(traits):
                for j in range(traits):
                    own = count * (natural[i] * natural[j] - inverse[sex, i, j])
                    own -= first[i] * natural[j] + natural[i] * first[j]
                    for k in range(traits):
                        own += product[i, k] * inverse[sex, k, j]
                    of_z = (
                        linear[3, i] * linear[3, j] / 2
                        - inverse[2, i, j] * v.preference[unit, j, 0]
                    )
                    d_covariance[sex, i, j] += own / 2 - pairs * w[sex] ** 2 * of_z
        total -= pairs * work.constant[cell, 2]
        for i in range(traits):
            square = linear[2, i] ** 2
            for j in range(traits):
                for sex in range(2):
                    square += w[sex] ** 2 * work.covariance[cell, sex, i, j] * inverse[2, j, i]
            total += work.slope[unit, i] * m[2, 0, i + 1]
            total -= v.preference[unit, i, 0] * m[2, i + 1, i + 1]
            work.d_slope[unit, i] += m[2, 0, i + 1] - pairs * linear[2, i]
            d.preference[unit, i, 0] += pairs * square - m[2, i + 1, i + 1]
    return total


@kernel
def _share_out(p: Problem, shares: np.ndarray, d_shares: np.ndarray, work: Work) -> float:
    """Share each row among the latent classes, into `work.moments`.

    The likelihood of those moments has the gradient of the mixture, and lacks only what this
    returns. Classes differ in their means alone, so the squares can all stay with the first.
    """
    classes, traits, rows = p.classes, p.pull.shape[2], p.rows
    linear, constant, moments = work.linear, work.constant, work.moments
    for k in range(classes):
        constant[k, 3] = np.log(shares[0, k]) - constant[k, 0] - constant[k, 1] - constant[k, 2]
        constant[k, 4] = np.log(shares[1, k]) - constant[k, 0]
        constant[k, 5] = np.log(shares[1, k]) - constant[k, 1]
    total, product = 0.0, 1.0
    for row in range(len(rows)):
        kind, peak, weight = int(rows[row, 0]), -np.inf, 0.0
        for k in range(classes):
            logit = constant[k, 3 + kind]
            for i in range(traits):
                logit += linear[k, 0, i] * rows[row, 1 + i]
                logit += linear[k, 1, i] * rows[row, 1 + traits + i]
            constant[k, 6], peak = logit, max(peak, logit)
        for k in range(classes):
            gap = constant[k, 6] - peak
            constant[k, 6] = np.exp(gap) if gap != 0 else 1.0
            weight += constant[k, 6]
        total, product = total + peak, product * weight
        if product > 1e250:  # One logarithm serves hundreds of rows.
            total, product = total + np.log(product), 1.0
        for k in range(classes):
            share = constant[k, 6] / weight
            constant[k, 7 + kind] += share
            for i in range(traits):
                moments[k, 0, 0, 1 + i] += share * rows[row, 1 + i]
                moments[k, 1, 0, 1 + i] += share * rows[row, 1 + traits + i]
    total += np.log(product)
    for k in range(classes):
        pairs, females, males = constant[k, 7], constant[k, 8], constant[k, 9]
        moments[k, 0, 0, 0], moments[k, 1, 0, 0] = pairs + females, pairs + males
        moments[k, 2, 0, 0] = pairs
        d_shares[0, k] += pairs
        d_shares[1, k] += females + males
        total += pairs * constant[k, 2]
        for sex in range(2):
            total += moments[k, sex, 0, 0] * constant[k, sex]
            for i in range(traits):
                total -= moments[k, sex, 0, 1 + i] * linear[k, sex, i]
    for i in range(1, traits + 1):
        moments[0, 2, 0, i] = p.moments[0, 2, 0, i]
        for part in range(3):
            for j in range(1, traits + 1):
                moments[0, part, i, j] = p.moments[0, part, i, j]
    return total


@kernel
def _trials(
    rows: np.ndarray, preference: np.ndarray, gamma: np.ndarray, d: np.ndarray, d_gamma: np.ndarray
) -> float:
    total, product, traits = 0.0, 1.0, preference.shape[1]
    for row in range(len(rows)):
        group, distance = int(rows[row, 0]), 0.0
        unit = min(group, len(preference) - 3)
        for i in range(traits):
            distance += preference[unit, i, 0] * (rows[row, 2 + i] - preference[unit, i, 1]) ** 2
        if rows[row, 1]:
            total, product, residual = total - distance, product * gamma[group], 1.0
        else:
            chance = gamma[group] * np.exp(-distance)
            product, residual = product * max(1 - chance, 0.0), -chance / (1 - chance)
        if product < 1e-200:
            total, product = total + np.log(product), 1.0
        d_gamma[group] += residual / gamma[group]
        for i in range(traits):
            gap = rows[row, 2 + i] - preference[unit, i, 1]
            d[unit, i, 0] -= residual * gap**2
            d[unit, i, 1] += residual * 2 * preference[unit, i, 0] * gap
    return total + np.log(product)
