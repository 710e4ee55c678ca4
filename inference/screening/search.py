"""The search for the best mode.

With many rows per chooser, random starts end thousands of nats short. Choosers of one class have
like gradients at a one-class fit, so clustering those gives a good start.
"""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.priors import SIGMA, Priors
from ..progress import progress_bar
from ..settings import Run
from .knots import splines_of
from .labels import best_order
from .optimizer import Optimizer

MOST_STARTS, LEAST_STARTS = 48, 3
# With one class, starts differ only in their knots.
MOST_ONE_CLASS_STARTS = 8
# The starts share about this much of `Problem.work`, to which each class's spline adds so much.
BUDGET, SPLINE_WORK = 800_000, 6000
# Starts are maximised to this many nats, or in float32 to so many.
TOLERANCE, QUICK_TOLERANCE = 0.005, 0.1
# The SD of choosers' intercepts at the start, and the widest prior scale that a start may have.
FIRST_SD, WIDEST_START = 0.7, 5
# Two modes are one if they put under this share of choosers in different classes, and their log
# densities differ by under so many nats, and so many more for each spline.
SAME_SHARE, SAME_NATS, SPLINE_NATS = 0.1, 0.1, 2


@dataclass(frozen=True, eq=False)
class Mode:
    """A local maximum: its place, log density and memberships, and how many starts ended there."""

    theta: np.ndarray
    log_density: float
    members: np.ndarray
    starts: int = 1


def find_modes(problem: Problem, priors: Priors, run: Run) -> list[Mode]:
    """The distinct modes that the starts reach, best first."""
    problem.check_fittable()
    likelihood, rng = Likelihood(problem, exact=False), run.rng(1)
    n_splines = problem.classes * len(problem.layout.splines)
    cost = problem.work + SPLINE_WORK * n_splines + problem.size**2
    count = int(np.clip(BUDGET // cost, LEAST_STARTS, MOST_STARTS))
    tolerance = QUICK_TOLERANCE if problem.choices.has_quick_tiles else TOLERANCE
    label = "Searching for the best fit (the first run also compiles, for about 20 s)"
    with progress_bar(label, count, run.progress) as advance:
        pooled = _pooled(problem, priors)
        if problem.classes == 1:
            starts = _other_knots(pooled, min(count, MOST_ONE_CLASS_STARTS), rng)
        else:
            starts = _other_classes(likelihood, priors, pooled, rng)
        found = []
        for start in itertools.islice(starts, count):
            found.append(_mode_from(likelihood, priors, start, tolerance))
            advance()
        for _ in range(problem.classes if problem.classes > 2 else 0):
            best = max(found, key=lambda mode: mode.log_density)
            labels = _split_and_merge(likelihood, best.theta)
            start = _from_labels(likelihood, priors, pooled, labels)
            found.append(_mode_from(likelihood, priors, start, tolerance))
            if found[-1].log_density < best.log_density + 1:
                break
        # A best mode that was reached only once may not be the best.
        for _ in range(2 * LEAST_STARTS if problem.classes > 1 else 0):
            if _distinct(problem, found)[0].starts > 1:
                break
            found.append(_mode_from(likelihood, priors, next(starts), tolerance))
    return _distinct(problem, found)


def one_class_log_likelihood(problem: Problem, priors: Priors) -> float:
    """The log-likelihood at the mode of a one-class model, from a single start."""
    optimizer = _pooled(problem, priors).maximize(0.1, rounds=6)
    return optimizer.likelihood.value(optimizer.theta)


def describe_search(modes: list[Mode]) -> dict[str, float]:
    """How many starts there were, how many reached the best mode, and its lead over the next."""
    lead = modes[0].log_density - modes[1].log_density if len(modes) > 1 else np.inf
    starts = sum(mode.starts for mode in modes)
    return {"starts": starts, "starts_agreeing": modes[0].starts, "lead_over_rival": lead}


def _mode_from(likelihood: Likelihood, priors: Priors, start: np.ndarray, tolerance: float) -> Mode:
    optimizer = Optimizer(likelihood, priors, start).maximize(tolerance, rounds=12)
    return Mode(optimizer.theta, optimizer.log_density, likelihood.members.astype(np.float32))


def _pooled(problem: Problem, priors: Priors) -> Optimizer:
    """One class, with its knots spread evenly over the rows."""
    single = Problem(problem.model.changed(classes=1), problem.choices)
    layout, table = problem.layout, priors.table
    table = np.vstack([table[: layout.width], table[problem.size - problem.n_sds :]])
    priors = replace(priors, table=table)
    theta = single.each_class(np.zeros(layout.width), FIRST_SD)
    for (start, *_), stage in zip(layout.blocks[1:], problem.choices.stages, strict=True):
        theta[start] = np.log(stage.passes.sum() / (stage.trials - stage.passes).sum())
    for spline, attribute in zip(splines_of(single, priors), layout.splines, strict=True):
        shares = np.arange(1, spline.n_knots + 1) / (spline.n_knots + 1)
        by_rows = np.interp(shares, np.cumsum(attribute.mass), spline.grid).clip(*spline.span)
        theta[spline.knots] = 0.7 * by_rows + 0.3 * np.interp(shares, [0, 1], spline.span)
    optimizer = Optimizer(Likelihood(single, exact=False), priors, theta)
    optimizer.newton(0.1, 30)
    if optimizer.leave_plateau():
        optimizer.newton(0.1, 30)
    return optimizer


def _other_knots(pooled: Optimizer, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    yield pooled.theta
    for _ in range(count - 1 if pooled.splines else 0):
        theta = pooled.theta.copy()
        for spline in pooled.splines:
            theta[spline.knots] = np.sort(rng.uniform(*spline.span, spline.n_knots))
            theta[spline.slopes] = theta[spline.slopes].mean()
        yield theta


def _other_classes(
    likelihood: Likelihood, priors: Priors, pooled: Optimizer, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Starts from clusters of the choosers' gradients, in turn with starts from random groups."""
    from scipy.cluster.vq import kmeans2

    classes = likelihood.problem.classes
    points = _scores(pooled.likelihood, pooled.theta)[0][1]
    for start in itertools.count():
        labels = rng.permutation(len(points)) % classes
        if start < 4 or start % 3 == 0 or likelihood.problem.work > BUDGET / 20:
            kept = np.ascontiguousarray(points[:, : (classes - 1) * (1 + (start + 1) % 2)])
            tries = []
            with warnings.catch_warnings(action="ignore"):  # A cluster may be empty.
                for _ in range(6 if start < 2 else 1):
                    seeds = kept[rng.choice(len(kept), classes, replace=False)]
                    centres, near = kmeans2(kept, seeds, minit="matrix")
                    tries.append((((kept - centres[near]) ** 2).sum(), near))
            labels = min(tries, key=lambda pair: pair[0])[1]
        yield _from_labels(likelihood, priors, pooled, labels)


def _scores(likelihood: Likelihood, theta: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """For each class, how much its choosers disagree, and their principal directions."""
    problem = likelihood.problem
    likelihood.value(theta)
    curvature, width = likelihood.curvature(theta, scores=True), problem.layout.width
    own = np.flatnonzero(~problem.layout.is_knot)[problem.layout.share_width :]
    first, found = problem.choices.stages[0], []
    sizes = np.bincount(first.chooser, first.trials)
    for k, members in enumerate(likelihood.members.T):
        at = own + k * width
        known = curvature.known[at[:, None], at]
        # A ridge, since a class may have no information in some direction.
        root = np.linalg.cholesky(0.999 * known + np.diag(0.001 * known.diagonal() + 0.1))
        scores = np.linalg.solve(root, curvature.scores[:, k, own].T).T
        even = scores * np.sqrt(members * (members @ sizes) / sizes)[:, None]
        spreads, axes = np.linalg.eigh(even.T @ even)
        # A chooser with few rows says little, and belongs near the middle.
        points = scores @ axes[:, ::-1] / (sizes + np.quantile(sizes, 0.1))[:, None]
        found.append((float(spreads[-1] - members.sum()), points))
    return found


def _split_and_merge(likelihood: Likelihood, theta: np.ndarray) -> np.ndarray:
    """Labels with the most expendable class given up, and the most divided one cut in two."""
    found = _scores(likelihood, theta)
    logs = likelihood.parts.sum(axis=2) + np.log(likelihood.problem.shares(theta) + 1e-300)
    ranks = np.argsort(-logs, axis=1)
    labels, rows = ranks[:, 0].copy(), np.arange(len(logs))
    losses = logs[rows, labels] - logs[rows, ranks[:, 1]]
    spare = int(np.bincount(labels, losses, logs.shape[1]).argmin())
    divided = max(set(range(len(found))) - {spare}, key=lambda k: found[k][0])
    labels = np.where(labels == spare, ranks[:, 1], labels)
    labels[(ranks[:, 0] == divided) & (found[divided][1][:, 0] > 0)] = spare
    return labels


def _from_labels(
    likelihood: Likelihood, priors: Priors, pooled: Optimizer, labels: np.ndarray
) -> np.ndarray:
    """The parameters that fit each group of choosers alone."""
    problem, single = likelihood.problem, pooled.likelihood.problem
    rules = np.repeat(single.rules(pooled.theta), problem.classes, axis=0)
    likelihood.active = labels[:, None] == np.arange(problem.classes)
    # Whatever the priors, a start must be mild: a separated class would never take in a chooser.
    mild = priors.table.copy()
    mild[:, SIGMA] = np.where(
        np.isinf(mild[:, SIGMA]), np.inf, np.minimum(mild[:, SIGMA], WIDEST_START)
    )
    start = problem.join(rules, single.sds(pooled.theta))
    optimizer = Optimizer(likelihood, replace(priors, table=mild), start)
    optimizer.newton(1 + problem.work / 5000, 4)
    likelihood.active = np.ones_like(likelihood.active)
    return optimizer.theta


def _distinct(problem: Problem, found: list[Mode]) -> list[Mode]:
    """Merge the modes that sort choosers alike. Their knots may differ, and so their densities."""
    slack = SAME_NATS + SPLINE_NATS * problem.classes * len(problem.layout.splines)
    modes: list[Mode] = []
    for mode in sorted(found, key=lambda mode: -mode.log_density):
        for index, other in enumerate(modes):
            members = mode.members[:, best_order(mode.members, other.members)]
            moved = np.abs(members - other.members).sum(axis=1).mean() / 2
            if other.log_density - mode.log_density < slack and moved < SAME_SHARE:
                modes[index] = replace(other, starts=other.starts + 1)
                break
        else:
            modes.append(mode)
    return modes
