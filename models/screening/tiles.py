"""A log as the kernel reads it: tiles of sixteen rows of one chooser, and the logit of a tile."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ..compiling import cached
from .lanes import LANES, clip, exp, filled, load, log, peek, store, total, where_above, where_set

# Left unstated, fastmath would be inherited from a caller such as PyTensor.
OPTIONS: Any = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
# Inner functions allocate nothing, so counting references to their arrays would only cost time.
INTERNAL = OPTIONS | {"no_cpython_wrapper": True}
inner: Any = njit(**INTERNAL | {"_nrt": False})
inlined: Any = njit(**INTERNAL | {"_nrt": False, "forceinline": True})
kernel = cached(**OPTIONS, nogil=True)

# A tile starts with these two columns: the weighted numbers of passes and of trials.
PASSES, TRIALS = 0, 1
# A stage's place among a class's parameters (its intercept, then the ends of its flags, slopes and
# knots), where its tiles start in `dense` and their width, and where they start in `flags` and in
# `row_offsets`.
Stage = tuple[int, int, int, int, int, int, int, int]
START, FLAGS_END, SLOPES_END, END, DENSE_AT, TILE_WIDTH, FLAGS_AT, OFFSETS_AT = range(8)
# What the loops need of each parameter: its value, the ends of its segment, and its column's value
# where the intercept applies. For a knot, the value is the bend and the low end is its place.
VALUE, LOW, HIGH, CENTRE = range(4)
FIELDS = 4
CACHE_LINE = 64
# Unweighted tiles share one logarithm: so many factors of at most 2 cannot overflow.
TILES_PER_LOG = 64


class Tiles(NamedTuple):
    """The arrays of the kernel. Rows that only pad a tile have no trials.

    Attributes:
        dense: Every stage's [tile, column, lane] standardised values, end to end.
        flags: Every stage's [tile, column] dummies, a bit per lane, end to end.
        first: The [stage, chooser] first tile, with one more entry for the end.
        stages: A `Stage` per stage.
        columns: For each parameter of a class, its column of `dense`.
        bounds: For each slope, the knots below and above it (-1 for none). For each knot, the
            slopes below and above it.
        origin: For each parameter, the value of its column at which the intercept applies.
        offsets: For each stage, what subsampling its rejections adds to the logit.
        predictors: The [chooser, column] predictors of class, the first of which is 1.
        weighted: For each stage, whether any row is other than one trial.
        row_offsets: Every stage's [tile, lane] additions to the logit, end to end. With None,
            numba compiles kernels that spend no time on them.
    """

    dense: np.ndarray
    flags: np.ndarray
    first: np.ndarray
    stages: np.ndarray
    columns: np.ndarray
    bounds: np.ndarray
    origin: np.ndarray
    offsets: np.ndarray
    predictors: np.ndarray
    weighted: np.ndarray
    row_offsets: np.ndarray | None = None


@njit(**INTERNAL)
def scratch(tiles: Tiles, groups: int) -> np.ndarray:
    """Room for so many groups of lanes, starting on a cache line so that none straddles two."""
    room = np.empty((groups + 1) * LANES, tiles.dense.dtype)
    skip = (CACHE_LINE - np.int64(room.ctypes.data) % CACHE_LINE) % CACHE_LINE // room.itemsize
    return room[skip : skip + groups * LANES]


@inlined
def stage_of(tiles: Tiles, s: int) -> Stage:
    row = tiles.stages
    return row[s, 0], row[s, 1], row[s, 2], row[s, 3], row[s, 4], row[s, 5], row[s, 6], row[s, 7]


@njit(**INTERNAL)
def class_rules(tiles: Tiles, theta: np.ndarray, classes: int) -> np.ndarray:
    """The [class, parameter, field] values that the loops need."""
    width = len(tiles.origin)
    rules = np.empty((classes, width, FIELDS), tiles.dense.dtype)
    for k in range(classes):
        at = k * width
        for s in range(len(tiles.stages)):
            start, flags, slopes, knots = stage_of(tiles, s)[:4]
            constant = theta[at + start] + tiles.offsets[s]
            for j in range(start + 1, slopes):
                below, above = tiles.bounds[j, 0], tiles.bounds[j, 1]
                low = theta[at + below] if j >= flags and below >= 0 else -np.inf
                high = theta[at + above] if j >= flags and above >= 0 else np.inf
                centre = min(max(tiles.origin[j], low), high)
                rules[k, j, VALUE], rules[k, j, LOW] = theta[at + j], low
                rules[k, j, HIGH], rules[k, j, CENTRE] = high, centre
                constant -= theta[at + j] * centre
            for j in range(slopes, knots):
                bend = theta[at + tiles.bounds[j, 0]] - theta[at + tiles.bounds[j, 1]]
                rules[k, j, VALUE], rules[k, j, LOW] = bend, theta[at + j]
                rules[k, j, CENTRE] = bend if tiles.origin[j] > theta[at + j] else 0.0
            rules[k, start, VALUE] = constant
    return rules


@inlined
def field(rule: np.ndarray, j: int, which: int) -> Any:
    return peek(rule, FIELDS * j + which)


@inlined
def _offset(offsets: np.ndarray | None, tile: int, rule: np.ndarray) -> Any:
    if offsets is None:
        return filled(rule, 0.0)
    return load(offsets, tile)


@inlined
def logit(tiles: Tiles, stage: Stage, tile: int, rule: np.ndarray) -> Any:
    """The logits of a tile's rows under one class's rule."""
    start, flags, slopes, _, dense_at, width, flags_at, offsets_at = stage
    flag = flags_at + tile * (flags - start - 1) - start - 1
    dummies = filled(rule, field(rule, start, VALUE))
    lines = _offset(tiles.row_offsets, offsets_at + tile, rule)
    for j in range(start + 1, flags):
        dummies = where_set(peek(tiles.flags, flag + j), dummies + field(rule, j, VALUE), dummies)
    for j in range(flags, slopes):
        x = load(tiles.dense, dense_at + tile * width + peek(tiles.columns, j))
        lines += field(rule, j, VALUE) * clip(x, field(rule, j, LOW), field(rule, j, HIGH))
    return dummies + lines


@inlined
def add_derivatives(
    tiles: Tiles,
    stage: Stage,
    tile: int,
    rule: np.ndarray,
    weight: Any,
    sums: np.ndarray,
) -> None:
    """Add the logit's derivative by each parameter, times `weight`, to [parameter, lane] sums."""
    start, flags, slopes, knots, dense_at, width, flags_at, _ = stage
    flag = flags_at + tile * (flags - start - 1) - start - 1
    store(sums, start, load(sums, start) + weight)
    for j in range(start + 1, flags):
        without = load(sums, j) - weight * field(rule, j, CENTRE)
        store(sums, j, where_set(peek(tiles.flags, flag + j), without + weight, without))
    for j in range(flags, slopes):
        x = load(tiles.dense, dense_at + tile * width + peek(tiles.columns, j))
        x = clip(x, field(rule, j, LOW), field(rule, j, HIGH)) - field(rule, j, CENTRE)
        store(sums, j, load(sums, j) + weight * x)
    for j in range(slopes, knots):
        x = load(tiles.dense, dense_at + tile * width + peek(tiles.columns, j))
        x = where_above(x, field(rule, j, LOW), field(rule, j, VALUE), 0.0) - field(rule, j, CENTRE)
        store(sums, j, load(sums, j) + weight * x)


@inlined
def column(tiles: Tiles, stage: Stage, tile: int, which: int) -> Any:
    """One column of a tile."""
    return load(tiles.dense, stage[DENSE_AT] + tile * stage[TILE_WIDTH] + which)


@inlined
def logistic(eta: Any) -> tuple[Any, Any, Any]:
    """The chances of passing and of failing, each exact in its tail, and 1 + exp(-|eta|)."""
    small = exp(where_above(eta, 0.0, 0.0 - eta, eta))
    likely = 1.0 / (1.0 + small)
    unlikely = small * likely
    passing, failing = where_above(eta, 0, likely, unlikely), where_above(eta, 0, unlikely, likely)
    return passing, failing, 1.0 + small


@inner
def log_likelihood(tiles: Tiles, s: int, i: int, rule: np.ndarray, chances: np.ndarray) -> float:
    """Chooser `i`'s log-likelihood at stage `s`. Keeps each tile's two `logistic` chances."""
    stage, first, last = stage_of(tiles, s), tiles.first[s, i], tiles.first[s, i + 1]
    run, result = 1 if tiles.weighted[s] else TILES_PER_LOG, 0.0
    for begin in range(first, last, run):
        linear, product = filled(rule, 0.0), filled(rule, 1.0)
        for tile in range(begin, min(begin + run, last)):
            eta, trials = logit(tiles, stage, tile, rule), column(tiles, stage, tile, TRIALS)
            passing, failing, factor = logistic(eta)
            linear += eta * (column(tiles, stage, tile, PASSES) - where_above(eta, 0, trials, 0))
            product *= where_above(trials, 0.0, factor, 1.0)
            store(chances, 2 * (tile - first), where_above(trials, 0.0, passing, 0.0))
            store(chances, 2 * (tile - first) + 1, where_above(trials, 0.0, failing, 1.0))
        logs = log(product)
        result += total(linear - (logs * column(tiles, stage, begin, TRIALS) if run == 1 else logs))
    return result
