"""The profile likelihood of a screening model's parameter."""

import numpy as np

from ...models.screening.choices import pack
from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.priors import LOW, MU, SIGMA, Priors
from ..profiles import Profiler
from ..results import Estimate
from .estimate import limits_of
from .optimizer import Optimizer
from .parameters import parameters_of
from .values import problem_of, thetas, user_values

# A knot's profile is scanned at so many even places, and at as many of its attribute's values.
SCAN_POINTS = 20
# In SDs of a column: how near a held value is kept, and a modest change in a parameter.
HELD, STEP = 1e-3, 0.2


def profiler(estimate: Estimate, name: str) -> Profiler | None:
    """The profile of a parameter. Shares and their intercepts have none."""
    problem = problem_of(estimate)
    parameter = parameters_of(problem).get(name)
    if parameter is None or parameter.position is None:
        return None
    j, model, own = parameter.position, problem.model, parameter.position % problem.layout.width
    if parameter.role == "intercept" and own < problem.layout.share_width:
        return None
    # The parameter as it is written must be an entry of theta, to be held.
    if parameter.role != "sd" and problem.layout.is_centred[own]:
        log = estimate.data
        problem = Problem(
            model, pack(model, log, problem.layout.uncentred(), *model.decisions(log))
        )
    layout, theta = problem.layout, thetas(problem, estimate.details["values"])[0]
    likelihood, limits = Likelihood(problem), limits_of(problem)
    shift, factor = (part[j] for part in problem.units)
    if parameter.role == "intercept":
        likelihood.tiles = likelihood.tiles._replace(origin=layout.origins[1])
        starts = layout.blocks[1:, 0]
        problem.rules(theta)[:, starts] = user_values(problem, theta)[:, starts]

    # An estimate that was saved without this keeps the intervals that it had.
    scans = estimate.details.get("scans_knots", False)

    def log_likelihood_at(value: float) -> float:
        table, start = limits.table.copy(), theta.copy()
        table[j, LOW:] = table[j, MU] = start[j] = (value - shift) / factor
        table[j, SIGMA] = HELD  # So that moves of the knots also hold a slope still.
        if parameter.role == "knot":  # It pushes its neighbours ahead of it.
            knots = next(spline.knots for spline in layout.splines if own in spline.knots) + j - own
            pushed = knots[(start[knots] - start[j]) * (knots - j) <= 0]
            start[pushed] = start[j] + HELD * (pushed - j)
        optimizer = Optimizer(likelihood, Priors(table), start, scans)
        return likelihood.value(optimizer.polish(1e-6).theta)

    scan = []
    if parameter.role == "knot" and scans:
        attribute = next(spline for spline in layout.splines if own in spline.knots)
        values = attribute.quantile(np.linspace(0, 1, SCAN_POINTS)).clip(*parameter.support)
        scan = np.union1d(values, np.linspace(*parameter.support, SCAN_POINTS)).tolist()
    return Profiler(log_likelihood_at, *parameter.support, STEP * factor, scan)
