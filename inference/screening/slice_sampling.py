"""Slice sampling by stepping out and shrinking (Neal, 2003), which needs no tuning."""

from collections.abc import Callable

import numpy as np

MOST_STEPS = 20


def slice_sweep(
    log_density: Callable[[np.ndarray], float],
    start: np.ndarray,
    widths: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw each entry of a point in turn, given the rest. `widths` are their rough scales."""
    point = start.copy()

    def at(j: int, value: float) -> float:
        point[j] = value
        return log_density(point)

    for j, (old, width) in enumerate(zip(start, widths, strict=True)):
        level = at(j, old) - rng.exponential()
        if not np.isfinite(level):
            continue
        low = old - width * rng.random()
        high, downward = low + width, int(rng.integers(MOST_STEPS))
        for _ in range(downward):
            if not at(j, low) > level:
                break
            low -= width
        for _ in range(MOST_STEPS - 1 - downward):
            if not at(j, high) > level:
                break
            high += width
        while not at(j, new := rng.uniform(low, high)) >= level:
            low, high = (new, high) if new < old else (low, new)
    return point
