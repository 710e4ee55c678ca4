"""Average marginal effects on the chance of passing each stage."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from ...models.screening.kernel import mean_chances
from ...models.screening.lanes import LANES
from ...models.screening.likelihood import Likelihood, Problem
from ...models.variables import Variable, variables
from ..effects import effects_table, posterior_bands
from ..profiles import z_score
from ..results import Estimate
from .attributes import FittedStage, Predictor, spread_out, stages_of
from .estimate import uncertainty
from .values import Result, draws_of, label, problem_of, thetas, user_values

# How an effect varies with the parameters is found on some rows of a stage. Its level is then
# corrected on all of them, a block at a time.
FEWEST_ROWS, SOME_ROWS, BLOCK_ROWS = 1000, 4000, 50_000
# Rows and draws are as many as need this many chances to be worked out, about a second's.
MOST_CHANCES, FEWEST_DRAWS = 5e7, 400
# How much longer a chance takes when it is averaged over choosers' intercepts.
INTERCEPT_COST = 3
# The step of the delta method, in standard errors.
NUDGE = 1e-2

_known: WeakKeyDictionary[Result, dict[float, pd.DataFrame]] = WeakKeyDictionary()


def effects(result: Result, level: float) -> pd.DataFrame:
    """See `matechoice.effects`."""
    known = _known.setdefault(result, {})  # A report asks more than once.
    if level not in known:
        problem = problem_of(result)
        theta = thetas(problem, draws_of(result))
        if isinstance(result, Estimate):
            theta = nudged(problem, theta[0])
        tables = [_of_stage(result, stage, theta, level) for stage in stages_of(result)]
        known[level] = pd.concat(tables, ignore_index=True)
    return known[level].copy()


class Average:
    """Sums the effect of each change in a variable over some rows of a stage."""

    def __init__(
        self, result: Result, stage: FittedStage, columns: Sequence[Variable], rows: np.ndarray
    ) -> None:
        self.problem = problem = problem_of(result)
        self.stage, self.weights, frame = stage, stage.weights[rows], stage.frame.iloc[rows]
        # The class of a row's chooser depends on the class predictors and on the earlier stages.
        before = [Predictor(problem.layout, s) for s in range(-1, stage.position)]
        self.before = [(own, own.design.matrix(frame)) for own in before if problem.classes > 1]
        self.matrix, self.changes = stage.predictor.design.matrix(frame), []
        for variable in columns:
            changes = variable.changes(rows)
            start = variable.columns_at(rows, changes[0].before)
            ends = [(variable.columns_at(rows, c.after), self.weights / c.width) for c in changes]
            self.changes.append((variable.terms, start, ends))

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        user, predictor = user_values(self.problem, theta), self.stage.predictor
        sds = self.problem.sds(theta) if self.problem.n_sds else np.zeros(self.stage.position + 1)
        logits, members, sums = predictor.logits(self.matrix, user), self._members(user, sds), []

        def chances(logits: np.ndarray) -> np.ndarray:
            return np.einsum("kr,kr->r", members, _chances(logits, sds[self.stage.position]))

        for terms, start, ends in self.changes:
            observed = [self.matrix[:, term.columns] for term in terms]
            rest = logits - predictor.sum_of(terms, observed, user)
            before = chances(rest + predictor.sum_of(terms, start, user))
            for end, weights in ends:
                sums.append((chances(rest + predictor.sum_of(terms, end, user)) - before) @ weights)
        return np.array(sums)

    def _members(self, user: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """The [class, row] probabilities, given only that the row reached the stage."""
        if not self.before:
            return np.ones((1, len(self.weights)))
        shares, *earlier = (predictor.logits(matrix, user) for predictor, matrix in self.before)
        for logits, sd in zip(earlier, sds, strict=False):
            shares += np.log(_chances(logits, sd) + np.finfo(float).tiny)
        return softmax(shares, axis=0)


def _of_stage(result: Result, stage: FittedStage, theta: np.ndarray, level: float) -> pd.DataFrame:
    columns, count = variables(stage.predictor.design, stage.frame), len(stage.weights)
    first = np.zeros(1, dtype=int)
    owners = [(variable, c.level) for variable in columns for c in variable.changes(first)]
    work = result.model.classes * (len(owners) + len(columns) + 1)
    work *= INTERCEPT_COST if result.model.chooser_intercepts else 1
    affordable = max(int(MOST_CHANCES / work / FEWEST_DRAWS), FEWEST_ROWS)
    rows = spread_out(count, min(SOME_ROWS, affordable))
    if not isinstance(result, Estimate):
        most = min(max(int(MOST_CHANCES / work / len(rows)), FEWEST_DRAWS), len(theta))
        theta = theta[np.linspace(0, len(theta) - 1, most).astype(int)]
    some = Average(result, stage, columns, rows)
    values = np.array([some(one) for one in theta]) / some.weights.sum()
    if count > len(rows):
        typical = 0 if isinstance(result, Estimate) else _most_typical(values)
        blocks = np.array_split(np.arange(count), -(-count // BLOCK_ROWS))
        total = sum(Average(result, stage, columns, block)(theta[typical]) for block in blocks)
        values += total / stage.weights.sum() - values[typical]
    if isinstance(result, Estimate):
        errors = np.linalg.norm(values[1:] - values[0], axis=0) / NUDGE
        errors[[not is_identified(result, stage, variable) for variable, _ in owners]] = np.nan
        reach = z_score(level) * errors
        bands = np.array([values[0], values[0] - reach, values[0] + reach])
    else:
        bands = posterior_bands(values, level)
    return effects_table([(stage.name, variable.name, at) for variable, at in owners], bands)


def nudged(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """An estimate, and then a small step from it along each axis of its covariance."""
    likelihood = Likelihood(problem)
    likelihood.value(theta)
    curvature = likelihood.curvature(theta)
    root = uncertainty(problem, theta, curvature.information)[0]
    return np.vstack([theta, theta + NUDGE * root.T])


def is_identified(estimate: Estimate, stage: FittedStage, variable: Variable) -> bool:
    problem = problem_of(estimate)
    names = [problem.layout.names[j] for j in stage.parameters(variable)]
    labels = {label(problem, name, k) for name in names for k in range(problem.classes)}
    return labels.isdisjoint([*estimate.unidentified, *estimate.notes])


def _most_typical(values: np.ndarray) -> int:
    """The draw whose [draw, effect] values rank nearest the middle."""
    ranks = values.argsort(axis=0).argsort(axis=0)
    return int(((ranks - len(values) / 2) ** 2).sum(axis=1).argmin())


def _chances(logits: np.ndarray, sd: float) -> np.ndarray:
    """The chance of passing, averaged over choosers' intercepts with this SD."""
    if not sd:
        return expit(logits)
    padded = np.append(logits, np.zeros(-logits.size % LANES))
    chances = mean_chances(padded, np.full(len(padded) // LANES, abs(sd)))
    return np.where(np.isnan(logits), np.nan, chances[: logits.size].reshape(logits.shape))
