"""The log density at unconstrained coordinates, as the C function that NUTS calls."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import cfunc, types
from numba.np.numpy_support import carray

from ....data.digest import digest
from .arrays import (
    EXP,
    IDENTITY,
    SOFTPLUS,
    Problem,
    Values,
    Work,
    as_values,
    as_work,
    kernel,
    unpack,
)
from .likelihood import log_likelihood
from .populations import covariances, covariances_back, means, means_back, shares, shares_back
from .preferences import preferences, preferences_back
from .priors import default_priors, single_priors

DOUBLES = types.CPointer(types.double)
# What nutpie takes for a point that the sampler should treat as a divergence.
NOT_FINITE = 4


@cache
def compiled() -> tuple[Any, Any]:
    """The log density and the copying of a draw, with the signatures that nutpie asks for."""
    # numba would notice a change to this file only, and run stale code after a change to another.
    sources = digest(
        [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py"))]
    )

    def density(size: int, points: Any, gradients: Any, results: Any, data: Any) -> int:
        buffer = carray(data, int(carray(data, 1)[0]) if len(sources) else 0)
        p = unpack(buffer)
        dimension, count = len(p.links), len(p.slots)
        units, cells, traits = len(p.rules) - 1, len(p.pull), p.pull.shape[2]
        room = np.empty(3 * (count + dimension) + 20 * cells * (traits + 1) ** 2)
        flat, linked = room[: 3 * count].reshape((3, count)), room[3 * count :]
        raw = as_values(flat[0], units, cells, traits, p.classes)
        v = as_values(flat[1], units, cells, traits, p.classes)
        d = as_values(flat[2], units, cells, traits, p.classes)
        work = as_work(linked[3 * dimension :], units, cells, traits)
        # A sampler gives one point, and Python may give many.
        shape = max(size // max(dimension, 1), 1), dimension
        x, gradient = carray(points, shape), carray(gradients, shape)
        out = carray(results, (shape[0], 1 + count * p.with_values))
        total = 0.0
        for at in range(shape[0]):
            for i in range(len(room)):
                room[i] = 0.0
            out[at, 0] = total = _evaluate(p, x[at], gradient[at], flat, linked, raw, v, d, work)
            for i in range(out.shape[1] - 1):
                out[at, i + 1] = flat[1, i]
            for i in range(dimension):
                total += gradient[at, i]
        return 0 if np.isfinite(total) else NOT_FINITE

    def copy(size: int, expanded: int, point: Any, out: Any, data: Any) -> int:
        for i in range(size):
            out[i] = point[i]
        return 0

    integer = types.uint64
    return (
        _compile(density, types.int64(types.int64, DOUBLES, DOUBLES, DOUBLES, DOUBLES)),
        _compile(copy, types.int64(integer, integer, DOUBLES, DOUBLES, DOUBLES)),
    )


def _compile(function: Callable[..., int], signature: Any) -> Any:
    return cfunc(signature, cache=True, error_model="numpy")(function)


@kernel
def _evaluate(
    p: Problem,
    x: np.ndarray,
    gradient: np.ndarray,
    flat: np.ndarray,
    linked: np.ndarray,
    raw: Values,
    v: Values,
    d: Values,
    work: Work,
) -> float:
    size, jacobian = len(x), 1.0
    total = 0.0
    for i in range(size):
        value, derivative, bend = _link(p.links[i, 0], x[i])
        linked[i], linked[size + i] = (
            p.links[i, 1] + p.links[i, 2] * value,
            p.links[i, 2] * derivative,
        )
        gradient[i] = bend * p.with_prior
        jacobian *= derivative
        if not 1e-100 < jacobian < 1e100:
            total, jacobian = total + np.log(jacobian), 1.0
    total = total + np.log(jacobian) if p.with_prior else 0.0
    for slot in range(len(p.slots)):
        source = int(p.slots[slot, 0])
        flat[0, slot] = flat[1, slot] = linked[source] if source >= 0 else p.slots[slot, 1]
    covariances(raw.correlation, v.sd, v.correlation, work)
    if p.classes > 1:
        shares(v.shares)
    preferences(p, raw, v, work.slope)
    means(p, raw.mean, v, work)

    if p.with_likelihood:
        total += log_likelihood(p, v, d, work)
    if p.with_prior:
        total += default_priors(p, v, d) + single_priors(p.priors, p.nodes, flat[1], flat[2])

    total += means_back(p, raw.mean, v, d, work)
    total += preferences_back(p, raw, v, d, work)
    if p.classes > 1:
        total += shares_back(v.shares, d.shares, p.with_prior)
    total += covariances_back(p, v, d, work)
    for slot in range(len(p.slots)):
        source = int(p.slots[slot, 0])
        if source >= 0:
            gradient[source] += flat[2, slot] * linked[size + source]
    return total


@kernel
def _link(link: float, x: float) -> tuple[float, float, float]:
    """The value, its derivative, and the derivative of the logarithm of that."""
    if link == IDENTITY:
        return x, 1.0, 0.0
    if link == EXP:
        value = np.exp(x)
        return value, value, 1.0
    small = np.exp(-abs(x))
    logistic = (1.0 if x > 0 else small) / (1 + small)
    if link == SOFTPLUS:
        return max(x, 0.0) + np.log1p(small), logistic, 1 - logistic
    return logistic, small / (1 + small) ** 2, 1 - 2 * logistic
