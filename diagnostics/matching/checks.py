"""Whether a fitted preference can be trusted."""

from contextlib import suppress
from itertools import combinations

import numpy as np

from ...data.errors import InputError
from ...inference.families import hook
from ...inference.matching import goodness_of_fit, membership
from ...inference.matching.maximum import NO_MAXIMUM, SMALL_GROUPS
from ...inference.matching.reported import parameters_of
from ...inference.results import Estimate, Fit
from ..checks import Check, convergence_checks, predictive_checks
from .advice import RIVALS, advise
from .statistics import statistics

# The size of the test of fit, which is on top of the predictive checks' false alarms.
MISFIT_LEVEL = 0.01
# In SDs. Closer than this, one pair in fifteen or more lies nearer to the wrong class.
LEAST_SEPARATION = 3.0
# In pairs and singles.
LEAST_CLASS = 5

OVERLAP = (
    "The classes overlap or one is tiny, so they may be no more than skew or a few outliers. Try "
    "fewer classes, or the trait's logarithm. A second trait that parts them would help."
)


def checks(result: Fit | Estimate, seed: int) -> list[Check]:
    found = (
        convergence_checks(result, hook(result, "quantities")(result))
        if isinstance(result, Fit)
        else _maximum(result)
    )
    if getattr(result, "kind", "") == "prior":
        advice = "The prior makes data like yours very unlikely. Check its units, or widen it."
        return [
            Check(c.name, c.value, c.ok, advice)
            for c in predictive_checks(statistics(result, seed))
        ]
    if result.model.classes > 1:
        apart, agreeing = separation(result), result.details.get("starts_agreeing")
        again = "Only one start found this solution. Try another seed, or fewer classes."
        found.append(
            Check("separation of classes (SDs)", apart, apart >= LEAST_SEPARATION, OVERLAP)
        )
        fewest = membership(result).sum().min()
        found.append(Check("size of the smallest class", fewest, fewest >= LEAST_CLASS, OVERLAP))
        if agreeing is not None:
            found.append(Check("starts that agree", agreeing, agreeing > 1, again))
    predictive = predictive_checks(statistics(result, seed))
    with suppress(InputError):  # Where there is nothing to test.
        p_value = goodness_of_fit(result).p_value
        correlations = [check for check in predictive if check.name.startswith("correlation")]
        rivals = Check("", 1, True, advise(RIVALS, result))
        worst = min(correlations, key=lambda check: check.value, default=rivals)
        # Without singles, only a correlation can be at fault.
        advice = (
            rivals.advice
            if sum(result.data.sizes[1:]) and worst.value > MISFIT_LEVEL
            else worst.advice
        )
        found.append(Check("test of fit (p)", p_value, p_value >= MISFIT_LEVEL, advice))
    return found + predictive


def separation(result: Fit | Estimate) -> float:
    """The Mahalanobis distance between the pairs of the two closest classes."""
    mean, covariance = parameters_of(result).thinned(min(result.n_draws, 200)).normals[0]
    gaps = np.stack([mean[:, i] - mean[:, j] for i, j in combinations(range(mean.shape[1]), 2)], -1)
    squares = (gaps * np.linalg.solve(covariance[:, 0], gaps)).sum(axis=1)
    return float(np.sqrt(np.median(squares.min(axis=1))))


def _maximum(estimate: Estimate) -> list[Check]:
    is_finite, converged = (
        NO_MAXIMUM not in estimate.unidentified.values(),
        estimate.details["converged"],
    )
    are_large = not estimate.no_interval
    return [
        Check("search converged", converged, converged, "Try a simpler model, or use sample."),
        Check("maximum is finite", is_finite, is_finite, f"There is {NO_MAXIMUM}"),
        Check("groups are large enough", are_large, are_large, f"Here {SMALL_GROUPS}"),
    ]
