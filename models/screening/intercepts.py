"""Integrating over a chooser's own intercept.

The intercept is `sd * v`, with v standard normal. The integrand is log-concave, so the trapezoid
rule is walked out from its peak until it vanishes. Unlike a Gauss-Hermite rule, that stays accurate
for the lopsided integrand of a chooser who passes nobody.
"""

import math
from typing import Any

import numpy as np

from .lanes import filled, load, log, total
from .tiles import PASSES, TRIALS, Tiles, column, inlined, inner, stage_of

MOST_NODES = 256
# Shifts of the logit past this change no probability, and would overflow float32.
FURTHEST = 35.0


@inlined
def shifted(chances: np.ndarray, tile: int, odds: float) -> Any:
    """A tile's chances of passing once its odds are multiplied by `odds`."""
    raised = load(chances, 2 * tile) * odds
    return raised / (raised + load(chances, 2 * tile + 1))


@inner
def integrate(
    tiles: Tiles, s: int, i: int, sd: float, fine: bool, chances: np.ndarray, nodes: np.ndarray
) -> tuple[float, int]:
    """What the intercept adds to a chooser's log-likelihood, and the number of nodes.

    Each row of `nodes` gets a value of v, its factor on the odds, and its posterior weight.
    The error is about 1e-5, or 1e-9 if `fine`.
    """
    stage, first = stage_of(tiles, s), tiles.first[s, i]
    count, passed = tiles.first[s, i + 1] - first, filled(chances, 0.0)
    for tile in range(count):
        passed += column(tiles, stage, first + tile, PASSES)
    passes = total(passed)

    peak, low, high, curvature = 0.0, -np.inf, np.inf, 1.0
    for _ in range(80):
        odds = math.exp(min(max(sd * peak, -FURTHEST), FURTHEST))
        expected, variance = filled(chances, 0.0), filled(chances, 0.0)
        for tile in range(count):
            p = shifted(chances, tile, odds)
            mean = p * column(tiles, stage, first + tile, TRIALS)
            expected, variance = expected + mean, variance + mean * (1.0 - p)
        curvature = 1 + sd * sd * total(variance)
        step = (sd * (passes - total(expected)) - peak) / curvature
        low, high = (peak, high) if step > 0 else (low, peak)
        peak += step / max(1.0, abs(sd * step) / 2)
        if step * step * curvature < 0.5 and abs(sd * step) < 0.5:
            break
        if not low < peak < high:
            peak = (low + high) / 2

    # The spacing resolves both the peak and the logistic curve.
    spacing = 1 / math.sqrt(curvature / 1.7 + sd * sd / 0.7) * (0.65 if fine else 1.0)
    spacing = max(spacing, min(14 / MOST_NODES, 1 / math.sqrt(curvature)))
    used, best, depth = 0, -np.inf, 21.0 if fine else 9.0
    for direction in (1, -1):
        v = peak if direction == 1 else peak - spacing
        for _ in range(MOST_NODES // 2):
            shift = min(max(sd * v, -FURTHEST), FURTHEST)
            odds, height = math.exp(shift), passes * shift - v * v / 2
            run = 1 if tiles.weighted[s] else int(80 / (abs(shift) + 0.1))
            for begin in range(0, count, run):
                product = filled(chances, 1.0)
                for tile in range(begin, min(begin + run, count)):
                    product *= load(chances, 2 * tile) * odds + load(chances, 2 * tile + 1)
                logs = log(product)
                if tiles.weighted[s]:
                    logs *= column(tiles, stage, first + begin, TRIALS)
                height -= total(logs)
            nodes[used, 0], nodes[used, 1], nodes[used, 2] = v, odds, height
            used, best, v = used + 1, max(best, height), v + direction * spacing
            if not height > best - depth:
                break
    mass = 0.0
    for n in range(used):
        nodes[n, 2] = math.exp(nodes[n, 2] - best)
        mass += nodes[n, 2]
    for n in range(used):
        nodes[n, 2] /= mass
    return best + math.log(mass * spacing / math.sqrt(2 * math.pi)), used
