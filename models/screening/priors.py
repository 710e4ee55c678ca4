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
# The default priors, in logits per SD of a centred column or per step between its two values.
# A deal breaker is a steep slope, so a spline's slopes have the heaviest tails.
NU_AND_SCALE = {"intercept": (7, 3.0), "flag": (7, 2.0), "line": (7, 2.0), "slope": (3, 2.0)}
# Between two of a category's levels. It shrinks a deal breaker about as much as a dummy's t does.
LEVELS_SD = 3.0
CLASS_SD, CLASS_STEP_SD, CHOOSER_SD_SCALE = 1.0, 1.5, 2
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
            if layout.is_centred[j] or layout.contrasts[j, :j].any():
                name = unused(f"{name}_centred")
            variables[name] = Variable(name, _default(problem, j), at[:, j])
    for spline in layout.splines:
        group, (low, high) = str(groups[spline.knots[0]]), spline.knot_span
        name, prior = unused(f"{group}s"), given.get(group, Prior("Uniform", lower=low, upper=high))
        variables[name] = Variable(name, prior, at[:, spline.knots], (low, high), True)
    for name, j in zip(problem.model.sd_names, problem.sds(np.arange(problem.size)), strict=True):
        prior = given.get(name, Prior("HalfNormal", sigma=CHOOSER_SD_SCALE))
        variables[name] = Variable(name, prior, np.array(j), POSITIVE)
    return list(variables.values())


def stated_priors(problem: Problem) -> dict[str, Prior]:
    """The priors by name, in the user's units."""
    return {variable.label: variable.prior for variable in variables_of(problem)}


def _default(problem: Problem, j: int) -> Prior:
    layout = problem.layout
    contrast_sds = [
        group.sds[group.at == j].item() for group in layout.level_groups if j in group.at
    ]
    scale = float(layout.units[1][j]) * math.prod(contrast_sds)
    if j < layout.share_width:
        sd = CLASS_STEP_SD if layout.table.at[j, "is_step"] else CLASS_SD
        return Prior("Normal", mu=0, sigma=sd * scale)
    if contrast_sds:
        return Prior("Normal", mu=0, sigma=LEVELS_SD * scale)
    nu, sigma = NU_AND_SCALE[layout.kinds[j]]
    return Prior("StudentT", nu=nu, mu=0, sigma=sigma * scale)


def _coefficients(problem: Problem) -> list[int]:
    """Those with a prior. One class has a share of 1, whatever its logit."""
    first = problem.layout.share_width if problem.classes == 1 else 0
    return [j for j in range(first, problem.layout.width) if not problem.layout.is_knot[j]]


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
        contrasts: `Layout.contrasts`, if the table is for those. Its limits are still for theta.
        remainder: The rest of the log density and its gradient, from theta and `others`.
        others: The graph's other free variables, such as hyperparameters, end to end.
    """

    table: np.ndarray
    contrasts: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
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
        value = _log_density(self.table, self.contrasts, theta, gradient)
        if self.remainder is None or not value > -np.inf:
            return value
        more, slope = self.remainder(theta, self.others)
        gradient += slope[: len(gradient)]
        return value + more

    def precision(self, theta: np.ndarray) -> np.ndarray:
        """The precision matrix of the normal density that touches the table's from below."""
        nu, mu, sigma = self.table[:, :LOW].T
        # Contrasts are normal, so their precision is the same at any theta.
        precision = np.diag((nu + 1) / (nu * sigma**2 + (theta - mu) ** 2))
        width = len(self.contrasts)
        for k in range(len(theta) // width if width else 0):
            own = slice(k * width, (k + 1) * width)
            precision[own, own] = self.contrasts.T @ precision[own, own] @ self.contrasts
        return precision


@kernel
def _log_density(
    table: np.ndarray, contrasts: np.ndarray, theta: np.ndarray, gradient: np.ndarray
) -> float:
    result, width = 0.0, len(contrasts)
    for j in range(len(theta)):
        nu, gap, sigma = table[j, NU], theta[j] - table[j, MU], table[j, SIGMA]
        if not table[j, LOW] <= theta[j] <= table[j, HIGH]:
            return -np.inf
        # The number of entries of its class before this one. The SDs, at the end, have none.
        own = j % width if width and j < len(theta) - len(theta) % width else 0
        for m in range(own):
            gap += contrasts[own, m] * theta[j - own + m]
        result -= (nu + 1) / 2 * math.log1p(gap * gap / (nu * sigma * sigma))
        if len(gradient):
            slope = -(nu + 1) * gap / (nu * sigma * sigma + gap * gap)
            gradient[j] += slope
            for m in range(own):
                gradient[j - own + m] += slope * contrasts[own, m]
    return result


def flat_priors(problem: Problem, sigma: float) -> Priors:
    """The limits of the parameters, with a normal prior so wide that it only keeps them finite."""
    layout = problem.layout
    shift, factor = layout.units
    table = np.tile([NORMAL, 0, sigma, -np.inf, np.inf], (layout.width, 1))
    knots = layout.is_knot
    table[knots, SIGMA] = np.inf
    table[knots, LOW:] = ((layout.table["fixed"].to_numpy() - shift) / factor)[knots, None]
    for spline in layout.splines:
        j = spline.knots[0]
        table[spline.knots, LOW:] = (np.array(spline.knot_span) - shift[j]) / factor[j]
    sds = np.tile([NORMAL, 0, sigma, 0, LARGEST_SD], (problem.n_sds, 1))
    return Priors(np.vstack([np.tile(table, (problem.classes, 1)), sds]))
