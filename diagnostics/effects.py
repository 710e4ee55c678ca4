"""Average marginal effects."""

import pandas as pd

from ..data.arguments import checked
from ..data.errors import InputError
from ..inference.families import family_with
from ..inference.results import Estimate, Fit, check_level
from .families import LAYER, Marginal


@checked
def effects(result: Fit | Estimate, level: float = 0.95) -> pd.DataFrame:
    """How much the outcome changes with each column, on average over the fitted rows.

    A column is changed in all the terms that it is in, and the others keep their real values. For
    `Screening` the outcome is the chance of passing a stage, among the rows that reached it, for a
    chooser of unknown class and pickiness. For `RelationshipQuality` it is in its own units.

    Args:
        result: A fit or an estimate of a `Screening` model, or a fit of `RelationshipQuality`.
        level: The level of the intervals: credible for a fit, by the delta method for an estimate.

    Returns:
        `stage` (the outcome's column), `attribute`, `level`, and the `effect` with its `lower` and
        `upper` limits. A category has a row for each level, against its reference. A number's
        effect is per unit, and its `level` is empty. A fit's `effect` is the posterior mean. An
        estimate's limits are NaN where a coefficient or knot of the column is not identified.
    """
    check_level(level)
    family = family_with(result, Marginal, LAYER)
    if family is None:
        raise InputError(
            f"effects does not apply to {type(result.model).__name__}, which has no formula of "
            "predictors. It takes a result of Screening or RelationshipQuality."
        )
    if isinstance(result, Fit) and result.is_changed:
        raise InputError(
            "effects needs the whole model, and a fit from from_pymc does not hold what you added. "
            "Work the effect out in the PyMC model, as a Deterministic."
        )
    return family.effects(result, level)
