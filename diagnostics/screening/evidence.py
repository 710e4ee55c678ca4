"""The evidence that an attribute matters at a stage, from a fit or an estimate alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...data.errors import InputError
from ...inference.results import Estimate, Fit
from ...inference.screening.attributes import Curve, FittedStage, stages_of
from ...inference.screening.estimate import maximize
from ...inference.screening.marginal import NUDGE, nudged
from ...inference.screening.predictions import predict
from ...inference.screening.rivals import fit_rival
from ...inference.screening.shapes import MOST_DRAWS, pooled_draws
from ...inference.screening.values import Result, draws_of, label, problem_of, thetas, user_values
from ...inference.settings import Run
from ...inference.wald import DesignEffect, Regression, wald, wald_of_draws
from ...models.design import Term
from ...models.expressions import source
from ...models.screening import Screening
from ..regressions import code_of, formula_of

# A free curve is judged at values between these quantiles.
OUTER = 0.05

_regressions: WeakKeyDictionary[Any, list[Regression]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A result's parameters, as points at which to work out any function of them."""

    result: Result

    @cached_property
    def user(self) -> np.ndarray:
        """[point, class, parameter] A fit's draws, or an estimate and then a step on each axis."""
        if isinstance(self.result, Fit):
            return pooled_draws(self.result, 4 * MOST_DRAWS)
        return user_values(problem_of(self.result), self._thetas)

    @cached_property
    def draws(self) -> np.ndarray:
        """[draw, class, parameter] For an estimate, draws from its normal approximation."""
        if isinstance(self.result, Fit):
            return pooled_draws(self.result, MOST_DRAWS)
        theta, root = self._thetas[0], (self._thetas[1:] - self._thetas[0]) / NUDGE
        noise = Run(self.result.seed).rng(7).standard_normal((MOST_DRAWS, len(root)))
        return user_values(problem_of(self.result), theta + noise @ root)

    @cached_property
    def shares(self) -> np.ndarray:
        return draws_of(self.result)["share"].mean(["chain", "draw"]).to_numpy()

    def moments(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The estimates and standard errors of [point, ...] values."""
        if isinstance(self.result, Fit):
            return values.mean(axis=0), values.std(axis=0, ddof=1)
        return values[0], np.linalg.norm(values[1:] - values[0], axis=0) / NUDGE

    def wald(self, values: np.ndarray) -> tuple[float, int]:
        """The statistic that some [point, ...] values are all zero, and its rank."""
        values = values.reshape(len(values), -1)
        if isinstance(self.result, Fit):
            return wald_of_draws(values)
        return wald(values[0], (values[1:] - values[0]) / NUDGE)

    @cached_property
    def _thetas(self) -> np.ndarray:
        problem = problem_of(self.result)
        return nudged(problem, thetas(problem, draws_of(self.result))[0])


def testable(result: Result) -> Result:
    """The result itself or, for an estimate with free knots, one with knots at quantiles.

    A free knot goes where noise bends the curve most, so a test at its estimate is too bold.
    """
    stages = stages_of(result)
    if isinstance(result, Fit) or not any(
        _is_free(term) for stage in stages for term in stage.predictor.design.terms
    ):
        return result
    spreads = {(one.stage, one.term.label): one for one in problem_of(result).layout.attributes}

    def fixed(stage: int, term: Term) -> str:
        if not _is_free(term):
            return code_of(term)
        own, argument = spreads[stage, term.label], source(term.codings[0].factor.argument)
        knots = own.quantile(np.arange(1, term.knots + 1) / (term.knots + 1)).clip(*own.knot_span)
        return f"spline({argument}, at={np.unique(knots).tolist()})"

    formulas = [
        formula_of(s.name, [fixed(s.position, term) for term in s.predictor.design.terms])
        for s in stages
    ]
    return refit(result, result.model.changed(stages=formulas, priors={}))


def refit(result: Result, model: Screening) -> Estimate:
    """The estimate of another model, on a result's rows."""
    return fit_rival(maximize, model, result.model, result.data, Run(result.seed))


def statistics(uncertainty: Uncertainty, curve: Curve) -> list[tuple[float, int]]:
    """χ² statistics that an attribute does nothing, each with its rank.

    The first is of its trend over all choosers, which finds a plain effect soonest. The second, if
    there is more to test, is of any effect in any class.
    """
    result, variable, user = uncertainty.result, curve.variable, uncertainty.user
    if loose_parameters(result, curve):
        return [_likelihood_ratio(result, curve)]
    values = judged_values(curve)
    effects = curve.effect(values, user)
    pooled = np.einsum("pkv,k->pv", effects, uncertainty.shares)
    trend = pooled - pooled[:, :1] if variable.levels else pooled @ (values - values.mean())
    if any(map(_is_free, variable.terms)):
        every = effects - effects[..., :1]
    else:
        slopes = [curve.stage.predictor.layout.places[term][0] for term in variable.terms]
        every = user[..., np.concatenate(slopes)]
    found = [uncertainty.wald(x) for x in (trend, every) if np.isfinite(x).all()] or [(0.0, 1)]
    return found[-1:] if found[0][1] == found[-1][1] else found


def judged_values(curve: Curve) -> np.ndarray:
    """A category's levels, or enough quantiles of a number to show its curve."""
    attribute = curve.attribute
    if attribute.is_category:
        return attribute.grid
    count = max(5, 2 + sum(term.knots for term in curve.variable.terms))
    values = np.unique(attribute.quantile(np.linspace(OUTER, 1 - OUTER, count)))
    return values if len(values) > 1 else np.array(attribute.span)


def loose_parameters(result: Result, curve: Curve) -> list[str]:
    """The slopes of an attribute that have no finite estimate."""
    problem = problem_of(result)
    own = [j for j in curve.stage.parameters(curve.variable) if problem.layout.kinds[j] != "knot"]
    names = [
        label(problem, problem.layout.names[j], k) for j in own for k in range(problem.classes)
    ]
    return [name for name in names if name in result.unidentified]


def design_effect(result: Result, curve: Curve, clusters: np.ndarray) -> DesignEffect:
    """How much clusters of a stage's rows inflate the variance of an attribute's effect."""
    return regressions(result)[curve.stage.position].design_effect(
        curve.variable.positions, clusters
    )


def regressions(result: Result) -> list[Regression]:
    """Each stage's residuals, given what is known of each chooser's class and pickiness."""
    if result not in _regressions:
        stages, rows = stages_of(result), problem_of(result).choices.stages
        if isinstance(result, Fit) and result.is_changed:
            chances = stored_chances(result)
        else:
            table = predict(result, result.data).to_numpy()
            chances = [table[own.rows, s] for s, own in enumerate(rows)]
        _regressions[result] = [
            _regression(result, *parts) for parts in zip(stages, chances, strict=True)
        ]
    return _regressions[result]


def stored_draws(fit: Fit) -> list[np.ndarray]:
    """Each stage's [draw, row] passes. A changed model is known only by these."""
    [stored] = fit.idata["posterior_predictive"].to_dataset().data_vars.values()
    ends = np.cumsum([len(rows.rows) for rows in problem_of(fit).choices.stages])[:-1]
    return np.split(stored.to_numpy().reshape(fit.n_draws, -1), ends, axis=1)


def stored_chances(fit: Fit) -> list[np.ndarray]:
    """Each stage's chances under a changed model: the mean of its stored draws."""
    pairs = zip(stored_draws(fit), problem_of(fit).choices.stages, strict=True)
    return [draws.mean(axis=0) / rows.trials for draws, rows in pairs]


def _regression(result: Result, stage: FittedStage, chances: np.ndarray) -> Regression:
    choices = problem_of(result).choices
    rows, matrix = choices.stages[stage.position], stage.predictor.design.matrix(stage.frame)
    # Where rejections were subsampled, a row of the log is likelier to be a pass than an option is.
    odds = np.exp(choices.tiles.offsets[stage.position])
    if not (isinstance(result, Fit) and result.is_changed):
        chances = chances * odds / (1 + chances * (odds - 1))
    return Regression(
        np.column_stack([np.ones(len(matrix)), matrix - matrix.mean(axis=0)]),
        rows.passes - rows.trials * chances,
        rows.trials * chances * (1 - chances),
    )


def _likelihood_ratio(result: Any, curve: Curve) -> tuple[float, int]:
    """Wald's test fails where options always or never pass. This one holds."""
    stage, formulas = curve.stage, list(result.model.stages)
    others = [term for term in stage.predictor.design.terms if term not in curve.variable.terms]
    formulas[stage.position] = formula_of(stage.name, map(code_of, others))
    null = result.model.changed(stages=formulas, priors={})
    try:
        fitted = maximize(null, result.data.complete(result.model), Run(result.seed))
    except InputError:
        return 0.0, 1
    statistic = 2 * (result.log_likelihood - fitted.log_likelihood)
    return max(statistic, 0.0), max(result.n_parameters - fitted.n_parameters, 1)


def _is_free(term: Term) -> bool:
    return bool(term.knots) and term.at is None
