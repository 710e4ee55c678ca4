"""From coordinates to α and δ, and gradients back.

The data say little of δ where α is small and much where it is large. That funnel would trap a
sampler, so δ is standardised by a normal approximation to its posterior given α.
"""

import numpy as np

from .arrays import (
    ALPHA_FORM,
    NEGATIVE,
    OFFSET_FORM,
    OFFSET_SD,
    PRIOR_CENTRE,
    PRIOR_PRECISION,
    PULL,
    RELATIVE,
    SLOPE,
    STANDARDISED,
    Problem,
    Values,
    Work,
    kernel,
)
from .averages import cells_of, leading, mean_back, mean_of, variance_back, variance_of


@kernel
def _offset(
    guide: np.ndarray,
    first: int,
    last: int,
    trait: int,
    z: float,
    alpha: float,
    spread: float,
    centre: float,
    prior: float,
    d: float,
) -> tuple[float, float, float, float, float, float, float]:
    """δ at standard score z, under a normal prior of that `centre` and precision.

    `spread` is the variance of δ among the cells. Also returns the log Jacobian and, given `d` for
    δ, the gradient for z, α, `spread`, `centre` and `prior`.
    """
    precision, weighted = prior, prior * centre
    by_alpha = weighted_by_alpha = by_spread = weighted_by_spread = 0.0
    for cell in range(first, last):
        u, slope, sure = guide[cell, trait, 0], guide[cell, trait, 1], guide[cell, trait, 2]
        blur = 1 + 4 * alpha**2 * sure * (guide[cell, trait, 3] + spread)
        information = 4 * alpha**2 * sure / blur
        evidence = information * u + 2 * alpha * sure * slope / blur
        precision, weighted = precision + information, weighted + evidence
        by_alpha += 8 * alpha * sure / blur**2
        weighted_by_alpha += (8 * alpha * u + 2 * slope * (2 - blur)) * sure / blur**2
        by_spread -= information**2
        weighted_by_spread -= information * evidence
    mean, sd = weighted / precision, 1 / np.sqrt(precision)
    d_weighted, d_precision = d / precision, -(d * (mean + z * sd / 2) + 0.5) / precision
    return (
        mean + z * sd,
        np.log(sd),
        d * sd,
        d_precision * by_alpha + d_weighted * weighted_by_alpha,
        d_precision * by_spread + d_weighted * weighted_by_spread,
        d_weighted * prior,
        d_precision + d_weighted * centre,
    )


@kernel
def _prior(
    rule: np.ndarray, u: float, alpha: float, variance: float, spread: float
) -> tuple[float, float]:
    """The centre and precision of δ's prior given the raw mean u, which is drawn towards δ."""
    if rule[PRIOR_PRECISION] > 0:
        return rule[PRIOR_CENTRE], rule[PRIOR_PRECISION]
    return u, 1 / (OFFSET_SD**2 * variance / (1 + 2 * alpha * variance * rule[PULL]) ** 2 + spread)


@kernel
def preferences(p: Problem, linked: Values, v: Values, slope: np.ndarray) -> None:
    units, raw, out = len(slope), linked.preference, v.preference
    for t in range(out.shape[1]):
        spread = raw[units + 1, t, 1] ** 2
        for row in range(*leading(units, p.partial)):
            first, last = cells_of(row, units, len(v.sd))
            rule, variance = p.rules[row, t], variance_of(p.weights, v.sd, first, last, t)
            if rule[ALPHA_FORM] == RELATIVE:
                out[row, t, 0] /= variance
            elif rule[ALPHA_FORM] == NEGATIVE:
                out[row, t, 0] /= -1 - 2 * raw[row, t, 0] * variance
            if rule[OFFSET_FORM] == STANDARDISED:
                z, alpha = raw[row, t, 1], out[row, t, 0]
                u = mean_of(p.weights, linked.mean, first, last, t)
                centre, prior = _prior(rule, u, alpha, variance, spread)
                out[row, t, 1] = _offset(
                    p.guide, first, last, t, z, alpha, spread, centre, prior, 0.0
                )[0]
        for row in range(units):
            if p.partial:
                out[row, t, 0] = out[units, t, 0] * np.exp(raw[units + 1, t, 0] * raw[row, t, 0])
                z, alpha, centre = raw[row, t, 1], out[row, t, 0], out[units, t, 1]
                out[row, t, 1] = centre
                if spread > 0:
                    out[row, t, 1] = _offset(
                        p.guide, row, row + 1, t, z, alpha, 0.0, centre, 1 / spread, 0.0
                    )[0]
            is_slope = p.rules[row, t, OFFSET_FORM] == SLOPE
            slope[row, t] = out[row, t, 1] * (1.0 if is_slope else 2 * out[row, t, 0])


@kernel
def preferences_back(p: Problem, linked: Values, v: Values, d: Values, work: Work) -> float:
    units, total = len(work.slope), 0.0
    raw, out, g = linked.preference, v.preference, d.preference
    for t in range(out.shape[1]):
        spread, d_spread = raw[units + 1, t, 1] ** 2, 0.0
        for row in range(units):
            alpha, d_slope = out[row, t, 0], work.d_slope[row, t]
            if p.rules[row, t, OFFSET_FORM] == SLOPE:
                g[row, t, 1] += d_slope
            else:
                g[row, t, 0] += d_slope * 2 * out[row, t, 1]
                g[row, t, 1] += d_slope * 2 * alpha
            if not p.partial:
                continue
            if spread > 0:
                z, centre = raw[row, t, 1], out[units, t, 1]
                score = (out[row, t, 1] - centre) / spread
                d_own, prior = g[row, t, 1] - score, 1 / spread
                back = _offset(p.guide, row, row + 1, t, z, alpha, 0.0, centre, prior, d_own)
                total += back[1] - (score**2 * spread + np.log(spread)) / 2
                d_spread += (score**2 - 1 / spread) / 2 - back[6] / spread**2
                g[row, t, 1] = back[2]
                g[row, t, 0] += back[3]
                g[units, t, 1] += back[5] + score
            z, d_log = raw[row, t, 0], g[row, t, 0] * alpha
            total -= z**2 / 2
            g[units, t, 0] += g[row, t, 0] * np.exp(raw[units + 1, t, 0] * z)
            g[units + 1, t, 0] += d_log * z
            g[row, t, 0] = d_log * raw[units + 1, t, 0] - z
        for row in range(*leading(units, p.partial)):
            first, last = cells_of(row, units, len(v.sd))
            rule, variance = p.rules[row, t], variance_of(p.weights, v.sd, first, last, t)
            alpha, d_variance = out[row, t, 0], 0.0
            if rule[OFFSET_FORM] == STANDARDISED:
                z, u = raw[row, t, 1], mean_of(p.weights, linked.mean, first, last, t)
                centre, prior = _prior(rule, u, alpha, variance, spread)
                back = _offset(
                    p.guide, first, last, t, z, alpha, spread, centre, prior, g[row, t, 1]
                )
                total += back[1]
                g[row, t, 1] = back[2]
                g[row, t, 0] += back[3]
                d_spread += back[4]
                if rule[PRIOR_PRECISION] == 0:
                    d_width, k = -back[6] * prior**2, 1 + 2 * alpha * variance * rule[PULL]
                    mean_back(p.weights, d.mean, first, last, t, back[5])
                    d_spread += d_width
                    d_variance += d_width * OFFSET_SD**2 * (2 - k) / k**3
                    g[row, t, 0] -= d_width * OFFSET_SD**2 * 4 * variance**2 * rule[PULL] / k**3
            if rule[ALPHA_FORM] == RELATIVE:
                d_variance -= g[row, t, 0] * alpha / variance
                g[row, t, 0] /= variance
            elif rule[ALPHA_FORM] == NEGATIVE:
                k = 1 + 2 * raw[row, t, 0] * variance
                total -= 2 * np.log(k)
                d_variance += g[row, t, 0] * 2 * alpha**2 + 4 * alpha
                g[row, t, 0] = -g[row, t, 0] / k**2 - 4 * variance / k
            variance_back(p.weights, v.sd, d.sd, first, last, t, d_variance)
        g[units + 1, t, 1] += d_spread * 2 * raw[units + 1, t, 1]
    return total
