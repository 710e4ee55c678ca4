"""Using a model or a fit to make choices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError, listed, suggest
from ...data.screening import ChoiceLog
from ...data.table import Table
from ...models.screening import Screening
from ...models.screening.names import name_parameters
from ...simulators.screening import FittedScreen, Rules
from ..settings import Run
from .values import Result, draws_of, problem_of, thetas, user_values

KEPT_DRAWS = 200


@checked
def simulate_choices(
    source: Screening | Result,
    log: ChoiceLog | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> ChoiceLog:
    """Simulate decisions on the options of a log.

    Args:
        source: A model, with `parameters`; or a fit, of which one draw is used; or an estimate.
        log: The choosers and their options, with or without outcomes. By default, the result's own.
        parameters: For a model, a value for every name in `summary()`, without the class: one
            number for all classes, or a list with one per class. For example,
            `{"share": [0.6, 0.4], "yes.intercept": [-1, 1], "yes.age": 0.2}`.
        seed: One seed gives one answer.

    Returns:
        The log with new outcomes and, if there are classes, each chooser's `true_class`.
    """
    rng = Run.of(seed).rng()
    is_model = isinstance(source, Screening)
    if is_model != (parameters is not None):
        raise InputError("Give either a Screening model with parameters=, or a result without.")
    log = getattr(source, "data", None) if log is None else log
    if not isinstance(log, ChoiceLog):
        raise InputError("simulate_choices needs a ChoiceLog of the options to choose among.")
    rules = _stated(source, log, parameters or {}) if is_model else _fitted(source)
    return rules.simulate(log, rng)


@checked
def screen(fit: Result, columns: Mapping[str, str] | None = None) -> FittedScreen:
    """A fit as the screen of a pairing rule.

    A variable that `columns` leaves out keeps its name. It is the judge's if it never varied within
    a chooser, and otherwise the target's.
    """
    first, table, model = problem_of(fit).choices.stages[0], Table(fit.data.frame), fit.model
    names = [name for formula in (model.predictors, *model.formulas) for name in formula.columns]
    given = dict(columns or {})
    for name in set(given) - set(names):
        raise InputError(f"The formulas have no variable {name!r}. {suggest(name, names)}")
    for name in names:
        if name not in given:
            codes = pd.factorize(table.frame[table.find(name)])[0][first.rows]
            varies = (np.diff(codes) != 0) & (np.diff(first.chooser) == 0)
            is_own = not varies.any() and len(first.rows) > first.chooser[-1] + 1
            given[name] = f"{'judge' if is_own else 'target'}.{name}"
    return FittedScreen(_fitted(fit), given)


def _fitted(result: Any) -> Rules:
    problem = problem_of(result)
    theta = thetas(problem, draws_of(result), KEPT_DRAWS)
    values = dict(
        zip(problem.layout.names, np.moveaxis(user_values(problem, theta), 2, 0), strict=True)
    )
    for name, sds in zip(problem.model.sd_names, problem.sds(theta).T, strict=True):
        values[name] = sds[:, None]
    return Rules(problem.model, tuple(design.state for design in problem.layout.designs), values)


def _stated(model: Screening, log: ChoiceLog, parameters: Mapping[str, Any]) -> Rules:
    formulas, given = [model.predictors, *model.formulas], dict(parameters)
    designs = [formula.learn(log.frame.loc[~formula.missing(log.frame)]) for formula in formulas]
    own = name_parameters(model, designs)
    names = [
        *model.sd_names,
        own.intercepts[0] if designs[0].terms else "share",
        *own.intercepts[1:],
    ]
    fixed: dict[str, Any] = {"share": 1.0} if model.classes == 1 else {}
    for term, (slopes, knots) in own.terms.items():
        names += slopes if term.at else slopes + knots
        fixed |= dict(zip(knots, term.at or (), strict=False))
    for name in set(given) - set(names):
        raise InputError(f"No parameter is named {name!r} in parameters. {suggest(name, names)}")
    if missing := [name for name in names if name not in given and name not in fixed]:
        raise InputError(f"parameters= needs a value for {listed(map(repr, missing), most=30)}.")
    values = {
        name: _per_class(name, value, model.classes) for name, value in (fixed | given).items()
    }
    for name in model.sd_names:
        if np.ptp(values[name]) > 0 or values[name].min() < 0:
            raise InputError(f"parameters[{name!r}] must be one number, 0 or more.")
    for _, knots in own.terms.values():
        if (np.diff([values[name] for name in knots], axis=0) < 0).any():
            raise InputError(f"{listed(knots)} must be in rising order.")
    if "share" in values:
        shares = values.pop("share")
        if (shares <= 0).any() or abs(shares.sum() - 1) > 0.01:
            raise InputError("parameters['share'] must be positive, and sum to 1.")
        values[own.intercepts[0]] = np.log(shares)
    return Rules(model, tuple(design.state for design in designs), values)


def _per_class(name: str, value: Any, classes: int) -> np.ndarray:
    try:
        values = np.broadcast_to(np.asarray(value, dtype=float), classes)[None].copy()
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        raise InputError(f"parameters[{name!r}] must be a number, or a list of {classes} numbers.")
    return values
