"""Maximum likelihood, with its standard errors."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.likelihood import Curvature, Likelihood, Problem
from ...models.screening.priors import LARGEST_SD, LOW, Priors, flat_priors
from ..profiles import z_score
from ..results import Estimate
from ..settings import Run
from ..summaries import flatten
from .admission import admit
from .knots import splines_of
from .optimizer import Optimizer
from .parameters import Parameter, parameters_of
from .posterior import NOT_LOCATED
from .search import describe_search, find_modes
from .values import as_draws, by_name, mean_shares, user_values

# The SDs of the normal priors that keep the search finite, and then the maximum.
SEARCH_SD, FINAL_SD = 30, 1e9
# So many modes are polished, if they are within so many nats of the best.
POLISHED, POLISHED_GAP = 3, 3.0
# They are polished to so many nats. A large log is first taken in float32, and then in float64.
TOLERANCE, QUICK_TOLERANCE, LARGE_LOG_TOLERANCE = 1e-7, 0.02, 1e-4
# A direction with less information has a standard error of over 30 logits per SD of its columns.
# It has a maximum only if the log-likelihood falls as the Hessian says, so many errors either way.
LITTLE_INFORMATION, PROBE = 1e-3, 0.1
# A knot is located if the slope changes there by this many standard errors. The usual 2 is too few,
# since the knot was put where the change is largest.
CLEAR_BEND = 3.0
# Past this much work, profiles of every knot would take minutes, and are close to Wald's intervals.
PROFILE_WORK = 30_000
# The step of the Jacobian's differences, relative to a parameter's size.
DIFFERENCE = 1e-6
# A parameter has no maximum if it moves by this share along a direction that has none.
LEAST_LOADING = 1e-3
BESIDE_UNLOCATED = (
    "This segment ends at a knot that is not located, so its slope has no interval. Use sample."
)
BESIDE_AMBIGUOUS = (
    "This segment ends at a knot that fits about as well in another place, so its slope has no "
    "interval. Use sample."
)


def maximize(model: Screening, data: ChoiceLog, run: Run) -> Estimate:
    """Search from many starts, and polish the best few."""
    problem = admit(model, data)
    layout, choices, parameters = problem.layout, problem.choices, parameters_of(problem)
    with threadpool_limits(1):
        modes = find_modes(problem, flat_priors(problem, SEARCH_SD), run)
        close = [m for m in modes[:POLISHED] if m.log_density > modes[0].log_density - POLISHED_GAP]
        best = max((_polish(problem, mode.theta) for mode in close), key=lambda o: o.log_density)
        theta = _in_order(problem, best.theta)
        log_likelihood = best.likelihood.value(theta)
        curvature = best.likelihood.curvature(theta, grids=True)
        root, null, unlocated = uncertainty(problem, theta, curvature.information)
    ambiguous = _ambiguous_knots(problem, theta, curvature) - unlocated

    def lines(points: np.ndarray) -> np.ndarray:
        return flatten(by_name(problem, as_draws(problem, points[None])))[1][:, 0]

    values = as_draws(problem, theta[None, None])
    names, estimates = flatten(by_name(problem, values))
    jacobian = _jacobian(lines, theta)
    loadings, lengths = np.linalg.norm(jacobian @ null, axis=1), np.linalg.norm(jacobian, axis=1)
    unbounded = np.array(names)[loadings > LEAST_LOADING * lengths].tolist()
    unidentified = {name: _no_maximum(parameters[name]) for name in unbounded}
    label_at = {parameter.position: name for name, parameter in parameters.items()}
    unidentified |= {label_at[j]: NOT_LOCATED for j in sorted(unlocated)}
    notes = {
        label_at[slope]: note
        for knots, note in ((ambiguous, BESIDE_AMBIGUOUS), (unlocated, BESIDE_UNLOCATED))
        for j in sorted(knots)
        for slope in _slopes_beside(problem, j)
    }
    se = pd.Series(np.linalg.norm(jacobian @ root, axis=1), index=names)
    se[list(notes)] = np.nan
    profiled = [name for name in names if parameters[name].role in ("knot", "sd")]
    if (problem.work + problem.size**2) * len(profiled) >= PROFILE_WORK:
        profiled = [label_at[j] for j in sorted(ambiguous)]
    spread = _jacobian(lambda x: user_values(problem, x).reshape(len(x), -1).T, theta) @ root
    blocks = spread.reshape(problem.classes, layout.width, -1)
    details = {"values": values, "covariance": blocks @ blocks.mT, "scans_knots": True}
    limits = limits_of(problem)
    return Estimate(
        model,
        data,
        pd.Series(estimates.ravel(), index=names),
        se,
        log_likelihood,
        int((limits.low < limits.high).sum()),
        float(choices.stages[0].trials.sum()),
        choices.dropped,
        choices.rows,
        run.seed,
        tuple(profiled),
        unidentified,
        describe_search(modes) | details,
        notes,
    )


def limits_of(problem: Problem) -> Priors:
    """Flat priors, with the first class's logit held at zero."""
    priors = flat_priors(problem, FINAL_SD)
    priors.table[: problem.layout.share_width, LOW:] = 0
    return priors


def _in_order(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """Classes by falling share, with logits against the first."""
    rules = problem.rules(theta)[np.argsort(-mean_shares(problem, theta), kind="stable")]
    return problem.join(problem.against_first(rules), problem.sds(theta))


def _polish(problem: Problem, theta: np.ndarray) -> Optimizer:
    theta, limits = _in_order(problem, theta), limits_of(problem)
    if not problem.choices.has_quick_tiles:
        return Optimizer(Likelihood(problem), limits, theta).polish(TOLERANCE)
    theta = Optimizer(Likelihood(problem, exact=False), limits, theta).polish(QUICK_TOLERANCE).theta
    optimizer = Optimizer(Likelihood(problem), limits, theta)
    optimizer.newton(LARGE_LOG_TOLERANCE, steps=12)
    return optimizer


def uncertainty(
    problem: Problem, theta: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray, set[int]]:
    """A root of the covariance, the directions with no maximum, and the unlocated knots."""
    limits, likelihood = limits_of(problem), Likelihood(problem)
    maximum = likelihood.value(theta)

    def is_quadratic(step: np.ndarray) -> bool:
        falls = maximum - np.array([likelihood.value(theta + x * step) for x in (PROBE, -PROBE)])
        return bool((np.abs(falls / (PROBE**2 / 2) - 1) < 0.5).all())

    def invert(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, axes = _principal_axes(information[np.ix_(free, free)])
        directions, known = np.zeros((len(theta), len(values))), values > LITTLE_INFORMATION
        directions[free] = axes
        for n in np.flatnonzero(~known & (values > FINAL_SD**-2)):
            known[n] = is_quadratic(directions[:, n] / np.sqrt(values[n]))
        return directions[:, known] / np.sqrt(values[known]), directions[:, ~known]

    free = (limits.low < limits.high) & ~problem.is_knot
    # An SD at its upper limit has no maximum.
    capped = np.flatnonzero(problem.sds(theta) >= LARGEST_SD) + problem.size - problem.n_sds
    information[capped], information[:, capped] = 0, 0
    root, null = invert(free)
    knots = np.flatnonzero(problem.is_knot & (limits.low < limits.high))
    for j in knots:
        below, above = _slopes_beside(problem, int(j))
        error = np.linalg.norm(root[above] - root[below])
        error += np.linalg.norm(null[[below, above]]) / LEAST_LOADING
        is_inside = limits.low[j] < theta[j] < limits.high[j]
        free[j] = is_inside and abs(theta[above] - theta[below]) > CLEAR_BEND * error
    return *(invert(free) if free[knots].any() else (root, null)), set(knots[~free[knots]].tolist())


def _principal_axes(information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `eigh`, but through a square root, so that far rows cost the small values no precision."""
    sizes = np.sqrt(np.maximum(information.diagonal(), 1))[:, None]
    values, axes = np.linalg.eigh(information / sizes / sizes.T)
    axes, roots, _ = np.linalg.svd(sizes * axes * np.sqrt(np.maximum(values, 0)))
    return roots**2, axes


def _ambiguous_knots(problem: Problem, theta: np.ndarray, curvature: Curvature) -> set[int]:
    """The knots with a second place that a test would not reject, which Wald's errors overlook."""
    ambiguous, within = set(), z_score(0.95) ** 2 / 2
    for spline in splines_of(problem, limits_of(problem)):
        sums, knots = spline.sums(spline.regression(theta, curvature.grids)), theta[spline.knots]
        own = [j for j in range(len(knots)) if spline.has_rival(sums, knots, j, within)]
        ambiguous |= {spline.knots.start + j for j in own}
    return ambiguous


def _slopes_beside(problem: Problem, knot: int) -> np.ndarray:
    own = knot % problem.layout.width
    return problem.layout.bounds[own] + knot - own


def _jacobian(function: Callable[[np.ndarray], np.ndarray], theta: np.ndarray) -> np.ndarray:
    """The derivatives of a function from [point, parameter] values to [output, point] ones."""
    steps = DIFFERENCE * np.maximum(np.abs(theta), 1)
    values = function(np.vstack([theta, theta + np.diag(steps)]))
    return (values[:, 1:] - values[:, :1]) / steps


def _no_maximum(parameter: Parameter) -> str:
    where = f" in class {parameter.latent_class}" if parameter.latent_class else ""
    return (
        f"No finite estimate{where}: some options always or never pass, or too few rows bear on "
        "it. Use sample, whose priors keep it finite, or a simpler model."
    )
