"""The fused kernel: the log-likelihood and its gradient in one pass, with classes summed out.

`theta` holds each class's parameters in turn, then any SDs of the choosers' intercepts.
"""

import math

import numpy as np

from .intercepts import MOST_NODES, NODE, ODDS, WEIGHT, integrate, shifted
from .lanes import LANES, filled, load, store, total
from .tiles import (
    OFFSETS_AT,
    PASSES,
    TRIALS,
    Tiles,
    add_derivatives,
    class_rules,
    column,
    inner,
    kernel,
    log_likelihood,
    logistic,
    logit,
    scratch,
    stage_of,
)

# A class with less than this of a chooser adds nothing to the gradient that a float could hold.
NEGLIGIBLE = 1e-12
# A term this many nats below the largest is lost in the rounding of their sum.
UNDERFLOW = 40
# A mean over a normal shift reaches this many SDs to each side.
NORMAL_REACH = 5.5


@inner
def longest(tiles: Tiles, begin: int, end: int) -> int:
    """The most tiles that one of these choosers has at one stage."""
    most = 1
    for s in range(len(tiles.stages)):
        for i in range(begin, end):
            most = max(most, tiles.first[s, i + 1] - tiles.first[s, i])
    return most


@inner
def _normalise(logs: np.ndarray, shares: np.ndarray) -> float:
    """Fill in the shares that the logs stand for, and return the log of their sum."""
    best, mass = -np.inf, 0.0
    for value in logs:
        best = max(best, value)
    for k in range(len(logs)):
        shares[k] = math.exp(logs[k] - best) if logs[k] > best - UNDERFLOW else 0.0
        mass += shares[k]
    for k in range(len(logs)):
        shares[k] /= mass
    return best + math.log(mass)


@inner
def _add_gradient(
    tiles: Tiles,
    s: int,
    i: int,
    rule: np.ndarray,
    chances: np.ndarray,
    nodes: np.ndarray,
    weight: float,
    sums: np.ndarray,
    by_offset: np.ndarray | None,
) -> float:
    """Add a chooser's gradient at one stage to `sums`, and return that by the intercepts' SD."""
    stage, first, by_sd = stage_of(tiles, s), tiles.first[s, i], filled(rule, 0.0)
    for tile in range(first, tiles.first[s, i + 1]):
        passes, trials = column(tiles, stage, tile, PASSES), column(tiles, stage, tile, TRIALS)
        residual = filled(rule, 0.0)
        if len(nodes) == 0:
            residual = passes - trials * load(chances, 2 * (tile - first))
        for n in range(len(nodes)):
            chance = shifted(chances, tile - first, nodes[n, ODDS])
            part = (passes - trials * chance) * nodes[n, WEIGHT]
            residual, by_sd = residual + part, by_sd + part * nodes[n, NODE]
        add_derivatives(tiles, stage, tile, rule, residual * weight, sums)
        if by_offset is not None:
            at = stage[OFFSETS_AT] + tile
            store(by_offset, at, load(by_offset, at) + residual * weight)
    return weight * total(by_sd)


@kernel
def evaluate(
    tiles: Tiles,
    theta: np.ndarray,
    active: np.ndarray,
    span: tuple[int, int, int, int],
    fine: bool,
    parts: np.ndarray,
    members: np.ndarray,
    scores: np.ndarray,
    gradient: np.ndarray,
    by_offset: np.ndarray | None,
) -> float:
    """The log-likelihood of a run of choosers.

    Args:
        tiles: The log.
        theta: The parameters.
        active: The [chooser, class] pairs to sum over. A chooser with none is left out.
        span: The first chooser and the end, then a class and a stage. Unless those are -1, only
            their part is computed, and the other parts are read from `parts`.
        fine: Whether to integrate over choosers' intercepts to full precision.
        parts: Gets the [chooser, class, stage] log-likelihoods.
        members: Gets the [chooser, class] posterior probabilities.
        scores: Gets each chooser's log-likelihood.
        gradient: Has the gradient added to it, unless it is empty.
        by_offset: With that, has the gradient by `Tiles.row_offsets` added, unless it is None.
    """
    begin, end, only_class, only_stage = span
    classes, stages, width = active.shape[1], len(tiles.stages), len(tiles.origin)
    sds, predictors = theta[classes * width :], tiles.predictors
    rules = class_rules(tiles, theta, classes)
    room = 2 * longest(tiles, begin, end)
    chances = scratch(tiles, classes * stages * room)
    nodes = np.empty((classes, stages, MOST_NODES, 3))
    used = np.zeros((classes, stages), np.int64)
    sums = scratch(tiles, classes * width)
    for j in range(classes * width):
        store(sums, j, filled(sums, 0.0))
    work = np.zeros((3, classes))
    priors, shares, logs = work[0], work[1], work[2]
    result, scale = 0.0, 0.0
    for i in range(begin, end):
        if i == begin or predictors.shape[1] > 1:
            for k in range(classes):
                priors[k] = 0.0
                for j in range(predictors.shape[1]):
                    priors[k] += theta[k * width + j] * predictors[i, j]
            scale = _normalise(priors, shares)
        counted = False
        for k in range(classes):
            logs[k], members[i, k] = -np.inf, 0.0
            if not active[i, k]:
                continue
            logs[k], counted = priors[k] - scale, True
            for s in range(stages):
                if only_class < 0 or (k == only_class and s == only_stage):
                    kept = chances[(k * stages + s) * room * LANES :]
                    part = log_likelihood(tiles, s, i, rules[k], kept)
                    if len(sds):
                        gain, used[k, s] = integrate(tiles, s, i, sds[s], fine, kept, nodes[k, s])
                        part += gain
                    parts[i, k, s] = part
                logs[k] += parts[i, k, s]
        scores[i] = _normalise(logs, members[i]) if counted else 0.0
        result += scores[i]
        for k in range(classes if counted and len(gradient) else 0):
            weight = members[i, k]
            for j in range(predictors.shape[1]):
                gradient[k * width + j] += (weight - shares[k]) * predictors[i, j]
            for s in range(stages if weight > NEGLIGIBLE else 0):
                own, kept = nodes[k, s, : used[k, s]], chances[(k * stages + s) * room * LANES :]
                into = sums[k * width * LANES :]
                by_sd = _add_gradient(tiles, s, i, rules[k], kept, own, weight, into, by_offset)
                if len(sds):
                    gradient[classes * width + s] += by_sd
    for j in range(classes * width if len(gradient) else 0):
        gradient[j] += total(load(sums, j))
    return result


@kernel
def logits(tiles: Tiles, theta: np.ndarray, classes: int, s: int, own: np.ndarray) -> np.ndarray:
    """The logit in each place of a stage's tiles, given each chooser's `own` class."""
    rules = class_rules(tiles, theta, classes)
    stage, values = stage_of(tiles, s), np.empty(tiles.first[s, -1] * LANES, rules.dtype)
    for i in range(len(own)):
        for tile in range(tiles.first[s, i], tiles.first[s, i + 1]):
            store(values, tile, logit(tiles, stage, tile, rules[own[i]]))
    return values


@kernel
def mean_chances(eta: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The chance of passing, averaged over a normal shift of the logit with an SD per tile."""
    chances = np.empty_like(eta)
    for tile in range(len(sd)):
        spacing = 1 / math.sqrt(1 + sd[tile] ** 2)
        reach = int(NORMAL_REACH / spacing) if sd[tile] > 0 else 0
        mass, mean = 0.0, filled(eta, 0.0)
        for node in range(-reach, reach + 1):
            weight = math.exp(-((node * spacing) ** 2) / 2)
            mean += weight * logistic(load(eta, tile) + sd[tile] * node * spacing)[0]
            mass += weight
        store(chances, tile, mean / mass)
    return chances


@kernel
def own_intercepts(
    tiles: Tiles, theta: np.ndarray, classes: int, s: int, own: np.ndarray
) -> np.ndarray:
    """The posterior mean and SD of each chooser's intercept at a stage, given their `own` class."""
    rules = class_rules(tiles, theta, classes)
    chances = scratch(tiles, 2 * longest(tiles, 0, len(own)))
    nodes, moments = np.empty((MOST_NODES, 3)), np.empty((2, len(own)))
    # For a literal False, numba would compile a second `integrate`.
    sd, fine = theta[classes * len(tiles.origin) + s], np.bool_(False)
    for i in range(len(own)):
        log_likelihood(tiles, s, i, rules[own[i]], chances)
        mean, square = 0.0, 0.0
        for n in range(integrate(tiles, s, i, sd, fine, chances, nodes)[1]):
            mean += nodes[n, WEIGHT] * nodes[n, NODE]
            square += nodes[n, WEIGHT] * nodes[n, NODE] ** 2
        moments[0, i], moments[1, i] = sd * mean, sd * math.sqrt(max(square - mean**2, 0.0))
    return moments
