"""The priors of a screening model, on the standardised parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data.errors import InputError
from ..priors import Prior, check_priors
from .likelihood import Problem
from .tiles import kernel

# A t distribution with this many degrees of freedom is a normal one.
NORMAL = 1e12
LARGEST_SD = 15.0
# Degrees of freedom and scale, in logits: per SD of an attribute, or between two categories.
# A deal breaker is a steep slope, so a spline's slopes have the heaviest tails.
DEFAULTS = {"intercept": (7, 3.0), "flag": (7, 2.0), "line": (7, 2.0), "slope": (3, 2.0)}


@dataclass(frozen=True, eq=False)
class Priors:
    """The prior of each entry of theta.

    Attributes:
        table: Its degrees of freedom, centre, scale, lower and upper limit, as a truncated t
            distribution. That is exact for the usual priors, and a guide for the search otherwise.
        others: The positions, prior, shift and factor to the user's units of each other prior.
    """

    table: np.ndarray
    others: tuple[tuple[np.ndarray, Prior, float, float], ...] = ()

    @property
    def low(self) -> np.ndarray:
        return self.table[:, 3]

    @property
    def high(self) -> np.ndarray:
        return self.table[:, 4]

    def log_density(self, theta: np.ndarray, gradient: np.ndarray) -> float:
        """The log density up to a constant. Adds to `gradient`, unless that is empty."""
        if not self.others:
            return _log_density(self.table, theta, gradient)
        value, slope = self._other_density(theta)
        gradient += slope[: len(gradient)]
        return float(value) + _log_density(self._usual, theta, gradient)

    def precision(self, theta: np.ndarray) -> np.ndarray:
        """The precision of the normal density that touches each prior from below."""
        nu, mu, sigma = self.table[:, :3].T
        return (nu + 1) / (nu * sigma**2 + (theta - mu) ** 2)

    def approximate(self) -> "Priors":
        """The t distributions alone."""
        return replace(self, others=())

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[draw, parameter] values. Knots are not yet in order."""
        from scipy.special import stdtr, stdtrit

        nu, mu, sigma, low, high = self.table.T
        uniform = rng.uniform(size=(count, len(mu)))
        with np.errstate(invalid="ignore"):
            below, above = stdtr(nu, (low - mu) / sigma), stdtr(nu, (high - mu) / sigma)
            values = mu + sigma * stdtrit(nu, below + uniform * (above - below))
            values = np.where(np.isinf(sigma), low + uniform * (high - low), values)
        for at, prior, shift, factor in self.others:
            pool = (prior.draw(20 * count * len(at), rng) - shift) / factor
            pool = pool[(low[at[0]] <= pool) & (pool <= high[at[0]])]
            values[:, at] = np.resize(pool, (count, len(at)))
        return values

    @cached_property
    def _usual(self) -> np.ndarray:
        table = self.table.copy()
        for at, *_ in self.others:
            table[at, 2] = np.inf
        return table

    @cached_property
    def _other_density(self) -> Callable[[np.ndarray], Any]:
        import pymc as pm
        from pytensor.gradient import grad
        from pytensor.tensor.type import dvector

        theta: Any = dvector("theta")
        parts = [p.log_density(shift + f * theta[at]).sum() for at, p, shift, f in self.others]
        value: Any = sum(parts)
        slope: Any = grad(value, theta, disconnected_inputs="ignore")
        return pm.compile([theta], [value, slope], mode="FAST_COMPILE")


@kernel
def _log_density(table: np.ndarray, theta: np.ndarray, gradient: np.ndarray) -> float:
    result = 0.0
    for j in range(len(theta)):
        nu, gap, sigma = table[j, 0], theta[j] - table[j, 1], table[j, 2]
        if not table[j, 3] <= theta[j] <= table[j, 4]:
            return -np.inf
        result -= (nu + 1) / 2 * math.log1p(gap * gap / (nu * sigma * sigma))
        if len(gradient):
            gradient[j] -= (nu + 1) * gap / (nu * sigma * sigma + gap * gap)
    return result


def stated_priors(problem: Problem) -> dict[str, Prior]:
    """The prior of each parameter of a class and of each SD, in the user's units."""
    layout, given = problem.layout, problem.model.priors
    priors, names = {}, []
    spans = {j: spline.knot_span for spline in layout.splines for j in spline.knots}
    for j, (name, kind) in enumerate(zip(layout.prior_names, layout.kinds, strict=True)):
        factor = float(layout.units[1][j])
        if j < layout.blocks[0, 3]:
            if problem.classes == 1:
                continue
            is_flag = kind == "flag"
            default = Prior("Normal", mu=0, sigma=1.5 if is_flag else factor)
        elif kind != "knot":
            nu, sigma = DEFAULTS[kind]
            default = Prior("StudentT", nu=nu, mu=0, sigma=sigma * factor)
        elif j in spans:
            default = Prior("Uniform", lower=spans[j][0], upper=spans[j][1])
        else:
            continue
        group = name.rstrip("0123456789") if kind in ("slope", "knot") else name
        names += [group] if kind == "knot" else [name, group]
        priors[name] = given.get(name, given.get(group, default))
    for outcome in problem.model.outcomes[: problem.n_sds]:
        names.append(f"{outcome}.chooser_sd")
        priors[names[-1]] = given.get(names[-1], Prior("HalfNormal", sigma=2))
    for name in given:
        if f"{name}_at_means" in names:
            raise InputError(
                f"{name} is the logit where every column is zero, and takes no prior. Give one for "
                f"{name}_at_means, the logit where every column is at its mean."
            )
    check_priors(given, names)
    return priors


def priors_of(problem: Problem) -> Priors:
    """The model's priors."""
    table, others = flat_priors(problem, np.inf).table, []
    layout = problem.layout
    table[: layout.blocks[0, 3], 2] = 1.0  # One class has a share of 1, whatever its logit.
    for name, prior in stated_priors(problem).items():
        if name in layout.prior_names:
            j = layout.prior_names.index(name)
            at = j + layout.width * np.arange(problem.classes)
            shift, factor = float(layout.units[0][j]), float(layout.units[1][j])
        else:
            stage = problem.model.outcomes.index(name.removesuffix(".chooser_sd"))
            at, shift, factor = np.array([problem.size - problem.n_sds + stage]), 0.0, 1.0
        shape = _as_t(prior)
        if shape is None:
            shape = _resembling(prior)
            others.append((at, prior, shift, factor))
        nu, mu, sigma, low, high = shape
        low = max((low - shift) / factor, table[at[0], 3])
        high = min((high - shift) / factor, table[at[0], 4])
        if not low < high:
            raise InputError(f"The prior of {name} allows no value that it can take. Widen it.")
        table[at] = nu, (mu - shift) / factor, sigma / factor, low, high
    return Priors(table, tuple(others))


def flat_priors(problem: Problem, sigma: float) -> Priors:
    """The limits of the parameters, with a normal prior so wide that it only keeps them finite."""
    layout = problem.layout
    shift, factor = layout.units
    table = np.tile([NORMAL, 0, sigma, -np.inf, np.inf], (layout.width, 1))
    knots = layout.kinds == "knot"
    table[knots, 2] = np.inf
    table[knots, 3:] = ((layout.table["fixed"].to_numpy() - shift) / factor)[knots, None]
    for spline in layout.splines:
        j = spline.knots[0]
        table[spline.knots, 3:] = (np.array(spline.knot_span) - shift[j]) / factor[j]
    sds = np.tile([NORMAL, 0, sigma, 0, LARGEST_SD], (problem.n_sds, 1))
    return Priors(np.vstack([np.tile(table, (problem.classes, 1)), sds]))


def _as_t(prior: Prior) -> tuple[float, ...] | None:
    given, inf = prior.parameters, math.inf
    mu, sigma = given.get("mu", 0), given.get("sigma", 1)
    if set(given) - {"nu", "mu", "sigma", "lower", "upper"}:
        return None
    return {
        "Normal": (NORMAL, mu, sigma, -inf, inf),
        "HalfNormal": (NORMAL, 0, sigma, 0, inf),
        "TruncatedNormal": (NORMAL, mu, sigma, given.get("lower", -inf), given.get("upper", inf)),
        "StudentT": (given.get("nu", 1), mu, sigma, -inf, inf),
        "HalfStudentT": (given.get("nu", 1), 0, sigma, 0, inf),
        "Uniform": (NORMAL, 0, inf, given.get("lower", 0), given.get("upper", 1)),
    }.get(prior.name)


def _resembling(prior: Prior) -> tuple[float, ...]:
    """A truncated t distribution with the middle of a prior, and any limits that it has."""
    draws = prior.draw(4000, np.random.default_rng(0))
    if draws.dtype.kind != "f":
        raise InputError(f"{prior!r} is discrete. A screening model's priors must be continuous.")
    first, median, third = np.quantile(draws, [0.25, 0.5, 0.75])
    edges = np.array([0.0, 1.0, *prior.parameters.values()])
    nudge = 1e-9 * (third - first)
    beyond = np.concatenate([edges - nudge, edges + nudge])
    below, above = np.isneginf(prior.log_density(beyond).eval(mode="FAST_COMPILE")).reshape(2, -1)
    low = max(edges[below & (edges <= draws.min())], default=-math.inf)
    high = min(edges[above & (edges >= draws.max())], default=math.inf)
    return 4, median, (third - first) / 1.48, low + nudge, high - nudge
