"""Values that lie far from the rest, as a code such as 999999 does.

Their rows are fitted, but set no centre or scale. On the scale that they would set, the slope among
the other rows would be too steep for the default prior, and for the precision of a float.
"""

import numpy as np

# A value is far if it lies outside a range of near values by this many times that range's width.
FAR = 30
# The fewest values in the densest half, and in a cluster at one end. Fewer may be close by design.
FEWEST_IN_HALF, FEWEST_IN_CLUSTER = 4, 10
# A cluster also holds this share of the distinct values.
LEAST_SHARE = 0.1


def far_values(x: np.ndarray) -> np.ndarray:
    """Whether each value is far from the densest half, or else from a cluster at one end."""
    distinct = np.unique(x)
    for low, high in [_densest_half(distinct), *_end_clusters(distinct)]:
        is_far = (x < low - FAR * (high - low)) | (x > high + FAR * (high - low))
        if is_far.any():
            return is_far
    return np.zeros(len(x), dtype=bool)


def _densest_half(distinct: np.ndarray) -> tuple[float, float]:
    """The shortest range that holds half of the distinct values."""
    count = min(max(len(distinct) // 2 + 1, FEWEST_IN_HALF), len(distinct))
    lows, highs = distinct[: len(distinct) - count + 1], distinct[count - 1 :]
    shortest = (highs - lows).argmin()
    return lows[shortest], highs[shortest]


def _end_clusters(distinct: np.ndarray) -> list[tuple[float, float]]:
    """The ranges at either end from which all the other values are far."""
    fewest, clusters = max(FEWEST_IN_CLUSTER, LEAST_SHARE * len(distinct)), []
    for values in (distinct, distinct[::-1]):
        widths, gaps = np.abs(values[:-1] - values[0]), np.abs(np.diff(values))
        for last in np.flatnonzero(gaps > FAR * widths):
            if last + 1 >= fewest:
                clusters.append((min(values[0], values[last]), max(values[0], values[last])))
    return clusters
