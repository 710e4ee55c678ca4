"""Whether a fitted preference can be trusted."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...data.errors import InputError
from ...inference.families import Described, family_of
from ...inference.matching import goodness_of_fit, membership
from ...inference.matching.estimates import NO_MAXIMUM, SMALL_GROUPS
from ...inference.matching.reported import parameters_of
from ...inference.results import Estimate, Fit
from ...models.matching.layout import Layout
from ..advice import Advice
from ..checks import Check, Claims, convergence_checks, predictive_checks
from .advice import Fault, remedies
from .statistics import statistics

# The size of the test of fit, which is on top of the predictive checks' false alarms.
MISFIT_LEVEL = 0.01
# In SDs. Closer than this, one pair in fifteen or more lies nearer to the wrong class.
LEAST_SEPARATION = 3.0
# In pairs and singles.
LEAST_CLASS = 5

OF_CLASSES, OF_PREFERENCE = (Claims("classes"),), (Claims("preference"),)
OVERLAP = (
    "The classes overlap or one is tiny, so they may be no more than skew or a few outliers. A "
    "second trait that parts them would help."
)


def checks(result: Fit | Estimate, seed: int) -> list[Check]:
    found = (
        convergence_checks(result, family_of(result, Described, "check").quantities(result))
        if isinstance(result, Fit)
        else _maximum(result)
    )
    predictive = predictive_checks(statistics(result, seed))
    if getattr(result, "kind", "") == "prior":
        meaning = "The prior makes data like yours very unlikely. Check its units, or widen it."
        return [Check(one.name, one.value, one.ok, meaning) for one in predictive]
    if result.model.classes > 1:
        found += class_checks(result)
        if (agreeing := result.details.get("starts_agreeing")) is not None:
            meaning = "Only one start found this solution, so a better one may exist."
            again = Advice("To search again", sampling={"seed": result.seed + 1})
            found.append(
                Check("starts that agree", agreeing, agreeing > 1, meaning, remedies=(again,))
            )
    with suppress(InputError):  # Where there is nothing to test.
        p_value = goodness_of_fit(result).p_value
        # Without singles, only a correlation can be at fault.
        fault = Fault.SINGLES if sum(result.data.sizes[1:]) else Fault.PARTNERS
        fit = Check(
            "test of fit (p)",
            p_value,
            p_value >= MISFIT_LEVEL,
            fault.value,
            undermines=OF_PREFERENCE,
        )
        found.append(fit if fit.ok else replace(fit, remedies=remedies(fault, result)))
    return found + predictive


def class_checks(result: Fit | Estimate) -> list[Check]:
    """Whether latent classes are distinct, and large enough to be more than outliers."""
    fewer = Advice("For fewer classes", replace(result.model, classes=result.model.classes - 1))
    figures = {
        "separation of classes (SDs)": (separation(result), LEAST_SEPARATION),
        "size of the smallest class": (membership(result).sum().min(), LEAST_CLASS),
    }
    return [
        Check(name, value, value >= least, OVERLAP, undermines=OF_CLASSES, remedies=(fewer,))
        for name, (value, least) in figures.items()
    ]


def separation(result: Fit | Estimate) -> float:
    """The Mahalanobis distance between the pairs of the two closest classes."""
    mean, covariance = parameters_of(result).thinned(min(result.n_draws, 200)).normals[0]
    gaps = np.stack([mean[:, i] - mean[:, j] for i, j in combinations(range(mean.shape[1]), 2)], -1)
    squares = (gaps * np.linalg.solve(covariance[:, 0], gaps)).sum(axis=1)
    return float(np.sqrt(np.median(squares.min(axis=1))))


def _maximum(estimate: Estimate) -> list[Check]:
    """The search. A test needs only the maximum's height, so the last two undermine no claim."""
    sds = Layout(estimate.model, estimate.data).with_role("sd")
    is_finite = not any(sd.label in estimate.unidentified for sd in sds)
    converged, are_large = estimate.details["converged"], not estimate.no_interval
    return [
        Check("search converged", converged, converged, "The search failed. Use sample."),
        Check("maximum is finite", is_finite, is_finite, f"There is {NO_MAXIMUM}", undermines=()),
        Check(
            "groups are large enough", are_large, are_large, f"Here {SMALL_GROUPS}", undermines=()
        ),
    ]
