"""Tests of one rule against another, and of a rule against the data's own moments."""

import math
from dataclasses import replace

import numpy as np

from ...data.arguments import checked
from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...data.matching.moments import Moments
from ...models.matching import Matching, Preference
from ...models.matching.layout import Layout
from ...models.matching.prepare import is_negative
from ...models.matching.specs import is_fixed
from ..likelihood_ratio import LikelihoodRatio
from ..results import Estimate, Fit
from ..settings import Run
from .bootstrap import simulated_ratios
from .likelihood import Likelihood
from .maximum import maximize
from .reported import variables_of

# A likelihood ratio runs high by about the share of the pairs that the means and the preferences
# use up. Below this share it needs no correction: in the plain model, from 50 pairs.
NEGLIGIBLE = 0.05
POPULATION = ("female_mean", "male_mean", "female_sd", "male_sd")


def null_distribution(null: Estimate, full: Estimate) -> dict[int, float]:
    """Each α that the null holds at its bound of 0 costs a degree of freedom half of the time."""
    if null.model.classes != full.model.classes:
        raise InputError("No χ² distribution applies between numbers of classes. Use compare.")
    traits, freedom = full.data.traits, full.n_parameters - null.n_parameters
    if not freedom or not all(_contains(full.model, null.model, trait) for trait in traits):
        raise InputError(
            f"{null.model!r} is not a simpler case of {full.model!r} on these data. Use compare."
        )
    return _mixture(Layout(null.model, null.data), Layout(full.model, full.data), freedom)


def small_sample_correction(null: Estimate, full: Estimate) -> float:
    """Bartlett's correction, by simulation: what gives the ratio its large-sample mean."""
    layout = Layout(full.model, full.data)
    if layout.is_trials:
        return 1.0
    spent = max(full.data.n_groups, full.model.classes) + (layout.traits + 0.5) * layout.units
    if spent <= NEGLIGIBLE * full.data.sample.pairs.count.sum():
        return 1.0
    ratios, small, large = simulated_ratios(null, full)
    freedom = full.n_parameters - null.n_parameters
    if small.data is not null.data:
        freedom = Likelihood(large).size - Likelihood(small).size
    expected = sum(df * weight for df, weight in _mixture(small, large, freedom).items())
    return float(expected / np.maximum(ratios[np.isfinite(ratios)], 0).mean())


def _mixture(null: Layout, full: Layout, freedom: int) -> dict[int, float]:
    edges = sum(
        not is_fixed(scalar.given)
        and _held(null.model, "alpha", null.data.traits[scalar.trait]) == 0
        for scalar in full.with_role("alpha")
    )
    return {freedom - k: math.comb(edges, k) / 2**edges for k in range(edges, -1, -1)}


def random_mating(model: Preference) -> Matching:
    """The same populations, with no preference."""
    return Matching(
        alpha=0, classes=model.classes, **{name: getattr(model, name) for name in POPULATION}
    )


@checked
def goodness_of_fit(result: Fit | Estimate) -> LikelihoodRatio:
    """Test a model against one that gives pairs and singles their own means and covariances.

    A small `p_value` says that the rule cannot explain how paired and single individuals differ.
    Its strength then absorbs the misfit, and is not to be trusted. The statistic is scaled to its
    small-sample mean before it is referred to χ². Groups with too few pairs for a covariance, and
    sets of too few singles, sit the test out.
    """
    variables_of(result)
    model, data = result.model, result.data
    if getattr(result, "is_changed", False):
        raise InputError("The test of fit cannot refit a model changed in PyMC. Use check.")
    if not isinstance(data, MatedPairs) or model.classes > 1:
        raise InputError("The test of fit is for MatedPairs, without latent classes. Use check.")
    moments = data.sample.pairs, *data.sample.singles
    enough = [part.count > part.mean.shape[1] + 2 for part in moments]
    keep = [(kept & enough[0])[codes] for kept, codes in zip(enough, data.codes, strict=True)]
    if not all(kept.all() for kept in keep):
        data = data.subset(keep)
    if model.pooling == "partial":
        model = replace(model, pooling="separate", alpha_spread=None, delta_spread=None)
    estimate = maximize(model, data, Run(result.seed))
    maximum, count, expected = np.sum(
        [_saturated(part) for part in (data.sample.pairs, *data.sample.singles)], axis=0
    )
    freedom = int(count) - estimate.n_parameters
    if freedom < 1 or not math.isfinite(maximum):
        raise InputError(
            "Nothing is left to test: the model has a parameter for every mean, variance and "
            "covariance of these data. Singles give a test."
        )
    _, fitted, spent = np.sum([_saturated(sex) for sex in data.sample.sexes], axis=0)
    inflation = (expected - spent * estimate.n_parameters / fitted) / freedom
    # On its bound, α fits nothing.
    free = [s.label for s in Layout(model, data).with_role("alpha") if not is_fixed(s.given)]
    freedom += int((estimate.estimates[free] == 0).sum())
    statistic = max(2 * (maximum - estimate.log_likelihood), 0.0)
    return LikelihoodRatio.of(statistic, {freedom: 1.0}, float(1 / max(inflation, 1)))


def _saturated(moments: Moments) -> tuple[float, float, float]:
    """Free normal distributions: their maximum, their parameters, and their expected deviance."""
    from scipy.special import digamma

    count, size = moments.count[moments.count > 0], moments.mean.shape[1]
    covariance = moments.scatter[moments.count > 0] / count[:, None, None]
    maximum = -count @ (np.linalg.slogdet(2 * np.pi * covariance)[1] + size) / 2
    shrinkage = digamma((count[:, None] - 1 - np.arange(size)) / 2) + np.log(2 / count[:, None])
    return maximum, len(count) * size * (size + 3) / 2, -count @ shrinkage.sum(axis=1)


def _held(model: Preference, name: str, trait: str) -> float | None:
    """The value at which a model holds a parameter. A rule with no α holds it at 0."""
    value = model.given(name, trait) if hasattr(model, name) or name != "alpha" else 0
    return value if is_fixed(value) else None  # pyright: ignore[reportReturnType]


def _contains(full: Preference, null: Preference, trait: str) -> bool:
    is_random = _held(null, "alpha", trait) == 0 and (
        null.offset != "slope" or _held(null, "slope", trait) == 0
    )
    names = [*POPULATION, "gamma", "alpha"]
    if is_random:
        if full.offset == "slope" and _held(full, "slope", trait):
            return False
    elif null.weights != full.weights or (null.pooling, full.pooling) == ("separate", "shared"):
        return False
    elif null.offset == full.offset:
        names.append(full.offset)
        if is_negative(null) != is_negative(full):
            return False
    elif null.offset != "slope" or _held(full, "optimum", trait) is not None:
        return False
    return all(_held(full, name, trait) in (None, _held(null, name, trait)) for name in names)
