"""Maximum likelihood, with its standard errors, profiles and tests."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.attributes import Attribute
from ...models.screening.choices import prepare
from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.priors import LARGEST_SD, Priors, flat_priors
from ..profiles import Profiler
from ..results import Estimate
from ..settings import Run
from ..summaries import flatten
from .climb import Climber
from .posterior import NOT_LOCATED
from .search import describe_search, find_modes
from .values import as_draws, by_name, label, mean_shares, problem_of, thetas, user_values

# A direction with less information than this has a standard error of over 30 logits.
NO_INFORMATION = 1e-3
# A knot is located if the slope changes there by this many standard errors. The usual 2 is too few,
# since the knot was put where the change is largest.
CLEAR_BEND = 3.0
# Past this much work, profiles of every knot would take minutes, and are close to Wald's intervals.
PROFILE_WORK = 30_000
ADRIFT = (
    "This segment ends at a knot that is not located, so its slope has no interval. Use sample."
)


def maximize(model: Screening, data: ChoiceLog, run: Run) -> Estimate:
    """Search from many starts, and polish the best few."""
    problem = Problem(model, prepare(model, data))
    layout, choices = problem.layout, problem.choices
    with threadpool_limits(1):
        modes = find_modes(problem, flat_priors(problem, 30), run)
        close = [mode for mode in modes[:3] if mode.height > modes[0].height - 3]
        best = max((_polish(problem, mode.theta) for mode in close), key=lambda c: c.height)
        theta = _in_order(problem, best.theta)
        log_likelihood = best.likelihood.value(theta)
        curvature = best.likelihood.curvature(theta)
        root, null, unlocated = _uncertainty(problem, theta, curvature.known - curvature.lost)

    def lines(points: np.ndarray) -> np.ndarray:
        return flatten(by_name(problem, as_draws(problem, points[None])))[1][:, 0]

    values = as_draws(problem, theta[None, None])
    names, estimates = flatten(by_name(problem, values))
    jacobian = _jacobian(lines, theta)
    loose = np.linalg.norm(jacobian @ null, axis=1) > 1e-3 * np.linalg.norm(jacobian, axis=1)
    unidentified = {name: _no_maximum(problem, name) for name in np.array(names)[loose].tolist()}
    unidentified |= dict.fromkeys(unlocated, NOT_LOCATED)
    spread = _jacobian(lambda x: user_values(problem, x).reshape(len(x), -1).T, theta) @ root
    blocks = spread.reshape(problem.classes, layout.width, -1)
    awkward = [name for name in names if ".knot" in name or name.endswith(".chooser_sd")]
    se = pd.Series(np.linalg.norm(jacobian @ root, axis=1), index=names)
    adrift = [
        label(problem, layout.names[slope], k)
        for k in range(problem.classes)
        for j in np.flatnonzero(layout.kinds == "knot")
        if label(problem, layout.names[j], k) in unlocated
        for slope in layout.bounds[j]
    ]
    se[list(set(adrift))] = np.nan
    return Estimate(
        model,
        data,
        pd.Series(estimates.ravel(), index=names),
        se,
        log_likelihood,
        int(_is_free(_limits(problem)).sum()),
        float(choices.stages[0].trials.sum()),
        choices.dropped,
        choices.rows,
        run.seed,
        tuple(awkward) if (problem.work + problem.size**2) * len(awkward) < PROFILE_WORK else (),
        unidentified,
        describe_search(modes) | {"values": values, "covariance": blocks @ blocks.mT},
        dict.fromkeys(adrift, ADRIFT),
    )


def profiler(estimate: Estimate, name: str) -> Profiler | None:
    """The profile of a parameter near the maximum. Shares have none."""
    problem = problem_of(estimate)
    layout, theta = problem.layout, thetas(problem, estimate.details["values"])[0]
    likelihood, limits = Likelihood(problem), _limits(problem)
    names = [label(problem, own, k) for k in range(problem.classes) for own in layout.names]
    names += [f"{outcome}.chooser_sd" for outcome in problem.model.outcomes[: problem.n_sds]]
    if name not in names or name.startswith("class.intercept"):
        return None
    j = names.index(name)
    shift, factor = (problem.each_class(part, unit)[j] for unit, part in enumerate(layout.units))
    if j < problem.size - problem.n_sds and layout.kinds[j % layout.width] == "intercept":
        likelihood.tiles = likelihood.tiles._replace(origin=layout.origins[1])
        starts = layout.blocks[1:, 0]
        problem.rules(theta)[:, starts] = user_values(problem, theta)[:, starts]

    def log_likelihood_at(value: float) -> float:
        table, start = limits.table.copy(), theta.copy()
        table[j, 3:] = start[j] = (value - shift) / factor
        table[j, 1:3] = start[j], 1e-3  # So that moves of the knots also hold a slope still.
        climber = Climber(likelihood, Priors(table), start)
        for spline in climber.splines:  # A knot pushes its neighbours ahead of it.
            if spline.knots.start <= j < spline.knots.stop:
                own = np.arange(spline.knots.start, spline.knots.stop)
                pushed = (climber.theta[own] - start[j]) * (own - j) <= 0
                climber.theta[own[pushed]] = start[j] + 1e-3 * (own - j)[pushed]
        climber.theta = climber.theta.clip(table[:, 3], table[:, 4])
        return likelihood.value(climber.polish(1e-6).theta)

    low, high = limits.table[j, 3:] * factor + shift
    return Profiler(log_likelihood_at, low, high, 0.2 * factor)


def null_distribution(null: Estimate, full: Estimate) -> dict[int, float]:
    """χ², or a mixture where the full model adds SDs, which are zero at the edge of their range."""
    small, large = problem_of(null), problem_of(full)
    free = [{(s.stage, s.term.label) for s in p.layout.splines} for p in (small, large)]
    if small.classes != large.classes or free[0] != free[1]:
        raise InputError(
            "The likelihood ratio has no χ² distribution between models that differ in classes or "
            "free knots. Use compare, or compare_screenings."
        )
    wider = {(a.stage, a.name): a for a in large.layout.attributes}
    inside = {
        small.layout.names[j]
        for a in small.layout.attributes
        for j in (*a.slopes, *a.knots)
        if _is_within(a, wider.get((a.stage, a.name)))
    }
    plain = set(large.layout.names) - {
        large.layout.names[j] for a in wider.values() for j in a.slopes
    }
    added = large.n_sds - small.n_sds
    extra = full.n_parameters - null.n_parameters - added
    if set(small.layout.names) - inside - plain or added < 0 or added + extra == 0:
        raise InputError("The full model must contain the null one, and add to it. Use compare.")
    return {extra + n: math.comb(added, n) / 2**added for n in range(added + 1)}


def _is_within(small: Attribute, large: Attribute | None) -> bool:
    if large is None or small.term.kind == "linear":
        return large is not None
    if small.term.kind != large.term.kind:
        return large.term.kind == "category"
    return len(small.slopes) <= len(large.slopes) and {*(small.term.at or ())} <= {
        *(large.term.at or ())
    }


def _limits(problem: Problem) -> Priors:
    """Flat priors, with the first class's logit held at zero."""
    priors = flat_priors(problem, 1e5)
    priors.table[: problem.layout.blocks[0, 3], 3:] = 0
    return priors


def _is_free(priors: Priors) -> np.ndarray:
    return priors.low < priors.high


def _in_order(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """Classes by falling share, with logits against the first."""
    rules = problem.rules(theta)[np.argsort(-mean_shares(problem, theta), kind="stable")]
    rules[:, : problem.layout.blocks[0, 3]] -= rules[0, : problem.layout.blocks[0, 3]].copy()
    return problem.join(rules, problem.sds(theta))


def _polish(problem: Problem, theta: np.ndarray) -> Climber:
    theta, limits = _in_order(problem, theta), _limits(problem)
    if problem.choices.quick_tiles is problem.choices.tiles:
        return Climber(Likelihood(problem), limits, theta).polish(1e-7)
    theta = Climber(Likelihood(problem, exact=False), limits, theta).polish(0.02).theta
    climber = Climber(Likelihood(problem), limits, theta)
    climber.newton(1e-4, 12)
    return climber


def _uncertainty(
    problem: Problem, theta: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """A root of the covariance, the directions with no information, and the unlocated knots."""
    layout, limits = problem.layout, _limits(problem)

    def invert(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, axes = np.linalg.eigh(information[np.ix_(free, free)])
        directions, known = np.zeros((len(theta), len(values))), values > NO_INFORMATION
        directions[free] = axes
        return directions[:, known] / np.sqrt(values[known]), directions[:, ~known]

    is_knot = problem.each_class(layout.kinds == "knot", False)
    # An SD at its upper limit has no maximum.
    free = _is_free(limits) & ~is_knot
    capped = np.flatnonzero(problem.sds(theta) >= LARGEST_SD) + problem.size - problem.n_sds
    information[capped], information[:, capped] = 0, 0
    root, null = invert(free)
    unlocated = []
    for j in np.flatnonzero(is_knot & _is_free(limits)):
        k, own = divmod(int(j), layout.width)
        below, above = layout.bounds[own] + k * layout.width
        error = np.linalg.norm(root[above] - root[below]) + 1e3 * np.linalg.norm(
            null[[below, above]]
        )
        is_inside = limits.low[j] < theta[j] < limits.high[j]
        free[j] = is_inside and abs(theta[above] - theta[below]) > CLEAR_BEND * error
        unlocated += [] if free[j] else [label(problem, layout.names[own], k)]
    return *(invert(free) if (free & is_knot).any() else (root, null)), unlocated


def _jacobian(function: Callable[[np.ndarray], np.ndarray], theta: np.ndarray) -> np.ndarray:
    """The derivatives of a function from [point, parameter] values to [output, point] ones."""
    values = function(np.vstack([theta, theta + 1e-6 * np.eye(len(theta))]))
    return (values[:, 1:] - values[:, :1]) / 1e-6


def _no_maximum(problem: Problem, name: str) -> str:
    where = ""
    if problem.classes > 1 and not name.endswith(".chooser_sd"):
        where = f" in class {name.rpartition('[')[2][:-1]}"
    return (
        f"No finite estimate{where}: some options always or never pass, or too few rows bear on "
        "it. Use sample, whose priors keep it finite, or a simpler model."
    )
