"""The matching model, stated once. Its variables have the names and units of `summary()`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.transforms import Interval, log

from ...data.matching.measured import SEXES
from ..graph import Graph, Tensor, pt
from ..priors import POSITIVE, UNIT
from . import observed
from .algebra import Matrices
from .builder import Builder
from .coordinates import coordinates
from .defaults import (
    ALPHA_SPREAD,
    CLASS_MEAN_SD,
    CONCENTRATION,
    LOG_SD_SD,
    MEAN_SD,
    SD_SPREAD,
)
from .layout import Layout
from .likelihood import Quadratic, coefficients
from .populations import Population, Rule, offset_sd, population_means
from .structure import Structure


def graph(structure: Structure, data: Mapping[str, Any], layout: Layout | None = None) -> Graph:
    """The model on its `inputs`. With a layout it observes each row; otherwise, their sums."""
    g = Builder(structure, data)
    with pm.Model(coords=None if layout is None else observed.coords(layout)) as model:
        population = _tested(g) if structure.is_trials else _population(g)
        rule = _preference(g, population)
        if structure.is_trials:
            gamma = g.free("gamma", g.data["pairs"], g.groups, pm.Uniform, 0.0, 1.0, support=UNIT)
            observed.trials(g, rule, gamma, layout)
        else:
            observed.pairs(g, _coefficients(g, population, rule), _shares(g, layout), layout)
        return Graph(model, {} if layout else coordinates(g, population, rule))


def _population(g: Builder) -> Population:
    measured, sds = [_measured(g, sex) for sex in SEXES], [_sd(g, sex) for sex in SEXES]
    return Population(measured, sds, [_covariance(g, *sex) for sex in zip(SEXES, sds, strict=True)])


def _tested(g: Builder) -> Population:
    """The default priors of trials are relative to the individuals tested."""
    measured, sds = ([g.data[f"{sex}_{name}"] for sex in SEXES] for name in ("centre", "sample_sd"))
    return Population(measured, sds, [])


def _coefficients(g: Builder, population: Population, rule: Rule) -> list[Quadratic]:
    """Of each cell's log density, for traits that are centred on the sample's means."""
    for sex, mean in zip(SEXES, population_means(g, population, rule, "pull"), strict=True):
        if f"{sex}_mean" not in g.values:
            g.derived(f"{sex}_mean", mean, (*g.cells, *g.traits))
    weights = [g.data[f"{sex}_weight"] for sex in SEXES]
    centred = [g.values[f"{sex}_mean"] - g.data[f"{sex}_centre"] for sex in SEXES]
    slope = rule.slope + 2 * rule.alpha * (rule.offset - g.data["origin"])
    return coefficients(g.algebra, weights, centred, population.covariances, rule.alpha, slope)


def _measured(g: Builder, sex: str) -> Tensor:
    """The expected mean of those measured, or the population's own if the user gave that.

    Pairs show a population's mean only after preference has pulled the sexes together, so a wide
    prior on it would favour a strong preference once for every group.
    """
    name, centre, has_classes = f"{sex}_mean", g.data[f"{sex}_centre"], g.structure.has_classes
    return g.free(
        g.structure.mean_name(sex),
        g.data["class_zeros"] if has_classes else centre,
        (*g.cells, *g.traits),
        pm.Normal,
        centre,
        g.data[f"{sex}_sample_sd"] * (CLASS_MEAN_SD if has_classes else MEAN_SD),
        given_as=name,
    )


def _sd(g: Builder, sex: str) -> Tensor:
    """Groups' log SDs come from one distribution, since a small group says little of its own."""
    name, like = f"{sex}_sd", g.data[f"{sex}_sample_sd"]
    typical, spread = like, LOG_SD_SD
    if g.structure.pools_sds(sex):
        pooled = g.data[f"{sex}_pooled_sd"]
        typical = g.free(f"{name}_typical", pooled, g.traits, pm.LogNormal, pt.log(pooled), spread)
        spread = g.free(f"{name}_spread", pooled, g.traits, pm.HalfNormal, SD_SPREAD)
    dims = *g.groups, *g.traits
    return g.free(name, like, dims, pm.LogNormal, pt.log(typical), spread, support=POSITIVE)


def _covariance(g: Builder, sex: str, sd: Tensor) -> Tensor:
    """Correlations are built from a vine of partial ones (Lewandowski, Kurowicka and Joe 2009)."""
    if not g.traits:
        return sd**2
    traits, dims = g.structure.traits, (*g.groups, "traits")
    first, second = np.triu_indices(traits, 1)
    shape = (traits - first) / 2  # These make all correlation matrices equally likely.
    vine = g.free(f"{sex}_vine", g.data[f"{sex}_rough_vine"], dims, pm.Beta, shape, shape)
    partial = pt.zeros((*tuple(sd.shape), traits))[..., second, first].inc(2 * vine - 1)
    log_left = pt.log1p(-(partial**2))
    factor = (partial + np.eye(traits)) * pt.exp((log_left.cumsum(axis=-1) - log_left) / 2)
    correlation = Matrices(pt).multiply(factor, factor.mT)
    g.derived(f"{sex}_correlation", correlation[..., first, second], dims)
    return correlation * g.algebra.outer(sd, sd)


def _preference(g: Builder, population: Population) -> Rule:
    """The default priors are free of the trait's units."""
    structure, like, dims = g.structure, g.data["rough_alpha"], (*g.units, *g.traits)
    level, zero = "_typical" * structure.is_partial, pt.zeros_like(like)
    by_cell = g.judged(*(sd**2 for sd in population.sds), power=2)
    variance = g.average(by_cell)
    alpha = offset = slope = zero
    if structure.has("alpha"):
        arguments = variance, g.data["is_negative"]
        alpha = g.free("alpha" + level, like, dims, _alpha, *arguments, support=POSITIVE)
    if structure.has(structure.offset):
        centre = g.average(g.judged(*population.measured))
        sd = offset_sd(g, population, alpha, variance, "pull")
        offset = g.free(structure.offset + level, like, dims, pm.Normal, centre, sd)
    if structure.has("slope"):
        slope = g.free("slope", like, dims, pm.Normal, 0.0, variance**-0.5)
    leading = alpha
    if structure.is_partial:
        dims = *g.groups, *g.traits
        alpha = g.derived("alpha", alpha * pt.exp(_deviation(g, "alpha", ALPHA_SPREAD)), dims)
        if structure.has("delta"):
            offset = g.derived("delta", offset + _deviation(g, "delta", g.data["u_sd"]), dims)
    if g.parts.get("alpha" + level) and not structure.is_trials:
        g.derived("strength", alpha * (by_cell if structure.is_partial else variance), dims)
    return Rule(g.per_cell(alpha), g.per_cell(offset), g.per_cell(slope), leading, variance)


def _deviation(g: Builder, name: str, scale: Tensor) -> Tensor:
    """How far each group lies from the typical value."""
    like = g.data["rough_alpha"]
    spread = g.free(f"{name}_spread", like, g.traits, pm.HalfNormal, scale, support=POSITIVE)
    return spread * g.free(f"{name}_score", g.data["origin"], (*g.groups, *g.traits), pm.Normal)


def _alpha(name: str, variance: Tensor, is_negative: Tensor, **options: Any) -> Tensor:
    """αV/(1 + αV) is uniform on 0 to 1; or −2αV is, if mating is disassortative."""

    def draw(variance: Tensor, is_negative: Tensor, size: Any) -> Tensor:
        share: Any = pm.Uniform.dist(size=size)
        return pt.switch(is_negative, -share / 2, share / (1 - share)) / variance

    def logp(alpha: Tensor, variance: Tensor, is_negative: Tensor) -> Tensor:
        return pt.log(variance * (1 + is_negative)) - 2 * pt.log1p(pt.maximum(alpha, 0) * variance)

    def start(alpha: Tensor, size: Any, variance: Tensor, is_negative: Tensor) -> Tensor:
        return pt.full_like(alpha, pt.switch(is_negative, -0.05, 0.5) / variance)

    below_zero = Interval(bounds_fn=lambda *inputs: (-0.5 / inputs[1], 0.0))
    return pm.CustomDist(
        name,
        variance,
        is_negative,
        dist=draw,
        logp=logp,
        support_point=start,
        default_transform=below_zero if getattr(is_negative, "data", 0) else log,
        **options,
    )


def _shares(g: Builder, layout: Layout | None) -> list[Tensor]:
    """The classes' shares of pairs and of singles. Gamma weights make them Dirichlet."""
    if not g.structure.has_classes:
        return []
    shares = []
    for kind in ("pair", "single"):
        if layout is None or f"{kind}_share" in layout.variables:
            like = g.data["class_ones"]
            weight = g.free(f"{kind}_weight", like, g.cells, pm.Gamma, CONCENTRATION, 1.0)
            shares.append(g.derived(f"{kind}_share", weight / weight.sum(), g.cells))
    return [shares[0], shares[-1]]
