"""The weighted regression that stands in for the likelihood of one spline.

`sums` is from `Spline.sums`, and `prior` holds the rows of `Priors.table` for the slopes.
"""

import math

import numpy as np

from ...models.screening.tiles import inner, kernel

# The columns of `sums`: the grid, and sums of the weights and responses times powers of it.
X, W, WX, WXX, WY, WXY = range(6)
# The first columns of `Priors.table`, repeated since numba's cache watches only this folder.
NU, MU, SIGMA = range(3)
# A t distribution with more degrees of freedom is as good as normal.
NEARLY_NORMAL = 1e6
# The shares of moves that put one knot anywhere, and that shift all the knots together.
ANYWHERE, TOGETHER = 0.4, 0.2
# The longest shift, as a share of the knots' range, and its ratio to the shortest.
LONGEST_SHIFT, SHIFT_RATIO = 0.4, 200.0


@inner
def _regress(
    sums: np.ndarray, prior: np.ndarray, knots: np.ndarray, fit: np.ndarray
) -> tuple[float, float]:
    """Regress on a line and a hinge per knot. Returns the mode's log density and log volume.

    With n coefficients, the first n rows of `fit` get the Cholesky factor of their precision. The
    next get their values, and what each adds to the mean logit. The rest is room to work.
    """
    n = len(knots) + 1
    value, level = fit[n], fit[n + 1]
    score, ridge, starts, gram = fit[n + 2], fit[n + 3], fit[n + 4], fit[n + 5 :]
    point = 0
    for i in range(n):
        starts[i], high = knots[i - 1] if i else sums[0, X], len(sums) - 1
        while point < high:
            middle = (point + high) // 2
            point, high = (point, middle) if sums[middle, X] > starts[i] else (middle + 1, high)
        weight, once, twice = sums[point, W], sums[point, WX], sums[point, WXX]
        level[i] = (once - starts[i] * weight) / sums[0, W]
        score[i] = sums[point, WXY] - starts[i] * sums[point, WY]
        for j in range(i + 1):
            product = twice - (starts[i] + starts[j]) * once + starts[i] * starts[j] * weight
            gram[i, j] = product - level[i] * level[j] * sums[0, W]
        ridge[i] = 0.1 / prior[i, SIGMA] ** 2 + 1e-9
    # A t prior is a normal one whose width follows the slope, so a few passes settle it.
    for _ in range(3 if prior[0, NU] < NEARLY_NORMAL else 2):
        for i in range(n):
            width, value[i] = 0.0, score[i]
            for j in range(i, n):
                width, value[i] = width + ridge[j], value[i] + ridge[j] * prior[j, MU]
            for j in range(i + 1):
                rest = gram[i, j] + width
                for m in range(j):
                    rest -= fit[i, m] * fit[j, m]
                fit[i, j] = rest / fit[j, j] if j < i else math.sqrt(max(rest, 1e-10))
            for j in range(i):
                value[i] -= fit[i, j] * value[j]
            value[i] /= fit[i, i]
        for i in range(n - 1, -1, -1):
            for j in range(i + 1, n):
                value[i] -= fit[j, i] * value[j]
            value[i] /= fit[i, i]
        slope = 0.0
        for i in range(n):
            slope += value[i]
            spread = prior[i, NU] * prior[i, SIGMA] ** 2 + (slope - prior[i, MU]) ** 2
            ridge[i] = (prior[i, NU] + 1) / spread + 1e-9
    density, volume, slope = 0.0, 1.0, 0.0
    for i in range(n):
        slope += value[i]
        distance = (slope - prior[i, MU]) ** 2 / (prior[i, NU] * prior[i, SIGMA] ** 2)
        density += value[i] * (score[i] - gram[i, i] * value[i] / 2)
        density -= (prior[i, NU] + 1) / 2 * math.log1p(distance)
        for j in range(i):
            density -= gram[i, j] * value[i] * value[j]
        volume /= fit[i, i]
        level[i] -= max(-starts[i], 0.0)
    return density, math.log(volume)


@kernel
def log_densities(sums: np.ndarray, prior: np.ndarray, knots: np.ndarray, gap: float) -> np.ndarray:
    """The log density for each row of knots, or -inf if two are closer than `gap`."""
    densities, fit = np.empty(len(knots)), np.empty((2 * len(prior) + 5, len(prior)))
    for row in range(len(knots)):
        densities[row] = _regress(sums, prior, knots[row], fit)[0]
        for j in range(1, knots.shape[1]):
            if knots[row, j] - knots[row, j - 1] < gap:
                densities[row] = -np.inf
    return densities


@kernel
def whitening(
    sums: np.ndarray, prior: np.ndarray, knots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The coordinates in which slopes are nearly standard normal, whatever the knots.

    Returns:
        The best slopes; the matrix that takes the coordinates to departures from them, and its
        inverse; and what each slope adds to the mean logit.
    """
    n = len(prior)
    fit, best, levels = np.empty((2 * n + 5, n)), np.empty(n), np.empty(n)
    forward, inverse = np.zeros((n, n)), np.zeros((n, n))
    _regress(sums, prior, knots, fit)
    for i in range(n):
        best[i] = fit[n, i] + (best[i - 1] if i else 0.0)
        levels[i] = fit[n + 1, i] - (fit[n + 1, i + 1] if i + 1 < n else 0.0)
        for j in range(i, -1, -1):
            rest = 1.0 if j == i else 0.0
            for m in range(j + 1, i + 1):
                rest -= fit[m, j] * forward[m, i]
            forward[j, i] = rest / fit[j, j]
            inverse[j, i] += fit[i, j]
            if i:
                inverse[j, i - 1] -= fit[i, j]
        for j in range(1, n):
            forward[j, i] += forward[j - 1, i]
    return best, forward, inverse, levels


@kernel
def propose_knots(
    sums: np.ndarray,
    prior: np.ndarray,
    knots: np.ndarray,
    span: tuple[float, float],
    power: float,
    uniforms: np.ndarray,
) -> float:
    """Move `knots` by Metropolis steps on the regression's marginal likelihood to a `power`.

    Each step takes a row of four `uniforms`. Returns what the true Metropolis ratio must add for
    these steps, and for the change in volume when the slopes keep their place in the `whitening`.
    """
    fit, trial = np.empty((2 * len(prior) + 5, len(prior))), np.empty(len(knots))
    (low, high), count = span, len(knots)
    first_density, first_volume = density, volume = _regress(sums, prior, knots, fit)
    for step in range(len(uniforms)):
        which, kind, size = int(uniforms[step, 0] * count), uniforms[step, 1], uniforms[step, 2]
        # Moves of every scale, since a knot may be known to a hair or not at all.
        shift = (
            (2 * size - 1) * (high - low) * LONGEST_SHIFT * SHIFT_RATIO ** -(kind / TOGETHER % 1)
        )
        for j in range(count):
            trial[j] = knots[j] + (shift if kind > 1 - TOGETHER or j == which else 0.0)
        if kind < ANYWHERE:
            trial[which] = low + size * (high - low)
        for j in range(1, count):
            for m in range(j, 0, -1):
                if trial[m] < trial[m - 1]:
                    trial[m], trial[m - 1] = trial[m - 1], trial[m]
        if low <= trial[0] and trial[-1] <= high:
            new_density, new_volume = _regress(sums, prior, trial, fit)
            if math.log(uniforms[step, 3]) < power * (new_density + new_volume - density - volume):
                density, volume = new_density, new_volume
                for j in range(count):
                    knots[j] = trial[j]
    return volume - first_volume - power * (density + volume - first_density - first_volume)
