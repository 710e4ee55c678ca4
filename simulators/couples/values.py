"""Mate values: what each judge makes of each target, from 0 to 10."""

import math
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from ...data.couples import Questionnaire
from ...data.errors import InputError
from ...models.compiling import cached
from .streams import fill, stream_from

CITY_BLOCK, LINEAR, TOLERANCE = range(3)
ADDITIVE = {"city_block": CITY_BLOCK, "linear": LINEAR, "tolerance": TOLERANCE}
# Cells times traits in one call of a kernel, so that Ctrl-C is heard.
WORK_PER_CALL = 1_000_000_000


def value_matrix(
    ideals: np.ndarray,
    traits: np.ndarray,
    questionnaire: Questionnaire,
    integration: Any = "euclidean",
    by_target: bool = False,
) -> np.ndarray:
    """The [judge, target] mate values, from [person, trait] ratings with NaN where missing.

    With `by_target`, the same matrix is laid out so that its transpose is contiguous.
    """
    if callable(integration):
        values = _from_function(integration, ideals, traits)
        return np.array(values, dtype=float, order="F" if by_target else "C")
    is_name = isinstance(integration, str)
    kind, width = integration if is_name else integration.kind, questionnaire.range
    weights = _weights({} if is_name else integration.weights, questionnaire)
    # Distance is symmetric, so either side can be the rows.
    swapped = by_target and kind == "euclidean"
    rows, columns = (traits, ideals) if swapped else (ideals, traits)
    rows, columns = np.array(rows, float, order="C"), np.array(columns.T, float, order="C")
    values, undefined = np.empty((len(rows), columns.shape[1])), 0
    step = max(1, WORK_PER_CALL // max(columns.size, 1))
    for first in range(0, len(rows), step):
        part, out = rows[first : first + step], values[first : first + step]
        if kind == "euclidean":
            undefined += _euclidean(part, columns, weights, float(width), out)
            continue
        tolerance = None if is_name else integration.tolerance
        # A gap of 0.3 is within a tolerance of 0.3, however each was rounded.
        reach = (width / 10 if tolerance is None else tolerance) + 1e-9 * width
        low = float(questionnaire.scale[0])
        undefined += _additive(part, columns, weights, ADDITIVE[kind], low, width * 1.0, reach, out)
    values = values.T if swapped else values
    if undefined:
        _fill_undefined(values)
    return np.asfortranarray(values) if by_target else values


def add_noise(values: np.ndarray, noise: float, rng: np.random.Generator) -> None:
    """Add normal errors in place, with an SD of `noise` times that of the values."""
    _add_noise(values.ravel("K"), float(noise), _normal_quantiles(), stream_from(rng))


def _weights(by_name: Any, questionnaire: Questionnaire) -> np.ndarray:
    weights = np.ones(len(questionnaire.traits))
    for trait, weight in by_name.items():
        weights[questionnaire.position(trait)] = weight
    if by_name and not weights.any():
        raise InputError("Every trait has a weight of zero. Give at least one some weight.")
    return weights


def _from_function(function: Any, ideals: np.ndarray, traits: np.ndarray) -> np.ndarray:
    values = np.asarray(function(ideals.copy(), traits.copy()), dtype=float)
    name = f"The integration function {getattr(function, '__name__', function)!r}"
    if values.shape != (len(ideals), len(traits)):
        raise InputError(
            f"{name} must return a [judge, target] matrix of shape "
            f"{(len(ideals), len(traits))}, not {values.shape}."
        )
    low, high = values.min(), values.max()
    if np.isnan(low):
        raise InputError(f"{name} returned NaN. Missing ratings reach it as NaN: skip them.")
    if low < -1e-9 or high > 10 + 1e-9:
        raise InputError(
            f"{name} returned values from {low:.4g} to {high:.4g}. Rescale them to lie from 0 "
            "to 10, on which the rules' shares, thresholds and chances are defined."
        )
    return values


def _fill_undefined(values: np.ndarray) -> None:
    """A target rated on none of the judge's ideals is, to that judge, an average target."""
    for row in values:
        known = ~np.isnan(row)
        row[~known] = row[known].mean() if known.any() else 5.0


@cached(inline="always")
def _square(gap: float) -> float:
    return gap * gap if gap == gap else 0.0


@cached(nogil=True, error_model="numpy", fastmath={"contract"})
def _euclidean(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, width: float, out: np.ndarray
) -> int:
    """Fill `out` from [row, trait] and [trait, column] ratings. Returns how many are NaN."""
    traits, size = columns.shape
    rated, shared = np.zeros(size), np.zeros(size)
    for k in range(traits):
        for j in range(size):
            rated[j] += weights[k] * (columns[k, j] == columns[k, j])
    undefined, in_fours = 0, traits - traits % 4
    for i in range(len(rows)):
        total = out[i]
        for j in range(size):
            total[j], shared[j] = 0.0, rated[j]
        # Four traits to a pass, because storing the total costs more than adding to it.
        for k in range(0, in_fours, 4):
            a, b, c, d = rows[i, k], rows[i, k + 1], rows[i, k + 2], rows[i, k + 3]
            wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
            ta, tb, tc, td = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            for j in range(size):
                first = wa * _square(a - ta[j]) + wb * _square(b - tb[j])
                total[j] += first + wc * _square(c - tc[j]) + wd * _square(d - td[j])
        for k in range(traits):
            rating, weight, others = rows[i, k], weights[k], columns[k]
            if rating != rating:
                for j in range(size):
                    shared[j] -= weight * (others[j] == others[j])
            elif k >= in_fours:
                for j in range(size):
                    total[j] += weight * _square(rating - others[j])
        for j in range(size):
            known = shared[j] > 1e-12 * rated[j]
            total[j] = 10 - math.sqrt(total[j] / shared[j]) * (10 / width) if known else np.nan
            undefined += not known
    return undefined


@cached(nogil=True, error_model="numpy")
def _additive(
    ideals: np.ndarray,
    traits: np.ndarray,
    weights: np.ndarray,
    kind: int,
    low: float,
    width: float,
    reach: float,
    out: np.ndarray,
) -> int:
    """As `_euclidean`, for the kinds that are a weighted mean of a score on each trait."""
    size, undefined = traits.shape[1], 0
    shared = np.zeros(size)
    for i in range(len(ideals)):
        total = out[i]
        for j in range(size):
            total[j], shared[j] = 0.0, 0.0
        for k in range(len(traits)):
            ideal, others = ideals[i, k], traits[k]
            weight = weights[k] * (ideal - low if kind == LINEAR else 1.0)
            for j in range(size):
                gap = abs(ideal - others[j])
                score = others[j] - low if kind == LINEAR else width - gap
                score = width * (gap <= reach) if kind == TOLERANCE else score
                total[j] += weight * score if gap == gap else 0.0
                shared[j] += weight if gap == gap else 0.0
        for j in range(size):
            total[j] = total[j] / shared[j] * (10 / width)
            undefined += shared[j] == 0
    return undefined


@cache
def _normal_quantiles() -> np.ndarray:
    """A normal distribution in 65,536 equal parts: picking one is the quickest way to draw."""
    lower = list(map(NormalDist().inv_cdf, ((np.arange(2**15) + 0.5) / 2**16).tolist()))
    return np.append(lower, np.negative(lower)).astype(np.float32)


@cached(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _add_noise(values: np.ndarray, noise: float, quantiles: np.ndarray, stream: np.ndarray) -> None:
    size, total, squares = len(values), 0.0, 0.0
    for position in range(size):
        gap = values[position] - values[0]
        total, squares = total + gap, squares + gap * gap
    sd = noise * math.sqrt(max(squares / size - (total / size) ** 2, 0.0))
    words = np.empty(256, np.uint64)
    picks = words.view(np.uint16)
    for first in range(0, size, len(picks)):
        part = values[first : first + len(picks)]
        fill(stream, words, (len(part) + 3) // 4)
        for position in range(len(part)):
            part[position] += sd * quantiles[picks[position]]
