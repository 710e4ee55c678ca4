"""Draws from the posterior and from the prior."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ...data.errors import check_count, check_limit
from ...models.matching import Preference
from ...models.matching.layout import Layout
from ...models.matching.parameters import Parameters
from ...simulators.matching import draw_pairs
from ..nuts import as_tree, run_chains
from ..results import Fit
from ..settings import Sampling
from .newton import curvature
from .reported import remarks, shown, strength
from .search import in_class_order, search

if TYPE_CHECKING:
    from ...models.matching.density import Density

MOST_VALUES = 200_000_000
# NUTS's targets, in the order tried. The first is for posteriors that are nearly normal.
ACCEPTANCE_RATES = (0.8, 0.95, 0.995)
MANY_PAIRS = 60
VAGUE = "the preference is so weak that this mostly repeats its prior"


def sample(model: Preference, data: Any, sampling: Sampling) -> Fit:
    layout = Layout(model, data)
    is_hard = layout.is_partial or layout.is_trials or model.classes > 1
    is_easy = not is_hard and layout.judged.count.min() >= MANY_PAIRS
    rates = [sampling.target_accept] if sampling.target_accept else ACCEPTANCE_RATES[1 - is_easy :]
    sampling = sampling.with_defaults(tune=200 if is_easy else 500)
    check_limit(
        "values to draw",
        sampling.chains * (sampling.tune + sampling.draws) * layout.size,
        MOST_VALUES,
    )
    density, (mode, *_), agreeing = search(layout, sampling, prior=True)
    check_count("The number of parameters that are not fixed", len(mode))
    width = np.maximum(curvature(density, mode, density(mode[None])[1][0]).diagonal(), 1) ** -0.5

    def start(seed: int) -> np.ndarray:
        return mode + 2 * width * np.random.default_rng(seed).standard_normal(len(mode))

    draws, statistics = _without_divergences(_for_nutpie(density), sampling, start, rates)
    values = in_class_order(layout, density.values(draws["point"].reshape(-1, len(mode))))
    variables = _variables(layout, values, sampling.chains)
    unidentified, notes = remarks(layout, with_priors=True)
    return Fit(
        model,
        data,
        _tree(layout, posterior=variables, sample_stats=statistics),
        data.dropped,
        data.rows,
        sampling.seed,
        unidentified=unidentified,
        details={"starts_agreeing": agreeing} if model.classes > 1 else {},
        notes=_vague_offsets(layout, values) | notes,
    )


def sample_prior(model: Preference, data: Any, sampling: Sampling) -> Fit:
    """The prior predictive draws are one pair, or one trial's outcome, for each group."""
    from ...models.matching.prior_draws import prior_draws

    layout, rng = Layout(model, data), sampling.rng()
    check_limit("values to draw", sampling.draws * layout.size, MOST_VALUES)
    variables = _variables(
        layout, in_class_order(layout, prior_draws(layout, sampling.draws, rng)), 1
    )
    parameters = Parameters.of(model, layout.traits, {k: v[0] for k, v in variables.items()})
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
    idata = _tree(layout, prior=variables, prior_predictive=predictive)
    return Fit(model, data, idata, data.dropped, data.rows, sampling.seed, kind="prior")


def quantities(fit: Fit) -> xr.Dataset:
    return fit.draws[list(shown(Layout(fit.model, fit.data)))]


def _variables(layout: Layout, values: np.ndarray, chains: int) -> dict[str, np.ndarray]:
    """The [chain, draw, ...] values of every variable, in the user's units."""
    variables = layout.by_variable(
        layout.in_user_units(values).reshape(chains, -1, len(layout.scalars))
    )
    if "strength" in shown(layout):
        variables["strength"] = strength(layout, values).reshape(variables["alpha"].shape)
    return variables


def _tree(layout: Layout, **groups: dict[str, np.ndarray]) -> xr.DataTree:
    coords = {name: layout.coords(name) for name in layout.variables}
    dims = {name: list(labels) for name, labels in coords.items()}
    dims |= {"strength": dims.get("alpha", []), "mated": ["group"]}
    dims |= {"female": ["group", "trait"], "male": ["group", "trait"]}
    labels = {dim: names for labels in coords.values() for dim, names in labels.items()}
    return as_tree(dims, labels, **groups)


def _vague_offsets(layout: Layout, values: np.ndarray) -> dict[str, str]:
    """Notes on each δ whose posterior is at least half as wide as its default prior."""
    return {
        scalar.label: VAGUE
        for scalar in layout.scalars
        if scalar.role == "offset"
        and scalar.name != "slope"
        and scalar.given is None
        and values[:, scalar.slots[0]].var()
        > layout.variance[layout.groups_of(scalar.row), scalar.trait].mean()
    }


def _without_divergences(
    compiled: Any, sampling: Sampling, start: Any, rates: Sequence[float]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Sample, and again with shorter steps for as long as there are divergences."""
    draws, statistics = run_chains(compiled, replace(sampling, target_accept=rates[0]), start)
    if len(rates) > 1 and statistics["diverging"].any():
        return _without_divergences(compiled, sampling, start, rates[1:])
    return draws, statistics


def _for_nutpie(density: "Density") -> Any:
    """The kernel in the place of a compiled PyMC model, which would take a minute to make."""
    from nutpie.compile_pymc import CompiledPyMCModel

    from ...models.matching.kernel.density import compiled

    size = len(density.start)
    parts: dict[str, Any] = dict.fromkeys(field.name for field in fields(CompiledPyMCModel))
    parts |= {"compiled_logp_func": compiled()[0], "compiled_expand_func": compiled()[1]}
    parts |= {
        "user_data": density.buffer,
        "_n_dim": size,
        "n_expanded": size,
        "dims": {},
        "_coords": {},
    }
    parts |= {"_shapes": {"point": (size,)}, "shape_info": (["point"], [slice(size)], [(size,)])}
    return CompiledPyMCModel(**parts)
