"""The parametric bootstrap: many data sets of one design, simulated and fitted side by side."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...data.matching.moments import Moments, Sample
from ...models.matching.layout import Layout
from ...models.matching.normals import Normal
from ...models.matching.parameters import Parameters
from ...simulators.matching import draw_pairs
from ..results import Estimate
from ..settings import Run
from .likelihood import Likelihood
from .maximum import maximum_of
from .reported import parameters_of

# A mean likelihood ratio is then known to 5%, or to 15% where each replicate is costly.
MOST_REPLICATES, FEWEST_REPLICATES = 2000, 200
# Replicates times the square of the number of parameters.
MOST_WORK = 400_000
# Further groups change the mean of a likelihood ratio, over its degrees of freedom, by under 1%.
MOST_GROUPS = 20


def simulated_ratios(null: Estimate, full: Estimate) -> tuple[np.ndarray, Layout, Layout]:
    """Likelihood ratios of data simulated from the null estimate, and the two models' layouts."""
    data, truth, rng = null.data, parameters_of(null), Run(null.seed).rng(6)
    if null.model.classes > 1:
        ratios = [_with_classes(null, full, rng) for _ in range(FEWEST_REPLICATES)]
        return np.array(ratios), Layout(null.model, data), Layout(full.model, data)
    groups = np.arange(data.n_groups)
    if data.n_groups > MOST_GROUPS:  # Of the same spread of sizes.
        by_size = np.argsort(data.sample.pairs.count)
        groups = np.sort(by_size[np.linspace(0, len(groups) - 1, MOST_GROUPS).round().astype(int)])
        data = data.subset([np.isin(codes, groups) for codes in data.codes])
    layouts = Layout(null.model, data), Layout(full.model, data)
    count = np.clip(MOST_WORK // len(layouts[1].scalars) ** 2, FEWEST_REPLICATES, MOST_REPLICATES)
    samples = simulate_samples(truth, data.sample, groups, int(count), rng)
    return 2 * (maxima(layouts[1], samples) - maxima(layouts[0], samples)), *layouts


def simulate_samples(
    truth: Parameters, like: Sample, groups: np.ndarray, count: int, rng: np.random.Generator
) -> Sample:
    """The moments of `count` data sets with the sizes of `like`, from some `groups` of a truth."""
    cells, parts = np.tile(groups, count), []
    for normal, own in zip(truth.normals, (like.pairs, *like.singles), strict=True):
        normal = Normal(normal.mean[0, cells], normal.covariance[0, cells])
        parts.append(_moments(normal, np.tile(own.count, count), rng))
    return Sample.of(*parts)


def maxima(layout: Layout, samples: Sample) -> np.ndarray:
    """The greatest log-likelihood of each data set."""
    if layout.units > 1:  # Groups that share nothing are data sets of their own.
        data: Any = layout.data
        fullest = sum(singles.count for singles in data.sample.singles).argmax()  # pyright: ignore
        alone = Layout(layout.model, data.subset([codes == fullest for codes in data.codes]))
        return maxima(alone, samples).reshape(-1, layout.units).sum(axis=1)
    return Likelihood(layout, sample=samples).maximise_each().values


def _moments(normal: Normal, sizes: np.ndarray, rng: np.random.Generator) -> Moments:
    """Those of normal samples, with no rows drawn: the scatter is Wishart's (Bartlett 1933)."""
    count, width = normal.mean.shape
    factor, freedom = np.linalg.cholesky(normal.covariance), sizes[:, None] - 1 - np.arange(width)
    triangle = np.tril(rng.standard_normal((count, width, width)), -1)
    triangle += np.sqrt(rng.chisquare(np.maximum(freedom, 1)))[:, None] * np.eye(width)
    root = factor @ (triangle * (freedom > 0)[:, None])
    error = (factor @ rng.standard_normal((count, width, 1)))[..., 0]
    return Moments(
        sizes, normal.mean + error / np.sqrt(np.maximum(sizes, 1))[:, None], root @ root.mT
    )


def _with_classes(null: Estimate, full: Estimate, rng: np.random.Generator) -> float:
    """Classes have no sufficient statistics. Each search starts from the real data's maximum."""
    data: Any = null.data
    pairs, females, males = (part[0] for part in draw_pairs(parameters_of(null), data.codes, rng))
    female, male = np.hsplit(pairs, 2)
    data = replace(data, female=female, male=male, single_females=females, single_males=males)
    small, large = (
        Likelihood(Layout(estimate.model, data)).surface.maximise(maximum_of(estimate).mode.points)
        for estimate in (null, full)
    )
    return float(2 * (large.values[0] - small.values[0]))
