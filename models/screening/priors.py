"""The priors of a screening model: as its graph states them, and as its sampler holds them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...data.errors import InputError
from ..priors import POSITIVE, REAL, Prior, Support, check_priors
from .likelihood import Problem
from .tiles import kernel

# A t distribution with this many degrees of freedom is a normal one.
NORMAL = 1e12
LARGEST_SD = 15.0
# The columns of `Priors.table`.
NU, MU, SIGMA, LOW, HIGH = range(5)


@dataclass(frozen=True, eq=False)
class Variable:
    """A free variable of the graph, in the user's units.

    Attributes:
        label: The name of its prior.
        prior: That prior.
        at: Its [class] or [class, number] positions in theta; for an SD, its one position.
        limits: The range to which the prior is cut.
        is_sorted: Whether it holds knots, which are put in order.
    """

    label: str
    prior: Prior
    at: np.ndarray
    limits: Support = REAL
    is_sorted: bool = False

    @property
    def name(self) -> str:
        return legal(self.label)

    @property
    def dims(self) -> tuple[str, ...]:
        return ("latent_class", f"{self.name} number")[: self.at.ndim]


def legal(name: str) -> str:
    """netCDF forbids a slash in a name, and PyMC reads :: as nesting."""
    return name.replace("/", "÷").replace("::", ":")


def variables_of(problem: Problem) -> list[Variable]:
    """The graph's variables for the parameters, each with the user's prior or the default."""
    layout, given = problem.layout, problem.model.priors
    _check_names(problem)
    at, groups = problem.rules(np.arange(problem.size)), layout.table["group"].to_numpy()
    taken, variables = {*layout.prior_names, *groups}, {}

    def unused(name: str) -> str:
        return unused(f"{name}'") if name in taken else name

    for j in _coefficients(problem):
        name, group = layout.prior_names[j], groups[j]
        if name in given:
            variables[name] = Variable(name, given[name], at[:, j])
        elif group in given:
            sharing = [k for k in np.flatnonzero(groups == group) if layout.names[k] not in given]
            variables[group] = Variable(group, given[group], at[:, sharing])
        else:
            name = unused(f"{name}_centred") if layout.is_centred[j] else name
            variables[name] = Variable(name, _default(problem, j), at[:, j])
    for spline in layout.splines:
        group, (low, high) = str(groups[spline.knots[0]]), spline.knot_span
        name, prior = unused(f"{group}s"), given.get(group, Prior("Uniform", lower=low, upper=high))
        variables[name] = Variable(name, prior, at[:, spline.knots], (low, high), True)
    for name, j in zip(problem.model.sd_names, problem.sds(np.arange(problem.size)), strict=True):
        prior = given.get(name, Prior("HalfNormal", sigma=2))
        variables[name] = Variable(name, prior, np.array(j), POSITIVE)
    return list(variables.values())


def stated_priors(problem: Problem) -> dict[str, Prior]:
    """The priors by name, in the user's units."""
    return {variable.label: variable.prior for variable in variables_of(problem)}


def _default(problem: Problem, j: int) -> Prior:
    """In logits per SD of a centred column, or per step between its two values."""
    layout = problem.layout
    per_unit, kind = float(layout.units[1][j]), layout.kinds[j]
    if j < layout.blocks[0, 3]:
        return Prior("Normal", mu=0, sigma=per_unit * (1.5 if layout.table.at[j, "is_step"] else 1))
    # A deal breaker is a steep slope, so a spline's slopes have the heaviest tails.
    nu, sigma = {"intercept": (7, 3.0), "slope": (3, 2.0)}.get(kind, (7, 2.0))
    return Prior("StudentT", nu=nu, mu=0, sigma=sigma * per_unit)


def _coefficients(problem: Problem) -> list[int]:
    """Those with a prior. One class has a share of 1, whatever its logit."""
    first = problem.layout.blocks[0, 3] if problem.classes == 1 else 0
    return [j for j in range(first, problem.layout.width) if problem.layout.kinds[j] != "knot"]


def _check_names(problem: Problem) -> None:
    layout, given, coefficients = problem.layout, problem.model.priors, _coefficients(problem)
    for j in coefficients:
        if layout.kinds[j] == "intercept" and layout.names[j] in given:
            raise InputError(
                f"{layout.names[j]} is the logit where every column is zero, and takes no prior. "
                f"Give one for {layout.prior_names[j]}, the logit with every column at its mean."
            )
    names = [layout.prior_names[j] for j in coefficients]
    groups = layout.table["group"][coefficients + [s.knots[0] for s in layout.splines]]
    check_priors(given, dict.fromkeys([*names, *groups, *problem.model.sd_names]))


@dataclass(frozen=True, eq=False)
class Priors:
    """A prior density of theta: a truncated t distribution for each entry, and any remainder.

    Attributes:
        table: Each entry's degrees of freedom, centre, scale, lower and upper limit.
        remainder: The rest of the log density and its gradient, from theta and `others`.
        others: The graph's other free variables, such as hyperparameters, end to end.
    """

    table: np.ndarray
    remainder: Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]] | None = None
    others: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def low(self) -> np.ndarray:
        return self.table[:, LOW]

    @property
    def high(self) -> np.ndarray:
        return self.table[:, HIGH]

    def log_density(self, theta: np.ndarray, gradient: np.ndarray) -> float:
        """The log density up to a constant. Adds to `gradient`, unless that is empty."""
        value = _log_density(self.table, theta, gradient)
        if self.remainder is None or not value > -np.inf:
            return value
        more, slope = self.remainder(theta, self.others)
        gradient += slope[: len(gradient)]
        return value + more

    def precision(self, theta: np.ndarray) -> np.ndarray:
        """The precision of the normal density that touches each t distribution from below."""
        nu, mu, sigma = self.table[:, :LOW].T
        return (nu + 1) / (nu * sigma**2 + (theta - mu) ** 2)


@kernel
def _log_density(table: np.ndarray, theta: np.ndarray, gradient: np.ndarray) -> float:
    result = 0.0
    for j in range(len(theta)):
        nu, gap, sigma = table[j, NU], theta[j] - table[j, MU], table[j, SIGMA]
        if not table[j, LOW] <= theta[j] <= table[j, HIGH]:
            return -np.inf
        result -= (nu + 1) / 2 * math.log1p(gap * gap / (nu * sigma * sigma))
        if len(gradient):
            gradient[j] -= (nu + 1) * gap / (nu * sigma * sigma + gap * gap)
    return result


def flat_priors(problem: Problem, sigma: float) -> Priors:
    """The limits of the parameters, with a normal prior so wide that it only keeps them finite."""
    layout = problem.layout
    shift, factor = layout.units
    table = np.tile([NORMAL, 0, sigma, -np.inf, np.inf], (layout.width, 1))
    knots = layout.kinds == "knot"
    table[knots, SIGMA] = np.inf
    table[knots, LOW:] = ((layout.table["fixed"].to_numpy() - shift) / factor)[knots, None]
    for spline in layout.splines:
        j = spline.knots[0]
        table[spline.knots, LOW:] = (np.array(spline.knot_span) - shift[j]) / factor[j]
    sds = np.tile([NORMAL, 0, sigma, 0, LARGEST_SD], (problem.n_sds, 1))
    return Priors(np.vstack([np.tile(table, (problem.classes, 1)), sds]))
