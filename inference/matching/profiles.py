"""Profiles of the likelihood."""

import math
from functools import lru_cache

import numpy as np

from ...data.matching import MatedPairs
from ..profiles import Profiler
from ..results import Estimate
from ..settings import Run
from .maximum import maximize, search_of
from .newton import Climber
from .reported import shown
from .search import density_of, feasible_start


def profiler(estimate: Estimate, name: str) -> Profiler | None:
    found = search_of(estimate)
    layout, model, data = found.density.layout, estimate.model, estimate.data
    named = next(s for s in shown(layout)[name.partition("[")[0]] if s.label == name)
    if named.role in ("correlation", "share") or (named.role == "mean" and model.classes > 1):
        return None
    if layout.units > 1 and isinstance(data, MatedPairs):  # The other groups have no bearing.
        alone = _of_group(estimate, named.row)
        part, rest = profiler(alone, name), estimate.log_likelihood - alone.log_likelihood
        return part and Profiler(
            lambda x: rest + part.log_likelihood_at(x), part.low, part.high, part.step
        )
    scalar = next(s for s in layout.scalars if s.slots == named.slots)
    if scalar not in found.density.free:
        return None
    is_strength = named.name == "strength"
    density = density_of(layout, prior=False, plain=scalar, relative=is_strength)
    index, climber = density.free.index(scalar), Climber(density)
    shift, scale = (0.0, 1.0) if is_strength else (scalar.shift, scalar.scale)
    sds = np.array([other.role == "sd" for other in density.free])
    solved = {float(estimate.estimates.at[name]): found.summit.point}

    def log_likelihood_at(value: float) -> float:
        lower, upper = density.lower.copy(), density.upper.copy()
        lower[index] = upper[index] = density.coordinate(index, (value - shift) / scale)
        nearest = solved[min(solved, key=lambda known: abs(known - value))]
        summit = climber.climb(nearest, lower, upper)
        # A start at an infinite SD stays there, since the likelihood is flat so far out.
        if not summit.converged or (nearest[sds] > 2).any():
            again = climber.climb(
                feasible_start(density, np.clip(density.start, lower, upper)), lower, upper
            )
            summit = max(summit, again, key=lambda candidate: candidate.height)
        if math.isfinite(summit.height):
            solved[value] = summit.point
        return estimate.log_likelihood + summit.height - found.summit.height

    step = float(scale * density.links[index, 2])
    low, high = (
        (0, math.inf) if scalar.role == "sd" else (density.lower[index], density.upper[index])
    )
    return Profiler(
        log_likelihood_at,
        step * float(low),
        step * float(high),
        step / math.sqrt(layout.judged.count.sum()),
    )


@lru_cache(maxsize=1)
def _of_group(estimate: Estimate, group: int) -> Estimate:
    data = estimate.data.subset([codes == group for codes in estimate.data.codes])
    return maximize(estimate.model, data, Run(estimate.seed))
