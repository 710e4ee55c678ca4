"""Profiles of the likelihood."""

import math
from functools import lru_cache

import numpy as np

from ...data.matching import MatedPairs
from ...data.matching.measured import SEXES
from ...models.matching.layout import Scalar
from ..newton import Newton
from ..profiles import Profiler
from ..results import Estimate
from ..settings import Run
from .estimates import Maximum
from .likelihood import Likelihood
from .maximum import maximize, maximum_of

# Beyond this logarithm of its ratio to the sample's, the likelihood of an SD is nearly flat.
FLAT_SD = 2.0


def profiler(estimate: Estimate, name: str) -> Profiler | None:
    found = maximum_of(estimate)
    layout = found.likelihood.layout
    scalar = layout.scalars[name]
    role = scalar.variable.role
    if role in ("correlation", "share") or "latent_class" in scalar.variable.rows:
        return None
    if layout.units > 1 and isinstance(layout.data, MatedPairs):  # Other groups have no bearing.
        alone = _of_group(estimate, scalar.row)
        part, rest = profiler(alone, name), estimate.log_likelihood - alone.log_likelihood
        return part and Profiler(
            lambda x: rest + part.log_likelihood_at(x), part.low, part.high, part.step
        )
    if found.likelihood.position(scalar) < 0 and not (
        role == "offset" and found.likelihood.is_slope(scalar)
    ):
        return None
    likelihood = Likelihood(layout, scalar)
    surface, index, newton = likelihood.surface, likelihood.position(scalar), Newton(likelihood)
    shift, scale = _line(likelihood, scalar)
    sds = surface.places("female_sd", "male_sd")
    solved = {float(estimate.estimates.at[name]): _moved(found, likelihood)}

    def log_likelihood_at(value: float) -> float:
        lower, upper, z = surface.lower.copy(), surface.upper.copy(), (value - shift) / scale
        with np.errstate(divide="ignore"):
            lower[index] = upper[index] = np.log(z) if role == "sd" else z
        nearest = solved[min(solved, key=lambda known: abs(known - value))]
        mode = newton.maximise(nearest[None], lower, upper)
        # A start at an infinite SD stays there, since the likelihood is flat so far out.
        if not mode.converged[0] or (nearest[sds] > FLAT_SD).any():
            start = surface.feasible(surface.start.clip(lower, upper))
            again = newton.maximise(start[None], lower, upper)
            mode = max(mode, again, key=lambda candidate: candidate.values[0])
        if math.isfinite(mode.values[0]):
            solved[value] = mode.points[0]
        return estimate.log_likelihood + float(mode.values[0] - found.mode.values[0])

    low, high = (0, math.inf) if role == "sd" else (surface.lower[index], surface.upper[index])
    step = scale / math.sqrt(layout.data.sample.pairs.count.sum())
    return Profiler(log_likelihood_at, scale * float(low), scale * float(high), step)


def _line(likelihood: Likelihood, scalar: Scalar) -> tuple[float, float]:
    """The shift and the scale from a parameter's coordinate, or an SD's exponential, to it."""

    def entry(key: str) -> float:
        table = np.reshape(likelihood.data[key], (-1, likelihood.layout.traits))
        return float(table[scalar.row, scalar.trait])

    sex = SEXES[scalar.variable.sex or 0]
    match scalar.variable.role:
        case "alpha":
            return 0.0, entry("u_sd") ** -2
        case "offset":
            return entry("rough_offset"), entry("u_sd")
        case "slope":
            return 0.0, 1 / entry("u_sd")
        case "mean":
            return entry(f"{sex}_centre"), entry(f"{sex}_sample_sd")
        case "sd":
            return 0.0, entry(f"{sex}_sample_sd")
    return 0.0, 1.0


def _moved(found: Maximum, likelihood: Likelihood) -> np.ndarray:
    """The maximum, in the coordinates of a profile."""
    point = np.zeros(likelihood.size)
    for name, new in likelihood.positions.items():
        old = found.likelihood.positions[name]
        both = (old >= 0) & (new >= 0)
        point[new[both]] = found.mode.points[0, old[both]]
    return point


@lru_cache(maxsize=1)
def _of_group(estimate: Estimate, group: int) -> Estimate:
    data = estimate.data.subset([codes == group for codes in estimate.data.codes])
    return maximize(estimate.model, data, Run(estimate.seed))
