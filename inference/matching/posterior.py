"""Draws from the posterior and from the prior."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ...data.errors import InputError, check_count
from ...models.matching import Preference
from ...models.matching.layout import Layout
from ...models.matching.parameters import Parameters
from ...simulators.matching import draw_pairs
from ..engine import Density, Posed, prior_draws
from ..newton import one_by_one
from ..results import Fit
from ..sampler import ACCEPTANCE_RATES, sample_density
from ..settings import Sampling
from ..trees import as_dataset
from .posing import class_order, dims_of, in_order, pose, reported
from .reported import remarks
from .search import Surface, check_possible, class_mode

# A posterior is nearly normal if every group has this many pairs.
MANY_PAIRS = 60
# Of drawing from a prior again, for the draws in which a negative α was impossible.
MOST_ATTEMPTS = 30
VAGUE = "the preference is so weak that this mostly repeats its prior"


def sample(model: Preference, data: Any, sampling: Sampling) -> Fit:
    layout = Layout(model, data)
    is_hard = layout.is_partial or layout.is_trials or model.classes > 1
    is_easy = not is_hard and data.sample.pairs.count.min() >= MANY_PAIRS
    rates = [sampling.target_accept] if sampling.target_accept else ACCEPTANCE_RATES[1 - is_easy :]
    sampling = sampling.with_defaults(tune=100 if is_easy else 300)
    sampling.check_size(2 * len(layout.scalars))
    posed, details = pose(layout, "posterior"), {}
    density = Density(posed, progress=sampling.progress)
    check_count("The number of parameters that are not fixed", density.size)
    surface = _surface(density)
    start = surface.feasible(surface.start)
    check_possible(layout, density(start)[0])
    if model.classes > 1:
        mode, details["starts_agreeing"] = class_mode(
            layout, lambda part: _surface(Density(pose(part, "posterior"))), sampling
        )
        start = mode.points[0]
    values, statistics = sample_density(density, sampling, start, rates)
    groups = {"posterior": _draws(layout, posed, values), "sample_stats": as_dataset(statistics)}
    return replace(_fit(layout, groups, sampling.seed), details=details)


def adopt(model: Preference, data: Any, tree: xr.DataTree) -> Fit:
    """The fit of draws that PyMC made."""
    layout, draws = Layout(model, data), tree["posterior"].to_dataset()
    groups = {"posterior": _classes_in_order(layout, draws), "sample_stats": tree["sample_stats"]}
    return _fit(layout, groups, seed=0)


def sample_prior(model: Preference, data: Any, sampling: Sampling) -> Fit:
    """The prior predictive draws are one pair, or one trial's outcome, for each group."""
    layout, rng = Layout(model, data), sampling.rng()
    sampling.check_size(2 * len(layout.scalars))
    posed = pose(layout, "posterior")
    values = _possible_draws(layout, posed, sampling.draws, rng)
    draws = _draws(layout, posed, {name: x[None] for name, x in values.items()})
    parameters = Parameters.of(
        model, layout.traits, {k: draws[k].values[0] for k in layout.variables}
    )
    if layout.is_trials:
        first = np.unique(data.group, return_index=True)[1]
        chance = np.exp(
            parameters.log_acceptance(data.female[first], data.male[first], data.group[first])
        )
        predictive = {"mated": rng.random(chance.shape)[None] < chance}
    else:
        groups = np.arange(data.n_groups)
        pairs = draw_pairs(parameters, (groups, groups[:0], groups[:0]), rng)[0][None]
        predictive = {"female": pairs[..., : layout.traits], "male": pairs[..., layout.traits :]}
    dims = {name: ["group", "trait"][: x.ndim - 2] for name, x in predictive.items()}
    groups = {"prior": draws, "prior_predictive": as_dataset(predictive, dims, draws.coords)}
    tree = xr.DataTree.from_dict(groups)
    return Fit(model, data, tree, data.dropped, data.rows, sampling.seed, kind="prior")


def quantities(fit: Fit) -> xr.Dataset:
    return fit.draws[list(Layout(fit.model, fit.data).shown)]


def _surface(density: Density) -> Surface:
    unbounded = np.full(density.size, np.inf)
    start = np.zeros(density.size)
    return Surface(one_by_one(density), start, -unbounded, unbounded, density.positions)


def _fit(layout: Layout, groups: Mapping[str, Any], seed: int) -> Fit:
    model, data, tree = layout.model, layout.data, xr.DataTree.from_dict(groups)
    unidentified, notes = remarks(layout, with_priors=True)
    notes = _vague_offsets(layout, groups["posterior"]) | notes
    return Fit(
        model, data, tree, data.dropped, data.rows, seed, "posterior", unidentified, {}, notes
    )


def _draws(layout: Layout, posed: Posed, values: Mapping[str, np.ndarray]) -> xr.Dataset:
    """The variables of the model that `build` gives, from the [chain, draw, ...] of the graph."""
    structure: Any = posed.structure
    arrays, dims = reported(layout, structure, values), dims_of(layout)
    for name in sorted(values.keys() - map(structure.name_of, layout.variables.values())):
        # Those that `held` does not list are the parameters of a nested prior, or derived.
        if np.isnan(posed.held[name]).any() if name in posed.held else name not in dims:
            arrays[name] = values[name]
    coords = {k: labels for v in layout.variables.values() for k, labels in v.coords.items()}
    shape = next(iter(values.values())).shape[:2]
    arrays = {
        name: x.reshape(*shape, *(len(coords[dim]) for dim in dims.get(name, ())))
        for name, x in arrays.items()
    }
    return _classes_in_order(layout, as_dataset(arrays, dims, coords))


def _classes_in_order(layout: Layout, draws: xr.Dataset) -> xr.Dataset:
    if layout.model.classes == 1:
        return draws
    flat = {
        str(name): x.to_numpy().reshape(-1, *x.shape[2:])
        for name, x in draws.data_vars.items()
        if x.dims[2:3] == ("latent_class",)
    }
    order = class_order(layout, flat)
    return draws.assign(
        {k: draws[k].copy(data=in_order(x, order).reshape(draws[k].shape)) for k, x in flat.items()}
    )


def _possible_draws(
    layout: Layout, posed: Posed, count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Draws from the prior, without those in which some group's V rules out a negative α."""
    kept: list[dict[str, np.ndarray]] = []
    for _ in range(MOST_ATTEMPTS):
        values = prior_draws(posed, count, rng)
        if layout.is_trials:
            return values
        alpha, *sds = (
            values[name].reshape(count, -1, layout.traits)
            for name in ("alpha", "female_sd", "male_sd")
        )
        variance = np.tensordot(np.square(layout.model.weights), np.square(sds), 1)
        is_possible = (2 * alpha * variance > -1).all(axis=(1, 2))
        kept.append({name: x[is_possible] for name, x in values.items()})
        if sum(len(part["alpha"]) for part in kept) >= count:
            return {name: np.concatenate([part[name] for part in kept])[:count] for name in values}
    raise InputError(f"Under the prior of {layout.model!r}, alpha is nearly always below −1/(2V).")


def _vague_offsets(layout: Layout, draws: xr.Dataset) -> dict[str, str]:
    """Notes on each δ whose posterior is at least half as wide as its default prior."""
    return {
        scalar.label: VAGUE
        for name, variable in layout.variables.items()
        if variable.role == "offset"
        for scalar, variance in zip(
            variable.scalars, draws[name].values.var((0, 1)).flat, strict=True
        )
        if scalar.given is None
        and variance > layout.variance[layout.groups_of(scalar), scalar.trait].mean()
    }
