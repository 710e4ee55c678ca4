"""A screening model as a PyMC graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.exceptions import NotConstantValueError
from pymc.pytensorf import constant_fold
from pytensor.graph.traversal import ancestors
from pytensor.tensor.special import softmax

from ...data.errors import InputError
from ...data.screening import ChoiceLog
from .distribution import Scores, observe
from .likelihood import DIMS, Problem
from .priors import legal, variables_of
from .spec import Screening

OBSERVED = "passes"


def build(model: Screening, log: ChoiceLog) -> pm.Model:
    """The priors, the variables that a fit holds, and the observed decisions."""
    problem = Problem.of(model, log)
    problem.check_fittable()
    with prior_graph(problem) as graph:
        _add_summaries(problem, graph)
        offsets = [pm.Data(name, np.empty(0)) for name in offset_names(problem)]
        observe(OBSERVED, problem, len(log), _theta(problem, graph), offsets)
    return graph


def prior_graph(problem: Problem) -> pm.Model:
    """The part of the graph that states the priors."""
    with pm.Model(model=None) as graph:
        graph.add_coord("latent_class", problem.coords["latent_class"])
        for variable in variables_of(problem):
            if variable.at.ndim == 2:
                graph.add_coord(variable.dims[1], np.arange(variable.at.shape[1]) + 1)
            variable.prior.variable(variable.name, variable.limits, dims=variable.dims or None)
    return graph


def offset_names(problem: Problem) -> list[str]:
    return [legal(f"offset[{outcome}]") for outcome in problem.model.outcomes]


def problem_in(graph: pm.Model) -> Problem:
    """The problem that a graph was built for."""
    if OBSERVED in graph.named_vars and graph[OBSERVED] in graph.observed_RVs:
        log_density: Any = graph.logp(graph[OBSERVED])
        for variable in ancestors([log_density]):
            if variable.owner and isinstance(variable.owner.op, Scores):
                return variable.owner.op.problem
    raise InputError("This needs a PyMC model that build made from a Screening model.")


def parents(graph: pm.Model, terms: Sequence[Any]) -> set[str]:
    """The names of the free variables that are among some terms, or that those depend on."""
    return {str(rv.name) for rv in set(ancestors(terms)) & set(graph.free_RVs)}


def constants(tensors: Sequence[Any]) -> Sequence[Any] | None:
    """The values of some tensors, if all are constant."""
    try:
        return constant_fold(tensors)
    except NotConstantValueError:
        return None


def draw_prior(
    graph: pm.Model, count: int, rng: np.random.Generator, rvs: Sequence[Any] | None = None
) -> dict[str, np.ndarray]:
    """[draw, ...] values of some free variables and their parents; by default, of them all."""
    names = parents(graph, graph.free_RVs if rvs is None else rvs)
    rvs = [rv for rv in graph.free_RVs if rv.name in names]
    if not rvs:
        return {}
    if any(len(parents(graph, [rv])) > 1 for rv in rvs):
        values = pm.draw(rvs, count, rng, mode="FAST_COMPILE")
    else:  # Independent variables take all their draws at once.
        together = [change_dist_size(rv, count, expand=True) for rv in rvs]
        values = pm.draw(together, 1, rng, mode="FAST_COMPILE")
    return {str(rv.name): np.asarray(own) for rv, own in zip(rvs, values, strict=True)}


def theta_from(problem: Problem, values: Any, xp: Any, leading: tuple[int, ...] = ()) -> Any:
    """[..., entry] theta, from the free variables by name. `xp` is NumPy or `pytensor.tensor`."""
    parts, end = [np.tile(problem.fixed, (*leading, 1))], problem.size
    order = np.arange(problem.size)
    for variable in variables_of(problem):
        own, start, end = values[variable.name], end, end + variable.at.size
        own = xp.sort(own, axis=-1) if variable.is_sorted else own
        parts.append(own.reshape((*leading, variable.at.size)))
        order[variable.at.ravel()] = np.arange(start, end)
    return problem.from_variables(xp.concatenate(parts, axis=-1)[..., order], xp)


def _add_summaries(problem: Problem, graph: Any) -> None:
    """The variables of `DIMS`, from the free ones."""
    theta = theta_from(problem, graph, pt)
    rules = problem.against_first(problem.rules(theta))
    patterns, weights = problem.choices.patterns
    shares: Any = softmax(patterns @ rules[:, : patterns.shape[1]].T, axis=1)
    values, is_knot = problem.layout.to_user(rules, pt), problem.layout.is_knot
    summaries = {"share": weights @ shares}
    summaries["coefficient"] = values[:, np.flatnonzero(~is_knot)]
    if is_knot.any():
        summaries["knot"] = values[:, np.flatnonzero(is_knot)]
    if problem.n_sds:
        summaries["chooser_sd"] = problem.sds(theta)
    for name, value in summaries.items():
        graph.add_coord(DIMS[name][-1], problem.coords[DIMS[name][-1]])
        pm.Deterministic(name, value, dims=tuple(DIMS[name]))


def _theta(problem: Problem, graph: Any) -> Any:
    """The kernel's parameters, from the variables that every fit holds."""
    values, is_knot = graph["coefficient"], problem.layout.is_knot
    if is_knot.any():
        order = np.argsort(np.argsort(is_knot, kind="stable"))
        joined: Any = pt.concatenate([values, graph["knot"]], axis=1)
        values = joined[:, order]
    theta = problem.layout.from_user(values, pt).ravel()
    return pt.concatenate([theta, graph["chooser_sd"]]) if problem.n_sds else theta
