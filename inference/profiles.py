"""Profile likelihoods, and the intervals that they give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
import pandas as pd

# The search for a limit doubles its step this many times before it calls the interval open.
DOUBLINGS = 14


@dataclass(frozen=True)
class Profiler:
    """The profile of one parameter.

    Attributes:
        log_likelihood_at: The greatest log-likelihood with the parameter held at a value.
        low: The least value that the parameter can take.
        high: The greatest.
        step: A modest change in the parameter, for where it has no standard error.
        scan: Values to try, if the profile may have several peaks.
    """

    log_likelihood_at: Callable[[float], float]
    low: float = -math.inf
    high: float = math.inf
    step: float = 1.0
    scan: Sequence[float] = ()


def z_score(level: float) -> float:
    """Half the width of a central normal interval, in standard errors."""
    return NormalDist().inv_cdf((1 + level) / 2)


def wald_interval(estimate: float, se: float, level: float, is_share: bool) -> tuple[float, float]:
    """A normal interval. For a share it is normal in logits, and so stays within 0 and 1."""
    reach = z_score(level) * se
    if not (is_share and 0 < estimate < 1):
        return estimate - reach, estimate + reach
    half_logits = math.atanh(2 * estimate - 1) + np.array([-1, 1]) * reach / (
        2 * estimate * (1 - estimate)
    )
    lower, upper = (1 + np.tanh(half_logits)) / 2
    return float(lower), float(upper)


def profile_interval(
    profiler: Profiler, estimate: float, se: float, maximum: float, level: float
) -> tuple[float, float]:
    """The range of all the values that a likelihood-ratio test does not reject.

    A side on which the likelihood never falls far enough ends at the parameter's own limit.
    """
    from scipy.optimize import brentq

    z = z_score(level)
    step = z * _scale(profiler, se)

    # The root of the deviance is nearly straight in the parameter, so few steps find the limit.
    @cache
    def excess(value: float) -> float:
        if value == estimate:
            return -z
        deviance = 2 * (maximum - profiler.log_likelihood_at(value))
        return math.sqrt(min(max(deviance, 0), 1e6)) - z

    def limit(direction: int, bound: float) -> float:
        beyond = sorted(x for x in profiler.scan if (x - estimate) * direction > 0)[::-direction]
        start = inside = next((x for x in beyond if excess(x) <= 0), estimate)
        for doubling in range(DOUBLINGS):
            value = start + direction * step * 1.1 * 2**doubling
            value = min(max(value, profiler.low), profiler.high)
            if math.isnan(excess(value)):
                return math.nan
            if excess(value) > 0:
                return float(np.asarray(brentq(excess, inside, value, xtol=step * 1e-5)))
            if value == bound:
                break
            inside = value
        return bound

    return limit(-1, profiler.low), limit(1, profiler.high)


def profile_table(profiler: Profiler, estimate: float, se: float, maximum: float) -> pd.DataFrame:
    """The profile on a grid over its 99.5% interval, or six standard errors if that is open."""
    reach = 6 * _scale(profiler, se)
    low, high = profile_interval(profiler, estimate, se, maximum, 0.995)
    low = low if math.isfinite(low) else max(estimate - reach, profiler.low)
    high = high if math.isfinite(high) else min(estimate + reach, profiler.high)
    values = np.union1d(np.linspace(low, estimate, 21), np.linspace(estimate, high, 21))
    log_likelihoods = [profiler.log_likelihood_at(value) for value in values]
    return pd.DataFrame({"value": values, "log_likelihood": log_likelihoods})


def _scale(profiler: Profiler, se: float) -> float:
    return se if math.isfinite(se) and se > 0 else profiler.step
