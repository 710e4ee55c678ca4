"""Fits beside PyMC models: predictive draws from a graph, and fits of a graph that a user changed.

A changed model is known only by what is stored here, so its fit is saved and read like any other.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..data.errors import InputError, check_limit, listed
from .families import Rebuilt, Sampled, family_module, family_of, family_with
from .pointwise import Pointwise
from .results import MOST_POINTWISE_VALUES, Fit
from .trees import as_dataset, as_variables


def with_predictive(fit: Fit) -> Fit:
    """The fit, with new data drawn at each of its draws."""
    if fit.is_changed:
        return fit
    family, own = family_of(fit, Sampled, "with_predictive"), family_with(fit, Rebuilt)
    graph = own.rebuild(fit) if own else family.build(fit.model, fit.data)
    tree = fit.idata.copy()
    group = "prior_predictive" if fit.kind == "prior" else "posterior_predictive"
    tree[group] = _predictive(graph, graph.observed_RVs, fit.draws, fit.seed)
    tree["observed_data"] = _observed(graph, graph.observed_RVs)
    return replace(fit, idata=tree)


def from_pymc(graph: Any, idata: Any, model: Any, data: Any) -> Fit:
    """The fit of a changed graph, with its pointwise terms and predictive draws."""
    tree, family = _as_tree(idata), family_of(model, Sampled, "from_pymc")
    plain = family.build(model, data)
    observed = _same_observed(graph, plain)
    draws = tree["posterior"].to_dataset()
    ours = [variable.name for variable in (*plain.free_RVs, *plain.deterministics)]
    needed = [variable.name for variable in graph.free_RVs] + ours
    if missing := [name for name in dict.fromkeys(needed) if name not in draws]:
        raise InputError(
            f"idata has no draws of {listed(missing)}. Give what pm.sample returned for "
            "pymc_model, keep the variables that build made, and give like= what build was given."
        )
    log_densities = graph.logp(observed, jacobian=False, sum=False)
    values = {rv: graph.rvs_to_values[rv] for rv in graph.free_RVs}
    pointwise = _at_draws(graph, _in_terms_of_variables(graph, log_densities, values), draws, 0)
    terms = np.concatenate([x.reshape(*x.shape[:2], -1) for x in pointwise], axis=-1)
    groups = {
        "posterior": draws,
        "sample_stats": tree["sample_stats"].to_dataset(),
    }
    fit = family.adopt(model, data, xr.DataTree.from_dict(groups))
    tree = fit.idata.copy()
    tree["log_likelihood"] = as_dataset({"observed": terms}, {"observed": ["unit"]}, {})
    tree["posterior_predictive"] = _predictive(graph, observed, draws, fit.seed)
    tree["observed_data"] = _observed(graph, observed)
    added = tuple(name for name in map(str, draws.data_vars) if name not in plain.named_vars)
    for name in set(added) - set(fit.draws):
        tree["posterior"][name] = draws[name]
    return replace(fit, idata=tree, added=added)


def log_likelihood(fit: Fit, data: Any) -> Pointwise:
    """The stored terms of a changed model."""
    if data is not fit.data:
        predict(fit, data)
    plain = family_module("inference", fit.family).log_likelihood(fit, data)
    values = fit.idata["log_likelihood"]["observed"].to_numpy().reshape(fit.n_draws, -1)
    return replace(plain, block=lambda units: values[:, units])


def quantities(fit: Fit) -> xr.Dataset:
    """The family's own, and then the user's."""
    ours = family_module("inference", fit.family).quantities(fit)
    return ours.assign({name: fit.draws[name] for name in fit.added or ()})


def predict(fit: Fit, *_: Any) -> Any:
    raise InputError(
        "A fit from from_pymc does not hold its graph, so it cannot be applied to other data. Use "
        "pm.sample_posterior_predictive on the PyMC model."
    )


# What a changed model answers for itself. Its family cannot refit it.
CHANGED = {
    "log_likelihood": log_likelihood,
    "quantities": quantities,
    "predict": predict,
    "screen": predict,
    "cross_validate": lambda *_: None,
}


def _as_tree(idata: Any) -> xr.DataTree:
    tree = idata.to_datatree() if hasattr(idata, "to_datatree") else idata  # PyMC 5's own type.
    if not isinstance(tree, xr.DataTree) or not {"posterior", "sample_stats"} <= set(tree.children):
        raise InputError("idata must be what pm.sample returned, with posterior and sample_stats.")
    return tree


def _same_observed(graph: Any, plain: Any) -> list[Any]:
    """The changed graph's variables for the family's own data."""
    found = {variable.name: variable for variable in graph.observed_RVs}
    for name, values in _observed(plain, plain.observed_RVs).items():
        if name not in found or not _observed(graph, [found[name]])[name].variable.equals(
            values.variable
        ):
            raise InputError(
                f"pymc_model does not observe these data as {name!r}. Give like= the model and "
                "the data that build was given."
            )
    return [found[variable.name] for variable in plain.observed_RVs]


def _in_terms_of_variables(graph: Any, outputs: Sequence[Any], values: Any) -> list[Any]:
    """PyMC gives densities in terms of transformed values, and draws are of the variables."""
    from ..models.graph import substituted

    transforms = graph.rvs_to_transforms
    forward = {
        value: transforms[rv].forward(rv, *rv.owner.inputs) if transforms[rv] else rv
        for rv, value in values.items()
    }
    return substituted(outputs, forward)


def _at_draws(graph: Any, outputs: Sequence[Any], draws: xr.Dataset, seed: int) -> list[np.ndarray]:
    """The [chain, draw, ...] values of some tensors, with the graph's variables as in `draws`."""
    import pymc as pm
    from pytensor.compile.mode import Mode

    from ..models.graph import substituted

    known = [x for x in (*graph.free_RVs, *graph.deterministics) if x.name in draws]
    inputs = {variable: variable.type() for variable in known}
    # Compiling would take longer than these few thousand calls.
    function = pm.compile(
        list(inputs.values()),
        substituted(outputs, inputs),
        random_seed=seed,
        mode=Mode("py", "fast_run").excluding("fusion", "BlasOpt"),
        on_unused_input="ignore",
    )
    shape = draws.sizes["chain"], draws.sizes["draw"]
    arrays = [draws[variable.name].to_numpy() for variable in known]
    results: list[np.ndarray] = []
    for at in np.ndindex(shape):
        values: Any = function(*(array[at] for array in arrays))
        if not results:
            size = shape[0] * shape[1] * sum(value.size for value in values)
            check_limit("values to draw (thin the draws)", size, MOST_POINTWISE_VALUES)
            results = [np.empty((*shape, *value.shape), value.dtype) for value in values]
        for result, value in zip(results, values, strict=True):
            result[at] = value
    return results


def _predictive(graph: Any, observed: Sequence[Any], draws: xr.Dataset, seed: int) -> xr.Dataset:
    names = [variable.name for variable in observed]
    return as_variables(
        graph, dict(zip(names, _at_draws(graph, observed, draws, seed), strict=True))
    )


def _observed(graph: Any, observed: Sequence[Any]) -> xr.Dataset:
    values = {
        x.name: graph.rvs_to_values[x].eval(mode="FAST_COMPILE")[None, None] for x in observed
    }
    return as_variables(graph, values).isel(chain=0, draw=0, drop=True)
