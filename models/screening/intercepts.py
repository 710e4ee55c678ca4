"""Integrating over a chooser's own intercept.

The intercept is `sd * v`, with v standard normal. The integrand is log-concave, so the trapezoid
rule is walked out from its mode until it vanishes. Unlike a Gauss-Hermite rule, that stays accurate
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
# The columns of a table of nodes: the value of v, its factor on the odds, and its weight.
NODE, ODDS, WEIGHT = range(3)
MOST_NEWTON_STEPS = 80
# The squared spacings at which the trapezoid rule errs by about 1e-5: on a normal mode, in its
# variances, and on the logistic curve, in squared logits. A fine rule takes a share of the spacing.
PEAK_SPACING, LOGISTIC_SPACING, FINE_SPACING = 1.7, 0.7, 0.65
# The nodes can always cover this range of v, and end this many nats below the mode.
WIDEST, DEPTH, FINE_DEPTH = 14, 9.0, 21.0
# The log of the largest product that float32 holds safely.
LARGEST_LOG = 80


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

    Fills `nodes`, with posterior weights. The error is about 1e-5, or 1e-9 if `fine`.
    """
    stage, first = stage_of(tiles, s), tiles.first[s, i]
    count, passed = tiles.first[s, i + 1] - first, filled(chances, 0.0)
    for tile in range(count):
        passed += column(tiles, stage, first + tile, PASSES)
    passes = total(passed)

    mode, low, high, curvature = 0.0, -np.inf, np.inf, 1.0
    for _ in range(MOST_NEWTON_STEPS):
        odds = math.exp(min(max(sd * mode, -FURTHEST), FURTHEST))
        expected, variance = filled(chances, 0.0), filled(chances, 0.0)
        for tile in range(count):
            p = shifted(chances, tile, odds)
            mean = p * column(tiles, stage, first + tile, TRIALS)
            expected, variance = expected + mean, variance + mean * (1.0 - p)
        curvature = 1 + sd * sd * total(variance)
        step = (sd * (passes - total(expected)) - mode) / curvature
        low, high = (mode, high) if step > 0 else (low, mode)
        mode += step / max(1.0, abs(sd * step) / 2)
        if step * step * curvature < 0.5 and abs(sd * step) < 0.5:
            break
        if not low < mode < high:
            mode = (low + high) / 2

    spacing = 1 / math.sqrt(curvature / PEAK_SPACING + sd * sd / LOGISTIC_SPACING)
    spacing = max(
        spacing * (FINE_SPACING if fine else 1.0),
        min(WIDEST / MOST_NODES, 1 / math.sqrt(curvature)),
    )
    used, best, depth = 0, -np.inf, FINE_DEPTH if fine else DEPTH
    for direction in (1, -1):
        v = mode if direction == 1 else mode - spacing
        for _ in range(MOST_NODES // 2):
            shift = min(max(sd * v, -FURTHEST), FURTHEST)
            odds, log_density = math.exp(shift), passes * shift - v * v / 2
            run = 1 if tiles.weighted[s] else int(LARGEST_LOG / (abs(shift) + 0.1))
            for begin in range(0, count, run):
                product = filled(chances, 1.0)
                for tile in range(begin, min(begin + run, count)):
                    product *= load(chances, 2 * tile) * odds + load(chances, 2 * tile + 1)
                logs = log(product)
                if tiles.weighted[s]:
                    logs *= column(tiles, stage, first + begin, TRIALS)
                log_density -= total(logs)
            nodes[used, NODE], nodes[used, ODDS], nodes[used, WEIGHT] = v, odds, log_density
            used, best, v = used + 1, max(best, log_density), v + direction * spacing
            if not log_density > best - depth:
                break
    mass = 0.0
    for n in range(used):
        nodes[n, WEIGHT] = math.exp(nodes[n, WEIGHT] - best)
        mass += nodes[n, WEIGHT]
    for n in range(used):
        nodes[n, WEIGHT] /= mass
    return best + math.log(mass * spacing / math.sqrt(2 * math.pi)), used
