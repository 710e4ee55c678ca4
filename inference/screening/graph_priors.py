"""Reading the sampler's priors from a PyMC graph.

A normal, Student t or uniform variable with constant parameters, whole or truncated, becomes a row
of a table, so the usual model compiles nothing. Whatever else the graph holds is compiled.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np

from ...data.errors import InputError
from ...models.priors import POSITIVE, REAL
from ...models.screening.likelihood import Problem
from ...models.screening.priors import HIGH, LOW, NORMAL, SIGMA, Priors, flat_priors, variables_of

# Any other prior is approximated by a t distribution with the quartiles of so many of its draws.
APPROXIMATING_DRAWS, APPROXIMATING_NU = 1000, 4
QUARTILES = 0.25, 0.5, 0.75
# The interquartile range of that t distribution, in its scales.
T_QUARTILES = 1.48
# Such a prior may have no density at its limits, so they move in by this many scales.
MARGIN = 1e-9

# A compiled PyTensor function keeps its inputs and outputs in one place, for all threads.
_calling = Lock()


@dataclass(frozen=True, eq=False)
class GraphPriors:
    """All of a graph's density but the likelihood of the decisions.

    Attributes:
        problem: The model and its log.
        graph: The PyMC model.
        exact: The density of theta, with the other variables at typical values.
        approximate: T distributions near it, for the search, the metric and the knots' proposals.
        shapes: The shape of each other free variable, in the order of `Priors.others`.
        widths: The rough scale of each entry of those.
    """

    problem: Problem
    graph: Any
    exact: Priors
    approximate: Priors
    shapes: dict[str, tuple[int, ...]]
    widths: np.ndarray

    def values(self, theta: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """The graph's free variables, from [..., entry] theta and others."""
        return _values(self.problem, self.shapes, theta, others, np)


def priors_of(problem: Problem, graph: Any = None) -> GraphPriors:
    """The priors in a graph of this problem: by default, the one that its model states."""
    from ...models.screening.graph import draw_prior, prior_graph

    graph = prior_graph(problem) if graph is None else graph
    variables = {variable.name: variable for variable in variables_of(problem)}
    tabled = {name: form for name in variables if (form := _as_t(graph[name])) is not None}
    rest = [rv for rv in graph.free_RVs if rv.name not in tabled]
    # An improper prior cannot be drawn from, and another sampler's variables need no scale.
    needed = [graph[name] for name in variables if name not in tabled]
    draws = draw_prior(graph, APPROXIMATING_DRAWS, np.random.default_rng(0), needed)
    table, (shift, factor) = flat_priors(problem, np.inf).table, problem.units
    table[: problem.layout.share_width, SIGMA] = 1.0  # One class's logit only needs to be proper.
    for name, variable in variables.items():
        at = variable.at
        if name in tabled:
            nu, mu, sigma, low, high = tabled[name]
        else:
            first, mu, third = np.quantile(draws[name], QUARTILES)
            nu, sigma = APPROXIMATING_NU, (third - first) / T_QUARTILES
            low, high = np.add(variable.prior.support, [MARGIN * sigma, -MARGIN * sigma])
        mu, low, high = ((value - shift[at]) / factor[at] for value in (mu, low, high))
        low, high = np.maximum(low, table[at, LOW]), np.minimum(high, table[at, HIGH])
        if not np.all(low < high):
            raise InputError(f"The prior of {name} allows no value that it can take. Widen it.")
        table[at] = np.stack(np.broadcast_arrays(nu, mu, sigma / factor[at], low, high), axis=-1)
    exact = table.copy()
    for rv in needed:
        exact[variables[rv.name].at, SIGMA] = np.inf
    others = [rv.name for rv in rest if rv.name not in variables]
    shapes = {name: tuple(graph[name].shape.eval(mode="FAST_COMPILE").tolist()) for name in others}
    drawn = [draws.get(name, np.zeros((1, *shapes[name]))) for name in others]
    quartiles = [np.quantile(own.reshape(len(own), -1), QUARTILES, axis=0) for own in drawn]
    first, median, third = np.hstack([np.empty((len(QUARTILES), 0)), *quartiles])
    remainder = _remainder(problem, graph, [rv.name for rv in rest], shapes)
    approximate = Priors(table)
    if problem.layout.level_groups:
        approximate = Priors(table, problem.layout.contrasts)
    priors = replace(approximate, table=exact, remainder=remainder, others=median)
    return GraphPriors(problem, graph, priors, approximate, shapes, third - first)


def _as_t(rv: Any) -> tuple[Any, ...] | None:
    """A variable as a row of `Priors.table`, if it is a truncated t distribution."""
    import pymc as pm

    from ...models.screening.graph import constants

    node, cut = rv.owner, REAL
    if hasattr(node.op, "base_rv_op"):  # From `pm.Truncated`, whose last inputs are its limits.
        node, cut = node.op.base_rv_op.make_node(*node.inputs[:-2]), constants(node.inputs[-2:])
    forms: dict[Any, Any] = {
        pm.Normal: lambda mu, sigma: (NORMAL, mu, sigma, *REAL),
        pm.HalfNormal: lambda mu, sigma: (NORMAL, mu, sigma, *POSITIVE),
        pm.TruncatedNormal: lambda mu, sigma, low, high: (NORMAL, mu, sigma, low, high),
        pm.StudentT: lambda nu, mu, sigma: (nu, mu, sigma, *REAL),
        pm.HalfStudentT: lambda nu, sigma: (nu, 0, sigma, *POSITIVE),
        pm.Uniform: lambda low, high: (NORMAL, 0, np.inf, low, high),
    }
    form = next((form for kind, form in forms.items() if isinstance(node.op, kind)), None)
    parameters = form and constants(node.op.dist_params(node))
    if form is None or parameters is None or cut is None:
        return None
    *shape, low, high = form(*parameters)
    return *shape, np.maximum(low, cut[0]), np.minimum(high, cut[1])


def _values(
    problem: Problem, shapes: Mapping[str, tuple[int, ...]], theta: Any, others: Any, xp: Any
) -> dict[str, Any]:
    """As `GraphPriors.values`. `xp` is NumPy, or `pytensor.tensor` for a graph."""
    user, leading = problem.to_variables(theta, xp), tuple(theta.shape)[:-1]
    values, end = {}, 0
    for variable in variables_of(problem):
        own = user[..., variable.at.ravel()]
        values[variable.name] = own.reshape((*leading, *variable.at.shape))
    for name, shape in shapes.items():
        start, end = end, end + math.prod(shape)
        values[name] = others[..., start:end].reshape((*leading, *shape))
    return values


@dataclass(frozen=True, eq=False)
class Remainder:
    """A compiled `Priors.remainder`."""

    function: Any

    def __call__(self, theta: np.ndarray, others: np.ndarray) -> tuple[float, np.ndarray]:
        with _calling:
            value, gradient = self.function(theta, others)
            return float(value), gradient.copy()


def _remainder(
    problem: Problem, graph: Any, names: list[str], shapes: Mapping[str, tuple[int, ...]]
) -> Remainder | None:
    """The density of these free variables and of any added terms, unless theta is not in it."""
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.model.transform.conditioning import remove_value_transforms
    from pytensor.gradient import grad
    from pytensor.graph.replace import graph_replace
    from pytensor.tensor.shape import specify_shape

    from ...models.screening.graph import OBSERVED, parents

    added = [term for term in graph.potentials + graph.observed_RVs if term.name != OBSERVED]
    terms, variables = [*map(graph.__getitem__, names), *added], variables_of(problem)
    if not parents(graph, terms) & {variable.name for variable in variables}:
        return None
    plain, theta, others = remove_value_transforms(graph), pt.dvector(), pt.dvector()
    replacements = {}
    for name, value in _values(problem, shapes, theta, others, pt).items():
        old = plain.rvs_to_values[plain[name]]
        replacements[old] = specify_shape(value.astype(old.dtype), old.type.shape)
    total: Any = plain.logp([plain[term.name] for term in terms])
    total = graph_replace(total, replacements, strict=False)
    outputs: Any = [total, grad(total, theta, disconnected_inputs="ignore")]
    options: Any = {"mode": "NUMBA", "on_unused_input": "ignore", "trust_input": True}
    return Remainder(pm.compile([theta, others], outputs, **options))
