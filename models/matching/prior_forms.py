"""Any prior in a form that the kernel can evaluate."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...data.errors import InputError
from ..priors import Prior


class Shape(NamedTuple):
    """A prior's bounds, a central value, and a spread.

    `nodes` is None for the priors that the kernel knows. For the rest, each row is a position and
    the coefficients of the cubic that gives the log density from there to the next.
    """

    low: float
    high: float
    centre: float
    spread: float
    nodes: np.ndarray | None = None


def shape_of(prior: Prior, is_shifted: bool = False) -> Shape:
    """The shape of a prior. A log-normal one is known only for a value whose zero is the user's."""
    given, inf = prior.parameters, math.inf
    match prior.name, sorted(given):
        case "Normal", ["mu", "sigma"]:
            return Shape(-inf, inf, given["mu"], given["sigma"])
        case "HalfNormal", ["sigma"] if not is_shifted:
            return Shape(0, inf, given["sigma"] / 2, given["sigma"])
        case "LogNormal", ["mu", "sigma"] if not is_shifted:
            return Shape(0, inf, math.exp(given["mu"]), math.exp(given["mu"]) * given["sigma"])
        case "Uniform", ["lower", "upper"]:
            low, high = given["lower"], given["upper"]
            return Shape(low, high, (low + high) / 2, (high - low) / 4)
    return _tabulated(prior)


@lru_cache(maxsize=64)
def _tabulated(prior: Prior) -> Shape:
    """Nodes crowd where the prior has its mass, and reach hundreds of SDs into its tails."""
    from scipy.interpolate import CubicSpline
    from scipy.special import expit, logit

    draws = prior.draw(400, np.random.default_rng(0))
    if draws.dtype.kind != "f":
        raise InputError(f"{prior!r} is discrete, but these parameters are continuous.")
    low, high = _support(prior)
    maps: tuple[Callable[[Any], Any], Callable[[Any], Any]] = np.asarray, np.asarray
    if math.isfinite(high - low):
        maps = lambda x: logit((x - low) / (high - low)), lambda u: low + (high - low) * expit(u)
    elif math.isfinite(low):
        maps = lambda x: np.log(x - low), lambda u: low + np.exp(u)
    elif math.isfinite(high):
        maps = lambda x: np.log(high - x), lambda u: high - np.exp(u)
    with np.errstate(all="ignore"):
        first, middle, last = maps[0](np.quantile(draws, [0.16, 0.5, 0.84]))
        steps = middle + (last - first) / 2 * np.sinh(np.linspace(-7, 7, 4001))
        x = np.unique(maps[1](steps))
        x = x[(low + 1e-60 < x) & (x < high - 1e-60) & (np.abs(x) < 1e60)]
        height = prior.log_density(x).eval(mode="FAST_COMPILE")
    x, height = x[np.isfinite(height)], height[np.isfinite(height)]
    # A spline through the nodes' numbers is well conditioned, however uneven their positions.
    number = np.arange(len(x))
    slope = CubicSpline(number, height)(number, 1) / np.maximum(
        CubicSpline(number, x)(number, 1), np.gradient(x) / 4
    )
    rise, before, after = np.diff(height), slope[:-1] * np.diff(x), slope[1:] * np.diff(x)
    cubic = height[:-1], before, 3 * rise - 2 * before - after, before + after - 2 * rise
    spread = np.ptp(np.quantile(draws, [0.16, 0.84])) / 2
    return Shape(
        low, high, float(np.median(draws)), float(spread), np.column_stack([x[:-1], *cubic])
    )


def _support(prior: Prior) -> tuple[float, float]:
    import pymc as pm

    if prior.name == "LogUniform":
        return prior.parameters["lower"], prior.parameters["upper"]
    with pm.Model(model=None) as model:
        variable = prior.variable("value")
    transform = model.rvs_to_transforms[variable]
    if transform is None:
        return -math.inf, math.inf
    far = pm.math.constant(np.array([-800.0, 800.0]))
    with np.errstate(all="ignore"):
        ends: Any = transform.backward(far, *variable.owner.inputs)
        low, high = sorted(ends.eval(mode="FAST_COMPILE").tolist())
    return low, high
