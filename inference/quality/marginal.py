"""Average marginal effects on the outcome."""

import numpy as np
import pandas as pd

from ...models.variables import Variable, variables
from ..effects import effects_table, posterior_bands
from ..results import Fit
from .columns import prepared_of
from .prediction import parameters


def effects(fit: Fit, level: float) -> pd.DataFrame:
    """See `matechoice.effects`."""
    return effects_in_units(fit, level, prepared_of(fit).shift[1])


def effects_in_units(fit: Fit, level: float = 0.95, factor: float = 1.0) -> pd.DataFrame:
    """The effects on the outcome as it is modelled, which may be in SDs, times a `factor`."""
    labels, values = [], [np.empty((fit.n_draws, 0))]
    for variable in variables_of(fit):
        draws = effect_draws(fit, variable)
        labels += [(fit.model.outcome, variable.name, at) for at in draws]
        values += [factor * own for own in draws.values()]
    return effects_table(labels, posterior_bands(np.column_stack(values), level))


def effect_draws(fit: Fit, variable: Variable) -> dict[str, np.ndarray]:
    """Draws of a column's average effect: for each level but the reference, or "" for a number."""
    rows, draws = np.arange(len(variable.values)), parameters(fit)[:, variable.positions]
    found = {}
    for change in variable.changes(rows):
        before, after = (
            np.hstack(variable.columns_at(rows, at)) for at in (change.before, change.after)
        )
        found[change.level] = draws @ ((after - before).T / change.width).mean(axis=1)
    return found


def variables_of(fit: Fit) -> list[Variable]:
    """The columns that the formula uses."""
    prepared = prepared_of(fit)
    return variables(prepared.design, prepared.frame.iloc[prepared.rows.people])
