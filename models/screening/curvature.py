"""The kernel of second derivatives, for Newton's method, standard errors and the metric."""

import numpy as np

from .intercepts import MOST_NODES, NODE, ODDS, WEIGHT, integrate, shifted
from .kernel import longest
from .lanes import LANES, filled, load, peek, store, total
from .tiles import (
    END,
    PASSES,
    START,
    TRIALS,
    Tiles,
    add_derivatives,
    class_rules,
    column,
    inner,
    kernel,
    log_likelihood,
    scratch,
    stage_of,
)

# Classes with less of a chooser than this are left out of the curvature.
SLIGHT = 1e-7


@inner
def _add_tiles(
    tiles: Tiles,
    s: int,
    i: int,
    rule: np.ndarray,
    chances: np.ndarray,
    nodes: np.ndarray,
    weight: float,
    slopes: np.ndarray,
    products: np.ndarray,
    by_node: np.ndarray,
) -> None:
    """Add to a stage's information, and fill each node's score. The SD is one more parameter.

    Each tile's `chances` are replaced by its residuals and variances.
    """
    stage, first, zero = stage_of(tiles, s), tiles.first[s, i], filled(rule, 0.0)
    start, size = stage[START], stage[END] - stage[START]
    for at in range(len(nodes) * size):
        store(by_node, at, zero)
    for tile in range(tiles.first[s, i + 1] - first):
        passes = column(tiles, stage, first + tile, PASSES)
        trials = column(tiles, stage, first + tile, TRIALS)
        for j in range(size):
            store(slopes, start + j, zero)
        add_derivatives(tiles, stage, first + tile, rule, zero + 1.0, slopes)
        residual, variance, once, twice = zero, zero, zero, zero
        for n in range(len(nodes)):
            v, p = nodes[n, NODE], shifted(chances, tile, nodes[n, ODDS])
            error, share = passes - trials * p, weight * nodes[n, WEIGHT]
            spread = trials * p * (1.0 - p) * share
            residual, variance = residual + error * share, variance + spread
            once, twice = once + spread * v, twice + spread * (v * v)
            for j in range(size):
                at = n * size + j
                store(by_node, at, load(by_node, at) + error * load(slopes, start + j))
        at = 0
        for j in range(size):
            slope = load(slopes, start + j)
            scaled = slope * variance
            for other in range(j + 1):
                product = scaled * load(slopes, start + other)
                store(products, at + other, load(products, at + other) + product)
            at += j + 1
            last = size * (size + 1) // 2 + j
            store(products, last, load(products, last) + slope * once)
        store(products, at + size, load(products, at + size) + twice)
        store(chances, 2 * tile, residual)
        store(chances, 2 * tile + 1, variance)


@inner
def _add_to_grid(
    places: np.ndarray, at: int, count: int, residuals: np.ndarray, grid: np.ndarray
) -> None:
    """Share each row's residual and variance between the two points of a grid around it."""
    for row in range(count * LANES):
        place, cell = peek(places, at * LANES + row), row + row // LANES * LANES
        point = int(place)
        for which in range(2):
            value = peek(residuals, cell + which * LANES)
            grid[point, which] += value * (1 - (place - point))
            grid[point + 1, which] += value * (place - point)


@kernel
def inform(
    tiles: Tiles,
    theta: np.ndarray,
    members: np.ndarray,
    begin: int,
    fine: bool,
    splines: np.ndarray,
    places: np.ndarray,
    scores: np.ndarray,
    known: np.ndarray,
    lost: np.ndarray,
    grids: np.ndarray,
) -> None:
    """Add up the curvature of a run of choosers. Parameters are one class's, then the SDs.

    Args:
        tiles: The log.
        theta: The parameters.
        members: The [chooser, class] posterior probabilities.
        begin: The first chooser. There are as many as `scores` has rows.
        fine: Whether to integrate over choosers' intercepts to full precision.
        splines: For each spline with free knots, its stage and its first tile in `places`.
        places: Each row's fractional place on its spline's grid.
        scores: Gets the [chooser, class, parameter] gradient, given the class.
        known: Gains the [class, parameter, parameter] information, were the intercepts known.
        lost: Gains the part of it that is lost because they are not.
        grids: Gains the [class, spline, point] residuals and variances.
    """
    classes, stages, width = members.shape[1], len(tiles.stages), len(tiles.origin)
    sds, widest = theta[classes * width :], 0
    for s in range(stages):
        widest = max(widest, tiles.stages[s, END] - tiles.stages[s, START] + 1)
    rules = class_rules(tiles, theta, classes)
    chances = scratch(tiles, 2 * longest(tiles, begin, begin + len(scores)))
    slopes, by_node = scratch(tiles, width), scratch(tiles, MOST_NODES * widest)
    nodes, summed = np.empty((MOST_NODES, 3)), np.empty((MOST_NODES, widest))
    products = scratch(tiles, widest * (widest + 1) // 2)
    nodes[0, NODE], nodes[0, ODDS], nodes[0, WEIGHT] = 0.0, 1.0, 1.0
    for k in range(classes):
        for s in range(stages):
            start, size = tiles.stages[s, START], tiles.stages[s, END] - tiles.stages[s, START]
            for at in range(len(products)):
                products[at] = 0.0
            for i in range(begin, begin + len(scores)):
                weight, used, score = members[i, k], 1, scores[i - begin, k]
                first, count = tiles.first[s, i], tiles.first[s, i + 1] - tiles.first[s, i]
                if weight < SLIGHT or not count:
                    continue
                log_likelihood(tiles, s, i, rules[k], chances)
                if len(sds):
                    used = integrate(tiles, s, i, sds[s], fine, chances, nodes)[1]
                own = nodes[:used]
                _add_tiles(tiles, s, i, rules[k], chances, own, weight, slopes, products, by_node)
                for m in range(len(splines)):
                    if splines[m, 0] == s:
                        _add_to_grid(places, splines[m, 1] + first, count, chances, grids[k, m])
                for n in range(used):
                    for j in range(size):
                        summed[n, j] = total(load(by_node, n * size + j))
                        score[start + j] += nodes[n, WEIGHT] * summed[n, j]
                    summed[n, size] = nodes[n, NODE] * summed[n, 0]
                    score[width + s] += nodes[n, WEIGHT] * summed[n, size]
                for n in range(used if len(sds) else 0):
                    for j in range(size + 1):
                        row = start + j if j < size else width + s
                        summed[n, j] -= score[row]
                        scaled = weight * nodes[n, WEIGHT] * summed[n, j]
                        for other in range(min(j + 1, size)):
                            lost[k, row, start + other] += scaled * summed[n, other]
                    lost[k, width + s, width + s] += (
                        weight * nodes[n, WEIGHT] * summed[n, size] ** 2
                    )
            for j in range(size + 1):
                for other in range(j + 1):
                    row = start + j if j < size else width + s
                    product = total(load(products, j * (j + 1) // 2 + other))
                    known[k, row, start + other if other < size else row] += product
