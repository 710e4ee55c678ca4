"""Log priors, without their constants. Each function adds its gradient to `d`."""

import numpy as np

from .arrays import (
    ALPHA_DEFAULT,
    ALPHA_FORM,
    NEGATIVE,
    NORMAL,
    OFFSET_DEFAULT,
    OFFSET_FORM,
    OFFSET_SD,
    SLOPE,
    TABULATED,
    Problem,
    Values,
    kernel,
)
from .averages import cells_of, leading, mean_back, mean_of, variance_back, variance_of


@kernel
def default_priors(p: Problem, v: Values, d: Values) -> float:
    """Priors that are free of units, since they are relative to the populations."""
    units, w, total = len(p.rules) - 1, p.weights, 0.0
    for t in range(v.sd.shape[2]):
        for row in range(*leading(units, p.partial)):
            first, last = cells_of(row, units, len(v.sd))
            rule, variance = p.rules[row, t], variance_of(w, v.sd, first, last, t)
            alpha, offset, d_variance = v.preference[row, t, 0], v.preference[row, t, 1], 0.0
            if rule[ALPHA_DEFAULT]:  # αV/(1 + αV) is uniform; or −2αV is, if α is negative.
                k = 1 + max(alpha, 0.0) * variance
                total += np.log(variance / k**2)
                d_variance += 1 / variance - 2 * max(alpha, 0.0) / k
                d.preference[row, t, 0] -= 2 * variance / k * (rule[ALPHA_FORM] != NEGATIVE)
            if rule[OFFSET_DEFAULT] and rule[OFFSET_FORM] == SLOPE:  # slope·√V is standard normal.
                total += (np.log(variance) - offset**2 * variance) / 2
                d_variance += (1 / variance - offset**2) / 2
                d.preference[row, t, 1] -= offset * variance
            elif rule[OFFSET_DEFAULT]:  # δ is normal about the populations' mean u.
                gap = offset - mean_of(w, v.mean, first, last, t)
                score = gap / (OFFSET_SD**2 * variance)
                total -= (gap * score + np.log(variance)) / 2
                d_variance += (gap * score - 1) / (2 * variance)
                d.preference[row, t, 1] -= score
                mean_back(w, d.mean, first, last, t, score)
            variance_back(w, v.sd, d.sd, first, last, t, d_variance)
    return total


@kernel
def single_priors(
    priors: np.ndarray, nodes: np.ndarray, values: np.ndarray, d: np.ndarray
) -> float:
    """The priors that each bear on one value alone."""
    total = 0.0
    for prior in range(len(priors)):
        slot, form = int(priors[prior, 0]), priors[prior, 1]
        value, a, b = values[slot], priors[prior, 2], priors[prior, 3]
        if form == TABULATED:
            low, high = int(a), int(b) - 1
            if not nodes[low, 0] <= value <= nodes[high, 0]:
                return -np.inf
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if nodes[middle, 0] <= value else (low, middle)
            width, c = nodes[high, 0] - nodes[low, 0], nodes[low]
            step = (value - c[0]) / width
            total += c[1] + step * (c[2] + step * (c[3] + step * c[4]))
            d[slot] += (c[2] + step * (2 * c[3] + step * 3 * c[4])) / width
        elif form == NORMAL:
            total -= ((value - a) / b) ** 2 / 2
            d[slot] -= (value - a) / b**2
        else:
            logarithm = np.log(value)
            total -= ((logarithm - a) / b) ** 2 / 2 + logarithm
            d[slot] -= ((logarithm - a) / b**2 + 1) / value
    return total
