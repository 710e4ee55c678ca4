"""Which parameters a result shows, and which of them the data cannot identify."""

import numpy as np

from ...data.errors import InputError
from ...models.matching.layout import Layout
from ...models.matching.parameters import Parameters
from ...models.matching.specs import is_fixed
from ...models.priors import Prior
from ..results import Estimate, Fit

BLIND = (
    "not identified without singles: a preferred difference looks just like a difference between "
    "the populations. Add singles, or fix delta=."
)
BY_PRIOR = "without singles, this rests on the prior that you gave"


def remarks(layout: Layout, with_priors: bool) -> tuple[dict[str, str], dict[str, str]]:
    """What the design of a study leaves unidentified, and notes on the rest."""
    unidentified, notes = {}, {}
    for variable in layout.shown.values():
        for scalar in variable.scalars:
            if "offset" in (variable.role, variable.parent) and layout.is_indifferent(scalar.trait):
                unidentified[scalar.label] = "undefined, since alpha is fixed at 0"
            elif is_fixed(scalar.given):
                notes[scalar.label] = "fixed"
    blind = [scalar for scalar in layout.with_role("offset") if layout.is_blind(scalar)]
    if not blind:
        return unidentified, notes
    rows = {scalar.row for scalar in blind}
    means = [
        scalar
        for scalar in layout.with_role("mean")
        if not is_fixed(scalar.given) and (layout.units == 1 or scalar.row in rows)
    ]
    spreads = [
        scalar for scalar in layout.with_role("spread") if scalar.variable.parent == "offset"
    ]
    given = layout.model.values("delta", "female_mean", "male_mean")
    if with_priors and any(isinstance(value, Prior) for value in given):
        return unidentified, notes | {scalar.label: BY_PRIOR for scalar in (*blind, *means)}
    return unidentified | {scalar.label: BLIND for scalar in (*blind, *means, *spreads)}, notes


def variables_of(result: Fit | Estimate) -> dict[str, np.ndarray]:
    """The [draw, ...] values of every variable, fixed or not. An estimate has one draw."""
    if getattr(result, "family", None) != "matching" or not isinstance(result, Fit | Estimate):
        raise InputError("This takes the result of sample or mle for MatedPairs or MatingTrials.")
    if isinstance(result, Estimate):
        return dict(result.details["values"])
    return {
        str(name): array.to_numpy().reshape(result.n_draws, *array.shape[2:])
        for name, array in result.draws.data_vars.items()
    }


def parameters_of(result: Fit | Estimate) -> Parameters:
    values = variables_of(result)
    if getattr(result, "is_changed", False):  # The user's own variables may have any name.
        values = {name: values[name] for name in Layout(result.model, result.data).variables}
    return Parameters.of(result.model, len(result.data.traits), values)
