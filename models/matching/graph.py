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
    OFFSET_SD,
    SD_SPREAD,
)
from .layout import Layout
from .likelihood import coefficients
from .populations import population_means, single_variance
from .structure import Structure


def graph(structure: Structure, data: Mapping[str, Any], layout: Layout | None = None) -> Graph:
    """The model on its `inputs`. With a layout it observes each row; otherwise, their sums."""
    g = Builder(structure, data)
    with pm.Model(coords=None if layout is None else observed.coords(layout)) as model:
        if structure.is_trials:  # The default priors are relative to the individuals tested.
            measured = [g.data[f"{sex}_centre"] for sex in SEXES]
            sds = [g.data[f"{sex}_sample_sd"] for sex in SEXES]
        else:
            measured, sds = [_measured(g, sex) for sex in SEXES], [_sd(g, sex) for sex in SEXES]
        alpha, offset, slope = rule = _preference(g, measured, sds)
        if structure.is_trials:
            gamma = g.free("gamma", g.data["pairs"], g.groups, pm.Uniform, 0.0, 1.0, support=UNIT)
            observed.trials(g, alpha, offset, gamma, layout)
        else:
            covariances = [_covariance(g, sex, sd) for sex, sd in zip(SEXES, sds, strict=True)]
            means = population_means(g, measured, sds, covariances, rule, "pull")
            for sex, mean in zip(SEXES, means, strict=True):
                if f"{sex}_mean" not in g.values:
                    g.derived(f"{sex}_mean", mean, (*g.cells, *g.traits))
            weights = [g.data[f"{sex}_weight"] for sex in SEXES]
            centred = [g.values[f"{sex}_mean"] - g.data[f"{sex}_centre"] for sex in SEXES]
            linear = slope + 2 * alpha * (offset - g.data["origin"])
            terms = coefficients(g.algebra, weights, centred, covariances, alpha, linear)
            observed.pairs(g, terms, _shares(g, layout), layout)
            g.values |= {"covariances": covariances}
        g.values |= {"rule": rule, "measured": measured, "sds": sds}
        return Graph(model, {} if layout else coordinates(g))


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


def _preference(g: Builder, measured: list[Tensor], sds: list[Tensor]) -> list[Tensor]:
    """Each cell's α, offset and slope. Their default priors are free of the trait's units."""
    structure, like, dims = g.structure, g.data["rough_alpha"], (*g.units, *g.traits)
    level, zero = "_typical" * structure.is_partial, pt.zeros_like(like)
    variance = g.average(g.judged(sds[0] ** 2, sds[1] ** 2, 2))

    def has(name: str) -> bool:
        """A compiled graph has every rule's parameters, and holds those of the others at 0."""
        return structure.purpose != "build" or name in dict(structure.given)

    alpha = offset = slope = zero
    if has("alpha"):
        arguments = variance, g.data["is_negative"]
        alpha = g.free("alpha" + level, like, dims, _alpha, *arguments, support=POSITIVE)
    if has(structure.offset):
        # δ is normal about the populations' mean u. Preference draws the measured mean towards δ.
        drawn = (1 + 2 * alpha * g.average(single_variance(g, sds, "pull"))) / (
            1 + 2 * alpha * variance
        )
        centre, sd = g.average(g.judged(*measured)), OFFSET_SD * pt.sqrt(variance) * drawn
        offset = g.free(structure.offset + level, like, dims, pm.Normal, centre, sd)
    if has("slope") and not (structure.is_trials or structure.is_partial):
        slope = g.free("slope", like, dims, pm.Normal, 0.0, variance**-0.5)
    g.values |= {"variance": variance, "leading": (alpha, offset)}
    if structure.is_partial:
        dims = *g.groups, *g.traits
        alpha = g.derived("alpha", alpha * pt.exp(_deviation(g, "alpha", ALPHA_SPREAD)), dims)
        if has("delta"):
            offset = g.derived("delta", offset + _deviation(g, "delta", g.data["u_sd"]), dims)
        variance = g.judged(sds[0] ** 2, sds[1] ** 2, 2)
    is_free = any(g.parts.get("alpha" + level, ()))
    if is_free and not structure.is_trials:
        g.derived("strength", alpha * variance, dims)
    return [g.per_cell(value) for value in (alpha, offset, slope)]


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
