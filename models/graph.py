"""A PyMC model with the coordinates in which it samples well, and the densities that follow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pymc as pm
import pytensor.tensor
from pymc.distributions.distribution import support_point
from pymc.logprob.basic import conditional_logp
from pymc.pytensorf import collect_default_updates, constant_fold
from pytensor.gradient import grad

pt: Any = pytensor.tensor  # Its functions have no usable annotations.
Tensor = Any


@dataclass(frozen=True)
class Graph:
    """A model, as the engine takes it.

    Attributes:
        model: Its likelihood is its observed variables, or a `Potential` that stands for them.
        coordinates: By name, a free variable as a function of an unconstrained tensor of its
            shape, element by element. It may use other variables, but not in a circle. The
            Jacobian is found for it. Zero should be a fair start. Variables that are not named
            here have PyMC's own transforms.
    """

    model: pm.Model
    coordinates: Mapping[str, Callable[[Tensor], Tensor]] = field(default_factory=dict)


def near(variable: Tensor, guess: Tensor, step: Tensor = 1.0) -> Callable[[Tensor], Tensor]:
    """Coordinates for a variable of the model being built, with any prior.

    They are 0 at the `guess`, or at the prior's own start where it rules the guess out. A unit is
    one `step`, or one unit of PyMC's transform if the prior has bounds.
    """
    transform: Any = pm.modelcontext(None).rvs_to_transforms[variable]
    if transform is None:
        return lambda z: guess + step * z
    inputs = variable.owner.inputs
    ours, theirs = (transform.forward(x, *inputs) for x in (guess, support_point(variable)))
    start = pt.switch(pt.isnan(ours) | pt.isinf(ours), theirs, ours)
    return lambda z: transform.backward(start + z, *inputs)


def density_graph(
    graph: Graph, held: Mapping[str, Tensor], with_prior: bool
) -> tuple[dict[str, Tensor], Tensor, Tensor, dict[str, Tensor]]:
    """The coordinates of each free variable, the log density, its gradient, and all variables.

    Where an entry of `held` is not NaN, the variable has that value and no prior. Without the
    prior, the density is the terms of the likelihood, not yet summed.
    """
    model = graph.model
    stand_ins = {rv: rv.type() for rv in model.free_RVs}
    observed = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
    log_densities = conditional_logp(stand_ins | observed)
    likelihood = [*model.potentials, *(log_densities[value] for value in observed.values())]
    coordinates, values, priors = {}, {}, []
    for rv, stand_in in stand_ins.items():
        z, value, log_jacobian = _constrained(graph, rv, rv.name in held)
        prior = log_densities[stand_in] + log_jacobian
        if rv.name in held:
            is_free = pt.isnan(held[rv.name])
            value, prior = pt.switch(is_free, value, held[rv.name]), pt.switch(is_free, prior, 0.0)
        coordinates[rv.name], values[rv], values[stand_in] = z, value, value
        priors.append(prior)
    if with_prior:
        density = pt.add(*(term.sum() for term in (*priors, *likelihood)))
    else:
        density = pt.concatenate([term.ravel() for term in likelihood])
    named = [*model.free_RVs, *model.deterministics]
    density, *variables = substituted([density, *named], values)
    slopes = grad(density.sum(), list(coordinates.values()), disconnected_inputs="ignore")
    gradient = pt.concatenate([slope.ravel() for slope in slopes])  # pyright: ignore
    names = [str(variable.name) for variable in named]
    return coordinates, density, gradient, dict(zip(names, variables, strict=True))


def prior_graph(
    graph: Graph, held: Mapping[str, Tensor]
) -> tuple[dict[Tensor, Tensor], dict[str, Tensor]]:
    """Each random generator with its next state, and one draw of all variables from the prior."""
    model, values = graph.model, {}
    for rv in model.free_RVs:
        if rv.name in held:
            draw = rv.owner.clone().outputs[rv.index]
            values[rv] = pt.switch(pt.isnan(held[rv.name]), draw, held[rv.name])
    named = [*model.free_RVs, *model.deterministics]
    variables = substituted(named, values)
    updates = collect_default_updates(outputs=variables)
    generators = {shared: shared.type() for shared in updates}
    states = substituted([*updates.values(), *variables], generators)
    names = [str(variable.name) for variable in named]
    return (
        dict(zip(generators.values(), states, strict=False)),
        dict(zip(names, states[len(updates) :], strict=True)),
    )


def _constrained(graph: Graph, rv: Tensor, has_any_shape: bool) -> tuple[Tensor, Tensor, Tensor]:
    """A variable's coordinates, its value at them, and the log of the Jacobian."""
    transform: Any = graph.model.rvs_to_transforms[rv]
    inputs, own = rv.owner.inputs, graph.coordinates.get(rv.name)
    if has_any_shape:
        z = rv.type()
    else:
        free = rv if own or transform is None else transform.forward(rv, *inputs)
        shape: Any = constant_fold(tuple(free.shape))
        z = pt.tensor(dtype="float64", shape=tuple(map(int, shape)))
    if own is None and transform is not None and rv.owner.op.ndim_supp:
        return z, transform.backward(z, *inputs), transform.log_jac_det(z, *inputs)
    if own is None:
        with graph.model:
            own = near(rv, support_point(rv))
    value = own(z)
    return z, value, pt.log(pt.abs(grad(value.sum(), z)))


def substituted(outputs: Sequence[Tensor], values: Mapping[Tensor, Tensor]) -> list[Tensor]:
    """A graph with some variables replaced by expressions, which may hold others of them."""

    @cache
    def rebuilt(node: Any) -> Any:
        inputs = list(map(visit, node.inputs))
        return node if inputs == node.inputs else node.clone_with_new_inputs(inputs, strict=False)

    @cache
    def visit(variable: Tensor) -> Tensor:
        if variable in values:
            return variable.type.filter_variable(visit(values[variable]))
        return (
            variable if variable.owner is None else rebuilt(variable.owner).outputs[variable.index]
        )

    return list(map(visit, outputs))
